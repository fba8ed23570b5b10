//! Decides which rows stay when an export meets an earlier one.
//!
//! A transaction that is in both gets its new row, which may know more of its parent and children.
//! But an unfinished row replaces nothing: the stop may be in a log that was not read this time.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use super::batch::Batch;
use crate::export::row::UNFINISHED;

/// What tells a row of totals, which has no id, from the others of its run.
const TOTALS_KEY: [&str; 4] = ["start_unix_ns", "count", "total_ns", "max_ns"];

/// What a row is about, whichever export wrote it.
#[derive(Clone, Copy)]
struct Identity {
    /// A digest of the run, and for totals of their key.
    scope: u64,
    id: u64,
}

/// Ids mostly come in a row, so a word holds 64 neighbours.
#[derive(Default)]
struct Identities(FxHashMap<(u64, u64), u64>);

impl Identities {
    fn insert(&mut self, Identity { scope, id }: Identity) {
        *self.0.entry((scope, id / 64)).or_default() |= 1 << (id % 64);
    }

    fn contains(&self, Identity { scope, id }: Identity) -> bool {
        self.0.get(&(scope, id / 64)).is_some_and(|word| word & 1 << (id % 64) != 0)
    }
}

/// Each row's identity, and whether it is unfinished.
fn identify(batch: &Batch) -> impl Iterator<Item = (Identity, bool)> {
    let [runs, names, statuses] =
        ["run", "transaction", "status"].map(|it| batch.column(it).texts());
    let mut totals_key = TOTALS_KEY.map(|name| batch.column(name).integers());
    let rows = batch.column("id").integers().zip(runs).zip(names).zip(statuses);
    rows.map(move |(((id, run), name), status)| {
        let totals_key = totals_key.each_mut().map(Iterator::next);
        let mut scope = DefaultHasher::new();
        (run, id.is_none().then_some((name, totals_key))).hash(&mut scope);
        let identity = Identity { scope: scope.finish(), id: id.unwrap_or(0).cast_unsigned() };
        (identity, status == Some(UNFINISHED.as_bytes()))
    })
}

/// Sees all new rows, then chooses among the old ones, and then among the new ones.
#[derive(Default)]
pub(super) struct Merge {
    finished: Identities,
    unfinished: Identities,
    /// The unfinished new rows that an old one stands for.
    outranked: Identities,
    /// How many rows were both old and new.
    pub(super) repeated: u64,
}

impl Merge {
    pub(super) fn see_new(&mut self, batch: &Batch) {
        for (identity, is_unfinished) in identify(batch) {
            if is_unfinished { &mut self.unfinished } else { &mut self.finished }.insert(identity);
        }
    }

    pub(super) fn choose_old(&mut self, batch: &Batch) -> Vec<bool> {
        let choose = |(identity, _)| {
            let (is_replaced, outranks) =
                (self.finished.contains(identity), self.unfinished.contains(identity));
            if outranks {
                self.outranked.insert(identity);
            }
            self.repeated += u64::from(is_replaced || outranks);
            !is_replaced
        };
        identify(batch).map(choose).collect()
    }

    pub(super) fn choose_new(&self, batch: &Batch) -> Vec<bool> {
        if self.outranked.0.is_empty() {
            return vec![true; batch.rows];
        }
        let choose =
            |(identity, is_unfinished)| !(is_unfinished && self.outranked.contains(identity));
        identify(batch).map(choose).collect()
    }
}
