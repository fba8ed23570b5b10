//! What a reader of the output still knows as a parent.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::held::{Held, HeldId, HeldSet};
use crate::room::Room;

const REMEMBERED_LINKS: usize = 10_000;

#[derive(Debug, Default)]
pub(super) struct Written {
    /// By thread: the latest transaction that a reader sees as open. The others hang from it.
    innermost: FxHashMap<u32, HeldId>,
    /// The latest that have stopped with `link=1`, and how many ordinary descendants may still be
    /// written under each.
    links: FxHashMap<u64, usize>,
    links_in_order: VecDeque<u64>,
}

impl Written {
    pub(super) fn open(&mut self, id: HeldId, all: &mut HeldSet) {
        let Some(held) = all.get_mut(id).filter(|held| !held.backdated) else { return };
        held.written_outer = self.innermost.room(1).insert(held.thread, id);
        if let Some(outer) = held.written_outer.and_then(|outer| all.get_mut(outer)) {
            outer.written_inner = Some(id);
        }
    }

    /// `allowance` is for the children that start after its stop.
    pub(super) fn close(&mut self, id: HeldId, allowance: usize, all: &mut HeldSet) {
        let Some(held) = all.get(id) else { return };
        let Held { thread, number, written_outer: outer, written_inner: inner, .. } = *held;
        if held.linked {
            self.links.room(1).insert(number, allowance);
            self.links_in_order.room(1).push_back(number);
            if self.links_in_order.len() > REMEMBERED_LINKS {
                self.links_in_order.pop_front().map(|oldest| self.links.remove(&oldest));
            }
        }
        if held.backdated {
            return;
        }
        if let Some(outer) = outer.and_then(|outer| all.get_mut(outer)) {
            outer.written_inner = inner;
        }
        match (inner.and_then(|inner| all.get_mut(inner)), outer) {
            (Some(inner), _) => inner.written_outer = outer,
            (None, Some(outer)) => _ = self.innermost.room(1).insert(thread, outer),
            (None, None) => _ = self.innermost.remove(&thread),
        }
    }

    /// The innermost that is open on the thread of `held`, and started before it.
    pub(super) fn around(&self, held: &Held, all: &HeldSet) -> Option<HeldId> {
        let innermost = self.innermost.get(&held.thread).copied();
        std::iter::successors(innermost, |&id| all.get(id)?.written_outer)
            .find(|id| id.order < held.order)
    }

    /// The allowance of a stopped transaction that can still be named.
    pub(super) fn link(&mut self, number: u64) -> Option<&mut usize> {
        self.links.get_mut(&number)
    }

    pub(super) fn has_link(&self, number: u64) -> bool {
        self.links.contains_key(&number)
    }
}
