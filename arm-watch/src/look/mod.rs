//! One look at one thread: whether it runs, and if not, what it waits for.

mod clock;
mod descriptors;
mod locks;
mod waits;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arm_core::raw::monotonic_ns;
use arm_log::state::StateKind;
use procfs::FromRead;
use procfs::process::Schedstat;

use crate::budget::Budget;
use crate::host::{Host, Target};
use crate::kernel::{self, Call};
use crate::machine::Machine;
use crate::stack::{self, Frame, Modules, Registers};
pub(crate) use clock::Clocks;
pub(crate) use descriptors::stat;

/// Transactions on one thread share a look that is no older than this.
const FRESH_NS: u64 = 100_000;

const IDLE_NS: u64 = 60_000_000_000;

const STACK_BYTES: usize = 32 << 10;

/// One way to spend time.
pub(crate) struct Cause {
    pub(crate) kind: StateKind,
    /// The lock, the call, the device or the peer.
    pub(crate) what: String,
    pub(crate) who: String,
    pub(crate) device: Option<u64>,
    pub(crate) stack: Vec<Frame>,
    /// The address and the value of the word that names a lock's holder.
    holder: Option<(u64, u32)>,
}

impl Cause {
    pub(crate) fn new(kind: StateKind, what: impl Into<String>) -> Self {
        Self {
            kind,
            what: what.into(),
            who: String::new(),
            device: None,
            stack: Vec::new(),
            holder: None,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) enum Seen {
    /// Or waiting for a processor.
    Running,
    Waiting(Arc<Cause>),
    #[default]
    Unknown,
}

/// The scheduler's sums. The time run lags by up to a tick, and a wait is added once it has ended.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counters {
    pub(crate) run_ns: u64,
    pub(crate) delay_ns: u64,
    /// How often it has got a processor.
    pub(crate) slices: u64,
}

impl Counters {
    pub(crate) fn since(self, before: Self) -> Option<Self> {
        Some(Self {
            run_ns: self.run_ns.checked_sub(before.run_ns)?,
            delay_ns: self.delay_ns.checked_sub(before.delay_ns)?,
            slices: self.slices.checked_sub(before.slices)?,
        })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Look {
    pub(crate) at_ns: u64,
    pub(crate) seen: Seen,
    pub(crate) counters: Option<Counters>,
    /// What it ran since the previous look.
    pub(crate) samples: Vec<Arc<Cause>>,
    /// Who has the processor that it waits for.
    pub(crate) rival: Option<String>,
}

impl Look {
    /// One with no counters and no samples.
    pub(crate) fn now(seen: Seen) -> Self {
        Self { at_ns: monotonic_ns(), seen, ..Self::default() }
    }
}

/// What the looks at all processes share.
pub(crate) struct Instruments {
    pub(crate) modules: Modules,
    pub(crate) clocks: Clocks,
    pub(crate) machine: Machine,
    /// Reading the machine's file locks holds up all file locking, so it gets little time.
    pub(crate) locks_budget: Budget,
}

pub(crate) struct Thread {
    /// In our pid namespace.
    pub(crate) id: i32,
    schedstat: Option<File>,
    syscall: Option<File>,
    last: Look,
    used_ns: u64,
    /// From when it fell quiet.
    pub(crate) quiet_counters: Option<Counters>,
}

impl Host {
    /// The thread that it calls `inner`.
    pub(crate) fn thread(&mut self, inner: u32) -> Option<(&mut Thread, &mut Target)> {
        if !self.threads.contains_key(&inner) {
            let id = self.target.outer_id(inner)?;
            self.target.process.task_from_tid(id).ok()?;
            let schedstat = self.target.process.open_relative(format!("task/{id}/schedstat")).ok();
            let (syscall, last, used_ns, quiet_counters) = Default::default();
            self.threads
                .insert(inner, Thread { id, schedstat, syscall, last, used_ns, quiet_counters });
        }
        let thread = self.threads.get_mut(&inner)?;
        thread.used_ns = monotonic_ns();
        Some((thread, &mut self.target))
    }

    /// A quiet one that is still there keeps its counters for its next start.
    pub(crate) fn forget_idle_threads(&mut self) {
        let now_ns = monotonic_ns();
        self.threads.retain(|_, thread| {
            now_ns - thread.used_ns < IDLE_NS || {
                thread.used_ns = now_ns;
                thread.quiet_counters.is_some() && thread.counters().is_some()
            }
        });
    }
}

fn reread<'a>(file: &File, room: &'a mut [u8; 256]) -> Option<&'a [u8]> {
    let length = file.read_at(room, 0).ok()?;
    Some(&room[..length])
}

impl Thread {
    pub(crate) fn counters(&self) -> Option<Counters> {
        let sums = Schedstat::from_read(reread(self.schedstat.as_ref()?, &mut [0; 256])?).ok()?;
        // A kernel that keeps none gives zeros.
        (sums.pcount > 0).then_some(Counters {
            run_ns: sums.sum_exec_runtime,
            delay_ns: sums.run_delay,
            slices: sums.pcount,
        })
    }

    /// The outer `None` is for a thread that has gone.
    fn call(&mut self, target: &Target) -> Option<Option<Call>> {
        if self.syscall.is_none() {
            self.syscall = target.process.open_relative(format!("task/{}/syscall", self.id)).ok();
        }
        Some(kernel::call(str::from_utf8(reread(self.syscall.as_ref()?, &mut [0; 256])?).ok()?))
    }

    /// For the end of a transaction: what the thread does now is no part of it.
    pub(crate) fn last_look(&mut self, target: &Target) -> Look {
        let seen =
            if matches!(self.call(target), Some(None)) { Seen::Running } else { Seen::Unknown };
        Look { at_ns: monotonic_ns(), seen, counters: self.counters(), ..Look::default() }
    }

    /// `None` if it has gone.
    pub(crate) fn look(&mut self, target: &mut Target, with: &mut Instruments) -> Option<Look> {
        let at_ns = monotonic_ns();
        if at_ns - self.last.at_ns < FRESH_NS {
            return Some(self.last.clone());
        }
        let (counters, call) = (self.counters(), self.call(target)?);
        let seen = match call {
            Some(call) => self.waiting(call, counters, target, with),
            None => Seen::Running,
        };
        let mut look = Look { at_ns, seen, counters, ..Look::default() };
        let samples = with.clocks.samples(self.id, call.is_none(), target, &mut with.modules);
        if call.is_none() && self.is_starved(&look, samples.as_ref().map(Vec::len)) {
            look.rival = with.machine.rival(&target.process, self.id, None);
        }
        look.samples = samples.unwrap_or_default();
        self.last = look.clone();
        Some(look)
    }

    fn waiting(
        &mut self,
        call: Call,
        counters: Option<Counters>,
        target: &mut Target,
        with: &mut Instruments,
    ) -> Seen {
        let has_not_run = |since: Option<Counters>, now: Option<Counters>| {
            since.zip(now).is_some_and(|(since, now)| since.slices == now.slices)
        };
        if let Seen::Waiting(cause) = &self.last.seen
            && has_not_run(self.last.counters, counters)
            && cause.holder.is_none_or(|(address, holder)| target.word(address) == Some(holder))
        {
            return self.last.seen.clone();
        }
        let mut copy = target.bytes(call.stack, STACK_BYTES);
        if !has_not_run(counters, self.counters()) && self.call(target) != Some(Some(call)) {
            // It has moved on, so the copy may be of a later stack.
            copy.clear();
        }
        let registers = Registers { code: call.code, stack: call.stack, frame: None };
        let stack = stack::walk(target, &mut with.modules, registers, &copy);
        let cause = waits::cause(target, self.id, call, &stack, &mut with.locks_budget);
        cause.map_or(Seen::Unknown, |cause| Seen::Waiting(Arc::new(Cause { stack, ..cause })))
    }

    /// Whether a thread that could run has mostly not, since the last look.
    fn is_starved(&self, look: &Look, samples: Option<usize>) -> bool {
        let (Some(before), Some(now)) = (self.last.counters, look.counters) else { return false };
        let waited_ns = now.delay_ns.saturating_sub(before.delay_ns);
        4 * waited_ns > look.at_ns - self.last.at_ns
            || now.run_ns == before.run_ns && samples.is_none_or(|count| count == 0)
    }
}
