//! What items can be selected and grouped by.

use std::fmt::Write;

use crate::catalog::{Catalog, KeyId};
use crate::stream::{Item, Measure};

/// What can be grouped by, besides labels.
pub const BUILT_IN_KEYS: [&str; 7] =
    ["application", "host", "pid", "run", "status", "thread", "transaction"];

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
