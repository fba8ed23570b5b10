//! The ids that programs choose themselves. A start looks them up, so reading takes no lock.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use once_cell::race::OnceBox;

use super::buffer::Id;

/// A node of a tree that only grows. The bits of a key's hash lead down to it.
struct Alias {
    key: (u8, Id),
    definition: AtomicU32,
    below: [OnceBox<Self>; 2],
}

static TOP: OnceBox<Alias> = OnceBox::new();

/// Where `key` is, or would go.
fn place_of(key: (u8, Id)) -> &'static OnceBox<Alias> {
    let mut hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((key.0, key.1.0));
    let mut place = &TOP;
    while let Some(other) = place.get().filter(|alias| alias.key != key) {
        place = &other.below[hash as usize % 2];
        hash = hash.rotate_right(1);
    }
    place
}

/// The index of the definition of this `kind` that `alias` names.
pub(super) fn find(kind: u8, alias: Id) -> Option<u32> {
    // Another alias may have taken the place since it was seen empty.
    let found = place_of((kind, alias)).get().filter(|found| found.key == (kind, alias))?;
    Some(found.definition.load(Acquire))
}

/// One thread at a time may call it.
pub(super) fn set(kind: u8, alias: Id, definition: u32) {
    let key = (kind, alias);
    let new = || Box::new(Alias { key, definition: definition.into(), below: Default::default() });
    place_of(key).get_or_init(new).definition.store(definition, Release);
}
