//! The `arm-report` command.

mod out_of_memory;

use std::process::ExitCode;

use arm_report::commands::Cli;

#[global_allocator]
static ALLOCATOR: out_of_memory::ExitWhenFull = out_of_memory::ExitWhenFull;

fn main() -> ExitCode {
    Cli::from_arguments().run()
}
