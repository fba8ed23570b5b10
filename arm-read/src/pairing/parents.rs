//! Explicit parents: the transactions that others name with `parent=`, or may.

use std::collections::VecDeque;
use std::ops::Range;

use arm_log::nest::{Coverage, Forest};
use rustc_hash::FxHashMap;

use super::health::Health;
use super::nodes::{Kind, List, NodeId, Nodes};
use crate::catalog::PathId;
use crate::stream::{Labels, TransactionId};

/// How many stopped parents with `link=1` are remembered, and how many unseen ones are awaited.
pub const REMEMBERED_PARENTS: usize = 100_000;

/// What a transaction passes on to its children, once its own place is known.
#[derive(Clone, Debug)]
pub(super) struct Lineage {
    pub(super) id: TransactionId,
    pub(super) root: TransactionId,
    pub(super) path: PathId,
    pub(super) depth: usize,
    pub(super) labels: Labels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Named by a child, but not seen.
    Awaited,
    Open,
    Stopped,
    /// Stopped, and its self time is final.
    Sealed,
    /// Discarded or unfinished: its children are roots.
    Void,
    NotFound,
}

#[derive(Debug)]
struct NamedParent {
    phase: Phase,
    open_children: usize,
    /// Kept for children that have not started yet.
    remembered: bool,
    stop_ns: u64,
    coverage: Coverage,
    /// Finished children, until `lineage` is known.
    waiting: List,
    lineage: Option<Lineage>,
}

#[derive(Debug, Default)]
pub(super) struct NamedParents {
    by_id: FxHashMap<TransactionId, Box<NamedParent>>,
    linked: VecDeque<TransactionId>,
    awaited: VecDeque<TransactionId>,
}

impl NamedParents {
    fn entry(&mut self, id: TransactionId, phase: Phase) -> &mut NamedParent {
        self.by_id.entry(id).or_insert_with(|| {
            if phase == Phase::Awaited {
                self.awaited.push_back(id);
            }
            let (coverage, waiting) = Default::default();
            let (open_children, remembered, stop_ns, lineage) = (0, false, 0, None);
            Box::new(NamedParent {
                phase,
                open_children,
                remembered,
                stop_ns,
                coverage,
                waiting,
                lineage,
            })
        })
    }

    /// Whether a child has named `id`, which has not started.
    #[inline]
    pub(super) fn awaits(&self, id: TransactionId) -> bool {
        !self.awaited.is_empty() && self.by_id.contains_key(&id)
    }

    /// Notes a start. True if children came before it.
    #[inline]
    pub(super) fn started(&mut self, id: TransactionId) -> bool {
        let named = self.awaits(id).then(|| self.by_id.get_mut(&id)).flatten();
        named.map(|named| named.phase = Phase::Open).is_some()
    }

    /// Notes a child's start. `same_run` holds its number and start where it covers its parent.
    pub(super) fn child_started(
        &mut self,
        parent: TransactionId,
        parent_is_open: bool,
        same_run: Option<(u64, u64)>,
        health: &mut Health,
    ) {
        let named = self.entry(parent, if parent_is_open { Phase::Open } else { Phase::Awaited });
        named.open_children += 1;
        match (same_run, named.phase) {
            (Some((number, start_ns)), Phase::Awaited | Phase::Open | Phase::Stopped) => {
                named.coverage.open(number, start_ns);
            }
            (Some((_, start_ns)), Phase::Sealed) if start_ns < named.stop_ns => {
                health.inexact_self_times += 1;
            }
            _ => {}
        }
    }

    /// Notes the time that a child of the same run covered. It is empty for a discarded one.
    pub(super) fn child_covered(&mut self, parent: TransactionId, number: u64, time: Range<u64>) {
        if let Some(named) = self.by_id.get_mut(&parent).filter(|it| it.phase != Phase::Sealed) {
            named.coverage.close(number, time.start);
            named.coverage.add(time);
        }
    }

    /// Takes a child that has ended. Gives it back, with its lineage, where that is known.
    pub(super) fn child_ended(
        &mut self,
        parent: TransactionId,
        child: List,
        nodes: &mut Nodes,
        health: &mut Health,
    ) -> Option<(List, Lineage)> {
        let named = self.entry(parent, Phase::NotFound);
        named.open_children = named.open_children.saturating_sub(1);
        let mut placed = None;
        match (&named.lineage, named.phase) {
            (Some(lineage), _) => placed = Some((child, lineage.clone())),
            (None, Phase::Void | Phase::NotFound) => nodes.roots(child),
            (None, _) => nodes.join(&mut named.waiting, child),
        }
        self.remove_if_idle(parent);
        while self.awaited.len() > REMEMBERED_PARENTS {
            health.forgot_parents |= self.give_up_oldest(nodes, health);
        }
        placed
    }

    /// Notes the stop of a `node` that may be named, whose other children cover `coverage`.
    pub(super) fn stopped(
        &mut self,
        node: NodeId,
        coverage: Coverage,
        linked: bool,
        nodes: &mut Nodes,
        health: &mut Health,
    ) {
        let facts = nodes[node].facts;
        let named = self.entry(facts.id(), Phase::Open);
        named.phase = Phase::Stopped;
        named.stop_ns = facts.start_ns + facts.length_ns;
        named.coverage.merge(coverage);
        named.remembered = linked;
        if linked {
            self.remember(facts.id(), health);
        } else if named.open_children == 0 {
            self.seal(node, nodes, health);
        }
    }

    fn remember(&mut self, id: TransactionId, health: &mut Health) {
        self.linked.push_back(id);
        if self.linked.len() > REMEMBERED_PARENTS
            && let Some(oldest) = self.linked.pop_front()
            && let Some(named) = self.by_id.get_mut(&oldest)
        {
            named.remembered = false;
            health.forgot_parents = true;
            self.remove_if_idle(oldest);
        }
    }

    /// Gives `node` the children that have come so far, and makes its self time final.
    pub(super) fn seal(&mut self, node: NodeId, nodes: &mut Nodes, health: &mut Health) {
        let id = nodes[node].facts.id();
        let Some(named) = self.by_id.get_mut(&id) else { return };
        nodes.adopt(node, std::mem::take(&mut named.waiting));
        if std::mem::replace(&mut named.phase, Phase::Sealed) == Phase::Stopped {
            set_self_time(node, &mut std::mem::take(&mut named.coverage), nodes, health);
        }
        nodes[node].facts.is_named = !self.remove_if_idle(id);
    }

    /// Notes the place of a sealed transaction, for the children that are still to come.
    pub(super) fn placed(&mut self, lineage: &Lineage) {
        if let Some(named) = self.by_id.get_mut(&lineage.id) {
            named.lineage = Some(lineage.clone());
        }
    }

    /// Notes that `id` was discarded or never stopped.
    pub(super) fn voided(
        &mut self,
        id: TransactionId,
        linked: bool,
        nodes: &mut Nodes,
        health: &mut Health,
    ) {
        let named = self.entry(id, Phase::Void);
        (named.phase, named.remembered) = (Phase::Void, linked);
        nodes.roots(std::mem::take(&mut named.waiting));
        if linked {
            self.remember(id, health);
        }
        self.remove_if_idle(id);
    }

    /// Stops waiting for the parent that has been awaited longest. True if it never came.
    fn give_up_oldest(&mut self, nodes: &mut Nodes, health: &mut Health) -> bool {
        let Some(id) = self.awaited.pop_front() else { return false };
        let named = self.by_id.get_mut(&id).filter(|named| named.phase == Phase::Awaited);
        let Some(named) = named else { return false };
        named.phase = Phase::NotFound;
        health.parents_not_found += 1;
        nodes.roots(std::mem::take(&mut named.waiting));
        self.remove_if_idle(id);
        true
    }

    /// At the end of the input: the children of unseen parents become roots.
    pub(super) fn give_up_all(&mut self, nodes: &mut Nodes, health: &mut Health) {
        while !self.awaited.is_empty() {
            self.give_up_oldest(nodes, health);
        }
    }

    /// Gives up on the `count` parents that have been awaited longest.
    pub(super) fn give_up_first(&mut self, count: usize, nodes: &mut Nodes, health: &mut Health) {
        for _ in 0..count {
            self.give_up_oldest(nodes, health);
        }
    }

    pub(super) fn awaited_count(&self) -> usize {
        self.awaited.len()
    }

    /// The labels of a parent that has been given out.
    pub(super) fn labels(&self, id: TransactionId) -> Option<&Labels> {
        self.by_id.get(&id)?.lineage.as_ref().map(|lineage| &lineage.labels)
    }

    /// The parents that still have children waiting, in a fixed order.
    pub(super) fn with_waiting_children(&self) -> Vec<TransactionId> {
        let busy = self.by_id.iter().filter(|(_, named)| named.waiting.first().is_some());
        let mut ids: Vec<_> = busy.map(|(&id, _)| id).collect();
        ids.sort_unstable();
        ids
    }

    /// The children that wait for `parent`.
    pub(super) fn waiting(&mut self, parent: TransactionId) -> Option<&mut List> {
        self.by_id.get_mut(&parent).map(|named| &mut named.waiting)
    }

    fn remove_if_idle(&mut self, id: TransactionId) -> bool {
        let idle = self.by_id.get(&id).is_some_and(|named| {
            matches!(named.phase, Phase::Sealed | Phase::Void | Phase::NotFound)
                && named.open_children == 0
                && !named.remembered
                && named.waiting.first().is_none()
        });
        idle && self.by_id.remove(&id).is_some()
    }
}

/// Works out the self time of a finished `node`, unless the log gave it.
#[inline]
pub(super) fn set_self_time(
    node: NodeId,
    coverage: &mut Coverage,
    nodes: &mut Nodes,
    health: &mut Health,
) {
    let facts = &mut nodes[node].facts;
    if let Kind::Finished { self_ns, self_is_given: false, .. } = &mut facts.kind {
        let time = coverage.take_self_time(facts.start_ns..facts.start_ns + facts.length_ns);
        *self_ns = time.ns;
        health.inexact_self_times += u64::from(!time.exact);
    }
}
