//! The sets of labels that one interval's totals tell apart.

use super::interner::Interner;
use crate::packed::{self, Attrs, Settler, Value, Word};
use crate::room::Room;

/// An index into [`LabelSets`].
pub(super) type LabelSet = u32;

/// How much of what the program said a set still says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Whole {
        /// The most that it may have weighed before, if it has been folded once already. Without
        /// that, a set that comes late could never catch up with those that came first.
        head_start: u64,
    },
    Folded,
}

#[derive(Debug, Default)]
pub(super) struct LabelSets {
    /// Each is settled attributes.
    sets: Interner,
    standings: Vec<Standing>,
    /// The weight of the heaviest whole set that has been folded.
    pub(super) folded_weight: u64,
    settler: Settler,
    scratch: Vec<Word>,
}

impl LabelSets {
    pub(super) fn len(&self) -> usize {
        self.standings.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.sets.bytes()
    }

    pub(super) fn get(&self, set: LabelSet) -> Attrs<'_> {
        Attrs(self.sets.get(set).as_chunks().0)
    }

    pub(super) fn labels(&self, set: LabelSet) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.get(set).filter_map(|(key, value)| match value {
            Value::Label(label) => Some((key, label)),
            Value::Quantity(_) => None,
        })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (LabelSet, Standing)> {
        (0..).zip(self.standings.iter().copied())
    }

    /// `inherited`, with `own` labels added or put in their place.
    pub(super) fn extend<'a>(
        &mut self,
        inherited: Option<LabelSet>,
        own: impl Iterator<Item = (&'a [u8], Value<'a>)>,
    ) -> LabelSet {
        let mut words = std::mem::take(&mut self.scratch);
        let inherited = inherited.map_or(&[][..], |set| self.get(set).0);
        words.clear();
        words.room(inherited.len()).extend_from_slice(inherited);
        own.for_each(|(key, label)| packed::push(key, label, &mut words));
        let settled = self.settler.settle(Attrs(&words));
        let set = self.sets.id(settled.0.as_flattened());
        self.scratch = words;
        self.note(set, Standing::Whole { head_start: self.folded_weight })
    }

    /// Finds or adds labels that are settled already.
    pub(super) fn add(&mut self, settled: Attrs<'_>, standing: Standing) -> LabelSet {
        let set = self.sets.id(settled.0.as_flattened());
        self.note(set, standing)
    }

    fn note(&mut self, set: LabelSet, standing: Standing) -> LabelSet {
        if set as usize == self.len() {
            self.standings.room(1).push(standing);
        }
        set
    }
}
