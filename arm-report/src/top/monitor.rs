//! Follows and pairs the logs, and sums up their latest minute or interval.

use std::path::PathBuf;
use std::time::Duration;

use arm_read::catalog::Catalog;
use arm_read::filter::Selected;
use arm_read::input::follow::{Begin, Progress};
use arm_read::intervals::{DEFAULT_NS, Intervals};
use arm_read::pairing::{Health, Options};
use rustc_hash::{FxHashMap, FxHashSet};

use super::snapshot::{Open, Row, Snapshot};
use super::window::{Extent, Situation, Window};
use crate::analysis::groups::{GROUPS, Groups};
use crate::analysis::recent::{COMBINATIONS, Recent, SECOND_NS, Timeline, WINDOW_NS};
use crate::analysis::states::{State, States};
use crate::analysis::unfinished::{self, Unfinished};
use crate::live::Live;
use crate::render::{self, notes, units};
use crate::selection::Selection;

/// After so long without a record, a log is quiet, and a process may have been killed.
const QUIET_NS: i64 = DEFAULT_NS + SECOND_NS;
const SILENT_NS: i64 = 15 * SECOND_NS;

/// Only the oldest are listed, though all are counted.
const LISTED_OPEN: usize = 1000;

/// The logs that `top` shows.
pub struct Monitor {
    live: Live<(Recent, States)>,
    progress: Progress,
    /// What was written before this is not read.
    read_from_ns: i64,
}

/// How the figures are made at one moment.
struct Plan {
    /// Those of the thinned runs that the window may have something of.
    intervals: Option<Intervals>,
    is_live: bool,
    window: Window,
}

/// How much longer than usual a busy run with this interval may write nothing.
fn extra_silence_ns(interval_ns: Option<i64>) -> i64 {
    interval_ns.map_or(0, |ns| (ns - DEFAULT_NS).max(0))
}

fn stated_timeline(recent: &Recent, intervals: Option<Intervals>) -> Option<&Timeline> {
    recent.stated(intervals?.longest_ns)
}

impl Monitor {
    /// Begins to follow `logs` when the wall clock says `now_ns`.
    pub fn new(
        logs: &[PathBuf],
        begin: Begin,
        options: Options,
        selection: &Selection,
        now_ns: i64,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            live: Live::new(logs, begin, options, selection, Default::default(), now_ns)?,
            progress: Progress::Behind,
            read_from_ns: if begin == Begin::AtEnd { now_ns } else { i64::MIN },
        })
    }

    /// Splits the rows by these keys.
    pub fn group_by(&mut self, keys: Vec<String>) {
        self.live.pairing.so_far().0.view.0.keys = keys;
    }

    /// Reads on for a moment.
    pub fn poll(&mut self, now_ns: i64) -> anyhow::Result<Progress> {
        self.progress = self.live.poll(now_ns)?;
        Ok(self.progress)
    }

    /// Lets nothing wait any longer, for a last snapshot.
    pub fn stop_waiting(&mut self, now_ns: i64) -> anyhow::Result<()> {
        self.live.pairing.stop_waiting(now_ns)
    }

    /// How long to wait before the next poll, once caught up.
    pub fn rest(&self) -> Duration {
        self.live.follower.rest()
    }

    /// Lines that got a warning and were left out.
    pub fn skipped_lines(&self) -> u64 {
        self.live.follower.warnings().skipped_lines
    }

    /// The names of the logs that do not exist now.
    pub fn missing(&self) -> Vec<String> {
        self.live.follower.missing()
    }

    /// What there is to show when the wall clock says `now_ns`.
    pub fn snapshot(&mut self, now_ns: i64) -> anyhow::Result<Snapshot> {
        let keys = self.live.pairing.so_far().0.view.0.keys.clone();
        let mut open = self.live.selection.apply(Unfinished::new(Groups::new(&keys, GROUPS)))?;
        self.live.pairing.list_open(&mut open)?;
        let plan = self.plan(now_ns);
        let (status, mut notes) = (self.status(plan.as_ref(), now_ns), self.notes(plan.as_ref()));
        let (mut groups, catalog) = (open.view.groups.clone(), self.live.pairing.so_far().1);
        let (open, lasting) = open.view.rows_and_lasting(&self.live.selection, catalog);
        notes.extend(notes::on_lasting(&lasting, catalog));
        let listed = open.iter().take(LISTED_OPEN);
        let listed =
            Vec::from_iter(listed.map(|it| (it, self.live.pairing.interval_ns(it.id.run))));
        let (Selected { view: (recent, states), .. }, catalog, _) = self.live.pairing.so_far();
        // A state may come before its start does.
        let open_ids = FxHashSet::from_iter(open.iter().map(|row| row.id));
        let is_recent = |state: &State| now_ns.saturating_sub(state.unix_ns[1]) < WINDOW_NS;
        states.retain(|id, states| open_ids.contains(&id) || states.iter().any(is_recent));

        let mut figures = plan.as_ref().map_or_else(FxHashMap::default, |plan| {
            let timeline = plan.timeline(recent);
            timeline.rows(plan.window.slots_ns.clone(), plan.window.bar_ns, &mut groups, catalog)
        });
        let mut open_counts = FxHashMap::default();
        for row in open.iter().chain(&lasting) {
            figures.entry((row.class, row.group)).or_default();
            *open_counts.entry((row.class, row.group)).or_default() += 1;
        }
        // What is open by design keeps nobody busy.
        let filter = self.live.selection.filter();
        for (&(class, _), figures) in &mut figures {
            if catalog.is_lasting(class) && !filter.names(&catalog.class(class).name) {
                figures.tally.total_ns = 0;
            }
        }
        let rows = figures.into_iter().map(|((class, group), figures)| Row {
            class: catalog.class(class).clone(),
            group: groups.values(group).to_vec(),
            open: open_counts.get(&(class, group)).copied().unwrap_or(0),
            figures,
        });
        let labels = catalog.keys().filter(|key| key.1.is_label).map(|key| key.1.name.clone());
        let mut choices: Vec<String> = labels.collect();
        choices.sort();
        choices.extend(["host", "pid"].map(String::from));
        Ok(Snapshot {
            status,
            is_live: plan.as_ref().is_some_and(|plan| plan.is_live),
            seconds: plan.as_ref().map_or(0.0, |plan| plan.window.seconds()),
            has_sparklines: plan.is_some_and(|plan| plan.window.bar_ns.is_some()),
            keys,
            choices,
            rows: rows.collect(),
            open: listed.iter().map(|it| describe(it.0, it.1, states, catalog, now_ns)).collect(),
            open_count: open.len(),
            notes,
        })
    }

    fn plan(&mut self, now_ns: i64) -> Option<Plan> {
        let Health { span_unix_ns, thinned, .. } = *self.live.pairing.so_far().2;
        let (span_ns, Selection { since, until, .. }) = (span_unix_ns?, &self.live.selection);
        let selected_ns = since.map_or(i64::MIN, |it| it.0)..until.map_or(i64::MAX, |it| it.0);
        let last_ns = span_ns.1.min(selected_ns.end);
        // A folder may still hold the logs from before the interval was changed.
        let (mut intervals, mut awaits_totals) = (None, false);
        for run in self.live.pairing.thinned_runs() {
            if last_ns.saturating_sub(run.latest_unix_ns) <= WINDOW_NS + 2 * run.interval_ns {
                intervals = Intervals::with(intervals, run.interval_ns);
                awaits_totals |= !run.has_exited;
            }
        }
        let intervals = intervals.or(thinned.filter(|it| it.divide(DEFAULT_NS)));
        let patience_ns = WINDOW_NS + extra_silence_ns(intervals.map(|it| it.longest_ns));
        let is_live =
            self.progress != Progress::Ended && now_ns.saturating_sub(last_ns) < patience_ns;
        let read_from_ns = self.read_from_ns;
        let at = Situation { now_ns, span_ns, selected_ns, read_from_ns, is_live, awaits_totals };
        let recent = &self.live.pairing.so_far().0.view.0;
        let window = match stated_timeline(recent, intervals) {
            Some(timeline) => Window::of_steps(timeline, &at),
            None => Window::of_seconds(&recent.seconds, intervals.is_some(), &at),
        };
        Some(Plan { intervals, is_live, window })
    }

    fn status(&mut self, plan: Option<&Plan>, now_ns: i64) -> String {
        let span = self.live.pairing.so_far().2.span_unix_ns;
        let (Some(plan), Some((_, last_ns))) = (plan, span) else {
            return match (self.progress, self.missing().first()) {
                (Progress::Ended, _) => "the input has ended with no records".to_owned(),
                (_, Some(path)) => format!("waiting for {path}, which does not exist"),
                _ => "waiting for records".to_owned(),
            };
        };
        let quiet_ns = now_ns.saturating_sub(last_ns);
        let quiet = units::duration(quiet_ns as f64);
        let extra_ns = extra_silence_ns(plan.intervals.map(|it| it.longest_ns));
        let state = match self.progress {
            Progress::Behind if !self.live.has_caught_up || quiet_ns > 5 * SECOND_NS => {
                "catching up".to_owned()
            }
            Progress::Ended => "input ended".to_owned(),
            _ if quiet_ns >= WINDOW_NS + extra_ns => format!("not growing for {quiet}"),
            _ if quiet_ns > QUIET_NS + extra_ns => format!("quiet for {quiet}"),
            _ => "live".to_owned(),
        };
        match plan.window.extent {
            Extent::Known { length_ns, end_ns } => {
                let length = units::duration(length_ns as f64);
                format!("{state}: the {length} up to {}", units::wall_time(end_ns))
            }
            Extent::Awaited { due_ns } if plan.is_live => {
                format!("{state}: no rates until the totals of {}", units::wall_time(due_ns))
            }
            Extent::Awaited { .. } => format!("{state}: no rates, as no interval is whole"),
        }
    }

    fn notes(&mut self, plan: Option<&Plan>) -> Vec<String> {
        let keys = self.live.pairing.so_far().0.view.0.keys.clone();
        let on_names = [self.live.unknown_names(&keys), self.live.kept_only_notes(&keys)].concat();
        let (Selected { view: (recent, _), .. }, catalog, health) = self.live.pairing.so_far();
        let warnings = self.live.follower.warnings();
        let health = Health { skipped_lines: warnings.skipped_lines, ..health.clone() };
        let mut notes = notes::sentences(&health, catalog);
        if let Some(plan) = plan {
            notes.extend(on_names);
            let timeline = plan.timeline(recent);
            if !recent.keys.is_empty() && timeline.is_coarse(plan.window.slots_ns.clone()) {
                notes.push(format!(
                    "Past {} sets of labels in {}, some transactions may lack their group.",
                    units::count(COMBINATIONS as u64),
                    match timeline.slot_ns() {
                        SECOND_NS => "a second".to_owned(),
                        ns => units::duration(ns as f64),
                    }
                ));
            }
            notes
                .extend(self.live.follower.missing().iter().map(|it| format!("Waiting for {it}.")));
            notes.extend(plan.notes_on_totals(recent));
        }
        notes.extend(warnings.latest.iter().rev().cloned());
        notes
    }
}

impl Plan {
    fn timeline<'a>(&self, recent: &'a Recent) -> &'a Timeline {
        stated_timeline(recent, self.intervals).unwrap_or(&recent.seconds)
    }

    fn notes_on_totals(&self, recent: &Recent) -> Vec<String> {
        let Some(intervals) = self.intervals else { return Vec::new() };
        let step_ns = stated_timeline(recent, self.intervals).map_or(DEFAULT_NS, Timeline::step_ns);
        let doubt = match self.window.extent {
            Extent::Awaited { .. } => {
                Some("Without their totals, the rows show mostly the slow and failed transactions.")
            }
            _ if self.window.is_partial => {
                Some("Part of this time was not followed, so counts and rates may be too low.")
            }
            _ if !intervals.divide(step_ns) => {
                Some("The runs' intervals do not end together, so rates are approximate.")
            }
            _ => None,
        };
        let every = units::intervals(intervals);
        let note = format!(
            "Thinned (ARM_SLOW): totals come every {every}; only slow ones show in flight."
        );
        [note].into_iter().chain(doubt.map(String::from)).collect()
    }
}

fn describe(
    row: &unfinished::Row,
    interval_ns: Option<i64>,
    states: &States,
    catalog: &Catalog,
    now_ns: i64,
) -> Open {
    let age_ns = row.open_ns.max(now_ns.saturating_sub(row.start_unix_ns).max(0) as u64);
    let labels = row.labels.as_slice().iter();
    let mut labels: Vec<_> =
        labels.map(|it| format!("{}={}", catalog.key(it.0).name, it.1)).collect();
    labels.sort();
    let doubtful_ns = SILENT_NS + extra_silence_ns(interval_ns);
    Open {
        name: catalog.class(row.class).name.clone(),
        age_ns,
        silent_ns: Some(age_ns - row.open_ns).filter(|&ns| ns >= doubtful_ns as u64),
        host: catalog.host(row.origin.host).to_owned(),
        pid: row.origin.pid,
        labels: labels.join(" "),
        doing: states.latest(row.id).map(render::states::describe).unwrap_or_default(),
    }
}
