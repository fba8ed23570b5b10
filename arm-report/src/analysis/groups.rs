//! `--by`: which group an item belongs to.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, KeyId};
use crate::stream::{Item, Measure};

/// The most groups that are told apart. Further ones are all called `other`.
pub const GROUPS: usize = 100_000;

/// What can be grouped by, besides labels.
pub const BUILT_IN_KEYS: [&str; 7] =
    ["application", "host", "pid", "run", "status", "thread", "transaction"];

/// One combination of values of the `--by` keys. With no keys, all items are in group 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId(pub u32);

/// Something that an item may have a value for: a label, or a built-in key.
#[derive(Clone, Debug)]
pub struct Dimension {
    name: String,
    /// A label's key has no id until the first record that uses it.
    key: Option<KeyId>,
}

impl Dimension {
    /// The label or built-in key called `name`.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), key: None }
    }

    /// As the user gave it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it needs [`Item::labels`].
    pub fn is_label(&self) -> bool {
        !BUILT_IN_KEYS.contains(&self.name.as_str())
    }

    /// Appends the value of `item` to `out`. False where it has none.
    pub fn write_value(&mut self, item: &Item<'_>, catalog: &Catalog, out: &mut String) -> bool {
        match self.name.as_str() {
            "host" => out.write_str(catalog.host(item.origin.host)).is_ok(),
            "pid" => write!(out, "{}", item.origin.pid).is_ok(),
            "thread" => item.origin.thread.is_some_and(|thread| write!(out, "{thread}").is_ok()),
            "run" => write!(out, "{}", item.id.run).is_ok(),
            "application" => out.write_str(&catalog.class(item.class).application).is_ok(),
            "transaction" => out.write_str(&catalog.class(item.class).name).is_ok(),
            "status" => match item.measure {
                Measure::Finished(finished) => out.write_str(finished.status.name()).is_ok(),
                Measure::Unfinished { .. } => out.write_str("unfinished").is_ok(),
                Measure::Thinned { .. } => false,
            },
            name => {
                self.key = self.key.or_else(|| catalog.find_key(name));
                let label = self.key.and_then(|key| item.labels.get(key));
                label.is_some_and(|label| out.write_str(label).is_ok())
            }
        }
    }
}

/// The groups seen so far.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    dimensions: Vec<Dimension>,
    wants_labels: bool,
    limit: usize,
    values: Vec<Vec<Option<String>>>,
    ids: FxHashMap<(String, Vec<Option<usize>>), GroupId>,
    /// The current item's values in a row, and where each that is present ends.
    current: (String, Vec<Option<usize>>),
    overflow: Option<GroupId>,
}

impl Groups {
    /// Groups by `keys`, into at most `limit` groups and `other`.
    pub fn new(keys: &[String], limit: usize) -> Self {
        let dimensions: Vec<_> = keys.iter().map(|key| Dimension::new(key)).collect();
        let values = if keys.is_empty() { vec![Vec::new()] } else { Vec::new() };
        let wants_labels = dimensions.iter().any(Dimension::is_label);
        Self { dimensions, wants_labels, limit, values, ..Self::default() }
    }

    /// The keys, in the order given.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.dimensions.iter().map(Dimension::name)
    }

    /// Whether some key is a label.
    #[inline]
    pub fn wants_labels(&self) -> bool {
        self.wants_labels
    }

    /// The value of each key in `group`.
    pub fn values(&self, group: GroupId) -> &[Option<String>] {
        &self.values[group.0 as usize]
    }

    /// Whether the limit was passed.
    pub fn overflowed(&self) -> bool {
        self.overflow.is_some()
    }

    /// The group of `item`.
    #[inline]
    pub fn of(&mut self, item: &Item<'_>, catalog: &Catalog) -> GroupId {
        if self.dimensions.is_empty() { GroupId(0) } else { self.look_up(item, catalog) }
    }

    fn look_up(&mut self, item: &Item<'_>, catalog: &Catalog) -> GroupId {
        let (text, ends) = &mut self.current;
        text.clear();
        ends.clear();
        for dimension in &mut self.dimensions {
            ends.push(dimension.write_value(item, catalog, text).then_some(text.len()));
        }
        self.ids.get(&self.current).copied().unwrap_or_else(|| self.add_current())
    }

    fn add_current(&mut self) -> GroupId {
        let next = GroupId(self.values.len() as u32);
        if self.ids.len() >= self.limit {
            return *self.overflow.get_or_insert_with(|| {
                self.values.push(vec![Some("other".to_owned()); self.dimensions.len()]);
                next
            });
        }
        let (text, ends) = &self.current;
        let mut start = 0;
        let mut value = |end: usize| text[std::mem::replace(&mut start, end)..end].to_owned();
        self.values.push(ends.iter().map(|end| end.map(&mut value)).collect());
        self.ids.insert(self.current.clone(), next);
        next
    }
}
