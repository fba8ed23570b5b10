//! The loop: scans every process's slots, and looks at the transactions that are late.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use arm_core::raw::board::Tsc;
use arm_core::raw::monotonic_ns;
use arm_log::RunId;
use arm_log::state::StateKind;
use rustc_hash::FxHashMap;
use rustix::time::{ClockId, clock_getres};
use slab::Slab;

use crate::budget::Budget;
use crate::host::Host;
use crate::host::board::{Scan, Sighting};
use crate::host::discover::Discovery;
use crate::late::{Late, Pace};
use crate::look::{Cause, Clocks, Instruments};
use crate::machine::Machine;
use crate::scribe::{Account, Scribe};
use crate::timeline::Piece;

const SECOND_NS: u64 = 1_000_000_000;

/// Further open transactions are left out.
const MOST_LATE: usize = 20_000;

/// With many processes, scans come less often, so that they take this part of the time.
const SCAN_PART: u64 = 150;

/// A thread's files are closed when it has not been looked at for this long.
const IDLE_THREAD_NS: u64 = 600 * SECOND_NS;

pub(crate) struct Watcher {
    pace: Pace,
    discovery: Discovery,
    hosts: FxHashMap<RunId, Host>,
    processes_met: u64,
    late: Slab<Late>,
    due: BinaryHeap<Reverse<(u64, usize)>>,
    with: Instruments,
    tsc: Tsc,
    scribe: Scribe,
    /// For transactions in their first second, for older ones, and for queue waits. A server may
    /// have thousands that are open by design, and those must not crowd out a new stall.
    young_budget: Budget,
    old_budget: Budget,
    queue_budget: Budget,
    has_news: bool,
}

impl Watcher {
    pub(crate) fn new(logs: Vec<PathBuf>, slow_ns: u64, scribe: Scribe) -> anyhow::Result<Self> {
        let look_ns = (slow_ns / 10).clamp(250_000, 1_000_000);
        let tick_ns = clock_getres(ClockId::MonotonicCoarse).tv_nsec as u64;
        let mut watcher = Self {
            pace: Pace { slow_ns, look_ns, tick_ns },
            tsc: Tsc::default(),
            discovery: Discovery::new(logs)?,
            hosts: FxHashMap::default(),
            processes_met: 0,
            late: Slab::new(),
            due: BinaryHeap::new(),
            with: Instruments {
                modules: Default::default(),
                clocks: Clocks::new(look_ns),
                machine: Machine::new(),
            },
            scribe,
            young_budget: Budget::of_time(0.25, 200.0),
            old_budget: Budget::of_time(0.004, 100.0),
            queue_budget: Budget::of_time(0.002, 40.0),
            has_news: false,
        };
        watcher.discover();
        Ok(watcher)
    }

    pub(crate) fn processes(&self) -> usize {
        self.hosts.len()
    }

    /// Gives a sentence on what it did.
    pub(crate) fn run(mut self, mut is_over: impl FnMut() -> bool) -> anyhow::Result<String> {
        let least_scan_ns = (self.pace.slow_ns / 2).min(SECOND_NS / 20);
        let (mut scan_at_ns, mut survey_at_ns, mut scan_cost_ns) =
            (0, monotonic_ns() + SECOND_NS, 0);
        while !self.scribe.has_failed() {
            if monotonic_ns() >= scan_at_ns {
                if is_over() {
                    break;
                }
                self.discover();
                let now_ns = monotonic_ns();
                let is_thorough = now_ns >= survey_at_ns;
                scan_cost_ns = (15 * scan_cost_ns + self.scan(is_thorough)) / 16;
                scan_at_ns =
                    now_ns + (SCAN_PART * scan_cost_ns).clamp(least_scan_ns, 4 * least_scan_ns);
                if is_thorough {
                    survey_at_ns = now_ns + SECOND_NS;
                    self.survey();
                }
                self.with.clocks.tidy();
            }
            let now_ns = monotonic_ns();
            while let Some(&Reverse((_, key))) = self.due.peek().filter(|next| next.0.0 <= now_ns) {
                self.due.pop();
                self.attend(key);
            }
            let wake_ns = self.due.peek().map_or(scan_at_ns, |next| next.0.0.min(scan_at_ns));
            sleep(Duration::from_nanos(wake_ns.saturating_sub(monotonic_ns())));
        }
        while let Some(Reverse((_, key))) = self.due.pop() {
            self.finish(key);
        }
        self.survey();
        let (explained, left_out) = self.scribe.finish()?;
        Ok(match (self.processes_met, left_out) {
            (0, _) => "no process wrote those logs".to_owned(),
            (met, 0) => {
                format!("processes watched: {met}; accounts of slow transactions: {explained}")
            }
            (met, _) => format!(
                "processes watched: {met}; accounts of slow transactions: {explained}, and {left_out} left out"
            ),
        })
    }

    fn discover(&mut self) {
        for mut host in self.discovery.poll(monotonic_ns()) {
            self.hosts.entry(host.board.run).or_insert_with(|| {
                self.with.machine.quotas.of(&host.target.process);
                host.target.prepare(&mut self.with.modules);
                self.processes_met += 1;
                self.scribe.begin();
                host
            });
        }
    }

    /// Gives the time that reading the slots took.
    fn scan(&mut self, is_thorough: bool) -> u64 {
        self.tsc.advance();
        let now_ns = monotonic_ns();
        let scan = Scan { tsc: &self.tsc, now_ns, quiet_ns: self.pace.slow_ns / 4, is_thorough };
        let (mut sightings, mut all) = (Vec::new(), Vec::new());
        for (&run, host) in &mut self.hosts {
            host.board.scan(&scan, &mut sightings);
            all.extend(sightings.drain(..).map(|sighting| (run, sighting)));
        }
        let cost_ns = (monotonic_ns() - now_ns).min(self.pace.slow_ns / 20);
        for (run, sighting) in all {
            self.take(run, sighting);
        }
        cost_ns
    }

    fn take(&mut self, run: RunId, sighting: Sighting) -> Option<()> {
        let host = self.hosts.get_mut(&run)?;
        match sighting {
            Sighting::Open(_) if self.late.len() >= MOST_LATE => self.scribe.leave_out(),
            // From half of `--slow` on, so that one which is only just slow is mostly explained.
            Sighting::Open(opened) => {
                let key = self.late.insert(Late::new(run, opened));
                self.due.push(Reverse((opened.start_ns + self.pace.slow_ns / 2, key)));
            }
            Sighting::Quiet { thread } => self.queue_budget.time(|| {
                let (thread, _) = host.thread(thread)?;
                thread.quiet_delay_ns = thread.counters().map(|counters| counters.delay_ns);
                Some(())
            })??,
            Sighting::Resumed { thread, numbers, start_ns } => {
                let before_ns = host.threads.get_mut(&thread)?.quiet_delay_ns.take()?;
                let (thread, target) = host.thread(thread)?;
                let counters = self.queue_budget.time(|| thread.counters())??;
                let waited_ns = counters
                    .delay_ns
                    .checked_sub(before_ns)
                    .filter(|&ns| ns >= self.pace.slow_ns / 2)?;
                let machine = &mut self.with.machine;
                let quota =
                    machine.quotas.of(&target.process).culprit(&machine.quotas.older, waited_ns);
                let who =
                    quota.or_else(|| machine.rival(&target.process, thread.id, Some(waited_ns)));
                let (cause, time) = (
                    Arc::new(Cause::new(StateKind::Runnable, "")),
                    [start_ns.saturating_sub(waited_ns), start_ns],
                );
                for number in numbers {
                    let pieces = vec![Piece {
                        who: who.clone(),
                        ..Piece::new(Arc::clone(&cause), time, waited_ns)
                    }];
                    self.tell(Some(Account { run, number, is_task: false, pieces }));
                }
            }
        }
        Some(())
    }

    fn attend(&mut self, key: usize) {
        let (late, with, pace) = (&mut self.late[key], &mut self.with, self.pace);
        let Some((phase, host)) = self
            .hosts
            .get_mut(&late.run)
            .and_then(|host| Some((host.board.phase(&late.opened)?, host)))
        else {
            return self.finish(key);
        };
        let is_young = late.age_ns() < SECOND_NS.max(2 * pace.slow_ns);
        let budget = if is_young { &mut self.young_budget } else { &mut self.old_budget };
        let looked = budget
            .time(|| late.look(phase, host, with, pace).then(|| late.interim(host, with, pace)));
        late.was_neglected |= looked.is_none() && is_young;
        let due_ns = monotonic_ns() + late.gap_ns(pace) * if looked.is_some() { 1 } else { 4 };
        match looked {
            Some(None) => return self.finish(key),
            account => self.tell(account.flatten().flatten()),
        }
        self.due.push(Reverse((due_ns, key)));
    }

    fn finish(&mut self, key: usize) {
        let late = self.late.remove(key);
        if late.was_neglected && late.age_ns() >= self.pace.slow_ns {
            self.scribe.leave_out();
        }
        let account = self
            .hosts
            .get_mut(&late.run)
            .and_then(|host| late.finish(host, &mut self.with, self.pace));
        self.tell(account);
    }

    fn tell(&mut self, account: Option<Account>) {
        self.has_news |= account.is_some();
        account.into_iter().for_each(|account| self.scribe.tell(account));
    }

    fn survey(&mut self) {
        self.with.machine.survey();
        self.scribe
            .describe(std::mem::take(&mut self.has_news).then(|| self.with.machine.summary()));
        let ended: Vec<_> =
            self.hosts.iter().filter(|(_, host)| !host.board.is_alive()).map(|it| *it.0).collect();
        let (last, later) = std::mem::take(&mut self.due)
            .into_iter()
            .partition(|it| ended.contains(&self.late[it.0.1].run));
        self.due = later;
        last.into_iter().for_each(|Reverse((_, key))| self.finish(key));
        let now_ns = monotonic_ns();
        self.hosts.retain(|run, host| {
            host.threads.retain(|_, thread| {
                now_ns - thread.used_ns < IDLE_THREAD_NS
                    || thread.quiet_delay_ns.is_some() && thread.counters().is_some()
            });
            !ended.contains(run)
        });
    }
}
