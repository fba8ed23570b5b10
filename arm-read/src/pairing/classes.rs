//! A run's classes by id. The children of one server have the same, and come to share them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::catalog::ClassId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Definition {
    pub(super) class: ClassId,
    /// Its class is named by `--root`.
    pub(super) is_root: bool,
    /// Both still escaped.
    pub(super) name: Box<[u8]>,
    pub(super) detail: Box<[u8]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Classes(Arc<Table>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Table {
    /// Those that were defined in order from 1, as a recorder's are.
    counted: Vec<Definition>,
    others: FxHashMap<u32, Definition>,
}

impl Classes {
    #[inline]
    pub(super) fn get(&self, class: u32) -> Option<&Definition> {
        self.0.counted.get(position(class)).or_else(|| self.0.others.get(&class))
    }

    /// True if there was no class with this id.
    pub(super) fn define(&mut self, class: u32, definition: Definition) -> bool {
        let is_new = match self.get(class) {
            Some(known) if *known == definition => return false,
            known => known.is_none(),
        };
        let Table { counted, others } = Arc::make_mut(&mut self.0);
        match position(class) {
            at if at < counted.len() => counted[at] = definition,
            at if at == counted.len() && is_new => counted.push(definition),
            _ => drop(others.insert(class, definition)),
        }
        is_new
    }
}

#[inline]
fn position(class: u32) -> usize {
    class.wrapping_sub(1) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_definition_counts_whatever_the_order_of_ids() {
        let mut classes = Classes::default();
        let steps = [2, 1, 2, 0, u32::MAX, 3, 1].into_iter().zip(0..).map(|(id, step)| {
            let (name, detail) = Default::default();
            classes.define(id, Definition { class: ClassId(step), is_root: false, name, detail })
        });
        assert!(steps.eq([true, true, false, true, true, true, false]));
        let found = [0, 1, 2, 3, 4, u32::MAX].map(|id| classes.get(id).map(|it| it.class.0));
        assert_eq!(found, [Some(3), Some(6), Some(2), Some(5), None, Some(4)]);
    }
}
