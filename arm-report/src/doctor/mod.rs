//! Checks the set-up behind a log, and changes nothing.
//!
//! What `/proc` says of each `process`, and what the log's `recent` records say, are judged by the
//! checks in the other modules.

mod changes;
mod logrotate;
mod opening;
mod process;
mod recent;
mod security;
mod server;
mod storage;
mod version;
mod watcher;

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use crate::render::text::{printable, quoted};
use opening::Obstacle;
use process::Process;
use recent::Recent;

/// What one check has found.
enum Verdict {
    Good(String),
    /// Worth knowing, and no fault.
    Note(String),
    Problem {
        what: String,
        mend: String,
    },
}

fn problem(what: impl Into<String>, mend: impl Into<String>) -> Verdict {
    Verdict::Problem { what: what.into(), mend: mend.into() }
}

/// What the checks go by.
struct Setup<'a> {
    /// A file or a folder.
    log: &'a Path,
    /// The processes that write it, or try to.
    writers: Vec<Process>,
    /// What hinders any of those, by its id.
    obstacles: BTreeMap<i32, Obstacle>,
    /// The file servers that do not write it.
    other_servers: Vec<Process>,
    recent: anyhow::Result<Recent>,
}

impl Setup<'_> {
    /// The log's folder, which need not exist.
    fn folder(&self) -> &Path {
        let is_folder = self.log.is_dir() || !self.log.exists() && self.log.extension().is_none();
        let is_written = self.writers.iter().any(|it| it.log.as_deref() == Some(self.log));
        self.log.parent().filter(|_| is_written || !is_folder).unwrap_or(self.log)
    }
}

type Check = fn(&Setup<'_>) -> Vec<Verdict>;

const CHECKS: [(&str, Check); 10] = [
    ("log", storage::log),
    ("server", server::running),
    ("writing", opening::writing),
    ("set", changes::in_force),
    ("losses", recent::losses),
    ("disk", storage::disk),
    ("rotation", storage::rotation),
    ("version", version::known),
    ("watcher", watcher::sight),
    ("security", security::confinement),
];

/// The verdicts on one log, each with the name of its check.
pub(crate) struct Examination {
    log: PathBuf,
    verdicts: Vec<(&'static str, Verdict)>,
}

/// `log` is an absolute path.
pub(crate) fn examine(log: &Path) -> Examination {
    let (writers, mut other_servers): (Vec<_>, Vec<_>) =
        Process::all(log).into_iter().partition(|it| it.is_writer);
    other_servers.retain(Process::is_server);
    let (recent, obstacles) = (Recent::read(log), opening::obstacles(&writers));
    let setup = Setup { log, writers, obstacles, other_servers, recent };
    let run = |(name, check): (_, Check)| check(&setup).into_iter().map(move |it| (name, it));
    Examination { log: log.to_owned(), verdicts: CHECKS.into_iter().flat_map(run).collect() }
}

impl Examination {
    pub(crate) fn has_problem(&self) -> bool {
        self.verdicts.iter().any(|it| matches!(it.1, Verdict::Problem { .. }))
    }
}

impl Display for Examination {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", printable(&self.log.to_string_lossy()))?;
        for (check, verdict) in &self.verdicts {
            let (word, what) = match verdict {
                Verdict::Good(what) => ("ok", what),
                Verdict::Note(what) => ("note", what),
                Verdict::Problem { what, .. } => ("PROBLEM", what),
            };
            writeln!(out, "{word:<8} {check:<9} {}", printable(what))?;
            if let Verdict::Problem { mend, .. } = verdict {
                writeln!(out, "{:<18} Mend: {}", "", printable(mend))?;
            }
        }
        Ok(())
    }
}

/// `path` as a word for a shell.
fn word(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

/// The first that exists of the places where an installation may have put `file`.
fn installed(file: &str, folders: &[&str]) -> PathBuf {
    let program = std::env::current_exe().unwrap_or_default();
    let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/usr/local"));
    let mut places = folders.iter().map(|folder| prefix.join(folder).join(file));
    places.find(|path| path.exists()).unwrap_or_else(|| prefix.join(folders[0]).join(file))
}
