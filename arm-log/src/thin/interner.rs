//! Gives each distinct run of bytes a small number.

use rustc_hash::FxHashMap;

use crate::room::{Room, copy_of};

#[derive(Debug, Default)]
pub(super) struct Interner {
    ids: FxHashMap<Vec<u8>, u32>,
    items: Vec<Vec<u8>>,
    bytes: usize,
}

impl Interner {
    /// New ones are numbered from 0, in order.
    pub(super) fn id(&mut self, item: &[u8]) -> u32 {
        self.ids.get(item).copied().unwrap_or_else(|| {
            let id = self.items.len() as u32;
            self.items.room(1).push(copy_of(item));
            self.ids.room(1).insert(copy_of(item), id);
            self.bytes += 2 * (item.len() + size_of::<Vec<u8>>());
            id
        })
    }

    pub(super) fn get(&self, id: u32) -> &[u8] {
        &self.items[id as usize]
    }

    /// About the memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }
}
