//! `list`.

use std::process::ExitCode;

use arm_cli::Destination;
use arm_read::pairing::Paired;
use clap::Args;

use super::reading::Logs;
use crate::render::list::Listing;
use crate::render::{notes, report};

#[derive(Debug, Args)]
pub(super) struct ListArgs {
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn list(args: &ListArgs) -> anyhow::Result<ExitCode> {
    let listing =
        Listing::new(Destination::open(None)?, !args.logs.reading.selection.filter().is_all());
    let Paired { view, catalog, health } = args.logs.read(listing)?;
    view.finish()?.finish()?;
    report::print_notes(&notes::for_single_transactions(&health, &catalog));
    Ok(args.logs.exit_code(&health))
}
