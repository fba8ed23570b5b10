//! A run's classes by id. The children of one server have the same, and come to share them.

use std::sync::Arc;

use arm_log::Text;
use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, ClassId};

/// Past this much text, the definitions are forgotten: a detail may differ in every run.
const KNOWN_BYTES: usize = 1 << 20;

/// An id may skip so many others, and still need no hashing.
const LARGEST_GAP: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Definition {
    pub(super) class: ClassId,
    /// Its class is named by `--root`.
    pub(super) is_root: bool,
    /// Both still escaped.
    pub(super) name: Box<[u8]>,
    pub(super) detail: Box<[u8]>,
}

/// The definitions of all runs, each made once.
#[derive(Debug, Default)]
pub(super) struct Definitions {
    known: FxHashMap<Box<[u8]>, Arc<Definition>>,
    known_bytes: usize,
    key: Vec<u8>,
}

impl Definitions {
    /// Takes the application's name, the class's name and its detail.
    pub(super) fn find(
        &mut self,
        texts @ [application, name, detail]: [Text<'_>; 3],
        roots: &[String],
        catalog: &mut Catalog,
    ) -> Arc<Definition> {
        self.key.clear();
        for text in texts {
            self.key.extend_from_slice(text.escaped());
            self.key.push(0);
        }
        if let Some(known) = self.known.get(&self.key[..]) {
            return Arc::clone(known);
        }
        if self.known_bytes > KNOWN_BYTES {
            (self.known, self.known_bytes) = Default::default();
        }
        self.known_bytes += self.key.len() + size_of::<Definition>();
        let class = catalog.intern_class(application, name);
        let is_root = roots.contains(&catalog.class(class).name);
        let (name, detail) = (name.escaped().into(), detail.escaped().into());
        let definition = Arc::new(Definition { class, is_root, name, detail });
        self.known.insert(self.key[..].into(), Arc::clone(&definition));
        definition
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Classes {
    table: Arc<Table>,
    /// A copy of what pairing needs of the lowest ids, where it costs no further cache miss.
    lowest: [Option<(ClassId, bool)>; 16],
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Table {
    by_id: Vec<Option<Arc<Definition>>>,
    others: FxHashMap<u32, Arc<Definition>>,
}

impl Classes {
    #[inline]
    pub(super) fn get(&self, class: u32) -> Option<&Arc<Definition>> {
        match self.table.by_id.get(class as usize) {
            Some(Some(definition)) => Some(definition),
            _ => self.table.others.get(&class),
        }
    }

    /// The class with this id, and whether it is a root.
    #[inline]
    pub(super) fn class(&self, id: u32) -> Option<(ClassId, bool)> {
        match self.lowest.get(id as usize) {
            Some(&lowest) => lowest,
            None => self.get(id).map(|it| (it.class, it.is_root)),
        }
    }

    /// True if there was no class with this id.
    pub(super) fn define(&mut self, class: u32, definition: Arc<Definition>) -> bool {
        let is_new = match self.get(class) {
            Some(known) if *known == definition => return false,
            known => known.is_none(),
        };
        let Table { by_id, others } = Arc::make_mut(&mut self.table);
        let at = class as usize;
        if let Some(lowest) = self.lowest.get_mut(at) {
            *lowest = Some((definition.class, definition.is_root));
        }
        if at <= by_id.len() + LARGEST_GAP {
            by_id.resize(by_id.len().max(at + 1), None);
            by_id[at] = Some(definition);
        } else {
            others.insert(class, definition);
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_definition_counts_whatever_the_order_of_ids() {
        let mut classes = Classes::default();
        let steps = [2, 1, 2, 0, u32::MAX, 3, 1].into_iter().zip(0..).map(|(id, step)| {
            let (name, detail) = Default::default();
            let definition = Definition { class: ClassId(step), is_root: false, name, detail };
            classes.define(id, Arc::new(definition))
        });
        assert!(steps.eq([true, true, false, true, true, true, false]));
        let found = [0, 1, 2, 3, 4, u32::MAX].map(|id| classes.get(id).map(|it| it.class.0));
        assert_eq!(found, [Some(3), Some(6), Some(2), Some(5), None, Some(4)]);
    }
}
