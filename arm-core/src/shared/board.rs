//! What `arm-watch` sees of a run. It maps the first of the slots themselves, so starts and stops
//! do nothing for it. A second mapping, the board, says what they mean:
//!
//! ```text
//! | fields | the owner of each block of slots | the log's path | a word for each async slot |
//! ```
//!
//! The layout is internal, and its version is the last byte of [`MAGIC`].

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use arm_log::RunId;

use super::buffer::handles::{self, Handle, LASTING, Open, Slot, TASK};
use super::clock::{Counter, Timeline};
use crate::os::memory::Region;

/// The first word, once all else is in place.
pub const MAGIC: u64 = u64::from_le_bytes(*b"ARMBOAR1");

/// A thread goes round one block of this many slots.
pub const BLOCK_SLOTS: usize = handles::BLOCK_SLOTS;
/// The most slots that are shared.
pub const SLOTS: usize = 1 << 16;
/// So many slots fill whole pages of any size.
const PAGE_SLOTS: usize = 1 << 13;

/// The board's first words.
#[derive(Clone, Copy)]
pub enum Field {
    /// [`MAGIC`].
    Magic,
    /// The run's id.
    Run,
    /// Whether times in slots are the TSC's, and not nanoseconds.
    IsTsc,
    /// Whether `ARM_FILE_NAMES` allows names.
    NamesFiles,
    /// The address of the shared slots.
    SlotsAt,
    /// The blocks from this one on have been used.
    FirstBlock,
    /// And none from this one on.
    BlocksEnd,
    /// The one word that a watcher writes. From then on, async code says what its tasks do.
    IsWatched,
}

/// Where the blocks' [`Owner`]s begin, in words.
pub const OWNERS_AT: usize = 16;
/// The words of the log's path, which ends in a NUL.
pub const PATH: Range<usize> = 3072..3072 + 513;
/// Where the [`TaskWord`]s begin.
pub const TASKS_AT: usize = 8192;
/// The board's length.
pub const WORDS: usize = TASKS_AT + SLOTS;

/// The thread that goes round a block: its lane above its id, and the ticks since which it has.
pub type Owner = [u64; 2];

/// A copy of a slot.
#[derive(Clone, Copy, Debug, Default)]
pub struct SlotCopy(pub [u64; 3]);

impl SlotCopy {
    /// Which word is the number.
    pub const NUMBER_AT: usize = 1;

    /// That of its latest transaction, also after the stop.
    pub fn number(self) -> u64 {
        self.0[Self::NUMBER_AT]
    }

    /// When that started, or when another thread last recorded something for it.
    pub fn ticks(self) -> u64 {
        self.0[2]
    }

    /// Whether it has not stopped.
    pub fn is_open(self) -> bool {
        Open::of(self.0).is_some()
    }

    /// Whether it is open by design.
    pub fn is_lasting(self) -> bool {
        Open::of(self.0).is_some_and(|open| open.has(LASTING))
    }

    /// Whether it is open, and belongs to async code.
    pub fn is_task(self) -> bool {
        Open::of(self.0).is_some_and(|open| open.has(TASK))
    }

    /// The thread that started it, unless the block has passed to another since.
    pub fn thread(self, [lane_and_thread, since]: Owner) -> Option<u32> {
        let is_lane = Open::of(self.0).is_none_or(|open| open.owner() == lane_and_thread >> 32);
        (is_lane && since <= self.ticks()).then_some(lane_and_thread as u32)
    }
}

/// What an async transaction is doing: flags (4 bits), a thread or a slot (22), a count of polls
/// (14), and the end of its number (24).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskWord(pub u64);

impl TaskWord {
    /// Its thread is running it.
    pub const POLLED: u64 = 1;
    /// Its waker has been called since that poll began.
    pub const WOKEN: u64 = 2;
    /// Such a call would show.
    pub const HEARS_WAKES: u64 = 4;
    /// It is a guard in the task that has its slot. The count is the end of that task's number.
    pub const FOLLOWS: u64 = 8;

    /// The word of transaction `number`.
    pub fn new(number: u64, count: u64, thread_or_slot: u32, flags: u64) -> Self {
        let subject = u64::from(thread_or_slot) % (1 << 22);
        Self(number << 40 | (count % (1 << 14)) << 26 | subject << 4 | flags)
    }

    /// Whether it is that of transaction `number`, and not left from an earlier one.
    pub fn is_of(self, number: u64) -> bool {
        self.0 >> 40 == number % (1 << 24)
    }

    /// Whether it has `flag`.
    pub fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    /// The thread that polled it last, or the slot that it follows.
    pub fn thread_or_slot(self) -> u32 {
        (self.0 >> 4) as u32 % (1 << 22)
    }

    /// It moves with each poll.
    pub fn count(self) -> u64 {
        (self.0 >> 26) % (1 << 14)
    }
}

/// Turns the ticks in any process's slots into this process's `CLOCK_MONOTONIC`.
pub struct Tsc(Timeline);

impl Default for Tsc {
    fn default() -> Self {
        Self(Timeline::new(Counter::Tsc.read_pair()))
    }
}

impl Tsc {
    /// Reads both clocks.
    pub fn advance(&mut self) {
        self.0.advance(Counter::Tsc.read_pair());
    }

    /// The time of `ticks`. It is never after that reading.
    pub fn ns(&self, ticks: u64) -> u64 {
        self.0.ns(ticks)
    }
}

pub(crate) struct Board {
    words: Region<AtomicU64>,
    /// The slots that are shared.
    slots: Range<usize>,
    /// 1, in memory that a child does not inherit.
    is_own: Region<AtomicU64>,
}

impl Board {
    /// Shares the slots from about `first_slot` on, which must be unused. `None` if it cannot.
    pub(crate) fn new(table: &Region<Slot>, first_slot: usize) -> io::Result<Option<Self>> {
        let begin = first_slot / PAGE_SLOTS * PAGE_SLOTS;
        let slots = begin..table.len().min(begin + SLOTS);
        let (Ok(words), Ok(is_own)) = (Region::new(WORDS), Region::new(1)) else { return Ok(None) };
        if !is_own.commit(0..1) || !words.share(0..WORDS) {
            return Ok(None);
        }
        if !table.share(slots.clone()) {
            // The attempt may have left a hole.
            return table.unshare(slots).then_some(None).ok_or_else(io::Error::last_os_error);
        }
        let board = Self { words, slots, is_own };
        board.is_own[0].store(1, Relaxed);
        board.set(Field::SlotsAt, std::ptr::from_ref(&table[begin]).addr() as u64);
        board.set(Field::FirstBlock, ((first_slot - begin) / BLOCK_SLOTS) as u64);
        Ok(Some(board))
    }

    fn set(&self, field: Field, value: u64) {
        self.words[field as usize].store(value, Release);
    }

    /// Lets a watcher take it up.
    pub(crate) fn publish(&self, run: RunId, counter: Counter, names_files: bool, log: &[u8]) {
        for (word, bytes) in self.words[PATH.start..PATH.end - 1].iter().zip(log.chunks(8)) {
            let mut padded = [0; 8];
            padded[..bytes.len()].copy_from_slice(bytes);
            word.store(u64::from_ne_bytes(padded), Relaxed);
        }
        self.set(Field::Run, run.0);
        self.set(Field::IsTsc, u64::from(counter == Counter::Tsc));
        self.set(Field::NamesFiles, u64::from(names_files));
        self.set(Field::Magic, MAGIC);
    }

    /// The place of `handle` among the shared slots.
    pub(crate) fn place_of(&self, handle: Handle) -> Option<usize> {
        self.slots.contains(&handle.index()).then(|| handle.index() - self.slots.start)
    }

    /// Comes before a thread opens `handle` at `ticks`, in a block that may be new to it.
    pub(crate) fn note_owner(&self, handle: Handle, lane: u64, thread: u32, ticks: u64) {
        let Some(block) = self.place_of(handle).map(|place| place / BLOCK_SLOTS) else { return };
        let (owner, at) = (lane << 32 | u64::from(thread), OWNERS_AT + 2 * block);
        if self.words[at].load(Relaxed) != owner {
            self.words[at + 1].store(ticks, Relaxed);
            self.words[at].store(owner, Release);
            self.words[Field::BlocksEnd as usize].fetch_max(block as u64 + 1, Release);
        }
    }

    /// The [`TaskWord`] of `handle`, once there has been a watcher.
    #[cfg(feature = "async")]
    #[inline]
    pub(crate) fn task_word(&self, handle: Handle) -> Option<&AtomicU64> {
        (self.words[Field::IsWatched as usize].load(Relaxed) != 0).then_some(())?;
        self.words.get(TASKS_AT + self.place_of(handle)?)
    }

    /// Whether this is a child that still has its parent's slots, and must leave them alone.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        self.is_own[0].load(Relaxed) == 0
    }

    /// Gives a child memory of its own, for a call that the fork has interrupted. False if the
    /// slots are still its parent's.
    pub(crate) fn abandon(&self, table: &Region<Slot>) -> bool {
        self.words.unshare(0..WORDS);
        table.unshare(self.slots.clone())
    }
}
