//! What is known of one run while its records are read.

use std::collections::VecDeque;

use arm_log::attrs::Tidier;
use arm_log::nest::{FrameId, Nest};
use arm_log::{Parent, RunId, Tally};
use rustc_hash::FxHashMap;

use super::classes::Classes;
use super::ended::Ended;
use super::health::Health;
use super::nodes::{Facts, List, NodeId};
use super::repeats::{LossesRead, TotalsRead};
use crate::catalog::{ClassId, HostId};
use crate::stream::{Origin, RulesId};

/// Each `process` line reads two clocks, one after the other. A smaller change in their distance
/// is that reading's noise, and following it would push children out of their parents.
const CLOCK_STEP_NS: u64 = 1_000_000;

/// How many of a run's stops without a start are remembered, in case their files are out of order.
const EARLY_STOPS: usize = 1024;

/// How many different sets of classes a run's are compared with.
const USUAL_CLASS_SETS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    pub(super) node: NodeId,
    pub(super) frame: FrameId,
    pub(super) parent: Parent,
    pub(super) linked: bool,
    /// Its stop was in a file that has been read already.
    pub(super) follows_its_stop: bool,
    pub(super) tidier: Tidier,
}

#[derive(Debug)]
pub(super) struct Run {
    pub(super) id: RunId,
    pub(super) host: HostId,
    pub(super) pid: u32,
    /// Among the catalog's programs.
    pub(super) program: u32,
    /// The wall clock minus the log's clock.
    unix_offset_ns: Option<i64>,
    pub(super) latest_ns: u64,
    pub(super) exited: bool,
    /// It only looks at other runs, so it adds nothing to their number or their time.
    pub(super) is_watcher: bool,
    /// That of its totals, if it is thinned.
    pub(super) interval_ns: Option<i64>,
    pub(super) label_rules: RulesId,
    /// Rises whenever the log turns to a run.
    pub(super) last_heard: u64,
    /// Each application's name, still escaped.
    pub(super) applications: FxHashMap<u32, Box<[u8]>>,
    pub(super) classes: Classes,
    pub(super) open: FxHashMap<u64, Open>,
    /// No number above this has been in `open`.
    pub(super) highest_opened: u64,
    pub(super) nest: Nest<List>,
    unnoted_times: [Option<(u32, u64)>; 2],
    pub(super) ended: Ended,
    pub(super) losses_read: LossesRead,
    pub(super) totals_read: TotalsRead,
    /// Rises with each file after its first.
    file: u32,
    /// The numbers that stopped without a start, and the file in which each did.
    pub(super) early_stops: FxHashMap<u64, u32>,
}

impl Run {
    pub(super) fn new(id: RunId, host: HostId, pid: u32, program: u32) -> Self {
        Self {
            id,
            host,
            pid,
            program,
            unix_offset_ns: None,
            latest_ns: 0,
            exited: false,
            is_watcher: false,
            interval_ns: None,
            label_rules: RulesId::default(),
            last_heard: 0,
            applications: FxHashMap::default(),
            classes: Classes::default(),
            open: FxHashMap::default(),
            highest_opened: 0,
            nest: Nest::default(),
            unnoted_times: [None; 2],
            ended: Ended::default(),
            losses_read: LossesRead::default(),
            totals_read: TotalsRead::default(),
            file: 0,
            early_stops: FxHashMap::default(),
        }
    }

    #[inline(always)]
    pub(super) fn origin(&self, thread: Option<u32>) -> Origin {
        Origin { host: self.host, pid: self.pid, thread, label_rules: self.label_rules }
    }

    /// What a start says about its transaction.
    #[inline(always)]
    pub(super) fn facts(
        &self,
        thread: u32,
        number: u64,
        class: (u32, ClassId),
        start_ns: u64,
    ) -> Facts {
        Facts {
            run: self.id.0,
            number,
            origin: self.origin(Some(thread)),
            class: class.1,
            class_in_run: class.0,
            start_ns,
            start_unix_ns: self.unix_ns(start_ns),
            ..Facts::default()
        }
    }

    /// Whether `number` has had no start or stop before.
    #[inline(always)]
    pub(super) fn is_unused(&self, number: u64) -> bool {
        !self.ended.contains(number)
            && (number > self.highest_opened || !self.open.contains_key(&number))
    }

    /// Frees what a run that may never be heard of again does not need. `usual` holds the classes
    /// of the runs before it.
    pub(super) fn shrink(&mut self, usual: &mut VecDeque<Classes>) {
        if let Some(same) = usual.iter().position(|classes| *classes == self.classes) {
            self.classes = usual.remove(same).unwrap_or_default();
        }
        usual.truncate(USUAL_CLASS_SETS - 1);
        usual.push_front(self.classes.clone());
        if self.open.is_empty() {
            (self.open, self.nest, self.unnoted_times) = Default::default();
        }
    }

    /// Gives the wall clock's lead until now, if that has been stepped.
    pub(super) fn set_clock(&mut self, time_ns: u64, unix_ns: u64) -> Option<i64> {
        let offset_ns = unix_ns.wrapping_sub(time_ns) as i64;
        let is_new = |known: i64| known.abs_diff(offset_ns) >= CLOCK_STEP_NS;
        self.unix_offset_ns.is_none_or(is_new).then(|| self.unix_offset_ns.replace(offset_ns))?
    }

    #[inline]
    pub(super) fn unix_ns(&self, time_ns: u64) -> i64 {
        self.unix_offset_ns.unwrap_or(0).wrapping_add_unsigned(time_ns)
    }

    /// Takes a record's `TIME`, first start and last stop. False if it has been read before.
    pub(super) fn admit_totals(
        &mut self,
        times: [u64; 3],
        tally: &Tally,
        health: &mut Health,
    ) -> bool {
        let is_new = self.totals_read.add([times[0], times[1], times[2], tally.total_ns]);
        match is_new {
            true => {
                health.thinned_transactions =
                    health.thinned_transactions.saturating_add(tally.count)
            }
            false => health.repeated_records += 1,
        }
        is_new
    }

    /// Notes a record of a whole tree. The nest, which is rarely in the cache, hears of it later.
    #[inline(always)]
    pub(super) fn note_time(&mut self, thread: u32, time_ns: u64) {
        match &mut self.unnoted_times[thread as usize % 2] {
            Some((known, latest_ns)) if *known == thread => *latest_ns = time_ns.max(*latest_ns),
            place => {
                if let Some((other, latest_ns)) = place.replace((thread, time_ns)) {
                    self.nest.note_time(other, latest_ns);
                }
            }
        }
    }

    /// Comes before the nest is asked whether time falls.
    pub(super) fn pass_times_on(&mut self) {
        for (thread, latest_ns) in std::mem::take(&mut self.unnoted_times).into_iter().flatten() {
            self.nest.note_time(thread, latest_ns);
        }
    }

    /// Notes that its definitions are being repeated.
    pub(super) fn begin_file(&mut self) {
        self.file = self.file.wrapping_add(1);
        self.totals_read.begin_file();
    }

    pub(super) fn note_stop_without_start(&mut self, number: u64) {
        self.ended.insert(number);
        if self.early_stops.len() < EARLY_STOPS {
            self.early_stops.insert(number, self.file);
        }
    }

    /// Whether a start of `number` is the first, and its stop was in another file.
    pub(super) fn take_early_stop(&mut self, number: u64) -> bool {
        self.early_stops.remove(&number).is_some_and(|file| file != self.file)
    }
}
