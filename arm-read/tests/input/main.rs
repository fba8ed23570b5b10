//! Logs in every form in which they arrive give the clean log's records.

mod damage;
mod forms;
mod merging;
mod refusals;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use arm_log::write::write_record;
use arm_log::{Record, RunId};
use arm_read::input::{self, ReadOutcome, RecordSink, Refusal};

const CLEAN: &str = include_str!("v1.log");

/// Each record as its line, with its run.
#[derive(Debug, Default, PartialEq)]
struct Seen(Vec<(u64, String)>);

impl RecordSink for Seen {
    fn record(&mut self, run: RunId, record: &Record<'_>) -> Result<(), Refusal> {
        let mut line = Vec::new();
        write_record(record, &mut line);
        self.0.push((run.0, String::from_utf8(line).unwrap()));
        Ok(())
    }
}

impl Seen {
    fn text(&self) -> String {
        self.0.iter().map(|entry| entry.1.as_str()).collect()
    }

    /// One run's lines, but for its `process` lines.
    fn of_run(&self, run: u64) -> String {
        let lines = self.0.iter().filter(|entry| entry.0 == run).map(|entry| entry.1.as_str());
        lines.filter(|line| !line.starts_with("process")).collect()
    }
}

fn read(paths: &[PathBuf]) -> (Seen, ReadOutcome) {
    let mut seen = Seen::default();
    let outcome = read_into(paths, &mut seen).unwrap();
    (seen, outcome)
}

fn read_into(paths: &[PathBuf], sink: &mut impl RecordSink) -> anyhow::Result<ReadOutcome> {
    let mut outcome = ReadOutcome::default();
    input::read(paths, &input::Options::default(), sink, &mut outcome).map(|()| outcome)
}

fn read_bytes(log: impl AsRef<[u8]>) -> (Seen, ReadOutcome) {
    let mut seen = Seen::default();
    let outcome = input::read_bytes(log.as_ref(), &mut seen).unwrap();
    (seen, outcome)
}

fn save(folder: impl AsRef<Path>, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.as_ref().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

fn process(pid: u64, run: u64, time_ns: u64, unix_ns: u64) -> String {
    format!("process {pid} {pid} {time_ns} 1 {run:016x} {unix_ns} \"host\" \"program\"\n")
}

/// Transactions with these numbers, each starting at its number times `step_ns`.
fn pairs(pid: u64, numbers: std::ops::Range<u64>, step_ns: u64) -> String {
    let pair = |number| {
        let (start, stop) = (number * step_ns, number * step_ns + 1);
        format!("start {pid} {pid} {start} {number} 1\nstop {pid} {pid} {stop} {number} 0\n")
    };
    numbers.map(pair).collect()
}
