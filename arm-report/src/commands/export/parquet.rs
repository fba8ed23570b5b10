//! `export --to parquet`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use arm_cli::Destination;
use arm_read::pairing::{Health, Paired};

use super::ExportArgs;
use crate::commands::reading::Logs;
use crate::export::parquet::{ParquetFile, ParquetFolder};
use crate::render::units::counted;
use crate::render::{notes, report};

pub(super) fn export(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    let (logs, output) = (&args.logs, args.output.as_deref().filter(|&path| path != "-"));
    let (mut notes, health) =
        if args.partition { to_folder(logs, output)? } else { to_file(logs, output)? };
    if health.thinned_transactions > 0 {
        notes.push(format!(
            "The log is thinned (ARM_SLOW): rows with the status `thinned` hold the totals of {}. \
             In SQL, add up `count` rather than counting rows.",
            counted(health.thinned_transactions, "transaction")
        ));
    }
    report::print_notes(&notes);
    Ok(logs.exit_code(&health))
}

fn to_file(logs: &Logs, path: Option<&Path>) -> anyhow::Result<(Vec<String>, Health)> {
    if let Some(path) = path {
        ensure!(!path.is_dir(), "{} is a folder: add --partition to fill it", path.display());
    }
    let mut out = Destination::open_binary(path)?;
    let Paired { view, catalog, health } = logs.read(ParquetFile::new(&mut out)?)?;
    view.finish()?;
    out.finish()?;
    Ok((notes::sentences(&health, &catalog), health))
}

fn to_folder(logs: &Logs, path: Option<&Path>) -> anyhow::Result<(Vec<String>, Health)> {
    let path = path.context("--partition needs a folder: name one with -o")?;
    ensure!(!path.is_file(), "{} is a file, and --partition needs a folder", path.display());
    let Paired { view, catalog, health } = logs.read(ParquetFolder::open(path)?)?;
    let repeated = view.finish(&catalog)?;
    let mut notes = notes::sentences(&health, &catalog);
    if repeated > 0 {
        notes.push(format!("{} already in the folder, and kept once.", counted(repeated, "row")));
    }
    Ok((notes, health))
}
