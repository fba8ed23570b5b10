//! The records of one ring that come next, read in place and with no work for the merge.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::shared::buffer::event::{Event, Header, Kind, PLAIN_WORDS};
use crate::shared::buffer::merge::EarliestSource;
use crate::shared::clock::Timeline;

/// Whether this is a stop, or a start of one of the first `classes`, with nothing after its number.
#[inline]
pub(super) fn is_plain(header: Header, classes: u32) -> bool {
    header.is_plain(Kind::Stop) || header.is_plain(Kind::Start) && header.value() <= classes
}

/// The records of the earliest source that come before those of any other.
pub(super) struct Stretch<'a> {
    pub(super) earliest: EarliestSource<'a>,
    pub(super) words: &'a [AtomicU64],
    pub(super) timeline: &'a Timeline,
    /// The classes that the log has defined.
    pub(super) classes: u32,
}

impl Stretch<'_> {
    #[inline]
    pub(super) fn first_ns(&self) -> u64 {
        self.earliest.source.latest_ns.max(self.timeline.ns(self.earliest.event.ticks))
    }

    /// Gives `take` the first record with its time and its words after its number. It goes on
    /// while `take` says so, and the records need no definition first.
    #[inline(always)]
    pub(super) fn read(self, mut take: impl FnMut(Event, u64, &[AtomicU64]) -> bool) {
        let Self {
            earliest: EarliestSource { mut event, source, last_ticks },
            words,
            timeline,
            classes,
        } = self;
        let (mut ahead, mut passed) = (source.reader.ahead(words), 0);
        let (mut time_ns, mut timed_ticks) = (source.latest_ns, 0);
        loop {
            let length = event.header.length();
            // A record that does not fit is passed too, so that a damaged spool cannot stall us.
            passed += length;
            let Some(([_, _, _, rest @ ..], after)) = ahead.split_at_checked(length) else { break };
            // Most attributes repeat the ticks of their start.
            if event.ticks != timed_ticks {
                (time_ns, timed_ticks) = (time_ns.max(timeline.ns(event.ticks)), event.ticks);
            }
            if !take(event, time_ns, rest) {
                break;
            }
            let Some(next) = after.first_chunk::<PLAIN_WORDS>() else { break };
            let [header, ticks, number] = next.each_ref().map(|word| word.load(Relaxed));
            let at = event.at + length as u32;
            (event, ahead) = (Event { header: Header(header), ticks, number, at, ..event }, after);
            let is_ordinary = match event.header.kind() {
                Kind::Start => event.header.value() <= classes,
                kind => matches!(kind, Kind::Stop | Kind::Update | Kind::Attach),
            };
            if !is_ordinary || ticks > last_ticks {
                break;
            }
        }
        source.latest_ns = time_ns;
        source.reader.pass(passed);
    }
}
