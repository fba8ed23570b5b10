//! Counts of durations, in the buckets that `totals` records and all reports share.
//!
//! Values below 128 have a bucket each. Above that, every power of two is split into 64 buckets,
//! so a bucket's middle is within 0.8% of all that it holds.

use crate::room::{Room, copy_of};

const SPLIT_BITS: u32 = 6;

/// The number of buckets that cover all of `u64`.
pub const BUCKETS: u16 = (65 - SPLIT_BITS as u16) << SPLIT_BITS;

/// Most rows of a report grouped by a label hold few values. Noting one takes no search.
const LOOSE_VALUES: usize = 256;

/// A list of this many buckets is never too long.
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
pub struct Histogram(Form);

/// Each gives way to the next as the histogram fills.
#[derive(Clone, Debug)]
enum Form {
    /// The bucket of each value, in no order.
    Loose(Vec<u16>),
    /// Sorted by bucket, until it fills a quarter of its range or is busy.
    Sparse(Vec<(u16, u64)>),
    /// The counts from bucket `first` on.
    Dense { first: u16, counts: Vec<u64> },
}

impl Default for Form {
    fn default() -> Self {
        Self::Loose(Vec::new())
    }
}

impl Histogram {
    /// Counts one value.
    #[inline]
    pub fn record(&mut self, value: u64) {
        match &mut self.0 {
            Form::Loose(values) if values.len() < LOOSE_VALUES => {
                values.room(1).push(bucket_of(value));
            }
            _ => self.add(bucket_of(value), 1),
        }
    }

    /// Adds `count` values to `bucket`, which is below [`BUCKETS`].
    #[inline]
    pub fn add(&mut self, bucket: u16, count: u64) {
        if let Form::Dense { first, counts } = &mut self.0
            && let Some(slot) = counts.get_mut(usize::from(bucket.wrapping_sub(*first)))
        {
            *slot = slot.saturating_add(count);
        } else {
            self.add_outside(bucket, count);
        }
    }

    fn add_outside(&mut self, bucket: u16, count: u64) {
        match &mut self.0 {
            Form::Loose(_) => self.0 = Form::Sparse(self.sparse()),
            Form::Sparse(sparse) => {
                let at = sparse.binary_search_by_key(&bucket, |it| it.0).unwrap_or_else(|at| {
                    sparse.room(1).insert(at, (bucket, 0));
                    at
                });
                sparse[at].1 = sparse[at].1.saturating_add(count);
                let is_busy = count == 1 && sparse[at].1 == BUSY_BUCKET;
                let first = sparse[0].0;
                let range = usize::from(sparse[sparse.len() - 1].0 - first);
                if is_busy || sparse.len() > SPARSE_BUCKETS.max(range / 4) {
                    let mut counts = Vec::new();
                    counts.room(range + 1).resize(range + 1, 0);
                    sparse.iter().for_each(|it| counts[usize::from(it.0 - first)] = it.1);
                    self.0 = Form::Dense { first, counts };
                }
                return;
            }
            Form::Dense { first, counts } if bucket < *first => {
                let gap = usize::from(*first - bucket);
                counts.room(gap).extend(std::iter::repeat_n(0, gap));
                counts.rotate_right(gap);
                *first = bucket;
            }
            Form::Dense { first, counts } => {
                let more = usize::from(bucket - *first) + 1 - counts.len();
                counts.room(more).extend(std::iter::repeat_n(0, more));
            }
        }
        self.add(bucket, count);
    }

    fn sparse(&self) -> Vec<(u16, u64)> {
        let mut sparse = Vec::new();
        self.buckets().for_each(|entry| sparse.room(1).push(entry));
        sparse
    }

    /// Takes the form that needs less memory, for a histogram that is unlikely to get more values.
    pub fn shrink(&mut self) {
        let buckets = self.buckets().count();
        match &mut self.0 {
            Form::Loose(values) if values.len() <= 8 * buckets => values.shrink_to_fit(),
            Form::Dense { counts, .. } if counts.len() <= 2 * buckets => counts.shrink_to_fit(),
            _ => {
                let mut sparse = self.sparse();
                sparse.shrink_to_fit();
                self.0 = Form::Sparse(sparse);
            }
        }
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.buckets().for_each(|(bucket, count)| self.add(bucket, count));
    }

    /// The buckets that hold something, in rising order, with their counts.
    pub fn buckets(&self) -> impl Iterator<Item = (u16, u64)> + '_ {
        let (mut values, sparse, first, counts) = match &self.0 {
            Form::Loose(values) => (copy_of(values), &[][..], 0, &[][..]),
            Form::Sparse(sparse) => (Vec::new(), &sparse[..], 0, &[][..]),
            Form::Dense { first, counts } => (Vec::new(), &[][..], *first, &counts[..]),
        };
        values.sort_unstable();
        let mut values = values.into_iter().peekable();
        let loose = std::iter::from_fn(move || {
            let bucket = values.next()?;
            Some((bucket, 1 + std::iter::from_fn(|| values.next_if_eq(&bucket)).count() as u64))
        });
        let dense = (first..).zip(counts.iter().copied());
        loose.chain(sparse.iter().copied()).chain(dense).filter(|entry| entry.1 > 0)
    }

    /// About the `rank`th smallest value, counting from 1.
    pub fn value_at_rank(&self, rank: u64) -> Option<u64> {
        if let Form::Loose(values) = &self.0 {
            let at =
                usize::try_from(rank.saturating_sub(1)).ok().filter(|&at| at < values.len())?;
            return Some(middle(*copy_of(values).select_nth_unstable(at).1));
        }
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
