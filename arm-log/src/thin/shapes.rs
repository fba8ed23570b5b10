//! Remembers where transactions count, so that most need one look-up and no work on their keys.
//!
//! A shape is all that decides that: the place, the parent's path and labels, the class, and the
//! attributes with their quantities set to zero.

use rustc_hash::FxHashMap;

use super::sums::{Lineage, Spot};
use crate::packed::{Attrs, QUANTITY, Word};
use crate::room::{Room, copy_of};

/// Past this they are all forgotten, and worked out again as they come.
const MOST_BYTES: usize = 4 << 20;

/// The classes whose latest shapes are remembered apart.
const RECENT: usize = 32;

/// A shape but for its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Head(u64, u64, u64);

impl Head {
    #[inline(always)]
    pub(super) fn new(spot: Spot, parent: Lineage, class: u32) -> Self {
        let (kind, number) = match spot {
            Spot::Root => (0, 0),
            Spot::Orphan => (1, 0),
            Spot::Parent(number) => (2, number),
            Spot::Within { number, .. } => (3, number),
        };
        let [path, labels] =
            [parent.path, parent.labels].map(|id| u64::from(id.unwrap_or(u32::MAX)));
        Self(kind << 32 | u64::from(class), number, path << 32 | labels)
    }
}

/// Where transactions of one shape count.
#[derive(Debug)]
pub(super) struct Target {
    pub(super) sum: u32,
    pub(super) lineage: Lineage,
    /// Each quantity that counts: its word in the attributes, and its slot in the sum.
    pub(super) slots: Vec<(u32, u32)>,
}

impl Target {
    /// Each slot, and what `attrs` add to it.
    #[inline(always)]
    pub(super) fn quantities(&self, attrs: Attrs<'_>) -> impl Iterator<Item = (u32, i64)> + Clone {
        self.slots.iter().map(move |&(at, slot)| (slot, i64::from_le_bytes(attrs.0[at as usize])))
    }
}

#[derive(Debug)]
struct Shape {
    head: Head,
    /// Each word of the attributes, and the bits of it that belong to the shape.
    pattern: Vec<(u64, u64)>,
    target: Target,
}

impl Shape {
    #[inline(always)]
    fn fits(&self, head: Head, attrs: Attrs<'_>) -> bool {
        let fits = |(&word, &(own, mask))| u64::from_le_bytes(word) & mask == own;
        self.head == head
            && self.pattern.len() == attrs.0.len()
            && attrs.0.iter().zip(&self.pattern).all(fits)
    }
}

#[derive(Debug, Default)]
pub(super) struct Shapes {
    ids: FxHashMap<Vec<u8>, u32>,
    shapes: Vec<Shape>,
    bytes: usize,
    /// A class's transaction is often like its last, which takes no hashing to see.
    recent: [u32; RECENT],
    /// The key in `ids` that was last searched for.
    words: Vec<Word>,
}

impl Shapes {
    #[inline(always)]
    pub(super) fn look_up(&mut self, head: Head, attrs: Attrs<'_>) -> Option<u32> {
        let at = head.0 as usize % RECENT;
        if !self.shapes.get(self.recent[at] as usize).is_some_and(|it| it.fits(head, attrs)) {
            self.recent[at] = self.search(head, attrs)?;
        }
        Some(self.recent[at])
    }

    #[inline(never)]
    fn search(&mut self, head: Head, attrs: Attrs<'_>) -> Option<u32> {
        self.words.clear();
        self.words.room(attrs.0.len() + 3).extend_from_slice(attrs.0);
        self.words.extend([head.0, head.1, head.2].map(u64::to_le_bytes));
        for_each_quantity(attrs, |at| self.words[at] = [0; 8]);
        self.ids.get(self.words.as_flattened()).copied()
    }

    /// Remembers the shape that has just not been found.
    pub(super) fn add(&mut self, head: Head, attrs: Attrs<'_>, target: Target) -> u32 {
        if self.bytes > MOST_BYTES {
            (self.ids, self.shapes, self.bytes) = Default::default();
        }
        self.bytes += 24 * self.words.len() + 8 * target.slots.len() + 2 * size_of::<Shape>();
        let (id, mut pattern) = (self.shapes.len() as u32, Vec::new());
        let words = attrs.0.iter().map(|&word| (u64::from_le_bytes(word), u64::MAX));
        pattern.room(words.len()).extend(words);
        for_each_quantity(attrs, |at| pattern[at] = (0, 0));
        self.shapes.room(1).push(Shape { head, pattern, target });
        self.ids.room(1).insert(copy_of(self.words.as_flattened()), id);
        id
    }

    #[inline(always)]
    pub(super) fn target(&self, id: u32) -> &Target {
        &self.shapes[id as usize].target
    }
}

/// Gives `visit` the position of each quantity's value.
#[inline(always)]
fn for_each_quantity(attrs: Attrs<'_>, mut visit: impl FnMut(usize)) {
    let mut rest = attrs;
    while let (at, Some(attr)) = (attrs.0.len() - rest.0.len(), rest.take_first()) {
        if attr.value_bytes == QUANTITY {
            visit(attrs.quantity_at(at));
        }
    }
}
