//! Self time: a transaction's duration minus the union of its children's intervals.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::limits::CHILD_INTERVALS;
use crate::room::{Room, boxed};

/// A stretch of time. It has gaps where it stands for many old intervals.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: u64,
    end: u64,
    gaps_ns: u64,
}

impl Span {
    fn covered_ns(self) -> u64 {
        self.end - self.start - self.gaps_ns
    }

    /// Extends this span over `next`, which starts no earlier.
    fn absorb(&mut self, next: Self) {
        let covered_ns = self.covered_ns().saturating_add(next.covered_ns());
        let solid = self.gaps_ns == 0 && next.start <= self.end;
        let stays_solid = solid && (next.gaps_ns == 0 || next.end <= self.end);
        self.end = self.end.max(next.end);
        self.gaps_ns =
            if stays_solid { 0 } else { (self.end - self.start).saturating_sub(covered_ns) };
    }
}

/// A transaction's self time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SelfTime {
    /// The time that no child covers.
    pub ns: u64,
    /// False where a child overlapped intervals that had been summed to save memory.
    pub exact: bool,
}

/// The time that a transaction's children cover, in bounded memory.
///
/// ```text
/// parent 0..100  |==========|
/// a     10..50   | ====     |
/// b     30..70   |   ====   |  self time = 40
/// ```
#[derive(Debug, Default)]
pub struct Coverage {
    /// Most parents have one child, which then needs no allocation.
    latest: Range<u64>,
    rest: Option<Box<[Rest; 1]>>,
}

#[derive(Debug, Default)]
struct Rest {
    spans: Vec<Span>,
    /// The start and the number of each explicit child that has not stopped.
    open: FxHashSet<(u64, u64)>,
    inexact: bool,
}

impl Coverage {
    #[inline]
    fn rest(&mut self) -> &mut Rest {
        &mut self.rest.get_or_insert_with(|| boxed(Rest::default()))[0]
    }

    /// Adds a finished child.
    #[inline]
    pub fn add(&mut self, child: Range<u64>) {
        if !child.is_empty() {
            let earlier = std::mem::replace(&mut self.latest, child);
            if !earlier.is_empty() {
                self.rest().push(earlier);
            }
        }
    }

    /// Adds an explicit child that has started. Until it is closed it covers all that follows.
    pub fn open(&mut self, number: u64, start_ns: u64) {
        self.rest().open.room(1).insert((start_ns, number));
    }

    /// Takes back [`Self::open`], when that child stops or is discarded.
    pub fn close(&mut self, number: u64, start_ns: u64) {
        if let Some([rest]) = self.rest.as_deref_mut() {
            rest.open.remove(&(start_ns, number));
        }
    }

    /// Adds all of `other`'s children.
    #[inline(always)]
    pub fn merge(&mut self, other: Self) {
        if let Some(other) = other.rest {
            self.merge_rest(other);
        }
        self.add(other.latest);
    }

    fn merge_rest(&mut self, mut other: Box<[Rest; 1]>) {
        let Some(rest) = &mut self.rest else { return self.rest = Some(other) };
        if other[0].len() > rest[0].len() {
            std::mem::swap(rest, &mut other);
        }
        let ([rest], [other]) = (&mut **rest, *other);
        rest.spans.room(other.spans.len()).extend(other.spans);
        rest.open.room(other.open.len()).extend(other.open);
        rest.inexact |= other.inexact;
        rest.bound();
    }

    /// The part of `parent` that no child covers. It is empty afterwards.
    #[inline(always)]
    pub fn take_self_time(&mut self, parent: Range<u64>) -> SelfTime {
        let latest = std::mem::take(&mut self.latest);
        match self.rest.as_deref_mut() {
            Some([rest]) => rest.take_self_time(latest, parent),
            None => {
                SelfTime { ns: overlap(&parent, &parent) - overlap(&latest, &parent), exact: true }
            }
        }
    }

    /// Whether an explicit child is still open.
    pub(crate) fn has_open(&self) -> bool {
        self.rest.as_deref().is_some_and(|[rest]| !rest.open.is_empty())
    }

    /// Whether it is empty, and has a little memory that another could use.
    #[inline]
    pub(crate) fn is_spare(&self) -> bool {
        self.latest.is_empty()
            && self.rest.as_deref().is_some_and(|[rest]| {
                rest.len() == 0 && rest.spans.capacity() + rest.open.capacity() <= 16
            })
    }

    /// Takes over the memory of one that [`is_spare`](Self::is_spare), unless it has its own.
    #[inline]
    pub(super) fn make_room_from(&mut self, spare: &mut Self) {
        if self.rest.is_none() {
            self.rest = spare.rest.take();
        }
    }
}

#[inline]
fn overlap(a: &Range<u64>, b: &Range<u64>) -> u64 {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

impl Rest {
    fn len(&self) -> usize {
        self.spans.len() + self.open.len()
    }

    #[inline]
    fn push(&mut self, child: Range<u64>) {
        self.spans.room(1).push(Span { start: child.start, end: child.end, gaps_ns: 0 });
        self.bound();
    }

    fn take_self_time(&mut self, latest: Range<u64>, parent: Range<u64>) -> SelfTime {
        if !latest.is_empty() {
            self.push(latest);
        }
        self.cover_open_until(parent.end);
        self.unite();
        let mut time = SelfTime { ns: overlap(&parent, &parent), exact: !self.inexact };
        for span in &self.spans {
            let inside = overlap(&(span.start..span.end), &parent);
            time.exact &= span.gaps_ns == 0 || inside == 0 || inside == span.end - span.start;
            time.ns = time.ns.saturating_sub(inside.saturating_sub(span.gaps_ns));
        }
        self.spans.clear();
        self.inexact = false;
        if !self.open.is_empty() {
            self.open.clear();
        }
        time
    }

    #[inline]
    fn bound(&mut self) {
        if self.spans.len() >= 2 * CHILD_INTERVALS {
            self.sum_oldest();
        }
    }

    #[cold]
    fn sum_oldest(&mut self) {
        self.unite();
        let Some(last_old) = self.spans.len().checked_sub(CHILD_INTERVALS) else { return };
        let until = self.spans[last_old].end;
        // A child that is still open will cover these. Leaving its start outside the sum keeps
        // that exact.
        self.cover_open_until(until);
        self.unite();
        let keep_from = self.open.iter().min().map_or(until, |child| child.0.min(until));
        let old = self.spans.partition_point(|span| span.end <= keep_from);
        let sum = self.spans.drain(..old).reduce(|mut sum, span| {
            sum.absorb(span);
            sum
        });
        self.spans.splice(..0, sum);
    }

    fn cover_open_until(&mut self, end: u64) {
        if let Some(&(start, _)) = self.open.iter().min().filter(|child| child.0 < end) {
            self.spans.room(1).push(Span { start, end, gaps_ns: 0 });
        }
    }

    /// Sorts the spans and joins those that overlap.
    fn unite(&mut self) {
        if self.spans.is_sorted_by(|span, next| span.end <= next.start) {
            return;
        }
        self.spans.sort_unstable_by_key(|span| (span.start, Reverse(span.end), span.gaps_ns));
        self.spans.dedup_by(|next, span| {
            let overlaps = next.start < span.end;
            if overlaps {
                span.absorb(*next);
                self.inexact |= span.gaps_ns > 0;
            }
            overlaps
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MANY: u64 = 10 * CHILD_INTERVALS as u64;

    fn self_time(children: impl IntoIterator<Item = Range<u64>>, parent: Range<u64>) -> SelfTime {
        let mut coverage = Coverage::default();
        children.into_iter().for_each(|child| coverage.add(child));
        coverage.take_self_time(parent)
    }

    fn three_in_every_ten() -> impl Iterator<Item = Range<u64>> {
        (0..MANY).map(|child| child * 10..child * 10 + 3)
    }

    #[test]
    fn overlapping_children_count_once() {
        assert_eq!(self_time([10..50, 30..70], 0..100).ns, 40);
    }

    #[test]
    fn children_are_cut_to_the_parent() {
        assert_eq!(self_time([0..20, 90..200, 300..400], 10..100).ns, 70);
    }

    #[test]
    fn an_open_child_covers_up_to_the_stop() {
        let mut coverage = Coverage::default();
        coverage.open(2, 60);
        assert_eq!(coverage.take_self_time(0..100).ns, 60);
    }

    #[test]
    fn many_children_stay_exact_in_bounded_memory() {
        let mut coverage = Coverage::default();
        three_in_every_ten().for_each(|child| coverage.add(child));
        assert!(coverage.rest.as_ref().unwrap()[0].len() <= 2 * CHILD_INTERVALS);
        assert_eq!(coverage.take_self_time(0..MANY * 10), SelfTime { ns: MANY * 7, exact: true });
    }

    #[test]
    fn a_long_child_among_many_short_ones_stays_exact() {
        let mut coverage = Coverage::default();
        coverage.open(2, 101);
        three_in_every_ten().for_each(|child| coverage.add(child));
        coverage.close(2, 101);
        coverage.add(101..MANY * 10);
        assert_eq!(coverage.take_self_time(0..MANY * 10), SelfTime { ns: 70, exact: true });
    }

    #[test]
    fn reaching_into_summed_intervals_is_flagged() {
        let children = three_in_every_ten().chain(std::iter::once(15..18));
        assert!(!self_time(children, 0..MANY * 10).exact);
    }
}
