//! Follows one smbd process. All calls but those in [`jobs`] come from its main thread.

mod connection;
pub(crate) mod jobs;
mod reply;
mod request;
mod sessions;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::net::IpAddr;
use std::os::fd::RawFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use arm_core::{Status, raw};
use rustc_hash::FxHashMap;

use crate::class::count_unreadable_stream;
use crate::disk::Owner;
use crate::memory::fits;
use crate::protocol::smb::message::{Kind, Message, kind};
use crate::protocol::smb::stream::{Event, Messages, Stream};
use crate::protocol::{Piece, Unreadable};
use crate::server::{Pieces, Server, Stamp};
use connection::Requests;
use reply::{Key, Reply};
use sessions::Sessions;

/// The most encrypted frames that wait to be sent, and the most compounds under way.
const BACKLOG: usize = 16_384;

type Sealed = VecDeque<([u8; 16], Vec<Reply>)>;

struct Connection {
    incoming: Stream,
    outgoing: Stream,
    requests: Requests,
}

/// A process has one, or a few with multichannel, so a search touches less memory than a hash.
#[derive(Default)]
struct Connections(Vec<(RawFd, Connection)>);

impl Connections {
    #[inline]
    fn get(&mut self, socket: RawFd) -> Option<&mut Connection> {
        self.0.iter_mut().find(|entry| entry.0 == socket).map(|entry| &mut entry.1)
    }

    fn remove(&mut self, socket: RawFd) -> Option<Connection> {
        let at = self.0.iter().position(|entry| entry.0 == socket)?;
        Some(self.0.swap_remove(at).1)
    }
}

#[derive(Default)]
struct State {
    connections: Connections,
    sessions: Sessions,
    /// The connection that was read last: the one whose frame smbd now decrypts and dispatches.
    latest: RawFd,
    /// False in the parent, which only accepts connections.
    has_served: bool,
    plaintext: Messages,
    /// The replies that are being encrypted, and those that have been, by their frame's signature.
    sealing: Vec<Reply>,
    sealed: Sealed,
    /// By the address of smbd's request: the rest of a compound.
    compounds: FxHashMap<usize, (RawFd, VecDeque<Key>)>,
    /// The session of the request that is being dispatched, until smbd names its user.
    unnamed_session: Option<u64>,
    /// The same, once smbd has.
    named_session: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Tracker {
    state: Mutex<State>,
    /// See [`Self::is_routine`].
    is_routine: AtomicBool,
}

pub(crate) fn tracker() -> &'static Tracker {
    static TRACKER: LazyLock<Tracker> = LazyLock::new(|| {
        let sessions = Sessions {
            files: raw::wants_file_names().then(Default::default),
            ..Sessions::default()
        };
        Tracker { state: Mutex::new(State { sessions, ..State::default() }), ..Tracker::default() }
    });
    &TRACKER
}

/// A reply that finds no memory answers nothing, and its request ends with its connection.
#[inline]
fn keep(replies: &mut Vec<Reply>, reply: Option<Reply>) {
    if replies.try_reserve(1).is_ok() {
        replies.extend(reply);
    }
}

/// Moves the replies of the encrypted frame with this `signature` to `leaving`.
#[inline(never)]
fn take_sealed(sealed: &mut Sealed, signature: [u8; 16], leaving: &mut Vec<Reply>) {
    let found = sealed.iter().position(|frame| frame.0 == signature);
    let replies = found.and_then(|at| sealed.remove(at)).into_iter().flat_map(|frame| frame.1);
    replies.for_each(|reply| keep(leaving, Some(reply)));
}

impl State {
    #[inline]
    fn check(&mut self, socket: RawFd, followed: Result<(), Unreadable>) {
        if followed.is_err() {
            self.leave_alone(socket);
        }
    }

    #[cold]
    fn leave_alone(&mut self, socket: RawFd) {
        if let Some(connection) = self.connections.remove(socket) {
            count_unreadable_stream(&connection.requests.client);
            connection.requests.end_all(Status::Unknown);
        }
    }
}

impl Tracker {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the latest frame is one request with no file calls of its own, from a user whom we
    /// know. Most are, and there is nothing to learn from their dispatch.
    #[inline]
    pub(crate) fn is_routine(&self) -> bool {
        self.is_routine.load(Relaxed)
    }

    #[inline]
    fn judge_routine(&self, state: &mut State) {
        let session =
            state.connections.get(state.latest).and_then(|it| it.requests.routine_session);
        let is_known = session.is_some() && session == state.named_session;
        self.is_routine.store(is_known && state.compounds.is_empty(), Relaxed);
    }

    /// Takes the plaintext of the frame that has just arrived.
    pub(crate) fn decrypted(&self, bytes: usize, mut pieces: Pieces<'_, '_>) {
        let state = &mut *self.state();
        let Some(Connection { requests, .. }) = state.connections.get(state.latest) else {
            return;
        };
        requests.is_sealed = false;
        state.plaintext.begin(bytes);
        let mut arrived = |message: Message<'_>| requests.arrived(message, &state.sessions);
        let followed =
            Iterator::try_for_each(&mut pieces, |piece| state.plaintext.feed(piece, &mut arrived));
        state.check(state.latest, followed);
        self.judge_routine(state);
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
        let State { sealing, sealed, .. } = &mut *self.state();
        if let Some(Piece::Seen(header)) = header.next()
            && let Some(Kind::Encrypted(signature)) = kind(header)
            && fits(|more| sealed.try_reserve(more))
        {
            sealed.drain(..usize::from(sealed.len() >= BACKLOG));
            sealed.push_back((signature, std::mem::take(sealing)));
        }
    }

    /// smbd begins the next part of its request at `address`. Gives whose file calls follow.
    #[unsafe(link_section = ".text.hot")]
    pub(crate) fn dispatching(&self, address: usize) -> Option<Owner> {
        let state = &mut *self.state();
        state.named_session = None;
        let compound =
            (!state.compounds.is_empty()).then(|| state.compounds.remove(&address)).flatten();
        // A compound may go on while a long frame is arriving, whose turn has not come.
        let latest = (state.connections.get(state.latest))
            .filter(|it| compound.is_none() || !it.requests.is_arriving)
            .map(|it| &mut it.requests.undispatched);
        let (socket, key) = match latest.filter(|keys| !keys.is_empty()) {
            Some(keys) if keys.len() == 1 => (state.latest, keys.pop_front()?),
            fresh => {
                let (socket, mut keys) =
                    fresh.map(|keys| (state.latest, std::mem::take(keys))).or(compound)?;
                let key = keys.pop_front()?;
                if state.compounds.len() >= BACKLOG {
                    state.compounds.clear();
                }
                if !keys.is_empty() && fits(|more| state.compounds.try_reserve(more)) {
                    state.compounds.insert(address, (socket, keys));
                }
                (socket, key)
            }
        };
        let request = state.connections.get(socket)?.requests.get(key)?;
        state.unnamed_session = Some(request.scope.session).filter(|&session| session != 0);
        request.disk_owner()
    }

    pub(crate) fn dispatched(&self) {
        self.state().unnamed_session = None;
    }

    /// smbd names a request's user before `force user` may name another.
    #[unsafe(link_section = ".text.hot")]
    pub(crate) fn user_is(&self, name: &[u8]) {
        let State { sessions, unnamed_session, named_session, .. } = &mut *self.state();
        name.clone_into(&mut sessions.latest_user);
        if let Some(session) = unnamed_session.take().filter(|_| !name.is_empty()) {
            sessions.users.set(session, name);
            *named_session = Some(session);
        }
    }
}

impl Server for Tracker {
    fn connected(&self, socket: RawFd, client: IpAddr) {
        let (incoming, outgoing) = Default::default();
        let requests = Requests::new(client.to_string());
        self.state().connections.0.push((socket, Connection { incoming, outgoing, requests }));
    }

    #[unsafe(link_section = ".text.hot")]
    fn received(&self, socket: RawFd, mut pieces: Pieces<'_, '_>, stamp: Option<Stamp>) {
        let state = &mut *self.state();
        (state.latest, state.has_served) = (socket, true);
        let Some(Connection { incoming, requests, .. }) = state.connections.get(socket) else {
            return self.is_routine.store(false, Relaxed);
        };
        let followed = Iterator::try_for_each(&mut pieces, |piece| {
            incoming.feed(
                piece,
                #[inline(always)]
                |event| match event {
                    Event::FrameBegins => requests.frame_arrives(stamp.and_then(Stamp::wait_ns)),
                    Event::Message(message) => requests.arrived(message, &state.sessions),
                    Event::FrameEnds => requests.is_arriving = false,
                },
            )
        });
        state.check(socket, followed);
        self.judge_routine(state);
    }

    #[unsafe(link_section = ".text.hot")]
    fn sent(&self, socket: RawFd, mut pieces: Pieces<'_, '_>) {
        let state = &mut *self.state();
        let Some(Connection { outgoing, requests, .. }) = state.connections.get(socket) else {
            return;
        };
        let followed = Iterator::try_for_each(&mut pieces, |piece| {
            outgoing.feed(
                piece,
                #[inline(always)]
                |event| match event {
                    Event::FrameBegins => {}
                    Event::Message(message) => match kind(message.head) {
                        Some(Kind::Encrypted(signature)) => {
                            take_sealed(&mut state.sealed, signature, &mut requests.leaving);
                        }
                        _ => keep(&mut requests.leaving, Reply::of(message)),
                    },
                    Event::FrameEnds => requests.frame_has_left(&mut state.sessions),
                },
            )
        });
        state.check(socket, followed);
    }

    fn closed(&self, socket: RawFd, status: Status) {
        if let Some(connection) = self.state().connections.remove(socket) {
            connection.requests.end_all(status);
        }
    }

    /// A connection's process exits after its last client, and on the way gives up its handler for
    /// SIGTERM. A server that is stopped just then would kill it before the usual flush.
    fn parted(&self) {
        let is_leaving = {
            let state = self.state();
            state.has_served && state.connections.0.is_empty()
        };
        if is_leaving {
            arm_core::flush();
        }
    }

    fn exiting(&self) {
        // A signal handler may have called `exit` while this thread held the lock.
        if let Ok(mut state) = self.state.try_lock() {
            state.connections.0.drain(..).for_each(|(_, it)| it.requests.end_all(Status::Aborted));
        }
    }
}
