//! The `arm-watch` command.

use std::process::ExitCode;

use arm_watch::command::Cli;
use clap::Parser;

fn main() -> ExitCode {
    Cli::parse().run()
}
