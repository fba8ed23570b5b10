//! Failures that have risen, or that are a large part of a class.
//!
//! A rise is to four times the rate at other times, both by the clock and by the count. It takes 10
//! failures and 5% of the victims' transactions. An abort, or an error that clients get all day,
//! such as a missing file, takes 25 and 20%. With no rise, it takes 20% of their transactions, or
//! 90% for such an error.

use std::collections::BTreeMap;

use arm_log::Status;
use arm_read::catalog::PathId;
use rustc_hash::FxHashSet;

use super::Evidence;
use super::parties;
use super::sample::{ENOUGH, Tree};
use super::times::{Times, best_run, length_ns};
use crate::analysis::capture::Kind;
use crate::analysis::knowledge::is_routine;
use crate::analysis::likelihood::divergence_between;
use crate::analysis::mark::Mark;

/// The fewest failures that count, and the fewest with a routine error.
const FEWEST: [f64; 2] = [10.0, 25.0];

/// The same for their fraction of their victims' transactions.
const LEAST_SHARE: [f64; 2] = [0.05, 0.2];

/// The same where they have not risen.
const STEADY_SHARE: [f64; 2] = [0.2, 0.9];

/// They must be this many times as frequent as at other times, both by the clock and by the count.
const RISE: f64 = 4.0;

/// The log-likelihood ratio that chance gives once in a million.
const SURPRISE: f64 = 14.0;

/// Failures with one error.
#[derive(Clone, Debug)]
pub(super) struct Failures<'a> {
    pub(super) error: &'a str,
    pub(super) trees: Vec<Tree<'a>>,
    pub(super) victims: Vec<Mark>,
    pub(super) period: [i64; 2],
    /// Their fraction of their victims' transactions then, and at other times if there are any.
    pub(super) share: f64,
    pub(super) usual_share: Option<f64>,
}

pub(super) fn failed(tree: &Tree<'_>) -> f64 {
    tree.weight * tree.facts.failed as f64
}

fn judge<'a>(
    error: &'a str,
    trees: Vec<Tree<'a>>,
    evidence: &Evidence<'a>,
) -> Option<Failures<'a>> {
    let catalog = evidence.catalog;
    let at = usize::from(is_routine(error));
    let all_failed: f64 = trees.iter().map(failed).sum();
    let all_ns = length_ns(evidence.span).max(1.0);
    // A burst is where they come faster than on average.
    let scores = trees.iter().map(|it| (it.stretch()[0], failed(it)));
    let [from, until] =
        best_run(scores, all_failed / all_ns).filter(|_| all_failed >= FEWEST[at])?;
    let burst = trees.iter().filter(|it| (from..=until).contains(&it.stretch()[0]));
    let burst = Times::from_iter(burst.map(Tree::stretch)).hull();

    let paths = FxHashSet::<PathId>::from_iter(trees.iter().map(|it| it.top().path));
    let during = |period: [i64; 2], is_rise: bool| {
        let times = Times::from_iter([period]);
        let inside =
            Vec::from_iter(trees.iter().copied().filter(|it| times.share_of(it.stretch()) > 0.5));
        let victims = parties::common(inside.iter().map(|it| (it.top(), failed(it))), catalog);
        let fellows = evidence.trees.iter().filter(|it| paths.contains(&it.top().path));
        let (mut theirs, mut others) = (0.0, 0.0);
        for tree in fellows {
            let share = times.share_of(tree.stretch());
            let is_theirs = victims.iter().all(|it| it.is_on(tree.top(), catalog));
            theirs += f64::from(is_theirs) * share * tree.count();
            others += (1.0 - share) * tree.count();
        }
        let count: f64 = inside.iter().map(failed).sum();
        let (share, rest) = ((count / theirs).min(1.0), all_failed - count);
        let usual_share = is_rise.then_some(rest / others);
        let stands_out = match usual_share {
            Some(usual_share) => {
                others >= 2.0 * FEWEST[0]
                    && share >= LEAST_SHARE[at].max(RISE * usual_share)
                    && count / length_ns(period)
                        >= RISE * rest / (all_ns - length_ns(period)).max(1.0)
                    && divergence_between([count, theirs.max(count)], [rest, others]) >= SURPRISE
            }
            None => share >= STEADY_SHARE[at] && count >= 2.0 * FEWEST[0],
        };
        let is_known = inside.len() as f64 >= ENOUGH || !inside.iter().any(Tree::is_estimate);
        (stands_out && is_known && count >= FEWEST[at]).then_some(Failures {
            error,
            trees: inside,
            victims,
            period,
            share,
            usual_share,
        })
    };
    let whole = Times::from_iter(trees.iter().map(Tree::stretch)).hull();
    during(burst, true).or_else(|| during(whole, true)).or_else(|| during(whole, false))
}

pub(super) fn of<'a>(evidence: &Evidence<'a>) -> Vec<Failures<'a>> {
    let key = evidence.catalog.find_key("error");
    let mut by_error: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &tree in evidence.trees.iter().filter(|it| it.facts.failed > 0 && it.facts.is_selected) {
        let (top, catalog) = (tree.top(), evidence.catalog);
        let error = key.and_then(|key| top.labels.get(key)).map(|it| &**it);
        let error = error.unwrap_or(if top.kind == Kind::Stopped(Status::Aborted) {
            "aborted"
        } else {
            ""
        });
        let application = &catalog.class(catalog.path(top.path).class).application;
        by_error.entry((application, error)).or_default().push(tree);
    }
    // An error's text may differ each time.
    let is_rare = |trees: &Vec<Tree<'_>>| trees.iter().map(failed).sum::<f64>() < FEWEST[0];
    let rare =
        Vec::from_iter(by_error.extract_if(.., |it, trees| is_rare(trees) && !is_routine(it.1)));
    for ((application, _), trees) in rare {
        by_error.entry((application, "")).or_default().extend(trees);
    }
    by_error.values_mut().for_each(|trees| trees.sort_by_key(Tree::stretch));
    by_error.into_iter().filter_map(|((_, error), trees)| judge(error, trees, evidence)).collect()
}
