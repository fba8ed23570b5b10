//! What the newest files of a log say, and the check for losses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use arm_log::{Body, Record, RunId};
use arm_read::catalog::decode;
use arm_read::input::{self, ReadOutcome, RecordSink, Refusal, is_log};
use rustc_hash::FxHashMap;

use super::{Setup, Verdict, problem, word};
use crate::render::units::{counted, wall_time};

/// Older trouble is taken to be over.
const HOUR_S: i64 = 3600;
const SECOND_NS: i64 = 1_000_000_000;

/// A shorter log is taken to be this long, so that a burst does not pass for a day's rate.
const LEAST_SPAN_S: i64 = 600;

#[derive(Default)]
pub(super) struct Recent {
    pub(super) files: usize,
    bytes: u64,
    /// The first and the last second with a record, in Unix time.
    span_s: Option<(i64, i64)>,
    /// The transactions that were lost in each second.
    lost: BTreeMap<i64, u64>,
    /// What cannot be seen, and by which processes.
    pub(super) blind_spots: BTreeMap<String, BTreeSet<u64>>,
    pub(super) outcome: ReadOutcome,
    /// From each run's clock to Unix time.
    offsets_ns: FxHashMap<RunId, i64>,
}

impl Recent {
    pub(super) fn read(log: &Path) -> anyhow::Result<Self> {
        let files = newest_files(log).with_context(|| log.display().to_string())?;
        let bytes = files.iter().filter_map(|it| Some(it.metadata().ok()?.len())).sum();
        let mut recent = Self { files: files.len(), bytes, ..Self::default() };
        let mut outcome = ReadOutcome::default();
        if bytes > 0 {
            input::read(&files, &input::Options::default(), &mut recent, &mut outcome)?;
        }
        Ok(Self { outcome, ..recent })
    }

    pub(super) fn bytes_a_day(&self) -> f64 {
        let now_s = arm_core::raw::unix_ns() as i64 / SECOND_NS;
        let span_s = self.span_s.map_or(0, |(first_s, last_s)| last_s.max(now_s) - first_s);
        self.bytes as f64 * (24 * HOUR_S) as f64 / span_s.max(LEAST_SPAN_S) as f64
    }
}

/// `log`, or the logs in that folder that were written in its last hour. A FIFO is never opened.
fn newest_files(log: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !fs::metadata(log)?.is_dir() {
        return Ok(Vec::from_iter(log.is_file().then(|| log.to_owned())));
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(log)? {
        let path = entry?.path();
        let Some(found) = fs::metadata(&path).ok().filter(fs::Metadata::is_file) else { continue };
        // One that we may not read is kept, so that reading says so.
        if found.len() == 0 || fs::File::open(&path).is_err() && path.exists() || is_log(&path) {
            files.push((found.mtime(), path));
        }
    }
    let newest_s = files.iter().map(|it| it.0).max().unwrap_or(0);
    Ok(files.into_iter().filter(|it| newest_s - it.0 <= HOUR_S).map(|it| it.1).collect())
}

impl RecordSink for Recent {
    fn record(&mut self, run: RunId, record: &Record<'_>) -> Result<(), Refusal> {
        let (offset_ns, time_ns) = (self.offsets_ns.entry(run).or_default(), record.time_ns as i64);
        if let Body::Process { unix_ns, .. } = record.body {
            *offset_ns = (unix_ns as i64).saturating_sub(time_ns);
        }
        let at_s = time_ns.saturating_add(*offset_ns) / SECOND_NS;
        let (first_s, last_s) = self.span_s.unwrap_or((at_s, at_s));
        self.span_s = Some((first_s.min(at_s), last_s.max(at_s)));
        match record.body {
            Body::Lost { count } => {
                let lost = self.lost.entry(at_s).or_default();
                *lost = lost.saturating_add(count);
            }
            Body::Blind { what } => {
                self.blind_spots.entry(decode(what)).or_default().insert(record.pid.into());
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn losses(setup: &Setup<'_>) -> Vec<Verdict> {
    let Ok(recent @ Recent { span_s: Some((_, last_s)), .. }) = &setup.recent else {
        return Vec::new();
    };
    let lost = recent.lost.range(last_s - HOUR_S..);
    let mut verdicts = vec![match lost.clone().next_back() {
        None => Verdict::Good("Nothing was lost in the log's last hour.".into()),
        Some((at_s, _)) => problem(
            format!(
                "The recorder lost {} in the log's last hour, most recently at {}.",
                counted(lost.fold(0, |sum: u64, it| sum.saturating_add(*it.1)), "transaction"),
                wall_time(at_s * SECOND_NS)
            ),
            "mend any other problem here; or else restart the program with ARM_SLOW=20ms, \
             or with a larger buffer such as ARM_BUFFER=256M",
        ),
    }];
    if recent.outcome.skipped_lines > 0 {
        let (lines, log) = (counted(recent.outcome.skipped_lines, "line"), word(setup.log));
        verdicts.push(problem(
            format!("{lines} cannot be read; `arm-report summary {log}` says which."),
            "let nothing else write to the log, and on NFS give each process its own, \
             with %h-%p in ARM_LOG",
        ));
    }
    verdicts
}
