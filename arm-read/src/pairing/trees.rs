//! Finished trees between their last record and the view: what is held back, and for how long.

use std::collections::VecDeque;

use arm_log::nest::Forest;
use rustc_hash::FxHashSet;

use super::emit::{Ancestor, OwnAttrs};
use super::health::Health;
use super::join::Joins;
use super::nodes::{List, NodeId, Nodes};
use super::parents::{Lineage, NamedParents};
use super::spill::Spill;
use crate::catalog::{Catalog, PathId};
use crate::stream::{Labels, TransactionId, View};

/// How many trees wait for late children, which then come out with their tree and can still
/// lower their parent's self time.
const HELD_TREES: usize = 20_000;

#[derive(Default)]
pub(super) struct Trees {
    pub(super) catalog: Catalog,
    pub(super) health: Health,
    pub(super) nodes: Nodes,
    pub(super) parents: NamedParents,
    pub(super) joins: Joins,
    pub(super) spill: Option<Spill>,
    pub(super) own: OwnAttrs,
    /// Room for the walk in [`Self::emit`].
    pub(super) ancestors: Vec<Ancestor>,
    /// Room for the numbers and paths above a member of a whole tree.
    pub(super) lineage: Vec<(u64, PathId)>,
    /// What roots inherit. Only provisional ones inherit anything.
    pub(super) root_labels: Labels,
    /// The stops without a start of runs that have been closed, in case the starts come after all.
    pub(super) early_stops: FxHashSet<TransactionId>,
    held: VecDeque<(List, Option<Lineage>)>,
}

impl Trees {
    /// Takes a `tree` that has ended, and that has this `parent` if it has any.
    #[inline]
    pub(super) fn place(
        &mut self,
        tree: List,
        parent: Option<TransactionId>,
        view: &mut dyn View,
    ) -> anyhow::Result<()> {
        let Self { nodes, health, parents, .. } = self;
        match parent {
            None => nodes.roots(tree),
            Some(parent) => {
                if let Some((tree, lineage)) = parents.child_ended(parent, tree, nodes, health) {
                    self.release(tree, Some(lineage), view)?;
                }
            }
        }
        Ok(())
    }

    /// Releases the trees that have been found to be roots.
    #[inline(always)]
    pub(super) fn release_roots(&mut self, view: &mut dyn View) -> anyhow::Result<()> {
        if self.nodes.roots.first().is_none() {
            return Ok(());
        }
        let roots = std::mem::take(&mut self.nodes.roots);
        self.release(roots, None, view)
    }

    /// Gives out `trees`, at once or after their late children have had time to come.
    #[inline(never)]
    pub(super) fn release(
        &mut self,
        trees: List,
        parent: Option<Lineage>,
        view: &mut dyn View,
    ) -> anyhow::Result<()> {
        if !trees.expects_children() {
            return self.emit(trees, parent, view);
        }
        self.held.push_back((trees, parent));
        self.emit_held_while(|trees| trees.held.len() > HELD_TREES, view)
    }

    pub(super) fn held_count(&self) -> usize {
        self.held.len()
    }

    /// Gives out held trees, oldest first.
    pub(super) fn emit_held_while(
        &mut self,
        wanted: impl Fn(&Self) -> bool,
        view: &mut dyn View,
    ) -> anyhow::Result<()> {
        while wanted(self)
            && let Some((trees, parent)) = self.held.pop_front()
        {
            self.emit(trees, parent, view)?;
        }
        Ok(())
    }

    /// Moves the trees of `list` out of memory.
    pub(super) fn spill(&mut self, list: &mut List) -> anyhow::Result<()> {
        // A lone leaf is no larger than what would stand in for it.
        let is_small = |id: NodeId| {
            let node = &self.nodes[id];
            node.next.is_none() && node.children.first().is_none() && !node.facts.is_named
        };
        if list.first().is_none_or(is_small) {
            return Ok(());
        }
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new()?),
        };
        let seal = |id, nodes: &mut Nodes| self.parents.seal(id, nodes, &mut self.health);
        spill.store(list, &mut self.nodes, seal)
    }

    /// Moves the children that wait for explicit parents out of memory.
    pub(super) fn spill_explicit_children(&mut self) -> anyhow::Result<()> {
        for parent in self.parents.with_waiting_children() {
            let Some(mut list) = self.parents.waiting(parent).map(std::mem::take) else { continue };
            self.spill(&mut list)?;
            match self.parents.waiting(parent) {
                Some(waiting) => *waiting = list,
                None => self.nodes.roots(list),
            }
        }
        Ok(())
    }

    /// At the end of the input, gives out all that is left.
    pub(super) fn finish(&mut self, view: &mut dyn View) -> anyhow::Result<()> {
        self.join_due(i64::MAX, view)?;
        self.parents.give_up_all(&mut self.nodes, &mut self.health);
        self.release_roots(view)?;
        self.emit_held_while(|_| true, view)?;
        // Only transactions that name each other in a ring can still be waiting.
        for parent in self.parents.with_waiting_children() {
            if let Some(ring) = self.parents.waiting(parent).map(std::mem::take) {
                self.health.parents_not_found += u64::from(ring.first().is_some());
                self.emit(ring, None, view)?;
            }
        }
        Ok(())
    }
}
