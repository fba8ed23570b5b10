//! Transactions that the thinner still holds, linked into trees.

use super::thresholds::is_slow;
use crate::nest::{Coverage, Forest, FrameId};
use crate::packed::Word;
use crate::room::Room;
use crate::{Parent, Status};

const KEPT_WORDS: usize = 64;
const KEPT_SLOTS: usize = 256;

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
    /// When the start and the stop were taken in: later than their times for a back-dated one.
    pub(super) start_queued_ns: u64,
    pub(super) stop_queued_ns: u64,
    pub(super) wait_ns: u64,
    pub(super) stop: Option<(u64, Status)>,
    pub(super) slow_ns: Option<u64>,
    pub(super) course: usize,
    /// The attributes of a start that was written while it was open, for a later change of course.
    pub(super) opening: Vec<Word>,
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
    /// The attributes of all its records, of which `attrs_written` words are written.
    pub(super) attrs: Vec<Word>,
    pub(super) attrs_written: usize,
    pub(super) coverage: Coverage,
    pub(super) adopted: Siblings,
    pub(super) explicit_children: Siblings,
    pub(super) older_sibling: Option<HeldId>,
    /// Its neighbours among those of its thread that are written and open.
    pub(super) written_outer: Option<HeldId>,
    pub(super) written_inner: Option<HeldId>,
}

impl Held {
    pub(super) fn is_slow(&self, now_ns: u64) -> bool {
        let end_ns = self.stop.map_or(now_ns, |stop| stop.0);
        !self.discarded && is_slow(end_ns.saturating_sub(self.start_ns), self.wait_ns, self.slow_ns)
    }

    pub(super) fn ended_badly(&self) -> bool {
        matches!(self.stop, Some((_, Status::Failed | Status::Aborted)))
    }

    /// How many more ordinary descendants may be written with it, if its tree is one to keep.
    pub(super) fn allowance(&mut self, now_ns: u64) -> Option<&mut usize> {
        let is_notable = self.is_slow(now_ns) || self.ended_badly();
        match &mut self.fate {
            Fate::Early { witness, allowance } if *witness || is_notable => Some(allowance),
            _ => None,
        }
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
    /// A vacant one has the order 0, and keeps a little memory for the next.
    slots: Vec<Held>,
    vacant: Vec<usize>,
}

impl HeldSet {
    /// `held` is given an empty list of attributes and an empty coverage.
    #[inline]
    pub(super) fn insert(&mut self, held: impl FnOnce(Vec<Word>, Coverage) -> Held) -> HeldId {
        let slot = self.vacant.pop().unwrap_or(self.slots.len());
        if let Some(old) = self.slots.get_mut(slot) {
            *old = held(std::mem::take(&mut old.attrs), std::mem::take(&mut old.coverage));
        } else {
            self.slots.room(1).push(held(Vec::new(), Coverage::default()));
            self.vacant.room(self.slots.len());
        }
        HeldId { slot, order: self.slots[slot].order }
    }

    #[inline]
    pub(super) fn get(&self, id: HeldId) -> Option<&Held> {
        self.slots.get(id.slot).filter(|held| held.order == id.order)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: HeldId) -> Option<&mut Held> {
        self.slots.get_mut(id.slot).filter(|held| held.order == id.order)
    }

    #[inline]
    pub(super) fn remove(&mut self, id: HeldId) {
        let Some(held) = self.get_mut(id) else { return };
        held.order = 0;
        held.attrs.clear();
        held.opening = Vec::new();
        if held.attrs.capacity() > KEPT_WORDS {
            held.attrs = Vec::new();
        }
        if !held.coverage.is_spare() {
            held.coverage = Coverage::default();
        }
        self.vacant.push(id.slot);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.vacant.len() == self.slots.len()
    }

    /// All, as they started.
    pub(super) fn in_order(&self) -> Vec<HeldId> {
        let all = self.slots.iter().enumerate().map(|(slot, it)| HeldId { slot, order: it.order });
        let mut ids = Vec::new();
        ids.room(self.slots.len()).extend(all.filter(|id| id.order > 0));
        ids.sort_unstable_by_key(|id| id.order);
        ids
    }

    /// Frees the memory of a past crowd, if nothing is held. Returns whether it did.
    pub(super) fn shrink(&mut self) -> bool {
        let is_wasted = self.slots.len() > KEPT_SLOTS && self.is_empty();
        is_wasted.then(|| *self = Self::default()).is_some()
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
