//! A short cut for the commonest tree: a quick root whose stop is the very next record.

use super::Thinner;
use super::sums::{Finished, Lineage, Spot};
use super::thresholds::is_slow;
use crate::packed::{Attrs, Body, Record, Word};
use crate::room::Room;
use crate::{Parent, Status};

/// The latest record, if it is a start that has not been taken in yet.
#[derive(Debug, Default)]
pub(super) struct Leaf {
    start: Option<Start>,
    attrs: Vec<Word>,
}

#[derive(Clone, Copy, Debug)]
struct Start {
    thread: u32,
    time_ns: u64,
    number: u64,
    class: u32,
    parent: Parent,
    backdated: bool,
}

impl Leaf {
    pub(super) fn is_empty(&self) -> bool {
        self.start.is_none()
    }
}

impl Thinner {
    /// Holds `record` back if it starts a root. There must be no other such start.
    #[inline(always)]
    pub(super) fn hold_leaf(&mut self, record: &Record<'_>) -> bool {
        let Record { thread, time_ns, .. } = *record;
        let Body::Start { number, class, parent, link: false, backdated, attrs } = record.body
        else {
            return false;
        };
        let is_root =
            parent == Parent::None || parent == Parent::Inferred && !self.nest.is_busy(thread);
        let is_root = is_root && self.courses.is_empty();
        if is_root {
            self.leaf.start = Some(Start { thread, time_ns, number, class, parent, backdated });
            self.leaf.attrs.clear();
            if !attrs.0.is_empty() {
                self.leaf.attrs.room(attrs.0.len()).extend_from_slice(attrs.0);
            }
        }
        is_root
    }

    /// Counts the start that is held back, if `record` is its stop and nothing about it is notable.
    #[inline(always)]
    pub(super) fn fold_leaf(
        &mut self,
        record: &Record<'_>,
        out: &mut impl FnMut(&Record<'_>),
    ) -> bool {
        let (Some(start), Body::Stop { number, status, attrs, .. }) =
            (&self.leaf.start, &record.body)
        else {
            return false;
        };
        if *number != start.number || matches!(status, Status::Failed | Status::Aborted) {
            return false;
        }
        let (time_ns, class) = (start.time_ns..record.time_ns, start.class);
        let self_ns = time_ns.end.saturating_sub(time_ns.start);
        let wait_ns = attrs.wait_ns().or(Attrs(&self.leaf.attrs).wait_ns()).unwrap_or(0);
        if is_slow(self_ns, wait_ns, self.by_class.slow_ns(class)) {
            return false;
        }
        self.leaf.start = None;
        let attrs = match self.leaf.attrs.is_empty() {
            true => *attrs,
            false => {
                self.leaf.attrs.room(attrs.0.len()).extend_from_slice(attrs.0);
                Attrs(&self.leaf.attrs)
            }
        };
        let attrs = attrs.without(&self.rules.kept_only, &mut self.unnamed);
        let mut out = super::totals_line(self.pid, self.now_ns, out);
        let sums = self.intervals.at(time_ns.start.min(self.now_ns), &mut out);
        let finished = Finished { class, time_ns, self_ns, status: *status, attrs };
        sums.add((Spot::Root, Lineage::default()), finished, &mut out);
        sums.keep_to_limits(&mut out);
        true
    }

    /// Takes in the start that is held back, if there is one.
    #[inline(always)]
    pub(super) fn release_leaf(&mut self) {
        if !self.leaf.is_empty() {
            self.take_in_leaf();
        }
    }

    #[inline(never)]
    fn take_in_leaf(&mut self) {
        if let Some(Start { thread, time_ns, number, class, parent, backdated }) =
            self.leaf.start.take()
        {
            let words = std::mem::take(&mut self.leaf.attrs);
            let attrs = Attrs(&words);
            let body = Body::Start { number, class, parent, link: false, backdated, attrs };
            self.take_in(&Record { pid: self.pid, thread, time_ns, body });
            self.leaf.attrs = words;
        }
    }
}
