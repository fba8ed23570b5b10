//! Merges the rings by timestamp, up to a cutoff.
//!
//! The cutoff is read before the rings' heads. A record that depends on another thread's has a
//! later timestamp, taken after that one was published. So if it is within the cutoff, the
//! record that it depends on is within the heads, and comes out first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use arm_log::room::Room;

use super::event::{Event, Words};
use super::ring::Reader;

/// A ring's reader, and what the merge remembers about it.
#[derive(Debug, Default)]
pub(crate) struct Source {
    pub(crate) reader: Reader,
    /// The time of its latest record, below which its times never fall.
    pub(crate) latest_ns: u64,
    /// Its next record was past the last cutoff.
    held: bool,
    cutoff: u64,
}

impl Source {
    pub(crate) fn new(reader: Reader) -> Self {
        Self { reader, ..Self::default() }
    }
}

/// The source whose record is the earliest.
pub(crate) struct EarliestSource<'a> {
    pub(crate) event: Event,
    pub(crate) source: &'a mut Source,
    /// Its further records come next too, while their timestamps are at most this.
    pub(crate) last_ticks: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Merge {
    pub(crate) sources: Vec<Source>,
    /// Each waiting source, by the timestamp of its next record.
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
    /// The source being read, and the timestamp after which it is another's turn.
    current: Option<(usize, u64)>,
}

impl Merge {
    /// Begins a pass over the readers' snapshots. Returns whether they hold any record.
    pub(crate) fn begin(&mut self, words: &(impl Words + ?Sized), cutoff: u64) -> bool {
        for (index, source) in self.sources.iter_mut().enumerate() {
            if let Some(event) = source.reader.peek(words) {
                // Past two cutoffs in a row: the counter has gone back, and waiting will not help.
                let stranded = source.held && event.ticks > cutoff;
                source.cutoff = if stranded { u64::MAX } else { cutoff };
                self.waiting.room(1).push(Reverse((event.ticks, index)));
            }
            source.held = false;
        }
        !self.waiting.is_empty()
    }

    /// The next record of this pass, and its source.
    pub(crate) fn next(&mut self, words: &(impl Words + ?Sized)) -> Option<(Event, &mut Source)> {
        let EarliestSource { event, source, .. } = self.peek(words)?;
        source.reader.pass(event.header.length());
        Some((event, source))
    }

    /// Like [`next`](Self::next), but the record stays next until its reader passes it.
    #[inline]
    pub(crate) fn peek(&mut self, words: &(impl Words + ?Sized)) -> Option<EarliestSource<'_>> {
        loop {
            let (index, turn) = match self.current {
                Some(current) => current,
                None => self.take_turn()?,
            };
            let source = &mut self.sources[index];
            match source.reader.peek(words) {
                Some(event) if event.ticks > source.cutoff => source.held = true,
                Some(event) if event.ticks > turn => {
                    self.waiting.push(Reverse((event.ticks, index)));
                }
                Some(event) => {
                    let last_ticks = turn.min(source.cutoff);
                    return Some(EarliestSource {
                        event,
                        source: &mut self.sources[index],
                        last_ticks,
                    });
                }
                None => {}
            }
            self.current = None;
        }
    }

    fn take_turn(&mut self) -> Option<(usize, u64)> {
        let Reverse((_, index)) = self.waiting.pop()?;
        let turn = self.waiting.peek().map_or(u64::MAX, |Reverse((ticks, _))| *ticks);
        self.current = Some((index, turn));
        self.current
    }

    /// For around a cutoff in the past, beyond which records are no sign of a faulty counter.
    pub(crate) fn forget_held(&mut self) {
        self.sources.iter_mut().for_each(|source| source.held = false);
    }

    /// Whether the last pass left records behind.
    pub(crate) fn holds_back(&self) -> bool {
        self.sources.iter().any(|source| source.held)
    }
}
