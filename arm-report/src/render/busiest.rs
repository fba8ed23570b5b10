//! The columns of `busiest`.

use arm_log::thin::is_folded;

use super::columns::group_columns;
use super::order::Order;
use super::table::{Cell, Column, Table};
use super::units::{counted, share};
use crate::analysis::busiest::Row;
use crate::analysis::groups::Groups;

/// The table of `busiest` in `order`, and its notes. `may_be_folded` says that `other` is no name.
pub fn table(
    rows: &[Row],
    groups: &Groups,
    order: &Order,
    may_be_folded: bool,
) -> anyhow::Result<(Table, Vec<String>)> {
    let count = |rows: &mut dyn Iterator<Item = &Row>| {
        rows.map(|row| row.tally.count).fold(0, u64::saturating_add)
    };
    let all = count(&mut rows.iter()).max(1) as f64;
    let mut table = Table::default();
    group_columns(&mut table, rows, groups.keys(), |row| groups.values(row.group));
    table.column(Column::new("count", "count"), rows, |row| Cell::Count(row.tally.count.into()));
    table.column(Column::for_people("of all"), rows, |row| {
        Cell::Share(row.tally.count as f64 / all)
    });
    table.column(Column::new("failed", "failed"), rows, |row| Cell::Trouble(row.tally.failed));
    table.column(Column::new("total_ns", "total"), rows, |row| {
        Cell::duration(Some(row.tally.total_ns))
    });
    table.column(Column::new("p99_ns", "p99"), rows, |row| {
        Cell::duration(row.tally.percentile_ns(990))
    });
    table.column(Column::new("bytes", "bytes").where_used(), rows, |row| {
        Cell::quantity("bytes", row.bytes)
    });

    // Such a row is the sum of many, and would hide the busiest one.
    let is_unnamed = |row: &Row| {
        let values = groups.values(row.group);
        let mut folded =
            groups.keys().zip(values).filter_map(|(key, value)| Some((key, value.as_ref()?)));
        values.iter().all(Option::is_none)
            || may_be_folded
                && folded.any(|(key, value)| is_folded(key.as_bytes(), value.as_bytes()))
    };
    let mut shown = order.sorted(&mut table)?;
    shown.sort_by_cached_key(|&at| is_unnamed(&rows[at]));
    let mut notes = Vec::from_iter(order.cut(&mut shown, "rows"));
    table.keep_rows(&shown);
    if let unnamed @ 1.. = count(&mut rows.iter().filter(|row| is_unnamed(row))) {
        notes.push(format!(
            "The rows with no value{} come last. They hold {} ({}).",
            if may_be_folded { " or a folded one" } else { "" },
            counted(unnamed, "transaction"),
            share(unnamed as f64 / all)
        ));
    }
    Ok((table, notes))
}
