//! Samples the stacks of running threads, by a `perf_event` clock on each while it is late.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use arm_core::raw::monotonic_ns;
use arm_log::state::StateKind;
use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, Counter, SampleFlag, Sampler};
use rustc_hash::FxHashMap;

use super::Cause;
use crate::host::{Target, thread_stat};
use crate::say::{Lack, say_once};
use crate::stack::{self, Modules, Registers};

const CLOCKS: usize = 16;
const STACK_BYTES: u32 = 15 << 10;
const RING_BYTES: usize = 128 << 10;

/// A clock slows each switch of its thread. So it stops this long after a look, and is then kept
/// for that long in case another comes for its samples.
const RUNS_FOR_NS: u64 = 12_000_000;
const KEPT_FOR_NS: u64 = 6_000_000_000;

/// On x86-64 `cx`, `bp`, `sp` and `ip`. On 64-bit Arm the same places have `x0`, `x29`, `sp` and `pc`.
const REGISTERS: u64 = if cfg!(target_arch = "x86_64") {
    1 << 2 | 1 << 6 | 1 << 7 | 1 << 8
} else {
    1 | 1 << 29 | 1 << 31 | 1 << 32
};

const MODE_MASK: u16 = 7;
const KERNEL_MODE: u16 = 1;

struct Clock {
    sampler: Sampler,
    looked_ns: u64,
    is_running: bool,
    faults: u64,
}

pub(crate) struct Clocks {
    period_ns: u64,
    by_thread: FxHashMap<i32, Clock>,
    /// The kernel takes milliseconds to open a machine's first event, and to close its last.
    _first: Option<Counter>,
}

impl Clocks {
    pub(crate) fn new(period_ns: u64) -> Self {
        Self {
            period_ns,
            by_thread: FxHashMap::default(),
            _first: Builder::new(Software::DUMMY).build().ok(),
        }
    }

    /// What `thread` has run since the last call, if it has had a clock. One that `is_running` gets one.
    pub(super) fn samples(
        &mut self,
        thread: i32,
        is_running: bool,
        target: &mut Target,
        modules: &mut Modules,
    ) -> Option<Vec<Arc<Cause>>> {
        let Some(clock) = self.by_thread.get_mut(&thread) else {
            if is_running && self.by_thread.len() < CLOCKS {
                self.by_thread.extend(self.open(thread, target).map(|clock| (thread, clock)));
            }
            return None;
        };
        let samples = clock.drain(thread, target, modules);
        if is_running {
            clock.looked_ns = monotonic_ns();
            clock.is_running = clock.is_running || clock.sampler.enable().is_ok();
        } else if !clock.is_running {
            self.close(thread);
        }
        Some(samples)
    }

    fn open(&self, thread: i32, target: &Target) -> Option<Clock> {
        let open = |without_kernel: bool| -> io::Result<Sampler> {
            let mut builder = Builder::new(Software::TASK_CLOCK);
            builder
                .observe_pid(thread)
                .exclude_kernel(without_kernel)
                .sample_period(self.period_ns);
            builder.sample(SampleFlag::REGS_USER | SampleFlag::STACK_USER);
            builder
                .sample_regs_user(REGISTERS)
                .sample_stack_user(STACK_BYTES)
                .build()?
                .sampled(RING_BYTES)
        };
        let grant = "run arm-watch as root, or give it CAP_PERFMON";
        let is_refused = |error: &io::Error| error.kind() == ErrorKind::PermissionDenied;
        let opened = open(false).or_else(|error| match is_refused(&error) {
            true => open(true).inspect(|_| {
                say_once(
                    Lack::KernelSamples,
                    format_args!("minor page faults will show as cpu; {grant}"),
                );
            }),
            false => Err(error),
        });
        // This also shows that the id is still that of this process's thread.
        let faults = faults(thread, target)?;
        let complain = |error: &io::Error| {
            let advice =
                if is_refused(error) { grant } else { "it needs perf_event in the kernel" };
            say_once(
                Lack::Clock,
                format_args!("cannot name the functions that threads run ({error}); {advice}"),
            );
        };
        let mut sampler = opened.inspect_err(complain).ok()?;
        sampler.enable().ok()?;
        Some(Clock { sampler, looked_ns: monotonic_ns(), is_running: true, faults })
    }

    pub(crate) fn close(&mut self, thread: i32) {
        self.by_thread.remove(&thread);
    }

    /// Stops those that nobody has asked for lately.
    pub(crate) fn tidy(&mut self) {
        let now_ns = monotonic_ns();
        self.by_thread.retain(|_, clock| {
            if clock.is_running && now_ns - clock.looked_ns > RUNS_FOR_NS {
                clock.is_running = clock.sampler.disable().is_err();
            }
            now_ns - clock.looked_ns < KEPT_FOR_NS
        });
    }
}

fn faults(thread: i32, target: &Target) -> Option<u64> {
    let stat = thread_stat(&target.process, thread)?;
    Some(stat.minflt + stat.majflt)
}

impl Clock {
    fn drain(
        &mut self,
        thread: i32,
        target: &mut Target,
        modules: &mut Modules,
    ) -> Vec<Arc<Cause>> {
        let (mut samples, mut is_faulting) = (Vec::new(), None);
        while let Some(record) = self.sampler.next_record() {
            let Ok(Record::Sample(sample)) = record.parse_record() else { continue };
            let Some(&[cx, frame, stack, code]) = sample.regs_user().map(|it| &*it.regs) else {
                continue;
            };
            // A system call leaves its return address in `cx`. An interrupt, too, leaves anything.
            let is_trap = cfg!(target_arch = "x86_64")
                && record.misc() & MODE_MASK == KERNEL_MODE
                && cx != code;
            let is_fault = is_trap
                && *is_faulting.get_or_insert_with(|| {
                    let now = faults(thread, target).unwrap_or(0);
                    std::mem::replace(&mut self.faults, now) < now
                });
            let registers = Registers { code, stack, frame: Some(frame) };
            let stack =
                stack::walk(target, modules, registers, sample.stack_user().unwrap_or_default());
            let kind = if is_fault { StateKind::Fault } else { StateKind::Cpu };
            samples.push(Arc::new(Cause { stack, ..Cause::new(kind, "") }));
        }
        samples
    }
}
