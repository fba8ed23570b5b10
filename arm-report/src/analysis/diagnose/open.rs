//! The child of a transaction that never stops is a root in the stream. One that is open too is
//! where its parent hangs.

use arm_log::Parent;
use arm_read::catalog::{Catalog, ClassId};
use arm_read::stream::{Labels, TransactionId};
use rustc_hash::FxHashMap;

use crate::analysis::capture::{Kind, Span};

/// Further ones stay roots.
const CHILDREN: usize = 100_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Open {
    parents: FxHashMap<TransactionId, Parent>,
    /// By class id: whether it has been seen with a parent.
    is_child: Vec<bool>,
}

impl Open {
    pub(super) fn left_open(&mut self, id: TransactionId, parent: Parent) {
        if parent != Parent::None && self.parents.len() < CHILDREN {
            self.parents.insert(id, parent);
        }
    }

    #[inline]
    pub(super) fn has_parent(&mut self, class: ClassId) {
        let at = class.0 as usize;
        self.is_child.resize(self.is_child.len().max(at + 1), false);
        self.is_child[at] = true;
    }

    /// For each such child among `tops`, parents first: the slot of the tree that it belongs to,
    /// its own, and the span to add. Those trees have only their top so far.
    pub(super) fn children<'a>(
        &self,
        tops: impl Iterator<Item = (usize, &'a Span)>,
        catalog: &Catalog,
    ) -> Vec<(usize, usize, Span)> {
        let mut open = Vec::from_iter(tops.filter(|it| it.1.kind == Kind::Unfinished));
        open.sort_by_key(|it| (it.1.start_unix_ns, it.1.id));
        let (mut places, mut latest) = (FxHashMap::default(), FxHashMap::default());
        let (mut lengths, mut children) = (FxHashMap::default(), Vec::new());
        for (slot, span) in open {
            let (run, class) = (span.id.run, catalog.path(span.path).class);
            let before = latest.insert((run, span.origin.thread), span.id);
            let parent = match self.parents.get(&span.id) {
                Some(&Parent::Local(number)) => Some(TransactionId { run, number }),
                Some(&Parent::Remote(run, number)) => Some(TransactionId { run, number }),
                // An event loop's requests only look nested.
                Some(Parent::Inferred) if self.is_child.get(class.0 as usize) == Some(&true) => {
                    before
                }
                _ => None,
            };
            let found: Option<&(usize, usize, Labels)> = parent.and_then(|it| places.get(&it));
            let Some((home, parent, inherited)) = found.cloned() else {
                places.insert(span.id, (slot, 0, span.labels.clone()));
                continue;
            };
            let labels = Labels::new([span.labels.as_slice(), inherited.as_slice()].concat());
            let at = *lengths.entry(home).and_modify(|at| *at += 1).or_insert(1);
            places.insert(span.id, (home, at, labels.clone()));
            children.push((home, slot, Span { parent: Some(parent), labels, ..span.clone() }));
        }
        children
    }
}
