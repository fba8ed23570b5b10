//! The labels that the slow ones have more often than the rest.

use std::collections::BTreeSet;

use arm_read::catalog::Catalog;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draws::Draws;
use super::evidence::{Contrast, LEAST_SHARE, SHOWN, is_significant};
use crate::analysis::capture::Span;
use crate::analysis::mark::Mark;

/// Two labels are one finding if each covers this fraction of the other's slow time.
const SAME: f64 = 0.9;

/// The most labels that are compared with each other.
const CANDIDATES: usize = 32;

/// So few slow ones can pass no test, and are described instead.
const FEW: usize = 5;

/// A label, host, pid or root class that the slow ones have more often than the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// A label's key, `host`, `pid` or `transaction`.
    pub key: String,
    /// Its value.
    pub value: String,
    /// The fraction of the slow ones that have it.
    pub slow_share: f64,
    /// The fraction of the rest that do.
    pub rest_share: f64,
    /// Its fraction of the slow ones' extra time.
    pub time_share: f64,
    /// Which finding it is part of, from 1. A client's user, address and process are one.
    pub rank: usize,
}

/// By rank, and within a rank the most telling first.
pub(super) fn labels(draws: &Draws<'_>, is_thinned: bool, catalog: &Catalog) -> Vec<Cluster> {
    let Draws { slow, costliest, rest, .. } = draws;
    let mut counts: FxHashMap<Mark, [usize; 3]> = FxHashMap::default();
    for (side, tops) in [slow, costliest, rest].into_iter().enumerate() {
        for mark in tops.iter().flat_map(|top| Mark::all_of(top, catalog)) {
            counts.entry(mark).or_default()[side] += 1;
        }
    }
    // Where totals merged a key's values or left them out, the rest would seem to lack them.
    let merged = counts.keys().filter(|_| is_thinned).filter_map(|mark| match mark {
        Mark::Label(key, _) if mark.is_folded(catalog) || mark.is_kept_only(catalog) => Some(*key),
        _ => None,
    });
    let merged: FxHashSet<_> = merged.collect();
    let mut found = Vec::new();
    for (mark, hits) in &counts {
        let all = Contrast { slow: (hits[0], slow.len()), rest: (hits[2], rest.len()) };
        let worst = Contrast { slow: (hits[1], costliest.len()), ..all };
        // One transaction is no pattern, however much it cost.
        let of_worst = if hits[1] > 1 { worst.surprise(LEAST_SHARE) } else { 0.0 };
        if is_significant(all.surprise(LEAST_SHARE).max(of_worst), counts.len() as f64)
            && !matches!(mark, Mark::Label(key, _) if merged.contains(key))
        {
            let ((key, value), (slow_share, rest_share)) = (mark.named(catalog), all.shares());
            let time_share = draws.time_share(|top| mark.is_on(top, catalog));
            found.push((mark, Cluster { key, value, slow_share, rest_share, time_share, rank: 0 }));
        }
    }
    let excess = |it: &Cluster| it.time_share - it.rest_share;
    found.sort_by(|(_, a), (_, b)| {
        let [x, y] = [a, b].map(|it| (it.key == "pid", it.key != "user", &it.key, &it.value));
        excess(b).total_cmp(&excess(a)).then(x.cmp(&y))
    });
    found.truncate(CANDIDATES);
    ranked(found, draws, catalog)
}

/// Gives one rank to the labels that pick out the same slow ones.
fn ranked(found: Vec<(&Mark, Cluster)>, draws: &Draws<'_>, catalog: &Catalog) -> Vec<Cluster> {
    let (mut leaders, mut clusters) = (Vec::<(&Mark, f64)>::new(), Vec::new());
    for (mark, cluster) in found {
        let is_same = |&(leader, time_share): &(&Mark, f64)| {
            let both =
                draws.time_share(|top| mark.is_on(top, catalog) && leader.is_on(top, catalog));
            // A client that connects again has several processes.
            both >= SAME * cluster.time_share
                && (both >= SAME * time_share || matches!(mark, Mark::Pid(_)))
        };
        let at = leaders.iter().position(is_same).unwrap_or_else(|| {
            leaders.push((mark, cluster.time_share));
            leaders.len() - 1
        });
        clusters.extend((at < SHOWN).then_some(Cluster { rank: at + 1, ..cluster }));
    }
    clusters.sort_by_key(|it| it.rank);
    clusters
}

/// The keys and values that all of a few slow ones have. Empty if they are more.
pub(super) fn shared(slow: &[&Span], catalog: &Catalog) -> Vec<(String, String)> {
    let Some(first) = slow.first().filter(|_| slow.len() <= FEW) else { return Vec::new() };
    let marks = Mark::all_of(first, catalog).into_iter();
    let marks = marks.filter(|it| matches!(it, Mark::Label(..)) && !it.is_folded(catalog));
    let common = marks.filter(|mark| slow.iter().all(|top| mark.is_on(top, catalog)));
    BTreeSet::from_iter(common.map(|mark| mark.named(catalog))).into_iter().collect()
}

/// The keys of these transactions that totals leave out.
pub(super) fn kept_only_keys(tops: &[&Span], catalog: &Catalog) -> BTreeSet<String> {
    let labels = tops.iter().flat_map(|top| top.labels.as_slice());
    let names = labels.map(|label| &catalog.key(label.0).name);
    names.filter(|name| catalog.is_kept_only(name)).cloned().collect()
}
