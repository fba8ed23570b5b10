//! Remembers where transactions count, so that most need one look-up and no work on their keys.
//!
//! A shape is all that decides that: the place, the parent's path and labels, the class, and the
//! attributes with their quantities set to zero.

use rustc_hash::FxHashMap;

use super::sums::{Lineage, Spot};
use crate::packed::{Attrs, Value, Word};
use crate::room::{Room, copy_of};

/// Past this they are all forgotten, and worked out again as they come.
const MOST_BYTES: usize = 4 << 20;

/// The words before the attributes.
const HEAD_WORDS: usize = 3;

#[derive(Debug)]
pub(super) struct Shape {
    pub(super) sum: u32,
    pub(super) lineage: Lineage,
    /// Each quantity that counts: which of the transaction's it is, and its slot in the sum.
    pub(super) slots: Vec<(u32, u32)>,
}

#[derive(Debug, Default)]
pub(super) struct Shapes {
    ids: FxHashMap<Vec<u8>, u32>,
    shapes: Vec<Shape>,
    bytes: usize,
    /// The shape that was last looked up, and each of its quantities with its position.
    words: Vec<Word>,
    quantities: Vec<(usize, i64)>,
}

impl Shapes {
    /// The label `kept_only` makes no difference.
    #[inline]
    pub(super) fn look_up(
        &mut self,
        (spot, parent, class): (Spot, Lineage, u32),
        mut attrs: Attrs<'_>,
        kept_only: Option<&[u8]>,
    ) -> Option<u32> {
        let (kind, number) = match spot {
            Spot::Root => (0, 0),
            Spot::Orphan => (1, 0),
            Spot::Parent(number) => (2, number),
            Spot::Within { number, .. } => (3, number),
        };
        let [path, labels] =
            [parent.path, parent.labels].map(|id| u64::from(id.unwrap_or(u32::MAX)));
        let head: [u64; HEAD_WORDS] = [kind << 32 | u64::from(class), number, path << 32 | labels];
        let Self { words, quantities, .. } = self;
        words.clear();
        words.room(HEAD_WORDS + attrs.0.len()).extend(head.map(u64::to_le_bytes));
        words.extend_from_slice(attrs.0);
        quantities.clear();
        while let (left, Some((key, value))) = (attrs.0.len(), attrs.next()) {
            let (at, end) = (words.len() - left, words.len() - attrs.0.len());
            match value {
                Value::Quantity(quantity) => {
                    quantities.room(1).push((at - HEAD_WORDS, quantity));
                    words[end - 1] = [0; 8];
                }
                Value::Label(label) if Some(key) == kept_only => {
                    words[at] = (key.len() as u64).to_le_bytes();
                    words.drain(end - label.len().div_ceil(8)..end);
                }
                Value::Label(_) => {}
            }
        }
        self.ids.get(words.as_flattened()).copied()
    }

    /// The attributes of the shape that was last looked up.
    pub(super) fn latest(&self) -> Attrs<'_> {
        Attrs(&self.words[HEAD_WORDS..])
    }

    /// Which of its quantities is the one at this position in them.
    pub(super) fn quantity_at(&self, at: usize) -> u32 {
        self.quantities.partition_point(|quantity| quantity.0 < at) as u32
    }

    /// Remembers where it counts.
    pub(super) fn add(&mut self, shape: Shape) -> u32 {
        if self.bytes > MOST_BYTES {
            (self.ids, self.shapes, self.bytes) = Default::default();
        }
        self.bytes += 8 * (self.words.len() + shape.slots.len()) + 2 * size_of::<Shape>();
        let id = self.shapes.len() as u32;
        self.shapes.room(1).push(shape);
        self.ids.room(1).insert(copy_of(self.words.as_flattened()), id);
        id
    }

    #[inline]
    pub(super) fn get(&self, id: u32) -> &Shape {
        &self.shapes[id as usize]
    }

    /// The slots and values of the transaction that was last looked up, whose shape is `id`.
    #[inline]
    pub(super) fn quantities(&self, id: u32) -> impl Iterator<Item = (usize, i64)> {
        let slots = self.get(id).slots.iter();
        slots.map(|&(which, slot)| (slot as usize, self.quantities[which as usize].1))
    }
}
