//! The columns and sparklines of `history`.

use arm_read::catalog::Catalog;

use super::columns::{class_columns, group_columns};
use super::summary::{Detail, figure_columns};
use super::table::{Cell, Column, Table};
use super::units::{sparkline, wall_time};
use crate::analysis::history::{CELLS, History, Series};
use crate::analysis::summary::Figures;

/// A sparkline of more intervals shows the highest of each few.
const SPARK_WIDTH: u64 = 40;

struct Row<'a> {
    series: &'a Series<'a>,
    index: u64,
    figures: &'a Figures,
}

/// Whether there is room for a row for every series in every interval, the idle ones too.
pub fn shows_idle_intervals(history: &History, series: &[Series<'_>]) -> bool {
    history.intervals().saturating_mul(series.len() as u64) <= CELLS as u64
}

/// A row for each series and interval.
pub fn table(
    history: &History,
    series: &[Series<'_>],
    catalog: &Catalog,
    span: Option<(i64, i64)>,
) -> Table {
    let (idle, shows_idle) = (Figures::default(), shows_idle_intervals(history, series));
    let mut rows = Vec::new();
    for series in series {
        let mut next = 0;
        for &(index, figures) in &series.points {
            let before = if shows_idle { next..index } else { 0..0 };
            rows.extend(before.map(|index| Row { series, index, figures: &idle }));
            rows.push(Row { series, index, figures });
            next = index + 1;
        }
        let after = if shows_idle { next..history.intervals() } else { 0..0 };
        rows.extend(after.map(|index| Row { series, index, figures: &idle }));
    }

    let mut table = Table::default();
    let start = |row: &Row<'_>| history.start_unix_ns(row.index);
    table.column(Column::for_programs("start_unix_ns"), &rows, |row| Cell::WallTime(start(row)));
    table.column(Column::for_people("from"), &rows, |row| {
        let time = wall_time(start(row));
        Cell::Text(if history.interval_ns() % 1_000_000_000 == 0 {
            time.replace(".000", "")
        } else {
            time
        })
    });
    table.column(Column::for_programs("interval_ns"), &rows, |_| {
        Cell::Duration(history.interval_ns().into())
    });
    class_columns(&mut table, &rows, |row| catalog.class(row.series.class));
    let groups = &history.groups;
    group_columns(&mut table, &rows, groups.keys(), |row| groups.values(row.series.group));
    let seconds = |row: &Row<'_>| history.seconds(row.index, span);
    figure_columns(&mut table, &rows, catalog, Detail::Brief, |row| row.figures, seconds);
    table
}

/// For people: each series' rate and p99 at a glance.
pub fn sparklines(
    history: &History,
    series: &[Series<'_>],
    catalog: &Catalog,
    span: Option<(i64, i64)>,
) -> Table {
    let mut table = Table::default();
    class_columns(&mut table, series, |it| catalog.class(it.class));
    group_columns(&mut table, series, history.groups.keys(), |it| history.groups.values(it.group));
    let mut spark = |heading,
                     cell: fn(f64) -> Cell,
                     value: &dyn Fn(u64, &Figures) -> Option<f64>| {
        let heights = |series: &Series<'_>| {
            let step = history.intervals().div_ceil(SPARK_WIDTH);
            let mut heights = vec![None; history.intervals().div_ceil(step) as usize];
            for &(index, figures) in &series.points {
                let height: &mut Option<f64> = &mut heights[(index / step) as usize];
                *height = height.iter().copied().chain(value(index, figures)).reduce(f64::max);
            }
            heights
        };
        table.column(Column::for_people(heading), series, |it| Cell::Text(sparkline(&heights(it))));
        let peak = |it: &Series<'_>| heights(it).into_iter().flatten().reduce(f64::max);
        table.column(Column::for_people("peak"), series, |it| peak(it).map_or(Cell::Missing, cell));
    };
    spark("per s", Cell::Rate, &|index, it| {
        Some(it.tally.count as f64 / history.seconds(index, span)?)
    });
    spark("p99", |ns| Cell::Duration(ns as i128), &|_, it| {
        it.tally.percentile_ns(990).map(|ns| ns as f64)
    });
    table
}
