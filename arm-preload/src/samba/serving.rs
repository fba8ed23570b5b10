//! Whom smbd's main thread is working for.
//!
//! smbd runs a frame's requests as soon as it has read them, and goes on until it has answered or
//! must wait for an event. So the wire tells, and nothing rests on a call inside one of Samba's
//! libraries, which a linker may bind past our hooks.

use std::os::fd::RawFd;

use arm_core::raw::{self, Handle};
use arrayvec::ArrayVec;

use super::reply::Key;
use crate::disk::{Operation, Owner};
use crate::metadata::{self, Kind};
use crate::protocol::smb::names::smb2;

/// Reads, writes and flushes of compounds that are waiting. Further ones get no disk calls.
const WAITING_TRANSFERS: usize = 64;

/// One of a frame's requests.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub(super) key: Key,
    pub(super) request: Handle,
    /// Of SMB1's, only an open has one.
    pub(super) command: Option<u16>,
    pub(super) disk: Option<Owner>,
}

/// A request that reads, writes or flushes.
#[derive(Clone, Copy, Debug)]
struct Transfer {
    owner: Owner,
    has_begun: bool,
    /// Its turn may come after other frames, if a member before it has to wait.
    is_in_compound: bool,
}

#[derive(Debug, Default)]
pub(super) struct Serving {
    pub(super) socket: RawFd,
    /// Empty once smbd has answered them, or has turned to other events.
    members: Vec<Member>,
    /// The latest frame's come first.
    transfers: Vec<Transfer>,
    /// The processes that were asked, for these members, to give up an oplock or a lease.
    asked: ArrayVec<u32, 16>,
}

impl Serving {
    /// A whole frame has been read. It takes its `members`.
    #[inline]
    pub(super) fn begin(&mut self, socket: RawFd, members: &mut Vec<Member>) {
        self.end();
        self.socket = socket;
        std::mem::swap(&mut self.members, members);
        let is_in_compound = self.members.len() > 1;
        for owner in self.members.iter().rev().filter_map(|member| member.disk) {
            if self.transfers.try_reserve(1).is_ok() {
                self.transfers.insert(0, Transfer { owner, has_begun: false, is_in_compound });
            }
        }
    }

    /// Gives the members their metadata calls, and has done with them.
    #[unsafe(link_section = ".text.hot")]
    pub(super) fn end(&mut self) {
        metadata::write(|kind| self.request_for(kind));
        self.members.clear();
        self.asked.clear();
        if !self.transfers.is_empty() {
            self.transfers
                .retain(|it| it.is_in_compound && !it.has_begun && raw::is_open(it.owner.request));
            self.transfers.truncate(WAITING_TRANSFERS);
        }
    }

    /// smbd has asked the process `holder` for a break. False if no frame is being served.
    #[cold]
    pub(super) fn asks(&mut self, holder: u32) -> bool {
        if !self.members.is_empty() && !self.asked.contains(&holder) {
            // Further holders go unnamed.
            let _ = self.asked.try_push(holder);
        }
        !self.members.is_empty()
    }

    #[inline]
    pub(super) fn asked(&self) -> &[u32] {
        &self.asked
    }

    #[inline]
    pub(super) fn has(&self, request: Handle) -> bool {
        self.members.iter().any(|member| member.request == request)
    }

    /// The first open member with one of these commands.
    pub(super) fn find(&self, commands: &[u16]) -> Option<Member> {
        let is_wanted = |it: &Member| it.command.is_some_and(|command| commands.contains(&command));
        self.members.iter().copied().find(|it| is_wanted(it) && raw::is_open(it.request))
    }

    /// The member that is likeliest to make such calls. A compound's begin and end together.
    pub(super) fn request_for(&self, kind: Kind) -> Option<Handle> {
        let likeliest: &[u16] = match kind {
            Kind::List => &[smb2::QUERY_DIRECTORY],
            Kind::Rename | Kind::Change => &[smb2::SET_INFO],
            Kind::Unlink | Kind::Close => &[smb2::CLOSE],
            _ => &[],
        };
        let any = || self.members.iter().copied().find(|it| raw::is_open(it.request));
        self.find(likeliest).or_else(any).map(|member| member.request)
    }

    /// Whose call the main thread is about to make: the next request that would begin with it, or
    /// else the latest that has begun.
    pub(super) fn owner_of(&mut self, call: Operation, end_offset: Option<u64>) -> Option<Owner> {
        let makes = |it: &Transfer| it.owner.makes(call, end_offset);
        let is_first_call = |it: &Transfer| {
            call != Operation::Sync || !it.owner.operations[Operation::Write as usize]
        };
        let all = &mut self.transfers;
        let at = (all.iter().position(|it| !it.has_begun && makes(it) && is_first_call(it)))
            .or_else(|| all.iter().rposition(|it| it.has_begun && makes(it)))?;
        all[at].has_begun = true;
        Some(all[at].owner)
    }

    /// Whose job is about to go to the pool of threads.
    pub(super) fn owner_of_job(&mut self) -> Option<Owner> {
        let is_next = |it: &&mut Transfer| !it.has_begun && raw::is_open(it.owner.request);
        let next = self.transfers.iter_mut().find(is_next)?;
        next.has_begun = true;
        Some(next.owner)
    }

    /// The write that the main thread has made itself, whose sync still goes to the pool.
    pub(super) fn latest_write(&self) -> Option<Owner> {
        let mut begun = self.transfers.iter().filter(|it| it.has_begun).map(|it| it.owner);
        begun.rfind(|owner| owner.makes(Operation::Write, None))
    }
}
