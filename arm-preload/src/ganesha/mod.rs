//! Follows a ganesha.nfsd process, in which any thread may serve any connection.

mod connection;
pub(crate) mod exports;
pub(crate) mod files;

use std::net::IpAddr;
use std::os::fd::RawFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::Status;
use arm_core::raw::{self, Handle};

use crate::disk::{self, Owner};
use crate::protocol::beginning;
use crate::protocol::rpc::call::Call;
use crate::server::{Origin, Pieces, Sent, Server, Stamp};
use crate::tracking::Connections;
use crate::{metadata, os};
use connection::Connection;

/// Room for an RPC header with the longest credential and verifier.
const DATAGRAM_HEAD_BYTES: usize = 1024;

static CONNECTIONS: Connections<Connection> = Connections::new();
#[unsafe(link_section = ".data.hot")]
static IS_THE_SERVER: AtomicBool = AtomicBool::new(false);

pub(crate) struct Tracker;

pub(crate) fn begin() -> &'static Tracker {
    IS_THE_SERVER.store(true, Relaxed);
    &Tracker
}

#[inline]
pub(crate) fn is_the_server() -> bool {
    IS_THE_SERVER.load(Relaxed)
}

/// The request that this thread is working on.
#[inline]
fn request() -> Option<Handle> {
    disk::owner().map(|owner| owner.request)
}

/// This thread has done with its request, if it had one, and goes on to `next`.
#[inline]
fn turn_to(next: Option<Handle>) {
    let owner = next.map(|request| Owner {
        request,
        operations: [true; 3],
        end_offset: None,
        queued_ns: None,
    });
    let done = disk::set_owner(owner);
    metadata::write(|_| done.map(|owner| owner.request));
    metadata::restart(next.is_some());
    if next.is_some() {
        exports::restart();
        files::restart();
    }
}

/// This thread's request is about to be answered.
pub(crate) fn replying() {
    exports::note();
    metadata::write(|_| request());
}

impl Server for Tracker {
    fn connected(&self, socket: RawFd, client: IpAddr, _: Origin) {
        CONNECTIONS.add(socket, Connection::new(socket, client));
    }

    fn received(&self, socket: RawFd, pieces: Pieces<'_, '_>, stamp: Option<Stamp>) {
        // A worker that reads has left its last request, whose reply may still be queued.
        turn_to(None);
        CONNECTIONS.with(socket, |connection| connection.received(pieces, stamp));
    }

    fn sent(&self, socket: RawFd, pieces: Pieces<'_, '_>, sent: Sent) {
        CONNECTIONS.with(socket, |connection| connection.sent(pieces, sent));
    }

    fn received_datagram(&self, pieces: Pieces<'_, '_>) {
        turn_to(None);
        // Clients and monitors ping with NULL calls, which are no work.
        let call = Call::parse(&beginning::<DATAGRAM_HEAD_BYTES>(pieces));
        if call.is_ok_and(|call| call.is_some_and(|call| !call.procedure.is_null())) {
            raw::blind_spot("requests over UDP");
        }
    }

    fn idle(&self) {
        turn_to(None);
    }

    fn name(&self, file: RawFd) -> Option<String> {
        exports::with_path(|export| os::name_below(export, file))?
    }

    fn closed(&self, socket: RawFd, status: Status) {
        CONNECTIONS.end(socket, status);
    }

    fn exiting(&self) {
        CONNECTIONS.abort_all();
    }
}
