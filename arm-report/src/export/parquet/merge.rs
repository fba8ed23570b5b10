//! Decides which rows stay when an export meets an earlier one.
//!
//! Either may have read logs that the other did not: newer ones, or those that rotation has since
//! removed. So a transaction that is in both keeps the row that knows more, or else the new one.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::Batch;
use crate::export::row::UNFINISHED;

/// With its start, what tells a row of totals, which has no id, from the others of its run.
const TOTALS_KEY: [&str; 3] = ["count", "total_ns", "max_ns"];

/// How far apart two exports may put one start. Each takes the wall clock from the first `process`
/// line that it reads, and follows later ones only where they differ by a millisecond.
const CLOCK_NOISE_NS: i64 = 2_000_000;

/// What a row is about, whichever export wrote it.
#[derive(Clone, Copy)]
enum Identity {
    /// A digest of the run, and the id.
    Single(u64, u64),
    /// A digest of the run and the key, and the start. Several rows may have the same.
    Totals(u64, i64),
}

/// How much a row knows: the stop comes first, and then its ancestors, with their labels.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_finished: bool,
    depth: usize,
}

/// Ids mostly come in a row, so a word holds 64 neighbours.
#[derive(Default)]
struct Ids(FxHashMap<(u64, u64), u64>);

impl Ids {
    fn insert(&mut self, run: u64, id: u64) {
        *self.0.entry((run, id / 64)).or_default() |= 1 << (id % 64);
    }

    fn contains(&self, run: u64, id: u64) -> bool {
        self.0.get(&(run, id / 64)).is_some_and(|word| word & 1 << (id % 64) != 0)
    }
}

fn identities(batch: &Batch) -> impl Iterator<Item = Identity> {
    let [runs, names] = ["run", "transaction"].map(|name| batch.column(name).texts());
    let [ids, starts] = ["id", "start_unix_ns"].map(|name| batch.column(name).integers());
    let mut totals_key = TOTALS_KEY.map(|name| batch.column(name).integers());
    ids.zip(starts).zip(runs.zip(names)).map(move |((id, start_ns), (run, name))| {
        let totals_key = totals_key.each_mut().map(Iterator::next);
        let mut scope = DefaultHasher::new();
        (run, id.is_none().then_some((name, totals_key))).hash(&mut scope);
        match id {
            Some(id) => Identity::Single(scope.finish(), id.cast_unsigned()),
            None => Identity::Totals(scope.finish(), start_ns.unwrap_or(0)),
        }
    })
}

fn ranks(batch: &Batch) -> impl Iterator<Item = Rank> {
    let [statuses, paths] = ["status", "path"].map(|name| batch.column(name).texts());
    statuses.zip(paths).map(|(status, path)| Rank {
        is_finished: status != Some(UNFINISHED.as_bytes()),
        depth: memchr::memchr_iter(b';', path.unwrap_or_default()).count(),
    })
}

/// Sees all new rows, then chooses among the old ones, and then among the new ones.
#[derive(Default)]
pub(super) struct Merge {
    singles: BTreeMap<Rank, Ids>,
    /// The new totals that no old one has been matched with, by identity and row number.
    totals: BTreeMap<(u64, i64, u64), Rank>,
    seen_rows: u64,
    chosen_rows: u64,
    /// The new rows that an old one stands for: totals by their row numbers.
    outranked_singles: Ids,
    outranked_totals: FxHashSet<u64>,
    /// How many rows were both old and new.
    pub(super) repeated: u64,
}

impl Merge {
    pub(super) fn see_new(&mut self, batch: &Batch) {
        for (identity, rank) in identities(batch).zip(ranks(batch)) {
            self.seen_rows += 1;
            match identity {
                Identity::Single(run, id) => self.singles.entry(rank).or_default().insert(run, id),
                Identity::Totals(key, start_ns) => {
                    self.totals.insert((key, start_ns, self.seen_rows), rank);
                }
            }
        }
    }

    pub(super) fn choose_old(&mut self, batch: &Batch) -> Vec<bool> {
        let choose = |(identity, rank)| {
            let outranks = self.meet(identity, rank);
            self.repeated += u64::from(outranks.is_some());
            outranks.unwrap_or(true)
        };
        identities(batch).zip(ranks(batch)).map(choose).collect()
    }

    /// Whether this old row outranks its new one. `None` if it has none.
    fn meet(&mut self, identity: Identity, rank: Rank) -> Option<bool> {
        match identity {
            Identity::Single(run, id) => {
                let outranks = rank > *self.singles.iter().rfind(|it| it.1.contains(run, id))?.0;
                if outranks {
                    self.outranked_singles.insert(run, id);
                }
                Some(outranks)
            }
            Identity::Totals(key, start_ns) => {
                let from = (key, start_ns.saturating_sub(CLOCK_NOISE_NS), 0);
                let to = (key, start_ns.saturating_add(CLOCK_NOISE_NS), u64::MAX);
                let near = self.totals.range(from..=to).map(|it| *it.0);
                let nearest = near.min_by_key(|new| new.1.abs_diff(start_ns))?;
                let outranks = rank > self.totals.remove(&nearest)?;
                if outranks {
                    self.outranked_totals.insert(nearest.2);
                }
                Some(outranks)
            }
        }
    }

    /// Takes the batches in the order in which [`Self::see_new`] did.
    pub(super) fn choose_new(&mut self, batch: &Batch) -> Vec<bool> {
        if self.outranked_singles.0.is_empty() && self.outranked_totals.is_empty() {
            return vec![true; batch.rows];
        }
        let choose = |identity| {
            self.chosen_rows += 1;
            match identity {
                Identity::Single(run, id) => !self.outranked_singles.contains(run, id),
                Identity::Totals(..) => !self.outranked_totals.contains(&self.chosen_rows),
            }
        };
        identities(batch).map(choose).collect()
    }
}
