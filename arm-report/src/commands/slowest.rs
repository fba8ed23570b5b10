//! `slowest`: single trees, as waterfalls.

use std::io::Write;
use std::process::ExitCode;

use arm_read::pairing::Paired;
use clap::{Args, value_parser};

use super::reading::Logs;
use super::tables::{by_key, notes_on_groups};
use crate::analysis::groups::Groups;
use crate::analysis::slowest::Slowest;
use crate::analysis::states::States;
use crate::render::columns::group_text;
use crate::render::report::{Format, Report};
use crate::render::text::printable;
use crate::render::{notes, slowest, states, units};

/// The most trees that are kept, of all groups together.
const TREES: u16 = 10_000;

#[derive(Clone, Debug, Args)]
pub(super) struct SlowestArgs {
    /// How many trees to show [default: 10, or with --by 1 for each group]
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u16).range(1..=i64::from(TREES)))]
    count: Option<u16>,
    /// Show the slowest for each value of labels, or of host, pid, transaction, folder or size
    #[arg(long, value_name = "KEY,…", value_delimiter = ',', value_parser = by_key)]
    by: Vec<String>,
    /// How to write them
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn slowest(args: &SlowestArgs) -> anyhow::Result<ExitCode> {
    let subtrees = !args.logs.reading.selection.globs.is_empty();
    let count = args.count.unwrap_or(if args.by.is_empty() { 10 } else { 1 });
    let view =
        Slowest::new(count.into(), subtrees).by(Groups::new(&args.by, (TREES / count).into()));
    let paired =
        args.logs.read_with_lasting(args.format == Format::Table, (view, States::default()))?;
    let Paired { view: (view, watched), catalog, health } = &paired;
    let captures = view.grouped_captures();
    let mut report = Report {
        if_empty: "There is no stopped transaction to show.".to_owned(),
        notes: [
            slowest::notes(&view.captures()),
            notes_on_groups(&view.groups, &paired)?,
            states::notes(watched),
            notes::for_single_transactions(health, catalog),
        ]
        .concat(),
        fields: notes::json_fields(health),
        ..Report::default()
    };
    if args.format != Format::Table {
        report.tables.push(("rows", slowest::table(&captures, &view.groups, watched, catalog)));
    } else if !captures.is_empty() {
        let (shown, all) = (captures.len(), units::counted(view.trees, "tree"));
        let lead = match args.by.join(" and ").as_str() {
            "" => format!("The slowest {shown} of {all}"),
            keys => format!("The slowest {count} for each {}, of {all}", printable(keys)),
        };
        let mut text = format!("{lead}, by queue wait plus duration\n").into_bytes();
        for (&(group, capture), rank) in captures.iter().zip(1..) {
            let group = group_text(&view.groups, group);
            writeln!(
                text,
                "\n{rank}.{} {}",
                printable(&group),
                slowest::heading(capture, catalog)
            )?;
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
