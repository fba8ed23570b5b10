//! The columns of `unfinished`.

use arm_read::catalog::Catalog;

use super::columns::{class_columns, group_columns, label_columns};
use super::table::{Cell, Column, Table};
use crate::analysis::groups::Groups;
use crate::analysis::unfinished::Row;

/// The table of `unfinished`.
pub fn table(rows: &[&Row], groups: &Groups, catalog: &Catalog) -> Table {
    let mut table = Table::default();
    class_columns(&mut table, rows, |row| catalog.class(row.class));
    table.column(Column::new("start_unix_ns", "started"), rows, |row| {
        Cell::WallTime(row.start_unix_ns)
    });
    table.column(Column::new("open_ns", "open for at least"), rows, |row| {
        Cell::duration(Some(row.open_ns))
    });
    table
        .column(Column::new("host", "host"), rows, |row| Cell::text(catalog.host(row.origin.host)));
    table.column(Column::for_programs("run"), rows, |row| Cell::text(row.id.run.to_string()));
    table.column(Column::new("pid", "pid"), rows, |row| Cell::Id(row.origin.pid.into()));
    table.column(Column::new("thread", "thread"), rows, |row| {
        row.origin.thread.map_or(Cell::Missing, |thread| Cell::Id(thread.into()))
    });
    table.column(Column::new("id", "id"), rows, |row| Cell::Id(row.id.number));
    group_columns(&mut table, rows, groups.keys(), |row| groups.values(row.group));
    label_columns(&mut table, rows, catalog, |row| &row.labels);
    table
}
