//! The binary form of a record in a ring, in 64-bit words:
//!
//! ```text
//! header  ticks  number  [parent's run, parent's number]  [time in ns]  attribute…
//! ```

use super::attribute::{Attribute, Pen};
use crate::os::atomic::{AtomicU64, Ordering::Relaxed};

/// The size of a record with no parent, time or attributes.
pub(crate) const PLAIN_WORDS: usize = 3;

/// The most room for one record's attributes. Escaped, they still fit a line.
pub(crate) const ATTRIBUTE_WORDS: usize = (128 << 10) / 8;

/// Memory that holds records: the live buffer, or a dead process's spool.
pub(crate) trait Words {
    /// The word at `index`, or zero past the end.
    fn word(&self, index: usize) -> u64;
}

impl Words for [AtomicU64] {
    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.get(index).map_or(0, |word| word.load(Relaxed))
    }
}

impl Words for [[u8; 8]] {
    fn word(&self, index: usize) -> u64 {
        self.get(index).map_or(0, |word| u64::from_ne_bytes(*word))
    }
}

/// What a record is, and so what its header's value means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Memory that holds no record.
    Invalid = 0,
    /// The value is the class.
    Start,
    /// The value is the status.
    Stop,
    Update,
    /// An update that may share the line of the transaction's next record.
    Attach,
    Discard,
    /// The value counts the definitions made so far.
    Define,
    /// The value is the application.
    End,
    /// One word. The value is the thread that made the records after it.
    Thread,
    /// One word. The ring goes on at the word in the value, in a segment of `length` pages.
    Jump,
}

/// A record's first word: kind (8 bits), flags (8), length (16), value (32).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Header(pub(crate) u64);

impl Header {
    pub(crate) const LINK: u64 = 1 << 8;
    /// Some of the transaction's attributes or updates were shortened or left out.
    pub(crate) const CUT: u64 = 1 << 9;
    pub(crate) const PARENT: u64 = 1 << 10;
    pub(crate) const BACKDATED: u64 = 1 << 11;

    #[inline]
    pub(crate) const fn new(kind: Kind, length: usize, value: u32) -> Self {
        Self(kind as u64 | (length as u64) << 16 | (value as u64) << 32)
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        match self.0 as u8 {
            1 => Kind::Start,
            2 => Kind::Stop,
            3 => Kind::Update,
            4 => Kind::Attach,
            5 => Kind::Discard,
            6 => Kind::Define,
            7 => Kind::End,
            8 => Kind::Thread,
            9 => Kind::Jump,
            _ => Kind::Invalid,
        }
    }

    #[inline]
    pub(crate) fn length(self) -> usize {
        usize::from((self.0 >> 16) as u16)
    }

    #[inline]
    pub(crate) fn value(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub(crate) fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    /// Whether this is a `kind` with no flags.
    #[inline]
    pub(crate) fn is_bare(self, kind: Kind) -> bool {
        self.0 as u16 == kind as u16
    }

    /// Whether this is a `kind` with no flags and nothing after its number.
    #[inline]
    pub(crate) fn is_plain(self, kind: Kind) -> bool {
        self.0 as u32 == Self::new(kind, PLAIN_WORDS, 0).0 as u32
    }
}

/// A record on its way into a ring.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Draft<'a> {
    pub(crate) kind: Kind,
    pub(crate) value: u32,
    pub(crate) flags: u64,
    /// A run and a number. Number 0 makes a root.
    pub(crate) parent: Option<(u64, u64)>,
    pub(crate) at_ns: Option<u64>,
    pub(crate) attributes: &'a [Attribute<'a>],
}

impl Draft<'_> {
    #[inline]
    pub(crate) fn new(kind: Kind, value: u32) -> Self {
        Self { kind, value, flags: 0, parent: None, at_ns: None, attributes: &[] }
    }

    /// Leaves out what is past the limits, and gives the size of the rest in words.
    #[inline(always)]
    pub(crate) fn fit(&mut self) -> usize {
        let mut total = 0;
        for (index, attribute) in self.attributes.iter().enumerate() {
            let (words, shortened) = attribute.measure();
            let full = total + words > ATTRIBUTE_WORDS;
            if shortened || full {
                self.flags |= Header::CUT;
            }
            if full {
                self.attributes = &self.attributes[..index];
                break;
            }
            total += words;
        }
        PLAIN_WORDS + self.parent.map_or(0, |_| 2) + self.at_ns.map_or(0, |_| 1) + total
    }

    /// Fills `room`, which has the size that [`fit`](Self::fit) gave.
    #[unsafe(link_section = ".text.hot")]
    #[inline(never)]
    pub(crate) fn encode(&self, ticks: u64, number: u64, room: &[AtomicU64]) {
        let cut = |pen: &mut Pen<'_>| {
            self.attributes.iter().try_for_each(|it| it.within_limits().put(pen))
        };
        self.try_encode(room, 0, cut, ticks, number);
    }

    /// Stores it in `room` from `at` on, with what `attributes` stores in place of its own, and
    /// gives the position after it. `None` if that does not fit.
    #[inline(always)]
    pub(crate) fn try_encode(
        &self,
        room: &[AtomicU64],
        at: usize,
        attributes: impl FnOnce(&mut Pen<'_>) -> Option<()>,
        ticks: u64,
        number: u64,
    ) -> Option<usize> {
        let head = room.get(at..at + PLAIN_WORDS)?;
        head[1].store(ticks, Relaxed);
        head[2].store(number, Relaxed);
        let (mut pen, mut flags) = (Pen::new(room, at + PLAIN_WORDS), self.flags);
        if let Some((run, number)) = self.parent {
            pen.put(run)?;
            pen.put(number)?;
            flags |= Header::PARENT;
        }
        if let Some(at_ns) = self.at_ns {
            pen.put(at_ns)?;
            flags |= Header::BACKDATED;
        }
        attributes(&mut pen)?;
        let header = Header::new(self.kind, pen.position() - at, self.value);
        head[0].store(header.0 | flags, Relaxed);
        Some(pen.position())
    }
}

/// A record as it lies in a ring.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Event {
    pub(crate) header: Header,
    pub(crate) ticks: u64,
    pub(crate) number: u64,
    pub(crate) thread: u32,
    /// Where its header is.
    pub(crate) at: u32,
}

impl Event {
    /// Its words after its number.
    pub(crate) fn rest(&self, words: &(impl Words + ?Sized)) -> impl ExactSizeIterator<Item = u64> {
        let at = self.at as usize;
        (at + PLAIN_WORDS..at + self.header.length()).map(|at| words.word(at))
    }
}
