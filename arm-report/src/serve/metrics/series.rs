//! The counters for each class and set of labels, in bounded memory.

use std::sync::Arc;

use arm_log::histogram::middle;
use arm_log::{Status, Tally};
use arm_read::catalog::{Catalog, KeyId};
use arm_read::stream::{Item, Measure, View};
use rustc_hash::FxHashMap;

use super::labels::{Detail, Labeller};
use crate::analysis::knowledge::is_routine;

/// The buckets' upper bounds: 1, 2.5 and 5 times each power of ten, from 1 µs to 100 s.
pub(super) const BOUNDS_NS: [u64; 25] = {
    let (mut bounds, mut at) = ([0; 25], 0);
    while at < bounds.len() {
        bounds[at] = [1000, 2500, 5000][at % 3] * 10u64.pow(at as u32 / 3);
        at += 1;
    }
    bounds
};

/// Room past the limit for classes whose labels are all `other`.
const FURTHER_CLASSES: usize = 1000;

/// The most quantities in one series.
const QUANTITIES: usize = 32;

/// The sum of one quantity, in two parts, because a counter must never fall.
#[derive(Clone, Debug)]
pub(super) struct Quantity {
    key: KeyId,
    pub(super) name: Arc<str>,
    pub(super) positive: u128,
    pub(super) negative: u128,
}

/// The transactions with one set of labels.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    /// As they stand between the braces.
    pub(super) labels: Arc<str>,
    /// Not cumulative. The last is for what is above all bounds.
    pub(super) buckets: [u64; BOUNDS_NS.len() + 1],
    pub(super) total_ns: u128,
    pub(super) failed: u64,
    /// Those of the failed whose error is no routine one.
    pub(super) failed_unexpectedly: u64,
    pub(super) aborted: u64,
    pub(super) unfinished: u64,
    pub(super) quantities: Vec<Quantity>,
}

fn add(counter: &mut u64, count: u64) {
    *counter = counter.saturating_add(count);
}

impl Series {
    fn count(&mut self, duration_ns: u64, count: u64) {
        add(&mut self.buckets[BOUNDS_NS.partition_point(|&bound| bound < duration_ns)], count);
    }

    fn add_totals(&mut self, tally: &Tally) {
        for (bucket, count) in tally.histogram.buckets() {
            self.count(middle(bucket).max(tally.min_ns).min(tally.max_ns), count);
        }
        self.total_ns += u128::from(tally.total_ns);
        add(&mut self.failed, tally.failed);
        add(&mut self.aborted, tally.aborted);
    }

    /// False if there is no room for it.
    fn add_quantity(&mut self, key: KeyId, value: i64, catalog: &Catalog) -> bool {
        let at = self.quantities.iter().position(|known| known.key == key);
        if at.is_none() && self.quantities.len() == QUANTITIES {
            return false;
        }
        let at = at.unwrap_or_else(|| {
            let name = catalog.key(key).name.as_str().into();
            self.quantities.push(Quantity { key, name, positive: 0, negative: 0 });
            self.quantities.len() - 1
        });
        let Quantity { positive, negative, .. } = &mut self.quantities[at];
        *(if value < 0 { negative } else { positive }) += u128::from(value.unsigned_abs());
        true
    }
}

/// Every series, in the order of first use. None is ever dropped.
#[derive(Clone, Debug)]
pub(super) struct Table {
    labeller: Labeller,
    limit: usize,
    indices: FxHashMap<Arc<str>, usize>,
    current: String,
    pub(super) series: Vec<Series>,
    /// Transactions that are counted as `other` for want of room.
    pub(super) overflow_transactions: u64,
    /// Values that are in no sum for want of room.
    pub(super) overflow_quantities: u64,
}

impl Table {
    /// Splits the classes `by` these keys, into at most `limit` series that keep their labels.
    pub(super) fn new(by: &[String], limit: usize) -> anyhow::Result<Self> {
        Ok(Self {
            labeller: Labeller::new(by)?,
            limit,
            indices: FxHashMap::default(),
            current: String::new(),
            series: Vec::new(),
            overflow_transactions: 0,
            overflow_quantities: 0,
        })
    }

    pub(super) fn is_split_by_labels(&self) -> bool {
        self.labeller.wants_labels()
    }

    /// The index of the series for `item`, and whether that has all of its labels.
    fn place(&mut self, item: &Item<'_>, catalog: &Catalog) -> (usize, bool) {
        let (mut detail, mut room) = (Detail::All, self.limit);
        loop {
            self.labeller.write(item, catalog, detail, &mut self.current);
            let is_whole = self.labeller.keeps_all(detail);
            if let Some(&index) = self.indices.get(self.current.as_str()) {
                return (index, is_whole);
            }
            if self.series.len() < room {
                let labels: Arc<str> = self.current.as_str().into();
                self.indices.insert(Arc::clone(&labels), self.series.len());
                self.series.push(Series { labels, ..Series::default() });
                return (self.series.len() - 1, is_whole);
            }
            (detail, room) = match detail {
                Detail::All => (Detail::Class, self.limit.saturating_add(FURTHER_CLASSES)),
                Detail::Class | Detail::Nothing => (Detail::Nothing, usize::MAX),
            };
        }
    }
}

fn has_routine_error(item: &Item<'_>, catalog: &Catalog) -> bool {
    catalog.find_key("error").and_then(|key| item.labels.get(key)).is_some_and(|it| is_routine(it))
}

impl View for Table {
    /// For `error`, if for nothing else.
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let (index, is_whole) = self.place(item, catalog);
        let series = &mut self.series[index];
        let failed_before = series.failed;
        let count = match item.measure {
            Measure::Finished(finished) => {
                series.count(finished.duration_ns, 1);
                series.total_ns += u128::from(finished.duration_ns);
                add(&mut series.failed, u64::from(finished.status == Status::Failed));
                add(&mut series.aborted, u64::from(finished.status == Status::Aborted));
                1
            }
            Measure::Thinned { tally, .. } => {
                series.add_totals(tally);
                tally.count
            }
            Measure::Unfinished { .. } => {
                series.unfinished += 1;
                return Ok(());
            }
        };
        if series.failed > failed_before && !has_routine_error(item, catalog) {
            add(&mut series.failed_unexpectedly, series.failed - failed_before);
        }
        add(&mut self.overflow_transactions, if is_whole { 0 } else { count });
        for &(key, value) in item.quantities {
            self.overflow_quantities += u64::from(!series.add_quantity(key, value, catalog));
        }
        Ok(())
    }
}

/// What one series has in flight.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Open {
    pub(super) count: u64,
    pub(super) oldest_ns: u64,
}

/// Counts the open transactions, in the series that they would end in.
pub(super) struct InFlight<'a> {
    table: &'a mut Table,
    now_ns: i64,
    /// By the index of their series. It may be shorter than the table.
    pub(super) open: Vec<Open>,
}

impl<'a> InFlight<'a> {
    pub(super) fn new(table: &'a mut Table, now_ns: i64) -> Self {
        Self { table, now_ns, open: Vec::new() }
    }
}

impl View for InFlight<'_> {
    fn wants_labels(&self) -> bool {
        self.table.is_split_by_labels()
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let Measure::Unfinished { open_ns } = item.measure else { return Ok(()) };
        let (index, _) = self.table.place(item, catalog);
        self.open.resize(self.table.series.len(), Open::default());
        let age_ns = self.now_ns.saturating_sub(item.start_unix_ns).max(0) as u64;
        let open = &mut self.open[index];
        *open = Open { count: open.count + 1, oldest_ns: open.oldest_ns.max(age_ns).max(open_ns) };
        Ok(())
    }
}
