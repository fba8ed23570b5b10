//! One client's connection: its frames in both directions, and the requests that they begin and end.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::os::fd::RawFd;

use arm_core::{Status, raw};
use rustc_hash::FxBuildHasher;

use super::holders::Holdings;
use super::reply::{Key, Reply};
use super::request::{Request, Scope};
use super::serving::{Member, Serving};
use super::sessions::Sessions;
use crate::protocol::smb::message::{Kind, Message, kind};
use crate::protocol::smb::names::{smb1, smb2};
use crate::protocol::smb::stream::Stream;
use crate::server::Stamp;
use crate::tracking::{self, Request as _, Requests, Waiter};

/// The replies in encrypted frames that wait to be sent, by their frame's signature.
pub(super) type Sealed = VecDeque<([u8; 16], Vec<Reply>)>;

/// What all of a process's connections have in common.
#[derive(Debug, Default)]
pub(super) struct Process {
    pub(super) sessions: Sessions,
    pub(super) serving: Serving,
    pub(super) holdings: Holdings,
    pub(super) sealed: Sealed,
}

pub(super) struct Connection {
    pub(super) incoming: Stream,
    pub(super) outgoing: Stream,
    pub(super) exchange: Exchange,
}

impl Connection {
    pub(super) fn new(socket: RawFd, client: IpAddr) -> Self {
        let exchange = Exchange {
            requests: Requests::new(socket, client),
            arriving: Vec::new(),
            latest_scope: None,
            is_sealed: false,
            leaving: Vec::new(),
            answered_tree: (0, None),
        };
        Self { incoming: Stream::default(), outgoing: Stream::default(), exchange }
    }
}

impl tracking::Connection for Connection {
    fn client(&self) -> &str {
        &self.exchange.requests.arrival.client
    }

    fn end(mut self, status: Status) {
        self.exchange.count_sealed_as_lost();
        self.exchange.requests.end_all(status);
    }
}

pub(super) struct Exchange {
    pub(super) requests: Requests<Key, Request, FxBuildHasher>,
    /// The requests of the frame that is arriving.
    arriving: Vec<Member>,
    latest_scope: Option<Scope>,
    /// The latest frame is encrypted, and smbd has not shown us its plaintext.
    pub(super) is_sealed: bool,
    /// The final replies in the frame that is being sent.
    leaving: Vec<Reply>,
    /// The session and the tree of the latest reply.
    answered_tree: (u64, Option<u32>),
}

/// A reply that finds no memory answers nothing, and its request ends with its connection.
#[inline]
pub(super) fn keep(replies: &mut Vec<Reply>, reply: Option<Reply>) {
    if replies.try_reserve(1).is_ok() {
        replies.extend(reply);
    }
}

impl Exchange {
    #[inline]
    pub(super) fn frame_arrives(&mut self, stamp: Option<Stamp>, sessions: &Sessions) {
        self.count_sealed_as_lost();
        self.requests.message_begins(stamp);
        self.arriving.clear();
        self.latest_scope = None;
        if let Some(journey) = self.requests.slow_delivery() {
            let (session, tree) = self.answered_tree;
            let share = tree.and_then(|tree| sessions.shares.get((session, tree)));
            let labels: [(&[u8], _); 2] =
                [(b"user", sessions.users.get(session)), (b"share", share)];
            self.requests.arrival.record_delivery(journey, &labels);
        }
    }

    fn count_sealed_as_lost(&mut self) {
        if std::mem::take(&mut self.is_sealed) {
            raw::refuse();
        }
    }

    #[unsafe(link_section = ".text.hot")]
    pub(super) fn arrived(&mut self, message: Message<'_>, process: &mut Process) {
        let found = kind(message.head);
        if matches!(found, Some(Kind::Encrypted(_))) {
            return self.is_sealed = true;
        }
        if found.is_none() || !self.requests.admit() {
            return;
        }
        let arrival = &self.requests.arrival;
        let (key, request, command, disk) = match found {
            Some(Kind::Smb2(it)) => {
                process.sessions.follow_setting();
                let (before, sessions) = (self.latest_scope.as_ref(), &process.sessions);
                let request = Request::start_smb2(it, message.length, arrival, before, sessions);
                self.latest_scope = Some(request.scope.clone());
                match it.command() {
                    smb2::CANCEL => return request.end(Status::Good),
                    smb2::OPLOCK_BREAK | smb2::CLOSE if process.holdings.is_breaking => {
                        process.holdings.answered();
                    }
                    _ => {}
                }
                // Not at the reply: another client may have asked for the file before we see that.
                if it.asks_for_caching() && !process.holdings.knows(request.scope.session) {
                    let user = request.user(sessions).unwrap_or_default();
                    process.holdings.may_hold(request.scope.session, &arrival.client, user);
                }
                let disk = request.disk_owner(it);
                (Key::Smb2(it.id()), request, Some(it.command()), disk)
            }
            Some(Kind::Smb1(it)) => {
                let request = Request::start_smb1(it, message.length, arrival);
                if !it.gets_reply() {
                    return request.end(Status::Good);
                }
                // Whose request it is, is not known yet.
                if it.is_open() && !process.holdings.knows(0) {
                    process.holdings.may_hold(0, &arrival.client, b"");
                }
                let key =
                    if it.command() == smb1::NEGOTIATE { Key::Opening } else { Key::Smb1(it.id()) };
                (key, request, it.is_open().then_some(smb2::CREATE), None)
            }
            _ => return,
        };
        if self.arriving.try_reserve(1).is_ok() {
            self.arriving.push(Member { key, request: request.handle, command, disk });
        }
        if let Some(namesake) = self.requests.open.insert(key, request) {
            namesake.end(Status::Aborted);
        }
    }

    /// smbd has read a whole frame, or has decrypted it, and will now run it.
    #[unsafe(link_section = ".text.hot")]
    pub(super) fn frame_has_arrived(&mut self, socket: RawFd, serving: &mut Serving) {
        serving.begin(socket, &mut self.arriving);
    }

    /// smbd has asked `holder` for a break, while it serves no frame. If a request's holders have
    /// all answered, smbd was trying that request again.
    #[cold]
    pub(super) fn asks_again(&mut self, holder: u32) {
        if let Some(request) = self.requests.open.values_mut().find(|it| it.breaks.are_answered()) {
            request.breaks.end(request.waiter(), Status::Good);
            request.breaks.begin(request.handle, &[holder]);
        }
    }

    /// A message has begun to leave.
    #[unsafe(link_section = ".text.hot")]
    pub(super) fn leaves(&mut self, message: Message<'_>, sealed: &mut Sealed) {
        match kind(message.head) {
            Some(Kind::Encrypted(signature)) => self.unseal(signature, sealed),
            _ => keep(&mut self.leaving, Reply::of(message)),
        }
    }

    #[inline(never)]
    fn unseal(&mut self, signature: [u8; 16], sealed: &mut Sealed) {
        let found = sealed.iter().position(|frame| frame.0 == signature);
        let replies = found.and_then(|at| sealed.remove(at)).into_iter().flat_map(|frame| frame.1);
        replies.for_each(|reply| keep(&mut self.leaving, Some(reply)));
    }

    /// The request with the longest of the replies that are leaving. Its other waits are written
    /// first, so that none of them is taken for the link's.
    #[cold]
    pub(super) fn waiter(&mut self, serving: &Serving) -> Option<Waiter> {
        let longest = self.leaving.iter().max_by_key(|reply| reply.length)?;
        let request = self.requests.open.get_mut(&longest.key)?;
        request.work_is_done(serving);
        Some(request.waiter())
    }

    /// A reply with no request asks for a break, or answers what another process received.
    #[inline(never)]
    #[unsafe(link_section = ".text.hot")]
    pub(super) fn frame_has_left(&mut self, process: &mut Process) {
        let Process { sessions, serving, holdings, .. } = process;
        if self.requests.link.has_backlog() {
            let waiter = self.waiter(serving);
            self.requests.link.has_left(waiter);
        }
        let mut is_served = false;
        for reply in self.leaving.drain(..) {
            let mut keys = [Some(reply.key), reply.other_key()].into_iter().flatten();
            let Some(mut request) = keys.find_map(|key| self.requests.open.remove(&key)) else {
                if reply.key == Key::BREAK {
                    holdings.is_breaking = true;
                    // One that another process asked for would have come as an event of its own.
                    serving.asks(std::process::id());
                }
                continue;
            };
            request.work_is_done(serving);
            is_served |= serving.has(request.handle);
            self.answered_tree = (request.scope.session, request.scope.tree);
            request.answer(reply, sessions);
        }
        if is_served {
            serving.end();
        }
    }
}
