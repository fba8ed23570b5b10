//! Transactions that the thinner still holds, linked into trees.

use slab::Slab;

use crate::nest::{Coverage, Forest, FrameId};
use crate::{Parent, Status};

/// What becomes of a transaction's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Undecided,
    /// Written, with all its descendants.
    Whole,
    /// Written before its tree was complete, so each child is decided on its own.
    Early {
        /// It was written on account of something slow.
        witness: bool,
        /// How many more ordinary descendants may be written with it.
        allowance: usize,
    },
    /// Counted in totals, with all its descendants, when its stop comes up.
    FoldedTop,
    /// Waits for the top of its tree to be counted.
    Folded,
    /// Counted or discarded: nothing is left to do.
    Spent,
}

/// Names a transaction that may have been let go since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HeldId {
    slot: usize,
    /// Rises with each start.
    pub(super) order: u64,
}

#[derive(Debug)]
pub(super) struct Held {
    pub(super) order: u64,
    pub(super) number: u64,
    pub(super) class: u32,
    pub(super) thread: u32,
    pub(super) start_ns: u64,
    /// When the start was taken in: later than `start_ns` for a back-dated one.
    pub(super) queued_ns: u64,
    pub(super) stop: Option<(u64, Status)>,
    pub(super) slow_ns: Option<u64>,
    pub(super) parent: Parent,
    /// The transaction that `parent` names, if that was still held at the start.
    pub(super) held_parent: Option<HeldId>,
    pub(super) backdated: bool,
    pub(super) linked: bool,
    pub(super) handed_over: bool,
    pub(super) discarded: bool,
    /// Its last record has left the queue.
    pub(super) dequeued: bool,
    pub(super) fate: Fate,
    /// Its place on its thread, while it is open.
    pub(super) frame: Option<FrameId>,
    /// The attributes of all its records, of which `attrs_written` bytes are written.
    pub(super) attrs: Vec<u8>,
    pub(super) attrs_written: usize,
    pub(super) coverage: Coverage,
    pub(super) adopted: Siblings,
    pub(super) explicit_children: Siblings,
    pub(super) older_sibling: Option<HeldId>,
}

impl Held {
    pub(super) fn is_slow(&self, now_ns: u64) -> bool {
        let end_ns = self.stop.map_or(now_ns, |stop| stop.0);
        let is_past = |slow_ns| end_ns.saturating_sub(self.start_ns) >= slow_ns;
        !self.discarded && self.slow_ns.is_some_and(is_past)
    }

    pub(super) fn ended_badly(&self) -> bool {
        matches!(self.stop, Some((_, Status::Failed | Status::Aborted)))
    }

    pub(super) fn take_self_ns(&mut self) -> u64 {
        let stop_ns = self.stop.map_or(self.start_ns, |stop| stop.0);
        self.coverage.take_self_time(self.start_ns..stop_ns).ns
    }
}

/// A list from the newest to the oldest. It ends early at one that was let go, which happens
/// only under a parent that was written early and so never looks at its children.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Siblings(Option<(HeldId, HeldId)>);

impl Siblings {
    pub(super) fn of(only: HeldId) -> Self {
        Self(Some((only, only)))
    }

    pub(super) fn is_empty(self) -> bool {
        self.0.is_none()
    }
}

#[derive(Debug, Default)]
pub(super) struct HeldSet {
    slots: Slab<Held>,
}

impl HeldSet {
    pub(super) fn insert(&mut self, held: Held) -> HeldId {
        HeldId { order: held.order, slot: self.slots.insert(held) }
    }

    pub(super) fn get(&self, id: HeldId) -> Option<&Held> {
        self.slots.get(id.slot).filter(|held| held.order == id.order)
    }

    pub(super) fn get_mut(&mut self, id: HeldId) -> Option<&mut Held> {
        self.slots.get_mut(id.slot).filter(|held| held.order == id.order)
    }

    pub(super) fn remove(&mut self, id: HeldId) -> Option<Held> {
        self.get(id)?;
        self.slots.try_remove(id.slot)
    }

    pub(super) fn children(&self, parent: &Held) -> impl Iterator<Item = HeldId> {
        [parent.adopted, parent.explicit_children].into_iter().flat_map(|siblings| {
            let newest = siblings.0.map(|(_, newest)| newest);
            std::iter::successors(newest, |&id| self.get(id)?.older_sibling)
        })
    }
}

impl Forest for HeldSet {
    type Trees = Siblings;

    fn join(&mut self, earlier: &mut Siblings, later: Siblings) {
        let (Some((oldest, seam)), Some((first_later, newest))) = (earlier.0, later.0) else {
            earlier.0 = earlier.0.or(later.0);
            return;
        };
        if let Some(held) = self.get_mut(first_later) {
            held.older_sibling = Some(seam);
        }
        earlier.0 = Some((oldest, newest));
    }

    fn roots(&mut self, _: Siblings) {}
}
