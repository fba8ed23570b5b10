//! One tree's extra time, and the place that has most of it.

use arm_log::state::StateKind;
use arm_read::catalog::{Catalog, PathId};

use super::Evidence;
use super::sample::{SLIGHT_NS, Tree};
use super::usual::{self, Usual};
use super::work::REPEATED;
use crate::analysis::capture::Span;
use crate::analysis::knowledge::{Advice, Topic};
use crate::analysis::profile::Part;
use crate::analysis::quantile;
use crate::analysis::split::Split;

/// No transaction needs to spend time in these ways, however usual it is.
const WASTE: [StateKind; 3] = [StateKind::Runnable, StateKind::Lock, StateKind::Stopped];

/// Less of that is what any busy machine has.
const WASTE_NS: f64 = 10e6;

/// Nor does one that is repeated need to spend long in these.
const WAITS: [StateKind; 2] = [StateKind::Sleep, StateKind::Network];

/// What a size of 1 may take, at 40 MB a second.
const SIZE_NS: f64 = 100e3;

/// What a healthy file system takes for each of the calls in a sum.
const CALL_NS: f64 = 50e3;

#[derive(Clone, Debug)]
pub(super) struct Delay<'a> {
    pub(super) tree: Tree<'a>,
    /// The slow transactions that it stands for, their latency, and the extra part of that.
    pub(super) count: f64,
    pub(super) slow_ns: f64,
    pub(super) extra_ns: f64,
    /// False if it is only somewhat longer than usual.
    pub(super) is_slow: bool,
    /// The usual ones take as long, and that is far too slow.
    pub(super) is_always: bool,
    pub(super) path: PathId,
    pub(super) part: Part,
    /// The row for its place, whatever the state.
    pub(super) advice: &'static Advice,
    pub(super) state: Option<StateKind>,
    pub(super) split: Split,
}

/// One place of one transaction.
struct Spot<'a> {
    place: (PathId, Part),
    extra_ns: f64,
    is_far_too_slow: bool,
    /// It is a call of ours, and would be even with a processor of its own.
    is_slow_anyway: bool,
    advice: &'static Advice,
    ns: f64,
    split: &'a Split,
}

fn waste_ns(split: &Split) -> f64 {
    WASTE.iter().map(|&kind| split.ns(kind)).sum()
}

/// What the thread did for most of a spot's extra time, if the watcher saw enough of it.
fn state_in(spot: &Spot<'_>) -> Option<StateKind> {
    let split = spot.split;
    let longest = |kinds: &mut dyn Iterator<Item = StateKind>| {
        let kinds = kinds.filter(|&it| it != StateKind::Runnable || !spot.is_slow_anyway);
        kinds.max_by(|&a, &b| split.ns(a).total_cmp(&split.ns(b)))
    };
    let wasted = longest(&mut WASTE.into_iter()).filter(|&it| split.ns(it) >= spot.extra_ns / 2.0);
    wasted.or_else(|| longest(&mut split.kinds()).filter(|&it| split.ns(it) >= spot.ns / 3.0))
}

impl<'a> Delay<'a> {
    /// `None` if nothing of it is extra, or if that cannot be told.
    pub(super) fn of(tree: Tree<'a>, evidence: &Evidence<'_>) -> Option<Self> {
        let Evidence { catalog, states, .. } = *evidence;
        let (top, usual) = (tree.top(), evidence.usual[tree.facts.work].as_ref());
        let profile = usual::profile(&tree, states, catalog);
        let spots = profile.places().filter(|it| it.1 > 0.0);
        let spots = Vec::from_iter(spots.map(|it| Self::spot(&tree, it, usual, evidence)));
        let count = top.count().max(1) as f64;
        let latency_ns = top.latency_ns() as f64 / count;
        let wasted_ns: f64 = profile.places().map(|it| waste_ns(it.3)).sum();
        let mean_extra_ns: f64 = spots.iter().map(|it| it.extra_ns).sum();
        let spot = spots.into_iter().max_by(|a, b| a.extra_ns.total_cmp(&b.extra_ns))?;

        // Of a row of totals, only a few may be slow.
        let level = usual.map(|usual| usual.level);
        let fence_ns =
            level.map_or(f64::MAX, |it| it.fence_ns.max(it.median_ns + SLIGHT_NS as f64));
        let beyond = tree.facts.latencies.iter().filter(|it| it.0 as f64 >= fence_ns);
        let [beyond, beyond_ns] = beyond.fold([0.0; 2], |[count, ns], it| {
            [count + it.1 as f64, ns + it.0 as f64 * it.1 as f64]
        });
        // Nor does it say which have its bytes, so a few may be just the large ones.
        let is_excused = beyond < count / 2.0 && beyond_ns <= SIZE_NS * tree.facts.size as f64;
        let beyond = if is_excused { 0.0 } else { beyond };
        let is_always = (spot.is_far_too_slow && spot.extra_ns >= latency_ns / 3.0)
            || wasted_ns >= WASTE_NS.max(latency_ns / 2.0);
        let [count, slow_ns, extra_ns] = match level.filter(|_| beyond > 0.0) {
            Some(level) if !is_always || beyond == count => {
                let extra_ns = beyond_ns - beyond * level.median_ns;
                [
                    beyond,
                    beyond_ns,
                    extra_ns.max(if is_always { count * mean_extra_ns } else { 0.0 }),
                ]
            }
            _ if is_always => [count, count * latency_ns, count * mean_extra_ns],
            _ => [count, count * latency_ns, count * (latency_ns - level?.median_ns)],
        };
        let is_placed = spot.extra_ns * top.count() as f64 >= extra_ns / 3.0;
        let unplaced = ((top.path, Part::Own), Advice::on(Topic::OwnTime), None);
        let ((path, part), advice, state) =
            if is_placed { (spot.place, spot.advice, state_in(&spot)) } else { unplaced };
        (extra_ns > 0.0).then(|| Self {
            tree,
            count: tree.weight * count,
            slow_ns: tree.weight * slow_ns,
            extra_ns: tree.weight * extra_ns,
            is_slow: is_always || beyond > 0.0,
            is_always: is_always && beyond == 0.0,
            path,
            part,
            advice,
            state,
            split: if is_placed { spot.split.clone() } else { Split::default() },
        })
    }

    fn spot<'p>(
        tree: &Tree<'_>,
        (place @ (path, part), ns, calls, split): ((PathId, Part), f64, f64, &'p Split),
        usual: Option<&Usual>,
        evidence: &Evidence<'_>,
    ) -> Spot<'p> {
        let catalog = evidence.catalog;
        let [usual_ns, usual_calls] =
            usual.map_or([ns, calls], |it| it.places.get(&place).copied().unwrap_or_default());
        let known = Advice::on_call(&catalog.class(catalog.path(path).class).name);
        let is_more_calls = calls >= 2.0 && (calls / usual_calls).powi(2) > ns / usual_ns;
        let advice = match (part, known) {
            (Part::Wait, _) => Advice::on(Topic::Queue),
            (Part::Blocked, _) => Advice::on(Topic::Blocked),
            (Part::Network, _) => Advice::on(Topic::State(StateKind::Network)),
            (_, Some(known)) if !known.family.is_empty() => known,
            _ if path == tree.top().path => Advice::on(Topic::OwnTime),
            _ if is_more_calls => Advice::on(Topic::MoreCalls),
            _ => Advice::on(Topic::SlowerCalls),
        };
        // A class that we do not know may be one long job, or one that has much to compute.
        let work = &evidence.works.all[tree.facts.work];
        let is_waiting = split.kinds().any(|it| WAITS.contains(&it) && split.ns(it) >= ns / 2.0);
        let fair = match (known, advice.topic) {
            (Some(known), _) if part == Part::Own => known.fair,
            (None, _) if evidence.works.count_of_any_size(work) < REPEATED => None,
            (_, Topic::OwnTime) if is_waiting => Advice::on(Topic::SlowerCalls).fair,
            _ => advice.fair,
        };
        let fair_ns = fair.map(|fair| {
            let summed = quantity(tree, path, "calls", catalog).unwrap_or(0.0);
            let own_ns = tree.top().duration_ns as f64 / tree.top().count().max(1) as f64;
            let before_it_ns = if part == Part::Wait { 2.0 * (own_ns - ns).max(0.0) } else { 0.0 };
            fair.ns(work.size())
                + (calls - 1.0).max(0.0) * fair.ns(0.0)
                + summed * CALL_NS
                + before_it_ns
        });
        let is_far_too_slow = fair_ns.is_some_and(|fair_ns| ns >= 2.0 * fair_ns);
        let usual_ns = fair_ns.filter(|_| is_far_too_slow).map_or(usual_ns, |it| it.min(usual_ns));
        let extra_ns = (ns - usual_ns).max(waste_ns(split)).max(0.0);
        let unhindered_ns = ns - split.ns(StateKind::Runnable);
        let is_slow_anyway = !advice.family.is_empty()
            && fair_ns.is_some_and(|it| unhindered_ns >= (2.0 * it).max(ns / 4.0));
        Spot { place, extra_ns, is_far_too_slow, is_slow_anyway, advice, ns, split }
    }

    /// The longest transaction in its place.
    pub(super) fn span(&self) -> &'a Span {
        spans(&self.tree, self.path).max_by_key(|it| it.duration_ns).unwrap_or(self.tree.top())
    }

    /// The extra time of each slow one.
    pub(super) fn each_ns(&self) -> f64 {
        self.extra_ns / self.count
    }
}

fn spans<'a>(tree: &Tree<'a>, path: PathId) -> impl Iterator<Item = &'a Span> + use<'a> {
    let below = tree.capture.spans.iter().filter(move |it| it.path == path);
    let row = tree.facts.totals.get(&path);
    row.into_iter().chain(below.filter(move |_| row.is_none()))
}

/// The sum of the quantity `key` in `path`, for one transaction of `tree`.
pub(super) fn quantity(tree: &Tree<'_>, path: PathId, key: &str, catalog: &Catalog) -> Option<f64> {
    let key = catalog.find_key(key)?;
    let values = spans(tree, path).flat_map(|it| &it.quantities).filter(|it| it.0 == key);
    Some(values.map(|it| it.1 as f64).reduce(|a, b| a + b)? / tree.top().count().max(1) as f64)
}

/// Their count, their latency and the extra part of it.
pub(super) fn sums<'a>(delays: impl Iterator<Item = &'a Delay<'a>>) -> [f64; 3] {
    delays.fold([0.0; 3], |sum, it| [sum[0] + it.count, sum[1] + it.slow_ns, sum[2] + it.extra_ns])
}

/// The extra time of the one in the middle of all their extra time.
pub(super) fn typical_ns<'a>(delays: impl Iterator<Item = &'a Delay<'a>>) -> f64 {
    let mut delays = Vec::from_iter(delays);
    delays.sort_by(|a, b| a.each_ns().total_cmp(&b.each_ns()));
    let typical = quantile::weighted(delays.iter(), 0.5, |it| it.extra_ns);
    typical.map_or(0.0, |it| it.each_ns())
}
