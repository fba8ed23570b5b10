//! Registered applications, transactions and metrics, and the ids that name them.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use arm_core::raw::{self, Attribute};

use super::aliases;
use super::buffer::{Id, PROPERTIES, Property};
use crate::ffi::{Error, In, Str, kept};
use crate::metric::{Metric, Metrics};
use crate::table::Fixed;

/// The first half of each id that we give out. The second is an index into [`DEFINITIONS`].
const MARK: u64 = u64::from_be_bytes(*b"ARM4 id ");

/// The id that a failed registration gives. Later calls refuse it, harmlessly.
pub(super) const NO_ID: Id = Id([MARK, 0]);

/// The id that one gives which fails for a limit, or for lack of memory. Its transactions are lost.
pub(super) const REFUSED_ID: Id = Id([MARK, u64::MAX]);

/// Each definition, and how many registrations of it are still to be destroyed.
static DEFINITIONS: Fixed<(Definition, AtomicU32)> = Fixed::new();
static INDEX: Mutex<BTreeMap<&'static Definition, u32>> = Mutex::new(BTreeMap::new());

/// Labels that are the same for many transactions.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Labels(Vec<(Vec<u8>, Vec<u8>)>);

impl Labels {
    /// An empty value counts as none.
    pub(super) fn add(&mut self, key: &[u8], value: Option<&[u8]>) {
        self.0
            .extend(value.filter(|value| !value.is_empty()).map(|value| (kept(key), kept(value))));
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = Attribute<'_>> {
        self.0.iter().map(|(key, value)| Attribute::Label(key, value))
    }
}

/// An identity sub-buffer: fixed properties, and the names of those that come with each start.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub(super) labels: Labels,
    context_names: Vec<Option<Vec<u8>>>,
}

impl Identity {
    pub(super) fn new(
        properties: impl Iterator<Item = Property>,
        names: impl Iterator<Item = Str>,
    ) -> Self {
        let mut labels = Labels::default();
        for Property { name, value } in properties.take(PROPERTIES) {
            name.get().inspect(|name| labels.add(name, value.get()));
        }
        let context_names = names.take(PROPERTIES).map(|name| name.get().map(kept)).collect();
        Self { labels, context_names }
    }

    /// The context names with their `values`, matched by position.
    pub(super) fn context(
        &self,
        values: impl Iterator<Item = Str>,
    ) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.context_names
            .iter()
            .zip(values)
            .filter_map(|(name, value)| name.as_deref().zip(value.get()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Application,
    Transaction,
    Metric,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Application {
    pub(super) name: Vec<u8>,
    /// The recorder's id.
    pub(super) recorded_as: u32,
    pub(super) identity: Identity,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Transaction {
    /// The recorder's id.
    pub(super) class: u32,
    pub(super) identity: Identity,
    pub(super) metrics: Metrics,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Definition {
    Application(Application),
    Transaction(Box<Transaction>),
    Metric { application: u32, metric: Metric, usage: i16, unit: Option<Vec<u8>> },
}

/// A definition, with its place among all.
#[derive(Clone, Copy)]
pub(super) struct Registered {
    pub(super) index: u32,
    pub(super) definition: &'static Definition,
    pub(super) registrations: &'static AtomicU32,
}

impl Registered {
    pub(super) fn at(index: u32) -> Option<Self> {
        let (definition, registrations) = DEFINITIONS.value(index)?;
        Some(Self { index, definition, registrations })
    }

    /// The definition of `kind` that `id` names.
    pub(super) fn find(kind: Kind, id: In<Id>) -> Result<Self, Error> {
        match id.get() {
            Some(REFUSED_ID) => Err(Error::TooMany),
            id => id.and_then(|id| Self::named(kind, id)).ok_or(Error::BadId),
        }
    }

    pub(super) fn named(kind: Kind, id: Id) -> Option<Self> {
        let index = match id {
            Id([MARK, index]) => u32::try_from(index).ok(),
            alias => aliases::find(kind as u8, alias),
        };
        index.and_then(Self::at).filter(|found| found.kind() == kind)
    }

    /// Registers `definition`, or finds its equal. `alias` then names it too.
    pub(super) fn new(definition: Definition, alias: In<Id>) -> Result<Self, Error> {
        raw::between_forks(|| {
            let mut index = INDEX.lock().unwrap_or_else(PoisonError::into_inner);
            let at = index.get(&definition).copied().unwrap_or(index.len() as u32 + 1);
            DEFINITIONS.set(at, || (definition, AtomicU32::new(0)));
            let registered = Self::at(at).ok_or(Error::TooMany)?;
            index.insert(registered.definition, at);
            // The standard forbids these two, which is what an id that was never set looks like.
            if let Some(alias) =
                alias.get().filter(|alias| ![[0; 2], [u64::MAX; 2]].contains(&alias.0))
            {
                aliases::set(registered.kind() as u8, alias, at);
            }
            Ok(registered)
        })
    }

    pub(super) fn id(self) -> Id {
        Id([MARK, self.index.into()])
    }

    fn kind(self) -> Kind {
        match self.definition {
            Definition::Application(_) => Kind::Application,
            Definition::Transaction(_) => Kind::Transaction,
            Definition::Metric { .. } => Kind::Metric,
        }
    }

    pub(super) fn application(self) -> Result<&'static Application, Error> {
        let is_live = self.registrations.load(Relaxed) > 0;
        match self.definition {
            Definition::Application(application) if is_live => Ok(application),
            _ => Err(Error::BadId),
        }
    }

    pub(super) fn transaction(self) -> Result<&'static Transaction, Error> {
        match self.definition {
            Definition::Transaction(transaction) => Ok(transaction),
            _ => Err(Error::BadId),
        }
    }
}
