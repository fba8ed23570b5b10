//! The writer's inner loop, which takes records from a ring through the translator to the stages.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::stages::Stages;
use super::stretch::{Stretch, is_plain};
use super::translate::Translator;
use crate::shared::buffer::event::{Event, Header, Kind};

pub(super) struct Forward<'a> {
    pub(super) translator: &'a mut Translator,
    pub(super) stages: &'a mut Stages,
}

impl Forward<'_> {
    /// Takes the first records of `stretch`, and counts those that it translated.
    #[inline(never)]
    pub(super) fn stretch(mut self, stretch: Stretch<'_>) -> u32 {
        if self.is_direct() && is_plain(stretch.earliest.event.header, stretch.classes) {
            self.stages.output.push_plain(stretch);
            return 0;
        }
        let mut count = 0;
        stretch.read(
            #[inline(always)]
            |event, time_ns, rest| {
                count += 1;
                self.take(event, time_ns, rest)
            },
        );
        count
    }

    #[inline(always)]
    fn is_direct(&self) -> bool {
        self.translator.is_finished() && self.stages.is_direct()
    }

    /// Says whether to go on. Each usual kind has code of its own, in which the kind is a constant.
    #[inline(always)]
    fn take(&mut self, event: Event, time_ns: u64, rest: &[AtomicU64]) -> bool {
        let bare = |kind| Event { header: Header::new(kind, 0, event.header.value()), ..event };
        if event.header.is_bare(Kind::Attach) && self.translator.joins(&event) {
            self.push(bare(Kind::Attach), time_ns, rest);
            return true;
        } else if event.header.is_bare(Kind::Stop) && self.translator.joins(&event) {
            // A stop without attributes suggests more plain records, which have a quicker way.
            let is_plain = self.is_direct() && rest.is_empty();
            self.push(bare(Kind::Stop), time_ns, rest);
            if is_plain {
                return false;
            }
        } else if event.header.is_bare(Kind::Start) && self.translator.is_finished() {
            self.push(bare(Kind::Start), time_ns, rest);
        } else {
            self.push_any(event, time_ns, rest);
        }
        !self.stages.output.is_full()
    }

    #[inline(always)]
    fn push(&mut self, event: Event, time_ns: u64, rest: &[AtomicU64]) {
        let rest = rest.iter().map(|word| word.load(Relaxed));
        self.translator.push_joined(
            &event,
            time_ns,
            rest,
            #[inline(always)]
            |record| self.stages.push(record, time_ns),
        );
    }

    #[inline(never)]
    fn push_any(&mut self, event: Event, time_ns: u64, rest: &[AtomicU64]) {
        let rest = rest.iter().map(|word| word.load(Relaxed));
        self.translator
            .push(&event, time_ns, rest, |record| self.stages.push_rare(record, time_ns));
    }
}
