//! Kinds of work. A transaction is compared only with those of its class, its variant and about
//! its size, so that a large read is not a slow one.

use std::sync::Arc;

use arm_log::histogram::Histogram;
use arm_read::catalog::{Catalog, KeyId, PathId};
use arm_read::stream::Item;

use crate::analysis::knowledge::VARIANTS;

/// Transactions of further kinds are only counted.
const WORKS: usize = 8192;

/// A path's further variants are taken as one.
const WORKS_OF_A_PATH: usize = 128;

/// The bytes that count as a size of 1.
const SIZE_BYTES: u64 = 4096;

/// With fewer transactions, nothing is known of what is usual, and of how that varies.
pub(super) const REPEATED: u64 = 3;
pub(super) const FEWEST: u64 = 8;

pub(super) type WorkId = usize;

#[derive(Clone, Debug)]
pub(super) struct Work {
    pub(super) path: PathId,
    pub(super) variant: Option<Arc<str>>,
    /// Each band of size is four times the one before.
    pub(super) band: u8,
    /// The quantity that gave its first transaction that size.
    pub(super) quantity: Option<KeyId>,
    /// Of those that stopped and did not fail.
    pub(super) latencies: Histogram,
    pub(super) count: u64,
    median_so_far_ns: Option<u64>,
    next_look_at: u64,
}

impl Work {
    /// About the middle of its band.
    pub(super) fn size(&self) -> f64 {
        if self.band == 0 { 0.0 } else { 2.0 * 4f64.powi(self.band.into()) }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Works {
    pub(super) all: Vec<Work>,
    /// By path id.
    of_paths: Vec<Vec<WorkId>>,
    /// By key id: how much of that quantity is a size of 1, or 0 if it is a time.
    units: Vec<u64>,
    variant_keys: Vec<KeyId>,
    /// The transactions that found no room.
    pub(super) unjudged: u64,
}

impl Works {
    #[cold]
    fn learn_keys(&mut self, catalog: &Catalog) {
        for (id, key) in catalog.keys().skip(self.units.len()) {
            self.variant_keys.extend(VARIANTS.contains(&&*key.name).then_some(id));
            self.units.push(match &key.name {
                name if name.ends_with("_ns") => 0,
                name if name.contains("bytes") => SIZE_BYTES,
                _ => 1,
            });
        }
    }

    /// Of `item`, which stands for `count` transactions, and the sum of their sizes.
    #[inline]
    pub(super) fn of(
        &mut self,
        item: &Item<'_>,
        count: u64,
        catalog: &Catalog,
    ) -> Option<(WorkId, u64)> {
        if catalog.keys().size_hint().0 > self.units.len() {
            self.learn_keys(catalog);
        }
        let size_of = |&(key, sum): &(KeyId, i64)| {
            Some((sum.unsigned_abs().checked_div(self.units[key.0 as usize])?, key))
        };
        let largest = item.quantities.iter().filter_map(size_of).max();
        let size = largest.map_or(0, |it| it.0);
        let band = (size / count).max(1).ilog2() as u8 / 2;
        let variant = self.variant_keys.iter().find_map(|&key| item.labels.get(key));

        let at = item.path.0 as usize;
        if at >= self.of_paths.len() {
            self.of_paths.resize_with(at + 1, Vec::new);
        }
        let known = &mut self.of_paths[at];
        let find = |variant: Option<&Arc<str>>| {
            let is_it = |work: &Work| work.band == band && work.variant.as_ref() == variant;
            known.iter().copied().find(|&id| is_it(&self.all[id]))
        };
        let is_full = known.len() >= WORKS_OF_A_PATH;
        if let Some(id) = find(variant).or_else(|| find(None).filter(|_| is_full)) {
            return Some((id, size));
        }
        if self.all.len() >= WORKS {
            self.unjudged = self.unjudged.saturating_add(count);
            return None;
        }
        known.push(self.all.len());
        self.all.push(Work {
            path: item.path,
            variant: variant.filter(|_| !is_full).cloned(),
            band,
            quantity: largest.map(|it| it.1),
            latencies: Histogram::default(),
            count: 0,
            median_so_far_ns: None,
            next_look_at: FEWEST,
        });
        Some((self.all.len() - 1, size))
    }

    /// The kinds of the same path and variant, of any size.
    pub(super) fn siblings<'a>(&'a self, work: &'a Work) -> impl Iterator<Item = WorkId> + 'a {
        let of_path = self.of_paths[work.path.0 as usize].iter().copied();
        of_path.filter(|&id| self.all[id].variant == work.variant)
    }

    pub(super) fn count_of_any_size(&self, work: &Work) -> u64 {
        self.siblings(work).map(|id| self.all[id].count).fold(0, u64::saturating_add)
    }

    #[inline]
    pub(super) fn median_so_far_ns(&self, work: WorkId) -> Option<u64> {
        self.all[work].median_so_far_ns
    }

    #[inline]
    pub(super) fn count_in(&mut self, work: WorkId, bucket: u16, count: u64) {
        let work = &mut self.all[work];
        work.latencies.add(bucket, count);
        work.count = work.count.saturating_add(count);
        if work.count >= work.next_look_at {
            work.next_look_at = work.count.saturating_mul(2);
            work.median_so_far_ns = work.latencies.value_at_rank(work.count.div_ceil(2));
        }
    }
}
