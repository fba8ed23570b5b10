//! What is kept beside an open transaction that has metrics, or belongs to ARM 4.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64};

use arm_core::raw::{self, Handle};

use crate::ffi::Error;
use crate::metric::SLOTS;
use crate::table::Table;

/// By the slot of the handle, which no other open transaction has.
static INSTANCES: Table<Instance> = Table::new();

static ANY: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Default)]
pub(crate) struct Instance {
    /// 0 once the transaction has ended.
    handle: AtomicU32,
    /// The class in ARM 2; the index of the transaction definition in ARM 4.
    definition: AtomicU32,
    /// The ARM 4 application handle; 0 in ARM 2.
    application: AtomicU64,
    counters_at_start: [AtomicI64; SLOTS],
    /// A bit for each open block.
    blocks: AtomicU64,
    /// The ends minus the beginnings of the stretches in which some block was open.
    blocked_ns: AtomicI64,
}

impl Instance {
    /// Keeps these facts about a transaction that has just started, if it is being recorded, and
    /// gives its handle. With no memory for them, it is lost.
    pub(crate) fn begin(
        handle: Handle,
        definition: u32,
        application: u64,
        counters: [i64; SLOTS],
    ) -> Handle {
        if handle == Handle::UNRECORDED {
            return handle;
        }
        let Some(instance) = INSTANCES.entry(handle.index() as u32) else {
            raw::discard(handle);
            return raw::refuse();
        };
        if !Self::any() {
            ANY.store(true, Relaxed);
        }
        instance.definition.store(definition, Relaxed);
        instance.application.store(application, Relaxed);
        for (kept, counter) in instance.counters_at_start.iter().zip(counters) {
            kept.store(counter, Relaxed);
        }
        instance.blocks.store(0, Relaxed);
        instance.blocked_ns.store(0, Relaxed);
        // Release pairs with the Acquire loads in `of` and `discard_all`.
        instance.handle.store(handle.0, Release);
        handle
    }

    /// Whether any transaction has had one. In most programs none has, and stops look no further.
    #[inline(always)]
    pub(crate) fn any() -> bool {
        ANY.load(Relaxed)
    }

    /// The facts of an open transaction, if any were kept. Those of a parent process do not count.
    pub(crate) fn of(handle: Handle) -> Option<&'static Self> {
        let instance = INSTANCES.get(handle.index() as u32)?;
        (instance.handle.load(Acquire) == handle.0 && raw::is_open(handle)).then_some(instance)
    }

    /// Comes before the transaction's end, after which its slot may be another's.
    pub(crate) fn end(&self) {
        self.handle.store(0, Relaxed);
    }

    /// Discards the open transactions of an ARM 4 application.
    pub(crate) fn discard_all(application: u64) {
        for instance in INSTANCES.iter() {
            let handle = instance.handle.load(Acquire);
            if handle != 0
                && instance.application.load(Relaxed) == application
                && instance.handle.compare_exchange(handle, 0, Relaxed, Relaxed).is_ok()
            {
                raw::discard(Handle(handle));
            }
        }
    }

    pub(crate) fn definition(&self) -> u32 {
        self.definition.load(Relaxed)
    }

    pub(crate) fn is_arm4(&self) -> bool {
        self.application.load(Relaxed) != 0
    }

    pub(crate) fn counters_at_start(&self) -> [i64; SLOTS] {
        self.counters_at_start.each_ref().map(|counter| counter.load(Relaxed))
    }

    /// Opens a block, and gives its handle.
    pub(crate) fn block(&self) -> Result<i64, Error> {
        let with_another = |blocks: u64| blocks.checked_add(1).map(|next| blocks | next);
        let before =
            self.blocks.fetch_update(AcqRel, Acquire, with_another).or(Err(Error::TooMany))?;
        if before == 0 {
            self.blocked_ns.fetch_sub(raw::monotonic_ns() as i64, Relaxed);
        }
        Ok(i64::from(before.trailing_ones()) + 1)
    }

    pub(crate) fn unblock(&self, block: i64) -> Result<(), Error> {
        let 1..=64 = block else { return Err(Error::BadHandle) };
        crate::ffi::found(self.close_blocks(1 << (block - 1)))
    }

    fn close_blocks(&self, blocks: u64) -> bool {
        let before = self.blocks.fetch_and(!blocks, AcqRel);
        let was_open = before & blocks != 0;
        if was_open && before & !blocks == 0 {
            self.blocked_ns.fetch_add(raw::monotonic_ns() as i64, Relaxed);
        }
        was_open
    }

    /// Ends the open blocks, and gives the time in which there was any.
    pub(crate) fn finish_blocks(&self) -> Option<i64> {
        if self.blocks.load(Relaxed) != 0 {
            self.close_blocks(u64::MAX);
        }
        Some(self.blocked_ns.load(Relaxed)).filter(|&blocked_ns| blocked_ns > 0)
    }
}
