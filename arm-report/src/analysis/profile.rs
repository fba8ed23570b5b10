//! Where some trees spend their time.
//!
//! Each nanosecond of a tree's latency is given to one place: the deepest on its critical path.
//! ```text
//! request  ..|==========|   queue wait 2, self 3
//! a           ====          1: the rest is hidden behind b
//! b            ======       6
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arm_log::nfs::CLIENT_KEY;
use arm_log::state::StateKind;
use arm_read::catalog::{Catalog, PathId, name_in_path};
use rustc_hash::FxHashMap;

use super::split::Split;
use crate::analysis::capture::{Capture, Span};
use crate::analysis::states::{Doing, States};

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
    /// The same as `Own`, in an RPC whose request was joined to it from another log.
    Network,
}

impl Part {
    /// What this part of `path` is called. The path begins at the transaction that is explained.
    pub fn cause(self, path: &str) -> String {
        match (self, path.contains(';')) {
            (Self::Own | Self::Network, false) => "self time".to_owned(),
            (Self::Wait, false) => "queue wait".to_owned(),
            (Self::Blocked, false) => "blocked".to_owned(),
            (Self::Own | Self::Network, true) => path.to_owned(),
            (Self::Wait, true) => format!("queue wait of {path}"),
            (Self::Blocked, true) => format!("blocked in {path}"),
        }
    }
}

/// The mean for one tree in each part of each path, by the path's names.
pub(super) type Means = BTreeMap<(String, Part), Spent>;

/// The time in one part of one path.
#[derive(Clone, Default)]
pub(super) struct Spent {
    pub(super) ns: f64,
    /// Those of the path. For the network, only those that were joined.
    pub(super) calls: f64,
    /// The time in those trees that ran while the watcher did, and their number.
    watched_ns: f64,
    watched_trees: usize,
    pub(super) split: Split,
}

/// Weighted sums over trees.
#[derive(Default)]
pub(super) struct Profile {
    pub(super) trees: f64,
    pub(super) watched_trees: f64,
    times: BTreeMap<(PathId, Part), Spent>,
    calls: BTreeMap<PathId, f64>,
}

impl Profile {
    fn add(&mut self, path: PathId, part: Part, ns: f64) -> &mut Spent {
        let spent = self.times.entry((path, part)).or_default();
        spent.ns += ns;
        spent
    }

    pub(super) fn add_tree(
        &mut self,
        capture: &Capture,
        weight: f64,
        states: &States,
        catalog: &Catalog,
    ) {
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
            let requests =
                Vec::from_iter(children.iter().map(|&it| &spans[it]).filter(|it| it.is_joined));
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
            own_ns -= blocked_ns;
            own_ns -= self.add_network(span, &requests, own_ns, weight, catalog);
            let own = (Part::Own, own_ns, span.outside(taken));
            for (part, ns, stretches) in [(Part::Wait, wait_ns, vec![[from, start]]), own] {
                let spent = self.add(span.path, part, weight * ns);
                if let Some(doing) = Doing::waiting(span, catalog).filter(|_| part == Part::Own) {
                    spent.split.add_one(doing.into(), weight * ns);
                } else if is_watched {
                    spent.watched_ns += weight * ns;
                    spent.watched_trees += usize::from(met.insert((span.path, part)));
                    spent.split.add(states.within(spans, at, &stretches, ns), weight);
                }
            }
        }
    }

    /// Takes and gives what is the network's of the `own_ns` of `rpc`. A fold may be joined in part.
    fn add_network(
        &mut self,
        rpc: &Span,
        requests: &[&Span],
        own_ns: f64,
        weight: f64,
        catalog: &Catalog,
    ) -> f64 {
        let Some(first) = requests.first() else { return 0.0 };
        let joined = requests.iter().map(|it| it.count()).sum::<u64>().min(rpc.count()) as f64;
        let ns = own_ns * joined / rpc.count() as f64;
        let peer = catalog.find_key(CLIENT_KEY).and_then(|key| first.labels.get(key));
        let spent = self.add(rpc.path, Part::Network, weight * ns);
        spent.calls += weight * joined;
        spent.split.add_one(
            Doing::remote(StateKind::Network, peer.map_or("", |it| it), String::new()).into(),
            weight * ns,
        );
        ns
    }

    /// Of so many `trees`, from the sums for each of their paths.
    pub(super) fn of_totals(
        totals: &BTreeMap<PathId, Span>,
        trees: u64,
        catalog: &Catalog,
    ) -> Self {
        let mut profile = Self { trees: trees as f64, ..Self::default() };
        // Children have higher ids than their parents, whose self time holds their waits.
        let mut waits_below: FxHashMap<Option<PathId>, f64> = FxHashMap::default();
        for (&path, sum) in totals.iter().rev() {
            let wait_ns = sum.wait_ns.unwrap_or(0) as f64;
            *waits_below.entry(catalog.path(path).parent).or_default() += wait_ns;
            let own_ns = sum.self_ns as f64 - waits_below.get(&Some(path)).unwrap_or(&0.0);
            profile.calls.insert(path, sum.count() as f64);
            profile.add(path, Part::Wait, wait_ns);
            let blocked_ns = own_ns.clamp(0.0, sum.blocked_ns.unwrap_or(0) as f64);
            profile.add(path, Part::Blocked, blocked_ns);
            let own_ns = own_ns.max(0.0) - blocked_ns;
            let split = &mut profile.add(path, Part::Own, own_ns).split;
            Doing::waiting(sum, catalog)
                .into_iter()
                .for_each(|it| split.add_one(it.into(), own_ns));
        }
        profile
    }

    /// Each place with its mean time and calls, and the sum of its states.
    pub(super) fn places(&self) -> impl Iterator<Item = ((PathId, Part), f64, f64, &Split)> {
        self.times.iter().map(|(&place, spent)| {
            (place, spent.ns / self.trees, self.calls[&place.0] / self.trees, &spent.split)
        })
    }

    /// The mean time and calls for each place, named from the class `name` on.
    pub(super) fn means(&self, name: &str, catalog: &Catalog) -> Means {
        let mut means = Means::new();
        let name = name_in_path(name);
        for (&(path, part), spent) in &self.times {
            let text = catalog.path_text(path);
            let below: Vec<&str> = text.split(';').skip_while(|it| *it != name).collect();
            let mean = means.entry((below.join(";"), part)).or_default();
            mean.ns += spent.ns / self.trees;
            let calls = if part == Part::Network { spent.calls } else { self.calls[&path] };
            mean.calls += calls / self.trees;
            let is_typical = spent.watched_trees >= TYPICAL_TREES && spent.watched_ns > 0.0;
            let scale = if is_typical { spent.ns / spent.watched_ns } else { 1.0 };
            mean.split.merge(&spent.split, scale / self.trees);
        }
        means
    }
}
