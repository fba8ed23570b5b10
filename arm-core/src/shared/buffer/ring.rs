//! One thread's queue of records: a chain of segments with one producer and one reader.
//!
//! ```text
//! [thread start stop … jump]──▶[start stop …      ]
//!          ▲ tail                           ▲ head ▲ limit
//! ```

use arm_log::room::Room;

use super::event::{Event, Header, Kind, PLAIN_WORDS, Words};
use super::pool::{PAGE_WORDS, Pool, Segment};
use crate::os::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::os::atomic::{AtomicU32, AtomicU64};

/// The shared part of a ring. Positions count words from the start of the buffer.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Ring {
    /// Where the next record goes; 0 before the first.
    pub(crate) head: AtomicU32,
    /// The producer may fill up to here without asking. Anyone may lower it to 0.
    limit: AtomicU32,
    /// The last word of the newest segment, which is kept for the jump.
    end: AtomicU32,
    /// Segments taken so far, and how many of them the reader has given back.
    taken: AtomicU32,
    returned: AtomicU32,
    /// The jump to the first segment.
    pub(crate) first: AtomicU64,
    /// All before this position is in the log. The upper half is the thread at that point.
    pub(crate) tail: AtomicU64,
}

impl Ring {
    /// The position for a record of `length` words, if it is within the limit.
    #[inline]
    pub(crate) fn room(&self, length: usize) -> Option<usize> {
        let head = self.head.load(Relaxed) as usize;
        (head + length <= self.limit.load(Relaxed) as usize).then_some(head)
    }

    /// The position of the next record, and the limit.
    #[inline]
    pub(crate) fn free(&self) -> (usize, usize) {
        (self.head.load(Relaxed) as usize, self.limit.load(Relaxed) as usize)
    }

    /// The same as [`room`](Self::room), whatever the limit, if it is within the segment.
    pub(crate) fn room_in_segment(&self, length: usize) -> Option<usize> {
        let head = self.head.load(Relaxed) as usize;
        (head + length <= self.end.load(Relaxed) as usize).then_some(head)
    }

    /// Hands the reader everything before `head`.
    #[inline]
    pub(crate) fn publish(&self, head: usize) {
        // Release pairs with `Ring::snapshot`.
        self.head.store(head as u32, Release);
    }

    /// Goes on in `segment`.
    pub(crate) fn extend(&self, words: &[AtomicU64], segment: Segment) {
        let range = segment.words();
        let jump = Header::new(Kind::Jump, segment.pages, range.start as u32);
        match self.head.load(Relaxed) {
            0 => self.first.store(jump.0, Relaxed),
            head => words[head as usize].store(jump.0, Relaxed),
        }
        self.limit.store(0, Relaxed);
        self.end.store(range.end as u32 - 1, Relaxed);
        self.taken.store(self.taken().wrapping_add(1), Relaxed);
        self.publish(range.start);
    }

    /// Lets the producer fill its segment without asking.
    pub(crate) fn raise_limit(&self) {
        self.limit.store(self.end.load(Relaxed), SeqCst);
    }

    /// Sends the producer's next record down the slow path.
    pub(crate) fn lower_limit(&self) {
        self.limit.store(0, SeqCst);
    }

    pub(crate) fn last_page(&self) -> usize {
        self.end.load(Relaxed) as usize / PAGE_WORDS
    }

    pub(crate) fn taken(&self) -> u32 {
        self.taken.load(Relaxed)
    }

    pub(crate) fn segments_held(&self) -> u32 {
        self.taken().wrapping_sub(self.returned.load(Relaxed))
    }

    pub(crate) fn is_written(&self) -> bool {
        self.tail.load(Relaxed) as u32 == self.head.load(Relaxed)
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let head = self.head.load(Acquire);
        Snapshot { head, first: Header(self.first.load(Relaxed)) }
    }
}

/// How far a ring went at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Snapshot {
    pub(crate) head: u32,
    pub(crate) first: Header,
}

/// The reader's place in one ring.
#[derive(Debug, Default)]
pub(crate) struct Reader {
    pub(crate) snapshot: Snapshot,
    at: u32,
    thread: u32,
    segment: Option<Segment>,
    /// Segments that have been read, but whose records may not be in the log yet.
    spent: Vec<Segment>,
}

impl Reader {
    /// A reader at a ring's `tail`.
    pub(crate) fn resume(tail: u64) -> Self {
        Self { at: tail as u32, thread: (tail >> 32) as u32, ..Self::default() }
    }

    /// The next record before the snapshot's head. It stays next until it is passed.
    #[inline]
    pub(crate) fn peek(&mut self, words: &(impl Words + ?Sized)) -> Option<Event> {
        while self.at != self.snapshot.head {
            let at = self.at as usize;
            let header = if at == 0 { self.snapshot.first } else { Header(words.word(at)) };
            if !matches!(header.kind(), Kind::Thread | Kind::Jump | Kind::Invalid)
                && header.length() >= PLAIN_WORDS
            {
                let (ticks, number) = (words.word(at + 1), words.word(at + 2));
                return Some(Event { header, ticks, number, thread: self.thread, at: self.at });
            }
            self.follow(header);
        }
        None
    }

    #[cold]
    fn follow(&mut self, header: Header) {
        let target = header.value();
        match header.kind() {
            Kind::Thread => (self.thread, self.at) = (target, self.at.wrapping_add(1)),
            Kind::Jump if target != 0 => {
                let next = Segment { page: target as usize / PAGE_WORDS, pages: header.length() };
                self.spent.room(1).extend(self.segment.replace(next));
                self.at = target;
            }
            _ => self.at = self.snapshot.head,
        }
    }

    /// The rest of the segment, whose records count up to its jump. A [resumed](Self::resume)
    /// reader has none.
    #[inline]
    pub(crate) fn ahead<'a>(&self, words: &'a [AtomicU64]) -> &'a [AtomicU64] {
        let (at, head) = (self.at as usize, self.snapshot.head as usize);
        // The next page may be a hole in a full spool, where even a read raises SIGBUS.
        let end = self.segment.map_or(0, |segment| segment.words().end);
        let end = if head < at { end } else { end.min(head) };
        words.get(at..end).unwrap_or_default()
    }

    /// Passes records of `count` words in all.
    #[inline]
    pub(crate) fn pass(&mut self, count: usize) {
        self.at = self.at.wrapping_add(count as u32);
    }

    /// Frees what has been read. Until then a spool still holds it.
    pub(crate) fn commit(&mut self, ring: &Ring, pool: &Pool) {
        let tail = u64::from(self.at) | u64::from(self.thread) << 32;
        if ring.tail.load(Relaxed) != tail {
            ring.tail.store(tail, Relaxed);
            ring.returned.fetch_add(self.spent.len() as u32, Relaxed);
            self.spent.drain(..).for_each(|segment| pool.give_back(segment));
        }
    }
}
