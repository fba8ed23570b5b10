//! The transactions in which patterns are sought.

use crate::analysis::capture::{Capture, Span};
use crate::analysis::quantile;

/// Random draws from the slow ones and from the rest, each in order of arrival.
pub(super) struct Draws<'a> {
    pub(super) slow: Vec<&'a Span>,
    /// Those of them that cost the most, where they are a minority that a count would drown.
    pub(super) costliest: Vec<&'a Span>,
    pub(super) rest: Vec<&'a Span>,
    median_ns: u64,
}

impl<'a> Draws<'a> {
    pub(super) fn new(trees: &[Vec<&'a Capture>; 2], median_ns: u64) -> Self {
        let [slow, rest] =
            trees.each_ref().map(|side| Vec::from_iter(side.iter().map(|tree| &tree.spans[0])));
        let mut draws = Self { slow, costliest: Vec::new(), rest, median_ns };
        let mut extras = Vec::from_iter(draws.slow.iter().map(|top| draws.extra_ns(top)));
        extras.sort_by(|a, b| b.total_cmp(a));
        let high_ns = quantile::weighted(extras.into_iter(), 0.25, |&ns| ns);
        let is_costly = |top: &&Span| Some(2.0 * draws.extra_ns(top)) >= high_ns;
        let costliest = Vec::from_iter(draws.slow.iter().copied().filter(is_costly));
        if 2 * costliest.len() <= draws.slow.len() {
            draws.costliest = costliest;
        }
        draws
    }

    fn extra_ns(&self, top: &Span) -> f64 {
        top.latency_ns().saturating_sub(self.median_ns) as f64
    }

    /// The fraction of the slow ones' extra time that lies in those for which something `holds`.
    pub(super) fn time_share(&self, holds: impl Fn(&Span) -> bool) -> f64 {
        let (mut part, mut all) = (0.0, 0.0);
        for top in &self.slow {
            all += self.extra_ns(top);
            part += if holds(top) { self.extra_ns(top) } else { 0.0 };
        }
        part / all.max(1.0)
    }
}
