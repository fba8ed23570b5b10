//! The figures of each class.

use arm_log::Tally;
use arm_read::catalog::{Catalog, ClassId, KeyId};
use arm_read::stream::{Item, Measure, View};

use super::groups::{GroupId, Groups};
use super::positions::Positions;

/// The figures of any set of items.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// Those that stopped.
    pub tally: Tally,
    /// Those that did not.
    pub unfinished: u64,
    /// The sum of each quantity of those that stopped, sorted by key.
    quantities: Vec<(KeyId, i128)>,
}

impl Figures {
    /// Adds `item`.
    #[inline(always)]
    pub fn add(&mut self, item: &Item<'_>) {
        match item.measure {
            Measure::Finished(it) => self.tally.record(it.duration_ns, it.self_ns, it.status),
            Measure::Thinned { tally, .. } => self.tally.merge(tally),
            Measure::Unfinished { .. } => return self.unfinished += 1,
        }
        for &(key, quantity) in item.quantities {
            self.add_quantity(key, quantity.into());
        }
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.tally.merge(&other.tally);
        self.unfinished += other.unfinished;
        other.quantities.iter().for_each(|&(key, sum)| self.add_quantity(key, sum));
    }

    #[inline]
    fn add_quantity(&mut self, key: KeyId, quantity: i128) {
        match self.quantities.binary_search_by_key(&key, |sum| sum.0) {
            Ok(at) => self.quantities[at].1 += quantity,
            Err(at) => self.quantities.insert(at, (key, quantity)),
        }
    }

    /// The sum of `key`, or `None` where nothing had it.
    pub fn quantity(&self, key: KeyId) -> Option<i128> {
        let at = self.quantities.binary_search_by_key(&key, |sum| sum.0).ok()?;
        Some(self.quantities[at].1)
    }
}

/// One class in one group.
#[derive(Clone, Debug)]
pub struct Row {
    /// The class.
    pub class: ClassId,
    /// The values of the `--by` keys.
    pub group: GroupId,
    /// The figures.
    pub figures: Figures,
}

/// Collects a [`Row`] for each class and group.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The groups that the rows name.
    pub groups: Groups,
    rows: Vec<Row>,
    positions: Positions,
}

impl Summary {
    /// An empty summary.
    pub fn new(groups: Groups) -> Self {
        Self { groups, rows: Vec::new(), positions: Positions::default() }
    }

    /// The rows, those with the most time first.
    pub fn rows(&self, catalog: &Catalog) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        rows.sort_by_key(|row| {
            let total_ns = std::cmp::Reverse(row.figures.tally.total_ns);
            (total_ns, catalog.class(row.class), self.groups.values(row.group))
        });
        rows
    }
}

impl View for Summary {
    fn wants_labels(&self) -> bool {
        self.groups.wants_labels()
    }

    #[inline(always)]
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let (class, group) = (item.class, self.groups.of(item, catalog));
        let new = || Row { class, group, figures: Figures::default() };
        self.positions.row(&mut self.rows, group, class.0, new).figures.add(item);
        Ok(())
    }
}
