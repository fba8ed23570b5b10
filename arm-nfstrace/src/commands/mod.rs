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
            Command::Import(args) => import::import(&args),
            Command::Probes => probes::probes(),
        };
        outcome.unwrap_or_else(|error| {
            say(format_args!("{error:#}"));
            ExitCode::from(TROUBLE)
        })
    }
}

/// Writes one line to standard error.
fn say(message: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "arm-nfstrace: {message}");
}
