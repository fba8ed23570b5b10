//! The figures of the latest seconds, kept so that they can be grouped in any way afterwards.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use arm_log::{RunId, Status, Tally};
use rustc_hash::FxHashMap;

use super::groups::{GroupId, Groups};
use crate::catalog::{Catalog, ClassId, HostId, PathId};
use crate::stream::{Finished, Item, Labels, Measure, Origin, TransactionId, View};

/// A window is at most this long.
pub const WINDOW_SECONDS: i64 = 60;

/// Past this many combinations in one second, only what is grouped by now is told apart. Past
/// twice as many, only the class.
pub const COMBINATIONS: usize = 1000;

/// A thinned log's window ends with its latest totals, and so lags.
const KEPT_SECONDS: usize = WINDOW_SECONDS as usize + 15;

/// All that rows can be told apart by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Combination {
    class: ClassId,
    host: HostId,
    process: (RunId, u32),
    thread: Option<u32>,
    status: Option<Status>,
    labels: Labels,
}

#[derive(Debug, Default)]
struct Second {
    sums: FxHashMap<Combination, (Tally, Option<i128>)>,
    is_coarse: bool,
    /// Its histograms have been made small, and have had no value since.
    is_shrunk: bool,
}

impl Second {
    fn shrink(&mut self) {
        if !std::mem::replace(&mut self.is_shrunk, true) {
            self.sums.values_mut().for_each(|sum| sum.0.histogram.shrink());
        }
    }
}

/// One class in one group, over a window.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The transactions that stopped in it.
    pub tally: Tally,
    /// The sum of their `bytes`, if any had that.
    pub bytes: Option<i128>,
    /// How many stopped in each of its seconds.
    pub counts: Vec<u64>,
}

/// Keeps the transactions of the latest seconds in which any stopped.
#[derive(Debug, Default)]
pub struct Recent {
    /// The keys that are grouped by now.
    pub keys: Vec<String>,
    seconds: BTreeMap<i64, Second>,
}

impl Recent {
    /// The latest Unix second in which something stopped.
    pub fn latest_second(&self) -> Option<i64> {
        self.seconds.last_key_value().map(|entry| *entry.0)
    }

    /// Whether [`COMBINATIONS`] was passed in these seconds.
    pub fn is_coarse(&self, seconds: RangeInclusive<i64>) -> bool {
        self.seconds.range(seconds).any(|entry| entry.1.is_coarse)
    }

    /// The figures of these Unix seconds.
    pub fn rows(
        &self,
        seconds: RangeInclusive<i64>,
        groups: &mut Groups,
        catalog: &Catalog,
    ) -> FxHashMap<(ClassId, GroupId), Row> {
        let mut rows: FxHashMap<_, Row> = FxHashMap::default();
        for (second, Second { sums, .. }) in self.seconds.range(seconds.clone()) {
            for (combination, (tally, bytes)) in sums {
                let group = groups.of(&combination.as_item(tally), catalog);
                let row = rows.entry((combination.class, group)).or_default();
                row.tally.merge(tally);
                add_bytes(&mut row.bytes, *bytes);
                row.counts.resize(seconds.end().abs_diff(*seconds.start()) as usize + 1, 0);
                let count = &mut row.counts[second.abs_diff(*seconds.start()) as usize];
                *count = count.saturating_add(tally.count);
            }
        }
        rows
    }
}

fn add_bytes(sum: &mut Option<i128>, bytes: Option<i128>) {
    if let Some(bytes) = bytes {
        *sum.get_or_insert(0) += bytes;
    }
}

impl Combination {
    fn as_item<'a>(&'a self, tally: &'a Tally) -> Item<'a> {
        let id = TransactionId { run: self.process.0, number: 0 };
        let finished = |status| Measure::Finished(Finished { duration_ns: 0, self_ns: 0, status });
        Item {
            id,
            origin: Origin { host: self.host, pid: self.process.1, thread: self.thread },
            class: self.class,
            class_in_run: 0,
            path: PathId(0),
            depth: 0,
            parent: None,
            root: id,
            start_unix_ns: 0,
            measure: self.status.map_or(Measure::Thinned { tally, span_ns: 0 }, finished),
            labels: &self.labels,
            quantities: &[],
        }
    }

    fn keep_only(&mut self, keys: &[String], catalog: &Catalog) {
        let has = |name: &str| keys.iter().any(|key| key == name);
        let labels = self.labels.as_slice().iter().filter(|it| has(&catalog.key(it.0).name));
        self.labels = Labels::default().with(&mut labels.cloned().collect());
        self.thread = self.thread.filter(|_| has("thread"));
        if !has("pid") && !has("run") {
            self.process = (RunId(0), 0);
        }
    }
}

impl View for Recent {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let (length_ns, status) = match item.measure {
            Measure::Finished(finished) => (finished.duration_ns, Some(finished.status)),
            Measure::Thinned { span_ns, .. } => (span_ns, None),
            Measure::Unfinished { .. } => return Ok(()),
        };
        let at = item.start_unix_ns.saturating_add_unsigned(length_ns).div_euclid(1_000_000_000);
        if !self.seconds.contains_key(&at) {
            // All but the latest get few more values, so their histograms need no room to grow.
            self.seconds.range_mut(..at - 1).for_each(|entry| entry.1.shrink());
        }
        let second = self.seconds.entry(at).or_default();
        second.is_shrunk = false;
        let mut combination = Combination {
            class: item.class,
            host: item.origin.host,
            process: (item.id.run, item.origin.pid),
            thread: item.origin.thread.filter(|_| self.keys.iter().any(|key| key == "thread")),
            status,
            labels: item.labels.clone(),
        };
        for (limit, keys) in [(COMBINATIONS, &self.keys[..]), (2 * COMBINATIONS, &[])] {
            if second.sums.len() >= limit && !second.sums.contains_key(&combination) {
                combination.keep_only(keys, catalog);
                second.is_coarse = true;
            }
        }
        let (tally, bytes) = second.sums.entry(combination).or_default();
        match item.measure {
            Measure::Finished(it) => tally.record(it.duration_ns, it.self_ns, it.status),
            Measure::Thinned { tally: totals, .. } => tally.merge(totals),
            Measure::Unfinished { .. } => {}
        }
        let quantity = item.quantities.iter().find(|it| catalog.key(it.0).name == "bytes");
        add_bytes(bytes, quantity.map(|it| it.1.into()));
        if self.seconds.len() > KEPT_SECONDS {
            self.seconds.pop_first();
        }
        Ok(())
    }
}
