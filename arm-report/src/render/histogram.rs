//! How durations are spread, in bands whose edges are 1, 2 and 5 times a power of ten.

use arm_log::Tally;
use arm_log::histogram::bounds;
use arm_read::catalog::Catalog;

use super::columns::{class_columns, group_columns, group_text};
use super::table::{Cell, Column, Table};
use super::text::printable;
use super::units::{counted, duration};
use crate::analysis::groups::Groups;
use crate::analysis::summary::Row;

const BAR_WIDTH: f64 = 40.0;

struct Band {
    from_ns: i128,
    until_ns: i128,
    count: u64,
}

/// From the shortest duration's to the longest's, the empty ones too.
fn bands(tally: &Tally) -> Vec<Band> {
    let edges = (0..=20).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i128.pow(power)));
    let pairs = std::iter::once(0).chain(edges.clone()).zip(edges);
    let mut bands =
        Vec::from_iter(pairs.map(|(from_ns, until_ns)| Band { from_ns, until_ns, count: 0 }));
    for (bucket, count) in tally.histogram.buckets() {
        // By its top, so that a round duration is in the band that begins there.
        let ns = i128::from(bounds(bucket).1.min(tally.max_ns));
        let at = bands.partition_point(|band| band.until_ns <= ns);
        bands[at].count = bands[at].count.saturating_add(count);
    }
    while bands.pop_if(|band| band.count == 0).is_some() {}
    bands.into_iter().skip_while(|band| band.count == 0).collect()
}

/// `read [user=ann]: 20 transactions, p50 1.00 ms, p95 2.00 ms, p99 9.00 ms, max 9.00 ms`
pub fn headings(rows: &[&Row], groups: &Groups, catalog: &Catalog) -> Vec<String> {
    let application = |row: &Row| &catalog.class(row.class).application;
    let several = rows.iter().any(|row| application(row) != application(rows[0]));
    let heading = |row: &&Row| {
        let (tally, mut text) = (&row.figures.tally, catalog.class(row.class).name.clone());
        if several {
            text += &format!(" ({})", application(row));
        }
        text +=
            &format!("{}: {}", group_text(groups, row.group), counted(tally.count, "transaction"));
        let percentiles = [("p50", 500), ("p95", 950), ("p99", 990)];
        let percentiles =
            percentiles.map(|(name, at)| (name, tally.percentile_ns(at).unwrap_or(0)));
        for (name, ns) in percentiles.into_iter().chain([("max", tally.max_ns)]) {
            text += &format!(", {name} {}", duration(ns as f64));
        }
        printable(&text).into_owned()
    };
    rows.iter().map(heading).collect()
}

/// One histogram, for people.
pub fn bars(tally: &Tally) -> Table {
    let (bands, mut table) = (bands(tally), Table::default());
    let most = bands.iter().map(|band| band.count).max().unwrap_or(1) as f64;
    band_columns(&mut table, &bands, |band| band);
    table.column(Column::for_people("share"), &bands, |band| {
        Cell::Share(band.count as f64 / tally.count as f64)
    });
    table.column(Column::for_people(""), &bands, |band| {
        match (band.count as f64 / most * BAR_WIDTH).round() as usize {
            0 if band.count > 0 => Cell::text("▏"),
            width => Cell::text("█".repeat(width)),
        }
    });
    table
}

/// A row for each band of each of `rows`, for programs.
pub fn table(rows: &[&Row], groups: &Groups, catalog: &Catalog) -> Table {
    let rows =
        rows.iter().flat_map(|&row| bands(&row.figures.tally).into_iter().map(move |it| (row, it)));
    let (rows, mut table) = (Vec::from_iter(rows), Table::default());
    class_columns(&mut table, &rows, |row| catalog.class(row.0.class));
    group_columns(&mut table, &rows, groups.keys(), |row| groups.values(row.0.group));
    band_columns(&mut table, &rows, |row| &row.1);
    table
}

fn band_columns<R>(table: &mut Table, rows: &[R], band: impl Fn(&R) -> &Band) {
    table.column(Column::new("from_ns", "from"), rows, |row| Cell::Duration(band(row).from_ns));
    table.column(Column::new("until_ns", "under"), rows, |row| Cell::Duration(band(row).until_ns));
    table.column(Column::new("count", "count"), rows, |row| Cell::Count(band(row).count.into()));
}
