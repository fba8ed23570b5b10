//! Finds a run's open transactions in its slots.
//!
//! A thread goes round its block, so while the slot that is next has its old number, nothing in
//! that block has started. An idle thread thus costs a look at one word.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use arm_core::raw::board::{
    BLOCK_SLOTS, Field, MAGIC, OWNERS_AT, Owner, PATH, SLOTS, SlotCopy, TASKS_AT, TaskWord, Tsc,
};
use arm_log::RunId;

use super::window::{Tripwire, Window};

/// Of the transactions that end a silence, so many may have been waiting through it.
const RESUMING: usize = 8;

pub(crate) struct Board {
    pub(crate) run: RunId,
    fields: Window,
    slots: Window,
    is_tsc: bool,
    first_block: usize,
    blocks: Vec<Block>,
    scanned_ns: u64,
}

struct Block {
    /// The slots from the next to the first free one. There are none before the first reading.
    next: u8,
    next_count: u8,
    is_quiet: bool,
    changed_ns: u64,
    /// A bit for each slot whose transaction has been given out.
    given: u64,
    numbers: Box<[u64; BLOCK_SLOTS]>,
}

impl Block {
    /// Each of those slots, with its number.
    fn next_slots(&self) -> impl Iterator<Item = (usize, u64)> {
        let slots =
            (self.next..self.next + self.next_count).map(|it| usize::from(it) % BLOCK_SLOTS);
        slots.map(|slot| (slot, self.numbers[slot]))
    }
}

/// A transaction that was open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opened {
    slot: usize,
    pub(crate) number: u64,
    pub(crate) start_ns: u64,
    thread: Option<u32>,
}

pub(crate) enum Sighting {
    Open(Opened),
    /// The thread has started nothing for a while.
    Quiet {
        thread: u32,
    },
    /// Now it has: these numbers, the first at `start_ns`.
    Resumed {
        thread: u32,
        numbers: Vec<u64>,
        start_ns: u64,
    },
}

/// What an open transaction is doing, as far as its process can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    OnThread(u32),
    /// The word differs from one poll to the next.
    Polled(TaskWord),
    NotWoken,
    Ready,
    Unknown,
}

impl Phase {
    /// The thread that is running it.
    pub(crate) fn thread(self) -> Option<u32> {
        match self {
            Self::OnThread(thread) => Some(thread),
            Self::Polled(word) => Some(word.thread_or_slot()),
            Self::NotWoken | Self::Ready | Self::Unknown => None,
        }
    }
}

/// When a scan is made.
pub(crate) struct Scan<'a> {
    pub(crate) tsc: &'a Tsc,
    pub(crate) now_ns: u64,
    /// After this long with no start, a thread is quiet.
    pub(crate) quiet_ns: u64,
    /// Reads every slot, for the rare start that the next one does not show.
    pub(crate) is_thorough: bool,
}

pub(super) fn field(fields: &Window, field: Field) -> Option<u64> {
    fields.read(field as usize).map(|[word]| word)
}

pub(super) fn log_path(fields: &Window) -> Option<PathBuf> {
    let words = fields.read::<{ PATH.end - PATH.start }>(PATH.start)?.map(u64::to_ne_bytes);
    Some(OsStr::from_bytes(words.as_flattened().split(|&byte| byte == 0).next()?).into())
}

impl Board {
    pub(super) fn new(fields: Window, slots: Window) -> Option<Self> {
        Some(Self {
            run: RunId(field(&fields, Field::Run)?),
            is_tsc: field(&fields, Field::IsTsc)? != 0,
            first_block: field(&fields, Field::FirstBlock)?.try_into().ok()?,
            fields,
            slots,
            blocks: Vec::new(),
            scanned_ns: 0,
        })
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.fields.copy(0) == Some([MAGIC, self.run.0])
    }

    fn slot(&self, slot: usize) -> Option<SlotCopy> {
        self.slots.read(3 * slot).map(SlotCopy)
    }

    fn owner(&self, block: usize) -> Owner {
        self.fields.read(OWNERS_AT + 2 * block).unwrap_or_default()
    }

    pub(crate) fn scan(&mut self, scan: &Scan<'_>, sightings: &mut Vec<Sighting>) {
        let end =
            field(&self.fields, Field::BlocksEnd).unwrap_or(0).min((SLOTS / BLOCK_SLOTS) as u64);
        self.blocks.resize_with((end as usize).saturating_sub(self.first_block), || Block {
            next: 0,
            next_count: 0,
            is_quiet: false,
            changed_ns: scan.now_ns,
            given: 0,
            numbers: Box::new([0; BLOCK_SLOTS]),
        });
        for at in 0..self.blocks.len() {
            let (block, first_slot) = (&self.blocks[at], (self.first_block + at) * BLOCK_SLOTS);
            let is_same = |(slot, number)| {
                self.slot(first_slot + slot).is_none_or(|it| it.number() == number)
            };
            if scan.is_thorough || block.next_count == 0 || !block.next_slots().all(is_same) {
                self.read_block(at, scan, sightings);
            } else if !block.is_quiet && scan.now_ns - block.changed_ns >= scan.quiet_ns {
                self.blocks[at].is_quiet = true;
                sightings
                    .push(Sighting::Quiet { thread: self.owner(self.first_block + at)[0] as u32 });
            }
        }
        self.scanned_ns = scan.now_ns;
    }

    /// The words that will show the next start, if all its threads are quiet: one for a new
    /// block, and those for the blocks that it has.
    pub(super) fn tripwires(&self) -> Option<(Tripwire, Vec<Tripwire>)> {
        self.blocks.iter().all(|block| block.is_quiet).then_some(())?;
        let end = if self.blocks.is_empty() { 0 } else { self.first_block + self.blocks.len() };
        let next = (self.first_block..).zip(&self.blocks).flat_map(|(at, block)| {
            let word = move |slot| 3 * (at * BLOCK_SLOTS + slot) + SlotCopy::NUMBER_AT;
            block.next_slots().map(move |(slot, number)| self.slots.tripwire(word(slot), number))
        });
        self.fields.tripwire(Field::BlocksEnd as usize, end as u64).zip(next.collect())
    }

    fn read_block(
        &mut self,
        at: usize,
        scan: &Scan<'_>,
        sightings: &mut Vec<Sighting>,
    ) -> Option<()> {
        let first_slot = (self.first_block + at) * BLOCK_SLOTS;
        let words = self.slots.read::<{ 3 * BLOCK_SLOTS }>(3 * first_slot)?;
        let slots: [SlotCopy; BLOCK_SLOTS] =
            std::array::from_fn(|it| SlotCopy(words.as_chunks().0[it]));
        let (owner, block) = (self.owner(self.first_block + at), &mut self.blocks[at]);
        // A host in a time namespace has another clock, but what is new began since the last scan.
        let start_ns = |slot: SlotCopy| {
            let ns = if self.is_tsc { scan.tsc.ns(slot.ticks()) } else { slot.ticks() };
            ns.clamp(self.scanned_ns, scan.now_ns)
        };
        let mut new: Vec<_> =
            (0..BLOCK_SLOTS).filter(|&it| slots[it].number() != block.numbers[it]).collect();
        new.sort_unstable_by_key(|&it| slots[it].number());
        for &slot in &new {
            (block.numbers[slot], block.given) = (slots[slot].number(), block.given & !(1 << slot));
        }
        if let (Some(&first), Some(&last)) = (new.first(), new.last()) {
            if let (true, Some(thread)) = (block.is_quiet, slots[first].thread(owner)) {
                let numbers = new.iter().take(RESUMING).map(|&it| slots[it].number()).collect();
                sightings.push(Sighting::Resumed {
                    thread,
                    numbers,
                    start_ns: start_ns(slots[first]),
                });
            }
            (block.next, block.is_quiet, block.changed_ns) = (last as u8 + 1, false, scan.now_ns);
        }
        let from_next =
            || (0..BLOCK_SLOTS).map(|it| slots[(usize::from(block.next) + it) % BLOCK_SLOTS]);
        let count =
            from_next().position(|slot| !slot.is_open()).map_or(BLOCK_SLOTS, |free| free + 1);
        block.next_count = count as u8;
        for (at, &slot) in slots.iter().enumerate().filter(|(_, slot)| slot.is_open()) {
            if !slot.is_lasting() && block.given >> at & 1 == 0 {
                block.given |= 1 << at;
                let (number, start_ns, thread) =
                    (slot.number(), start_ns(slot), slot.thread(owner));
                sightings.push(Sighting::Open(Opened {
                    slot: first_slot + at,
                    number,
                    start_ns,
                    thread,
                }));
            }
        }
        Some(())
    }

    /// `None` once it has stopped.
    pub(crate) fn phase(&self, opened: &Opened) -> Option<Phase> {
        let slot =
            self.slot(opened.slot).filter(|it| it.is_open() && it.number() == opened.number)?;
        Some(match slot.is_task() {
            true => self.task_phase(opened).unwrap_or(Phase::Unknown),
            false => opened.thread.map_or(Phase::Unknown, Phase::OnThread),
        })
    }

    fn task_phase(&self, opened: &Opened) -> Option<Phase> {
        let word_of = |slot: usize| self.fields.read(TASKS_AT + slot).map(|[word]| TaskWord(word));
        let mut word = word_of(opened.slot).filter(|word| word.is_of(opened.number))?;
        if word.has(TaskWord::FOLLOWS) {
            let at = word.thread_or_slot() as usize;
            let task = self.slot(at).filter(|it| it.is_open())?.number();
            (TaskWord::new(0, task, 0, 0).count() == word.count()).then_some(())?;
            word = word_of(at).filter(|word| word.is_of(task))?;
        }
        match [TaskWord::POLLED, TaskWord::HEARS_WAKES, TaskWord::WOKEN].map(|flag| word.has(flag))
        {
            [true, ..] => Some(Phase::Polled(TaskWord(word.0 & !TaskWord::WOKEN))),
            [_, true, true] => Some(Phase::Ready),
            [_, true, false] => Some(Phase::NotWoken),
            _ => None,
        }
    }
}
