//! What transactions have in common, and can be named by.

use std::sync::Arc;

use arm_read::catalog::{Catalog, ClassId, HostId, KeyId};

use super::capture::Span;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

    pub(super) fn key<'a>(&self, catalog: &'a Catalog) -> &'a str {
        match self {
            Self::Label(key, _) => &catalog.key(*key).name,
            Self::Root(_) => "transaction",
            Self::Host(_) => "host",
            Self::Pid(_) => "pid",
        }
    }

    /// Its key and value.
    pub(super) fn named(&self, catalog: &Catalog) -> (String, String) {
        let value = match self {
            Self::Label(_, value) => value.to_string(),
            Self::Root(class) => catalog.class(*class).name.clone(),
            Self::Host(host) => catalog.host(*host).to_owned(),
            Self::Pid(pid) => pid.to_string(),
        };
        (self.key(catalog).to_owned(), value)
    }
}
