//! A process's connections, by descriptor.
//!
//! Each has a lock of its own. It is never held across a call of the server's, and no thread holds
//! two.

use std::os::fd::RawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use arm_core::Status;

use crate::class::count_unreadable_stream;
use crate::protocol::Unreadable;
use crate::server::DESCRIPTORS;

const PAGE_SLOTS: usize = 256;

pub(crate) trait Connection {
    fn client(&self) -> &str;

    /// Ends the requests that are still open.
    fn end(self, status: Status);
}

type Slot<C> = Mutex<Option<Box<C>>>;

pub(crate) struct Connections<C> {
    /// A slot for each descriptor, in pages that are made at their first use.
    pages: [OnceLock<Box<[Slot<C>]>>; DESCRIPTORS / PAGE_SLOTS],
    count: AtomicUsize,
    /// The process that added the latest.
    pid: AtomicU32,
}

fn lock<C>(slot: &Slot<C>) -> MutexGuard<'_, Option<Box<C>>> {
    slot.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<C: Connection> Connections<C> {
    pub(crate) const fn new() -> Self {
        let pages = [const { OnceLock::new() }; _];
        Self { pages, count: AtomicUsize::new(0), pid: AtomicU32::new(0) }
    }

    #[inline]
    fn slot(&self, socket: RawFd) -> &Slot<C> {
        let page = self.pages[socket as usize / PAGE_SLOTS]
            .get_or_init(|| (0..PAGE_SLOTS).map(|_| Slot::default()).collect());
        &page[socket as usize % PAGE_SLOTS]
    }

    pub(crate) fn add(&self, socket: RawFd, connection: C) {
        self.pid.store(std::process::id(), Relaxed);
        if lock(self.slot(socket)).replace(Box::new(connection)).is_none() {
            self.count.fetch_add(1, Relaxed);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count.load(Relaxed) == 0
    }

    /// Gives `follow` the connection, if it is being measured. One that turns out to be unreadable
    /// is counted, and measured no further.
    #[inline(always)]
    pub(crate) fn with(
        &self,
        socket: RawFd,
        follow: impl FnOnce(&mut C) -> Result<(), Unreadable>,
    ) {
        let mut slot = lock(self.slot(socket));
        if let Some(connection) = slot.as_deref_mut()
            && follow(connection).is_err()
        {
            self.leave_alone(&mut slot);
        }
    }

    #[cold]
    #[inline(never)]
    fn leave_alone(&self, slot: &mut Option<Box<C>>) {
        slot.iter().for_each(|connection| count_unreadable_stream(connection.client()));
        self.end_in(slot, Status::Unknown);
    }

    fn end_in(&self, slot: &mut Option<Box<C>>, status: Status) {
        if let Some(connection) = slot.take() {
            self.count.fetch_sub(1, Relaxed);
            connection.end(status);
        }
    }

    pub(crate) fn end(&self, socket: RawFd, status: Status) {
        let slot = self.slot(socket);
        // A forked child closes what it inherits, and may have the lock as another thread held it.
        let is_forked = self.pid.load(Relaxed) != std::process::id();
        let locked = if is_forked { slot.try_lock().ok() } else { Some(lock(slot)) };
        locked.into_iter().for_each(|mut slot| self.end_in(&mut slot, status));
    }

    /// At exit, which a signal handler may have called while this thread held a lock.
    pub(crate) fn abort_all(&self) {
        let slots = self.pages.iter().filter_map(OnceLock::get).flatten();
        for mut slot in slots.filter_map(|slot| slot.try_lock().ok()) {
            self.end_in(&mut slot, Status::Aborted);
        }
    }
}
