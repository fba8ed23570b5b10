//! One page of a ring buffer: a time, a length with two flags, and entries.
//!
//! An entry begins with a word that holds its kind in 5 bits, and in the other 27 the nanoseconds
//! since the entry before it.

use std::ops::Range;

use anyhow::ensure;

use super::format::{Field, Format};

const EVENTS_MISSED: i64 = 1 << 31;
const MISSED_COUNT_STORED: i64 = 1 << 30;
const DELTA_BITS: u32 = 27;
/// An absolute time has room for 59 bits.
const STAMP_MASK: u64 = (1 << 59) - 1;
const MAX_PAGE_BYTES: usize = 1 << 20;

/// Kinds from 1 to 28 are a record of that many words.
const LONG_RECORD: u32 = 0;
const PADDING: u32 = 29;
const TIME_EXTEND: u32 = 30;
const TIME_STAMP: u32 = 31;

/// Where this kernel puts the parts of a page.
#[derive(Clone, Copy, Debug)]
pub struct PageLayout {
    timestamp: Field,
    commit: Field,
    data: Field,
}

/// A length points outside the page.
#[derive(Debug)]
pub(super) struct Damaged;

/// Events were overwritten just before this page; so many, if the page had room to say.
pub(super) struct Missed(pub(super) Option<u64>);

impl PageLayout {
    /// Reads tracefs's `events/header_page`.
    pub fn parse(header_page: &str) -> anyhow::Result<Self> {
        let format = Format(header_page);
        let layout = Self {
            timestamp: format.field("timestamp")?,
            commit: format.field("commit")?,
            data: format.field("data")?,
        };
        let size = layout.page_bytes();
        ensure!((1..=MAX_PAGE_BYTES).contains(&size), "it describes pages of {size} bytes");
        Ok(layout)
    }

    pub(super) fn page_bytes(&self) -> usize {
        self.data.offset.saturating_add(self.data.size)
    }

    pub(super) fn open(&self, page: &[u8]) -> Result<(Cursor, Option<Missed>), Damaged> {
        let time_ns = self.timestamp.integer(page).ok_or(Damaged)?.cast_unsigned();
        let commit = self.commit.integer(page).ok_or(Damaged)?;
        let end = self.data.offset + (commit & (MISSED_COUNT_STORED - 1)) as usize;
        let after = page.get(end..).ok_or(Damaged)?;
        let mut count_field = self.commit;
        count_field.offset = 0;
        let count = count_field.integer(after).filter(|_| commit & MISSED_COUNT_STORED != 0);
        let missed = (commit & EVENTS_MISSED != 0).then(|| Missed(count.map(i64::cast_unsigned)));
        Ok((Cursor { at: self.data.offset, end, time_ns }, missed))
    }
}

/// A position among a page's entries. The default is at the end.
#[derive(Debug, Default)]
pub(super) struct Cursor {
    at: usize,
    end: usize,
    /// The time of the last record returned.
    pub(super) time_ns: u64,
}

impl Cursor {
    /// Where the next record lies in `page`.
    pub(super) fn next(&mut self, page: &[u8]) -> Result<Option<Range<usize>>, Damaged> {
        while self.at < self.end {
            let (start, entry) = (self.at, &page[self.at..self.end]);
            let word = |index: usize| {
                let bytes = entry.get(4 * index..).and_then(<[u8]>::first_chunk);
                bytes.map(|bytes| u32::from_ne_bytes(*bytes)).ok_or(Damaged)
            };
            let (kind, delta) = split_header(word(0)?);
            let long_time = || Ok(u64::from(word(1)?) << DELTA_BITS | delta);
            let long_length = || Ok((word(1)? as usize).saturating_add(4));
            let after = |delta| self.time_ns.wrapping_add(delta);
            let (length, header, time_ns) = match kind {
                PADDING if delta == 0 => (entry.len(), None, self.time_ns),
                PADDING => (long_length()?.min(entry.len()), None, after(delta)),
                TIME_EXTEND => (8, None, after(long_time()?)),
                TIME_STAMP => (8, None, self.time_ns & !STAMP_MASK | long_time()?),
                LONG_RECORD => (long_length()?, Some(8), after(delta)),
                words => (4 + 4 * words as usize, Some(4), after(delta)),
            };
            if length > entry.len() || header.is_some_and(|header| header > length) {
                return Err(Damaged);
            }
            (self.at, self.time_ns) = (start + length, time_ns);
            if let Some(header) = header {
                return Ok(Some(start + header..self.at));
            }
        }
        Ok(None)
    }
}

/// The kind and the time since the last entry, which are C bit fields.
fn split_header(word: u32) -> (u32, u64) {
    if cfg!(target_endian = "little") {
        (word & 31, (word >> 5).into())
    } else {
        (word >> DELTA_BITS, (word & ((1 << DELTA_BITS) - 1)).into())
    }
}
