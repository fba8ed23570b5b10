//! The schema, and rows held column by column.

use std::sync::{Arc, LazyLock};

use arm_log::histogram::middle;
use arm_log::{Status, Tally};
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, Measure};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::TypePtr;
use serde::{Deserialize, Serialize};

use super::column::Column;
use crate::export::row::{COLUMNS, Cell, Kind, cells};

/// About the most memory in rows that wait to be written. It makes a row group of 100,000 or so.
pub(super) const BATCH_BYTES: usize = 32 << 20;

/// The columns of [`figures`].
const FIGURES: [&str; 6] = ["count", "failed", "aborted", "total_ns", "min_ns", "max_ns"];

/// The name of each map, and the kinds of its keys and its values.
const MAPS: [(&str, [Kind; 2]); 3] = [
    ("labels", [Kind::Text, Kind::Text]),
    ("quantities", [Kind::Text, Kind::Integer]),
    ("histogram", [Kind::Integer, Kind::Integer]),
];

const SINGLES: usize = COLUMNS.len() + FIGURES.len();

fn singles() -> impl Iterator<Item = (&'static str, Kind)> {
    COLUMNS.into_iter().chain(FIGURES.map(|name| (name, Kind::Integer)))
}

/// The schema of every file.
pub(super) static SCHEMA: LazyLock<TypePtr> = LazyLock::new(|| {
    let field = |name, kind| match kind {
        Kind::Text => format!("binary {name} (STRING);"),
        Kind::Integer => format!("int64 {name};"),
    };
    let singles = singles().map(|(name, kind)| format!("optional {}", field(name, kind)));
    let maps = MAPS.map(|(name, [key, value])| {
        let entry = format!("required {} required {}", field("key", key), field("value", value));
        format!("required group {name} (MAP) {{ repeated group key_value {{ {entry} }} }}")
    });
    let fields: String = singles.chain(maps).collect();
    let schema = parse_message_type(&format!("message transaction {{ {fields} }}"));
    Arc::new(schema.expect("the schema is a constant"))
});

/// Some rows.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Batch {
    pub(super) rows: usize,
    /// In the order of the schema.
    pub(super) columns: [Column; SINGLES + 2 * MAPS.len()],
}

impl Batch {
    /// The memory that its rows take.
    pub(super) fn bytes(&self) -> usize {
        self.columns.iter().map(Column::bytes).sum()
    }

    /// The column of single values that the schema calls `name`.
    pub(super) fn column(&self, name: &str) -> &Column {
        &self.columns[singles().position(|column| column.0 == name).expect("a column's name")]
    }

    pub(super) fn push(&mut self, item: &Item<'_>, catalog: &Catalog) {
        self.rows += 1;
        let [singles @ .., label_keys, labels, quantity_keys, quantities, durations, counts] =
            &mut self.columns;
        let figures = figures(item.measure).map(|figure| figure.map(Cell::Amount));
        for (column, cell) in
            singles.iter_mut().zip(cells(item, catalog).into_iter().chain(figures))
        {
            column.push(cell);
        }
        let name = |key| Cell::Text(catalog.key(key).name.as_str().into());
        label_keys.push_all(item.labels.as_slice().iter().map(|label| name(label.0)));
        labels.push_all(item.labels.as_slice().iter().map(|it| Cell::Text((*it.1).into())));
        quantity_keys.push_all(item.quantities.iter().map(|quantity| name(quantity.0)));
        quantities.push_all(item.quantities.iter().map(|quantity| Cell::Signed(quantity.1)));
        let buckets = || match item.measure {
            Measure::Thinned { tally, .. } => Some(tally.histogram.buckets()).into_iter().flatten(),
            _ => None.into_iter().flatten(),
        };
        durations.push_all(buckets().map(|bucket| Cell::Amount(middle(bucket.0))));
        counts.push_all(buckets().map(|bucket| Cell::Amount(bucket.1)));
    }

    /// Adds those rows of `other` that are true in `wanted`.
    pub(super) fn append(&mut self, other: &Self, wanted: &[bool]) {
        self.rows += wanted.iter().filter(|&&wanted| wanted).count();
        let kinds = singles().map(|column| column.1).chain(MAPS.into_iter().flat_map(|map| map.1));
        for ((column, other), kind) in self.columns.iter_mut().zip(&other.columns).zip(kinds) {
            column.append(other, kind, wanted);
        }
    }
}

/// A single transaction's times are null here, since they would all repeat `duration_ns`.
fn figures(measure: Measure<'_>) -> [Option<u64>; FIGURES.len()] {
    match measure {
        Measure::Finished(finished) => {
            let is = |status| Some(u64::from(finished.status == status));
            [Some(1), is(Status::Failed), is(Status::Aborted), None, None, None]
        }
        Measure::Unfinished { .. } => [Some(0), Some(0), Some(0), None, None, None],
        Measure::Thinned { tally, .. } => {
            let &Tally { count, failed, aborted, total_ns, min_ns, max_ns, .. } = tally;
            [count, failed, aborted, total_ns, min_ns, max_ns].map(Some)
        }
    }
}
