//! Follows one smbd process. All calls but those in [`jobs`] come from its main thread.

mod breaks;
mod connect;
mod connection;
mod holders;
pub(crate) mod jobs;
mod reply;
mod request;
mod serving;
mod sessions;
#[cfg(test)]
mod tests;

use std::net::IpAddr;
use std::os::fd::RawFd;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use arm_core::Status;

use crate::disk::{self, Operation, Owner};
use crate::memory::fits;
use crate::protocol::smb::internal;
use crate::protocol::smb::message::{Kind, kind};
use crate::protocol::smb::names::smb2;
use crate::protocol::smb::stream::{Event, Messages};
use crate::protocol::{Piece, beginning};
use crate::server::{Origin, Pieces, Sent, Server, Stamp};
use crate::tracking::Connections;
use crate::{metadata, os};
use connect::Connect;
use connection::{Connection, Process, keep};
use reply::Reply;
use request::Request;

/// The most encrypted frames that wait to be sent.
const SEALED_FRAMES: usize = 16_384;

/// Taken after the tracker's own lock.
static CONNECTIONS: Connections<Connection> = Connections::new();

#[derive(Default)]
struct State {
    process: Process,
    connect: Connect,
    /// The connection that was read last, whose frame smbd now decrypts. `None` in the parent,
    /// which only accepts connections.
    latest: Option<RawFd>,
    plaintext: Messages,
    /// The replies that are being encrypted.
    sealing: Vec<Reply>,
}

impl State {
    /// Changes the request that is being served, if it has one of these commands.
    #[inline]
    fn with_request(&self, commands: &[u16], change: impl FnOnce(&mut Request)) {
        let serving = &self.process.serving;
        if let Some(member) = serving.find(commands) {
            CONNECTIONS.with(serving.socket, |connection| {
                connection.exchange.requests.open.get_mut(&member.key).map(change);
                Ok(())
            });
        }
    }
}

#[derive(Default)]
pub(crate) struct Tracker(Mutex<State>);

pub(crate) fn tracker() -> &'static Tracker {
    #[unsafe(link_section = ".data.hot")]
    static TRACKER: LazyLock<Tracker> = LazyLock::new(Tracker::default);
    &TRACKER
}

/// Before smbd forks.
pub(crate) fn begin() -> &'static Tracker {
    holders::share();
    tracker()
}

impl Tracker {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the plaintext of the frame that has just arrived.
    pub(crate) fn decrypted(&self, bytes: usize, mut pieces: Pieces<'_, '_>) {
        let State { process, plaintext, latest: Some(socket), .. } = &mut *self.state() else {
            return;
        };
        CONNECTIONS.with(*socket, |Connection { exchange, .. }| {
            exchange.is_sealed = false;
            plaintext.begin(bytes);
            Iterator::try_for_each(&mut pieces, |piece| {
                plaintext.feed(piece, |message| exchange.arrived(message, process))
            })?;
            exchange.frame_has_arrived(*socket, &mut process.serving);
            Ok(())
        });
    }

    /// Takes the plaintext of replies that are about to be encrypted.
    pub(crate) fn encrypting(&self, bytes: usize, mut pieces: Pieces<'_, '_>) {
        let State { plaintext, sealing, .. } = &mut *self.state();
        sealing.clear();
        plaintext.begin(bytes);
        // What cannot be read answers nothing, and its requests end with their connection.
        let _ = Iterator::try_for_each(&mut pieces, |piece| {
            plaintext.feed(piece, |it| keep(sealing, Reply::of(it)))
        });
    }

    /// Takes the header that those replies were given, whose signature will show when they leave.
    pub(crate) fn encrypted(&self, header: Pieces<'_, '_>) {
        let State { sealing, process: Process { sealed, .. }, .. } = &mut *self.state();
        if let Some(Piece::Seen(header)) = header.next()
            && let Some(Kind::Encrypted(signature)) = kind(header)
            && fits(|more| sealed.try_reserve(more))
        {
            sealed.drain(..usize::from(sealed.len() >= SEALED_FRAMES));
            sealed.push_back((signature, std::mem::take(sealing)));
        }
    }

    /// smbd has named the user whom it now works for, whatever `force user` says.
    #[unsafe(link_section = ".text.hot")]
    pub(crate) fn user_is(&self, name: &[u8]) {
        let state = &mut *self.state();
        name.clone_into(&mut state.process.sessions.latest_user);
        state.with_request(&[smb2::SESSION_SETUP], |request| request.user_is(name));
    }

    /// smbd has named a share as its configuration spells it.
    pub(crate) fn share_named(&self, name: &str) {
        self.state().with_request(&[smb2::TREE_CONNECT], |request| request.share_may_be(name));
    }

    /// A job with this `data` is about to go to the pool of threads. Gives whom it serves.
    #[unsafe(link_section = ".text.hot")]
    pub(crate) fn job_queued(&self, data: usize) -> Option<Owner> {
        let (serving, written) = (&mut self.state().process.serving, jobs::just_written());
        let owner = serving.owner_of_job().or(written).or_else(|| serving.latest_write())?;
        Some(jobs::queued(data, owner))
    }
}

impl Server for Tracker {
    fn connected(&self, socket: RawFd, client: IpAddr, origin: Origin) {
        let state = &mut *self.state();
        CONNECTIONS.add(socket, Connection::new(socket, client));
        if origin == Origin::Accepted {
            metadata::restart(true);
            state.connect.accepted(socket, client);
        }
    }

    #[unsafe(link_section = ".text.hot")]
    fn received(&self, socket: RawFd, mut pieces: Pieces<'_, '_>, stamp: Option<Stamp>) {
        let State { process, connect, latest, .. } = &mut *self.state();
        *latest = Some(socket);
        if connect.is_of(socket) {
            connect.show();
            connect.end(Status::Good);
        }
        CONNECTIONS.with(socket, |Connection { incoming, exchange, .. }| {
            Iterator::try_for_each(&mut pieces, |piece| {
                incoming.feed(
                    piece,
                    #[inline(always)]
                    |event| match event {
                        Event::FrameBegins => exchange.frame_arrives(stamp, &process.sessions),
                        Event::Message(message) => exchange.arrived(message, process),
                        Event::FrameEnds => {
                            exchange.frame_has_arrived(socket, &mut process.serving)
                        }
                    },
                )
            })
        });
    }

    #[unsafe(link_section = ".text.hot")]
    fn sent(&self, socket: RawFd, mut pieces: Pieces<'_, '_>, sent: Sent) {
        let process = &mut self.state().process;
        CONNECTIONS.with(socket, |Connection { outgoing, exchange, .. }| {
            exchange.requests.link.sent(sent.bytes);
            Iterator::try_for_each(&mut pieces, |piece| {
                outgoing.feed(
                    piece,
                    #[inline(always)]
                    |event| match event {
                        Event::FrameBegins => {}
                        Event::Message(message) => exchange.leaves(message, &mut process.sealed),
                        Event::FrameEnds => exchange.frame_has_left(process),
                    },
                )
            })?;
            if sent.is_short {
                let waiter = exchange.waiter(&process.serving);
                exchange.requests.link.is_full(waiter);
            }
            Ok(())
        });
    }

    fn sent_elsewhere(&self, pieces: Pieces<'_, '_>) {
        let header = beginning::<{ internal::HEADER_BYTES }>(pieces);
        if let Some(holder) = internal::break_target(&header, std::process::id()) {
            let serving = &mut self.state().process.serving;
            if !serving.asks(holder) {
                CONNECTIONS.with(serving.socket, |connection| {
                    connection.exchange.asks_again(holder);
                    Ok(())
                });
            }
        }
    }

    #[unsafe(link_section = ".text.hot")]
    fn idle(&self) {
        let state = &mut *self.state();
        state.connect.show();
        // A break that is only announced, as of a right to cache reads, is answered before this.
        if let asked @ [_, ..] = state.process.serving.asked() {
            let may_wait = [smb2::CREATE, smb2::SET_INFO, smb2::CLOSE];
            state.with_request(&may_wait, |request| request.breaks.begin(request.handle, asked));
        }
        state.process.serving.end();
    }

    /// So that a connection shows as open while its look-up hangs.
    #[unsafe(link_section = ".text.hot")]
    fn looking_up(&self) {
        if let Ok(mut state) = self.0.try_lock() {
            state.connect.show();
        }
    }

    #[unsafe(link_section = ".text.hot")]
    fn owner_of(&self, operation: Operation, end_offset: Option<u64>) -> Option<Owner> {
        if metadata::is_timing() {
            self.0.try_lock().ok()?.process.serving.owner_of(operation, end_offset)
        } else {
            disk::owner().filter(|owner| owner.makes(operation, end_offset))
        }
    }

    /// smbd works in the top folder of the share that it is serving.
    fn name(&self, file: RawFd) -> Option<String> {
        os::name_below(&std::env::current_dir().ok()?, file)
    }

    fn closed(&self, socket: RawFd, status: Status) {
        let state = &mut *self.state();
        if state.connect.is_of(socket) {
            state.connect.end(Status::Aborted);
        }
        CONNECTIONS.end(socket, status);
    }

    /// A connection's process exits after its last client, and on the way gives up its handler for
    /// SIGTERM. A server that is stopped just then would kill it before the usual flush.
    fn parted(&self) {
        if self.state().latest.is_some() && CONNECTIONS.is_empty() {
            arm_core::flush();
        }
    }

    fn exiting(&self) {
        // A signal handler may have called `exit` while this thread held the lock.
        if let Ok(mut state) = self.0.try_lock() {
            state.connect.end(Status::Aborted);
        }
        CONNECTIONS.abort_all();
    }
}
