//! Finds a track for each slice that lies in no other.
//!
//! Slices on one track must not cross, so a thread has as many tracks as it has such slices at one
//! time. They share its name, which makes Perfetto draw them as one.

use std::collections::BTreeSet;

use arm_log::RunId;
use arm_read::catalog::{Catalog, ClassId};
use arm_read::stream::Origin;
use rustc_hash::{FxHashMap, FxHashSet};

use super::messages::{ProcessDescriptor, TrackDescriptor};
use crate::export::span::Time;
use crate::render::text::printable;

/// Past this many tracks, those so far are not used again.
const REMEMBERED_TRACKS: usize = 200_000;

/// Past this many runs, one that goes on is listed a second time.
const REMEMBERED_PROCESSES: usize = 200_000;

/// Linux gives out no pid from here on.
const PID_LIMIT: u32 = 1 << 22;

/// Whose slice it is.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub(super) run: RunId,
    pub(super) origin: Origin,
    pub(super) class: ClassId,
    /// It shows what the thread was doing, on a track of its own.
    pub(super) is_state: bool,
}

#[derive(Debug, Default)]
pub(super) struct Tracks {
    processes: FxHashMap<RunId, u64>,
    /// The process's uuid, the thread, the time from which the track is free, and its uuid.
    free: BTreeSet<(u64, (u32, bool), u64, u64)>,
    pids: FxHashSet<u32>,
    made_up_pids: u32,
    uuids: u64,
}

impl Tracks {
    /// A track of the owner's thread that is free for `time`. `describe` gets each new track.
    pub(super) fn take(
        &mut self,
        owner: Owner,
        time: Time,
        catalog: &Catalog,
        mut describe: impl FnMut(TrackDescriptor),
    ) -> u64 {
        let process = self.process(owner, catalog, &mut describe);
        let thread = (owner.origin.thread.unwrap_or_default(), owner.is_state);
        // The tightest fit leaves the others for trees that come out of order.
        let fitting = (process, thread, 0, 0)..=(process, thread, time.start, u64::MAX);
        let uuid = match self.free.range(fitting).next_back().copied() {
            Some(track) => {
                self.free.remove(&track);
                track.3
            }
            None => {
                let (uuid, name) = (
                    self.new_uuid(),
                    format!("thread {}{}", thread.0, if owner.is_state { " states" } else { "" }),
                );
                describe(TrackDescriptor { uuid, name, parent_uuid: process, process: None });
                uuid
            }
        };
        if self.free.len() >= REMEMBERED_TRACKS {
            self.free.clear();
        }
        // Not at the stop itself, where the end of a child may yet be written.
        self.free.extend(time.stop.map(|stop| (process, thread, stop + 1, uuid)));
        uuid
    }

    fn process(
        &mut self,
        owner: Owner,
        catalog: &Catalog,
        describe: &mut impl FnMut(TrackDescriptor),
    ) -> u64 {
        if let Some(&uuid) = self.processes.get(&owner.run) {
            return uuid;
        }
        if self.processes.len() >= REMEMBERED_PROCESSES {
            self.processes.clear();
        }
        let uuid = self.new_uuid();
        self.processes.insert(owner.run, uuid);
        let (pid, host) = (owner.origin.pid, catalog.host(owner.origin.host));
        let mut name = format!("{} on {host}", catalog.class(owner.class).application);
        // Perfetto tells processes apart by their pids, which repeat among hosts and over time.
        let unique_pid = match (1..PID_LIMIT).contains(&pid) && self.pids.insert(pid) {
            true => pid,
            false => {
                name += &format!(" (pid {pid})");
                self.made_up_pids += 1;
                PID_LIMIT + self.made_up_pids
            }
        };
        let process_name = printable(&name).into_owned();
        let process = Some(ProcessDescriptor { pid: unique_pid as i32, process_name });
        describe(TrackDescriptor { uuid, process, ..Default::default() });
        uuid
    }

    fn new_uuid(&mut self) -> u64 {
        self.uuids += 1;
        self.uuids
    }
}
