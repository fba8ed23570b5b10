//! What transactions have in common, and can be named by.

use std::sync::Arc;

use arm_read::catalog::{Catalog, ClassId, HostId, KeyId};
use rustc_hash::FxHashMap;

use crate::analysis::capture::Span;
use crate::analysis::knowledge::{DETAILS, PEERS};

/// A mark is common to those who have this fraction of the weight.
const COMMON: f64 = 0.9;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Mark {
    Label(KeyId, Arc<str>),
    Host(HostId),
    Class(ClassId),
}

impl Mark {
    pub(super) fn all_of<'a>(top: &'a Span, catalog: &'a Catalog) -> impl Iterator<Item = Self> {
        let labels = top.labels.as_slice().iter().filter(|(key, value)| {
            let key = &catalog.key(*key).name;
            !DETAILS.contains(&&**key)
                && !arm_log::thin::is_folded(key.as_bytes(), value.as_bytes())
        });
        let ours = [Self::Host(top.origin.host), Self::Class(catalog.path(top.path).class)];
        labels.map(|it| Self::Label(it.0, it.1.clone())).chain(ours)
    }

    /// Those that nearly all of these have, users and clients first.
    pub(super) fn common<'a>(
        tops: impl Iterator<Item = (&'a Span, f64)>,
        catalog: &Catalog,
    ) -> Vec<Self> {
        let (mut weights, mut all) = (FxHashMap::<_, f64>::default(), 0.0);
        for (top, weight) in tops {
            all += weight;
            Self::all_of(top, catalog).for_each(|it| *weights.entry(it).or_default() += weight);
        }
        let common = weights.into_iter().filter(|it| it.1 >= COMMON * all);
        let mut common = Vec::from_iter(common.map(|it| it.0));
        common.sort_by_key(|mark| (mark.rank(catalog), mark.clone()));
        common
    }

    pub(super) fn is_on(&self, top: &Span, catalog: &Catalog) -> bool {
        match self {
            Self::Label(key, value) => top.labels.get(*key) == Some(value),
            Self::Host(host) => top.origin.host == *host,
            Self::Class(class) => catalog.path(top.path).class == *class,
        }
    }

    /// Its place among the keys that name a peer, or a later one.
    pub(super) fn rank(&self, catalog: &Catalog) -> usize {
        let key = self.key(catalog);
        PEERS.iter().position(|peer| peer.0 == key).unwrap_or(PEERS.len())
    }

    pub(super) fn is_peer(&self, catalog: &Catalog) -> bool {
        self.rank(catalog) < PEERS.len() || matches!(self, Self::Host(_))
    }

    pub(super) fn key<'a>(&self, catalog: &'a Catalog) -> &'a str {
        match self {
            Self::Label(key, _) => &catalog.key(*key).name,
            Self::Host(_) => "host",
            Self::Class(_) => "transaction",
        }
    }

    pub(super) fn named(&self, catalog: &Catalog) -> (String, String) {
        let value = match self {
            Self::Label(_, value) => value,
            Self::Host(host) => catalog.host(*host),
            Self::Class(class) => &catalog.class(*class).name,
        };
        (self.key(catalog).to_owned(), value.to_owned())
    }
}
