//! The columns that say what a row is about: its class, its group and its labels.

use std::collections::BTreeMap;

use arm_read::catalog::{Catalog, Class};
use arm_read::dimension::BUILT_IN_KEYS;
use arm_read::stream::Labels;

use super::table::{Cell, Column, Table};
use crate::analysis::groups::{GroupId, Groups};

/// Adds `application` and `transaction`. People see the first only where it tells rows apart.
pub fn class_columns<'a, R>(table: &mut Table, rows: &'a [R], class: impl Fn(&'a R) -> &'a Class) {
    let application = |row| &class(row).application;
    let several = rows.iter().any(|row| application(row) != application(&rows[0]));
    let column = Column::new("application", "application").shown_if(several);
    table.column(column, rows, |row| Cell::text(application(row)));
    let column = Column::new("transaction", "transaction");
    table.column(column, rows, |row| Cell::text(&class(row).name));
}

/// Adds a column for each of the `--by` keys. `values` gives a row's, in the same order.
pub fn group_columns<'a, R>(
    table: &mut Table,
    rows: &'a [R],
    keys: impl Iterator<Item = &'a str>,
    values: impl Fn(&'a R) -> &'a [Option<String>],
) {
    for (at, key) in keys.enumerate() {
        let is_label = !BUILT_IN_KEYS.contains(&key);
        let column = if is_label { Column::of_label(key) } else { Column::new(key, key) };
        table.column(column, rows, |row| match &values(row)[at] {
            None => Cell::Missing,
            Some(id) if let ("pid" | "thread", Ok(id)) = (key, id.parse()) => Cell::Id(id),
            Some(label) => Cell::text(label),
        });
    }
}

/// ` [user=ann share=-]`, for a heading. Empty without `--by`.
pub fn group_text(groups: &Groups, group: GroupId) -> String {
    let pairs = groups.keys().zip(groups.values(group));
    let pairs = Vec::from_iter(
        pairs.map(|(key, value)| format!("{key}={}", value.as_deref().unwrap_or("-"))),
    );
    if pairs.is_empty() { String::new() } else { format!(" [{}]", pairs.join(" ")) }
}

/// Adds a column for each label that some row has, by name.
pub fn label_columns<R>(
    table: &mut Table,
    rows: &[R],
    catalog: &Catalog,
    labels: impl Fn(&R) -> &Labels,
) {
    let used = rows.iter().flat_map(|row| labels(row).as_slice());
    let keys: BTreeMap<_, _> = used.map(|label| (&catalog.key(label.0).name, label.0)).collect();
    for (name, key) in keys {
        table.column(Column::of_label(name), rows, |row| {
            labels(row).get(key).map_or(Cell::Missing, |label| Cell::text(&**label))
        });
    }
}
