//! Each thread's name and process, as they were when an event fired.
//!
//! By the time that its events are read, a short process is gone from `/proc`. So the table
//! starts from `/proc`, and then follows the kernel's own events.

use std::fs;

use rustc_hash::FxHashMap;

use crate::pages::ThreadChange;

#[derive(Default)]
pub(super) struct Thread {
    pub(super) process: Option<u32>,
    /// Empty if unknown.
    pub(super) name: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Threads(FxHashMap<u32, Thread>);

impl Threads {
    /// Reads every thread that is running now.
    pub(super) fn scan() -> Self {
        let threads = numbered("/proc").into_iter().flat_map(threads_of);
        Self(threads.map(|id| (id, look_up(id))).collect())
    }

    pub(super) fn get(&mut self, id: u32) -> &Thread {
        self.0.entry(id).or_insert_with(|| look_up(id))
    }

    /// Follows a change to thread `id`, which `running` made.
    pub(super) fn apply(&mut self, running: u32, id: u32, change: ThreadChange<'_>) {
        match change {
            ThreadChange::Born { name, same_process } => {
                let process = if same_process { self.get(running).process } else { Some(id) };
                self.0.insert(id, Thread { process, name: name.to_vec() });
            }
            ThreadChange::Renamed(name) => {
                self.0.entry(id).or_insert_with(|| look_up(id)).name = name.to_vec();
            }
            ThreadChange::Freed => drop(self.0.remove(&id)),
        }
    }

    /// Lost events may have renamed or ended any thread, so each is looked up afresh.
    pub(super) fn forget(&mut self) {
        self.0.clear();
    }
}

/// The threads of the process that has this process or thread id.
pub(super) fn threads_of(id: u32) -> Vec<u32> {
    numbered(&format!("/proc/{id}/task"))
}

fn numbered(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

fn look_up(id: u32) -> Thread {
    let read = |file| fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
    let process = String::from_utf8_lossy(&read("status"))
        .lines()
        .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    Thread { process, name: traced_name(&read("comm")).to_vec() }
}

/// `/proc` adds a kernel worker's latest job to its name, as in `kworker/u4:1-nfsiod`.
fn traced_name(comm: &[u8]) -> &[u8] {
    let name = comm.strip_suffix(b"\n").unwrap_or(comm);
    match name.iter().position(|byte| b"-+".contains(byte)) {
        Some(job) if name.starts_with(b"kworker/") && name[..job].contains(&b':') => &name[..job],
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_is_gone_from_proc_has_its_last_name_and_its_process() {
        // Above the highest id that Linux gives out.
        let (shell, child, worker) = (5_000_000, 5_000_001, 5_000_002);
        let mut threads = Threads::default();
        threads.apply(shell, child, ThreadChange::Born { name: b"sh", same_process: false });
        threads.apply(child, child, ThreadChange::Renamed(b"a-b: [c]"));
        threads.apply(child, worker, ThreadChange::Born { name: b"a-b: [c]", same_process: true });
        let thread = threads.get(worker);
        assert_eq!((thread.process, &thread.name[..]), (Some(child), &b"a-b: [c]"[..]));
        threads.apply(0, worker, ThreadChange::Freed);
        assert_eq!(threads.get(worker).process, None);
    }

    #[test]
    fn only_kernel_workers_lose_the_end_of_their_name() {
        assert_eq!(traced_name(b"kworker/u4:1-nfsiod\n"), b"kworker/u4:1");
        assert_eq!(traced_name(b"kworker/R-rpciod\n"), b"kworker/R-rpciod");
        assert_eq!(traced_name(b"a:b-c\n"), b"a:b-c");
    }
}
