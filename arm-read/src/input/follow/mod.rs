//! Logs that are still being written, read as they grow.
//!
//! A log is known by its fingerprint, not by its name or inode. So it is the same log after it has
//! been renamed, copied or compressed, and its cursor goes on where it had got to. `watch` says
//! which files may hold logs, and `files` keeps track of them.

mod files;
mod pipe;
mod watch;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io, slice};

use anyhow::Context;

use super::cursor::Output;
use super::discover::{self, name_of};
use super::runs::Runs;
use super::{Listener, Options, RecordSink};
use files::Files;
use pipe::Pipe;

/// Earlier warnings are only counted.
const KEPT_WARNINGS: usize = 20;

/// About how much text one poll reads, so that the caller stays responsive.
const POLL_BYTES: usize = 2 << 20;

const LEAST_REST: Duration = Duration::from_millis(200);
const HURRIED_REST: Duration = Duration::from_millis(10);
const MOST_REST: Duration = Duration::from_secs(5);

/// Where to begin in the files that are already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Begin {
    /// With all that they hold.
    AtStart,
    /// With their definitions, and then what is written from now on.
    AtEnd,
}

/// What a poll leaves to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// There is more to read: poll again at once.
    Behind,
    /// All that was there has been read: poll again after [`Follower::rest`].
    CaughtUp,
    /// Only pipes were followed, and they have all closed.
    Ended,
}

/// How often text was deleted before it had been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// Looks before which rotation may have deleted whole files.
    pub rotation: u64,
    /// Logs that went away with text that had been seen.
    pub vanished: u64,
}

/// What following has found besides records. Nothing is printed.
#[derive(Clone, Debug, Default)]
pub struct Warnings {
    /// Lines that got a warning and were left out.
    pub skipped_lines: u64,
    /// What else is missing.
    pub gaps: Gaps,
    /// The latest warnings, oldest first.
    pub latest: VecDeque<String>,
    /// How many there have been, so that a caller can tell which are new.
    pub count: u64,
}

impl Listener for Warnings {
    fn note(&mut self, message: String) {
        if self.latest.len() == KEPT_WARNINGS {
            self.latest.pop_front();
        }
        self.latest.push_back(message);
        self.count += 1;
    }

    fn skip(&mut self, message: String) {
        self.skipped_lines += 1;
        self.note(message);
    }
}

/// Follows files, folders and pipes. It never waits: the caller decides when to poll.
pub struct Follower {
    files: Files,
    pipes: Vec<Pipe>,
    runs: Runs,
    warnings: Warnings,
    rest: Duration,
}

impl Follower {
    /// Fails if a file that is named is no log. A path that does not exist yet is waited for.
    pub fn new(logs: &[PathBuf], begin: Begin, options: &Options) -> anyhow::Result<Self> {
        let mut logs = logs.to_vec();
        logs.sort();
        logs.dedup();
        let (mut paths, mut pipes) = (Vec::new(), Vec::new());
        for path in logs {
            if path.as_os_str() == "-" {
                discover::check_stdin()?;
                pipes.push(Pipe::new("stdin".into(), || Ok(io::stdin()))?);
                continue;
            }
            match fs::metadata(&path) {
                Ok(found) if found.is_file() => drop(discover::find(slice::from_ref(&path))?),
                Ok(found) if found.is_dir() => {
                    fs::read_dir(&path).with_context(|| name_of(&path))?;
                }
                Ok(_) => {
                    pipes.push(Pipe::new(name_of(&path), move || fs::File::open(path))?);
                    continue;
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error).context(name_of(&path)),
            }
            paths.push(path);
        }
        let mut warnings = Warnings::default();
        let files = Files::new(paths, begin, options, &mut warnings);
        Ok(Self { files, pipes, runs: Runs::default(), warnings, rest: LEAST_REST })
    }

    /// Gives `sink` some of the whole lines that it has not had yet.
    pub fn poll(&mut self, sink: &mut dyn RecordSink) -> anyhow::Result<Progress> {
        if self.files.is_caught_up() {
            let began = Instant::now();
            self.files.look(&mut self.warnings);
            self.rest = match self.files.is_outrun() {
                true => (began.elapsed() * 5).clamp(HURRIED_REST, MOST_REST),
                false => (began.elapsed() * 50).clamp(LEAST_REST, MOST_REST),
            };
        }
        let out = &mut Output { sink, listener: &mut self.warnings, runs: &mut self.runs };
        let mut behind = self.files.read(out)?;
        for pipe in &mut self.pipes {
            behind |= pipe.read(out)?;
        }
        self.pipes.retain(Pipe::is_open);
        Ok(match behind {
            true => Progress::Behind,
            false if self.pipes.is_empty() && self.files.paths().is_empty() => Progress::Ended,
            false => Progress::CaughtUp,
        })
    }

    /// How long to wait once caught up. It grows with the files, so that idling stays cheap.
    pub fn rest(&self) -> Duration {
        self.rest
    }

    /// For how long no open pipe has had anything.
    pub fn pipe_silence(&self) -> Duration {
        self.pipes.iter().map(|pipe| pipe.heard_at.elapsed()).min().unwrap_or(Duration::MAX)
    }

    /// What went wrong so far.
    pub fn warnings(&self) -> &Warnings {
        &self.warnings
    }

    /// How many files, and folders that were named, are there but cannot be read.
    pub fn unreadable(&self) -> usize {
        let is_closed = |path: &&PathBuf| path.is_dir() && fs::read_dir(path).is_err();
        self.files.failing() + self.files.paths().iter().filter(is_closed).count()
    }

    /// The names of the paths that do not exist now.
    pub fn missing(&self) -> Vec<String> {
        self.files.paths().iter().filter(|path| !path.exists()).map(|path| name_of(path)).collect()
    }
}
