//! All that a reader should know about a log before trusting its figures.

use std::collections::{BTreeMap, BTreeSet};

use arm_log::control::{Change, SET_KEY};
use arm_log::{Attrs, Text, label_rules};

use super::JoinCounts;
use crate::catalog::{ClassId, decode};
use crate::intervals::Intervals;

/// The most blind spots that are listed, and the longest text of one.
const BLIND_SPOTS: usize = 100;
const BLIND_SPOT_BYTES: usize = 1024;

/// The most changes of settings that are remembered.
const CHANGES: usize = 100;

/// Something that a program has said it cannot see. It is neither a failure nor a loss.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlindSpot {
    /// The program's name.
    pub program: String,
    /// Such as `connections over QUIC`.
    pub what: String,
}

/// Losses, oddities and limits that were met while reading.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Transactions that the recorders counted as lost.
    pub lost: u64,
    /// Transactions that `arm-report set --pause` left out.
    pub paused: u64,
    /// The latest changes of settings, by their beginning in Unix time and their flags. Each has its
    /// end, if the logs tell it.
    pub changes: BTreeMap<(u64, String), Option<u64>>,
    /// What the programs cannot see.
    pub blind_spots: BTreeSet<BlindSpot>,
    /// Whether there are more of those than are listed.
    pub has_more_blind_spots: bool,
    /// Lines that got a warning.
    pub skipped_lines: u64,
    /// Runs read.
    pub runs: u64,
    /// Runs with no `exit` record: killed, crashed or still running.
    pub runs_without_exit: u64,
    /// The longest interval of the thinned ones among those.
    pub unwritten_totals_ns: Option<i64>,
    /// The intervals of the runs that were recorded under `ARM_SLOW`, if any was.
    pub thinned: Option<Intervals>,
    /// Transactions that appear only in totals.
    pub thinned_transactions: u64,
    /// Starts with no stop, but for those that are open by design.
    pub unfinished: u64,
    /// Stops with no start.
    pub stops_without_start: u64,
    /// Stops whose time lies before their start's. They count with a duration of 0.
    pub stops_before_start: u64,
    /// Records that came a second time.
    pub repeated_records: u64,
    /// Transactions that never stopped because their stops came first, in files out of order.
    pub starts_after_stop: u64,
    /// Transactions that `parent=` named, but that were not found.
    pub parents_not_found: u64,
    /// What became of requests whose RPCs may be in another log.
    pub joins: JoinCounts,
    /// Whether the limit on remembered parents was reached.
    pub forgot_parents: bool,
    /// Whether the limit on runs with no `exit` record was reached.
    pub forgot_runs: bool,
    /// Transactions with no `parent=` that crossed another on their thread.
    pub crossings: u64,
    /// The class of the first of those.
    pub crossing_class: Option<ClassId>,
    /// Self times that a limit made approximate.
    pub inexact_self_times: u64,
    /// Attributes left out for the limit on keys.
    pub dropped_attributes: u64,
    /// Whether the filters left nothing.
    pub nothing_selected: bool,
    /// What there is to say about the filters.
    pub remarks: Vec<String>,
    /// The wall clock at the earliest and the latest record, within `--since` and `--until`.
    pub span_unix_ns: Option<(i64, i64)>,
}

impl Health {
    /// Takes the attributes of a `process` record.
    pub(super) fn add_changes(&mut self, attrs: Attrs<'_>) {
        let lines = label_rules::keys(attrs, SET_KEY);
        for change in lines.filter_map(|line| decode(line).parse::<Change>().ok()) {
            let until = self.changes.entry((change.from_unix_ns, change.flags())).or_default();
            *until = until.iter().copied().chain(change.until_unix_ns).min();
            if self.changes.len() > CHANGES {
                self.changes.pop_first();
            }
        }
    }

    pub(super) fn add_blind_spot(&mut self, program: &str, what: Text<'_>) {
        let cut = |text: &str| text[..text.floor_char_boundary(BLIND_SPOT_BYTES)].to_owned();
        self.blind_spots.insert(BlindSpot { program: cut(program), what: cut(&decode(what)) });
        if self.blind_spots.len() > BLIND_SPOTS {
            self.blind_spots.pop_last();
            self.has_more_blind_spots = true;
        }
    }

    #[inline]
    pub(super) fn widen_span(&mut self, unix_ns: i64) {
        let (first, last) = self.span_unix_ns.get_or_insert((unix_ns, unix_ns));
        (*first, *last) = (unix_ns.min(*first), unix_ns.max(*last));
    }

    /// The length of wall time that was read, which rates are taken over. `None` where it is 0.
    pub fn span_seconds(&self) -> Option<f64> {
        let (first, last) = self.span_unix_ns?;
        Some(last.abs_diff(first) as f64 / 1e9).filter(|&seconds| seconds > 0.0)
    }
}
