//! The sets of labels that one interval's totals tell apart, and how light ones are folded.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::interner::Interner;
use crate::packed::{self, Attrs, Settler, Value, Word};
use crate::room::{Room, copy_of};

/// So many sets are written as they are, and as many again with some keys folded.
pub(super) const EXACT_SETS: usize = 1000;

/// Only the keys with more values than this are folded at first: a request id must not hide a user.
const MANY_VALUES: usize = 100;

/// A folded value. A file's name keeps its folder before it.
const OTHER: &[u8] = b"other";
pub(super) const FILE: &[u8] = b"file";

/// An index into [`LabelSets`].
pub(super) type LabelSet = u32;

/// How much of what the program said a set still says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    Whole,
    SomeKeysFolded,
    AllKeysFolded,
}

#[derive(Clone, Copy, Debug)]
struct Standing {
    detail: Detail,
    /// The most that it may have weighed before, if it has been folded once already. Without that,
    /// a set that comes late could never catch up with those that came first.
    head_start: u64,
}

#[derive(Debug, Default)]
pub(super) struct LabelSets {
    /// Each is settled attributes.
    sets: Interner,
    standings: Vec<Standing>,
    /// The weight of the heaviest set that has been folded.
    folded_weight: u64,
    settler: Settler,
    scratch: Vec<Word>,
}

/// Which sets to fold, and which of their keys.
pub(super) struct Folding<'a> {
    pub(super) detail: Detail,
    /// How many of that detail are spared.
    pub(super) heaviest: usize,
    pub(super) is_folded: &'a dyn Fn(&[u8]) -> bool,
    /// No more transactions will come, so a head start has no use.
    pub(super) is_final: bool,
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

    /// `inherited`, with `own` labels added or put in their place.
    pub(super) fn extend<'a>(
        &mut self,
        inherited: Option<LabelSet>,
        own: impl Iterator<Item = (&'a [u8], Value<'a>)>,
    ) -> LabelSet {
        let inherited = inherited.map_or(&[][..], |set| self.sets.get(set).as_chunks().0);
        self.scratch.clear();
        self.scratch.room(inherited.len()).extend_from_slice(inherited);
        own.for_each(|(key, label)| packed::push(key, label, &mut self.scratch));
        self.add_scratch(Standing { detail: Detail::Whole, head_start: self.folded_weight })
    }

    fn add_scratch(&mut self, standing: Standing) -> LabelSet {
        let set = self.sets.id(self.settler.settle(Attrs(&self.scratch)).0.as_flattened());
        if set as usize == self.len() {
            self.standings.room(1).push(standing);
        }
        set
    }

    fn of_detail(&self, detail: Detail) -> impl Iterator<Item = LabelSet> {
        (0..self.len() as u32).filter(move |&set| self.standings[set as usize].detail == detail)
    }

    pub(super) fn keys_with_many_values(&self) -> FxHashSet<Vec<u8>> {
        let (mut seen, mut counts) = (FxHashSet::default(), FxHashMap::<_, usize>::default());
        let mut many = FxHashSet::default();
        for (key, value) in self.of_detail(Detail::Whole).flat_map(|set| self.get(set)) {
            if seen.room(1).insert((key, value)) {
                let count = counts.room(1).entry(key).or_default();
                *count += 1;
                if *count == MANY_VALUES + 1 {
                    many.room(1).insert(copy_of(key));
                }
            }
        }
        many
    }

    /// How many partly folded sets there are, but for their folders, which are never folded.
    pub(super) fn variety_after_folding(&self) -> usize {
        let mut hashes = FxHashSet::default();
        for set in self.of_detail(Detail::SomeKeysFolded) {
            let mut hasher = FxHasher::default();
            self.get(set).filter(|attr| attr.0 != FILE).for_each(|attr| attr.hash(&mut hasher));
            hashes.room(1).insert(hasher.finish());
        }
        hashes.len()
    }

    /// Folds the sets with the lowest `weights`, and gives what each of the old sets has become.
    pub(super) fn fold(&mut self, folding: &Folding<'_>, weights: &[u64]) -> Vec<LabelSet> {
        let old = std::mem::take(self);
        let weight = |set: LabelSet| {
            let head_start = old.standings[set as usize].head_start;
            weights[set as usize] + if folding.is_final { 0 } else { head_start }
        };
        let (mut light, mut is_light) = (Vec::new(), Vec::new());
        light.room(old.len()).extend(old.of_detail(folding.detail));
        light.sort_unstable_by_key(|&set| (std::cmp::Reverse(weight(set)), set));
        light.drain(..folding.heaviest.min(light.len()));
        is_light.room(old.len()).resize(old.len(), false);
        light.iter().for_each(|&set| is_light[set as usize] = true);
        let folded = light.first().filter(|_| folding.detail == Detail::Whole);
        self.folded_weight = old.folded_weight.max(folded.map_or(0, |&set| weight(set)));

        let (mut renamed, mut name) = (Vec::new(), Vec::new());
        for (set, mut standing) in (0..).zip(old.standings.iter().copied()) {
            self.scratch.clear();
            for (key, mut value) in old.get(set) {
                if let (Value::Label(label), true) = (&mut value, is_light[set as usize])
                    && (folding.is_folded)(key)
                {
                    let slash =
                        label.iter().rposition(|&byte| byte == b'/').filter(|_| key == FILE);
                    let folder = slash.map_or(&[][..], |slash| &label[..=slash]);
                    name.clear();
                    name.room(folder.len() + OTHER.len()).extend(folder.iter().chain(OTHER));
                    *label = &name;
                }
                packed::push(key, value, &mut self.scratch);
            }
            if is_light[set as usize] {
                let is_whole = standing.detail == Detail::Whole;
                let detail = if is_whole { Detail::SomeKeysFolded } else { Detail::AllKeysFolded };
                standing = Standing { detail, head_start: 0 };
            }
            renamed.room(1).push(self.add_scratch(standing));
        }
        renamed
    }
}
