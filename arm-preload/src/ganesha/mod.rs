//! Follows a ganesha.nfsd process, in which any thread may serve any connection.
//!
//! Each connection has a lock of its own. It is never held across a call of the server's, and no
//! thread holds two.

mod requests;

use std::net::IpAddr;
use std::os::fd::RawFd;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use arm_core::Status;

use crate::class::count_unreadable_stream;
use crate::disk;
use crate::protocol::Unreadable;
use crate::protocol::rpc::stream::Stream;
use crate::server::{DESCRIPTORS, Pieces, Server, Stamp};
use requests::{Arriving, Leaving, Requests};

const PAGE_SLOTS: usize = 1024;

struct Connection {
    incoming: Stream,
    outgoing: Stream,
    requests: Requests,
}

type Slot = Mutex<Option<Box<Connection>>>;

pub(crate) struct Tracker {
    /// A slot for each descriptor, in pages that are made at their first use.
    pages: [OnceLock<Box<[Slot]>>; DESCRIPTORS / PAGE_SLOTS],
    /// The process that accepted the connections.
    pid: AtomicU32,
}

pub(crate) static TRACKER: Tracker =
    Tracker { pages: [const { OnceLock::new() }; _], pid: AtomicU32::new(0) };

impl Tracker {
    fn slot(&self, socket: RawFd) -> MutexGuard<'_, Option<Box<Connection>>> {
        let page = self.pages[socket as usize / PAGE_SLOTS]
            .get_or_init(|| (0..PAGE_SLOTS).map(|_| Slot::default()).collect());
        page[socket as usize % PAGE_SLOTS].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn feed(&self, socket: RawFd, feed: impl FnOnce(&mut Connection) -> Result<(), Unreadable>) {
        let mut slot = self.slot(socket);
        if slot.as_deref_mut().map(feed) == Some(Err(Unreadable))
            && let Some(connection) = slot.take()
        {
            count_unreadable_stream(&connection.requests.client);
            connection.requests.end_all(Status::Unknown);
        }
    }
}

impl Server for Tracker {
    fn connected(&self, socket: RawFd, client: IpAddr) {
        self.pid.store(std::process::id(), Relaxed);
        let (incoming, outgoing) = Default::default();
        let requests = Requests::new(client.to_string());
        *self.slot(socket) = Some(Box::new(Connection { incoming, outgoing, requests }));
    }

    fn received(&self, socket: RawFd, mut pieces: Pieces<'_, '_>, stamp: Option<Stamp>) {
        // A worker that reads has left its last request, whose reply may still be queued.
        disk::set_owner(None);
        self.feed(socket, |Connection { incoming, requests, .. }| {
            let mut reader = Arriving { requests, stamp };
            Iterator::try_for_each(&mut pieces, |piece| incoming.feed(piece, &mut reader))
        });
    }

    fn sent(&self, socket: RawFd, mut pieces: Pieces<'_, '_>) {
        self.feed(socket, |Connection { outgoing, requests, .. }| {
            let mut reader = Leaving(requests);
            Iterator::try_for_each(&mut pieces, |piece| outgoing.feed(piece, &mut reader))
        });
    }

    fn closed(&self, socket: RawFd, status: Status) {
        // A forked child closes what it inherits, and may have the lock as another thread held it.
        if self.pid.load(Relaxed) == std::process::id()
            && let Some(connection) = self.slot(socket).take()
        {
            connection.requests.end_all(status);
        }
    }

    fn exiting(&self) {
        for slot in self.pages.iter().filter_map(OnceLock::get).flatten() {
            // A signal handler may have called `exit` while this thread held the lock.
            if let Some(connection) = slot.try_lock().ok().and_then(|mut slot| slot.take()) {
                connection.requests.end_all(Status::Aborted);
            }
        }
    }
}
