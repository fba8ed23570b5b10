//! The work of each group, over all classes of roots.

use std::cmp::Reverse;

use arm_log::Tally;
use arm_read::catalog::{Catalog, ClassId, PathId};
use arm_read::filter::Filter;
use arm_read::stream::{Item, Measure, TransactionId, View};
use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::{GroupId, Groups};

/// The work of one group.
#[derive(Clone, Debug)]
pub struct Row {
    /// The values of the `--by` keys.
    pub group: GroupId,
    /// Its roots that stopped.
    pub tally: Tally,
    /// The outermost `bytes` in their trees. A child's are mostly its parent's over again.
    pub bytes: Option<i128>,
}

/// Where a path lies in relation to the outermost class that counts.
#[derive(Clone, Copy, Debug)]
enum Place {
    Outside,
    Top,
    Below(ClassId),
}

/// Collects a [`Row`] for each group. It needs the items of all classes.
#[derive(Clone, Debug)]
pub struct Busiest {
    /// The groups that the rows name.
    pub groups: Groups,
    classes: Filter,
    rows: FxHashMap<GroupId, Row>,
    /// By path id.
    places: Vec<Place>,
    /// The latest item and its ancestors, each with the group that its children's bytes go to.
    ancestors: Vec<(TransactionId, Option<GroupId>)>,
    /// The bytes of totals and late children. Only their paths tell if an ancestor has them too.
    loose_bytes: FxHashMap<(GroupId, PathId), i128>,
    paths_with_bytes: FxHashSet<PathId>,
}

impl Busiest {
    /// With any `globs`, the outermost transactions of those classes stand in for the roots.
    pub fn new(groups: Groups, globs: Vec<String>) -> Self {
        let (rows, places, ancestors, loose_bytes, paths_with_bytes) = Default::default();
        let classes = Filter { globs, ..Filter::default() };
        Self { groups, classes, rows, places, ancestors, loose_bytes, paths_with_bytes }
    }

    /// The rows, those with the most transactions first.
    pub fn rows(&mut self, catalog: &Catalog) -> Vec<Row> {
        for ((group, path), bytes) in std::mem::take(&mut self.loose_bytes) {
            if !catalog.outwards(path).skip(1).any(|it| self.paths_with_bytes.contains(&it)) {
                *self.row(group).bytes.get_or_insert(0) += bytes;
            }
        }
        let mut rows = Vec::from_iter(std::mem::take(&mut self.rows).into_values());
        rows.sort_by_key(|row| {
            (Reverse((row.tally.count, row.tally.total_ns)), self.groups.values(row.group))
        });
        rows
    }

    fn row(&mut self, group: GroupId) -> &mut Row {
        self.rows.entry(group).or_insert_with(|| Row {
            group,
            tally: Tally::default(),
            bytes: None,
        })
    }

    fn place(&mut self, path: PathId, catalog: &Catalog) -> Place {
        while self.places.len() <= path.0 as usize {
            let next = catalog.path(PathId(self.places.len() as u32));
            self.places.push(match next.parent.map(|it| (it, self.places[it.0 as usize])) {
                Some((parent, Place::Top)) => Place::Below(catalog.path(parent).class),
                Some((_, below @ Place::Below(_))) => below,
                _ if self.classes.has_class(&catalog.class(next.class).name) => Place::Top,
                _ => Place::Outside,
            });
        }
        self.places[path.0 as usize]
    }

    /// Counts `top`, and gives its group unless it has not stopped.
    fn count(&mut self, top: &Item<'_>, catalog: &Catalog) -> Option<GroupId> {
        let group = self.groups.of(top, catalog);
        match top.measure {
            Measure::Finished(it) => {
                self.row(group).tally.record(it.duration_ns, it.self_ns, it.status)
            }
            Measure::Thinned { tally, .. } => self.row(group).tally.merge(tally),
            Measure::Unfinished { .. } => return None,
        }
        Some(group)
    }

    fn take(&mut self, item: &Item<'_>, is_selected: bool, catalog: &Catalog) {
        let top_class = match self.place(item.path, catalog) {
            Place::Outside => return,
            Place::Top => None,
            Place::Below(class) => Some(class),
        };
        let bytes = catalog.find_key("bytes").and_then(|key| item.quantity(key));
        let bytes = bytes.filter(|_| !matches!(item.measure, Measure::Unfinished { .. }));
        self.paths_with_bytes.extend(bytes.map(|_| item.path));
        let is_totals = matches!(item.measure, Measure::Thinned { .. });
        while self.ancestors.pop_if(|it| Some(it.0) != item.parent).is_some() {}
        let group = match (top_class, self.ancestors.last()) {
            (None, _) => is_selected.then(|| self.count(item, catalog)).flatten(),
            (Some(_), Some(&(_, group))) if !is_totals || group.is_none() => group,
            (Some(class), parent) => {
                let group = parent.and_then(|parent| parent.1);
                if let Some(bytes) = bytes.filter(|_| is_selected || group.is_some()) {
                    let group =
                        group.unwrap_or_else(|| self.groups.of(&Item { class, ..*item }, catalog));
                    *self.loose_bytes.entry((group, item.path)).or_default() += i128::from(bytes);
                }
                return;
            }
        };
        if let Some((group, bytes)) = group.zip(bytes) {
            *self.row(group).bytes.get_or_insert(0) += i128::from(bytes);
        }
        if !is_totals {
            self.ancestors.push((item.id, group.filter(|_| bytes.is_none())));
        }
    }
}

impl View for Busiest {
    fn wants_labels(&self) -> bool {
        self.groups.wants_labels()
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.take(item, true, catalog);
        Ok(())
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.take(item, false, catalog);
        Ok(())
    }
}
