//! Which transactions count as slow.
//!
//! The spread is the distance from the median to the upper quartile, or twice that to the lower one
//! if that is less. A tail stands out if significantly more lie 6, 12, 24 or 48 spreads above the
//! median than an exponential tail allows, with a margin, and at 1.5 times the median or more. One
//! transaction alone stands out at 48 spreads and 100 times the median. Slight delays are left out
//! where long ones make up most of the time; and if over a sixth are slow, the slowest 5% are
//! studied. Where no tail stands out, the slowest 1% are searched for patterns, and for a cause
//! that takes 20 times its usual time and adds half a median. With neither, the verdict is that
//! nothing stands out.

use std::cmp::Reverse;

use arm_log::histogram::{Histogram, bounds, bucket_of, middle};

use super::evidence::{is_significant, surprise_against};
use crate::analysis::capture::Span;
use crate::analysis::quantile;

/// The fewest transactions that get a verdict.
pub const FEWEST: u64 = 50;

/// Slight delays count as slow until there are this many.
const ENOUGH_SLOW: u64 = 20;

/// A delay never counts beside those that take so many times as long and most of the time.
const NEGLIGIBLE: u64 = 100;

/// Trees speak for the slow ones if this fraction has them, and they are so many.
const WITH_TREES: f64 = 0.75;
const ENOUGH_TREES: f64 = 10.0;

/// Nobody notices a shorter delay, so it is not worth recording more to explain it.
const NOTICED_NS: u64 = 1_000_000;

/// Distances above the median, in spreads, and the fraction that may lie beyond each by ordinary
/// variation. An exponential tail halves with each spread; these allow for more.
const FENCES: [(u64, f64); 4] = [(6, 0.025), (12, 1e-3), (24, 2e-5), (48, 1e-6)];

/// One transaction alone is a tail if it takes this many times the median: a hang, not a hiccup.
const LONE_MEDIANS: u64 = 100;

/// The slow ones, and the usual ones that they are compared with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tail {
    /// The median latency.
    pub median_ns: u64,
    /// The lowest latency that counts as slow.
    pub from_ns: u64,
    /// The slow ones' mean latency.
    pub mean_ns: u64,
    /// How many are slow.
    pub count: u64,
    /// Whether they are more than ordinary variation gives. If not, they are the slowest 1%.
    pub is_distinct: bool,
    /// Whether the log has enough of their trees to show a cause.
    pub has_trees: bool,
    /// The middle half of the latencies.
    usual_ns: (u64, u64),
}

impl Tail {
    /// `tops` is a sample of the `latencies`, each with the number that it stands for.
    pub(super) fn of(latencies: &Histogram, count: u64, tops: &[(&Span, f64)]) -> Option<Self> {
        let mut tail = Self::of_histogram(latencies, count)?;
        let mut slow = Vec::from_iter(tops.iter().copied().filter(|it| tail.holds(it.0)));
        slow.sort_by_key(|it| (Reverse(it.0.latency_ns()), !it.0.is_fold()));
        let kept = tail.kept(&slow);
        tail.has_trees = kept > 0;
        if (1..slow.len()).contains(&kept) {
            slow.truncate(kept);
            tail.from_ns = slow[kept - 1].0.latency_ns();
            tail.count = slow.iter().map(|it| it.1).sum::<f64>().round() as u64;
        }
        // The histogram would give only the middles of its buckets.
        let total_ns: f64 = slow.iter().map(|it| it.0.latency_ns() as f64 * it.1).sum();
        tail.mean_ns = (total_ns / slow.iter().map(|it| it.1).sum::<f64>().max(1.0)) as u64;
        Some(tail)
    }

    /// For how many of `slow`, slowest first, the trees can speak. Thinning keeps the slowest,
    /// which may be slow for another reason than those below them. A few must have cost the most.
    fn kept(&self, slow: &[(&Span, f64)]) -> usize {
        let (mut all, mut trees, mut kept, mut kept_trees) = (0.0, 0.0, 0, 0.0);
        for (at, (top, weight)) in slow.iter().enumerate() {
            all += weight;
            trees += if top.is_fold() { 0.0 } else { *weight };
            if !top.is_fold() && trees >= WITH_TREES * all {
                (kept, kept_trees) = (at + 1, trees);
            }
        }
        let extra_ns = |tops: &[(&Span, f64)]| -> f64 {
            tops.iter()
                .map(|it| it.0.latency_ns().saturating_sub(self.median_ns) as f64 * it.1)
                .sum()
        };
        let is_enough =
            kept_trees >= ENOUGH_TREES || 2.0 * extra_ns(&slow[..kept]) >= extra_ns(slow);
        if is_enough { kept } else { 0 }
    }

    fn of_histogram(latencies: &Histogram, count: u64) -> Option<Self> {
        if count < FEWEST {
            return None;
        }
        let at = |fraction: f64| latencies.value_at_rank((count as f64 * fraction).ceil() as u64);
        let (low, median_ns, high) = (at(0.25)?, at(0.5)?, at(0.75)?);
        let beyond = |ns: u64| latencies.buckets().filter(move |it| it.0 >= bucket_of(ns));
        let count_beyond = |ns| beyond(ns).fold(0, |sum: u64, it| sum.saturating_add(it.1));
        // The lower quartile still gives the spread when over a quarter are slow.
        let spread = (high - median_ns).min((median_ns - low).saturating_mul(2));
        let fence = FENCES.iter().find_map(|&(spreads, allowed)| {
            let distance = spread.saturating_mul(spreads).max(median_ns / 2).max(1);
            let fence = median_ns.saturating_add(distance);
            let slow = count_beyond(fence);
            let surprise = surprise_against(slow as f64, count as f64, allowed);
            (slow >= 2 && is_significant(surprise, 1.0)).then_some(fence)
        });
        let fence = fence.or_else(|| {
            let farthest = median_ns.saturating_add(spread.saturating_mul(FENCES[3].0));
            let fence = median_ns.max(1).saturating_mul(LONE_MEDIANS).max(farthest);
            (count_beyond(fence) == 1).then_some(fence)
        });
        let from_ns = match fence {
            Some(fence) => {
                let extra = |it: (u16, u64)| middle(it.0).saturating_sub(median_ns);
                let time = |it| extra(it) as f64 * it.1 as f64;
                let halfway =
                    quantile::weighted(Vec::from_iter(beyond(fence)).into_iter(), 0.5, |&it| {
                        time(it)
                    });
                let long_ns = extra(halfway?);
                let from_ns = match count_beyond(fence) > count / 6 {
                    // So many are a second kind of usual, which may hide a worse tail.
                    true => at(0.95)?,
                    // Slight delays add little time, and would drown the patterns of the long ones.
                    false => (median_ns + long_ns / 8)
                        .min(latencies.value_at_rank(count - ENOUGH_SLOW + 1)?),
                };
                from_ns.max(fence).max(median_ns + long_ns / NEGLIGIBLE)
            }
            None => {
                let from_ns = latencies.value_at_rank(count - (count / 100).max(10) + 1)?;
                // Those that tie with the median are not slow, unless all do.
                let above_median = beyond(median_ns).nth(1);
                above_median.map_or(from_ns, |it| from_ns.max(bounds(it.0).0))
            }
        };
        Some(Self {
            median_ns,
            from_ns: beyond(from_ns).next().map_or(from_ns, |it| bounds(it.0).0),
            mean_ns: 0,
            count: count_beyond(from_ns),
            is_distinct: fence.is_some(),
            has_trees: true,
            usual_ns: (bounds(bucket_of(low)).0, bounds(bucket_of(high)).1),
        })
    }

    /// Whether they lack trees, and lose too little time for that to matter.
    pub fn is_slight(&self) -> bool {
        !self.has_trees && self.mean_ns.saturating_sub(self.median_ns) < NOTICED_NS
    }

    pub(super) fn holds(&self, top: &Span) -> bool {
        top.latency_ns() >= self.from_ns
    }

    /// Whether `top` is as near the median as the nearer quartile.
    pub(super) fn is_usual(&self, top: &Span) -> bool {
        let reach = (self.median_ns - self.usual_ns.0).min(self.usual_ns.1 - self.median_ns);
        top.latency_ns().abs_diff(self.median_ns) <= reach + 1 && !self.holds(top)
    }
}
