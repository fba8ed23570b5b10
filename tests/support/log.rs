//! A strict reader, apart from `arm-report`, that holds a recorder to the format's promises.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use arm_log::parse::parse_line;
use arm_log::{Body, Record, RunId, Status, Text};

/// An application's name and user, or a class's name and detail.
pub type Definition = (Vec<u8>, Vec<u8>);

/// A start and its stop.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Transaction {
    pub class: u32,
    pub start_ns: u64,
    pub stop_ns: u64,
    pub status: Status,
}

/// What one life of one process recorded.
#[derive(Debug, Default)]
#[allow(missing_docs)]
pub struct Run {
    pub pid: u32,
    pub thinned: bool,
    pub applications: BTreeMap<u32, Definition>,
    pub classes: BTreeMap<u32, Definition>,
    /// In the order of their stops.
    pub finished: Vec<Transaction>,
    /// The class and time of each start that has no stop, by its number.
    pub open: BTreeMap<u64, (u32, u64)>,
    pub updates: u64,
    pub stops_without_start: u64,
    pub lost: u64,
    pub exited: bool,
    numbers: BTreeSet<u64>,
}

/// The runs in some logs.
#[derive(Debug, Default)]
pub struct Log {
    /// By run id.
    pub runs: BTreeMap<RunId, Run>,
}

impl Log {
    /// Reads files, oldest first. They may still be growing: a missing file is empty, and a last
    /// line with no line end is left out.
    ///
    /// Panics at a bad line, a transaction number used twice, or a use of something that the
    /// same file has not defined.
    #[track_caller]
    pub fn read(files: &[PathBuf]) -> Self {
        let mut log = Self::default();
        for file in files {
            let bytes = match fs::read(file) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                read => read.unwrap(),
            };
            let mut known = Known::default();
            let lines = bytes.split_inclusive(|&byte| byte == b'\n');
            for (index, line) in lines.filter(|line| line.ends_with(b"\n")).enumerate() {
                if let Err(fault) = log.add_line(line, &mut known) {
                    panic!("{}:{}: {fault}: {}", file.display(), index + 1, line.escape_ascii());
                }
            }
        }
        log
    }

    fn add_line(&mut self, line: &[u8], known: &mut Known) -> Result<(), String> {
        str::from_utf8(line).map_err(|error| error.to_string())?;
        // A writer that joins a file adds an empty line if another's write looks torn.
        if line == b"\n" {
            return Ok(());
        }
        let record = parse_line(line).map_err(|error| error.to_string())?.ok_or("no record")?;
        let run = known.check(&record)?;
        Ok(self.runs.entry(run).or_default().add(&record)?)
    }

    /// The run of a log that must have just one.
    #[track_caller]
    pub fn only_run(&self) -> &Run {
        assert_eq!(self.runs.len(), 1, "runs in the log");
        self.runs.values().next().unwrap()
    }

    /// Finished transactions of the classes with this name.
    pub fn count(&self, class: &str) -> u64 {
        self.runs.values().map(|run| run.count(class)).sum()
    }

    /// The sum of all `lost` records.
    pub fn lost(&self) -> u64 {
        self.runs.values().map(|run| run.lost).sum()
    }

    /// Requires `runs` runs that each exited, with every start stopped and nothing lost.
    #[track_caller]
    pub fn assert_complete(&self, runs: usize) {
        assert_eq!(self.runs.len(), runs, "runs in the log");
        for (id, run) in &self.runs {
            assert!(run.exited, "run {id} has no exit record");
            let faults = (run.lost, run.open.len(), run.stops_without_start);
            assert_eq!(faults, (0, 0, 0), "run {id}: lost, unfinished, stops without a start");
        }
    }
}

impl Run {
    /// Finished transactions of the classes with this name.
    pub fn count(&self, class: &str) -> u64 {
        let named = |one: &&Transaction| self.classes[&one.class].0 == class.as_bytes();
        self.finished.iter().filter(named).count() as u64
    }

    fn add(&mut self, record: &Record<'_>) -> Result<(), &'static str> {
        let both = |a: Text<'_>, b: Text<'_>| (a.unescape().into(), b.unescape().into());
        match record.body {
            Body::Process { interval_ns, .. } => {
                (self.pid, self.thinned) = (record.pid, interval_ns.is_some())
            }
            Body::Init { application, name, user } => {
                self.applications.insert(application, both(name, user));
            }
            Body::GetId { class, name, detail, .. } => {
                self.classes.insert(class, both(name, detail));
            }
            Body::Start { number, class, .. } => {
                if !self.numbers.insert(number) {
                    return Err("the number was used before");
                }
                self.open.insert(number, (class, record.time_ns));
            }
            Body::Update { .. } => self.updates += 1,
            Body::Stop { number, status, .. } => match self.open.remove(&number) {
                Some((class, start_ns)) => {
                    self.finished.push(Transaction {
                        class,
                        start_ns,
                        stop_ns: record.time_ns,
                        status,
                    });
                }
                None => self.stops_without_start += 1,
            },
            Body::Discard { number } => drop(self.open.remove(&number)),
            Body::Lost { count } => self.lost += count,
            Body::Exit => self.exited = true,
            Body::Blind { .. } | Body::Paused { .. } | Body::Totals(_) | Body::End { .. } => {}
            Body::State { .. } | Body::Watch { .. } => {}
        }
        Ok(())
    }
}

/// What one file has defined so far.
#[derive(Default)]
struct Known {
    runs: BTreeMap<u32, RunId>,
    applications: BTreeSet<(RunId, u32)>,
    classes: BTreeSet<(RunId, u32)>,
}

impl Known {
    fn check(&mut self, record: &Record<'_>) -> Result<RunId, &'static str> {
        if let Body::Process { run, .. } = record.body {
            self.runs.insert(record.pid, run);
        }
        let run = *self.runs.get(&record.pid).ok_or("no process line")?;
        match record.body {
            Body::Init { application, .. } => drop(self.applications.insert((run, application))),
            Body::GetId { class, application, .. } => {
                self.applications.get(&(run, application)).ok_or("undefined application")?;
                self.classes.insert((run, class));
            }
            Body::Start { class, .. } if !self.classes.contains(&(run, class)) => {
                return Err("undefined class");
            }
            _ => {}
        }
        Ok(run)
    }
}
