//! A process that records. Its files are opened through one descriptor of its folder in `/proc`,
//! so a later process with its pid is never taken for it.

pub(crate) mod board;
pub(crate) mod discover;
mod hosts;
mod window;

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

pub(crate) use arm_cli::processes::{comm, ids_in};
use procfs::process::{Process, Stat, Status};
use rustc_hash::FxHashMap;

use crate::look::Thread;
use crate::stack::Code;
use board::Board;
pub(crate) use hosts::Hosts;

pub(crate) struct Host {
    pub(crate) board: Board,
    pub(crate) target: Target,
    /// By their ids in its own pid namespace.
    pub(crate) threads: FxHashMap<u32, Thread>,
}

/// What a look at any of its threads needs.
pub(crate) struct Target {
    pub(crate) process: Process,
    memory: Arc<File>,
    /// It has a pid namespace of its own.
    is_nested: bool,
    pub(crate) names_files: bool,
    pub(crate) code: Code,
    /// By the inode of a socket or a pipe.
    pub(crate) peers: FxHashMap<u64, Option<String>>,
}

impl Target {
    /// As many of `most` bytes at `address` as can be read.
    pub(crate) fn bytes(&self, address: u64, most: usize) -> Vec<u8> {
        let mut bytes = vec![0; most];
        let length = self.memory.read_at(&mut bytes, address).unwrap_or(0);
        bytes.truncate(length);
        bytes
    }

    pub(crate) fn word(&self, address: u64) -> Option<u32> {
        self.bytes(address, 4).try_into().ok().map(u32::from_ne_bytes)
    }

    /// One of its small files, or nothing.
    pub(crate) fn text(&self, path: &str) -> String {
        let mut bytes = Vec::new();
        let _ =
            self.process.open_relative(path).map(|file| file.take(1 << 16).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The id that we know its `thread` by.
    pub(crate) fn outer_id(&self, thread: u32) -> Option<i32> {
        if self.is_nested { thread_in(&self.process, thread) } else { thread.try_into().ok() }
    }

    /// `thread compactor (4712)`, if it has a thread with that id.
    pub(crate) fn name_thread(&self, thread: u32) -> Option<String> {
        let id = self.outer_id(thread)?;
        let name = thread_stat(&self.process, id)?.comm;
        Some(match self.is_nested {
            true => format!("thread {name} ({id}, {thread} in its namespace)"),
            false => format!("thread {name} ({id})"),
        })
    }

    /// The process that has the thread which this one knows as `thread`.
    pub(crate) fn name_neighbour(&self, thread: u32) -> Option<String> {
        if !self.is_nested {
            return name_process(Process::new(thread.try_into().ok()?).ok()?.status().ok()?.tgid);
        }
        let namespace = |pid: i32| fs::read_link(format!("/proc/{pid}/ns/pid")).ok();
        let own = namespace(self.process.pid)?;
        let has_it =
            |pid: &i32| Process::new(*pid).is_ok_and(|it| thread_in(&it, thread).is_some());
        name_process(
            ids_in("/proc").filter(|&pid| namespace(pid).as_ref() == Some(&own)).find(has_it)?,
        )
    }
}

/// `None` if `process` has no such thread.
pub(crate) fn thread_stat(process: &Process, thread: i32) -> Option<Stat> {
    process.task_from_tid(thread).ok()?.stat().ok()
}

fn thread_in(process: &Process, inner: u32) -> Option<i32> {
    let is_it =
        |status: Status| status.nspid.is_some_and(|ids| ids.last() == Some(&(inner as i32)));
    Some(process.tasks().ok()?.flatten().find(|task| task.status().is_ok_and(is_it))?.tid)
}

/// `process backup (812)`
pub(crate) fn name_process(pid: i32) -> Option<String> {
    Some(format!("process {} ({pid})", comm(pid)?))
}
