//! `history`.

use std::process::ExitCode;

use arm_read::pairing::Paired;
use clap::Args;

use super::length_ns;
use super::tables::TableArgs;
use crate::analysis::history::{History, Interval};
use crate::render::history::{shows_idle_intervals, sparklines, table};
use crate::render::notes;

const USUAL_INTERVALS: usize = 40;

#[derive(Debug, Args)]
pub(super) struct HistoryArgs {
    /// The length of each interval, such as 10s or 1m [default: a round one that gives up to 40]
    #[arg(long, value_name = "LENGTH", value_parser = length_ns)]
    interval: Option<i64>,
    #[command(flatten)]
    table: TableArgs,
}

pub(super) fn history(args: &HistoryArgs) -> anyhow::Result<ExitCode> {
    let interval = args.interval.map_or(Interval::AtMost(USUAL_INTERVALS), Interval::Fixed);
    let paired = args.table.read(History::new(args.table.groups(), interval))?;
    let Paired { view, catalog, health } = &paired;
    let (series, span) = (view.series(catalog), health.span_unix_ns);
    let rows = table(view, &series, catalog, span);
    let mut report = args.table.ordered_report(&paired, &view.groups, rows)?;
    if args.table.for_people() {
        report.tables.push(("sparklines", sparklines(view, &series, catalog, span)));
    }
    if !shows_idle_intervals(view, &series) {
        report
            .notes
            .push("Intervals in which a class started nothing are too many to show.".into());
    }
    if view.is_crowded() {
        let note =
            "The intervals are longer because there are so many rows. Filters give finer ones.";
        report.notes.push(note.into());
    }
    let uneven = health.thinned.filter(|it| !it.divide(view.interval_ns()));
    report.notes.extend(view.uneven_totals().or(uneven).map(notes::on_uneven_totals));
    args.table.print(report, &paired)
}
