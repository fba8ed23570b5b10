//! `record`: trace the running kernel into a log.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use clap::{Args, ValueEnum, value_parser};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::choices::Choices;
use super::{say, this_host};
use crate::capture::{Capture, Plan, Tracefs, Wishes, now_ns};
use crate::pairing::{ClockPair, Options, Pairing};

/// How often the kernel's buffers are emptied.
const ROUND: Duration = Duration::from_millis(50);
/// Some RPCs, such as an NFSv4 CLOSE, end after the process that caused them.
const LINGER: Duration = Duration::from_millis(250);
const NFS_SUPER_MAGIC: u64 = 0x6969;

#[derive(Debug, Args)]
pub(super) struct RecordArgs {
    /// The log, which is appended to, or - for stdout. Keep it off NFS
    #[arg(short, long, value_name = "LOG")]
    output: PathBuf,
    /// Run this, trace its system calls too, and stop when it ends. Its exit status becomes ours.
    /// Without it, stop at Ctrl-C
    #[arg(last = true, value_name = "COMMAND")]
    program: Vec<OsString>,
    /// The size of the kernel's buffer for each CPU [default: 1024 to 8192]
    #[arg(long, value_name = "KIB", value_parser = value_parser!(u32).range(4..=1 << 20))]
    buffer_kib: Option<u32>,
    /// Where tracefs is mounted [default: /sys/kernel/tracing]
    #[arg(long, value_name = "FOLDER")]
    tracefs: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    /// Trace only RPCs and requests until one passes its --slow threshold, and then the other
    /// layers too, until nothing has been slow for this long: 30s
    #[arg(long, value_name = "LENGTH", requires = "slow", value_parser = parse_length)]
    deepen: Option<u64>,
    /// Add the probes that fire for each page or directory entry, or for other file systems too
    #[arg(long)]
    detail: bool,
    /// Where the names of files are logged [default: ARM_FILE_NAMES, or 0]
    #[arg(long, value_name = "WHERE", ignore_case = true)]
    file_names: Option<FileNames>,
    /// Read nothing from the kernel's structures, which takes a few kprobes. There is then no
    /// user, export, mount, action or file, and some failures are missed
    #[arg(long, conflicts_with = "file_names")]
    plain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum FileNames {
    /// Nowhere
    #[value(name = "0", aliases = ["no", "off", "false"])]
    Nowhere,
    /// Everywhere
    #[value(name = "1", aliases = ["yes", "on", "true"])]
    Everywhere,
    /// On the trees that --slow keeps whole, and never in totals
    #[value(name = "slow")]
    OnKeptTrees,
}

impl FileNames {
    fn of_environment() -> Self {
        let value = std::env::var_os("ARM_FILE_NAMES").filter(|value| !value.is_empty());
        let Some(value) = value else { return Self::Nowhere };
        Self::from_str(value.to_string_lossy().trim(), true).unwrap_or_else(|_| {
            say(format_args!("ARM_FILE_NAMES={value:?} is ignored: expected 0, 1 or slow"));
            Self::Nowhere
        })
    }
}

fn parse_length(text: &str) -> Result<u64, &'static str> {
    let length_ns = arm_log::duration::parse_ns(text).filter(|&length_ns| length_ns > 0);
    length_ns.ok_or("expected a length of time above 0, such as 30s or 5m")
}

pub(super) fn record(args: &RecordArgs) -> anyhow::Result<ExitCode> {
    let tracefs = Tracefs::find(args.tracefs.as_deref())?;
    let interrupted = catch_signals()?;
    let file_names = args.file_names.unwrap_or_else(FileNames::of_environment);
    let wishes = Wishes {
        selection: args.choices.selection(),
        has_command: !args.program.is_empty(),
        detail: args.detail,
        plain: args.plain,
        with_names: file_names != FileNames::Nowhere,
        buffer_kib: args.buffer_kib,
        deepen_ns: args.deepen,
    };
    let plan = Plan::new(&wishes, &tracefs, &say)?;
    let log = open_log(&args.output)?;
    let clocks = ClockPair {
        trace_ns: now_ns(),
        unix_ns: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64),
    };
    let mut capture = Capture::start(&tracefs, &wishes, plan, &say)?;
    let options = Options {
        selection: wishes.selection,
        slow: args.choices.slow.clone(),
        names_on_kept_trees_only: file_names == FileNames::OnKeptTrees && !args.plain,
        host: this_host(),
        clocks,
    };
    let mut pairing = Pairing::new(options, log);
    let failed = || format!("recording to {} stopped", args.output.display());

    let mut child = None;
    match args.program.split_first() {
        _ if interrupted.load(Ordering::Relaxed) => {}
        Some((name, words)) => child = Some(capture.spawn(Command::new(name).args(words))?),
        None => say(format_args!("recording to {}; Ctrl-C stops", args.output.display())),
    }
    let mut status = None;
    while status.is_none() && !interrupted.load(Ordering::Relaxed) {
        let next_round_ns = now_ns() + ROUND.as_nanos() as u64;
        capture.pump(&mut pairing, &say).with_context(failed)?;
        status = child.as_mut().map(Child::try_wait).transpose()?.flatten();
        let rest = Duration::from_nanos(next_round_ns.saturating_sub(now_ns()));
        thread::sleep(if status.is_some() { LINGER } else { rest });
    }
    capture.stop(&mut pairing).with_context(failed)?;
    let outcome = pairing.finish().with_context(failed)?;
    if let Some(mut child) = child
        && child.try_wait()?.is_none()
    {
        kill_process(Pid::from_child(&child), Signal::TERM)?;
    }
    say(format_args!("{}: {outcome}", args.output.display()));
    outcome.notes().into_iter().for_each(say);
    if outcome.lost_events > 0 {
        say("to lose less, raise --buffer-kib or choose fewer --layers");
    }
    if status.is_none() {
        say("removing the probes, which can take the kernel some seconds");
    }
    capture.remove()?;
    Ok(status.map_or(ExitCode::SUCCESS, arm_cli::exit_code))
}

/// From here on these signals only set the flag, so that the probes are always removed.
fn catch_signals() -> anyhow::Result<Arc<AtomicBool>> {
    let interrupted = Arc::default();
    for signal in [SIGINT, SIGTERM].into_iter().chain((!under_nohup()).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
    }
    Ok(interrupted)
}

fn under_nohup() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 << (SIGHUP - 1) != 0)
}

fn open_log(path: &Path) -> anyhow::Result<File> {
    let file = if path == Path::new("-") { Path::new("/dev/stdout") } else { path };
    let log = arm_core::raw::append_to_log(file);
    let log = log.with_context(|| format!("cannot open {}", path.display()))?;
    if rustix::fs::fstatfs(&log).is_ok_and(|system| system.f_type as u64 == NFS_SUPER_MAGIC) {
        say("the log is on NFS, so it will record its own writes and stall when the server does");
    }
    Ok(log)
}
