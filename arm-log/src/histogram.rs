//! Counts of durations, in the buckets that `totals` records and all reports share.
//!
//! Values below 128 have a bucket each. Above that, every power of two is split into 64 buckets,
//! so a bucket's middle is within 0.8% of all that it holds.

use crate::room::{Room, copy_of};

const SPLIT_BITS: u32 = 6;

/// The number of buckets that cover all of `u64`.
pub const BUCKETS: u16 = (65 - SPLIT_BITS as u16) << SPLIT_BITS;

/// Most rows of a report grouped by a label hold few values, and a short list serves those.
const SPARSE_BUCKETS: usize = 16;

/// A coarse clock fills few buckets, however busy the row. With this many in one, speed counts.
const BUSY_BUCKET: u64 = 4096;

/// The bucket that holds `value`.
#[inline]
pub fn bucket_of(value: u64) -> u16 {
    let shift = (value | 1 << SPLIT_BITS).ilog2() - SPLIT_BITS;
    ((shift << SPLIT_BITS) + (value >> shift) as u32) as u16
}

/// The lowest and the highest value in `bucket`.
pub fn bounds(bucket: u16) -> (u64, u64) {
    let shift = u32::from(bucket >> SPLIT_BITS).saturating_sub(1);
    let low = (u64::from(bucket) - (u64::from(shift) << SPLIT_BITS)) << shift;
    (low, low + ((1 << shift) - 1))
}

/// The value that stands for all in `bucket`.
pub fn middle(bucket: u16) -> u64 {
    let (low, high) = bounds(bucket);
    low.midpoint(high)
}

/// A count for each bucket.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    /// Sorted by bucket. Emptied into `dense` once it fills a quarter of its range, or is busy.
    sparse: Vec<(u16, u64)>,
    /// The counts from bucket `first` on.
    dense: Vec<u64>,
    first: u16,
}

impl Histogram {
    /// Counts one value.
    #[inline]
    pub fn record(&mut self, value: u64) {
        self.add(bucket_of(value), 1);
    }

    /// Adds `count` values to `bucket`, which is below [`BUCKETS`].
    #[inline]
    pub fn add(&mut self, bucket: u16, count: u64) {
        match self.dense.get_mut(usize::from(bucket.wrapping_sub(self.first))) {
            Some(slot) => *slot = slot.saturating_add(count),
            None => self.add_outside(bucket, count),
        }
    }

    fn add_outside(&mut self, bucket: u16, count: u64) {
        if !self.dense.is_empty() {
            self.widen_to(bucket);
            return self.add(bucket, count);
        }
        let at = self.sparse.binary_search_by_key(&bucket, |entry| entry.0).unwrap_or_else(|at| {
            self.sparse.room(1).insert(at, (bucket, 0));
            at
        });
        self.sparse[at].1 = self.sparse[at].1.saturating_add(count);
        let is_busy = count == 1 && self.sparse[at].1 == BUSY_BUCKET;
        let range = usize::from(self.sparse[self.sparse.len() - 1].0 - self.sparse[0].0);
        if is_busy || self.sparse.len() > SPARSE_BUCKETS.max(range / 4) {
            (self.first, self.dense) = (bucket, copy_of(&[0]));
            for (bucket, count) in std::mem::take(&mut self.sparse) {
                self.add(bucket, count);
            }
        }
    }

    fn widen_to(&mut self, bucket: u16) {
        if bucket < self.first {
            let gap = usize::from(self.first - bucket);
            self.dense.room(gap).extend(std::iter::repeat_n(0, gap));
            self.dense.rotate_right(gap);
            self.first = bucket;
        } else {
            let more = usize::from(bucket - self.first) + 1 - self.dense.len();
            self.dense.room(more).extend(std::iter::repeat_n(0, more));
        }
    }

    /// Takes the form that needs less memory, for a histogram that is unlikely to get more values.
    pub fn shrink(&mut self) {
        if 2 * self.buckets().count() < self.dense.len() {
            *self = Self { sparse: self.buckets().collect(), ..Self::default() };
        }
        self.sparse.shrink_to_fit();
        self.dense.shrink_to_fit();
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (bucket, count) in other.buckets() {
            self.add(bucket, count);
        }
    }

    /// The buckets that hold something, in rising order, with their counts.
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> + '_ {
        let dense = (self.first..).zip(self.dense.iter().copied());
        self.sparse.iter().copied().chain(dense).filter(|entry| entry.1 > 0)
    }

    /// About the `rank`th smallest value, counting from 1.
    pub fn value_at_rank(&self, rank: u64) -> Option<u64> {
        let mut seen = 0u64;
        self.buckets().find_map(|(bucket, count)| {
            seen = seen.saturating_add(count);
            (seen >= rank).then(|| middle(bucket))
        })
    }
}

impl PartialEq for Histogram {
    fn eq(&self, other: &Self) -> bool {
        self.buckets().eq(other.buckets())
    }
}

impl Eq for Histogram {}
