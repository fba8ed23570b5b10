//! What items can be selected and grouped by.

use std::fmt::Write;

use arm_log::thin::is_folded;

use crate::catalog::{Catalog, KeyId};
use crate::size;
use crate::stream::{Item, Measure};

/// What can be grouped by, besides labels.
pub const BUILT_IN_KEYS: [&str; 7] =
    ["application", "host", "pid", "run", "status", "thread", "transaction"];

/// The folder of the label `file`. A label of this name wins, as with the next two.
pub const FOLDER: &str = "folder";

/// The band of the quantity `bytes`.
pub const SIZE: &str = "size";

/// A transaction's duration, which can only be compared.
pub const DURATION: &str = "duration";

/// The label or quantity that the values of the key `name` come from.
pub fn source_of<'a>(name: &'a str, catalog: &Catalog) -> &'a str {
    match name {
        FOLDER if !catalog.has_label(name) => "file",
        SIZE if !catalog.has_label(name) => "bytes",
        _ => name,
    }
}

/// Something that an item may have a value for: a label, or a built-in key.
#[derive(Clone, Debug)]
pub struct Dimension {
    name: String,
    /// A label's key has no id until the first record that uses it.
    key: Option<KeyId>,
    has_derived: bool,
    has_met_folded: bool,
}

impl Dimension {
    /// The label or built-in key called `name`.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), key: None, has_derived: false, has_met_folded: false }
    }

    /// As the user gave it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it needs [`Item::labels`].
    pub fn is_label(&self) -> bool {
        !BUILT_IN_KEYS.contains(&self.name.as_str())
    }

    /// Whether items with the same labels have the same value.
    pub fn follows_labels(&self) -> bool {
        self.is_label() && self.name != SIZE
    }

    /// Whether it gave values of ours before the logs turned out to have a label of its name.
    pub fn was_overtaken(&self, catalog: &Catalog) -> bool {
        self.has_derived && catalog.has_label(&self.name)
    }

    /// Whether some totals had its label folded, so that their true values are unknown.
    pub fn has_met_folded(&self) -> bool {
        self.has_met_folded
    }

    /// Appends the value of `item` to `out`. False where it has none.
    pub fn write_value(&mut self, item: &Item<'_>, catalog: &Catalog, out: &mut String) -> bool {
        let is_totals = matches!(item.measure, Measure::Thinned { .. });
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
            FOLDER if !catalog.has_label(FOLDER) => {
                let file = catalog.find_key("file").and_then(|key| item.labels.get(key));
                let Some(file) = file else { return false };
                let is_folded = is_totals && is_folded(b"file", file.as_bytes());
                self.has_met_folded |= is_folded;
                self.has_derived = true;
                out.push_str(match file.rsplit_once('/') {
                    Some(("", _)) => "/",
                    Some((folder, _)) => folder,
                    // It stands for files in any folder.
                    None if is_folded => file,
                    None => ".",
                });
                true
            }
            SIZE if !catalog.has_label(SIZE) => {
                let bytes = catalog.find_key("bytes").and_then(|key| item.quantity(key));
                let Some(bytes) = bytes.filter(|_| !is_totals) else { return false };
                self.has_derived = true;
                out.write_str(size::band(bytes).1).is_ok()
            }
            name => {
                self.key = self.key.or_else(|| catalog.find_key(name));
                let Some(label) = self.key.and_then(|key| item.labels.get(key)) else {
                    return false;
                };
                self.has_met_folded |= is_totals && is_folded(name.as_bytes(), label.as_bytes());
                out.write_str(label).is_ok()
            }
        }
    }
}
