//! The labels and the periods that the slow ones crowd into.

use std::collections::BTreeSet;

use arm_read::catalog::Catalog;
use arm_read::intervals::{DEFAULT_NS, round_down};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{Contrast, Mark, is_significant};
use crate::analysis::capture::Span;

/// The most findings of each kind.
pub(super) const SHOWN: usize = 3;

/// A finding covers at least this fraction of the slow ones.
pub(super) const LEAST_SHARE: f64 = 0.2;

/// A period's ends are sought among so many of the slow ones.
const EDGES: usize = 400;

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
}

/// A stretch of time with more than its share of the slow ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Period {
    /// The first slow arrival.
    pub from_unix_ns: i64,
    /// The last.
    pub until_unix_ns: i64,
    /// The fraction of the slow ones that arrived in it.
    pub slow_share: f64,
    /// The fraction of the rest that did.
    pub rest_share: f64,
}

pub(super) fn labels(
    slow: &[&Span],
    rest: &[&Span],
    is_thinned: bool,
    catalog: &Catalog,
) -> Vec<Cluster> {
    let mut counts: FxHashMap<Mark, [usize; 2]> = FxHashMap::default();
    for (side, tops) in [slow, rest].into_iter().enumerate() {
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
        let contrast = Contrast { slow: (hits[0], slow.len()), rest: (hits[1], rest.len()) };
        let surprise = contrast.surprise(LEAST_SHARE);
        if is_significant(surprise, counts.len() as f64)
            && !matches!(mark, Mark::Label(key, _) if merged.contains(key))
        {
            let ((key, value), (slow_share, rest_share)) = (mark.named(catalog), contrast.shares());
            found.push((surprise, Cluster { key, value, slow_share, rest_share }));
        }
    }
    found
        .sort_by(|(a, x), (b, y)| b.total_cmp(a).then((&x.key, &x.value).cmp(&(&y.key, &y.value))));
    found.into_iter().take(SHOWN).map(|it| it.1).collect()
}

/// The keys of these transactions that totals leave out.
pub(super) fn kept_only_keys(tops: &[&Span], catalog: &Catalog) -> BTreeSet<String> {
    let labels = tops.iter().flat_map(|top| top.labels.as_slice());
    let names = labels.map(|label| &catalog.key(label.0).name);
    names.filter(|name| catalog.is_kept_only(name)).cloned().collect()
}

/// The first and the last time of the rest that may really be `ns`.
fn blurred(ns: i64, grain_ns: i64) -> (i64, i64) {
    if grain_ns <= DEFAULT_NS {
        return (ns.saturating_sub(grain_ns / 2), ns.saturating_add(grain_ns / 2));
    }
    // A long interval may have had nearly all of its work in one burst, anywhere in it.
    let first = round_down(ns, grain_ns);
    (first, first.saturating_add(grain_ns - 1))
}

/// Both draws are in order of arrival. The times of the rest may be off by `grain_ns`.
pub(super) fn periods(slow: &[&Span], rest: &[&Span], grain_ns: i64) -> Vec<Period> {
    let [mut slow, mut rest] =
        [slow, rest].map(|tops| tops.iter().map(|top| top.arrival_unix_ns()).collect::<Vec<_>>());
    let (all_slow, all_rest) = (slow.len(), rest.len());
    let mut periods = Vec::new();
    while periods.len() < SHOWN && !slow.is_empty() {
        let edges = (0..slow.len() - 1).step_by(slow.len().div_ceil(EDGES)).chain([slow.len() - 1]);
        let edges: Vec<(usize, usize, usize)> = edges
            .map(|at| {
                let (first, last) = blurred(slow[at], grain_ns);
                (at, rest.partition_point(|&ns| ns < first), rest.partition_point(|&ns| ns <= last))
            })
            .collect();
        let least_share = LEAST_SHARE * all_slow as f64 / slow.len() as f64;
        let pairs =
            edges.iter().enumerate().flat_map(|(at, a)| edges[at..].iter().map(move |b| (a, b)));
        let scored = pairs.map(|(first, last)| {
            let (ours, others) = (first.0..last.0 + 1, first.1..last.2);
            let contrast =
                Contrast { slow: (ours.len(), slow.len()), rest: (others.len(), rest.len()) };
            (contrast.surprise(least_share), ours, others)
        });
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
        let tried = (slow.len() as f64).powi(2);
        let Some((_, ours, others)) =
            best.filter(|it| it.1.len() > 2 && is_significant(it.0, tried))
        else {
            break;
        };
        periods.push(Period {
            from_unix_ns: slow[ours.start],
            until_unix_ns: slow[ours.end - 1],
            slow_share: ours.len() as f64 / all_slow as f64,
            rest_share: others.len() as f64 / all_rest as f64,
        });
        slow.drain(ours);
        rest.drain(others);
    }
    periods.sort_by_key(|period| period.from_unix_ns);
    periods
}
