//! What the rest of the machine is doing: who has the processors, and who loads the disks.
//!
//! A regular survey costs little, and gives any stall a baseline from before it began.

mod quotas;
mod survey;

use std::cmp::Reverse;

use arm_cli::processes::WRITER;
use arm_core::raw::monotonic_ns;
use procfs::process::{FDTarget, Process, Stat};

use crate::budget::Budget;
use crate::host::{name_process, thread_stat};
use crate::look;
pub(crate) use quotas::{Quotas, Throttling};
pub(crate) use survey::{Summary, process_cpu_ns};
use survey::{Survey, cpu_times, disk_bytes};

/// So many of the processes that have run lately are looked into, and so many of their threads.
const SUSPECTS: usize = 32;
const THREADS: usize = 512;

/// An answer serves for this long.
const FRESH_NS: u64 = 10_000_000;

/// Less than this loads no device.
const LOAD_BYTES: u64 = 1 << 20;

pub(crate) struct Machine {
    pub(crate) quotas: Quotas,
    older: Survey,
    newer: Survey,
    /// When it was found, for which thread, and who had its processor.
    rival: (u64, i32, Option<String>),
    budget: Budget,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let (newer, (quotas, rival)) = (Survey::after(None), Default::default());
        Self { quotas, older: newer.clone(), newer, rival, budget: Budget::of_time(0.05, 100.0) }
    }

    pub(crate) fn survey(&mut self) {
        let latest = Survey::after(Some(&self.newer));
        self.older = std::mem::replace(&mut self.newer, latest);
        self.quotas.survey();
    }

    /// What happened between the last two surveys.
    pub(crate) fn summary(&self) -> Summary {
        Summary { throttled: self.quotas.summary(), ..self.newer.since(&self.older) }
    }

    /// Who has the processor that `thread` waits for, or had it during a wait that `lasted_ns`.
    pub(crate) fn rival(
        &mut self,
        process: &Process,
        thread: i32,
        lasted_ns: Option<u64>,
    ) -> Option<String> {
        if self.rival.1 != thread || monotonic_ns() - self.rival.0 > FRESH_NS {
            let active = || self.older.most_active(&cpu_times(), SUSPECTS);
            let rival = self.budget.time(|| find_rival(&active(), process, thread, lasted_ns))?;
            self.rival = (monotonic_ns(), thread, rival);
        }
        self.rival.2.clone()
    }

    /// Who has moved the most bytes lately, of those that have files on `device`.
    pub(crate) fn loader(&mut self, device: u64) -> Option<String> {
        let moved = |(pid, _)| {
            Some((disk_bytes(pid, true)?.checked_sub(self.older.disk_bytes_of(pid)?)?, pid))
        };
        self.budget.time(|| {
            let active = self.older.most_active(&cpu_times(), SUSPECTS).into_iter();
            let mut loads: Vec<_> =
                active.filter_map(moved).filter(|it| it.0 >= LOAD_BYTES).collect();
            loads.sort_by_key(|&load| Reverse(load));
            // The largest may have closed its files, and a far smaller one must not take the blame.
            let least = loads.first()?.0 / 4;
            name_process(
                loads.into_iter().find(|&(bytes, pid)| bytes >= least && uses(pid, device))?.1,
            )
        })?
    }
}

/// `active` has the busiest first.
fn find_rival(
    active: &[(i32, u64)],
    process: &Process,
    thread: i32,
    lasted_ns: Option<u64>,
) -> Option<String> {
    let processor = thread_stat(process, thread)?.processor;
    let threads_of = |&(pid, cpu_ns): &(i32, u64)| {
        let tasks = Process::new(pid).and_then(|it| it.tasks()).into_iter().flatten().flatten();
        tasks.filter_map(move |task| Some((pid, cpu_ns, task.stat().ok()?)))
    };
    let name_rival = |pid, stat: &Stat| match pid == process.pid {
        true => Some(format!("thread {} ({})", stat.comm, stat.pid)),
        false => name_process(pid),
    };
    let others = active.iter().flat_map(threads_of).take(THREADS);
    let mut rivals = others
        .filter(|(_, _, stat)| stat.pid != thread && stat.processor == processor)
        .filter(|(_, _, stat)| stat.comm != WRITER);
    let Some(lasted_ns) = lasted_ns else {
        let (pid, _, stat) = rivals.find(|(_, _, stat)| stat.state == 'R')?;
        return name_rival(pid, &stat);
    };
    // Who runs there now need not have run then. Of several that ran long enough, it could be any.
    let mut rivals = rivals.filter(|(pid, cpu_ns, stat)| {
        *cpu_ns >= lasted_ns / 2 && (*pid != process.pid || stat.state == 'R')
    });
    let (pid, _, stat) = rivals.next()?;
    rivals.all(|other| other.0 == pid && pid != process.pid).then(|| name_rival(pid, &stat))?
}

/// Whether it has a file open there.
fn uses(pid: i32, device: u64) -> bool {
    let Ok(process) = Process::new(pid) else { return false };
    let files = process.fd().into_iter().flatten().flatten().take(THREADS);
    let mut files = files.filter(|it| matches!(it.target, FDTarget::Path(_)));
    files.any(|it| look::stat(&process, it.fd).is_some_and(|found| found.1 == device))
}
