//! What the threads were doing in the time that the slow ones spend in one place.

use std::collections::BTreeMap;
use std::sync::Arc;

use arm_log::state::StateKind;
use rustc_hash::FxHashMap;

use crate::analysis::states::{Doing, State};

/// Besides the largest, a value is named if it has this fraction of the time.
const NAMED: f64 = 0.2;

/// Competitors are named if they are known for this fraction of the time.
const KNOWN: f64 = 0.02;

/// A caller speaks for the waits that have none if it has this fraction of their time.
const CALLER: f64 = 0.15;

/// One kind of state in one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// Which.
    pub kind: StateKind,
    /// The main functions, calls, files or peers, joined by `; `.
    pub place: String,
    /// The main holders or competitors there.
    pub who: String,
}

/// Weighted sums of states.
#[derive(Clone, Debug, Default)]
pub(super) struct Split(BTreeMap<StateKind, FxHashMap<Arc<Doing>, f64>>);

impl Split {
    pub(super) fn add(&mut self, states: Vec<State>, weight: f64) {
        for State { spent_ns, doing, .. } in states {
            self.add_one(doing, weight * spent_ns as f64);
        }
    }

    pub(super) fn add_one(&mut self, doing: Arc<Doing>, ns: f64) {
        *self.0.entry(doing.kind).or_default().entry(doing).or_default() += ns;
    }

    pub(super) fn merge(&mut self, other: &Self, weight: f64) {
        for (doing, ns) in other.0.values().flatten() {
            self.add_one(Arc::clone(doing), weight * ns);
        }
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = StateKind> {
        self.0.keys().copied()
    }

    /// Who had the processor, by those waits in which the watcher could tell. With several
    /// competitors it seldom can, and they may be processes of one name.
    pub(super) fn competitors(&self) -> Option<String> {
        let doings = self.0.get(&StateKind::Runnable)?.iter().filter(|it| !it.0.who.is_empty());
        let whos = doings.map(|(doing, &ns)| (doing.who.clone(), ns));
        let name = |who: &str| who.rsplit_once(" (").map_or(who, |it| it.0).to_owned();
        let names = main_values(whos.clone().map(|(who, ns)| (name(&who), ns)));
        let known_ns: f64 = whos.clone().map(|it| it.1).sum();
        let of_name = |wanted| main_values(whos.clone().filter(|it| name(&it.0) == wanted));
        let is_known = known_ns >= KNOWN * self.ns(StateKind::Runnable);
        is_known.then(|| Vec::from_iter(names.into_iter().flat_map(of_name)).join("; "))
    }

    pub(super) fn ns(&self, kind: StateKind) -> f64 {
        self.0.get(&kind).map_or(0.0, |doings| doings.values().sum())
    }

    pub(super) fn explanations(&self) -> impl Iterator<Item = Explanation> {
        self.0.iter().map(|(&kind, doings)| {
            let all = || doings.iter().map(|(doing, &ns)| (&**doing, ns));
            let with_caller = callers(all().map(|(doing, ns)| (&*doing.place, ns)));
            let place = |it: &Doing| with_caller.get(&*it.place).map_or(&*it.place, |it| it).into();
            let places = main_values(all().map(|(doing, ns)| (place(doing), ns)));
            let with_source = |place: &String| {
                let there = all().filter(|it| it.0.place == *place);
                main_values(there.map(|(doing, ns)| (doing.place_and_source(), ns))).swap_remove(0)
            };
            let there = all().filter(|it| places.is_empty() || places.contains(&place(it.0)));
            Explanation {
                kind,
                place: places.iter().map(with_source).collect::<Vec<_>>().join("; "),
                who: main_values(there.map(|(doing, ns)| (doing.who.clone(), ns))).join("; "),
            }
        })
    }
}

/// From `fsync` to the largest place such as `fsync in commit`. A short wait may end before its
/// stack is copied, and is then no place of its own.
fn callers<'a>(places: impl Iterator<Item = (&'a str, f64)>) -> FxHashMap<&'a str, &'a str> {
    let sums = largest_first(places);
    let ns_of = FxHashMap::from_iter(sums.iter().copied());
    let mut callers = FxHashMap::default();
    for (place, ns) in sums {
        for wait in place.match_indices(" in ").map(|it| &place[..it.0]) {
            if ns_of.get(wait).is_some_and(|wait_ns| ns >= CALLER * wait_ns) {
                callers.entry(wait).or_insert(place);
            }
        }
    }
    callers
}

/// Each key with the sum of its weights. Equal sums are in the order of their keys.
pub(super) fn largest_first<K: Ord>(weights: impl Iterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let mut sums = BTreeMap::<_, f64>::new();
    weights.for_each(|(key, weight)| *sums.entry(key).or_default() += weight);
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1));
    sums
}

/// The largest first. An empty value is one that is not known, which may be the largest.
fn main_values(values: impl Iterator<Item = (String, f64)>) -> Vec<String> {
    let sums = largest_first(values);
    let all_ns = sums.iter().map(|it| it.1).sum::<f64>();
    let named = sums.into_iter().enumerate().filter(|(at, it)| *at == 0 || it.1 >= NAMED * all_ns);
    named.map(|(_, it)| it.0).filter(|value| !value.is_empty()).collect()
}
