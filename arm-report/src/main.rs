//! The `arm-report` command.

mod out_of_memory;

use std::process::ExitCode;

use arm_report::commands::Cli;
use clap::Parser;

#[global_allocator]
static ALLOCATOR: out_of_memory::ExitWhenFull = out_of_memory::ExitWhenFull;

fn main() -> ExitCode {
    Cli::parse().run()
}
