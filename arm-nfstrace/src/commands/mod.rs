//! The command line.

mod choices;
mod import;
mod probes;
mod record;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The exit status for wrong usage and bad input.
const TROUBLE: u8 = 2;

/// Traces the kernel's NFS client and server, layer by layer, into a log for arm-report.
#[derive(Debug, Parser)]
#[command(name = "arm-nfstrace", version, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Traces the running kernel, which needs root
    Record(record::RecordArgs),
    /// Converts a saved trace: the text of tracefs or of `trace-cmd report`
    Import(import::ImportArgs),
    /// Lists each SystemTap probe name with what serves it today, and whether this kernel has it
    Probes,
}

impl Cli {
    /// Runs the command, and says on standard error what went wrong.
    pub fn run(self) -> ExitCode {
        let outcome = match self.command {
            Command::Record(args) => record::record(&args),
            Command::Import(args) => allow_closed_pipe(import::import(&args)),
            Command::Probes => allow_closed_pipe(probes::probes()),
        };
        outcome.unwrap_or_else(|error| {
            say(format_args!("{error:#}"));
            ExitCode::from(TROUBLE)
        })
    }
}

fn this_host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A reader such as `head` may leave early, which is no failure.
fn allow_closed_pipe(outcome: anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    let is_closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match outcome {
        Err(error) if error.downcast_ref().is_some_and(is_closed) => Ok(ExitCode::SUCCESS),
        outcome => outcome,
    }
}

/// Writes one line to standard error.
fn say(message: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "arm-nfstrace: {message}");
}
