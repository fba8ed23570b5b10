//! The figures of each class in each interval of wall time.

use anyhow::ensure;
use arm_read::catalog::{Catalog, ClassId};
use arm_read::intervals::{Intervals, common_multiple, round_down};
use arm_read::stream::{Item, Measure, View};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;

use super::groups::{GroupId, Groups};
use super::summary::Figures;

/// The most combinations of class, group and interval.
pub const CELLS: usize = 100_000;

/// The most memory in the histograms of past intervals.
const HISTOGRAM_BYTES: usize = 40 << 20;

const MS: i64 = 1_000_000;
const S: i64 = 1000 * MS;
const MIN: i64 = 60 * S;
const H: i64 = 60 * MIN;

/// To hold whole totals, intervals grow to at most this many times what they would have been.
const MOST_STRETCH: i64 = 12;

/// Each divides the next, so that widening merges whole intervals. Where none fits they double.
const ROUND_INTERVALS: [i64; 19] = [
    MS,
    5 * MS,
    10 * MS,
    50 * MS,
    100 * MS,
    500 * MS,
    S,
    5 * S,
    10 * S,
    30 * S,
    MIN,
    5 * MIN,
    10 * MIN,
    30 * MIN,
    H,
    3 * H,
    6 * H,
    12 * H,
    24 * H,
];

/// How long the intervals are.
#[derive(Clone, Copy, Debug)]
pub enum Interval {
    /// This many nanoseconds, above 0.
    Fixed(i64),
    /// The shortest round length that needs no more than this many intervals, at least 2.
    AtMost(usize),
}

/// One class in one group, through time.
#[derive(Clone, Debug)]
pub struct Series<'a> {
    /// The class.
    pub class: ClassId,
    /// The values of the `--by` keys.
    pub group: GroupId,
    /// The intervals in which it started something, in order, each with its index from 0.
    pub points: Vec<(u64, &'a Figures)>,
}

/// Collects [`Figures`] by the interval in which each transaction started.
#[derive(Clone, Debug)]
pub struct History {
    /// The groups that the series name.
    pub groups: Groups,
    wanted: Interval,
    interval_ns: i64,
    /// The time zone's offset at the first item, so that hours and days are the user's.
    offset_ns: Option<i64>,
    /// The numbers of the first and the last interval, counted from 1970.
    range: Option<(i64, i64)>,
    cells: Vec<(Place, Figures)>,
    positions: FxHashMap<Place, usize>,
    /// The cells before this one have been made small.
    shrunk: usize,
    /// About the memory in their histograms.
    shrunk_bytes: usize,
    is_crowded: bool,
    /// Those of the totals so far.
    totals: Option<Intervals>,
}

type Place = (ClassId, GroupId, i64);

impl History {
    /// An empty history.
    pub fn new(groups: Groups, wanted: Interval) -> Self {
        let interval_ns = match wanted {
            Interval::Fixed(ns) => ns,
            Interval::AtMost(_) => ROUND_INTERVALS[0],
        };
        let (cells, positions) = Default::default();
        Self {
            groups,
            wanted,
            interval_ns,
            offset_ns: None,
            range: None,
            cells,
            positions,
            shrunk: 0,
            shrunk_bytes: 0,
            is_crowded: false,
            totals: None,
        }
    }

    /// The length of each interval.
    pub fn interval_ns(&self) -> i64 {
        self.interval_ns
    }

    /// Whether the intervals were widened because there are so many series.
    pub fn is_crowded(&self) -> bool {
        self.is_crowded
    }

    /// The intervals of the totals that were counted, unless each lies within one of these.
    pub fn uneven_totals(&self) -> Option<Intervals> {
        let offset_ns = self.offset_ns.unwrap_or(0);
        self.totals.filter(|it| !it.divide(self.interval_ns) || !it.divide(offset_ns))
    }

    /// How many intervals there are from the first that holds something to the last.
    pub fn intervals(&self) -> u64 {
        self.range.map_or(0, |(first, last)| last.abs_diff(first).saturating_add(1))
    }

    /// The wall clock at the beginning of the interval with this index.
    pub fn start_unix_ns(&self, index: u64) -> i64 {
        let number = self.range.map_or(0, |range| range.0).saturating_add_unsigned(index);
        number.saturating_mul(self.interval_ns).saturating_sub(self.offset_ns.unwrap_or(0))
    }

    /// The index of the interval that holds `unix_ns`, or else of the nearest.
    pub fn index_of(&self, unix_ns: i64) -> u64 {
        let index = unix_ns.saturating_sub(self.start_unix_ns(0)).max(0) / self.interval_ns;
        (index as u64).min(self.intervals().saturating_sub(1))
    }

    /// Where the interval that holds `unix_ns` would begin, if intervals were `length_ns` long.
    pub fn start_of(&self, unix_ns: i64, length_ns: i64) -> i64 {
        let local_ns = unix_ns.saturating_add(self.offset_ns.unwrap_or(0));
        unix_ns.saturating_sub(local_ns.rem_euclid(length_ns))
    }

    /// What decides the intervals' edges. It changes when they are merged.
    pub fn edges(&self) -> (i64, Option<i64>) {
        (self.interval_ns, self.offset_ns)
    }

    /// The part of an interval that lies in the span that was read, which its rates are over.
    pub fn seconds(&self, index: u64, span_unix_ns: Option<(i64, i64)>) -> Option<f64> {
        let (start, (first, last)) = (self.start_unix_ns(index), span_unix_ns?);
        let ns = start.saturating_add(self.interval_ns).min(last).saturating_sub(start.max(first));
        (ns > 0).then(|| ns as f64 / 1e9)
    }

    /// Every series, those with the most time first.
    pub fn series(&self, catalog: &Catalog) -> Vec<Series<'_>> {
        let first = self.range.map_or(0, |range| range.0);
        let mut cells: Vec<_> = self.cells.iter().collect();
        cells.sort_unstable_by_key(|cell| cell.0);
        let mut series: Vec<Series<'_>> = (cells.chunk_by(|a, b| (a.0.0, a.0.1) == (b.0.0, b.0.1)))
            .map(|cells| Series {
                class: cells[0].0.0,
                group: cells[0].0.1,
                points: cells.iter().map(|cell| (cell.0.2.abs_diff(first), &cell.1)).collect(),
            })
            .collect();
        series.sort_by_cached_key(|series| {
            let total_ns: u128 =
                series.points.iter().map(|it| u128::from(it.1.tally.total_ns)).sum();
            (
                std::cmp::Reverse(total_ns),
                catalog.class(series.class),
                self.groups.values(series.group),
            )
        });
        series
    }

    fn cell(&mut self, place: Place) -> &mut Figures {
        let position = *self.positions.entry(place).or_insert_with(|| {
            self.cells.push((place, Figures::default()));
            self.cells.len() - 1
        });
        &mut self.cells[position].1
    }

    #[cold]
    fn widen(&mut self) {
        self.merge(widening(self.interval_ns), 0);
    }

    /// Makes the intervals hold whole totals, or else at least as long as they are.
    #[cold]
    fn fit(&mut self, totals: Intervals) {
        let most_ns = self.interval_ns.max(totals.longest_ns).saturating_mul(MOST_STRETCH);
        let common_ns = totals.common_ns.and_then(|ns| common_multiple(ns, self.interval_ns));
        let Some(common_ns) = common_ns.filter(|&ns| ns <= most_ns) else {
            while self.interval_ns < totals.longest_ns {
                self.widen();
                self.is_crowded = false;
            }
            return;
        };
        // Totals begin by Unix time, whatever the zone.
        let offset_ns = self.offset_ns.unwrap_or(0);
        let excess_ns = offset_ns - round_down(offset_ns, common_ns);
        let shift = match totals.divide(offset_ns) || excess_ns % self.interval_ns != 0 {
            true => 0,
            false => excess_ns / self.interval_ns,
        };
        if common_ns > self.interval_ns || shift != 0 {
            self.merge(common_ns / self.interval_ns, shift);
            self.is_crowded = false;
        }
    }

    /// Makes one interval of each `factor`, and moves their edges later by `shift` of the old ones.
    fn merge(&mut self, factor: i64, shift: i64) {
        let renumbered = |number: i64| number.saturating_sub(shift).div_euclid(factor);
        self.offset_ns = self.offset_ns.map(|ns| ns - shift * self.interval_ns);
        self.interval_ns *= factor;
        self.range = self.range.map(|(first, last)| (renumbered(first), renumbered(last)));
        self.positions.clear();
        (self.shrunk, self.shrunk_bytes) = (0, 0);
        let mut cells = std::mem::take(&mut self.cells);
        cells.iter_mut().for_each(|cell| cell.0.2 = renumbered(cell.0.2));
        // Each new cell is finished before the next, so that only one is large at a time.
        cells.sort_unstable_by_key(|cell| (cell.0.2, cell.0));
        let mut cells = cells.into_iter().peekable();
        while let Some((place, mut figures)) = cells.next() {
            while let Some((_, more)) = cells.next_if(|cell| cell.0 == place) {
                figures.merge(&more);
            }
            figures.tally.histogram.shrink();
            *self.cell(place) = figures;
        }
    }

    /// Intervals before `number` get few more values, so their histograms need no room to grow.
    fn shrink_before(&mut self, number: i64) {
        while let Some((_, old)) = self.cells.get_mut(self.shrunk).filter(|it| it.0.2 < number) {
            old.tally.histogram.shrink();
            self.shrunk_bytes += old.tally.histogram.buckets().count() * size_of::<(u16, u64)>();
            self.shrunk += 1;
        }
    }

    fn is_full(&self) -> bool {
        self.cells.len() > CELLS || self.shrunk_bytes > HISTOGRAM_BYTES
    }

    fn keep_to_limits(&mut self) -> anyhow::Result<()> {
        let Interval::AtMost(most) = self.wanted else {
            let advice = "choose a longer --interval, or fewer classes or groups";
            ensure!(self.cells.len() <= CELLS, "the history would pass {CELLS} rows: {advice}");
            ensure!(!self.is_full(), "the history would take too much memory: {advice}");
            return Ok(());
        };
        while self.intervals() > most as u64 && self.interval_ns < i64::MAX / 2 {
            self.widen();
            self.is_crowded = false;
        }
        while self.is_full() && self.intervals() > 2 {
            self.widen();
            self.is_crowded = true;
        }
        Ok(())
    }
}

/// How many intervals of `length_ns` make one of the next round length.
pub fn widening(length_ns: i64) -> i64 {
    let is_round = |factor: &i64| ROUND_INTERVALS.contains(&length_ns.saturating_mul(*factor));
    (2..=5).find(is_round).unwrap_or(2)
}

fn zone_offset_ns(unix_ns: i64) -> i64 {
    let time = Timestamp::from_nanosecond(unix_ns.into()).unwrap_or_default();
    i64::from(TimeZone::system().to_offset(time).seconds()) * S
}

impl View for History {
    fn wants_labels(&self) -> bool {
        self.groups.wants_labels()
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let offset_ns = *self.offset_ns.get_or_insert_with(|| zone_offset_ns(item.start_unix_ns));
        let number = item.start_unix_ns.saturating_add(offset_ns).div_euclid(self.interval_ns);
        let (first, last) = self.range.unwrap_or((number, number));
        self.range = Some((first.min(number), last.max(number)));
        let group = self.groups.of(item, catalog);
        self.cell((item.class, group, number)).add(item);
        self.shrink_before(number);
        if let Measure::Thinned { interval_ns, .. } = item.measure {
            self.totals = Intervals::with(self.totals, interval_ns);
            if let (Some(totals), Interval::AtMost(_)) = (self.uneven_totals(), self.wanted) {
                self.fit(totals);
            }
        }
        self.keep_to_limits()
    }
}
