//! The totals of one interval, for each place, path and set of labels.

use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use super::folding::{Folding, NAMED_FILE_SETS, WHOLE_SETS, has_many_files};
use super::interner::Interner;
use super::label_sets::{LabelSet, LabelSets};
use super::shapes::{Head, Shapes, Target};
use crate::limits::DEPTH;
use crate::packed::{self, Attrs, Body, Settler, Totals, Value, Word};
use crate::room::Room;
use crate::totals::Place;
use crate::{Status, Tally, trace};

/// Past either, the totals so far are written early, which bounds memory.
const MOST_SUMS: usize = 20_000;
const MOST_BYTES: usize = 16 << 20;

/// The quantities of one sum. With the longest of keys, so many take half a line.
const MOST_KEYS: usize = 1000;

/// Where a folded tree hangs, ordered so that all that one stop can claim lies together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Spot {
    Root,
    Orphan,
    Parent(u64),
    Within { thread: u32, order: u64, number: u64 },
}

/// What a folded transaction passes on to its children.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lineage {
    pub(super) path: Option<u32>,
    depth: usize,
    pub(super) labels: Option<LabelSet>,
}

/// A transaction that has stopped.
pub(super) struct Finished<'a> {
    pub(super) class: u32,
    pub(super) time_ns: Range<u64>,
    pub(super) self_ns: u64,
    pub(super) status: Status,
    pub(super) attrs: Attrs<'a>,
}

#[cold]
fn has_trace(mut attrs: Attrs<'_>) -> bool {
    attrs.any(|attr| matches!(attr, (trace::KEY, Value::Label(_))))
}

type Row = (Spot, u32, LabelSet);

/// What becomes one `totals` line.
#[derive(Debug)]
struct Sum {
    row: Row,
    first_start_ns: u64,
    last_stop_ns: u64,
    tally: Tally,
    /// By slot: a key, and its total if any of the transactions in `tally` had it.
    quantities: Vec<(u32, Option<i64>)>,
}

impl Sum {
    /// Adds to each slot or, if a total would overflow, to none.
    #[inline(always)]
    fn add_quantities(&mut self, by_slot: impl Iterator<Item = (u32, i64)> + Clone) -> bool {
        for (slot, more) in by_slot.clone() {
            let total = self.quantities[slot as usize].1;
            if total.is_some_and(|total| total.checked_add(more).is_none()) {
                return false;
            }
        }
        for (slot, more) in by_slot {
            *self.quantities[slot as usize].1.get_or_insert(0) += more;
        }
        true
    }
}

/// All the totals of one interval, with the paths, labels and keys that they name by number.
#[derive(Debug, Default)]
pub(super) struct IntervalTotals {
    /// The parent path and the last class of each path.
    paths: Vec<(Option<u32>, u32)>,
    path_ids: FxHashMap<(Option<u32>, u32), u32>,
    label_sets: LabelSets,
    sets_after_folding: usize,
    keys: Interner,
    sums: Vec<Sum>,
    /// The latest sum of each row.
    sum_ids: FxHashMap<Row, u32>,
    /// By sum and key.
    slots: FxHashMap<(u32, u32), u32>,
    /// The sums that hang under a written transaction, sorted.
    hanging: Vec<(Spot, u32)>,
    shapes: Shapes,
    /// A shape has been added since the limits were last looked at.
    has_grown: bool,
    settler: Settler,
    /// Room for attributes without their trace.
    untraced: Vec<Word>,
}

impl IntervalTotals {
    /// Counts `finished`.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        (spot, parent): (Spot, Lineage),
        finished: Finished<'_>,
        out: &mut impl FnMut(Body<'_>),
    ) -> Lineage {
        let known = self.shapes.look_up(Head::new(spot, parent, finished.class), finished.attrs);
        // No shape has a trace, so known ones need not pay for the search.
        if known.is_none() && has_trace(finished.attrs) {
            return self.add_untraced((spot, parent), finished, out);
        }
        let Finished { class, time_ns, self_ns, status, attrs } = finished;
        let shape = known.unwrap_or_else(|| self.add_shape((spot, parent, class), attrs));
        let target = self.shapes.target(shape);
        let (at, lineage) = (target.sum, target.lineage);
        if !self.sums[at as usize].add_quantities(target.quantities(attrs)) {
            self.write_sum(at, out);
            self.sums[at as usize].add_quantities(self.shapes.target(shape).quantities(attrs));
        }
        let sum = self.widen(at, &time_ns);
        sum.tally.record(time_ns.end.saturating_sub(time_ns.start), self_ns, status);
        lineage
    }

    /// Counts `finished` without its trace, which would give each transaction a row of its own.
    #[cold]
    #[inline(never)]
    fn add_untraced(
        &mut self,
        place: (Spot, Lineage),
        finished: Finished<'_>,
        out: &mut impl FnMut(Body<'_>),
    ) -> Lineage {
        let mut room = std::mem::take(&mut self.untraced);
        let attrs = finished.attrs.without(&[trace::KEY], &mut room);
        let lineage = self.add(place, Finished { attrs, ..finished }, out);
        self.untraced = room;
        lineage
    }

    /// Makes a sum cover `time_ns`, before it counts what happened then.
    #[inline(always)]
    fn widen(&mut self, at: u32, time_ns: &Range<u64>) -> &mut Sum {
        let sum = &mut self.sums[at as usize];
        if sum.tally.count == 0 {
            std::hint::cold_path();
            (sum.first_start_ns, sum.last_stop_ns) = (time_ns.start, time_ns.end);
            if let (spot @ (Spot::Parent(_) | Spot::Within { .. }), ..) = sum.row
                && let Err(place) = self.hanging.binary_search(&(spot, at))
            {
                self.hanging.room(1).insert(place, (spot, at));
            }
        }
        sum.first_start_ns = sum.first_start_ns.min(time_ns.start);
        sum.last_stop_ns = sum.last_stop_ns.max(time_ns.end);
        sum
    }

    /// Works out where a shape counts.
    #[cold]
    fn add_shape(&mut self, (spot, parent, class): (Spot, Lineage, u32), attrs: Attrs<'_>) -> u32 {
        let mut settler = std::mem::take(&mut self.settler);
        let path = *self.path_ids.room(1).entry((parent.path, class)).or_insert_with(|| {
            self.paths.room(1).push((parent.path, class));
            self.paths.len() as u32 - 1
        });
        settler.settle_in_place(attrs);
        let own = || {
            settler.keys().filter_map(|(key, at)| Some((key, Attrs(&attrs.0[at..]).next()?.1, at)))
        };
        let labels = own().filter(|it| matches!(it.1, Value::Label(_)));
        let labels = self.label_sets.extend(parent.labels, labels.map(|it| (it.0, it.1)));
        let mut slots = Vec::new();
        for (key, _, at) in own().filter(|it| matches!(it.1, Value::Quantity(_))) {
            let position = attrs.quantity_at(at) as u32;
            slots.room(1).push((position, self.keys.id(key)));
        }
        let sum = self.sum_for((spot, path, labels), slots.iter().map(|it| it.1));
        slots.iter_mut().for_each(|(_, key)| *key = self.slot_for(sum, *key));
        let lineage = match parent.depth < DEPTH {
            true => Lineage { path: Some(path), depth: parent.depth + 1, labels: Some(labels) },
            false => Lineage { labels: Some(labels), ..parent },
        };
        (self.settler, self.has_grown) = (settler, true);
        self.shapes.add(Head::new(spot, parent, class), attrs, Target { sum, lineage, slots })
    }

    /// The row's latest sum, or a new one if that one's line has no room for `keys`.
    fn sum_for(&mut self, row: Row, keys: impl Iterator<Item = u32>) -> u32 {
        if let Some(&at) = self.sum_ids.get(&row) {
            let more = keys.filter(|&key| !self.slots.contains_key(&(at, key))).count();
            if more == 0 || self.sums[at as usize].quantities.len() + more <= MOST_KEYS {
                return at;
            }
        }
        let (at, (tally, quantities)) = (self.sums.len() as u32, Default::default());
        self.sums.room(1).push(Sum { row, first_start_ns: 0, last_stop_ns: 0, tally, quantities });
        self.sum_ids.room(1).insert(row, at);
        at
    }

    fn slot_for(&mut self, sum: u32, key: u32) -> u32 {
        *self.slots.room(1).entry((sum, key)).or_insert_with(|| {
            let quantities = &mut self.sums[sum as usize].quantities;
            quantities.room(1).push((key, None));
            quantities.len() as u32 - 1
        })
    }

    /// Comes between trees, since it changes what a [`Lineage`] means.
    #[inline(always)]
    pub(super) fn keep_to_limits(&mut self, out: &mut impl FnMut(Body<'_>)) {
        if std::mem::take(&mut self.has_grown) {
            self.shrink(out);
        }
    }

    #[cold]
    fn shrink(&mut self, out: &mut impl FnMut(Body<'_>)) {
        if self.label_sets.len() > (2 * self.sets_after_folding).max(2 * WHOLE_SETS) {
            self.fold(Folding::fold_any_keys, false, out);
        }
        let bytes = self.label_sets.bytes() + self.keys.bytes() + 32 * self.slots.len();
        if self.sums.len() > MOST_SUMS || bytes > MOST_BYTES {
            std::mem::take(self).write_all(out);
        }
    }

    /// Lets `how` fold the sets of labels, and merges the sums that then have the same row.
    fn fold(&mut self, how: fn(&mut Folding), is_final: bool, out: &mut impl FnMut(Body<'_>)) {
        let mut weights = Vec::new();
        weights.room(self.label_sets.len()).resize(self.label_sets.len(), 0);
        self.sums.iter().for_each(|sum| weights[sum.row.2 as usize] += sum.tally.count);
        let mut folding = Folding::new(std::mem::take(&mut self.label_sets), weights, is_final);
        how(&mut folding);
        (self.sets_after_folding, self.label_sets) = (folding.sets.len(), folding.sets);
        (self.sum_ids, self.slots, self.hanging, self.shapes) = Default::default();
        let mut by_slot = Vec::new();
        for old in std::mem::take(&mut self.sums).iter().filter(|old| old.tally.count > 0) {
            let row = (old.row.0, old.row.1, folding.renamed[old.row.2 as usize]);
            let totals = old.quantities.iter().filter_map(|&(key, total)| Some((key, total?)));
            let at = self.sum_for(row, totals.clone().map(|it| it.0));
            by_slot.clear();
            totals.for_each(|(key, total)| by_slot.room(1).push((self.slot_for(at, key), total)));
            if !self.sums[at as usize].add_quantities(by_slot.iter().copied()) {
                self.write_sum(at, out);
                self.sums[at as usize].add_quantities(by_slot.iter().copied());
            }
            self.widen(at, &(old.first_start_ns..old.last_stop_ns)).tally.merge(&old.tally);
        }
    }

    /// Writes and forgets the totals that hang in `spots`.
    pub(super) fn write_hanging(
        &mut self,
        spots: RangeInclusive<Spot>,
        out: &mut impl FnMut(Body<'_>),
    ) {
        let begin = self.hanging.partition_point(|entry| entry.0 < *spots.start());
        let end = self.hanging.partition_point(|entry| entry.0 <= *spots.end());
        (begin..end).for_each(|at| self.write_sum(self.hanging[at].1, out));
        self.hanging.drain(begin..end);
    }

    pub(super) fn write_all(mut self, out: &mut impl FnMut(Body<'_>)) {
        if self.label_sets.len() > WHOLE_SETS {
            self.fold(Folding::fold_any_keys, true, out);
        }
        let transactions: u64 = self.sums.iter().map(|sum| sum.tally.count).sum();
        if self.label_sets.len() > NAMED_FILE_SETS
            && 2 * self.sums.len() as u64 > transactions
            && has_many_files(&self.label_sets)
        {
            self.fold(Folding::fold_files, true, out);
        }
        self.sums.sort_unstable_by_key(|sum| sum.row);
        (0..self.sums.len() as u32).for_each(|at| self.write_sum(at, out));
    }

    /// Writes one sum, if it has counted anything, and empties it.
    fn write_sum(&mut self, at: u32, out: &mut impl FnMut(Body<'_>)) {
        let sum = &mut self.sums[at as usize];
        let Sum { row: (spot, last_step, labels), first_start_ns, last_stop_ns, .. } = *sum;
        if sum.tally.count == 0 {
            return;
        }
        let (mut quantities, mut attrs, mut path) = (Vec::new(), Vec::new(), Vec::new());
        for (key, total) in &mut sum.quantities {
            let total = total.take().map(Value::Quantity);
            total.inspect(|&total| packed::push(self.keys.get(*key), total, &mut quantities));
        }
        for part in [self.settler.settle(Attrs(&quantities)), self.label_sets.get(labels)] {
            attrs.room(part.0.len()).extend_from_slice(part.0);
        }
        let steps = std::iter::successors(Some(last_step), |&step| self.paths[step as usize].0);
        steps.for_each(|step| path.room(1).push(self.paths[step as usize].1));
        path.reverse();
        let place = match spot {
            Spot::Root => Place::Root,
            Spot::Orphan => Place::Orphan,
            Spot::Parent(number) => Place::Parent(number),
            Spot::Within { number, .. } => Place::Within(number),
        };
        let (tally, attrs) = (std::mem::take(&mut sum.tally), Attrs(&attrs));
        out(Body::Totals(&Totals { first_start_ns, last_stop_ns, path, tally, place, attrs }));
    }
}
