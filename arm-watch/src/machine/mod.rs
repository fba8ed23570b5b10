//! What the rest of the machine is doing: who has the processors, and who loads the disks.
//!
//! A survey each second costs little, and gives any stall a baseline from before it began.

mod quotas;
mod survey;

use std::cmp::Reverse;
use std::fs;
use std::os::unix::fs::MetadataExt;

use arm_core::raw::monotonic_ns;
use procfs::process::{FDTarget, Process};

use crate::budget::Budget;
use crate::host::{comm, name_process};
use crate::look;
pub(crate) use quotas::{Quotas, Throttling};
pub(crate) use survey::Summary;
use survey::{Survey, cpu_times, disk_bytes};

/// So many of the processes that have run lately are looked into, and so many of their threads.
const SUSPECTS: usize = 32;
const THREADS: usize = 512;

/// An answer serves for this long.
const FRESH_NS: u64 = 10_000_000;

/// Less than this loads no device.
const LOAD_BYTES: u64 = 256 << 10;

pub(crate) struct Machine {
    pub(crate) quotas: Quotas,
    older: Survey,
    newer: Survey,
    /// When it was found, and each process that had run since the older survey, with how long.
    active: (u64, Vec<(i32, u64)>),
    /// When it was found, for which thread, and who had its processor.
    rival: (u64, i32, Option<String>),
    budget: Budget,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let (newer, (quotas, active, rival)) = (Survey::after(None), Default::default());
        Self {
            quotas,
            older: newer.clone(),
            newer,
            active,
            rival,
            budget: Budget::of_time(0.05, 100.0),
        }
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

    fn active(&mut self) -> Vec<(i32, u64)> {
        if monotonic_ns() - self.active.0 > FRESH_NS {
            self.active = (monotonic_ns(), self.older.most_active(&cpu_times(), SUSPECTS));
        }
        self.active.1.clone()
    }

    /// Who has the processor that `thread` waits for, or had it during a wait that `lasted_ns`.
    pub(crate) fn rival(
        &mut self,
        process: &Process,
        thread: i32,
        lasted_ns: Option<u64>,
    ) -> Option<String> {
        if (self.rival.1 != thread || monotonic_ns() - self.rival.0 > FRESH_NS)
            && self.budget.has_room()
        {
            let began_ns = monotonic_ns();
            let rival = find_rival(&self.active(), process, thread, lasted_ns);
            self.rival = (monotonic_ns(), thread, rival);
            self.budget.spend(self.rival.0 - began_ns);
        }
        self.rival
            .2
            .clone()
            .filter(|_| self.rival.1 == thread && monotonic_ns() - self.rival.0 <= FRESH_NS)
    }

    /// Who has moved the most bytes lately, of those that have files on `device`.
    pub(crate) fn loader(&mut self, device: u64) -> Option<String> {
        self.budget.has_room().then_some(())?;
        let began_ns = monotonic_ns();
        let moved = |(pid, _)| {
            Some((disk_bytes(pid, true)?.checked_sub(self.older.disk_bytes_of(pid)?)?, pid))
        };
        let active = self.older.most_active(&cpu_times(), SUSPECTS);
        let mut loads: Vec<_> =
            active.into_iter().filter_map(moved).filter(|it| it.0 >= LOAD_BYTES).collect();
        loads.sort_by_key(|&load| Reverse(load));
        let loader = loads.into_iter().find(|&(_, pid)| uses(pid, device));
        self.budget.spend(monotonic_ns() - began_ns);
        name_process(loader?.1)
    }
}

/// `active` has the busiest first.
fn find_rival(
    active: &[(i32, u64)],
    process: &Process,
    thread: i32,
    lasted_ns: Option<u64>,
) -> Option<String> {
    let processor = process.task_from_tid(thread).ok()?.stat().ok()?.processor;
    let threads_of = |&(pid, cpu_ns): &(i32, u64)| {
        let tasks = Process::new(pid).and_then(|it| it.tasks()).into_iter().flatten().flatten();
        tasks.filter_map(move |task| Some((pid, cpu_ns, task.stat().ok()?)))
    };
    let others = active.iter().flat_map(threads_of).take(THREADS);
    let mut earlier = None;
    for (pid, cpu_ns, stat) in others.filter(|it| it.2.pid != thread && it.2.processor == processor)
    {
        match (stat.state, pid == process.pid) {
            ('R', true) if comm(stat.pid).as_deref() != Some("arm-writer") => {
                return Some(format!("thread {} ({})", stat.comm, stat.pid));
            }
            ('R', false) => return name_process(pid),
            (_, false) if lasted_ns.is_some_and(|ns| cpu_ns >= ns) => {
                earlier = earlier.or(Some(pid))
            }
            _ => {}
        }
    }
    name_process(earlier?)
}

/// Whether it has a file open there. One that has none open anywhere goes by its folder.
fn uses(pid: i32, device: u64) -> bool {
    let Ok(process) = Process::new(pid) else { return false };
    let files = process.fd().into_iter().flatten().flatten().take(THREADS);
    let files = files.filter(|it| it.fd > 0 && matches!(it.target, FDTarget::Path(_)));
    let is_stored = |kind| kind != rustix::fs::FileType::CharacterDevice;
    let devices: Vec<_> =
        files.filter_map(|it| look::stat(&process, it.fd)).filter(|it| is_stored(it.0)).collect();
    match devices.is_empty() {
        true => fs::metadata(format!("/proc/{pid}/cwd")).is_ok_and(|folder| folder.dev() == device),
        false => devices.iter().any(|it| it.1 == device),
    }
}
