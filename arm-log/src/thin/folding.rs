//! Merges the light sets of labels, so that an interval's totals take a bounded number of lines.
//!
//! The heaviest sets stay whole. The rest lose the values of their most varied key, and then the
//! light values of one key after another until they fit. A file's name goes before its folder:
//!
//! ```text
//! a/b/report.txt  →  a/b/other  →  a/other  →  other
//! ```

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::label_sets::{LabelSet, LabelSets, Standing};
use crate::packed::{self, Attrs, Value};
use crate::room::{Room, copy_of};

/// The label that names a file.
pub const FILE_KEY: &[u8] = b"file";

const OTHER: &[u8] = b"other";

/// So many sets stay whole, and the rest are folded into as many again.
pub(super) const WHOLE_SETS: usize = 1000;

/// The same for files' names and folders, where naming all would take as much as a full log.
pub(super) const NAMED_FILE_SETS: usize = 200;

/// So few files are always named.
const FEW_FILES: usize = 100;

/// Each costs passes over all sets, and a program can make up keys without end.
const MOST_PARTS: usize = 8;

/// Whether `value` is what totals call the values of `key` that they merged.
pub fn is_folded(key: &[u8], value: &[u8]) -> bool {
    &value[if key == FILE_KEY { folder_of(value).len() } else { 0 }..] == OTHER
}

/// With its last slash. Empty at the top.
fn folder_of(file: &[u8]) -> &[u8] {
    &file[..file.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)]
}

/// What can be folded apart from the rest of a set. On a tie in variety, the earlier goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Part<K> {
    Values(K),
    Folders,
}

impl Part<&[u8]> {
    /// What a label still says of this part.
    fn of<'a>(self, key: &[u8], value: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            Self::Values(own) => (key == own && !is_folded(key, value)).then_some(value),
            Self::Folders => Some(folder_of(value)).filter(|it| key == FILE_KEY && !it.is_empty()),
        }
    }

    /// What stays before `other` when a value is folded.
    fn stem(self, value: &[u8]) -> &[u8] {
        if self == Self::Values(FILE_KEY) { folder_of(value) } else { &[] }
    }
}

/// The weights of one part's values, among the folded sets.
struct Scales<'a> {
    part: Part<&'a [u8]>,
    /// Sorted, so that all below a folder lie together. Each has the weight of those before it.
    values: Vec<(&'a [u8], u64)>,
    total: u64,
}

impl<'a> Scales<'a> {
    fn new(part: Part<&'a [u8]>, folding: &'a Folding) -> Self {
        let (mut values, mut total) = (Vec::new(), 0);
        for set in folding.folded() {
            let value = folding.sets.labels(set).find_map(|(key, value)| part.of(key, value));
            values.room(1).extend(value.map(|value| (value, folding.weights[set as usize])));
        }
        values.sort_unstable();
        for (_, weight) in &mut values {
            total += std::mem::replace(weight, total);
        }
        values.dedup_by_key(|it| it.0);
        Self { part, values, total }
    }

    /// A folder's weight includes the folders below it.
    fn weight(&self, value: &[u8]) -> u64 {
        let counts = |it: &[u8]| it == value || self.part == Part::Folders && it.starts_with(value);
        let begin = self.values.partition_point(|it| it.0 < value);
        let end = begin + self.values[begin..].partition_point(|it| counts(it.0));
        let before = |at: usize| self.values.get(at).map_or(self.total, |it| it.1);
        before(end) - before(begin)
    }

    fn lightest(&self) -> Option<u64> {
        self.values.iter().map(|it| self.weight(it.0)).min()
    }

    /// The stem of a label whose part weighs at most `light`.
    fn stem_if_light<'b>(&self, key: &[u8], value: &'b [u8], light: u64) -> Option<&'b [u8]> {
        let value = self.part.of(key, value).filter(|it| self.weight(it) <= light)?;
        if self.part != Part::Folders {
            return Some(self.part.stem(value));
        }
        // The deepest heavy folder above it. A search by halves, as a path can be very deep.
        let (mut heavy_bytes, mut light_bytes) = (0, value.len());
        while light_bytes - heavy_bytes > 1 {
            let middle = heavy_bytes.midpoint(light_bytes);
            match self.weight(&value[..middle]) > light {
                true => heavy_bytes = middle,
                false => light_bytes = middle,
            }
        }
        Some(folder_of(&value[..heavy_bytes]))
    }
}

/// Sets of labels on their way to being fewer.
pub(super) struct Folding {
    pub(super) sets: LabelSets,
    /// What each of the sets that it began with has become.
    pub(super) renamed: Vec<LabelSet>,
    weights: Vec<u64>,
    /// No more transactions will come, so a head start has no use.
    is_final: bool,
}

impl Folding {
    /// `weights` are the transactions of each set.
    pub(super) fn new(sets: LabelSets, weights: Vec<u64>, is_final: bool) -> Self {
        let mut renamed = Vec::new();
        renamed.room(sets.len()).extend(0..sets.len() as LabelSet);
        Self { sets, renamed, weights, is_final }
    }

    /// Leaves [`WHOLE_SETS`] and as many folded ones, unless the keys themselves are too varied.
    pub(super) fn fold_any_keys(&mut self) {
        let owned = self.parts_by_variety();
        let mut parts = owned.iter().map(|part| match part {
            Part::Values(key) => Part::Values(&key[..]),
            Part::Folders => Part::Folders,
        });
        // A folder is folded only once it has been weighed.
        let first = parts.clone().find(|&part| part != Part::Folders);
        self.fold_light_sets(WHOLE_SETS, first.unwrap_or(Part::Values(FILE_KEY)));
        let fits = |folding: &Self, _: &Scales<'_>| folding.folded().count() <= WHOLE_SETS;
        if !parts.any(|part| self.fold_light_values(part, fits)) {
            *self = self.rewritten(|_| false, |_, _, _| Some(&[]));
        }
    }

    /// Leaves [`NAMED_FILE_SETS`] whole, and as many folders for the rest.
    pub(super) fn fold_files(&mut self) {
        self.fold_light_sets(NAMED_FILE_SETS, Part::Values(FILE_KEY));
        self.fold_light_values(Part::Values(FILE_KEY), |_, it| it.values.len() <= FEW_FILES);
        self.fold_light_values(Part::Folders, |_, it| it.values.len() <= NAMED_FILE_SETS);
    }

    fn folded(&self) -> impl Iterator<Item = LabelSet> {
        self.sets.iter().filter(|it| it.1 == Standing::Folded).map(|it| it.0)
    }

    /// The most varied first, so that a request id does not hide a user.
    fn parts_by_variety(&self) -> Vec<Part<Vec<u8>>> {
        // Whole and folded sets count apart: together, the users that earlier foldings have
        // spared could outnumber the ids.
        let (mut seen, mut counts) = (FxHashSet::default(), FxHashMap::<_, [usize; 2]>::default());
        for (set, standing) in self.sets.iter() {
            let side = usize::from(standing == Standing::Folded);
            for (key, value) in self.sets.labels(set) {
                for part in [Part::Values(key), Part::Folders] {
                    if part.of(key, value).is_some_and(|it| seen.room(1).insert((part, it, side))) {
                        counts.room(1).entry(part).or_default()[side] += 1;
                    }
                }
            }
        }
        let (mut ranked, mut parts) = (Vec::new(), Vec::new());
        let varieties = counts.iter().map(|(&part, sides)| (Reverse(sides[0].max(sides[1])), part));
        ranked.room(counts.len()).extend(varieties);
        ranked.sort_unstable();
        parts.room(MOST_PARTS).extend(ranked.iter().take(MOST_PARTS).map(|it| match it.1 {
            Part::Values(key) => Part::Values(copy_of(key)),
            Part::Folders => Part::Folders,
        }));
        parts
    }

    /// Folds `part` in the whole sets, but for the `spared` heaviest.
    fn fold_light_sets(&mut self, spared: usize, part: Part<&[u8]>) {
        let (mut whole, mut is_light) = (Vec::new(), Vec::new());
        for (set, standing) in self.sets.iter() {
            if let Standing::Whole { head_start } = standing {
                let head_start = if self.is_final { 0 } else { head_start };
                whole.room(1).push((Reverse(self.weights[set as usize] + head_start), set));
            }
        }
        whole.sort_unstable();
        let Some(light @ &[(Reverse(weight), _), ..]) = whole.get(spared..) else { return };
        self.sets.folded_weight = self.sets.folded_weight.max(weight);
        is_light.room(self.sets.len()).resize(self.sets.len(), false);
        light.iter().for_each(|it| is_light[it.1 as usize] = true);
        let is_light = |set: LabelSet| is_light[set as usize];
        *self = self.rewritten(is_light, |set, key, value| {
            part.of(key, value).filter(|_| is_light(set)).map(|value| part.stem(value))
        });
    }

    /// Folds ever heavier values of `part` in the folded sets. False if that is not enough.
    fn fold_light_values(
        &mut self,
        part: Part<&[u8]>,
        fits: impl Fn(&Self, &Scales<'_>) -> bool,
    ) -> bool {
        let mut light = 0u64;
        loop {
            let scales = Scales::new(part, self);
            if fits(self, &scales) {
                return true;
            }
            let Some(lightest) = scales.lightest() else { return false };
            light = lightest.max(light.saturating_mul(2));
            *self =
                self.rewritten(|_| false, |_, key, value| scales.stem_if_light(key, value, light));
        }
    }

    /// The sets for which `joins` is true become folded ones. In all that are then folded, a label
    /// for which there is a `stem` becomes that and `other`.
    fn rewritten(
        &self,
        joins: impl Fn(LabelSet) -> bool,
        stem: impl for<'a> Fn(LabelSet, &[u8], &'a [u8]) -> Option<&'a [u8]>,
    ) -> Self {
        let (mut sets, mut weights, mut ids) = (LabelSets::default(), Vec::new(), Vec::new());
        let (mut words, mut name) = (Vec::new(), Vec::new());
        sets.folded_weight = self.sets.folded_weight;
        for (old, standing) in self.sets.iter() {
            let new = if standing == Standing::Folded || joins(old) {
                words.clear();
                for (key, mut value) in self.sets.labels(old) {
                    if let Some(stem) = stem(old, key, value) {
                        name.clear();
                        name.room(stem.len() + OTHER.len()).extend(stem.iter().chain(OTHER));
                        value = &name;
                    }
                    packed::push(key, Value::Label(value), &mut words);
                }
                sets.add(Attrs(&words), Standing::Folded)
            } else {
                sets.add(self.sets.get(old), standing)
            };
            weights.room(1).resize(sets.len(), 0);
            weights[new as usize] += self.weights[old as usize];
            ids.room(1).push(new);
        }
        let mut renamed = Vec::new();
        renamed.room(self.renamed.len()).extend(self.renamed.iter().map(|&set| ids[set as usize]));
        Self { sets, renamed, weights, is_final: self.is_final }
    }
}

/// Whether `sets` name so many files that folding those can save much.
pub(super) fn has_many_files(sets: &LabelSets) -> bool {
    let mut files = FxHashSet::default();
    let mut labels = sets.iter().flat_map(|(set, _)| sets.labels(set));
    labels
        .any(|(key, file)| key == FILE_KEY && files.room(1).insert(file) && files.len() > FEW_FILES)
}
