//! The command line.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::host::discover::Discovery;
use crate::say::say;
use crate::scribe::Scribe;
use crate::watcher::Watcher;

/// The exit status for wrong usage and bad input.
const TROUBLE: u8 = 2;

/// Says what the threads of slow transactions are doing, and who holds them up.
///
/// It watches the processes that write the logs, running or yet to start, until SIGINT or SIGTERM.
/// It sends them no signal and never stops them. Give its output to arm-report with their logs.
#[derive(Debug, Parser)]
#[command(name = "arm-watch", version, arg_required_else_help = true)]
pub struct Cli {
    /// The logs whose processes to watch, or folders of them
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// The watcher's own log, which is appended to
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Explain the transactions that last this long or longer
    #[arg(long, value_name = "LENGTH", default_value = "10ms", value_parser = arm_cli::slow_ns)]
    slow: u64,
    /// Only print the ids of the processes that can be watched, for `arm-report doctor`
    #[arg(long, hide = true)]
    list: bool,
    /// Run this, and stop when it ends. Its exit status becomes ours
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Cli {
    /// Runs the command, and says on standard error what went wrong.
    pub fn run(self) -> ExitCode {
        self.watch().unwrap_or_else(|error| {
            say(format_args!("{error:#}"));
            ExitCode::from(TROUBLE)
        })
    }

    fn watch(&self) -> anyhow::Result<ExitCode> {
        let [interrupted, terminated]: [Arc<AtomicBool>; 2] = Default::default();
        // A second one ends even a watcher that waits for a file system.
        signal_hook::flag::register_conditional_default(SIGTERM, Arc::clone(&terminated))?;
        signal_hook::flag::register(SIGINT, Arc::clone(&interrupted))?;
        signal_hook::flag::register(SIGTERM, Arc::clone(&terminated))?;
        let logs = self.logs.iter().map(path::absolute).collect::<Result<_, _>>()?;
        let files = getrlimit(Resource::Nofile);
        // A few for each process. With fewer, some are not watched, and a message says so.
        let allow_all_files =
            || setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
        let _ = allow_all_files();
        if self.list {
            for pid in Discovery::new(logs)?.list() {
                writeln!(io::stdout(), "{pid}")?;
            }
            return Ok(ExitCode::SUCCESS);
        }
        let watcher = Watcher::new(logs, self.slow, Scribe::start(&self.output, self.slow)?)?;

        let Some((program, arguments)) = self.command.split_first() else {
            let count = watcher.processes();
            say(format_args!(
                "watching {count} of the logs' processes, and any that start; Ctrl-C stops"
            ));
            let is_told =
                || [&interrupted, &terminated].iter().any(|it| it.load(Ordering::Relaxed));
            say(watcher.run(is_told)?);
            return Ok(ExitCode::SUCCESS);
        };
        setrlimit(Resource::Nofile, files)?;
        let child = Command::new(program).args(arguments).spawn();
        let mut child = child.with_context(|| format!("cannot run {}", program.display()))?;
        let _ = allow_all_files();
        // Ctrl-C reaches the command too, which decides what to do about it.
        let watched = watcher
            .run(|| terminated.load(Ordering::Relaxed) || !matches!(child.try_wait(), Ok(None)));
        if let Err(error) = watched {
            say(format_args!("{error:#}"));
        }
        Ok(match terminated.load(Ordering::Relaxed) {
            true => ExitCode::from(128 + SIGTERM as u8),
            false => arm_cli::exit_code(child.wait()?),
        })
    }
}
