//! Which log each file holds now, and which files have something to read.

mod pace;
mod reading;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Begin, Warnings, watch};
use crate::input::cursor::Cursor;
use crate::input::discover::name_of;
use crate::input::head::{self, Fingerprint, Head, Verdict};
use crate::input::order::{self, LogClues};
use crate::input::text::{FileId, LogFile, LogText, Packing};
use crate::input::workers::{Chunks, Workers};
use crate::input::{Listener, Options};
use pace::Pace;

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
    content: Option<(Fingerprint, Packing)>,
    held: Option<Arc<File>>,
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
    fn open(&self, id: FileId) -> io::Result<Option<Arc<File>>> {
        if let Some(file) = &self.held {
            return Ok(Some(Arc::clone(file)));
        }
        Ok(watch::open(&self.path, id)?.map(Arc::new))
    }

    /// Leaves it alone until it changes.
    fn fail(&mut self, error: &io::Error, warnings: &mut dyn Listener) {
        (self.examined, self.is_unread, self.held) = (Some(self.stamp), false, None);
        self.is_failing = true;
        if !std::mem::replace(&mut self.has_failed, true) {
            warnings.note(format!("{}: {error}", name_of(&self.path)));
        }
    }
}

/// `None` for a file that is no log, or has only definitions so far.
fn examine(file: &Arc<File>) -> io::Result<Option<((Fingerprint, Packing), Head)>> {
    let (packing, _) = Packing::sniff(&mut LogFile::of(file))?;
    match head::examine(&mut LogText::of_file(LogFile::of(file), packing)?)? {
        Verdict::Log(head) => Ok(head.fingerprint.map(|it| ((it, packing), head))),
        Verdict::Empty | Verdict::Other(_) => Ok(None),
        Verdict::Disguised(cause) => Err(io::Error::other(format!("not an ARM log: {cause}"))),
        Verdict::Unreadable { error, .. } => Err(io::Error::other(error.to_string())),
    }
}

struct Log {
    cursor: Cursor,
    /// How much of its text has been read.
    offset: u64,
    /// Of the lines that end by this offset, only the definitions are wanted.
    history_bytes: u64,
    /// Until the end of the look that found it.
    head: Head,
    /// The look that found it. Logs are read in this order, even if the clock is set back.
    look: u64,
    /// How often it had been rotated by then. That orders the logs of one look, whose times may
    /// mislead: with several writers, a newer file can begin with older records. The first look
    /// may find files of any name, and so goes by the order of finished logs.
    age: u32,
    /// The most text that it is known to have had.
    bytes: u64,
    is_gone: bool,
}

pub(super) struct Files {
    workers: Workers,
    chunk_bytes: usize,
    paths: Vec<PathBuf>,
    tracked: FxHashMap<FileId, Tracked>,
    logs: FxHashMap<Fingerprint, Log>,
    gone: VecDeque<Fingerprint>,
    looks: u64,
    pace: Pace,
    /// The files to read, older logs first.
    queue: VecDeque<FileId>,
    /// The first of them, if it has been begun.
    begun: Option<(Arc<File>, Chunks)>,
}

impl Files {
    pub(super) fn new(
        paths: Vec<PathBuf>,
        begin: Begin,
        options: &Options,
        warnings: &mut Warnings,
    ) -> Self {
        let (workers, chunk_bytes) = (Workers::new(options.threads), options.chunk_bytes);
        let (tracked, logs, gone, looks, pace, queue, begun) = Default::default();
        let mut files =
            Self { workers, chunk_bytes, paths, tracked, logs, gone, looks, pace, queue, begun };
        files.look(warnings);
        let is_wanted = |file: &&Tracked| begin == Begin::AtStart && !file.is_rotated;
        let wanted = files.tracked.values().filter(is_wanted);
        let wanted: FxHashSet<_> = wanted.filter_map(|file| Some(file.content?.0)).collect();
        for file in files.tracked.values_mut() {
            if let Some((fingerprint, _)) = file.content.filter(|it| !wanted.contains(&it.0))
                && let Some(log) = files.logs.get_mut(&fingerprint)
            {
                // Its definitions are read if it ever grows. A compressed log does not.
                log.history_bytes = if log.bytes > 0 { log.bytes } else { u64::MAX };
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
        if self.looks == 1 {
            self.order_as_finished_logs();
        }
        let new = self.logs.values_mut().filter(|log| log.look == self.looks);
        new.for_each(|log| log.head = Head::default());
        let listed = self.tracked.values().filter(|file| file.is_listed).filter_map(|file| {
            let fingerprint = file.content?.0;
            Some((&*file.path, fingerprint, self.logs.get(&fingerprint)?.look == self.looks))
        });
        self.pace.note(listed, warnings);
        self.forget_gone(warnings);
        let unread = self.tracked.iter().filter(|(_, file)| file.is_unread);
        let mut unread: Vec<_> =
            unread.filter_map(|(&id, it)| Some((self.rank(it)?, id))).collect();
        unread.sort_by_key(|entry| entry.0);
        self.queue = unread.into_iter().map(|entry| entry.1).collect();
    }

    fn order_as_finished_logs(&mut self) {
        let mut logs: Vec<&mut Log> = self.logs.values_mut().collect();
        logs.sort_by(|a, b| a.cursor.name.cmp(&b.cursor.name));
        let clues =
            logs.iter().map(|it| LogClues { name: &it.cursor.name, head: &it.head, recency: None });
        let sequence = order::sequence(&clues.collect::<Vec<_>>());
        for (age, log) in (0..).zip(sequence.into_iter().rev()) {
            logs[log].age = age;
        }
    }

    fn rank(&self, file: &Tracked) -> Option<(u64, Reverse<u32>, Fingerprint, bool)> {
        let (fingerprint, packing) = file.content?;
        let log = self.logs.get(&fingerprint)?;
        Some((log.look, Reverse(log.age), fingerprint, packing != Packing::Plain))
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
            let examined = |open: Arc<File>| Ok((examine(&open)?, open));
            let (found, open) = match file.open(id).and_then(|open| open.map(examined).transpose())
            {
                Ok(Some(examined)) => examined,
                Ok(None) => continue,
                Err(error) => {
                    file.fail(&error, warnings);
                    continue;
                }
            };
            (file.content, file.examined) = (found.as_ref().map(|it| it.0), Some(file.stamp));
            (file.is_failing, file.is_unread) = (false, found.is_some());
            let Some(((fingerprint, packing), head)) = found else { continue };
            let log = self.logs.entry(fingerprint).or_insert_with(|| Log {
                cursor: Cursor::new(0, String::new(), 1, &head),
                offset: 0,
                history_bytes: 0,
                head,
                look: self.looks,
                // Until a listing gives its name, it counts as rotated out of sight.
                age: u32::MAX,
                bytes: 0,
                is_gone: false,
            });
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
        for (fingerprint, log) in &mut self.logs {
            if present.contains(fingerprint) || std::mem::replace(&mut log.is_gone, true) {
                continue;
            }
            let unread = log.bytes.saturating_sub(log.offset.max(log.history_bytes));
            if unread > 0 {
                let cause = format_args!("the log vanished with {unread} bytes unread");
                log.cursor.skip(cause, warnings);
                warnings.gaps.vanished += 1;
            }
            log.cursor.shrink();
            self.gone.push_back(*fingerprint);
        }
        for fingerprint in self.gone.drain(..self.gone.len().saturating_sub(GONE_LOGS)) {
            if !present.contains(&fingerprint) {
                self.logs.remove(&fingerprint);
            }
        }
    }
}
