//! `histogram`.

use std::io::Write;
use std::process::ExitCode;

use arm_read::pairing::Paired;

use super::tables::TableArgs;
use crate::analysis::summary::Summary;
use crate::render::histogram;
use crate::render::summary::{self, Detail};

pub(super) fn histogram(args: &TableArgs) -> anyhow::Result<ExitCode> {
    let paired = args.logs.read_with_lasting(true, Summary::new(args.groups()))?;
    let Paired { view, catalog, health } = &paired;
    let mut report = args.report(&paired, &view.groups, Vec::new())?;
    let (order, all) = (&args.layout.order, view.rows(catalog));
    let mut figures = summary::table(view, catalog, health.span_seconds(), Detail::Full);
    let mut rows = Vec::from_iter(order.sorted(&mut figures)?.into_iter().map(|at| all[at]));
    rows.retain(|row| row.figures.tally.count > 0);
    report.notes.extend(order.cut(&mut rows, "histograms"));
    if !args.for_people() {
        report.tables.push(("rows", histogram::table(&rows, &view.groups, catalog)));
    } else if !rows.is_empty() {
        let mut text = Vec::new();
        for (row, heading) in rows.iter().zip(histogram::headings(&rows, &view.groups, catalog)) {
            writeln!(text, "\n{heading}")?;
            histogram::bars(&row.figures.tally).write_text(&mut text)?;
        }
        report.lead = Some(String::from_utf8(text)?.trim().to_owned());
    }
    args.print(report, &paired)
}
