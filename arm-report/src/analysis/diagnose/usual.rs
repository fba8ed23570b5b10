//! What is usual for each kind of work, even where most of it is slow.
//!
//! A transaction is slow at 12 spreads above the median, if that is also 2.5 times the median and
//! 1 ms more. If the median is itself slow by the standard of some user, client, share, host or
//! twelfth of the log, that standard holds.

use std::collections::BTreeMap;

use arm_log::histogram::middle;
use arm_read::catalog::{Catalog, PathId};
use rustc_hash::FxHashMap;

use super::parties;
use super::sample::{SLIGHT_NS, Tree};
use super::work::{FEWEST, REPEATED, Work, Works};
use crate::analysis::mark::Mark;
use crate::analysis::profile::{Part, Profile};
use crate::analysis::quantile;
use crate::analysis::states::States;

/// An exponential tail leaves one in 8,000 past this many spreads above the median.
const SPREADS: f64 = 12.0;

/// Of a rare kind, only a hang stands out.
const LONE_MEDIANS: f64 = 100.0;

/// The log's time is cut into this many periods, each of which may show what is usual.
const PERIODS: i64 = 12;

/// The usual trees that say where a kind of work spends its time.
const PROFILED: usize = 24;

/// The level of one kind of work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub(super) median_ns: f64,
    /// What lies past it is no ordinary variation.
    pub(super) fence_ns: f64,
}

impl Level {
    /// Of latencies and their counts, if they are enough.
    fn of(mut latencies: Vec<(f64, f64)>) -> Option<Self> {
        latencies.sort_by(|a, b| a.0.total_cmp(&b.0));
        let count: f64 = latencies.iter().map(|it| it.1).sum();
        let at = |fraction| Some(quantile::weighted(latencies.iter(), fraction, |it| it.1)?.0);
        let (low, median_ns, high) = (at(0.25)?, at(0.5)?, at(0.75)?);
        if count < FEWEST as f64 {
            let fence_ns = LONE_MEDIANS * median_ns.max(SLIGHT_NS as f64 * 10.0);
            return (count >= REPEATED as f64).then_some(Self { median_ns, fence_ns });
        }
        // The lower quartile still gives the spread when over a quarter are slow.
        let spread = (high - median_ns).min(2.0 * (median_ns - low));
        Some(Self { median_ns, fence_ns: (median_ns + SPREADS * spread).max(2.5 * median_ns) })
    }

    fn times(self, factor: f64) -> Self {
        Self { median_ns: self.median_ns * factor, fence_ns: self.fence_ns * factor }
    }

    fn lowest(levels: impl Iterator<Item = Self>) -> Option<Self> {
        levels.min_by(|a, b| a.fence_ns.total_cmp(&b.fence_ns))
    }
}

/// The time and the calls of one tree in each place.
pub(super) type Places = BTreeMap<(PathId, Part), [f64; 2]>;

#[derive(Clone, Debug)]
pub(super) struct Usual {
    pub(super) level: Level,
    pub(super) places: Places,
}

/// Where one transaction of `tree` spends its time.
pub(super) fn profile(tree: &Tree<'_>, states: &States, catalog: &Catalog) -> Profile {
    if tree.top().is_fold() {
        return Profile::of_totals(&tree.facts.totals, tree.top().count().max(1), catalog);
    }
    let mut profile = Profile::default();
    profile.add_tree(tree.capture, 1.0, states, catalog);
    profile
}

/// That of all of `work`, unless some peer or period shows that its typical transaction is slow.
fn own_level(work: &Work, trees: &[&Tree<'_>], catalog: &Catalog) -> Option<Level> {
    let buckets = work.latencies.buckets().map(|(it, count)| (middle(it) as f64, count as f64));
    let all = Level::of(buckets.collect())?;
    let (Some(first), Some(last)) = (trees.first(), trees.last()) else { return Some(all) };
    if all.median_ns < SLIGHT_NS as f64 {
        return Some(all);
    }
    let period_ns = last.stretch()[0].saturating_sub(first.stretch()[0]) / PERIODS + 1;
    let mut parts: FxHashMap<Result<Mark, i64>, Vec<(f64, f64)>> = FxHashMap::default();
    for tree in trees {
        let period = tree.stretch()[0].saturating_sub(first.stretch()[0]) / period_ns;
        let peers = parties::of(tree.top(), catalog).filter(|it| parties::is_peer(it, catalog));
        for part in peers.map(Ok).chain([Err(period)]) {
            let latencies = tree.facts.latencies.iter();
            let weighted = latencies.map(|&(ns, count)| (ns as f64, tree.weight * count as f64));
            parts.entry(part).or_default().extend(weighted);
        }
    }
    let is_large = |it: &Vec<(f64, f64)>| {
        it.iter().map(|it| it.1).sum::<f64>() >= (work.count as f64 / 50.0).max(2.0 * FEWEST as f64)
    };
    let levels = parts.into_values().filter(is_large).filter_map(Level::of);
    Level::lowest(levels.filter(|it| it.fence_ns < all.median_ns)).or(Some(all))
}

fn places(level: Level, trees: &[&Tree<'_>], catalog: &Catalog) -> Places {
    let is_usual = |tree: &&&Tree<'_>| tree.latency_ns() / tree.count() <= 2.0 * level.median_ns;
    let usual = Vec::from_iter(trees.iter().filter(is_usual));
    let chosen = usual.iter().step_by(usual.len().div_ceil(PROFILED).max(1));
    let (mut places, share) = (Places::new(), 1.0 / chosen.len() as f64);
    for tree in chosen {
        for (place, ns, calls, _) in profile(tree, &States::default(), catalog).places() {
            let mean = places.entry(place).or_default();
            *mean = [mean[0] + share * ns, mean[1] + share * calls];
        }
    }
    places
}

/// By the id of the work.
pub(super) fn of(works: &Works, trees: &[Tree<'_>], catalog: &Catalog) -> Vec<Option<Usual>> {
    let mut good = vec![Vec::new(); works.all.len()];
    trees.iter().filter(|it| it.facts.failed == 0).for_each(|it| good[it.facts.work].push(it));
    let own = works.all.iter().zip(&good).map(|(work, trees)| own_level(work, trees, catalog));
    let own = Vec::from_iter(own);
    let usual = |(id, work): (usize, &Work)| {
        // A size excuses no more than its proportion.
        let scaled = works.siblings(work).filter(|&other| other != id).filter_map(|other| {
            let bands = work.band.saturating_sub(works.all[other].band);
            let level = own[other].filter(|_| works.all[other].count >= FEWEST)?;
            Some(level.times(2.0 * 4f64.powi(bands.into())))
        });
        let is_clear = |it: &Level| {
            work.count < FEWEST || own[id].is_none_or(|own| it.fence_ns < own.median_ns)
        };
        let level = Level::lowest(scaled.filter(is_clear)).or(own[id])?;
        // One with no usual tree of its own spends its time as another size does.
        let each = [id].into_iter().chain(works.siblings(work));
        let places = each.map(|id| places(level, &good[id], catalog)).find(|it| !it.is_empty());
        Some(Usual { level, places: places.unwrap_or_default() })
    };
    works.all.iter().enumerate().map(usual).collect()
}
