//! Follows and pairs the logs, and sums up their latest minute.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use arm_log::limits::DEFAULT_INTERVAL_NS;
use rustc_hash::FxHashMap;

use super::snapshot::{Open, Row, Snapshot};
use crate::analysis::groups::{GROUPS, Groups};
use crate::analysis::recent::{COMBINATIONS, Recent, WINDOW_SECONDS};
use crate::analysis::unfinished::{self, Unfinished};
use crate::catalog::Catalog;
use crate::input::follow::{Begin, Progress};
use crate::live::Live;
use crate::pairing::{Health, Options};
use crate::render::{notes, units};
use crate::selection::{Selected, Selection};

const SECOND_NS: i64 = 1_000_000_000;

/// Only the oldest are listed, though all are counted.
const LISTED_OPEN: usize = 1000;

/// The logs that `top` shows.
pub struct Monitor {
    live: Live<Recent>,
    progress: Progress,
    /// Nothing before this is in the figures.
    from_ns: i64,
}

/// The time that the figures cover.
struct Window {
    seconds: RangeInclusive<i64>,
    length_ns: i64,
    end_ns: i64,
    is_live: bool,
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
        let since_ns = selection.since.map_or(i64::MIN, |since| since.0);
        Ok(Self {
            live: Live::new(logs, begin, options, selection, Recent::default(), now_ns)?,
            progress: Progress::Behind,
            from_ns: if begin == Begin::AtEnd { since_ns.max(now_ns) } else { since_ns },
        })
    }

    /// Splits the rows by these keys.
    pub fn group_by(&mut self, keys: Vec<String>) {
        self.live.pairing.so_far().0.view.keys = keys;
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
        let keys = self.live.pairing.so_far().0.view.keys.clone();
        let mut open = self.live.selection.apply(Unfinished::new(Groups::new(&keys, GROUPS)))?;
        self.live.pairing.list_open(&mut open)?;
        let window = self.window(now_ns);
        let (status, notes) = (self.status(window.as_ref(), now_ns), self.notes(window.as_ref()));
        let (Selected { view: recent, .. }, catalog, health) = self.live.pairing.so_far();

        let (mut groups, open) = (open.view.groups.clone(), open.view.rows());
        let seconds = window.as_ref().map(|window| window.seconds.clone());
        let mut figures =
            seconds.map(|it| recent.rows(it, &mut groups, catalog)).unwrap_or_default();
        let mut open_counts = FxHashMap::default();
        for row in &open {
            figures.entry((row.class, row.group)).or_default();
            *open_counts.entry((row.class, row.group)).or_default() += 1;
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
            is_live: window.as_ref().is_some_and(|window| window.is_live),
            seconds: window.map_or(0.0, |window| window.length_ns as f64 / 1e9),
            bar_seconds: if health.thinned { 10 } else { 5 },
            keys,
            choices,
            rows: rows.collect(),
            open: open.iter().take(LISTED_OPEN).map(|it| describe(it, catalog, now_ns)).collect(),
            open_count: open.len(),
            notes,
        })
    }

    fn window(&mut self, now_ns: i64) -> Option<Window> {
        let (Selected { view: recent, .. }, _, health) = self.live.pairing.so_far();
        let (first_ns, last_ns) = health.span_unix_ns?;
        let until_ns = self.live.selection.until.map_or(i64::MAX, |until| until.0);
        let is_live = self.progress != Progress::Ended
            && now_ns.saturating_sub(last_ns.min(until_ns)) < WINDOW_SECONDS * SECOND_NS;
        let end_ns = match recent.latest_second() {
            // Totals are written soon after each interval, and the next is not whole till then.
            _ if is_live && health.thinned => {
                let settled_ns = now_ns.max(last_ns) - SECOND_NS;
                settled_ns - settled_ns.rem_euclid(DEFAULT_INTERVAL_NS as i64)
            }
            _ if is_live => now_ns.max(last_ns.saturating_add(1)),
            Some(second) => {
                last_ns.saturating_add(1).min(second.saturating_add(1).saturating_mul(SECOND_NS))
            }
            None => last_ns,
        };
        let last_second = end_ns.saturating_sub(1).div_euclid(SECOND_NS);
        let first_second = last_second - (WINDOW_SECONDS - 1);
        let begin_ns = first_second.saturating_mul(SECOND_NS).max(first_ns).max(self.from_ns);
        let length_ns = end_ns.min(until_ns).saturating_sub(begin_ns).max(0);
        Some(Window { seconds: first_second..=last_second, length_ns, end_ns, is_live })
    }

    fn status(&mut self, window: Option<&Window>, now_ns: i64) -> String {
        let span = self.live.pairing.so_far().2.span_unix_ns;
        let (Some(window), Some((_, last_ns))) = (window, span) else {
            return match (self.progress, self.missing().first()) {
                (Progress::Ended, _) => "the input has ended with no records".to_owned(),
                (_, Some(path)) => format!("waiting for {path}, which does not exist"),
                _ => "waiting for records".to_owned(),
            };
        };
        let quiet_ns = now_ns.saturating_sub(last_ns);
        let quiet = units::duration(quiet_ns as f64);
        let state = match self.progress {
            Progress::Behind if !self.live.has_caught_up || quiet_ns > 5 * SECOND_NS => {
                "catching up".to_owned()
            }
            Progress::Ended => "input ended".to_owned(),
            _ if quiet_ns >= WINDOW_SECONDS * SECOND_NS => format!("not growing for {quiet}"),
            _ if quiet_ns > DEFAULT_INTERVAL_NS as i64 + SECOND_NS => format!("quiet for {quiet}"),
            _ => "live".to_owned(),
        };
        let length = units::duration(window.length_ns as f64);
        format!("{state}: the {length} up to {}", units::wall_time(window.end_ns))
    }

    fn notes(&mut self, window: Option<&Window>) -> Vec<String> {
        let keys = self.live.pairing.so_far().0.view.keys.clone();
        let unknown_names = self.live.unknown_names(&keys);
        let (Selected { view: recent, .. }, catalog, health) = self.live.pairing.so_far();
        let warnings = self.live.follower.warnings();
        let health = Health { skipped_lines: warnings.skipped_lines, ..health.clone() };
        let mut notes = notes::sentences(&health, catalog);
        if let Some(window) = window {
            notes.extend(unknown_names);
            if !recent.keys.is_empty() && recent.is_coarse(window.seconds.clone()) {
                notes.push(format!(
                    "Past {} sets of labels in a second, some transactions may lack their group.",
                    units::count(COMBINATIONS as u64)
                ));
            }
            notes
                .extend(self.live.follower.missing().iter().map(|it| format!("Waiting for {it}.")));
        }
        if health.thinned {
            notes.push(
                "Thinned (ARM_SLOW): totals come every 10 s; only slow ones show in flight.".into(),
            );
        }
        notes.extend(warnings.latest.iter().rev().cloned());
        notes
    }
}

fn describe(row: &unfinished::Row, catalog: &Catalog, now_ns: i64) -> Open {
    let age_ns = row.open_ns.max(now_ns.saturating_sub(row.start_unix_ns).max(0) as u64);
    let labels = row.labels.as_slice().iter();
    let mut labels: Vec<_> =
        labels.map(|it| format!("{}={}", catalog.key(it.0).name, it.1)).collect();
    labels.sort();
    Open {
        name: catalog.class(row.class).name.clone(),
        age_ns,
        silent_ns: age_ns - row.open_ns,
        host: catalog.host(row.origin.host).to_owned(),
        pid: row.origin.pid,
        labels: labels.join(" "),
    }
}
