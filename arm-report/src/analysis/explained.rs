//! The selected trees that have states, for the exports.

use arm_read::catalog::Catalog;
use arm_read::stream::{Event, Item, View};

use super::capture::Span;
use super::slowest::Slowest;
use super::states::{State, States, shifted};

/// Keeps the watcher's states, and the slowest trees to find their places in.
#[derive(Clone, Debug)]
pub struct Explained {
    slowest: Slowest,
    /// What the watcher saw.
    pub states: States,
}

impl Explained {
    /// `subtrees` says that classes are selected.
    pub fn new(subtrees: bool) -> Self {
        Self { slowest: Slowest::for_states(subtrees), states: States::default() }
    }

    /// Each span that has states, with those in its queue wait and those in its own time.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (&Span, [Vec<State>; 2])> {
        let captures = if self.states.is_empty() { Vec::new() } else { self.slowest.captures() };
        let spans =
            captures.into_iter().flat_map(|tree| tree.spans.iter().zip(self.states.of_tree(tree)));
        // An export leaves each transaction on its own host's clock.
        spans.map(|(span, mut states)| {
            for state in states.iter_mut().flatten() {
                state.unix_ns = shifted(state.unix_ns, span.shift_ns.saturating_neg());
            }
            (span, states)
        })
    }

    /// The latency below which trees lack their states, where some may have had any.
    pub fn least_ns(&self) -> Option<u64> {
        self.slowest.least_kept_ns().filter(|&ns| self.states.slow_ns.is_some_and(|slow| slow < ns))
    }
}

impl View for Explained {
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.slowest.item(item, catalog)
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.slowest.unselected(item, catalog)
    }

    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        self.states.event(event)
    }
}
