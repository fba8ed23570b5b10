//! The `arm-nfstrace` command.

use std::process::ExitCode;

use arm_nfstrace::commands::Cli;
use clap::Parser;

fn main() -> ExitCode {
    Cli::parse().run()
}
