//! The open requests of one client connection.

use std::collections::VecDeque;

use arm_core::{Status, raw};
use rustc_hash::FxHashMap;

use super::reply::{Key, Reply};
use super::request::{Arrival, Request, Scope};
use super::sessions::Sessions;
use crate::memory::fits;
use crate::protocol::smb::message::{Kind, Message, kind};
use crate::protocol::smb::names::{smb1, smb2};

/// smbd grants 8,192 credits by default. Requests past this many are counted as lost.
const OPEN_REQUESTS: usize = 65_536;

#[derive(Debug, Default)]
pub(super) struct Requests {
    pub(super) client: String,
    open: FxHashMap<Key, Request>,
    /// When the latest frame began to arrive, and how long it had waited.
    arrived_ns: u64,
    wait_ns: Option<u64>,
    /// The latest frame's requests, in order, until smbd dispatches it.
    pub(super) undispatched: VecDeque<Key>,
    /// Some of the latest frame is still to come.
    pub(super) is_arriving: bool,
    latest_scope: Option<Scope>,
    /// The session of the latest frame, if that is one request and a routine one.
    pub(super) routine_session: Option<u64>,
    /// The latest frame is encrypted, and smbd has not shown us its plaintext.
    pub(super) is_sealed: bool,
    /// The final replies in the frame that is being sent.
    pub(super) leaving: Vec<Reply>,
}

impl Requests {
    pub(super) fn new(client: String) -> Self {
        Self { client, ..Self::default() }
    }

    pub(super) fn frame_arrives(&mut self, wait_ns: Option<u64>) {
        self.count_sealed_as_lost();
        (self.arrived_ns, self.wait_ns, self.latest_scope) = (raw::monotonic_ns(), wait_ns, None);
        self.undispatched.clear();
        (self.is_arriving, self.routine_session) = (true, None);
    }

    fn count_sealed_as_lost(&mut self) {
        if std::mem::take(&mut self.is_sealed) {
            raw::refuse();
        }
    }

    #[unsafe(link_section = ".text.hot")]
    pub(super) fn arrived(&mut self, message: Message<'_>, sessions: &Sessions) {
        if self.open.len().max(self.undispatched.len()) >= OPEN_REQUESTS
            || !fits(|more| self.open.try_reserve(more).and(self.undispatched.try_reserve(more)))
        {
            raw::refuse();
            return;
        }
        let arrival =
            Arrival { client: &self.client, at_ns: self.arrived_ns, wait_ns: self.wait_ns };
        let (key, request, gets_reply) = match kind(message.head) {
            Some(Kind::Smb2(it)) => {
                let request = Request::start_smb2(
                    it,
                    message.length,
                    arrival,
                    self.latest_scope.as_ref(),
                    sessions,
                );
                let is_routine = self.latest_scope.is_none() && request.is_routine();
                self.routine_session = is_routine.then_some(request.scope.session);
                self.latest_scope = Some(request.scope.clone());
                self.undispatched.push_back(Key::Smb2(it.id()));
                (Key::Smb2(it.id()), request, it.command() != smb2::CANCEL)
            }
            Some(Kind::Smb1(it)) => {
                let key =
                    if it.command() == smb1::NEGOTIATE { Key::Opening } else { Key::Smb1(it.id()) };
                (key, Request::start_smb1(it, message.length, arrival), it.gets_reply())
            }
            Some(Kind::Encrypted(_)) => return self.is_sealed = true,
            None => return,
        };
        if !gets_reply {
            request.end(Status::Good);
        } else if let Some(namesake) = self.open.insert(key, request) {
            namesake.end(Status::Aborted);
        }
    }

    pub(super) fn get(&self, key: Key) -> Option<&Request> {
        self.open.get(&key)
    }

    /// A reply with no request is an oplock break, or answers what another process received.
    #[inline(never)]
    #[unsafe(link_section = ".text.hot")]
    pub(super) fn frame_has_left(&mut self, sessions: &mut Sessions) {
        for reply in self.leaving.drain(..) {
            let mut keys = [Some(reply.key), reply.other_key()].into_iter().flatten();
            let request = keys.find_map(|key| self.open.remove(&key));
            if let Some(request) = request {
                request.answer(reply, sessions);
            }
        }
    }

    #[cold]
    pub(super) fn end_all(mut self, status: Status) {
        self.count_sealed_as_lost();
        self.open.into_values().for_each(|request| request.end(status));
    }
}
