//! `busiest`.

use std::process::ExitCode;

use clap::Args;

use super::tables::TableArgs;
use crate::analysis::busiest::Busiest;
use crate::render;

const USUAL_ROWS: usize = 20;

#[derive(Debug, Args)]
#[command(mut_arg("by", |by| by.required(true).help(
    "Give a row to each value of a label such as user or file, or of folder, size, host or pid"
)))]
#[command(mut_arg("limit", |limit| limit.help("Show only the first N rows [default: 20]")))]
pub(super) struct BusiestArgs {
    #[command(flatten)]
    table: TableArgs,
}

pub(super) fn busiest(BusiestArgs { table: mut args }: BusiestArgs) -> anyhow::Result<ExitCode> {
    args.layout.order.limit.get_or_insert(USUAL_ROWS);
    let view = Busiest::new(args.groups(), args.logs.reading.selection.globs.clone());
    // The view chooses the classes itself, since their children's bytes count too.
    let globs = &mut args.logs.reading.selection.globs;
    globs.extend((!globs.is_empty()).then(|| "*".to_owned()));
    let mut paired = args.logs.read_with_lasting(true, view)?;
    let rows = paired.view.rows(&paired.catalog);
    let groups = &paired.view.groups;
    let may_be_folded =
        groups.overflowed() || groups.dimensions().iter().any(|it| it.has_met_folded());
    let (table, notes) = render::busiest::table(&rows, groups, &args.layout.order, may_be_folded)?;
    let mut report = args.report(&paired, groups, vec![("rows", table)])?;
    report.notes.extend(notes);
    if paired.health.runs > 0 && !paired.health.nothing_selected {
        report.if_empty = "There is no stopped root to count.".to_owned();
    }
    args.print(report, &paired)
}
