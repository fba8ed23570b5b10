//! A file that holds a run's buffers, so that they outlive a crash.
//!
//! ```text
//! | header | the process line and the definitions, as text | lanes | the rings' words |
//! ```
//!
//! It is sparse, and in the machine's own byte order. Its run holds a lock on it while it lives.

use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Mutex, PoisonError};

use arm_log::RunId;
use arm_log::packed::Record;
use arm_log::write::write_record;

use super::clock::Timeline;
use super::registry::Definitions;
use super::trouble::{Trouble, warn_once};
use crate::os::brief::Brief;
use crate::os::memory::Region;
use crate::os::thread::Undisturbed;

/// How a spool file's name ends.
pub const EXTENSION: &str = "spool";

/// The last byte is the layout's version.
pub(crate) const MAGIC: u64 = u64::from_le_bytes(*b"ARMSPOO1");

/// The header's words.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Magic,
    Run,
    Pid,
    /// Where each part begins, in bytes.
    TextAt,
    LanesAt,
    WordsAt,
    /// How much of the text is whole lines.
    TextBytes,
    /// The run's losses: all, those in the log, and those in the log after the write under way.
    Lost,
    LostWritten,
    LostStaged,
    /// The time on the `lost` line of that write.
    LostStagedNs,
    /// Which of the two clocks that follow is whole. Each is ticks, nanoseconds and rate.
    ClockInUse,
    Clocks,
}

pub(crate) const CLOCK_WORDS: usize = 3;
pub(crate) const HEADER_WORDS: usize = Field::Clocks as usize + 2 * CLOCK_WORDS;

/// Parts begin at multiples of the largest page size.
pub(crate) const ALIGNMENT: usize = 64 << 10;
const TEXT_AT: usize = ALIGNMENT;
const TEXT_BYTES: usize = 16 << 20;
pub(crate) const LANES_AT: usize = TEXT_AT + TEXT_BYTES;

pub(crate) struct Spool {
    header: Region<AtomicU64>,
    text: Region<AtomicU8>,
    /// The time on the lines of the text.
    origin_ns: u64,
    /// The definitions that are not in the text yet.
    uncopied: Mutex<Definitions>,
}

impl Spool {
    /// Maps the header and the text of `file`, whose other parts lie at `words_at` and before.
    pub(crate) fn new(
        file: &Brief,
        run: RunId,
        process: &Record<'_>,
        words_at: usize,
    ) -> io::Result<Self> {
        let (header, text) = (Region::new(HEADER_WORDS)?, Region::new(TEXT_BYTES)?);
        header.move_to(file, 0)?;
        text.move_to(file, TEXT_AT)?;
        if !header.commit(0..HEADER_WORDS) {
            return Err(ErrorKind::StorageFull.into());
        }
        let (origin_ns, uncopied) = (process.time_ns, Definitions::all().into());
        let spool = Self { header, text, origin_ns, uncopied };
        spool.field(Field::Run).store(run.0, Relaxed);
        spool.field(Field::Pid).store(process.pid.into(), Relaxed);
        spool.field(Field::TextAt).store(TEXT_AT as u64, Relaxed);
        spool.field(Field::LanesAt).store(LANES_AT as u64, Relaxed);
        spool.field(Field::WordsAt).store(words_at as u64, Relaxed);
        let mut line = Vec::new();
        write_record(process, &mut line);
        spool.append(&line);
        Ok(spool)
    }

    /// Marks the file as one that can be recovered.
    pub(crate) fn seal(&self) {
        self.field(Field::Magic).store(MAGIC, Release);
    }

    fn field(&self, field: Field) -> &AtomicU64 {
        &self.header[field as usize]
    }

    /// Brings the text up to date with the registry.
    pub(crate) fn copy_definitions(&self) {
        let pid = self.field(Field::Pid).load(Relaxed) as u32;
        let _undisturbed = Undisturbed::new();
        let lock = || self.uncopied.lock().unwrap_or_else(PoisonError::into_inner);
        let mut line = Vec::new();
        loop {
            let mut rest = lock().clone();
            let Some(definition) = rest.next() else { return };
            // The writer may wait for memory here, so it must not hold the lock.
            line.clear();
            let body = definition.body;
            write_record(&Record { pid, thread: pid, time_ns: self.origin_ns, body }, &mut line);
            let mut uncopied = lock();
            if uncopied.clone().next().is_some_and(|next| std::ptr::eq(next, definition)) {
                self.append(&line);
                *uncopied = rest;
            }
        }
    }

    fn append(&self, line: &[u8]) {
        let begin = self.field(Field::TextBytes).load(Relaxed) as usize;
        let end = begin + line.len();
        if end > TEXT_BYTES || !self.text.commit(begin..end) {
            return warn_once(Trouble::Spool, format_args!("no room for names in the spool"));
        }
        self.text[begin..end]
            .iter()
            .zip(line)
            .for_each(|(place, &byte)| place.store(byte, Relaxed));
        self.field(Field::TextBytes).store(end as u64, Release);
    }

    pub(crate) fn set_clock(&self, timeline: &Timeline) {
        let (pair, rate) = timeline.latest();
        let spare = self.field(Field::ClockInUse).load(Relaxed) as usize ^ 1;
        let clock = &self.header[Field::Clocks as usize + spare % 2 * CLOCK_WORDS..];
        for (place, value) in clock.iter().zip([pair.ticks, pair.ns, rate.0]) {
            place.store(value, Relaxed);
        }
        self.field(Field::ClockInUse).store(spare as u64, Release);
    }

    pub(crate) fn set_lost(&self, total: u64) {
        self.field(Field::Lost).fetch_max(total, Relaxed);
    }

    /// Notes a `lost` line before it is written, so that recovery can repeat it exactly.
    pub(crate) fn stage_lost(&self, total: u64, time_ns: u64) {
        self.field(Field::LostStagedNs).store(time_ns, Relaxed);
        self.field(Field::LostStaged).store(total, Release);
    }

    pub(crate) fn set_lost_written(&self, total: u64) {
        self.field(Field::LostWritten).store(total, Release);
    }

    /// For a forked child, which must neither write to its parent's spool nor keep it locked.
    ///
    /// # Safety
    /// No definitions are copied afterwards.
    pub(crate) unsafe fn abandon(&self) {
        self.header.detach(true);
        // SAFETY: only the copying of definitions uses the text, and a spool is never dropped.
        unsafe { self.text.unmap() };
    }
}
