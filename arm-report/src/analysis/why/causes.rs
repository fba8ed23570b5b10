//! Where the slow ones' extra time goes.
//!
//! Each nanosecond of a tree goes to one place, the deepest on its critical path. Of parallel
//! children the one that ends last gets the time they share, and a child's queue wait comes out of
//! its parent's self time. The slow trees' mean is compared with that of trees near the median.

use std::collections::BTreeMap;

use arm_read::catalog::{Catalog, PathId};

use super::sample::Sample;
use super::tail::Tail;
use super::unjoined;
use crate::analysis::capture::{Captures, Span};
use crate::analysis::profile::{Part, Profile, Spent};
use crate::analysis::split::Explanation;
use crate::analysis::states::States;

/// A cause is listed from this fraction of the extra time on, and stands out from that one.
const LISTED: f64 = 0.01;
const STANDS_OUT: f64 = 0.1;

/// So many times its usual time is no ordinary variation: an exponential tail gives about 8.
const FAR_OFF: f64 = 20.0;

/// One place where the slow ones spend more than the usual ones. Figures are means for one tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// The names from the class itself down to the place, joined by `;`.
    pub path: String,
    /// Which of its times.
    pub part: Part,
    /// What the thread was doing in this share of that time, where the watcher saw it. For
    /// the network, the client's address.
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
    if part == Part::Network {
        return vec![Cause { state: slow.split.explanations().next(), ..rest }];
    }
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
    requests: &BTreeMap<PathId, Span>,
    tail: &Tail,
    is_real: bool,
    catalog: &Catalog,
) -> (Vec<Cause>, [f64; 2]) {
    let (mut slow, mut usual, mut all_slow) = (Profile::default(), Profile::default(), 0.0);
    for (capture, weight) in sample.weighted(captures) {
        let top = &capture.spans[0];
        all_slow += if tail.holds(top) { weight } else { 0.0 };
        match top.is_fold() {
            false if tail.holds(top) => slow.add_tree(capture, weight, states, catalog),
            false if tail.is_usual(top) => usual.add_tree(capture, weight, states, catalog),
            _ => {}
        }
    }
    if sample.thinned > sample.count / 2 || usual.trees == 0.0 {
        usual = Profile::of_totals(&sample.totals, sample.thinned, catalog);
    }
    let fractions = [(slow.trees, all_slow), (slow.watched_trees, slow.trees)]
        .map(|(part, all)| part / all.max(f64::MIN_POSITIVE));
    if usual.trees == 0.0 || !tail.has_trees {
        return (Vec::new(), fractions);
    }
    let [slow, mut usual] =
        [slow, usual].map(|it| it.means(&catalog.class(sample.class).name, catalog));
    unjoined::divide(&mut usual, &slow, requests, catalog);
    let causes = slow.into_iter().flat_map(|(place, slow)| {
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
