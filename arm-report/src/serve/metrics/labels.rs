//! From users' keys and values to labels that Prometheus takes.

use anyhow::{bail, ensure};
use arm_log::limits::KEY_BYTES;
use arm_read::catalog::Catalog;
use arm_read::dimension::Dimension;
use arm_read::stream::Item;

use crate::render::text::printable;

/// Longer values are cut: each is repeated on some thirty lines of every scrape. A quantity's
/// key is a value too, and two of those must not be cut to the same.
const VALUE_BYTES: usize = KEY_BYTES;

/// Names that mean something to Prometheus, or that some of our metrics have already.
const TAKEN: [&str; 6] = ["instance", "job", "le", "quantile", "quantity", "serving_since"];

/// What stands for values past a limit, as in thinned logs and in tables.
const OTHER: &str = "other";

/// How much of an item's identity its labels keep.
#[derive(Clone, Copy, Debug)]
pub(super) enum Detail {
    All,
    Class,
    Nothing,
}

/// Writes the labels of items: their class, and the keys of `--by`.
#[derive(Clone, Debug)]
pub(super) struct Labeller {
    /// Each with its label's name.
    keys: Vec<(String, Dimension)>,
    value: String,
}

impl Labeller {
    pub(super) fn new(by: &[String]) -> anyhow::Result<Self> {
        let mut keys: Vec<(String, Dimension)> = Vec::new();
        for key in by.iter().map(String::as_str) {
            ensure!(!key.is_empty(), "--by has an empty key");
            let name = label_name(key);
            match keys.iter().find(|known| known.0 == name).map(|known| known.1.name()) {
                Some(known) if known != key => {
                    bail!("--by {known} and {key} would both be the label {name}; give only one")
                }
                None if !matches!(key, "application" | "transaction") => {
                    keys.push((name, Dimension::new(key)));
                }
                _ => {}
            }
        }
        Ok(Self { keys, value: String::new() })
    }

    pub(super) fn wants_labels(&self) -> bool {
        self.keys.iter().any(|key| key.1.is_label())
    }

    /// Whether `detail` leaves nothing out.
    pub(super) fn keeps_all(&self, detail: Detail) -> bool {
        match detail {
            Detail::All => true,
            Detail::Class => self.keys.is_empty(),
            Detail::Nothing => false,
        }
    }

    /// Replaces `out` by `name="value",…`. Prometheus tells two series apart exactly when these
    /// texts differ, so an empty value is left out like a missing one.
    pub(super) fn write(
        &mut self,
        item: &Item<'_>,
        catalog: &Catalog,
        detail: Detail,
        out: &mut String,
    ) {
        let class = catalog.class(item.class);
        let (application, transaction) = match detail {
            Detail::All | Detail::Class => (&*class.application, &*class.name),
            Detail::Nothing => (OTHER, OTHER),
        };
        out.clear();
        push_label("application", application, out);
        push_label("transaction", transaction, out);
        for (name, dimension) in &mut self.keys {
            self.value.clear();
            match detail {
                Detail::All => drop(dimension.write_value(item, catalog, &mut self.value)),
                Detail::Class | Detail::Nothing => self.value.push_str(OTHER),
            }
            if !self.value.is_empty() {
                push_label(name, &self.value, out);
            }
        }
    }
}

fn label_name(key: &str) -> String {
    let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free = !TAKEN.contains(&name.as_str())
        && !name.starts_with("__")
        && !name.starts_with(|c: char| c.is_ascii_digit());
    if is_free { name } else { format!("attr_{name}") }
}

/// Appends `name="value"` to the list in `out`.
pub(super) fn push_label(name: &str, value: &str, out: &mut String) {
    let kept = &value[..value.floor_char_boundary(VALUE_BYTES)];
    out.extend([if out.is_empty() { "" } else { "," }, name, "=\""]);
    if kept.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')) {
        out.push_str(kept);
    } else {
        // The format has an escape for a line end, and none for other control characters.
        let escape = |line| printable(line).replace('\\', r"\\").replace('"', "\\\"");
        out.push_str(&Vec::from_iter(kept.split('\n').map(escape)).join(r"\n"));
    }
    out.push_str(if kept.len() < value.len() { "…\"" } else { "\"" });
}
