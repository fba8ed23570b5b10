//! Finds the processes that write the logs.
//!
//! Each run starts a thread with a name of its own, also in a forked child. So the kernel's latest
//! thread id says when to look, and where.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use arm_cli::processes::{WRITER, goes_on, is_among, seen_from_here};
use arm_core::raw::board::{Field, MAGIC, SLOTS, WORDS};
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Process, Stat};
use procfs::{FromRead, ProcError, ProcResult};
use rustc_hash::FxHashSet;
use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::process::{Pid, getpriority_process};

use super::board::{self, Board};
use super::window::Window;
use super::{Host, Target, comm, ids_in, name_process};
use crate::budget::Budget;
use crate::machine::process_cpu_ns;
use crate::say::{Lack, say_once};

/// A writer names itself before it first sleeps. Until then, a new thread is looked at after these times.
const RETRIES_NS: [u64; 5] = [1, 4_000_000, 20_000_000, 200_000_000, 2_000_000_000];

/// Where threads come faster than this between two looks, they are left to the next sweep.
const NEW_THREADS: i32 = 256;

const SWEEP_NS: u64 = 30_000_000_000;

/// A new thread, which may turn out to be a writer.
struct Young {
    id: i32,
    since_ns: u64,
    looks: usize,
    /// It came right after a new process.
    is_likely: bool,
}

pub(crate) struct Discovery {
    logs: Vec<PathBuf>,
    load: File,
    latest_id: i32,
    latest_process: i32,
    young: Vec<Young>,
    budget: Budget,
    /// The threads that the last sweep met, and the writers found since.
    known: FxHashSet<i32>,
    sweep_at_ns: u64,
    /// Whether a process is told that it is watched.
    tells: bool,
}

impl Discovery {
    pub(crate) fn new(logs: Vec<PathBuf>) -> anyhow::Result<Self> {
        let load = File::open("/proc/loadavg").context("cannot read /proc; mount it")?;
        let (young, known) = Default::default();
        Ok(Self {
            logs,
            load,
            latest_id: 0,
            latest_process: 0,
            budget: Budget::of_time(0.0005, 20.0),
            young,
            known,
            sweep_at_ns: 0,
            tells: true,
        })
    }

    /// The processes that could be watched now. It changes nothing in them.
    pub(crate) fn list(self) -> Vec<i32> {
        Self { tells: false, ..self }.poll(0).iter().map(|host| host.target.process.pid).collect()
    }

    /// The runs of processes that have a new writer. Some may have been given before.
    pub(crate) fn poll(&mut self, now_ns: u64) -> Vec<Host> {
        let mut text = [0; 128];
        let length = self.load.read_at(&mut text, 0).unwrap_or(0);
        let latest = String::from_utf8_lossy(&text[..length]);
        let latest =
            latest.split_whitespace().next_back().and_then(|id| id.parse().ok()).unwrap_or(0);
        let before = std::mem::replace(&mut self.latest_id, latest);
        match latest - before {
            0..=NEW_THREADS => (before + 1..=latest).for_each(|id| self.note(id, now_ns)),
            _ => self.sweep_at_ns = self.sweep_at_ns.min(now_ns + SWEEP_NS / 100),
        }
        let mut writers = Vec::new();
        self.young.retain_mut(|young| {
            if now_ns < young.since_ns + RETRIES_NS[young.looks] {
                return true;
            }
            if getpriority_process(Pid::from_raw(young.id)) == Err(Errno::SRCH) {
                return false;
            }
            young.looks += 1;
            let is_last = young.looks == RETRIES_NS.len();
            let read = || Stat::from_file(format!("/proc/{}/stat", young.id));
            // A pool may start hundreds in a second, most of which are gone by their last look.
            let stat =
                if young.is_likely || is_last { Some(read()) } else { self.budget.time(read) };
            let Some(stat) = stat else { return true };
            let Ok(stat) = stat else { return false };
            writers.extend((stat.comm == WRITER).then_some(young.id));
            stat.comm != WRITER && stat.state != 'S' && !is_last
        });
        self.known.extend(&writers);
        if now_ns >= self.sweep_at_ns {
            self.sweep_at_ns = now_ns + SWEEP_NS;
            let all = ids_in("/proc").flat_map(|pid| ids_in(&format!("/proc/{pid}/task")));
            let before = std::mem::replace(&mut self.known, all.collect());
            writers.extend(
                self.known.difference(&before).filter(|&&id| comm(id).as_deref() == Some(WRITER)),
            );
        }
        writers.into_iter().flat_map(|writer| self.hosts_of(writer)).collect()
    }

    fn note(&mut self, id: i32, now_ns: u64) {
        // Only a process has a clock that others may read, and no writer is one.
        if process_cpu_ns(id).is_some() {
            self.latest_process = id;
        } else {
            let is_likely = id.abs_diff(self.latest_process) <= 2;
            self.young.push(Young { id, since_ns: now_ns, looks: 0, is_likely });
        }
    }

    fn hosts_of(&self, writer: i32) -> Vec<Host> {
        let Ok(status) = Process::new(writer).and_then(|thread| thread.status()) else {
            return Vec::new();
        };
        let is_nested = status.nspid.is_some_and(|ids| ids.len() > 1);
        self.attach(status.tgid, writer, is_nested).unwrap_or_else(|error| {
            let cause = match error {
                ProcError::PermissionDenied(_) => {
                    "run arm-watch as root, or give it CAP_SYS_PTRACE".into()
                }
                error => error.to_string(),
            };
            if let Some(name) = name_process(status.tgid).filter(|_| goes_on(writer)) {
                say_once(
                    Lack::Memory,
                    format_args!("cannot watch the {name}, which records: {cause}"),
                );
            }
            Vec::new()
        })
    }

    fn attach(&self, pid: i32, writer: i32, is_nested: bool) -> ProcResult<Vec<Host>> {
        let process = Process::new(pid)?;
        // Opened once and first, so that nothing can reach a program that it becomes afterwards.
        let memory = process.open_relative_flags("mem", OFlags::RDWR | OFlags::CLOEXEC);
        let (memory, mut maps) = (Arc::new(memory.or_else(|_| process.mem())?), process.maps()?.0);
        let bytes = |map: &MemoryMap| (map.address.1 - map.address.0) as usize;
        maps.retain(|map| {
            matches!(&map.pathname, MMapPath::Path(path) if path == "/dev/zero (deleted)")
                && map.perms.contains(MMPermissions::SHARED)
                && bytes(map) <= 24 * SLOTS
        });
        let window = |map| Window::new(&process, &memory, map);
        let boards = maps.iter().filter(|map| bytes(map) == 8 * WORDS).map(window);
        let boards: Vec<_> =
            boards.filter(|it| board::field(it, Field::Magic) == Some(MAGIC)).collect();
        if boards.is_empty() && has_open(&process, &self.logs) && goes_on(writer) {
            let name = name_process(pid).unwrap_or_default();
            let cause = "restart it with the library of this release";
            say_once(Lack::Board, format_args!("cannot watch the {name}: {cause}"));
        }
        let host = |fields: Window| {
            is_among(&seen_from_here(pid, board::log_path(&fields)?), &self.logs).then_some(())?;
            let slots_at = board::field(&fields, Field::SlotsAt)?;
            let slots = window(maps.iter().find(|map| map.address.0 == slots_at)?);
            let names_files = board::field(&fields, Field::NamesFiles)? != 0;
            let is_watched_at = fields.address + 8 * Field::IsWatched as u64;
            let (process, memory) = (Process::new(pid).ok()?, Arc::clone(&memory));
            // Its memory is still there, so that folder is not a successor's.
            let board = Board::new(fields, slots).filter(Board::is_alive)?;
            if self.tells {
                // Without this, only async transactions go unexplained.
                let _ = memory.write_at(&1u64.to_ne_bytes(), is_watched_at);
            }
            let (code, peers, threads) = Default::default();
            Some(Host {
                board,
                target: Target { process, memory, is_nested, names_files, code, peers },
                threads,
            })
        };
        Ok(boards.into_iter().filter_map(host).collect())
    }
}

fn has_open(process: &Process, logs: &[PathBuf]) -> bool {
    let is_log =
        |target| matches!(target, procfs::process::FDTarget::Path(path) if is_among(&path, logs));
    process.fd().is_ok_and(|files| files.flatten().any(|file| is_log(file.target)))
}
