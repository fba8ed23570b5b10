//! Finds room in a lane for a record, and puts it there.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::thread::KeepErrno;
use crate::shared::buffer::attribute::Pen;
use crate::shared::buffer::event::{Draft, Header, Kind, PLAIN_WORDS};
use crate::shared::buffer::pool::PAGE_WORDS;
use crate::shared::lane::Lane;
use crate::shared::run::Run;
use crate::shared::settings::Overflow;
use crate::shared::store::Claim;

/// A thread wakes the writer early each time it has filled this many segments.
const SEGMENTS_FOR_HURRY: u32 = 32;

/// A thread that has filled this many pages since the last write takes as many at a time.
const BUSY_PAGES: usize = 8;

/// Puts one record in `lane`. `None` if there is no room for it.
#[unsafe(link_section = ".text.hot")]
pub(crate) fn push(
    run: &Run,
    lane: &Lane,
    mut draft: Draft,
    number: u64,
    ticks: u64,
    claim: Claim,
) -> Option<()> {
    let length = draft.fit();
    let at = lane.reserve(run, length, claim)?;
    draft.encode(ticks, number, run.store.words.get(at..at + length)?);
    lane.ring.publish(at + length);
    Some(())
}

/// A record for which one check of the room is enough. It counts only once it is published.
pub(super) struct ShortRecord<'a> {
    at: usize,
    room: &'a [AtomicU64],
}

impl ShortRecord<'_> {
    #[inline(always)]
    pub(super) fn set_ticks(&self, ticks: u64) {
        self.room[1].store(ticks, Relaxed);
    }

    #[inline(always)]
    pub(super) fn set_number(&self, number: u64) {
        self.room[2].store(number, Relaxed);
    }

    /// Stores the header, and the words that `attributes` stores and counts. Gives the position to
    /// publish.
    #[inline(always)]
    pub(super) fn fill<const N: usize>(
        &self,
        kind: Kind,
        value: u32,
        attributes: impl FnOnce(&[AtomicU64; N]) -> Option<usize>,
    ) -> Option<usize> {
        let length = PLAIN_WORDS + attributes(self.room.last_chunk()?)?;
        self.room[0].store(Header::new(kind, length, value).0, Relaxed);
        Some(self.at + length)
    }
}

impl Lane {
    /// Room for a record with no parent or time, and at most `N` words of attributes.
    #[inline(always)]
    pub(super) fn short_record<'a, const N: usize>(&self, run: &'a Run) -> Option<ShortRecord<'a>> {
        let at = self.ring.room(PLAIN_WORDS + N)?;
        Some(ShortRecord { at, room: run.store.words.get(at..at + PLAIN_WORDS + N)? })
    }

    /// Puts a record with these `attributes` in the ring, if that needs nothing out of the ordinary.
    #[inline(always)]
    pub(super) fn push_quickly(
        &self,
        run: &Run,
        draft: Draft<'_>,
        ticks: u64,
        number: u64,
        attributes: impl FnOnce(&mut Pen<'_>) -> Option<()>,
    ) -> Option<()> {
        let (at, limit) = self.ring.free();
        let room = run.store.words.get(..limit)?;
        self.ring.publish(draft.try_encode(room, at, attributes, ticks, number)?);
        Some(())
    }

    /// Where a record of `length` words can go.
    #[inline]
    pub(super) fn reserve(&self, run: &Run, length: usize, claim: Claim) -> Option<usize> {
        self.ring.room(length).or_else(|| self.reserve_slowly(run, length, claim))
    }

    #[cold]
    fn reserve_slowly(&self, run: &Run, length: usize, claim: Claim) -> Option<usize> {
        let _errno = KeepErrno::new();
        let thread = self.thread.load(Relaxed);
        let announce = self.announced.load(Relaxed) != thread;
        let mut room = self.make_room(run, length + usize::from(announce), claim);
        if room.is_none() {
            run.doorbell.hurry();
            if run.setup.settings.overflow == Overflow::Wait && !run.doorbell.is_stalled() {
                run.doorbell.wait_until(None, || {
                    room = self.make_room(run, length + usize::from(announce), claim);
                    room.is_some() || run.store.is_failing()
                });
            }
        }
        let mut at = room?;
        if announce {
            run.store.words[at].store(Header::new(Kind::Thread, 1, thread).0, Relaxed);
            self.announced.store(thread, Relaxed);
            at += 1;
            self.ring.publish(at);
        }
        if self.may_stay(run, Claim::Start) {
            self.ring.raise_limit();
        }
        // A writer that is going to sleep listens first, and then lowers the limits. So it either
        // hears this or brings the next record here.
        run.doorbell.notify();
        Some(at)
    }

    /// Whether `claim` may use the segment that the ring is in.
    fn may_stay(&self, run: &Run, claim: Claim) -> bool {
        let page = self.ring.last_page();
        page < run.store.ceiling(claim) || self.ring.segments_held() <= 2
    }

    fn make_room(&self, run: &Run, length: usize, claim: Claim) -> Option<usize> {
        let room = self.ring.room_in_segment(length);
        if room.is_some() && self.may_stay(run, claim) {
            return room;
        }
        // One word more, for the jump at the segment's end.
        let pages = (length + 1).div_ceil(PAGE_WORDS);
        let no_backlog = self.ring.segments_held() <= 1 && claim != Claim::Essential;
        let is_busy = self.ring.segments_held() as usize >= BUSY_PAGES && pages < BUSY_PAGES;
        let larger = is_busy.then(|| run.store.take(BUSY_PAGES, Claim::Ahead)).flatten();
        let claim = if no_backlog { Claim::NoBacklog } else { claim };
        let segment = larger.or_else(|| run.store.take(pages, claim))?;
        self.ring.extend(&run.store.words, segment);
        if self.ring.taken().is_multiple_of(SEGMENTS_FOR_HURRY)
            || segment.page >= run.store.ceiling(Claim::Ahead)
        {
            run.doorbell.hurry();
        }
        self.ring.room_in_segment(length)
    }
}
