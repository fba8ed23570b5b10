//! `arm-nfstrace import`

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, IsTerminal, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use arm_cli::{Destination, Moment};
use clap::Args;

use super::choices::Choices;
use super::{say, this_host};
use crate::pairing::{ClockPair, Options, Pairing};
use crate::text::{self, Survey};

const BUFFER_BYTES: usize = 256 << 10;
const SHOWN_WARNINGS: u64 = 20;

#[derive(Debug, Args)]
pub(super) struct ImportArgs {
    /// The text of tracefs's `trace` or `trace_pipe`, or of `trace-cmd report`; - for stdin
    trace: PathBuf,
    /// The log to write, or - for stdout. A file is replaced only by a whole log
    #[arg(short, long, value_name = "LOG")]
    output: PathBuf,
    /// The machine that was traced [default: this one]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// The date and time of the last event [default: when TRACE was last written]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    ended: Option<Moment>,
    /// Exit with status 2, and write no file, if a line cannot be read
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    choices: Choices,
}

pub(super) fn import(args: &ImportArgs) -> anyhow::Result<ExitCode> {
    let name = if args.trace == *"-" { "stdin".into() } else { args.trace.display().to_string() };
    let mut log = Destination::open(Some(&args.output))?;
    let (trace, survey, written) = open(args).with_context(|| name.clone())?;
    let unix_ns = match args.ended {
        Some(Moment(unix_ns)) => unix_ns.try_into().ok().context("--ended is before 1970")?,
        None => written.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
    };
    let options = Options {
        selection: args.choices.selection(),
        slow: args.choices.slow.clone(),
        names_on_kept_trees_only: false,
        host: args.host.clone().unwrap_or_else(this_host),
        clocks: ClockPair { trace_ns: survey.last_ns.unwrap_or(0), unix_ns },
    };

    let mut pairing = Pairing::new(options, &mut log);
    let mut skipped = 0;
    let warn = |line, fault: &str| {
        skipped += 1;
        if skipped <= SHOWN_WARNINGS {
            say(format_args!("{name}:{line}: {fault}"));
        }
    };
    let trace = BufReader::with_capacity(BUFFER_BYTES, trace);
    let outcome = text::read(trace, &survey, |event| pairing.push(event), warn)
        .and_then(|()| pairing.finish())
        .with_context(|| format!("cannot convert {name} to {}", args.output.display()))?;
    if skipped > SHOWN_WARNINGS {
        say(format_args!("{name}: and {} more lines were skipped", skipped - SHOWN_WARNINGS));
    }
    ensure!(!args.strict || skipped == 0, "{name}: lines were skipped, which --strict forbids");
    log.finish()?;

    outcome.notes().into_iter().for_each(say);
    say(&outcome);
    if outcome.transactions == 0 {
        say("the trace holds no finished NFS work, or none that was selected");
    }
    Ok(ExitCode::SUCCESS)
}

/// The trace, surveyed and ready to be read again, and when it was written.
fn open(args: &ImportArgs) -> anyhow::Result<(File, Survey, SystemTime)> {
    let file = match args.trace == *"-" {
        true => File::from(io::stdin().as_fd().try_clone_to_owned()?),
        false => File::open(&args.trace)?,
    };
    ensure!(!file.is_terminal(), "it is a terminal: name a file, or send a trace through a pipe");
    let facts = file.metadata()?;
    let is_same = |log: fs::Metadata| (log.dev(), log.ino()) == (facts.dev(), facts.ino());
    ensure!(!args.output.metadata().is_ok_and(is_same), "the log would overwrite it");

    let mut text = BufReader::with_capacity(BUFFER_BYTES, file);
    // The files of tracefs have no length, and do not read the same twice.
    if facts.is_file() && facts.len() > 0 {
        let begin = text.stream_position()?;
        let survey = Survey::of(&mut text, io::sink())?;
        text.seek(io::SeekFrom::Start(begin))?;
        return Ok((text.into_inner(), survey, facts.modified()?));
    }
    let mut copy = tempfile::tempfile().context("cannot keep a copy in TMPDIR")?;
    let survey = Survey::of(text, BufWriter::with_capacity(BUFFER_BYTES, &copy))?;
    copy.rewind()?;
    Ok((copy, survey, SystemTime::now()))
}
