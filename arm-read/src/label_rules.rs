//! What runs have said about their labels on their `process` lines.

use arm_log::attrs::push_key;
use arm_log::label_rules::{CASELESS, KEPT_ONLY, keys};
use arm_log::{Attrs, Text};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

/// The most that is remembered of different rules. Runs with further ones are read as having none.
const TEXT_BYTES: usize = 1 << 20;

/// The rules of a run. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RulesId(Option<u16>);

#[derive(Clone, Debug)]
struct Rules {
    has_kept_only: bool,
    caseless: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct LabelRules {
    rules: Vec<Rules>,
    ids: FxHashMap<Box<[u8]>, u16>,
    text_bytes: usize,
    /// Those of all runs.
    kept_only: FxHashSet<Vec<u8>>,
}

fn column_name(key: Text<'_>) -> Vec<u8> {
    let mut name = Vec::new();
    push_key(&key.unescape(), &mut name);
    name
}

impl LabelRules {
    /// Takes the attributes of a `process` record.
    pub(crate) fn intern(&mut self, attrs: Attrs<'_>) -> RulesId {
        match attrs.text() {
            [] => RulesId(None),
            text => RulesId(self.ids.get(text).copied().or_else(|| self.add(attrs))),
        }
    }

    #[cold]
    fn add(&mut self, attrs: Attrs<'_>) -> Option<u16> {
        let id = self.rules.len().try_into().ok().filter(|_| self.text_bytes < TEXT_BYTES)?;
        self.text_bytes += attrs.text().len() + size_of::<Rules>();
        self.kept_only.extend(keys(attrs, KEPT_ONLY).map(column_name));
        self.rules.push(Rules {
            has_kept_only: keys(attrs, KEPT_ONLY).next().is_some(),
            caseless: keys(attrs, CASELESS).map(column_name).collect(),
        });
        self.ids.insert(attrs.text().into(), id);
        Some(id)
    }

    fn get(&self, id: RulesId) -> Option<&Rules> {
        self.rules.get(usize::from(id.0?))
    }

    pub(crate) fn is_kept_only(&self, name: &str) -> bool {
        self.kept_only.contains(name.as_bytes())
    }

    /// Whether such a run's totals leave out any label.
    pub(crate) fn has_kept_only(&self, id: RulesId) -> bool {
        self.get(id).is_some_and(|rules| rules.has_kept_only)
    }

    /// Whether, in such a run, the values of the label `name` mean the same in any case.
    pub(crate) fn is_caseless(&self, id: RulesId, name: &str) -> bool {
        self.get(id).is_some_and(|rules| rules.caseless.iter().any(|it| it == name.as_bytes()))
    }
}
