//! The stretches of time that the slow ones crowd into.

use arm_read::intervals::{DEFAULT_NS, round_down};

use super::draws::Draws;
use super::evidence::{Contrast, LEAST_SHARE, SHOWN, is_significant};
use crate::analysis::capture::Span;

/// A period's ends are sought among so many of the slow ones.
const EDGES: usize = 400;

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
    /// Its fraction of the slow ones' extra time.
    pub time_share: f64,
}

/// In order of time. The times of the rest may be off by `grain_ns`.
pub(super) fn periods(draws: &Draws<'_>, grain_ns: i64) -> Vec<Period> {
    let mut periods = search(&draws.slow, &draws.rest, grain_ns);
    for period in search(&draws.costliest, &draws.rest, grain_ns) {
        let span = period.from_unix_ns..=period.until_unix_ns;
        let is_apart =
            |it: &Period| it.until_unix_ns < *span.start() || it.from_unix_ns > *span.end();
        if periods.len() < SHOWN && periods.iter().all(is_apart) {
            let within = draws.slow.iter().filter(|top| span.contains(&top.arrival_unix_ns()));
            periods.push(Period {
                slow_share: within.count() as f64 / draws.slow.len() as f64,
                ..period
            });
        }
    }
    for period in &mut periods {
        let span = period.from_unix_ns..=period.until_unix_ns;
        period.time_share = draws.time_share(|top| span.contains(&top.arrival_unix_ns()));
    }
    periods.sort_by_key(|it| it.from_unix_ns);
    periods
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

fn search(slow: &[&Span], rest: &[&Span], grain_ns: i64) -> Vec<Period> {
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
            time_share: 0.0,
        });
        slow.drain(ours);
        rest.drain(others);
    }
    periods
}
