//! `export`.

#[cfg(feature = "otlp")]
mod otlp;
#[cfg(feature = "parquet")]
mod parquet;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use arm_cli::Destination;
use arm_read::pairing::Paired;
use clap::{ArgGroup, Args, ValueEnum};

use super::length_ns;
use super::reading::Logs;
use crate::analysis::explained::Explained;
use crate::analysis::groups::Groups;
use crate::analysis::tree::Tree;
use crate::export::csv::CsvExport;
use crate::export::folded;
use crate::render::{notes, report, states};

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("sending").multiple(true).conflicts_with("output")))]
pub(super) struct ExportArgs {
    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Target,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Make -o a folder of Parquet files, one for each day and host, which later exports add to
    #[arg(long)]
    partition: bool,
    /// Send OTLP as the OTEL_EXPORTER_OTLP_* variables say; the flags below override them
    #[arg(long, group = "sending")]
    send: bool,
    /// Send OTLP to this http or https URL; /v1/traces is added if it has no path
    #[arg(long, value_name = "URL", group = "sending")]
    endpoint: Option<String>,
    /// Send this header to the endpoint; @FILE reads one from each line (repeatable)
    #[arg(long = "header", value_name = "NAME: VALUE", requires = "sending")]
    headers: Vec<String>,
    /// How to pack what is sent; by default it is not packed
    #[arg(long, value_enum, value_name = "METHOD", requires = "sending")]
    compression: Option<Compression>,
    /// Give up when the endpoint has not taken a batch in this time, retries included; by default 30s
    #[arg(long, value_name = "LENGTH", requires = "sending")]
    #[arg(value_parser = |text: &str| length_ns(text).map(|ns| Duration::from_nanos(ns as u64)))]
    timeout: Option<Duration>,
    #[command(flatten)]
    logs: Logs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Compression {
    Gzip,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Target {
    /// A row for each transaction, with its attributes
    Csv,
    /// The same rows, compressed, for DuckDB, Spark and other SQL engines
    Parquet,
    /// Self time by path, for flame graphs
    Folded,
    /// A timeline for ui.perfetto.dev
    Perfetto,
    /// OpenTelemetry spans as protobuf, to a file or an --endpoint
    Otlp,
}

pub(super) fn export(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    args.logs.check_is_not_read(args.output.as_deref())?;
    ensure!(args.endpoint.is_none() || args.to == Target::Otlp, "--endpoint needs --to otlp");
    ensure!(!args.send || args.to == Target::Otlp, "--send needs --to otlp");
    ensure!(!args.partition || args.to == Target::Parquet, "--partition needs --to parquet");
    match args.to {
        Target::Csv => csv(args),
        #[cfg(feature = "parquet")]
        Target::Parquet => parquet::export(args),
        Target::Folded => folded(args),
        #[cfg(feature = "perfetto")]
        Target::Perfetto => perfetto(args),
        #[cfg(feature = "otlp")]
        Target::Otlp => otlp::export(args),
        #[allow(unreachable_patterns, reason = "with every feature, none is left out")]
        left_out => {
            let format = format!("{left_out:?}").to_lowercase();
            bail!("this build leaves out {format}; build arm-report with `--features {format}`")
        }
    }
}

fn csv(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    let mut out = Destination::open(args.output.as_deref())?;
    let Paired { view, catalog, health } = args.logs.read(CsvExport::new()?)?;
    view.finish(&catalog, &mut out)?;
    out.finish()?;
    report::print_notes(&notes::for_single_transactions(&health, &catalog));
    Ok(args.logs.exit_code(&health))
}

fn explained(args: &ExportArgs) -> Explained {
    Explained::new(!args.logs.reading.selection.globs.is_empty())
}

fn folded(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    let mut out = Destination::open(args.output.as_deref())?;
    let Paired { view, catalog, health } =
        args.logs.read((Tree::new(Groups::new(&[], 1)), explained(args)))?;
    let warning = folded::write(&view, &catalog, &mut out)?;
    out.finish()?;
    report::print_notes(&notes::sentences(&health, &catalog));
    report::print_notes(&states::export_notes(&view.1));
    report::print_notes(warning.as_slice());
    Ok(args.logs.exit_code(&health))
}

#[cfg(feature = "perfetto")]
fn perfetto(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    let mut out = Destination::open_binary(args.output.as_deref())?;
    let trace = crate::export::perfetto::PerfettoExport::new(&mut out);
    let Paired { view: (mut trace, explained), catalog, health } =
        args.logs.read((trace, explained(args)))?;
    trace.add_states(&explained, &catalog)?;
    let warning = trace.finish()?;
    out.finish()?;
    report::print_notes(&states::export_notes(&explained));
    report::print_notes(&notes::for_single_transactions(&health, &catalog));
    report::print_notes(warning.as_slice());
    Ok(args.logs.exit_code(&health))
}
