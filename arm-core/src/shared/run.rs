//! Everything that belongs to one life of one process. A forked child makes a new one.

use std::fs::Metadata;
use std::io;
use std::path::PathBuf;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

use arm_log::RunId;
use arm_log::packed::{Attrs, Body, Record, Word};
use arm_log::thin::Rules;

use super::board::Board;
use super::buffer::handles::{Lessor, SLOTS, Slot};
use super::clock::{ClockPair, Counter};
use super::doorbell::Doorbell;
use super::lane::{LANES, Lane};
use super::registry::{Definitions, LabelRules};
use super::settings::Settings;
use super::spool::Spool;
use super::store::Store;
use crate::os::descriptor::Descriptor;
use crate::os::memory::{Array, Atomics, Region};
use crate::os::place::Root;
use crate::os::process;
use crate::os::thread::ExitHook;

// SAFETY: its fields are atomics.
unsafe impl Atomics for Slot {}

pub(crate) type Slots = Array<Slot, SLOTS>;

/// What is settled when recording begins, and holds in every child too.
pub(crate) struct Setup {
    /// With absolute paths.
    pub(crate) settings: Settings,
    pub(crate) counter: Counter,
    pub(crate) thread_exit: ExitHook,
    pub(crate) thinning: Option<Rules>,
    /// The attributes of its `process` lines.
    pub(crate) label_rules: Vec<Word>,
    pub(crate) labels: LabelRules,
    /// Where the log's path led at first, if it is a symbolic link. Control files lie there.
    pub(crate) linked_log: Option<PathBuf>,
    pub(crate) host: Vec<u8>,
    pub(crate) program: Vec<u8>,
    pub(crate) root: Root,
    /// A child inherits it, and so can write to a log that it could not open.
    pub(crate) log: Descriptor,
    /// Set where the log's path names a descriptor: the file that it had at first, if any.
    pub(crate) stream_log: OnceLock<Option<Metadata>>,
}

pub(crate) struct Run {
    pub(crate) setup: &'static Setup,
    pub(crate) id: RunId,
    pub(crate) pid: u32,
    pub(crate) origin: ClockPair,
    /// How many definitions were made before it began.
    pub(crate) inherited: u32,
    pub(crate) store: Store,
    pub(crate) slots: Slots,
    /// With a log, and the memory for it.
    pub(crate) board: Option<Board>,
    pub(crate) lanes: Region<Lane>,
    pub(crate) lanes_used: AtomicUsize,
    /// Set once the writer has moved the buffers to a spool, or has found that it cannot.
    pub(crate) spool: OnceLock<Option<Spool>>,
    pub(crate) has_writer: AtomicBool,
    pub(crate) main_thread_ended: AtomicBool,
    pub(crate) exiting: AtomicBool,
    pub(crate) has_told_blind_spot: AtomicBool,
    /// Starts that a child made before its own run began. Only its copy of the parent's has any.
    pub(crate) lost_in_child: AtomicU64,
    pub(crate) lessor: Apart<Lessor>,
    pub(crate) doorbell: Apart<Doorbell>,
    lost: Apart<AtomicU64>,
}

/// Keeps a value that changes off the cache lines that every call reads.
#[repr(align(128))]
pub(crate) struct Apart<T>(T);

impl<T> std::ops::Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

static CURRENT: AtomicPtr<Run> = AtomicPtr::new(ptr::null_mut());

impl Run {
    /// `None` when nothing is being recorded.
    #[inline(always)]
    pub(crate) fn current() -> Option<&'static Self> {
        // SAFETY: it is null or comes from the `&'static` in `set_current`.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn is_current(&self) -> bool {
        ptr::eq(self, CURRENT.load(Relaxed))
    }

    pub(crate) fn set_current(run: Option<&'static Self>) {
        CURRENT.store(run.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
    }

    /// `spare_slots` are those of a run that has no more use for them.
    pub(crate) fn new(
        setup: &'static Setup,
        parent: Option<&Self>,
        spare_slots: Option<&Slots>,
    ) -> io::Result<Self> {
        let first_block = parent.map_or(0, |parent| parent.lessor.next_origin());
        let (store, lanes) = (Store::new(setup.settings.buffer_bytes)?, Region::new(LANES)?);
        let slots = spare_slots.map_or_else(Slots::new, |slots| Ok(slots.reused()))?;
        let lessor = Lessor::new(SLOTS, first_block);
        let board = match setup.settings.log {
            Some(_) => Board::new(slots.region(), lessor.first_slot(0))?,
            None => None,
        };
        let run = Self {
            setup,
            id: RunId(process::random()),
            pid: std::process::id(),
            origin: setup.counter.read_pair(),
            inherited: Definitions::made(),
            store,
            lanes,
            slots,
            board,
            lanes_used: AtomicUsize::new(0),
            spool: if setup.settings.spool.is_some() { OnceLock::new() } else { None.into() },
            has_writer: AtomicBool::new(false),
            main_thread_ended: AtomicBool::new(false),
            exiting: AtomicBool::new(false),
            has_told_blind_spot: AtomicBool::new(false),
            lost_in_child: AtomicU64::new(0),
            lessor: Apart(lessor),
            doorbell: Apart(Doorbell::default()),
            lost: Apart(AtomicU64::new(0)),
        };
        run.doorbell.listen();
        Ok(run)
    }

    /// False in a child that was made without the fork handlers, or before they have run.
    pub(crate) fn is_this_process(&self) -> bool {
        self.pid == std::process::id()
    }

    pub(crate) fn used_lanes(&self) -> &[Lane] {
        &self.lanes[..self.lanes_used.load(SeqCst)]
    }

    pub(crate) fn spool(&self) -> Option<&Spool> {
        self.spool.get()?.as_ref()
    }

    #[cold]
    pub(crate) fn count_lost(&self) {
        let total = self.lost.fetch_add(1, SeqCst) + 1;
        if let Some(spool) = self.spool().filter(|_| self.is_this_process()) {
            spool.set_lost(total);
        }
        self.doorbell.notify();
    }

    /// The transactions that this run has lost so far.
    pub(crate) fn lost(&self) -> u64 {
        self.lost.load(SeqCst)
    }

    pub(crate) fn has_recorded(&self) -> bool {
        self.lanes_used.load(Relaxed) > 0 || self.lost() > 0 || self.spool().is_some()
    }

    /// The line that begins each write, dated `time_ns`.
    pub(crate) fn process_record(&self, time_ns: u64) -> Record<'static> {
        let body = Body::Process {
            run: self.id,
            unix_ns: time_ns.wrapping_add(process::unix_offset_ns()),
            host: &self.setup.host[..],
            program: &self.setup.program[..],
            interval_ns: self.setup.thinning.as_ref().map(|rules| rules.interval_ns),
            attrs: Attrs(&self.setup.label_rules),
        };
        self.record(time_ns, body)
    }

    /// A record that no thread in particular made.
    pub(crate) fn record<'a>(&self, time_ns: u64, body: Body<'a>) -> Record<'a> {
        Record { pid: self.pid, thread: self.pid, time_ns, body }
    }
}
