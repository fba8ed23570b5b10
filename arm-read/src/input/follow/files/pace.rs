//! Notices rotation that is quicker than the looks, and so may delete a file that none has seen.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::input::discover::name_of;
use crate::input::follow::{Warnings, watch};
use crate::input::head::Fingerprint;
use crate::input::sink::Listener;

/// How long looks stay frequent, and how long a warning is not repeated.
const MEMORY: Duration = Duration::from_secs(60);

/// What one look found among `arm.log`, `arm.log.1` and so on. Each log comes after its number.
struct Series {
    newest: (u32, Fingerprint),
    /// Of those that are new, and have been rotated already.
    oldest_new: Option<(u32, Fingerprint)>,
}

#[derive(Default)]
pub(super) struct Pace {
    /// At the previous look, if there was one, by the name of the newest file.
    series: Option<FxHashMap<PathBuf, Series>>,
    outrun_at: Option<Instant>,
    warned_at: Option<Instant>,
}

fn is_recent(moment: Option<Instant>) -> bool {
    moment.is_some_and(|moment| moment.elapsed() < MEMORY)
}

impl Pace {
    /// Takes each file that a look has listed, its log, and whether that look was the log's first.
    pub(super) fn note<'a>(
        &mut self,
        files: impl Iterator<Item = (&'a Path, Fingerprint, bool)>,
        warnings: &mut Warnings,
    ) {
        let (mut found, mut listed) = (FxHashMap::default(), FxHashSet::default());
        for (path, log, is_new) in files {
            let (name, age) = watch::place(path);
            let series =
                found.entry(name).or_insert(Series { newest: (age, log), oldest_new: None });
            series.newest = series.newest.min((age, log));
            series.oldest_new = series.oldest_new.max((is_new && age > 0).then_some((age, log)));
            listed.insert(log);
        }
        if let Some(before) = self.series.take() {
            for (name, series) in &found {
                let Some((_, oldest_new)) = series.oldest_new else { continue };
                self.outrun_at = Some(Instant::now());
                let may_have_gap = match before.get(name) {
                    // Rotation deletes the oldest first: while this is left, so is all after it.
                    Some(before) => !listed.contains(&before.newest.1),
                    None => oldest_new.is_sequel,
                };
                if may_have_gap {
                    self.report_gap(name, warnings);
                }
            }
        }
        self.series = Some(found);
    }

    fn report_gap(&mut self, log: &Path, warnings: &mut Warnings) {
        warnings.gaps.rotation += 1;
        if !is_recent(self.warned_at) {
            self.warned_at = Some(Instant::now());
            warnings.note(format!(
                "{}: rotation may have deleted files before they were read, so figures may be \
                 too low; raise ARM_LOG_MAX or ARM_LOG_KEEP",
                name_of(log)
            ));
        }
    }

    /// Whether a file was lately begun and rotated between two looks.
    pub(super) fn is_outrun(&self) -> bool {
        is_recent(self.outrun_at)
    }
}
