//! A random sample of one class's trees from each band of latency, so rare slow ones are all kept.

use std::collections::{BTreeMap, BinaryHeap};

use arm_log::Tally;
use arm_log::histogram::{Histogram, bucket_of, middle};
use arm_read::catalog::{Catalog, ClassId, PathId};
use arm_read::stream::Item;
use fastrand::Rng;

use super::tail::Tail;
use crate::analysis::capture::{Capture, Captures, Kind, Span, wait_ns};
use crate::analysis::groups::GroupId;

/// A band is 16 buckets of the histogram: a quarter of a power of two.
const BAND_BITS: u32 = 4;

/// Each transaction draws a random ticket, and the lowest tickets are kept.
#[derive(Clone, Debug, Default)]
struct Band {
    count: u64,
    /// Tickets and slots.
    kept: BinaryHeap<(u64, usize)>,
    /// The lowest ticket that was turned away.
    refused: Option<u64>,
}

impl Band {
    fn offer(
        &mut self,
        ticket: u64,
        top: impl FnOnce() -> Span,
        to: &mut Captures,
        quota: usize,
    ) -> bool {
        let is_wanted = self.refused.is_none_or(|refused| ticket < refused);
        if is_wanted {
            self.kept.push((ticket, to.open(top())));
            self.shrink(to, quota);
        }
        is_wanted
    }

    fn shrink(&mut self, captures: &mut Captures, quota: usize) {
        while self.kept.len() > quota
            && let Some((ticket, slot)) = self.kept.pop()
        {
            self.refused = Some(ticket);
            captures.remove(slot);
        }
    }
}

/// All that is kept of one class in one group.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub(super) class: ClassId,
    pub(super) group: GroupId,
    pub(super) count: u64,
    pub(super) thinned: u64,
    pub(super) total_ns: u64,
    pub(super) latencies: Histogram,
    /// The sums of what was thinned, for the class and each path below it.
    pub(super) totals: BTreeMap<PathId, Span>,
    bands: BTreeMap<u16, Band>,
    random: Rng,
}

impl Sample {
    pub(super) fn new(class: ClassId, group: GroupId) -> Self {
        let (latencies, totals, bands) = Default::default();
        let random = Rng::with_seed(1);
        Self { class, group, count: 0, thinned: 0, total_ns: 0, latencies, totals, bands, random }
    }

    fn count_in(&mut self, latency_ns: u64, count: u64) -> (&mut Band, &mut Rng) {
        self.count = self.count.saturating_add(count);
        self.total_ns = self.total_ns.saturating_add(latency_ns.saturating_mul(count));
        self.latencies.add(bucket_of(latency_ns), count);
        let band = self.bands.entry(bucket_of(latency_ns) >> BAND_BITS).or_default();
        band.count = band.count.saturating_add(count);
        (band, &mut self.random)
    }

    pub(super) fn add_one(
        &mut self,
        item: &Item<'_>,
        duration_ns: u64,
        catalog: &Catalog,
        captures: &mut Captures,
        quota: usize,
    ) {
        let latency_ns = duration_ns.saturating_add(wait_ns(item, catalog).unwrap_or(0));
        let (band, random) = self.count_in(latency_ns, 1);
        band.offer(random.u64(..), || Span::of(item, catalog), captures, quota);
    }

    /// Totals enter as stand-ins: folds of one, with their labels, a time within their interval
    /// and their mean queue wait, but no tree.
    pub(super) fn add_many(
        &mut self,
        totals: &Span,
        tally: &Tally,
        captures: &mut Captures,
        quota: usize,
    ) {
        self.thinned = self.thinned.saturating_add(tally.count);
        let mean_wait_ns = totals.wait_ns.unwrap_or(0) / tally.count.max(1);
        for (bucket, count) in tally.histogram.buckets() {
            let duration_ns = middle(bucket).saturating_add(mean_wait_ns);
            let (band, random) = self.count_in(duration_ns, count);
            // Draws the tickets in rising order, to stop at the first that is too high.
            let mut ticket = 0.0;
            for left in (1..=count).rev().take(quota + 1) {
                ticket -= (1.0 - ticket) * (random.f64().ln() / left as f64).exp_m1();
                let stand_in = || {
                    let start_unix_ns = random.i64(totals.start_unix_ns..=totals.end_unix_ns);
                    let end_unix_ns = start_unix_ns.saturating_add_unsigned(duration_ns);
                    let (kind, wait_ns) = (Kind::Folded(1), None);
                    Span {
                        kind,
                        start_unix_ns,
                        end_unix_ns,
                        duration_ns,
                        wait_ns,
                        ..totals.clone()
                    }
                };
                if !band.offer((ticket * u64::MAX as f64) as u64, stand_in, captures, quota) {
                    break;
                }
            }
        }
    }

    pub(super) fn shrink(&mut self, captures: &mut Captures, quota: usize) {
        self.bands.values_mut().for_each(|band| band.shrink(captures, quota));
    }

    /// Each kept tree, and how many it stands for.
    pub(super) fn weighted<'a>(
        &self,
        captures: &'a Captures,
    ) -> impl Iterator<Item = (&'a Capture, f64)> {
        self.bands.values().flat_map(move |band| {
            let weight = band.count as f64 / band.kept.len() as f64;
            band.kept.iter().map(move |kept| (&captures.trees[kept.1], weight))
        })
    }

    /// A draw from the slow ones and one from the rest, in order of arrival. Within each, every
    /// transaction had the same chance, as tests of significance need.
    pub(super) fn even_draws<'a>(
        &self,
        captures: &'a Captures,
        tail: &Tail,
    ) -> [Vec<&'a Capture>; 2] {
        let edge = bucket_of(tail.from_ns) >> BAND_BITS;
        let last_of_rest = bucket_of(tail.from_ns.saturating_sub(1)) >> BAND_BITS;
        [(edge..=u16::MAX, true), (0..=last_of_rest, false)].map(|(range, is_slow)| {
            let bands = || self.bands.range(range.clone()).map(|band| band.1);
            let refused = bands().filter_map(|band| band.refused).min();
            let mut draw: Vec<&Capture> = bands()
                .flat_map(|band| &band.kept)
                .filter(|kept| refused.is_none_or(|refused| kept.0 < refused))
                .map(|kept| &captures.trees[kept.1])
                .filter(|tree| tail.holds(&tree.spans[0]) == is_slow)
                .collect();
            draw.sort_by_key(|tree| (tree.spans[0].arrival_unix_ns(), tree.spans[0].id));
            draw
        })
    }
}
