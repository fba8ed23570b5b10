//! The lines of the figures, of what is in flight, and of the notes.

use std::ops::Range;

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::grid::{self, Column};
use super::snapshot::{Open, Row, Snapshot};
use crate::render::units;

/// A column that the rows can be sorted by.
pub(super) struct Figure {
    heading: &'static str,
    rank: u8,
    width: usize,
    /// Of a row, over so many seconds.
    value: fn(&Row, f64) -> Option<f64>,
    text: fn(f64) -> String,
}

const fn figure(
    (heading, rank, width): (&'static str, u8, usize),
    value: fn(&Row, f64) -> Option<f64>,
    text: fn(f64) -> String,
) -> Figure {
    Figure { heading, rank, width, value, text }
}

fn per_second(sum: f64, seconds: f64) -> Option<f64> {
    (seconds > 0.0).then(|| sum / seconds)
}

fn percentile(row: &Row, per_mille: u32) -> Option<f64> {
    row.figures.tally.percentile_ns(per_mille).map(|ns| ns as f64)
}

fn count(number: f64) -> String {
    units::count(number as u64)
}

pub(super) const FIGURES: [Figure; 10] = [
    figure(
        ("busy", 6, 6),
        |it, s| per_second(it.figures.tally.total_ns as f64 / 1e9, s),
        units::rate,
    ),
    figure(("per s", 1, 6), |it, s| per_second(it.figures.tally.count as f64, s), units::rate),
    figure(
        ("bytes/s", 7, 7),
        |it, seconds| per_second(it.figures.bytes? as f64, seconds),
        units::bytes,
    ),
    figure(("failed", 3, 6), |it, _| Some(it.figures.tally.failed as f64), count),
    figure(("aborted", 10, 7), |it, _| Some(it.figures.tally.aborted as f64), count),
    figure(("p50", 4, 7), |it, _| percentile(it, 500), units::duration),
    figure(("p90", 11, 7), |it, _| percentile(it, 900), units::duration),
    figure(("p99", 2, 7), |it, _| percentile(it, 990), units::duration),
    figure(("max", 9, 7), |it, _| percentile(it, 1000), units::duration),
    figure(("open", 8, 4), |it, _| Some(it.open as f64), count),
];

/// The index of the figure with this heading, or with this name in `summary`.
pub(super) fn figure_called(name: &str) -> anyhow::Result<usize> {
    let heading = match name.strip_suffix("_ns").unwrap_or(name) {
        "total" => "busy",
        "count" | "per_second" => "per s",
        "bytes" | "bytes_per_second" => "bytes/s",
        heading => heading,
    };
    FIGURES.iter().position(|it| it.heading == heading).ok_or_else(|| {
        let headings = FIGURES.map(|it| it.heading).join(", ");
        anyhow::anyhow!("no column is called \"{name}\"; --sort takes {headings}")
    })
}

/// `sort` is an index into [`FIGURES`], or one past them for the names.
pub(super) fn figures(
    snapshot: &Snapshot,
    sort: usize,
    shown: Range<usize>,
    width: usize,
) -> Vec<Line<'static>> {
    if snapshot.rows.is_empty() {
        return vec!["No transactions to show.".into()];
    }
    let key = |row| FIGURES.get(sort).and_then(|it| (it.value)(row, snapshot.seconds));
    let mut rows: Vec<_> = snapshot.rows.iter().map(|it| (key(it).unwrap_or(-1.0), it)).collect();
    rows.sort_by(|(a_key, a), (b_key, b)| {
        b_key.total_cmp(a_key).then_with(|| (&a.class, &a.group).cmp(&(&b.class, &b.group)))
    });
    let rows = || rows.iter().take(shown.end).skip(shown.start).map(|entry| entry.1);

    let mut columns = Vec::new();
    if snapshot.rows.iter().any(|it| it.class.application != snapshot.rows[0].class.application) {
        columns.push(Column::text("application", 5, rows().map(|it| it.class.application.clone())));
    }
    let heading = if sort < FIGURES.len() { "transaction" } else { "transaction▲" };
    columns.push(Column::text(heading, 0, rows().map(|row| row.class.name.clone())));
    for (at, key) in snapshot.keys.iter().enumerate() {
        let value = |row: &Row| row.group[at].clone().unwrap_or_else(|| "-".to_owned());
        columns.push(Column::text(key, 0, rows().map(value)));
    }
    for (at, figure) in FIGURES.iter().enumerate() {
        let value = |row| (figure.value)(row, snapshot.seconds);
        let is_used = snapshot.rows.iter().any(|row| value(row).is_some_and(|it| it != 0.0));
        let (heading, rank) = match figure.heading {
            heading if at == sort => (format!("▼{heading}"), 0),
            "bytes/s" | "aborted" if !is_used => continue,
            heading => (heading.to_owned(), figure.rank),
        };
        let cells = rows().map(|row| value(row).map_or_else(|| "-".to_owned(), figure.text));
        let is_alarm = is_used && figure.heading == "failed";
        let style = if is_alarm { Style::new().red() } else { Style::new() };
        columns.push(Column::figures(&heading, rank, cells).at_least(figure.width).styled(style));
    }
    if snapshot.has_sparklines {
        let bars = rows().map(|row| sparkline(&row.figures.counts));
        columns.push(Column::figures("rate", 5, bars).styled(Style::new().cyan()));
    }
    grid::lines(columns, width)
}

fn sparkline(counts: &[u64]) -> String {
    let heights = counts.iter().map(|&count| (count > 0).then_some(count as f64));
    units::sparkline(&heights.collect::<Vec<_>>())
}

pub(super) fn in_flight(
    snapshot: &Snapshot,
    shown: Range<usize>,
    width: usize,
) -> Vec<Line<'static>> {
    if snapshot.open.is_empty() {
        return vec!["Nothing is in flight.".into()];
    }
    let open = || snapshot.open.iter().take(shown.end).skip(shown.start);
    let heading = format!("{} in flight", units::count(snapshot.open_count as u64));
    let ages = open().map(|it| units::duration(it.age_ns as f64));
    let mut columns = vec![
        Column::text(&heading, 0, open().map(|it| it.name.clone())),
        Column::figures("for", 0, ages).at_least(7),
        Column::text("process", 3, open().map(|it| format!("{}:{}", it.host, it.pid))),
    ];
    if open().any(|it| it.silent_ns.is_some()) {
        let hint = |it: &Open| match it.silent_ns {
            None => String::new(),
            Some(ns) => format!("{}: killed?", units::duration(ns as f64)),
        };
        columns.push(Column::text("silent for", 1, open().map(hint)).styled(Style::new().yellow()));
    }
    if open().any(|it| !it.doing.is_empty()) {
        columns.push(Column::text("now", 1, open().map(|it| it.doing.clone())));
    }
    if open().any(|it| !it.labels.is_empty()) {
        columns.push(Column::text("labels", 2, open().map(|it| it.labels.clone())));
    }
    grid::lines(columns, width)
}

pub(super) fn notes(snapshot: &Snapshot, width: usize) -> Vec<Line<'static>> {
    let lines = snapshot.notes.iter().flat_map(|note| grid::wrapped(note, width));
    lines.map(|line| Line::from(line).yellow()).collect()
}
