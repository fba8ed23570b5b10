//! `slowest`: single trees, as waterfalls.

use std::io::Write;
use std::process::ExitCode;

use arm_read::pairing::Paired;
use clap::{Args, value_parser};

use super::reading::Logs;
use crate::analysis::slowest::Slowest;
use crate::analysis::states::States;
use crate::render::report::{Format, Report};
use crate::render::{notes, slowest, states, units};

#[derive(Clone, Debug, Args)]
pub(super) struct SlowestArgs {
    /// How many trees to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u16).range(1..=10_000))]
    count: u16,
    /// How to write them
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn slowest(args: &SlowestArgs) -> anyhow::Result<ExitCode> {
    let subtrees = !args.logs.reading.selection.globs.is_empty();
    let Paired { view: (view, watched), catalog, health } =
        &args.logs.read((Slowest::new(args.count.into(), subtrees), States::default()))?;
    let captures = view.captures();
    let mut report = Report {
        if_empty: "There is no stopped transaction to show.".to_owned(),
        notes: [
            slowest::notes(&captures),
            states::notes(watched),
            notes::for_single_transactions(health, catalog),
        ]
        .concat(),
        fields: notes::json_fields(health),
        ..Report::default()
    };
    if args.format != Format::Table {
        report.tables.push(("rows", slowest::table(&captures, watched, catalog)));
    } else if !captures.is_empty() {
        let (shown, all) = (captures.len(), units::counted(view.trees, "tree"));
        let mut text =
            format!("The slowest {shown} of {all}, by queue wait plus duration\n").into_bytes();
        for (capture, rank) in captures.iter().zip(1..) {
            writeln!(text, "\n{rank}. {}", slowest::heading(capture, catalog))?;
            slowest::waterfall(capture, watched, catalog).write_text(&mut text)?;
            if let Some(sentence) = watched.machine(&capture.spans[0]).and_then(states::machine) {
                writeln!(text, "{sentence}")?;
            }
        }
        report.lead = Some(String::from_utf8(text)?.trim_end().to_owned());
    }
    report.print(args.format)?;
    Ok(args.logs.exit_code(health))
}
