//! Who was busy when, and who was busier than usual during the slow ones.
//!
//! Activity is work done, not time spent: each root counts once, spread evenly over its duration.
//! So a flood shows, and so does one long job, but fellow victims who merely wait do not.
//!
//! Slow moments are compared with equally long ones at which other transactions arrived, clear of
//! the slow ones where enough are. Overlapping slow ones count as one moment, and a transaction's
//! own labels and class are not its neighbours. Bursts are cut down to a level that their client
//! often keeps up, so that its quick requests do not hide its long ones. A class that stays open by
//! design, such as `smb2.change_notify`, is no neighbour.

use arm_read::catalog::{Catalog, KeyId};
use arm_read::stream::{Item, Measure};
use rustc_hash::FxHashMap;

use super::draws::Draws;
use super::evidence::{Contrast, LEAST_SHARE, SHOWN, is_significant};
use crate::analysis::capture::Span;
use crate::analysis::mark::Mark;

/// Past this many cells, the bins of time double in width.
const CELLS: usize = 220_000;

/// The most labels and classes that are followed, and the most values of one key.
const ACTORS: usize = 16_384;
const VALUES: usize = 4096;

/// Longer labels name no client or user, and would take much memory.
const LABEL_BYTES: usize = 256;

/// About the most slow moments, and the most others, that are looked at.
const MOMENTS: usize = 500;

/// Less work than this is the residue of rounding.
const NO_WORK: f64 = 1e-6;

/// A label or a class of roots that was unusually busy during the slow ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbour {
    /// A label's key, or `transaction`.
    pub key: String,
    /// Its value.
    pub value: String,
    /// The fraction of slow moments at which it ran at over twice its usual rate.
    pub slow_share: f64,
    /// The same for other moments.
    pub rest_share: f64,
    /// Its transactions in a second, at slow moments.
    pub slow_per_second: f64,
    /// The same at other moments.
    pub rest_per_second: f64,
}

impl Neighbour {
    /// Whether the two were busy alike, as a user is with the class that only it runs.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.slow_share, self.rest_share) == (other.slow_share, other.rest_share)
            && (self.slow_per_second - other.slow_per_second).abs() <= self.slow_per_second / 100.0
    }
}

/// The mean of each side's rates, with bursts cut down to a level that the actor often keeps up.
/// The few quick requests with which a client connects would otherwise outweigh its long writes.
fn steady_rates(slow: &[f64], rest: &[f64]) -> [f64; 2] {
    let quantile = |mut rates: Vec<f64>, tenths: usize| {
        rates.sort_by(f64::total_cmp);
        rates.get(rates.len() * tenths / 10).copied().unwrap_or(0.0)
    };
    let working = slow.iter().copied().filter(|&rate| rate > 0.0).collect();
    let level = quantile(working, 5).max(quantile(rest.to_vec(), 9));
    [slow, rest]
        .map(|it| it.iter().map(|rate| rate.min(level)).sum::<f64>() / it.len().max(1) as f64)
}

/// One actor in one bin.
#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    /// Work in this bin, besides that of long transactions which began before it.
    work: f64,
    /// The change, from the next bin on, in the work that those do in each bin.
    step: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Activity {
    actors: FxHashMap<Mark, u32>,
    values: FxHashMap<KeyId, usize>,
    cells: FxHashMap<(u32, i64), Cell>,
    /// How often the bins have doubled from 65 µs.
    doublings: u32,
}

impl Activity {
    fn shift(&self) -> u32 {
        16 + self.doublings
    }

    pub(super) fn add(&mut self, root: &Item<'_>) {
        let (work, length_ns) = match root.measure {
            Measure::Finished(finished) => (1.0, finished.duration_ns),
            Measure::Thinned { tally, span_ns, .. } => (tally.count as f64, span_ns),
            Measure::Unfinished { .. } => return,
        };
        let (start, shift) = (root.start_unix_ns, self.shift());
        let end = start.saturating_add_unsigned(length_ns);
        let (first, last) = (start >> shift, end >> shift);
        let width = (1u64 << shift) as f64;
        let left_in_bin = |ns: i64| 1.0 - (ns & ((1 << shift) - 1)) as f64 / width;
        let labels = root.labels.as_slice().iter().filter(|it| it.1.len() <= LABEL_BYTES);
        for mark in labels.map(|it| Mark::Label(it.0, it.1.clone())).chain([Mark::Root(root.class)])
        {
            let Some(actor) = self.actor(mark) else { continue };
            if first == last {
                self.cells.entry((actor, first)).or_default().work += work;
                continue;
            }
            let per_bin = work * width / length_ns as f64;
            for (bin, ns, step) in [(first, start, per_bin), (last, end, -per_bin)] {
                let cell = self.cells.entry((actor, bin)).or_default();
                cell.work += step * left_in_bin(ns);
                cell.step += step;
            }
        }
        while self.cells.len() > CELLS && self.shift() < 62 {
            self.coarsen();
        }
    }

    fn actor(&mut self, mark: Mark) -> Option<u32> {
        if let Some(&actor) = self.actors.get(&mark) {
            return Some(actor);
        }
        let actor = (self.actors.len() < ACTORS).then_some(self.actors.len() as u32)?;
        if let Mark::Label(key, _) = mark {
            *Some(self.values.entry(key).or_default()).filter(|values| **values < VALUES)? += 1;
        }
        self.actors.insert(mark, actor);
        Some(actor)
    }

    fn coarsen(&mut self) {
        self.doublings += 1;
        for ((actor, bin), old) in std::mem::take(&mut self.cells) {
            let cell = self.cells.entry((actor, bin >> 1)).or_default();
            cell.work += old.work + if bin & 1 == 0 { old.step } else { 0.0 };
            cell.step += 2.0 * old.step;
        }
    }

    pub(super) fn timelines(&self) -> Timelines<'_> {
        let mut cells: Vec<_> = self.cells.iter().collect();
        cells.sort_unstable_by_key(|cell| cell.0);
        let mut points: Vec<Vec<Point>> = vec![Vec::new(); self.actors.len()];
        for (&(actor, bin), cell) in cells {
            let line = &mut points[actor as usize];
            let (before, level) = line.last().map_or((0.0, 0.0), |it| (it.until(bin), it.level));
            line.push(Point { bin, before, work: level + cell.work, level: level + cell.step });
        }
        Timelines { activity: self, points }
    }
}

/// A bin in which something began or ended.
#[derive(Clone, Copy, Debug)]
struct Point {
    bin: i64,
    /// All work before it.
    before: f64,
    work: f64,
    /// The work in each following bin, up to the next point.
    level: f64,
}

impl Point {
    /// All work before the later `bin`.
    fn until(&self, bin: i64) -> f64 {
        self.before + self.work + self.level * (bin - self.bin - 1) as f64
    }
}

/// Each actor's work up to any time.
pub(super) struct Timelines<'a> {
    activity: &'a Activity,
    points: Vec<Vec<Point>>,
}

/// The bins around one transaction, and the actors that it belongs to itself.
struct Moment {
    bins: (i64, i64),
    own: Vec<u32>,
}

impl Timelines<'_> {
    /// Those of the costliest come first. Moments are at least `grain_ns` long.
    pub(super) fn neighbours(
        &self,
        draws: &Draws<'_>,
        grain_ns: i64,
        catalog: &Catalog,
    ) -> Vec<Neighbour> {
        let [all, mut found] = [&draws.slow, &draws.costliest]
            .map(|slow| self.search(slow, &draws.rest, grain_ns, catalog));
        found.retain(|new| all.iter().all(|it| (&it.key, &it.value) != (&new.key, &new.value)));
        found.extend(all);
        found
            .chunk_by(Neighbour::is_same)
            .take(SHOWN)
            .flat_map(|same| same.iter().take(SHOWN))
            .cloned()
            .collect()
    }

    fn search(
        &self,
        slow: &[&Span],
        rest: &[&Span],
        grain_ns: i64,
        catalog: &Catalog,
    ) -> Vec<Neighbour> {
        if slow.is_empty() {
            return Vec::new();
        }
        let [slow, rest] = self.moments(slow, rest, grain_ns, catalog);
        let mut found = Vec::new();
        for (mark, &actor) in &self.activity.actors {
            // A label that only slow trees have would seem busy just when others are slow.
            if grain_ns > 0 && (mark.is_kept_only(catalog) || mark.is_folded(catalog)) {
                continue;
            }
            let slow = self.rates(actor, &slow);
            if slow.iter().all(|&rate| rate == 0.0) {
                continue;
            }
            let rest = self.rates(actor, &rest);
            let [slow_per_second, rest_per_second] =
                [&slow, &rest].map(|rates| rates.iter().sum::<f64>() / rates.len().max(1) as f64);
            let [steady, usual] = steady_rates(&slow, &rest);
            let busy = |rates: &[f64]| {
                (rates.iter().filter(|&&rate| rate > 2.0 * usual).count(), rates.len())
            };
            let contrast = Contrast { slow: busy(&slow), rest: busy(&rest) };
            let surprise = contrast.surprise(LEAST_SHARE);
            if steady > 2.0 * usual && is_significant(surprise, self.points.len() as f64) {
                let ((key, value), (slow_share, rest_share)) =
                    (mark.named(catalog), contrast.shares());
                let it = Neighbour {
                    key,
                    value,
                    slow_share,
                    rest_share,
                    slow_per_second,
                    rest_per_second,
                };
                found.push((surprise, it));
            }
        }
        found.sort_by(|(a, x), (b, y)| {
            b.total_cmp(a).then((&x.key, &x.value).cmp(&(&y.key, &y.value)))
        });
        found.into_iter().map(|it| it.1).collect()
    }

    /// Slow moments that do not overlap, since one stall with many victims is one piece of
    /// evidence; and moments of the same lengths at which other transactions arrived.
    fn moments(
        &self,
        slow: &[&Span],
        rest: &[&Span],
        grain_ns: i64,
        catalog: &Catalog,
    ) -> [Vec<Moment>; 2] {
        let shift = self.activity.shift();
        let first_bin = |top: &Span| top.arrival_unix_ns().saturating_sub(grain_ns / 2) >> shift;
        let moment = |top: &Span, bins| {
            let marks = Mark::all_of(top, catalog);
            Moment {
                bins,
                own: marks.iter().filter_map(|it| self.activity.actors.get(it).copied()).collect(),
            }
        };
        let mut apart: Vec<Moment> = Vec::new();
        for top in slow.iter().step_by(slow.len().div_ceil(MOMENTS).max(1)) {
            if apart.last().is_none_or(|last| last.bins.1 <= first_bin(top)) {
                let end = (top.end_unix_ns.saturating_add(grain_ns / 2) >> shift) + 1;
                apart.push(moment(top, (first_bin(top), end)));
            }
        }
        let lengths = apart.iter().map(|it| it.bins.1 - it.bins.0).cycle();
        let others = rest.iter().step_by(rest.len().div_ceil(2 * MOMENTS).max(1)).zip(lengths);
        let mut others: Vec<_> = others
            .map(|(top, length)| moment(top, (first_bin(top), first_bin(top) + length)))
            .collect();
        // A moment that runs into a slow one would show the same culprit, and so excuse it.
        let is_clear = |other: &Moment| {
            let next = apart.get(apart.partition_point(|it| it.bins.1 <= other.bins.0));
            next.is_none_or(|next| other.bins.1 <= next.bins.0)
        };
        if others.iter().filter(|it| is_clear(it)).count() >= others.len() / 4 {
            others.retain(is_clear);
        }
        [apart, others]
    }

    /// The actor's work in a second, at each of the moments that are not its own.
    fn rates(&self, actor: u32, moments: &[Moment]) -> Vec<f64> {
        let line = &self.points[actor as usize];
        let until = |bin| {
            let earlier = &line[..line.partition_point(|point| point.bin < bin)];
            earlier.last().map_or(0.0, |point| point.until(bin))
        };
        let bin_seconds = (1u64 << self.activity.shift()) as f64 / 1e9;
        let rate = |&Moment { bins: (first, end), .. }| match until(end) - until(first) {
            ..NO_WORK => 0.0,
            work => work / ((end - first) as f64 * bin_seconds),
        };
        moments.iter().filter(|it| !it.own.contains(&actor)).map(rate).collect()
    }
}
