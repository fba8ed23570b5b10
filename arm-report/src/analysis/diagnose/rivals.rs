//! Who kept the server busy: in a flood, or whenever others were slow.
//!
//! Load is the time that somebody's transactions would usually take. So fellow victims, who only
//! wait, have little.
//!
//! A rival has one in flight for 40% of the slow moments, three times as much as otherwise. A flood
//! is such a burst with three times the load of all others, while those take 1.5 times as long as
//! at other times.

use rustc_hash::FxHashMap;

use super::Evidence;
use super::causes::{Cause, extra_ns};
use super::delay::Delay;
use super::parties;
use super::sample::{ENOUGH, Tree};
use super::times::{Times, length_ns};
use crate::analysis::mark::Mark;

/// The parties with the most load are looked at.
const PARTIES: usize = 16;

/// Time is cut into this many bins, unless they would be shorter than that.
const BINS: i64 = 2000;
const BIN_NS: i64 = 100_000_000;

/// A culprit has a transaction in flight for at least this fraction of the time.
const BUSY: f64 = 0.4;

/// And it has this many times the load of all others, and that which it has at other times.
const STANDS_OUT: f64 = 3.0;

/// Fewer transactions are a job, and a shorter burst is chance.
const FEWEST: f64 = 20.0;
const SHORTEST_NS: f64 = 300e6;

/// What is no burst has nothing to be compared with.
const LONGEST_SHARE: f64 = 0.85;

/// The others must take this many times as long as they do at other times, and lose that much.
const HARM: f64 = 1.5;
const HARM_NS: f64 = 100e6;

/// One party's burst of load, which slows the others.
#[derive(Clone, Debug)]
pub(super) struct Flood<'a> {
    /// What names that party.
    pub(super) names: Vec<Mark>,
    pub(super) times: Times,
    /// Its transactions meanwhile.
    pub(super) count: f64,
    /// Those of the others that took longer than usual.
    pub(super) delays: Vec<Delay<'a>>,
}

/// Each sampled tree with its load.
pub(super) struct Loads<'a, 'e> {
    evidence: &'e Evidence<'a>,
    trees: Vec<(Tree<'a>, f64)>,
    parties: Vec<Mark>,
}

impl<'a, 'e> Loads<'a, 'e> {
    /// `extras_ns` is each tree's time beyond the usual, if it is slow.
    pub(super) fn new(evidence: &'e Evidence<'a>, extras_ns: impl Iterator<Item = f64>) -> Self {
        let load = |(&tree, extra_ns): (&Tree<'a>, f64)| {
            let running_ns = tree.weight * tree.top().duration_ns as f64;
            (tree, (tree.latency_ns() - extra_ns).clamp(0.0, running_ns))
        };
        let trees = Vec::from_iter(evidence.trees.iter().zip(extras_ns).map(load));
        let mut loads: FxHashMap<Mark, f64> = FxHashMap::default();
        for (tree, ns) in &trees {
            let marks = parties::of(tree.top(), evidence.catalog);
            marks.for_each(|mark| *loads.entry(mark).or_default() += ns);
        }
        let mut loads =
            Vec::from_iter(loads.into_iter().filter(|it| !matches!(it.0, Mark::Host(_))));
        loads.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let mut parties = Vec::from_iter(loads.into_iter().take(PARTIES).map(|it| it.0));
        parties
            .sort_by_key(|it| (parties::rank(it, evidence.catalog), matches!(it, Mark::Root(_))));
        Self { evidence, trees, parties }
    }

    fn of<'s>(
        &'s self,
        party: &'s Mark,
        is_its: bool,
    ) -> impl Iterator<Item = &'s (Tree<'a>, f64)> {
        let catalog = self.evidence.catalog;
        self.trees.iter().filter(move |it| party.is_on(it.0.top(), catalog) == is_its)
    }

    /// The sum of `measure` over the trees of `party`, inside `times` and outside.
    fn split(&self, party: &Mark, times: &Times, measure: fn(&(Tree<'_>, f64)) -> f64) -> [f64; 2] {
        self.of(party, true).fold([0.0; 2], |[inside, outside], it| {
            let share = times.share_of(it.0.stretch());
            [inside + share * measure(it), outside + (1.0 - share) * measure(it)]
        })
    }

    /// Whether such sums are far denser inside `times`.
    fn is_burst(&self, [inside, outside]: [f64; 2], times: &Times) -> bool {
        let (inside_ns, all_ns) = (times.length_ns(), length_ns(self.evidence.span));
        inside_ns <= LONGEST_SHARE * all_ns
            && inside / inside_ns >= STANDS_OUT * outside / (all_ns - inside_ns)
    }

    /// What the load of `party` in `times` has in common, and those who suffer do not.
    fn names(&self, party: &Mark, times: &Times, victims: &[Delay<'_>]) -> Vec<Mark> {
        let tops =
            self.of(party, true).map(|(it, ns)| (it.top(), ns * times.share_of(it.stretch())));
        let mut names = parties::common(tops, self.evidence.catalog);
        names.retain(|name| name == party || !self.suffers(name, victims));
        names
    }

    fn suffers(&self, party: &Mark, delays: &[Delay<'_>]) -> bool {
        let sign = |it: &Delay<'_>| {
            if party.is_on(it.tree.top(), self.evidence.catalog) { 1.0 } else { -1.0 }
        };
        delays.iter().map(|it| sign(it) * it.extra_ns).sum::<f64>() > 0.0
    }

    /// Who is busy just when the delays of `cause` happen.
    pub(super) fn rival(&self, cause: &Cause<'_>) -> Option<Vec<Mark>> {
        let (times, near) = (cause.times(), cause.times().widened(BIN_NS));
        let is_rival = |party: &&Mark| {
            let load = self.split(party, &times, |it| it.1);
            let [near, far] = self.split(party, &near, |it| it.1);
            // Once or twice may be chance, unless it does little at any other time.
            (times.count() >= 3 || near >= far)
                && load[0] >= BUSY * times.length_ns()
                && self.is_burst(load, &times)
                && self.split(party, &times, |it| if it.0.is_estimate() { 1.0 } else { ENOUGH })[0]
                    >= ENOUGH / 2.0
                && !self.suffers(party, &cause.delays)
        };
        let party = self.parties.iter().find(is_rival)?;
        Some(self.names(party, &times, &cause.delays))
    }

    /// The times at which `party` has most of a large load.
    fn bursts(&self, party: &Mark) -> Times {
        let [first, last] = self.evidence.span;
        let bin_ns = (last.saturating_sub(first) / BINS + 1).max(BIN_NS);
        let bin_of = |ns: i64| (ns.clamp(first, last).saturating_sub(first) / bin_ns) as usize;
        let [own, others] = [true, false].map(|is_its| {
            // Each bin's change from the one before.
            let mut steps = vec![0.0; bin_of(last) + 2];
            for (tree, ns) in self.of(party, is_its) {
                let [from, until] = tree.stretch().map(bin_of);
                let each = ns / (until.saturating_sub(from) + 1) as f64 / bin_ns as f64;
                let each =
                    if is_its && tree.is_estimate() { each.min(BUSY / ENOUGH) } else { each };
                (steps[from], steps[until + 1]) = (steps[from] + each, steps[until + 1] - each);
            }
            Vec::from_iter(steps.into_iter().scan(0.0, |sum, step| {
                *sum += step;
                Some(*sum)
            }))
        });
        let busy = (0..own.len()).filter(|&at| own[at] >= BUSY.max(STANDS_OUT * others[at]));
        let edge = |at: usize| first.saturating_add(bin_ns.saturating_mul(at as i64));
        let busy = Vec::from_iter(busy);
        let runs =
            busy.chunk_by(|a, b| b - a <= 2).map(|it| [edge(it[0]), edge(it[it.len() - 1] + 1)]);
        runs.filter(|&run| length_ns(run) >= SHORTEST_NS).collect()
    }

    fn flood_of(&self, party: &Mark) -> Option<Flood<'a>> {
        let times = self.bursts(party);
        let count = self.split(party, &times, |it| it.0.count());
        if count[0] < FEWEST || !self.is_burst(count, &times) {
            return None;
        }
        let near = times.widened(2 * BIN_NS);
        // The others' time, and what it would usually be, outside and inside.
        let (mut sums, mut delays) = ([[0.0; 2]; 2], Vec::new());
        for (tree, _) in self.of(party, false) {
            let Some(usual) = &self.evidence.usual[tree.facts.work] else { continue };
            let share = times.share_of(tree.stretch());
            // Its queue builds up before, and drains after.
            if share < 0.25 && near.share_of(tree.stretch()) > 0.0 {
                continue;
            }
            let delay = (share >= 0.25).then(|| Delay::of(*tree, self.evidence)).flatten();
            if delay.as_ref().is_none_or(Delay::may_be_crowded_out) {
                let sum = &mut sums[usize::from(share >= 0.25)];
                *sum = [sum[0] + tree.latency_ns(), sum[1] + tree.count() * usual.level.median_ns];
                delays.extend(delay.filter(|_| tree.facts.is_selected));
            }
        }
        let [outside, inside] = sums.map(|[ns, usual_ns]| ns / usual_ns);
        let lost_ns = (sums[1][0] - outside * sums[1][1]).min(extra_ns(&delays));
        (inside >= HARM * outside && lost_ns >= HARM_NS).then(|| {
            let names = self.names(party, &times, &delays);
            Flood { names, count: count[0], times, delays }
        })
    }

    /// Each under its best name.
    pub(super) fn floods(&self) -> Vec<Flood<'a>> {
        let mut floods: Vec<Flood<'a>> = Vec::new();
        for flood in self.parties.iter().filter_map(|party| self.flood_of(party)) {
            let overlaps =
                |it: &Flood<'_>| it.times.shared_ns(&flood.times) >= flood.times.length_ns() / 2.0;
            if !floods.iter().any(overlaps) {
                floods.push(flood);
            }
        }
        floods
    }
}
