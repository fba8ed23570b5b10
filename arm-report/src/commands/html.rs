//! `html`.

use std::path::PathBuf;
use std::process::ExitCode;

use arm_cli::Destination;
use clap::Args;

use super::reading::Logs;
use crate::html;
use crate::render::{notes, report};

#[derive(Debug, Args)]
pub(super) struct HtmlArgs {
    /// The page to write; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn html(args: &HtmlArgs) -> anyhow::Result<ExitCode> {
    args.logs.check_is_not_read(Some(&args.output))?;
    let mut out = Destination::open(Some(&args.output))?;
    let paired = args.logs.read_with_lasting(true, html::views(&args.logs.reading.selection))?;
    html::write(&paired, &mut out)?;
    out.finish()?;
    report::print_notes(&notes::sentences(&paired.health, &paired.catalog));
    Ok(args.logs.exit_code(&paired.health))
}
