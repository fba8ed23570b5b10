//! The machine's counters at one moment.

use std::cmp::Reverse;

use arm_core::raw::monotonic_ns;
use procfs::process::Io;
use procfs::{CpuPressure, Current, FromRead, IoPressure, MemoryPressure, ProcError};
use rustc_hash::FxHashMap;

use super::{SUSPECTS, THREADS};
use crate::host::{comm, ids_in};
use crate::say::{Lack, say_once};

/// A summary names so many of each.
const NAMED: usize = 3;

#[derive(Clone)]
pub(super) struct Survey {
    at_ns: u64,
    cpu_ns: FxHashMap<i32, u64>,
    /// Only where it is known.
    disk_bytes: FxHashMap<i32, u64>,
    stalled_us: [Option<u64>; 3],
    device_busy_ms: Vec<(String, u64)>,
}

/// The machine between two surveys. Each text lists what stood out.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) from_ns: u64,
    pub(crate) until_ns: u64,
    /// For a processor, for storage and for memory.
    pub(crate) stalled_ns: [Option<u64>; 3],
    pub(crate) throttled: String,
    pub(crate) devices: String,
    pub(crate) top_cpu: String,
    pub(crate) top_disk: String,
}

/// A process's clock takes a tenth of the time that its `stat` does.
pub(crate) fn process_cpu_ns(pid: i32) -> Option<u64> {
    // As `clock_getcpuclockid` gives it, which would take a second system call.
    let (clock, mut time) = (!pid << 3 | 2, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: the pointer is to a live local.
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) == 0 };
    is_read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// Of every process but ours.
pub(super) fn cpu_times() -> FxHashMap<i32, u64> {
    let own = std::process::id() as i32;
    let others = ids_in("/proc").filter(|&pid| pid != own);
    others.filter_map(|pid| Some((pid, process_cpu_ns(pid)?))).collect()
}

/// By its threads, since a process's own figures also have those of its children that have ended.
pub(super) fn disk_bytes(pid: i32, is_needed: bool) -> Option<u64> {
    let complain = |error: &ProcError| {
        if is_needed
            && matches!(error, ProcError::PermissionDenied(_))
            && !rustix::process::geteuid().is_root()
        {
            say_once(
                Lack::DiskUse,
                "cannot see other users' load on the disks; run arm-watch as root",
            );
        }
    };
    let of_thread =
        |id| Io::from_file(format!("/proc/{pid}/task/{id}/io")).inspect_err(complain).ok();
    let threads = ids_in(&format!("/proc/{pid}/task")).take(THREADS).filter_map(of_thread);
    threads.map(|io| io.read_bytes.saturating_add(io.write_bytes)).reduce(u64::saturating_add)
}

impl Survey {
    pub(super) fn after(previous: Option<&Self>) -> Self {
        let cpu_ns = cpu_times();
        let read = |pid: i32| Some((pid, disk_bytes(pid, false)?));
        let disk_bytes = match previous {
            None => cpu_ns.keys().copied().filter_map(read).collect(),
            Some(previous) => {
                let is_idle = |pid: &i32| previous.cpu_ns.get(pid) == cpu_ns.get(pid);
                let idle =
                    previous.disk_bytes.iter().filter(|it| is_idle(it.0)).map(|it| (*it.0, *it.1));
                idle.chain(
                    previous.most_active(&cpu_ns, SUSPECTS).into_iter().filter_map(|it| read(it.0)),
                )
                .collect()
            }
        };
        let stalled_us = [
            CpuPressure::current().map(|it| it.some.total).ok(),
            IoPressure::current().map(|it| it.some.total).ok(),
            MemoryPressure::current().map(|it| it.some.total).ok(),
        ];
        let devices = procfs::diskstats().unwrap_or_default().into_iter();
        let device_busy_ms =
            devices.map(|it| (it.name, it.time_in_progress)).filter(|it| it.1 > 0).collect();
        Self { at_ns: monotonic_ns(), cpu_ns, disk_bytes, stalled_us, device_busy_ms }
    }

    /// The processes that have run since, with for how long, the longest first.
    pub(super) fn most_active(&self, later: &FxHashMap<i32, u64>, count: usize) -> Vec<(i32, u64)> {
        let since = |(&pid, &ns): (&i32, &u64)| {
            (pid, ns.saturating_sub(self.cpu_ns.get(&pid).map_or(0, |ns| *ns)))
        };
        let mut active: Vec<_> = later.iter().map(since).filter(|it| it.1 > 0).collect();
        active.sort_unstable_by_key(|&(pid, ns)| (Reverse(ns), pid));
        active.truncate(count);
        active
    }

    /// A process that had not started had moved none.
    pub(super) fn disk_bytes_of(&self, pid: i32) -> Option<u64> {
        self.disk_bytes.get(&pid).copied().or((!self.cpu_ns.contains_key(&pid)).then_some(0))
    }

    pub(super) fn since(&self, earlier: &Self) -> Summary {
        let percent = |ns: u64| (100 * ns).checked_div(self.at_ns - earlier.at_ns).unwrap_or(0);
        let process = |pid| Some(format!("{} ({pid})", comm(pid)?));
        let devices = self.device_busy_ms.iter().filter_map(|(name, ms)| {
            let before =
                earlier.device_busy_ms.iter().find(|it| it.0 == *name).map_or(0, |it| it.1);
            Some((percent(ms.checked_sub(before)? * 1_000_000).min(100), name.clone()))
        });
        let active = earlier.most_active(&self.cpu_ns, NAMED).into_iter();
        let moved = self.disk_bytes.iter().filter_map(|(&pid, bytes)| {
            let megabytes = bytes.checked_sub(earlier.disk_bytes_of(pid)?)? / 1_000_000;
            Some((megabytes, (megabytes > 0).then(|| process(pid))??))
        });
        Summary {
            from_ns: earlier.at_ns,
            until_ns: self.at_ns,
            stalled_ns: [0, 1, 2]
                .map(|at| Some(self.stalled_us[at]?.checked_sub(earlier.stalled_us[at]?)? * 1000)),
            throttled: String::new(),
            devices: list(devices, "%"),
            top_cpu: list(active.filter_map(|(pid, ns)| Some((percent(ns), process(pid)?))), "%"),
            top_disk: list(moved, " MB"),
        }
    }
}

/// `vda 93%, vdb 4%`
pub(super) fn list(amounts: impl Iterator<Item = (u64, String)>, unit: &str) -> String {
    let mut amounts: Vec<_> = amounts.filter(|it| it.0 > 0).collect();
    amounts.sort_by(|a, b| b.cmp(a));
    let named = amounts.iter().take(NAMED).map(|(amount, name)| format!("{name} {amount}{unit}"));
    named.collect::<Vec<_>>().join(", ")
}
