//! The loop: scans every process's slots, and looks at the transactions that are late.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use arm_core::raw::board::Tsc;
use arm_core::raw::monotonic_ns;
use arm_log::RunId;
use rustix::time::{ClockId, clock_getres};
use slab::Slab;

use crate::budget::Budget;
use crate::host::Hosts;
use crate::host::board::{Scan, Sighting};
use crate::host::discover::Discovery;
use crate::late::{Late, Pace};
use crate::look::{Clocks, Instruments};
use crate::machine::Machine;
use crate::queue;
use crate::scribe::{Account, Scribe};

const SECOND_NS: u64 = 1_000_000_000;

/// Further open transactions are left out. From half as many on, old ones make way.
const MOST_LATE: usize = 40_000;

/// With many processes, scans and surveys come up to four times less often, so that they take
/// these parts of the time.
const SCAN_PART: u64 = 300;
const SURVEY_PART: u64 = 700;

/// How often the machine is surveyed, and how often every slot is read.
const SURVEY_NS: u64 = 2 * SECOND_NS;
const THOROUGH_NS: u64 = 10 * SECOND_NS;

pub(crate) struct Watcher {
    pace: Pace,
    discovery: Discovery,
    hosts: Hosts,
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
            hosts: Hosts::default(),
            processes_met: 0,
            late: Slab::new(),
            due: BinaryHeap::new(),
            with: Instruments {
                modules: Default::default(),
                clocks: Clocks::new(look_ns),
                machine: Machine::new(),
                locks_budget: Budget::of_time(0.005, 40.0),
            },
            scribe,
            young_budget: Budget::of_time(0.25, 200.0),
            old_budget: Budget::of_time(0.002, 100.0),
            queue_budget: Budget::of_time(0.001, 40.0),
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
        let (mut scan_at_ns, mut scan_cost_ns) = (0, 0);
        let [mut survey_at_ns, mut thorough_at_ns] =
            [SURVEY_NS, THOROUGH_NS].map(|ns| monotonic_ns() + ns);
        while !self.scribe.has_failed() {
            if monotonic_ns() >= scan_at_ns {
                if is_over() {
                    break;
                }
                self.discover();
                let now_ns = monotonic_ns();
                let is_thorough = now_ns >= thorough_at_ns;
                scan_cost_ns = (15 * scan_cost_ns + self.scan(is_thorough)) / 16;
                scan_at_ns =
                    now_ns + (SCAN_PART * scan_cost_ns).clamp(least_scan_ns, 4 * least_scan_ns);
                if is_thorough {
                    thorough_at_ns = now_ns + THOROUGH_NS;
                    self.drop_ended();
                }
                if now_ns >= survey_at_ns {
                    let began_ns = monotonic_ns();
                    self.survey();
                    let cost_ns = monotonic_ns() - began_ns;
                    survey_at_ns = now_ns + (SURVEY_PART * cost_ns).clamp(SURVEY_NS, 4 * SURVEY_NS);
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
            if self.hosts.get(host.board.run).is_none() {
                self.with.machine.quotas.of(&host.target.process);
                host.target.prepare(&mut self.with.modules);
                self.processes_met += 1;
                self.scribe.begin();
                self.hosts.add(host);
            }
        }
    }

    /// Gives the time that reading the slots took.
    fn scan(&mut self, is_thorough: bool) -> u64 {
        self.tsc.advance();
        let now_ns = monotonic_ns();
        let scan = Scan { tsc: &self.tsc, now_ns, quiet_ns: self.pace.slow_ns / 4, is_thorough };
        let all = self.hosts.scan(&scan);
        let cost_ns = (monotonic_ns() - now_ns).min(self.pace.slow_ns / 20);
        for (run, sighting) in all {
            self.take(run, sighting);
        }
        cost_ns
    }

    fn take(&mut self, run: RunId, sighting: Sighting) -> Option<()> {
        let host = self.hosts.get(run)?;
        match sighting {
            Sighting::Open(_) if self.late.len() >= MOST_LATE => self.scribe.leave_out(),
            // From half of `--slow` on, so that one which is only just slow is mostly explained.
            Sighting::Open(opened) => {
                let key = self.late.insert(Late::new(run, opened));
                self.due.push(Reverse((opened.start_ns + self.pace.slow_ns / 2, key)));
            }
            Sighting::Quiet { thread } => {
                self.queue_budget.time(|| queue::fell_quiet(host, thread))?
            }
            Sighting::Resumed { thread, numbers, start_ns } => {
                let waited_ns =
                    self.queue_budget.time(|| queue::waited_ns(host, thread, self.pace.slow_ns));
                host.threads.get_mut(&thread)?.quiet_counters = None;
                let piece =
                    queue::piece(host, thread, waited_ns??, start_ns, &mut self.with.machine)?;
                for number in numbers {
                    self.tell(Some(Account {
                        run,
                        number,
                        is_task: false,
                        pieces: vec![piece.clone()],
                    }));
                }
            }
        }
        Some(())
    }

    fn attend(&mut self, key: usize) {
        let is_crowded = self.late.len() > MOST_LATE / 2;
        let (late, with, pace) = (&mut self.late[key], &mut self.with, self.pace);
        let Some((phase, host)) =
            self.hosts.get(late.run).and_then(|host| Some((host.board.phase(&late.opened)?, host)))
        else {
            return self.finish(key);
        };
        let is_young = late.age_ns() < SECOND_NS.max(2 * pace.slow_ns);
        if is_crowded && !is_young {
            late.was_neglected = true;
            return self.finish(key);
        }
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
        let account =
            self.hosts.get(late.run).and_then(|host| late.finish(host, &mut self.with, self.pace));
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
    }

    fn drop_ended(&mut self) {
        let ended = self.hosts.tidy();
        let is_last =
            |Reverse((_, key)): &Reverse<(u64, usize)>| ended.contains(&self.late[*key].run);
        let last: BinaryHeap<_>;
        (last, self.due) = std::mem::take(&mut self.due).into_iter().partition(is_last);
        last.into_iter().for_each(|Reverse((_, key))| self.finish(key));
        self.hosts.remove(&ended);
    }
}
