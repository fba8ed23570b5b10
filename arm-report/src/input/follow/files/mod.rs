//! Which log each file holds now, and which files have something to read.

mod pace;
mod reading;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::Cursor;
use super::opening::{self, Opening};
use super::{Begin, Warnings, watch};
use crate::input::discover::name_of;
use crate::input::file::FileId;
use crate::input::unpack::Packing;
use pace::Pace;
use reading::Unpacking;

/// The files that changed last stay open, and so can be read after they are moved or deleted.
const HELD_FILES: usize = 64;

/// A file that was moved away or deleted is let go after it has not changed for this long.
const LINGER: Duration = Duration::from_secs(60);

/// A listing can miss a file that is being renamed, so one with unread text is sought this long.
const RENAMING: Duration = Duration::from_secs(1);

/// The position in this many vanished logs is remembered, in case they come back.
const GONE_LOGS: usize = 4096;

/// A rotation during a look can hide a file, so a look that finds a new log is repeated.
const LOOKS: usize = 16;

/// It differs once a file has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Stamp {
    modified: (i64, i64),
    bytes: u64,
    /// New permissions may let it be read.
    access: (u32, u32, u32),
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        let access = (file.mode(), file.uid(), file.gid());
        Self { modified: (file.mtime(), file.mtime_nsec()), bytes: file.len(), access }
    }
}

struct Tracked {
    path: PathBuf,
    stamp: Stamp,
    /// The stamp at which `content` was found.
    examined: Option<Stamp>,
    content: Option<(Opening, Packing)>,
    held: Option<Rc<File>>,
    is_unread: bool,
    is_listed: bool,
    /// The listing took its stamp after those of the newer files.
    is_in_order: bool,
    is_rotated: bool,
    has_failed: bool,
    /// It has failed, and has not changed since.
    is_failing: bool,
    active_at: Instant,
}

impl Tracked {
    /// `None` if it is no longer to be found.
    fn open(&self, id: FileId) -> io::Result<Option<Rc<File>>> {
        if let Some(file) = &self.held {
            return Ok(Some(Rc::clone(file)));
        }
        Ok(watch::open(&self.path, id)?.map(Rc::new))
    }

    /// Leaves it alone until it changes.
    fn fail(&mut self, error: &io::Error, warnings: &mut Warnings) {
        (self.examined, self.is_unread, self.held) = (Some(self.stamp), false, None);
        self.is_failing = true;
        if !std::mem::replace(&mut self.has_failed, true) {
            warnings.note(format!("{}: {error}", name_of(&self.path)));
        }
    }
}

#[derive(Default)]
struct Log {
    cursor: Cursor,
    /// The look that found it. Logs are read in this order, even if the clock is set back.
    look: u64,
    /// How often it had been rotated by then. That orders the logs of one look, whose times may
    /// mislead: with several writers, a newer file can begin with older records.
    age: u32,
    /// The most text that it is known to have had.
    bytes: u64,
    is_gone: bool,
}

#[derive(Default)]
pub(super) struct Files {
    paths: Vec<PathBuf>,
    tracked: FxHashMap<FileId, Tracked>,
    logs: FxHashMap<Opening, Log>,
    gone: VecDeque<Opening>,
    looks: u64,
    pace: Pace,
    /// The files to read, older logs first.
    queue: VecDeque<FileId>,
    /// The first of them, if it is compressed and has been begun.
    unpacking: Option<Unpacking>,
}

impl Files {
    pub(super) fn new(paths: Vec<PathBuf>, begin: Begin, warnings: &mut Warnings) -> Self {
        let mut files = Self { paths, ..Self::default() };
        files.look(warnings);
        let is_wanted = |file: &&Tracked| begin == Begin::AtStart && !file.is_rotated;
        let wanted = files.tracked.values().filter(is_wanted);
        let wanted: FxHashSet<_> = wanted.filter_map(|file| Some(file.content?.0)).collect();
        for file in files.tracked.values_mut() {
            if let Some((opening, _)) = file.content.filter(|it| !wanted.contains(&it.0))
                && let Some(log) = files.logs.get_mut(&opening)
            {
                // Its definitions are read if it ever grows. A compressed log does not.
                log.cursor.history_bytes = if log.bytes > 0 { log.bytes } else { u64::MAX };
                file.is_unread = false;
            }
        }
        // The first poll looks again, and so reads up to its own moment.
        files.queue.clear();
        files
    }

    pub(super) fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub(super) fn is_caught_up(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn is_outrun(&self) -> bool {
        self.pace.is_outrun()
    }

    /// How many files could not be read when they last changed.
    pub(super) fn failing(&self) -> usize {
        self.tracked.values().filter(|file| file.is_failing).count()
    }

    /// Finds what has changed, and queues it.
    pub(super) fn look(&mut self, warnings: &mut Warnings) {
        self.looks += 1;
        for _ in 0..LOOKS {
            let known = self.logs.len();
            self.take_stamps();
            self.examine_changed(warnings);
            if self.logs.len() == known {
                break;
            }
        }
        for file in self.tracked.values().filter(|file| file.is_listed) {
            let log = file.content.and_then(|content| self.logs.get_mut(&content.0));
            if let Some(log) = log.filter(|log| log.look == self.looks) {
                log.age = watch::place(&file.path).1;
            }
        }
        let listed = self.tracked.values().filter(|file| file.is_listed).filter_map(|file| {
            let opening = file.content?.0;
            Some((&*file.path, opening, self.logs.get(&opening)?.look == self.looks))
        });
        self.pace.note(listed, warnings);
        self.forget_gone(warnings);
        let unread = self.tracked.iter().filter(|(_, file)| file.is_unread);
        let mut unread: Vec<_> =
            unread.filter_map(|(&id, it)| Some((self.rank(it)?, id))).collect();
        unread.sort_by_key(|entry| entry.0);
        self.queue = unread.into_iter().map(|entry| entry.1).collect();
    }

    fn rank(&self, file: &Tracked) -> Option<(u64, Reverse<u32>, Opening, bool)> {
        let (opening, packing) = file.content?;
        let log = self.logs.get(&opening)?;
        Some((log.look, Reverse(log.age), opening, packing != Packing::Plain))
    }

    fn take_stamps(&mut self) {
        let now = Instant::now();
        self.tracked.values_mut().for_each(|file| file.is_listed = false);
        for (id, listed) in watch::list(&self.paths) {
            let file = self.tracked.entry(id).or_insert_with(|| Tracked {
                path: PathBuf::new(),
                stamp: Stamp::default(),
                examined: None,
                content: None,
                held: None,
                is_unread: false,
                is_listed: true,
                is_in_order: false,
                is_rotated: listed.is_rotated,
                has_failed: false,
                is_failing: false,
                active_at: now,
            });
            (file.path, file.stamp) = (listed.path, Stamp::of(&listed.metadata));
            (file.is_listed, file.is_in_order, file.active_at) = (true, listed.is_in_order, now);
        }
        // Newer logs first. Then all that a writer put in an older one before it moved on is seen.
        let is_due = |it: &&mut Tracked| it.held.is_some() && !(it.is_listed && it.is_in_order);
        let mut held: Vec<_> = self.tracked.values_mut().filter(is_due).collect();
        held.sort_by_key(|file| Reverse(file.content.map(|content| content.0)));
        for file in held {
            match file.held.as_ref().and_then(|held| held.metadata().ok()) {
                Some(metadata) => file.stamp = Stamp::of(&metadata),
                None => file.held = None,
            }
            if file.examined != Some(file.stamp) || file.is_unread {
                file.active_at = now;
            }
        }
        self.tracked.retain(|_, file| {
            let grace = if file.held.is_some() { LINGER } else { RENAMING };
            file.is_listed
                || (file.held.is_some() || file.is_unread) && now < file.active_at + grace
        });
    }

    fn examine_changed(&mut self, warnings: &mut Warnings) {
        let changed = self.tracked.iter().filter(|(_, file)| file.examined != Some(file.stamp));
        let mut changed: Vec<_> = changed.map(|(&id, file)| (file.stamp, id)).collect();
        if changed.is_empty() {
            return;
        }
        changed.sort_by_key(|entry| Reverse(entry.0));
        for (at, (_, id)) in changed.into_iter().enumerate() {
            let Some(file) = self.tracked.get_mut(&id) else { continue };
            let examine = |open: Rc<File>| Ok((opening::examine(&open)?, open));
            let open = match file.open(id).and_then(|open| open.map(examine).transpose()) {
                Ok(Some((content, open))) => {
                    (file.content, file.examined) = (content, Some(file.stamp));
                    file.is_failing = false;
                    open
                }
                Ok(None) => continue,
                Err(error) => {
                    file.fail(&error, warnings);
                    continue;
                }
            };
            file.is_unread = file.content.is_some();
            let Some((opening, packing)) = file.content else { continue };
            // Until a listing gives its name, it counts as rotated out of sight.
            let (look, age) = (self.looks, u32::MAX);
            let log =
                self.logs.entry(opening).or_insert_with(|| Log { look, age, ..Log::default() });
            log.is_gone = false;
            log.cursor.name = name_of(&file.path);
            if packing == Packing::Plain {
                log.bytes = log.bytes.max(file.stamp.bytes);
                if at < HELD_FILES {
                    file.held = Some(open);
                }
            }
        }
        let mut held: Vec<_> = self.tracked.values_mut().filter(|it| it.held.is_some()).collect();
        held.sort_by_key(|file| Reverse(file.stamp));
        held.into_iter().skip(HELD_FILES).for_each(|file| file.held = None);
    }

    fn forget_gone(&mut self, warnings: &mut Warnings) {
        let present: FxHashSet<_> =
            self.tracked.values().filter_map(|file| Some(file.content?.0)).collect();
        for (opening, log) in &mut self.logs {
            if present.contains(opening) || std::mem::replace(&mut log.is_gone, true) {
                continue;
            }
            let unread = log.bytes.saturating_sub(log.cursor.offset.max(log.cursor.history_bytes));
            if unread > 0 {
                let cause = format_args!("the log vanished with {unread} bytes unread");
                log.cursor.skip(cause, warnings);
                warnings.gaps.vanished += 1;
            }
            log.cursor.shrink();
            self.gone.push_back(*opening);
        }
        for opening in self.gone.drain(..self.gone.len().saturating_sub(GONE_LOGS)) {
            if !present.contains(&opening) {
                self.logs.remove(&opening);
            }
        }
    }
}
