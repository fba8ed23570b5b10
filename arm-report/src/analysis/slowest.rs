//! The slowest single trees.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use arm_read::catalog::Catalog;
use arm_read::stream::{Item, Measure, TransactionId, View};

use super::capture::{Capture, Captures, Descent, Span, wait_ns};
use super::groups::{GroupId, Groups};

const BYTES_FOR_STATES: usize = 16 << 20;

/// Lower is slower. The earlier of two equals comes first.
type Rank = (Reverse<u64>, i64, TransactionId);

/// Keeps the trees with the longest queue wait plus duration. A tree's top is a selected
/// transaction with no selected ancestor; all below it is kept, whatever the filters say.
#[derive(Clone, Debug)]
pub struct Slowest {
    /// Each of them has its own slowest.
    pub groups: Groups,
    wanted: usize,
    subtrees: bool,
    /// It keeps trees only for the watcher's states.
    is_for_states: bool,
    /// By group id.
    kept: Vec<BinaryHeap<(Rank, usize)>>,
    captures: Captures,
    descent: Descent,
    /// The root of the latest tree whose root was not selected.
    unselected_root: Option<TransactionId>,
    /// How many trees were compared.
    pub trees: u64,
}

impl Slowest {
    /// Keeps `wanted` trees. `subtrees` says that classes are selected, so that a child which
    /// comes apart from its tree may be a top itself.
    pub fn new(wanted: usize, subtrees: bool) -> Self {
        let (kept, captures, descent) = Default::default();
        Self {
            groups: Groups::new(&[], 1),
            wanted,
            subtrees,
            is_for_states: false,
            kept,
            captures,
            descent,
            unselected_root: None,
            trees: 0,
        }
    }

    /// Keeps that many for each of `groups`.
    pub fn by(self, groups: Groups) -> Self {
        Self { groups, ..self }
    }

    /// Keeps as many as fit in a bounded memory, for an export to find their states.
    pub fn for_states(subtrees: bool) -> Self {
        Self { is_for_states: true, ..Self::new(usize::MAX, subtrees) }
    }

    /// The latency that a tree needed to be kept, if any was not.
    pub fn least_kept_ns(&self) -> Option<u64> {
        let kept = self.kept.first()?;
        kept.peek().filter(|_| self.trees > kept.len() as u64).map(|last| last.0.0.0)
    }

    /// The trees, slowest first.
    pub fn captures(&self) -> Vec<&Capture> {
        self.grouped_captures().into_iter().map(|tree| tree.1).collect()
    }

    /// The trees of each group together. The slowest group, and in it the slowest tree, is first.
    pub fn grouped_captures(&self) -> Vec<(GroupId, &Capture)> {
        let sorted = self.kept.iter().map(|kept| kept.clone().into_sorted_vec());
        let mut groups = Vec::from_iter(sorted.zip((0..).map(GroupId)));
        groups.sort();
        let slots =
            groups.into_iter().flat_map(|(kept, id)| kept.into_iter().map(move |it| (id, it.1)));
        slots.map(|(group, slot)| (group, &self.captures.trees[slot])).collect()
    }

    /// About the memory in the trees.
    pub fn bytes(&self) -> usize {
        self.captures.bytes
    }

    /// Moves each tree to the `group` of its top, and keeps the slowest of each group.
    pub fn regroup(&mut self, mut group: impl FnMut(&Span) -> GroupId) {
        for tree in std::mem::take(&mut self.kept).into_iter().flatten() {
            let group = group(&self.captures.trees[tree.1].spans[0]);
            let kept = of_group(&mut self.kept, group);
            kept.push(tree);
            if kept.len() > self.wanted
                && let Some((_, slot)) = kept.pop()
            {
                self.captures.remove(slot);
            }
        }
    }

    /// Takes a selected item. If that is a top, it competes in `group`.
    pub fn take(
        &mut self,
        item: &Item<'_>,
        catalog: &Catalog,
        group: impl FnOnce(&mut Groups) -> GroupId,
    ) {
        let is_below = self.descent.follows(item) | self.captures.join(item, catalog);
        let may_be_top =
            item.depth == 0 || self.subtrees || self.unselected_root == Some(item.root);
        let (Measure::Finished(finished), false, true) = (item.measure, is_below, may_be_top)
        else {
            return;
        };
        self.descent.mark(item);
        self.trees += 1;
        let latency_ns = finished.duration_ns.saturating_add(wait_ns(item, catalog).unwrap_or(0));
        let rank = (Reverse(latency_ns), item.start_unix_ns, item.id);
        let kept = of_group(&mut self.kept, group(&mut self.groups));
        while self.is_for_states
            && self.captures.bytes > BYTES_FOR_STATES
            && let Some((_, slot)) = kept.pop()
        {
            self.captures.remove(slot);
            self.wanted = kept.len();
        }
        if kept.len() >= self.wanted {
            let Some(&(_, slot)) = kept.peek().filter(|last| rank < last.0) else {
                return;
            };
            kept.pop();
            self.captures.remove(slot);
        }
        kept.push((rank, self.captures.open(Span::of(item, catalog))));
    }
}

/// The entry of `group`, which is added if it is new.
fn of_group<T: Default>(all: &mut Vec<T>, group: GroupId) -> &mut T {
    let at = group.0 as usize;
    all.resize_with(all.len().max(at + 1), T::default);
    &mut all[at]
}

impl View for Slowest {
    fn wants_labels(&self) -> bool {
        !self.is_for_states
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.take(item, catalog, |groups| groups.of(item, catalog));
        Ok(())
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        if item.depth == 0 {
            self.unselected_root = Some(item.id);
        }
        self.descent.follows(item);
        self.captures.join(item, catalog);
        Ok(())
    }
}
