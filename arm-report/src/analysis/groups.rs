//! `--by`: which group an item belongs to.

use arm_read::catalog::Catalog;
use arm_read::dimension::Dimension;
use arm_read::stream::Item;
use rustc_hash::FxHashMap;

/// The most groups that are told apart. Further ones are all called `other`.
pub const GROUPS: usize = 100_000;

/// For so many sets of labels, the group is remembered.
const LABEL_SETS: usize = 16_384;

/// One combination of values of the `--by` keys. With no keys, all items are in group 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId(pub u32);

/// The groups seen so far.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    dimensions: Vec<Dimension>,
    wants_labels: bool,
    limit: usize,
    values: Vec<Vec<Option<String>>>,
    ids: FxHashMap<(String, Vec<Option<usize>>), GroupId>,
    /// The current item's values in a row, and where each that is present ends.
    current: (String, Vec<Option<usize>>),
    overflow: Option<GroupId>,
    /// The groups of the latest sets of labels, each at its id. Empty unless labels alone decide.
    by_labels: Vec<Option<(u64, GroupId)>>,
}

impl Groups {
    /// Groups by `keys`, into at most `limit` groups and `other`.
    pub fn new(keys: &[String], limit: usize) -> Self {
        let dimensions: Vec<_> = keys.iter().map(|key| Dimension::new(key)).collect();
        let values = if keys.is_empty() { vec![Vec::new()] } else { Vec::new() };
        let wants_labels = dimensions.iter().any(Dimension::is_label);
        let labels_decide = wants_labels && dimensions.iter().all(Dimension::follows_labels);
        let by_labels = vec![None; if labels_decide { LABEL_SETS } else { 0 }];
        Self { dimensions, wants_labels, limit, values, by_labels, ..Self::default() }
    }

    /// The keys, in the order given.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.dimensions.iter().map(Dimension::name)
    }

    /// The same, with what each has met.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    /// The most groups that it tells apart.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Whether some key is a label.
    #[inline]
    pub fn wants_labels(&self) -> bool {
        self.wants_labels
    }

    /// The value of each key in `group`.
    pub fn values(&self, group: GroupId) -> &[Option<String>] {
        &self.values[group.0 as usize]
    }

    /// Whether the limit was passed.
    pub fn overflowed(&self) -> bool {
        self.overflow.is_some()
    }

    /// The group of `item`.
    #[inline]
    pub fn of(&mut self, item: &Item<'_>, catalog: &Catalog) -> GroupId {
        let (labels, place) = (item.labels.id(), item.labels.id() as usize % LABEL_SETS);
        match self.by_labels.get(place) {
            None if self.dimensions.is_empty() => GroupId(0),
            None => self.look_up(item, catalog),
            Some(&Some((known, group))) if known == labels => group,
            Some(_) => {
                let group = self.look_up(item, catalog);
                self.by_labels[place] = Some((labels, group));
                group
            }
        }
    }

    fn look_up(&mut self, item: &Item<'_>, catalog: &Catalog) -> GroupId {
        let (text, ends) = &mut self.current;
        text.clear();
        ends.clear();
        for dimension in &mut self.dimensions {
            ends.push(dimension.write_value(item, catalog, text).then_some(text.len()));
        }
        self.ids.get(&self.current).copied().unwrap_or_else(|| self.add_current())
    }

    fn add_current(&mut self) -> GroupId {
        let next = GroupId(self.values.len() as u32);
        if self.ids.len() >= self.limit {
            return *self.overflow.get_or_insert_with(|| {
                self.values.push(vec![Some("other".to_owned()); self.dimensions.len()]);
                next
            });
        }
        let (text, ends) = &self.current;
        let mut start = 0;
        let mut value = |end: usize| text[std::mem::replace(&mut start, end)..end].to_owned();
        self.values.push(ends.iter().map(|end| end.map(&mut value)).collect());
        self.ids.insert(self.current.clone(), next);
        next
    }
}
