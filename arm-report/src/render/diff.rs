//! The columns and the verdicts of `diff`.

use super::columns::{class_columns, group_columns};
use super::table::{Cell, Column, Table};
use super::text::printable;
use super::units::{count, counted, duration, share};
use crate::analysis::baseline::Saved;
use crate::analysis::diff::{Change, Row, Stalls, Trend};
use crate::analysis::stat::Stat;

/// The table of `diff`. `keys` are those of `--by`.
pub fn table(rows: &[Row], keys: &[String], stats: &[Stat]) -> Table {
    let mut table = Table::default();
    class_columns(&mut table, rows, |row| &row.subject.0);
    group_columns(&mut table, rows, keys.iter().map(String::as_str), |row| &row.subject.1);
    table.column(Column::new("verdict", "verdict"), rows, |row| Cell::text(verdict(row)));
    both_sides(&mut table, rows, "count", "count", |side| {
        Cell::Count(side.map_or(0, |it| it.count).into())
    });
    for (at, &stat) in stats.iter().enumerate() {
        let name = stat.name();
        both_sides(&mut table, rows, &format!("{name}_ns"), name, |side| {
            Cell::duration(side.map(|it| it.stat_ns(stat)))
        });
        let change = |row: &Row| row.stats.get(at).map(|it| it.1);
        table.column(Column::for_programs(&format!("{name}_change")), rows, |row| {
            change(row)
                .map(Change::rise)
                .filter(|rise| rise.is_finite())
                .map_or(Cell::Missing, Cell::Share)
        });
        table.column(Column::for_people("change"), rows, |row| match change(row) {
            None => Cell::Missing,
            Some(Change { trend: Trend::TooFew, .. }) => Cell::text("too few"),
            Some(change @ Change { trend: Trend::Same, .. }) => {
                Cell::Text(format!("({})", percent(change)))
            }
            Some(change) => Cell::Text(percent(change)),
        });
    }
    let any_failed =
        rows.iter().flat_map(|row| [&row.before, &row.after]).flatten().any(|side| side.bad > 0);
    both_sides(
        &mut table,
        rows,
        "failure_rate",
        if any_failed { "failures" } else { "" },
        |side| side.map_or(Cell::Missing, |it| Cell::Share(it.bad as f64 / it.count as f64)),
    );
    table
}

/// Adds `before_NAME` and `after_NAME`. With an empty `heading`, people see neither.
fn both_sides(
    table: &mut Table,
    rows: &[Row],
    name: &str,
    heading: &str,
    cell: impl Fn(Option<&Saved>) -> Cell,
) {
    let column =
        |side, shown| Column::new(&format!("{side}_{name}"), shown).shown_if(!heading.is_empty());
    table.column(column("before", heading), rows, |row| cell(row.before.as_ref()));
    table.column(column("after", "after"), rows, |row| cell(row.after.as_ref()));
}

fn percent(change: Change) -> String {
    if change.rise().is_finite() {
        format!("{:+.1}%", change.rise() * 100.0)
    } else {
        "from 0".to_owned()
    }
}

fn verdict(row: &Row) -> &'static str {
    let durations = row.stats.iter().map(|it| it.1.trend).max();
    match (durations, row.failures.map(|change| change.trend)) {
        _ if row.before.is_none() => "new",
        _ if row.after.is_none() => "vanished",
        _ if row.stalls.is_some() => "slower",
        (Some(Trend::Worse), _) => "slower",
        (_, Some(Trend::Worse)) => "more failures",
        (Some(Trend::Better), _) if has_higher_mean(row) => "mixed",
        (Some(Trend::Better), _) => "faster",
        (_, Some(Trend::Better)) => "fewer failures",
        (Some(Trend::Same), _) => "no change",
        (Some(Trend::TooFew) | None, _) => "too few samples",
    }
}

/// By a tenth or more, which is too much to call it faster whatever the percentiles do.
fn has_higher_mean(row: &Row) -> bool {
    let [before, after] = [&row.before, &row.after]
        .map(|side| side.as_ref().map_or(0.0, |it| it.stat_ns(Stat::Mean) as f64));
    after > before * 1.1
}

fn name(row: &Row) -> String {
    let values =
        row.subject.1.iter().map(|value| format!(" [{}]", value.as_deref().unwrap_or("-")));
    printable(&(row.subject.0.name.clone() + &values.collect::<String>())).into_owned()
}

/// A sentence on why `row` is not called faster, if its verdict is `mixed`.
pub fn on_mixed(row: &Row) -> Option<String> {
    let sides = row.before.as_ref().zip(row.after.as_ref()).filter(|_| verdict(row) == "mixed")?;
    let [before, after] = [sides.0, sides.1].map(|it| duration(it.stat_ns(Stat::Mean) as f64));
    Some(format!(
        "{} is mixed: a percentile fell, but the mean rose from {before} to {after}.",
        name(row)
    ))
}

/// A sentence on the stalls of `row`, if they raised its mean by more than `limit`.
pub fn on_stalls(row: &Row, limit: f64) -> Option<String> {
    let Stalls { count: stalled, over_ns, mean } =
        row.stalls.filter(|it| it.mean.is_worse_by(limit))?;
    let after = row.after.as_ref()?;
    Some(format!(
        "{} is slower: {} of {} took over {}, up to {}, and the mean went from {} to {}.",
        name(row),
        count(stalled),
        count(after.count),
        duration(over_ns as f64),
        duration(after.max_ns as f64),
        duration(mean.before),
        duration(mean.after)
    ))
}

/// A sentence for each reason to fail: a rise over `limit`, a vanished class, lost records.
pub fn regressions(rows: &[Row], limit: f64, lost: u64) -> Vec<String> {
    let mut sentences = Vec::new();
    for row in rows {
        let name = name(row);
        sentences.extend(on_stalls(row, limit));
        if let (Some(before), None) = (&row.before, &row.after) {
            sentences.push(format!("{name} vanished: {} before, none after.", count(before.count)));
        }
        for &(stat, change) in row.stats.iter().filter(|it| it.1.is_worse_by(limit)) {
            let (before, after) = (duration(change.before), duration(change.after));
            sentences.push(format!(
                "{name} is slower: {} went from {before} to {after} ({}).",
                stat.name(),
                percent(change)
            ));
        }
        if let Some(change) = row.failures.filter(|change| change.is_worse_by(limit)) {
            let (before, after) = (share(change.before), share(change.after));
            sentences.push(format!("{name} has a higher failure rate: from {before} to {after}."));
        }
    }
    if lost > 0 {
        sentences.push(format!(
            "The later run lost {}, so its figures are not whole.",
            counted(lost, "transaction")
        ));
    }
    sentences
}
