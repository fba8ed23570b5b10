//! Tells a pattern from chance.
//!
//! A pattern must cover a fifth of the slow ones, at three times the odds of the rest, and pass a
//! likelihood-ratio test at 0.1% divided by the number of things tried. Where a minority of the
//! slow ones costs far more than the others, it is also searched alone, so ten long delays are not
//! drowned by many short ones. Up to three patterns of each kind are shown, and labels are ranked
//! by time.

use crate::analysis::likelihood::{divergence, divergence_between};

/// The most findings of each kind.
pub(super) const SHOWN: usize = 3;

/// A finding covers at least this fraction of the slow ones, or of the costliest of them.
pub(super) const LEAST_SHARE: f64 = 0.2;

/// The accepted chance of a false finding, for each kind of finding.
const FALSE_ALARMS: f64 = 0.001;

/// The log-likelihood ratio for `hits` of `tries` where the chance is `expected`; 0 unless there
/// are more. By Chernoff's bound, chance alone gives a surprise of `s` at most once in `e^s`.
pub(super) fn surprise_against(hits: f64, tries: f64, expected: f64) -> f64 {
    if hits > tries * expected { divergence(hits, tries, expected) } else { 0.0 }
}

/// Whether `surprise` is still rare as the best of `tried` attempts.
pub(super) fn is_significant(surprise: f64, tried: f64) -> bool {
    surprise > (tried.max(1.0) / FALSE_ALARMS).ln()
}

/// How often something holds for the slow ones, and for the rest: hits and tries.
#[derive(Clone, Copy, Debug)]
pub(super) struct Contrast {
    pub(super) slow: (usize, usize),
    pub(super) rest: (usize, usize),
}

impl Contrast {
    pub(super) fn shares(&self) -> (f64, f64) {
        let share = |(hits, tries): (usize, usize)| hits as f64 / tries.max(1) as f64;
        (share(self.slow), share(self.rest))
    }

    /// The log-likelihood ratio against one shared chance. 0 unless the effect is large too: it
    /// holds for `least_share` of the slow ones, at three times the odds of the rest.
    pub(super) fn surprise(&self, least_share: f64) -> f64 {
        let (slow, rest) = self.shares();
        if slow < least_share
            || slow * (1.0 - rest) < 3.0 * rest * (1.0 - slow)
            || slow - rest < 0.1
        {
            return 0.0;
        }
        let side = |(hits, tries): (usize, usize)| [hits as f64, tries as f64];
        divergence_between(side(self.slow), side(self.rest))
    }
}
