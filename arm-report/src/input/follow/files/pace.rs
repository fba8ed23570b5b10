//! Notices rotation that is quicker than the looks, and so may delete a file that none has seen.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::input::discover::name_of;
use crate::input::follow::{Warnings, watch};

/// How long looks stay frequent, and how long a warning is not repeated.
const MEMORY: Duration = Duration::from_secs(60);

/// What one look found among `arm.log`, `arm.log.1` and so on.
#[derive(Default)]
struct Series {
    has_known: bool,
    has_new_rotated: bool,
}

#[derive(Default)]
pub(super) struct Pace {
    /// At the previous look, by the name of the newest file.
    series: FxHashMap<PathBuf, Series>,
    outrun_at: Option<Instant>,
    warned_at: Option<Instant>,
}

fn is_recent(moment: Option<Instant>) -> bool {
    moment.is_some_and(|moment| moment.elapsed() < MEMORY)
}

impl Pace {
    /// Takes each log's file that a look has listed, and whether that look was its first.
    pub(super) fn note<'a>(
        &mut self,
        files: impl Iterator<Item = (&'a Path, bool)>,
        warnings: &mut Warnings,
    ) {
        let mut found = FxHashMap::<PathBuf, Series>::default();
        for (path, is_new) in files {
            let (newest, age) = watch::place(path);
            let series = found.entry(newest).or_default();
            series.has_known |= !is_new;
            series.has_new_rotated |= is_new && age > 0;
        }
        let before = std::mem::replace(&mut self.series, found);
        let is_outrun =
            |it: &(&PathBuf, &Series)| it.1.has_new_rotated && before.contains_key(it.0);
        for (newest, series) in self.series.iter().filter(is_outrun) {
            self.outrun_at = Some(Instant::now());
            // Rotation deletes the oldest first, so while a known file is left, none was missed.
            if !series.has_known && !is_recent(self.warned_at) {
                self.warned_at = self.outrun_at;
                warnings.note(format!(
                    "{}: rotation may have deleted files before they were read, so figures may be \
                     too low; raise ARM_LOG_MAX or ARM_LOG_KEEP",
                    name_of(newest)
                ));
            }
        }
    }

    /// Whether a file was lately begun and rotated between two looks.
    pub(super) fn is_outrun(&self) -> bool {
        is_recent(self.outrun_at)
    }
}
