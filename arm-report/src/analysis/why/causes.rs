//! Where the slow ones' extra time goes.
//!
//! Each nanosecond of a tree's latency is given to one place: the deepest on its critical path.
//! ```text
//! request  ..|==========|   queue wait 2, self 3
//! a           ====          1: the rest is hidden behind b
//! b            ======       6
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use arm_read::catalog::{Catalog, PathId};
use rustc_hash::FxHashMap;

use super::sample::Sample;
use super::tail::Tail;
use crate::analysis::capture::{Capture, Captures, Span};

/// A cause is listed from this fraction of the extra time on, and stands out from that one.
const LISTED: f64 = 0.01;
const STANDS_OUT: f64 = 0.1;

/// So many times its usual time is no ordinary variation: an exponential tail gives about 8.
const FAR_OFF: f64 = 20.0;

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

/// Weighted sums over trees.
#[derive(Default)]
struct Profile {
    trees: f64,
    times: BTreeMap<(PathId, Part), f64>,
    calls: BTreeMap<PathId, f64>,
}

impl Profile {
    fn add(&mut self, path: PathId, part: Part, ns: f64) {
        *self.times.entry((path, part)).or_default() += ns;
    }

    /// Gives `span` the time `ns`, of which at most `blocked_ns` was blocked.
    fn add_own(&mut self, span: &Span, ns: f64, blocked_ns: f64) {
        self.add(span.path, Part::Blocked, blocked_ns.min(ns));
        self.add(span.path, Part::Own, ns - blocked_ns.min(ns));
    }

    fn add_tree(&mut self, capture: &Capture, weight: f64) {
        self.trees += weight;
        let spans = &capture.spans;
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
            let mut cursor = until;
            for child in singles {
                let first = spans[child].arrival_unix_ns().max(start);
                let last = spans[child].end_unix_ns.min(cursor);
                if first < last {
                    (windows[child], cursor) = ((first, last), first);
                    own_ns -= last.abs_diff(first) as f64;
                }
            }
            let folded_ns: f64 = folds.iter().map(|&fold| spans[fold].latency_ns() as f64).sum();
            let fold_scale = scale.min(own_ns.max(0.0) / folded_ns.max(1.0));
            folds.into_iter().for_each(|fold| scales[fold] = fold_scale);
            own_ns = (own_ns - folded_ns * fold_scale).max(0.0);
            self.add(span.path, Part::Wait, weight * wait_ns);
            self.add_own(
                span,
                weight * own_ns,
                weight * scale * span.blocked_ns.unwrap_or(0) as f64,
            );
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
            profile.add_own(sum, own_ns.max(0.0), sum.blocked_ns.unwrap_or(0) as f64);
        }
        profile
    }

    /// The mean time and calls for each place, named from the class `name` on.
    fn means(&self, name: &str, catalog: &Catalog) -> BTreeMap<(String, Part), (f64, f64)> {
        let mut means: BTreeMap<_, (f64, f64)> = BTreeMap::new();
        let name = name.replace(';', "\\x3b");
        for (&(path, part), ns) in &self.times {
            let text = catalog.path_text(path);
            let below: Vec<&str> = text.split(';').skip_while(|it| *it != name).collect();
            let mean = means.entry((below.join(";"), part)).or_default();
            mean.0 += ns / self.trees;
            mean.1 += self.calls[&path] / self.trees;
        }
        means
    }
}

/// The causes, largest first, and the fraction of the slow ones that have trees. Unless the tail
/// `is_real`, only a large one that takes many times its usual time stands out.
pub(super) fn rank(
    sample: &Sample,
    captures: &Captures,
    tail: &Tail,
    is_real: bool,
    catalog: &Catalog,
) -> (Vec<Cause>, f64) {
    let (mut slow, mut usual, mut all_slow) = (Profile::default(), Profile::default(), 0.0);
    for (capture, weight) in sample.weighted(captures) {
        let top = &capture.spans[0];
        all_slow += if tail.holds(top) { weight } else { 0.0 };
        match top.is_fold() {
            false if tail.holds(top) => slow.add_tree(capture, weight),
            false if tail.is_usual(top) => usual.add_tree(capture, weight),
            _ => {}
        }
    }
    if sample.thinned > sample.count / 2 || usual.trees == 0.0 {
        usual = Profile::of_totals(sample, catalog);
    }
    let with_trees = slow.trees / all_slow.max(f64::MIN_POSITIVE);
    if usual.trees == 0.0 {
        return (Vec::new(), with_trees);
    }
    let usual = usual.means(&sample.name, catalog);
    let causes =
        slow.means(&sample.name, catalog).into_iter().map(|(place, (slow_ns, slow_calls))| {
            let (usual_ns, usual_calls) = usual.get(&place).copied().unwrap_or_default();
            let (path, part) = place;
            Cause {
                path,
                part,
                slow_ns,
                usual_ns,
                slow_calls,
                usual_calls,
                share: 0.0,
                stands_out: false,
            }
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
        cause.stands_out = is_real && (at == 0 || cause.share >= STANDS_OUT) || is_far_off(cause);
    }
    causes.retain(|cause| cause.stands_out || cause.share >= LISTED);
    (causes, with_trees)
}
