//! The summary's columns.

use arm_read::catalog::Catalog;

use super::columns::{class_columns, group_columns};
use super::table::{Cell, Column, Table};
use crate::analysis::summary::{Figures, Summary};

/// How many columns people get. Programs always get all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Those that fit beside each other in most terminals.
    Brief,
    /// Every one that has something to say.
    Full,
}

/// The table of `summary`, with rates over `span_seconds`.
pub fn table(
    summary: &Summary,
    catalog: &Catalog,
    span_seconds: Option<f64>,
    detail: Detail,
) -> Table {
    let rows = &summary.rows(catalog);
    let mut table = Table::default();
    class_columns(&mut table, rows, |row| catalog.class(row.class));
    group_columns(&mut table, rows, summary.groups.keys(), |row| summary.groups.values(row.group));
    figure_columns(&mut table, rows, catalog, detail, |row| &row.figures, |_| span_seconds);
    table
}

/// Adds the counts, times, rates and quantities of each row, with rates over its `seconds`.
pub fn figure_columns<R>(
    table: &mut Table,
    rows: &[R],
    catalog: &Catalog,
    detail: Detail,
    figures: impl Fn(&R) -> &Figures,
    seconds: impl Fn(&R) -> Option<f64>,
) {
    table.column(Column::new("count", "count"), rows, |row| {
        Cell::Count(figures(row).tally.count.into())
    });
    let mut trouble = |name, count: fn(&Figures) -> u64| {
        table.column(Column::new(name, name).where_used(), rows, |row| {
            Cell::Trouble(count(figures(row)))
        });
    };
    trouble("failed", |it| it.tally.failed);
    trouble("aborted", |it| it.tally.aborted);
    trouble("unfinished", |it| it.unfinished);

    let full = detail == Detail::Full;
    let mut time = |column: Column, ns: fn(&arm_log::Tally) -> Option<u64>| {
        table.column(column, rows, |row| {
            Cell::duration(ns(&figures(row).tally).filter(|_| figures(row).tally.count > 0))
        });
    };
    time(Column::new("total_ns", "total"), |tally| Some(tally.total_ns));
    time(Column::new("self_ns", "self").shown_if(full), |tally| Some(tally.self_ns));
    time(Column::new("min_ns", "min").shown_if(full), |tally| Some(tally.min_ns));
    time(Column::new("mean_ns", "mean"), |tally| tally.mean_ns());
    time(Column::new("p50_ns", "p50"), |tally| tally.percentile_ns(500));
    time(Column::new("p90_ns", "p90").shown_if(full), |tally| tally.percentile_ns(900));
    time(Column::for_people("p95").shown_if(full), |tally| tally.percentile_ns(950));
    time(Column::new("p99_ns", "p99"), |tally| tally.percentile_ns(990));
    time(Column::new("p999_ns", "p99.9").shown_if(full), |tally| tally.percentile_ns(999));
    time(Column::new("max_ns", "max"), |tally| Some(tally.max_ns));

    table.column(Column::new("per_second", "per s"), rows, |row| {
        seconds(row)
            .map_or(Cell::Missing, |span| Cell::Rate(figures(row).tally.count as f64 / span))
    });
    let bytes_key = catalog.find_key("bytes");
    table.column(Column::new("bytes_per_second", "throughput").where_used(), rows, |row| {
        let bytes = bytes_key.and_then(|key| figures(row).quantity(key));
        bytes
            .zip(seconds(row))
            .map_or(Cell::Missing, |(bytes, span)| Cell::ByteRate(bytes as f64 / span))
    });

    let mut quantities: Vec<_> = catalog.keys().filter(|key| key.1.is_quantity).collect();
    quantities.sort_by_key(|key| &key.1.name);
    for (id, key) in quantities {
        let is_taken = table.has_column(&key.name);
        let name = if is_taken { format!("{}.sum", key.name) } else { key.name.clone() };
        let column = Column::new(&name, name.strip_suffix("_ns").unwrap_or(&name));
        let cell = |row: &R| Cell::quantity(&key.name, figures(row).quantity(id));
        table.column(column.where_used().shown_if(full), rows, cell);
    }
    // Last, so that no column of the first release moves.
    table.column(Column::for_programs("p95_ns"), rows, |row| {
        Cell::duration(figures(row).tally.percentile_ns(950))
    });
}
