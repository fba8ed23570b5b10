//! Tells a pattern from chance, and names what a pattern can be about.

use std::sync::Arc;

use arm_read::catalog::{Catalog, ClassId, HostId, KeyId};

use crate::analysis::capture::Span;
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

/// Something that transactions have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    Label(KeyId, Arc<str>),
    /// The class of the tree's root.
    Root(ClassId),
    Host(HostId),
    Pid(u32),
}

impl Mark {
    pub(super) fn all_of(top: &Span, catalog: &Catalog) -> Vec<Self> {
        let root = catalog.root(top.path);
        let labels = top.labels.as_slice().iter().map(|it| Self::Label(it.0, it.1.clone()));
        labels
            .chain([Self::Root(root), Self::Host(top.origin.host), Self::Pid(top.origin.pid)])
            .collect()
    }

    pub(super) fn is_on(&self, top: &Span, catalog: &Catalog) -> bool {
        match self {
            Self::Label(key, value) => top.labels.get(*key).is_some_and(|it| **it == **value),
            Self::Root(class) => catalog.root(top.path) == *class,
            Self::Host(host) => top.origin.host == *host,
            Self::Pid(pid) => top.origin.pid == *pid,
        }
    }

    /// Whether it is a label that totals leave out.
    pub(super) fn is_kept_only(&self, catalog: &Catalog) -> bool {
        matches!(self, Self::Label(key, _) if catalog.is_kept_only(&catalog.key(*key).name))
    }

    /// Whether it is what totals call the values that they merged.
    pub(super) fn is_folded(&self, catalog: &Catalog) -> bool {
        let Self::Label(key, value) = self else { return false };
        arm_log::thin::is_folded(catalog.key(*key).name.as_bytes(), value.as_bytes())
    }

    /// Its key and value.
    pub(super) fn named(&self, catalog: &Catalog) -> (String, String) {
        match self {
            Self::Label(key, value) => (catalog.key(*key).name.clone(), value.to_string()),
            Self::Root(class) => ("transaction".to_owned(), catalog.class(*class).name.clone()),
            Self::Host(host) => ("host".to_owned(), catalog.host(*host).to_owned()),
            Self::Pid(pid) => ("pid".to_owned(), pid.to_string()),
        }
    }
}
