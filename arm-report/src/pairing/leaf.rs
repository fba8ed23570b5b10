//! The short cut for most transactions: those with no record between their start and their stop.
//! They are never open, so they need no entry in a run's table and no frame on their thread.

use arm_log::nest::{Bundle, Coverage};

use super::nodes::{Facts, Kind};
use super::run::Run;
use super::trees::Trees;
use crate::input::Leaf;

impl Run {
    /// Does what the two records would. `None`, with nothing done, if there is anything unusual.
    #[inline(always)]
    pub(super) fn take_leaf(&mut self, leaf: &Leaf<'_>, trees: &mut Trees) -> Option<()> {
        let &Leaf { thread, number, start_ns, stop_ns, status, .. } = leaf;
        let definition = self.classes.get(leaf.class).filter(|it| !it.is_root)?;
        let length_ns = stop_ns.checked_sub(start_ns)?;
        if trees.anchors.awaits_any() || !self.is_unused(number) {
            return None;
        }
        let facts = Facts {
            length_ns,
            kind: Kind::Finished { status, self_ns: length_ns, self_is_given: false },
            ..self.facts(thread, number, (leaf.class, definition.class), start_ns)
        };
        let node = trees.nodes.add(facts, leaf.attrs.text());
        let mut coverage = Coverage::default();
        coverage.add(start_ns..stop_ns);
        let finished = Bundle { trees: trees.nodes.only(node), coverage };
        self.nest.leaf(thread, stop_ns, finished, &mut trees.nodes);
        self.ended.insert(number);
        self.latest_ns = self.latest_ns.max(stop_ns);
        trees.health.widen_span(facts.start_unix_ns);
        trees.health.widen_span(self.unix_ns(stop_ns));
        Some(())
    }
}
