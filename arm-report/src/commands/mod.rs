//! The command line. Each command reads logs into a view and prints what that holds.

mod busiest;
mod check;
mod diagnose;
mod diff;
mod doctor;
mod export;
mod histogram;
mod history;
mod html;
mod list;
mod listener;
mod reading;
mod recover;
mod run;
mod serve;
mod set;
mod slowest;
mod stat;
mod tables;
mod top;
mod why;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::{CommandFactory, Parser, Subcommand};

use crate::render::text::printable;
use tables::TableArgs;

/// The exit status for wrong usage and bad input. 1 is kept for a failed check.
pub const TROUBLE: u8 = 2;

/// The first release took these words for logs, so a script may still mean one.
const NEWER_COMMANDS: [&str; 5] = ["busiest", "diagnose", "doctor", "histogram", "set"];

/// Says where the time went, from ARM transaction logs.
///
/// With no command, prints the summary and then the tree.
#[derive(Debug, Parser)]
#[command(name = "arm-report", version, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    overview: TableArgs,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// What is wrong, who suffers, who causes it and what to do
    Diagnose(diagnose::DiagnoseArgs),
    /// Counts, times, percentiles and rates of each class
    Summary(TableArgs),
    /// Total and self time of each path, children under their parents
    Tree(TableArgs),
    /// The users, files, folders or other values with the most requests
    Busiest(busiest::BusiestArgs),
    /// How each class's durations are spread, as bars
    Histogram(TableArgs),
    /// Counts, rates and percentiles for each interval of time, with sparklines
    History(history::HistoryArgs),
    /// Each class before and after, telling change from noise
    Diff(diff::DiffArgs),
    /// Fails when a class breaks an absolute budget
    Check(check::CheckArgs),
    /// The classic listing: a line for each transaction, as it stops
    List(list::ListArgs),
    /// The slowest single trees, as waterfalls
    Slowest(slowest::SlowestArgs),
    /// What makes a transaction's tail slower than its median
    Why(why::WhyArgs),
    /// What was started and never stopped
    Unfinished(TableArgs),
    /// A live view: rates, percentiles and what is in flight
    Top(top::TopArgs),
    /// Follows logs, and answers queries about them over the network
    Serve(serve::ServeArgs),
    /// Asks a stat exporter for its NFS requests' counts and times
    Stat(stat::StatArgs),
    /// Checks a set-up, and says how to mend it
    Doctor(doctor::DoctorArgs),
    /// Records a command into a fresh log, then reports on it
    Run(run::RunArgs),
    /// Changes what running processes write to a log, or shows the changes
    Set(set::SetArgs),
    /// Prints, as a log, what dead processes left unwritten in their ARM_SPOOL
    Recover(recover::RecoverArgs),
    /// One offline page to explore and to send: what is wrong, for whom, when and why
    Html(html::HtmlArgs),
    /// Writes the transactions in another tool's format
    Export(export::ExportArgs),
}

impl Cli {
    /// Reads the command line, or exits. A newer command's name is a log if that path exists and
    /// no other log is given.
    pub fn from_arguments() -> Self {
        Self::try_parse()
            .unwrap_or_else(|error| Self::with_name_as_log().unwrap_or_else(|| error.exit()))
    }

    fn with_name_as_log() -> Option<Self> {
        let mut arguments = Vec::from_iter(std::env::args_os());
        let name =
            arguments.get_mut(1).filter(|name| NEWER_COMMANDS.iter().any(|it| **name == **it))?;
        *name = Some(Path::new(".").join(&name)).filter(|path| path.exists())?.into();
        Self::try_parse_from(arguments).ok().filter(|cli| cli.overview.logs.paths.len() == 1)
    }

    /// Runs the command, and says on standard error what went wrong.
    pub fn run(self) -> ExitCode {
        let outcome = match self.command {
            None => check_for_command(&self.overview.logs.paths)
                .and_then(|()| tables::overview(&self.overview)),
            Some(Command::Diagnose(args)) => diagnose::diagnose(&args),
            Some(Command::Summary(args)) => tables::summary(&args),
            Some(Command::Tree(args)) => tables::tree(&args),
            Some(Command::Busiest(args)) => busiest::busiest(args),
            Some(Command::Histogram(args)) => histogram::histogram(&args),
            Some(Command::History(args)) => history::history(&args),
            Some(Command::Diff(args)) => diff::diff(&args),
            Some(Command::Check(args)) => check::check(&args),
            Some(Command::List(args)) => list::list(&args),
            Some(Command::Slowest(args)) => slowest::slowest(&args),
            Some(Command::Why(args)) => why::why(&args),
            Some(Command::Unfinished(args)) => tables::unfinished(&args),
            Some(Command::Top(args)) => top::top(&args),
            Some(Command::Serve(args)) => serve::serve(&args),
            Some(Command::Stat(args)) => stat::stat(&args),
            Some(Command::Doctor(args)) => doctor::doctor(&args),
            Some(Command::Run(args)) => run::run(args),
            Some(Command::Set(args)) => set::set(args),
            Some(Command::Recover(args)) => recover::recover(&args),
            Some(Command::Html(args)) => html::html(&args),
            Some(Command::Export(args)) => export::export(&args),
        };
        outcome.unwrap_or_else(|error| {
            if error.chain().any(is_closed_pipe) {
                return ExitCode::SUCCESS;
            }
            // With standard error closed there is nobody to tell.
            let _ = writeln!(io::stderr(), "arm-report: {}", printable(&format!("{error:#}")));
            ExitCode::from(TROUBLE)
        })
    }
}

/// A command that is mistyped, or comes after a flag, has been taken for the first of the `logs`.
fn check_for_command(logs: &[PathBuf]) -> anyhow::Result<()> {
    let first = logs.first().filter(|log| !log.exists()).and_then(|log| log.to_str());
    let Some(word) = first.filter(|word| word.chars().all(char::is_alphabetic)) else {
        return Ok(());
    };
    let cli = Cli::command();
    let names = cli.get_subcommands().map(clap::Command::get_name);
    let scored = names.map(|name| (strsim::jaro_winkler(name, word), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((0.8.., name)) => {
            bail!("{word}: no such file; for the command, begin with `arm-report {name}`")
        }
        _ => Ok(()),
    }
}

fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let io_error = match error.downcast_ref::<csv::Error>().map(csv::Error::kind) {
        Some(csv::ErrorKind::Io(io_error)) => Some(io_error),
        _ => error.downcast_ref::<io::Error>(),
    };
    io_error.is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// Reads the value of a flag such as `--interval`.
fn length_ns(text: &str) -> anyhow::Result<i64> {
    let ns = arm_log::duration::parse_ns(text).filter(|&ns| ns > 0);
    Ok(ns.context("expected a length of time above 0, such as 10s or 1m")? as i64)
}
