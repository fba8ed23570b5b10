//! Where the slow ones' extra time goes.
//!
//! Each nanosecond of a tree's latency is given to one place: the deepest on its critical path.
//! ```text
//! request  ..|==========|   queue wait 2, self 3
//! a           ====          1: the rest is hidden behind b
//! b            ======       6
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arm_read::catalog::{Catalog, PathId};
use rustc_hash::FxHashMap;

use super::sample::Sample;
use super::split::{Explanation, Split};
use super::tail::Tail;
use crate::analysis::capture::{Capture, Captures};
use crate::analysis::states::States;

/// A cause is listed from this fraction of the extra time on, and stands out from that one.
const LISTED: f64 = 0.01;
const STANDS_OUT: f64 = 0.1;

/// So many times its usual time is no ordinary variation: an exponential tail gives about 8.
const FAR_OFF: f64 = 20.0;

/// With so many watched trees, the others are taken to be like them.
const TYPICAL_TREES: usize = 5;

/// Which of a transaction's own times is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Time in no child, and not blocked.
    Own,
    /// Its `wait_ns`.
    Wait,
    /// Its `blocked_ns`.
    Blocked,
}

/// One place where the slow ones spend more than the usual ones. Figures are means for one tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// The names from the class itself down to the place, joined by `;`.
    pub path: String,
    /// Which of its times.
    pub part: Part,
    /// What the thread was doing in this share of that time, where the watcher saw it.
    pub state: Option<Explanation>,
    /// The time there in a slow one.
    pub slow_ns: f64,
    /// The time there in a usual one.
    pub usual_ns: f64,
    /// The calls of that path in a slow one.
    pub slow_calls: f64,
    /// The calls of that path in a usual one.
    pub usual_calls: f64,
    /// Its fraction of all extra time.
    pub share: f64,
    /// Whether it is a finding, and not just a part of ordinary variation.
    pub stands_out: bool,
}

impl Cause {
    /// The slow ones' extra time there.
    pub fn extra_ns(&self) -> f64 {
        self.slow_ns - self.usual_ns
    }

    /// Whether the place is below the class itself.
    pub fn is_child(&self) -> bool {
        self.path.contains(';')
    }

    /// Whether the number of calls grew by a larger factor than the time of each.
    pub fn is_more_calls(&self) -> bool {
        self.usual_ns == 0.0 && self.usual_calls == 0.0
            || (self.slow_calls / self.usual_calls).powi(2) > self.slow_ns / self.usual_ns
    }
}

/// The time in one part of one path.
#[derive(Clone, Default)]
struct Spent {
    ns: f64,
    calls: f64,
    /// The time in those trees that ran while the watcher did, and their number.
    watched_ns: f64,
    watched_trees: usize,
    split: Split,
}

/// Weighted sums over trees.
#[derive(Default)]
struct Profile {
    trees: f64,
    watched_trees: f64,
    times: BTreeMap<(PathId, Part), Spent>,
    calls: BTreeMap<PathId, f64>,
}

impl Profile {
    fn add(&mut self, path: PathId, part: Part, ns: f64) -> &mut Spent {
        let spent = self.times.entry((path, part)).or_default();
        spent.ns += ns;
        spent
    }

    fn add_tree(&mut self, capture: &Capture, weight: f64, states: &States) {
        let (spans, is_watched) = (&capture.spans, states.were_watching(&capture.spans[0]));
        self.trees += weight;
        self.watched_trees += if is_watched { weight } else { 0.0 };
        let mut met = BTreeSet::new();
        // The stretch of time that each single span answers for, and the scale of each fold.
        let mut windows = vec![(0, 0); spans.len()];
        let mut scales = vec![1.0; spans.len()];
        windows[0] = (spans[0].arrival_unix_ns(), spans[0].end_unix_ns);
        for ((at, span), children) in spans.iter().enumerate().zip(capture.children()) {
            *self.calls.entry(span.path).or_default() += weight * span.count() as f64;
            let (folds, mut singles): (Vec<_>, Vec<_>) =
                children.into_iter().partition(|&child| spans[child].is_fold());
            let ((from, until), scale) = (windows[at], scales[at]);
            let start = span.start_unix_ns.clamp(from, until);
            let (wait_ns, mut own_ns) = match span.is_fold() {
                true => (span.wait_ns.unwrap_or(0) as f64 * scale, span.duration_ns as f64 * scale),
                false => (start.abs_diff(from) as f64, until.abs_diff(start) as f64),
            };
            // Backwards from the stop. A child that outlasts its parent was not waited for.
            singles.sort_by_key(|&child| {
                let end = spans[child].end_unix_ns;
                (end > span.end_unix_ns, Reverse(end), spans[child].start_unix_ns)
            });
            let (mut cursor, mut taken) = (until, vec![[i64::MIN, start], [until, i64::MAX]]);
            for child in singles {
                let first = spans[child].arrival_unix_ns().max(start);
                let last = spans[child].end_unix_ns.min(cursor);
                if first < last {
                    (windows[child], cursor) = ((first, last), first);
                    taken.push([first, last]);
                    own_ns -= last.abs_diff(first) as f64;
                }
            }
            let folded_ns: f64 = folds.iter().map(|&fold| spans[fold].latency_ns() as f64).sum();
            let fold_scale = scale.min(own_ns.max(0.0) / folded_ns.max(1.0));
            folds.into_iter().for_each(|fold| scales[fold] = fold_scale);
            own_ns = (own_ns - folded_ns * fold_scale).max(0.0);
            let blocked_ns = own_ns.min(scale * span.blocked_ns.unwrap_or(0) as f64);
            self.add(span.path, Part::Blocked, weight * blocked_ns);
            let own = (Part::Own, own_ns - blocked_ns, span.outside(taken));
            for (part, ns, stretches) in [(Part::Wait, wait_ns, vec![[from, start]]), own] {
                let spent = self.add(span.path, part, weight * ns);
                if is_watched {
                    spent.watched_ns += weight * ns;
                    spent.watched_trees += usize::from(met.insert((span.path, part)));
                    spent.split.add(states.within(span, &stretches, ns), weight);
                }
            }
        }
    }

    fn of_totals(sample: &Sample, catalog: &Catalog) -> Self {
        let mut profile = Self { trees: sample.thinned as f64, ..Self::default() };
        // Children have higher ids than their parents, whose self time holds their waits.
        let mut waits_below: FxHashMap<Option<PathId>, f64> = FxHashMap::default();
        for (&path, sum) in sample.totals.iter().rev() {
            let wait_ns = sum.wait_ns.unwrap_or(0) as f64;
            *waits_below.entry(catalog.path(path).parent).or_default() += wait_ns;
            let own_ns = sum.self_ns as f64 - waits_below.get(&Some(path)).unwrap_or(&0.0);
            profile.calls.insert(path, sum.count() as f64);
            profile.add(path, Part::Wait, wait_ns);
            let blocked_ns = own_ns.clamp(0.0, sum.blocked_ns.unwrap_or(0) as f64);
            profile.add(path, Part::Blocked, blocked_ns);
            profile.add(path, Part::Own, own_ns.max(0.0) - blocked_ns);
        }
        profile
    }

    /// The mean time and calls for each place, named from the class `name` on.
    fn means(&self, name: &str, catalog: &Catalog) -> BTreeMap<(String, Part), Spent> {
        let mut means: BTreeMap<_, Spent> = BTreeMap::new();
        let name = name.replace(';', "\\x3b");
        for (&(path, part), spent) in &self.times {
            let text = catalog.path_text(path);
            let below: Vec<&str> = text.split(';').skip_while(|it| *it != name).collect();
            let mean = means.entry((below.join(";"), part)).or_default();
            mean.ns += spent.ns / self.trees;
            mean.calls += self.calls[&path] / self.trees;
            let is_typical = spent.watched_trees >= TYPICAL_TREES && spent.watched_ns > 0.0;
            let scale = if is_typical { spent.ns / spent.watched_ns } else { 1.0 };
            mean.split.merge(&spent.split, scale / self.trees);
        }
        means
    }
}

/// A cause for each kind of state in one place, and one for the rest of its time.
fn causes_in((path, part): (String, Part), slow: &Spent, usual: &Spent) -> Vec<Cause> {
    let (slow_calls, usual_calls) = (slow.calls, usual.calls);
    let (slow_ns, usual_ns, share, stands_out) = (slow.ns, usual.ns, 0.0, false);
    let mut rest = Cause {
        path,
        part,
        state: None,
        slow_ns,
        usual_ns,
        slow_calls,
        usual_calls,
        share,
        stands_out,
    };
    let mut causes = Vec::new();
    for state in slow.split.explanations() {
        let (slow_ns, usual_ns) = (slow.split.ns(state.kind), usual.split.ns(state.kind));
        causes.push(Cause { state: Some(state), slow_ns, usual_ns, ..rest.clone() });
        (rest.slow_ns, rest.usual_ns) = (rest.slow_ns - slow_ns, rest.usual_ns - usual_ns);
    }
    // Usual ones are too short to be watched. What is left of their time lies in these states.
    let surplus_ns = (rest.usual_ns - rest.slow_ns).max(0.0);
    let explained_ns = slow.ns - rest.slow_ns;
    for cause in causes.iter_mut().filter(|_| explained_ns > 0.0) {
        cause.usual_ns += surplus_ns * cause.slow_ns / explained_ns;
    }
    causes.push(rest);
    causes
}

/// The causes, largest first, and the fractions of the slow ones that have trees, and of those that
/// were watched. Unless the tail `is_real`, only a large cause that takes many times its usual
/// time stands out.
pub(super) fn rank(
    sample: &Sample,
    (captures, states): (&Captures, &States),
    tail: &Tail,
    is_real: bool,
    catalog: &Catalog,
) -> (Vec<Cause>, [f64; 2]) {
    let (mut slow, mut usual, mut all_slow) = (Profile::default(), Profile::default(), 0.0);
    for (capture, weight) in sample.weighted(captures) {
        let top = &capture.spans[0];
        all_slow += if tail.holds(top) { weight } else { 0.0 };
        match top.is_fold() {
            false if tail.holds(top) => slow.add_tree(capture, weight, states),
            false if tail.is_usual(top) => usual.add_tree(capture, weight, states),
            _ => {}
        }
    }
    if sample.thinned > sample.count / 2 || usual.trees == 0.0 {
        usual = Profile::of_totals(sample, catalog);
    }
    let fractions = [(slow.trees, all_slow), (slow.watched_trees, slow.trees)]
        .map(|(part, all)| part / all.max(f64::MIN_POSITIVE));
    if usual.trees == 0.0 {
        return (Vec::new(), fractions);
    }
    let usual = usual.means(&sample.name, catalog);
    let causes = slow.means(&sample.name, catalog).into_iter().flat_map(|(place, slow)| {
        let usual = usual.get(&place).cloned().unwrap_or_default();
        causes_in(place, &slow, &usual)
    });
    let mut causes: Vec<Cause> = causes.filter(|cause| cause.extra_ns() >= 1.0).collect();
    causes.sort_by(|a, b| b.extra_ns().total_cmp(&a.extra_ns()));
    let extra_ns: f64 = causes.iter().map(Cause::extra_ns).sum();
    let is_far_off = |cause: &Cause| {
        cause.extra_ns() >= (extra_ns / 4.0).max(tail.median_ns as f64 / 2.0)
            && cause.slow_ns >= FAR_OFF * cause.usual_ns
    };
    for (at, cause) in causes.iter_mut().enumerate() {
        cause.share = cause.extra_ns() / extra_ns;
        // Any of a state's time may be what the usual ones do there too, unwatched.
        let place = cause.state.as_ref().and_then(|_| usual.get(&(cause.path.clone(), cause.part)));
        let sure =
            Cause { usual_ns: place.map_or(cause.usual_ns, |usual| usual.ns), ..cause.clone() };
        cause.stands_out =
            is_real && (at == 0 || sure.extra_ns() / extra_ns >= STANDS_OUT) || is_far_off(&sure);
    }
    causes.retain(|cause| cause.stands_out || cause.share >= LISTED);
    (causes, fractions)
}
