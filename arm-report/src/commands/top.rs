//! `top`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use arm_read::input::follow::Begin;
use arm_read::pairing::Health;
use clap::Args;

use super::reading::Logs;
use super::tables::by_key;
use crate::live::now_ns;
use crate::render::order::Order;
use crate::top::{Monitor, Screen, terminal};

#[derive(Clone, Debug, Args)]
pub(super) struct TopArgs {
    /// Split the rows by labels, or by host, pid, thread, run, status, folder or size
    #[arg(long, value_name = "KEY,…", value_delimiter = ',', value_parser = by_key)]
    by: Vec<String>,
    #[command(flatten)]
    order: Order,
    /// Leave out what the files already hold
    #[arg(long)]
    from_end: bool,
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn top(args: &TopArgs) -> anyhow::Result<ExitCode> {
    let Logs { paths, reading } = &args.logs;
    let screen = Screen::new(&args.order)?;
    let begin = if args.from_end { Begin::AtEnd } else { Begin::AtStart };
    let mut monitor = Monitor::new(paths, begin, reading.pairing(), &reading.selection, now_ns())?;
    monitor.group_by(args.by.clone());
    if io::stdout().is_terminal() {
        terminal::show(&mut monitor, screen)?;
    } else {
        let is_pipe = |path: &PathBuf| !path.is_file() && !path.is_dir();
        terminal::print_once(&mut monitor, &screen, paths.iter().all(is_pipe))?;
    }
    Ok(args.logs.exit_code(&Health { skipped_lines: monitor.skipped_lines(), ..Health::default() }))
}
