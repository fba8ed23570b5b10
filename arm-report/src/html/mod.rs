//! The report as one offline page. `assets/page/report.d.ts` describes the data that it gets.

mod classes;
mod document;
mod flame;
mod plots;
mod waterfalls;

use std::collections::BTreeSet;
use std::io::{self, Write};

use arm_read::pairing::{Health, Paired};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::analysis::groups::Groups;
use crate::analysis::history::{History, Interval};
use crate::analysis::summary::{Row, Summary};
use crate::analysis::tree::Tree;
use crate::analysis::why::Why;
use crate::render::summary::Detail;
use crate::render::table::{Cell, Table};
use crate::render::units::{count, duration, intervals, wall_time};
use crate::render::{self, notes};
use crate::selection::Selection;
use document::{fitting, name, sentence};
use waterfalls::Waterfalls;

const INTERVALS: usize = 240;

/// The most intervals of all classes together. Each has a histogram of several kilobytes.
const CELLS: usize = 8_000;

const COLUMNS: usize = 40;

/// With the classes' 2.2 MB and the flame graph's 1.6 MB at worst, the page stays under 5 MB.
const SUMMARY_BYTES: usize = 800_000;

/// All that the page shows, over one pass.
pub type Views = ((Summary, Tree), (History, (Why, Waterfalls)));

/// The views, empty. Where `selection` names one class, that is studied in place of the roots.
pub fn views(selection: &Selection) -> Views {
    let whole = || Groups::new(&[], 1);
    let history = History::new(whole(), Interval::AtMost(INTERVALS)).widening_at(CELLS);
    let why = match selection.globs.as_slice() {
        [name] if !name.contains(['*', '?']) => Why::of_class(name),
        _ => Why::of_roots(),
    };
    let waterfalls = Waterfalls::new(!selection.globs.is_empty());
    ((Summary::new(whole()), Tree::new(whole())), (history, (why, waterfalls)))
}

/// Writes the page.
pub fn write(paired: &Paired<Views>, out: &mut impl Write) -> io::Result<()> {
    let Paired { view: ((summary, tree), (history, _)), catalog, health } = paired;
    let rows = summary.rows(catalog);
    let applications: BTreeSet<&str> =
        rows.iter().map(|row| catalog.class(row.class).application.as_str()).collect();
    let mut notes = notes::sentences(health, catalog);
    if let Some(length) = health.thinned.map(intervals) {
        notes.push(format!(
            "The log is thinned (ARM_SLOW): {} of the transactions are kept only as totals. They \
             are in the summary, the flame graph and, {length} at a time, the plots; not in waterfalls.",
            count(health.thinned_transactions)
        ));
    }
    notes.extend(history.uneven_totals().map(notes::on_uneven_totals));

    let table = render::summary::table(summary, catalog, health.span_seconds(), Detail::Full);
    let (table, listed) = sortable(&table, &mut notes);
    let classes = classes::classes(paired, &rows[..listed], applications.len() > 1);
    if classes.len() < rows.len() {
        notes.push(format!(
            "Of {} classes, the summary lists {} and {} can be chosen: those with the most time. \
             --transaction selects others, and gives finer plots.",
            count(rows.len() as u64),
            count(listed as u64),
            count(classes.len() as u64)
        ));
    }
    let flame = flame::frames(tree, catalog, &mut notes);

    let mut report = json!({
        "title": match (applications.len(), applications.first()) {
            (_, None) | (1, Some(&"")) => "Transactions".to_owned(),
            (1, Some(application)) => name(application),
            (several, _) => format!("{several} applications"),
        },
        "period": period(health),
        "facts": facts(&rows, health),
        "incomplete": health.lost > 0 || health.skipped_lines > 0 || health.stops_without_start > 0,
        "notes": notes.iter().map(|note| sentence(note)).collect::<Vec<_>>(),
        "ifEmpty": if health.nothing_selected { "Nothing is selected." } else { "No transactions were recorded." },
        "timeline": plots::timeline(history),
    });
    // `json!` would copy them.
    report["summary"] = table;
    report["flame"] = flame.into();
    document::write(&report, &classes, out)
}

/// What was read, and the time zone of every wall time on the page.
fn period(health: &Health) -> String {
    let span = health.span_unix_ns.map(|(first, last)| [first, last].map(wall_time).join(" to "));
    let zone = TimeZone::system().iana_name().map(|zone| format!("Times are in {zone}"));
    [span, zone].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The few figures at the top.
fn facts(rows: &[&Row], health: &Health) -> Vec<Value> {
    let sum = |of: fn(&Row) -> u64| rows.iter().map(|row| i128::from(of(row))).sum::<i128>();
    let plain = |label, value: String| json!({"label": label, "value": value, "bad": false});
    let trouble = |label, n: i128| json!({"label": label, "value": count(n), "bad": n > 0});
    vec![
        plain("Transactions", count(sum(|row| row.figures.tally.count))),
        plain("Wall time", health.span_seconds().map_or("-".into(), |it| duration(it * 1e9))),
        trouble("Failed", sum(|row| row.figures.tally.failed)),
        trouble("Unfinished", sum(|row| row.figures.unfinished)),
        trouble("Lost", health.lost.into()),
    ]
}

/// The table as people see it, each cell with the number that it sorts by; and how many rows fit.
fn sortable(table: &Table, notes: &mut Vec<String>) -> (Value, usize) {
    let mut columns: Vec<_> = table.shown().collect();
    if columns.len() > COLUMNS {
        notes.push(format!("The summary shows the first {COLUMNS} of {} columns.", columns.len()));
        columns.truncate(COLUMNS);
    }
    let cell = |cell: &Cell| match cell {
        Cell::Text(text) => json!([name(text), null]),
        figure => json!([figure.for_people(), figure.for_json()]),
    };
    let row = |row: usize| columns.iter().map(|column| cell(&column.1[row])).collect();
    let rows = fitting(SUMMARY_BYTES, (0..table.len()).map(row));
    let heading = |&(heading, cells): &(&str, &[Cell])| json!({"heading": name(heading), "isText": matches!(cells.first(), Some(Cell::Text(_)))});
    let listed = rows.len();
    let mut sortable = json!({"columns": columns.iter().map(heading).collect::<Vec<_>>()});
    sortable["rows"] = rows.into();
    (sortable, listed)
}
