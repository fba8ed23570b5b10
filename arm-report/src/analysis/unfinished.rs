//! The transactions that never stopped.

use arm_read::catalog::{Catalog, ClassId};
use arm_read::stream::{Item, Labels, Measure, Origin, TransactionId, View};

use super::groups::{GroupId, Groups};
use crate::selection::Selection;

/// One start with no stop.
#[derive(Clone, Debug)]
pub struct Row {
    /// Its run and number.
    pub id: TransactionId,
    /// Where it was started.
    pub origin: Origin,
    /// Its class.
    pub class: ClassId,
    /// The values of the `--by` keys.
    pub group: GroupId,
    /// The wall clock at its start.
    pub start_unix_ns: i64,
    /// From then to the last record of its run.
    pub open_ns: u64,
    /// Its labels.
    pub labels: Labels,
}

/// Collects a [`Row`] for each.
#[derive(Clone, Debug)]
pub struct Unfinished {
    /// The groups that the rows name.
    pub groups: Groups,
    rows: Vec<Row>,
}

impl Unfinished {
    /// An empty list.
    pub fn new(groups: Groups) -> Self {
        Self { groups, rows: Vec::new() }
    }

    /// The rows, oldest first.
    pub fn rows(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        rows.sort_by_key(|row| (row.start_unix_ns, row.id));
        rows
    }

    /// The same for people: those that may be hangs, and those that are open by design. Classes
    /// that `selection` asks for by name count among the first.
    pub fn rows_and_lasting(
        &self,
        selection: &Selection,
        catalog: &Catalog,
    ) -> (Vec<&Row>, Vec<&Row>) {
        let filter = selection.filter();
        let is_named = |row: &Row| filter.names(&catalog.class(row.class).name);
        self.rows().into_iter().partition(|row| !catalog.is_lasting(row.class) || is_named(row))
    }
}

impl View for Unfinished {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        if let Measure::Unfinished { open_ns } = item.measure {
            let Item { id, origin, class, start_unix_ns, .. } = *item;
            let (group, labels) = (self.groups.of(item, catalog), item.labels.clone());
            self.rows.push(Row { id, origin, class, group, start_unix_ns, open_ns, labels });
        }
        Ok(())
    }
}
