//! Reads the spool of a dead process. Its bytes may be damaged in any way.

use std::cell::Cell;
use std::fs::File;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::{fmt, io};

use arm_log::RunId;
use arm_log::packed::{Body, Record};
use arm_log::write::write_record;

use super::translate::Translator;
use crate::os::descriptor::next_extent;
use crate::shared::buffer::event::{Event, Header, Words};
use crate::shared::buffer::merge::{Merge, Source};
use crate::shared::buffer::ring::{Reader, Ring, Snapshot};
use crate::shared::clock::{ClockPair, Rate};
use crate::shared::lane::Lane;
use crate::shared::spool::{CLOCK_WORDS, Field, HEADER_WORDS, MAGIC};

/// Why bytes cannot be read as a spool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotASpool {
    /// They do not begin like one.
    Foreign,
    /// Another release wrote them.
    OtherVersion,
    /// They end too soon, or their parts make no sense.
    Damaged,
}

impl fmt::Display for NotASpool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Foreign => "not an ARM spool file",
            Self::OtherVersion => "a spool file from another release; use that one's arm-report",
            Self::Damaged => "a spool file that is damaged or cut short",
        })
    }
}

impl std::error::Error for NotASpool {}

/// Words that run out, so that a ring which was damaged into a loop comes to an end.
struct Metered<'a> {
    words: &'a [[u8; 8]],
    reads_left: Cell<usize>,
    overrun: Cell<bool>,
}

impl Metered<'_> {
    /// Whether all of `event` can be read. Zeros in place of the rest would make up a record.
    fn holds(&self, event: &Event) -> bool {
        let length = event.header.length();
        let whole =
            event.at as usize + length <= self.words.len() && length <= self.reads_left.get();
        self.overrun.set(self.overrun.get() || !whole);
        whole
    }
}

impl Words for Metered<'_> {
    fn word(&self, index: usize) -> u64 {
        let left = self.reads_left.get().checked_sub(1).filter(|_| index < self.words.len());
        self.reads_left.set(left.unwrap_or(self.reads_left.get()));
        self.overrun.set(self.overrun.get() || left.is_none());
        left.map_or(0, |_| self.words.word(index))
    }
}

/// Reads what [`recover`] needs of a file: not the hole at its end, which is most of a spool, and
/// only the first bytes of one that is no spool.
///
/// # Errors
/// The file cannot be read.
pub fn read(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size_of_val(&MAGIC)];
    file.read_at(&mut bytes, 0)?;
    if bytes == MAGIC.to_ne_bytes() {
        while let Some(extent) = next_extent(file, bytes.len() as u64)?.filter(|at| !at.is_empty())
        {
            bytes.try_reserve(extent.end as usize - bytes.len())?;
            bytes.resize(extent.end as usize, 0);
            file.read_exact_at(&mut bytes[extent.start as usize..], extent.start)?;
        }
    }
    Ok(bytes)
}

/// Gives `out`, as lines of a log, the records that the spool's process had not finished writing.
/// The first few may be in its log as well.
///
/// # Errors
/// The bytes are no whole spool. What could be read before that showed has been given.
pub fn recover(spool: &[u8], out: &mut impl FnMut(&[u8])) -> Result<(), NotASpool> {
    let header = spool.as_chunks().0;
    let field = |field: Field| header.word(field as usize);
    match field(Field::Magic) {
        MAGIC if header.len() >= HEADER_WORDS => {}
        MAGIC => return Err(NotASpool::Damaged),
        other if other << 8 == MAGIC << 8 => return Err(NotASpool::OtherVersion),
        _ => return Err(NotASpool::Foreign),
    }
    let part = |begin: u64, end: u64| {
        let range = usize::try_from(begin).ok().zip(usize::try_from(end).ok());
        range.and_then(|(begin, end)| spool.get(begin..end)).ok_or(NotASpool::Damaged)
    };
    let text_end = field(Field::TextAt).saturating_add(field(Field::TextBytes));
    let text = part(field(Field::TextAt), text_end)?;
    let lanes = part(field(Field::LanesAt), field(Field::WordsAt))?;
    let words = part(field(Field::WordsAt), spool.len() as u64)?.as_chunks().0;
    // A sound spool has each word read a few times at most.
    let words = Metered { words, reads_left: Cell::new(8 * words.len()), overrun: false.into() };
    let clock = Field::Clocks as usize + field(Field::ClockInUse) as usize % 2 * CLOCK_WORDS;
    let pair = ClockPair { ticks: header.word(clock), ns: header.word(clock + 1) };
    let rate = Rate(header.word(clock + 2));
    let pid = field(Field::Pid) as u32;

    out(text);
    let mut line = Vec::new();
    let mut write = |record: &Record<'_>| {
        line.clear();
        write_record(record, &mut line);
        out(&line);
    };
    let mut merge = Merge::default();
    merge.sources.extend(lanes.chunks_exact(size_of::<Lane>()).map(source));
    merge.begin(&words, u64::MAX);
    let mut translator = Translator::new(pid, RunId(field(Field::Run)));
    let mut last_ns = pair.ns;
    while let Some((event, source)) = merge.next(&words) {
        if !words.holds(&event) {
            continue;
        }
        source.latest_ns = source.latest_ns.max(rate.extrapolate(pair, event.ticks));
        last_ns = last_ns.max(source.latest_ns);
        translator.push(&event, source.latest_ns, event.rest(&words), &mut write);
    }
    translator.finish(&mut write);

    let (written, staged) = (field(Field::LostWritten), field(Field::LostStaged));
    let losses = [
        (staged.saturating_sub(written), field(Field::LostStagedNs)),
        (field(Field::Lost).saturating_sub(staged), last_ns.saturating_add(1)),
    ];
    for (count, time_ns) in losses.into_iter().filter(|&(count, _)| count > 0) {
        write(&Record { pid, thread: pid, time_ns, body: Body::Lost { count } });
    }
    if words.overrun.get() { Err(NotASpool::Damaged) } else { Ok(()) }
}

/// The unwritten part of the ring in the bytes of one lane.
fn source(lane: &[u8]) -> Source {
    let ring = &lane[offset_of!(Lane, ring)..];
    let word = |offset: usize| ring[offset..].as_chunks().0.word(0);
    let head = ring[offset_of!(Ring, head)..].first_chunk().map_or(0, |&at| u32::from_ne_bytes(at));
    let mut reader = Reader::resume(word(offset_of!(Ring, tail)));
    reader.snapshot = Snapshot { head, first: Header(word(offset_of!(Ring, first))) };
    Source::new(reader)
}
