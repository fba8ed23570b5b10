//! `run`: record a command, then report.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use arm_cli::Destination;
use clap::Args;
use signal_hook::consts::SIGINT;

use super::reading::{Logs, Reading};
use super::tables::{self, Layout, TableArgs};

#[derive(Debug, Args)]
pub(super) struct RunArgs {
    /// Keep the log as this file, which must be new
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Run it under arm-watch, which adds what the threads of slow transactions were doing
    #[arg(long)]
    watch: bool,
    /// Explain the transactions that last this long or longer [default: 10ms]
    #[arg(long, value_name = "LENGTH", requires = "watch", value_parser = arm_cli::slow_ns)]
    slow: Option<u64>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    reading: Reading,
    /// The command and its arguments. Its exit status becomes ours
    #[arg(required = true, trailing_var_arg = true, help_heading = None, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(super) fn run(args: RunArgs) -> anyhow::Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder (set TMPDIR)")?;
    let log = std::path::absolute(args.output.unwrap_or_else(|| folder.path().join("arm.log")))?;
    if log.exists() {
        bail!("{} exists; the log of a run must be a new file", log.display());
    }
    // Better known now than when the command has run. The draft leaves no file.
    Destination::open(Some(&log))?;
    let program = args.command[0].to_string_lossy();
    let mut command = match args.watch {
        true => watcher(&log, args.slow, &args.command[0])?,
        false => Command::new(&args.command[0]),
    };
    let mut child = command
        .args(&args.command[1..])
        .env("ARM_LOG", as_setting(&log))
        .env_remove("ARM_LOG_MAX")
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    // Ctrl-C is how a server is ended, and the report is wanted then too.
    let ended = Arc::default();
    signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&ended))?;
    let status = child.wait()?;
    ended.store(true, std::sync::atomic::Ordering::Relaxed);

    if !log.metadata().is_ok_and(|log| log.len() > 0) {
        bail!("{program} recorded nothing ({status}); does it call arm_init, from libarm?");
    }
    let logs = Logs { paths: vec![log], reading: args.reading };
    let reported = tables::overview(&TableArgs { logs, layout: args.layout })?;
    Ok(if status.success() { reported } else { arm_cli::exit_code(status) })
}

/// As the program's parent, the watcher is ready before it starts, and may read its memory.
fn watcher(log: &Path, slow_ns: Option<u64>, program: &OsString) -> anyhow::Result<Command> {
    let watcher = std::env::current_exe()?.with_file_name("arm-watch");
    ensure!(watcher.is_file(), "--watch needs {}, which is missing", watcher.display());
    let mut command = Command::new(watcher);
    command.arg(log).arg("--output").arg(log).args(slow_ns.map(|ns| format!("--slow={ns}ns")));
    command.arg("--").arg(program);
    Ok(command)
}

/// The recorder would take `%p` and `%h` for its pid and host, and write another file.
fn as_setting(log: &Path) -> OsString {
    let parts: Vec<_> = log.as_os_str().as_bytes().split(|&byte| byte == b'%').collect();
    OsString::from_vec(parts.join(&b"%%"[..]))
}
