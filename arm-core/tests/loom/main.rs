//! The ring, the pool and the handle table under every interleaving: `make loom`.

#![cfg(loom)]

#[allow(dead_code)]
#[path = "../../src/shared/buffer/mod.rs"]
mod buffer;

mod os {
    pub use loom::sync::atomic;
}

use atomic::AtomicU64;
use atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use buffer::event::{Draft, Kind, PLAIN_WORDS};
use buffer::handles::{CUT, Handle, Lease, Lessor, SHARED, Slot};
use buffer::merge::{Merge, Source};
use buffer::pool::{PAGE_WORDS, Pool};
use buffer::ring::Ring;
use loom::sync::{Arc, atomic};
use loom::thread;

const PAGES: usize = 4;

fn model(scenario: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.max_branches = 10_000;
    builder.check(scenario);
}

struct Buffers {
    words: Vec<AtomicU64>,
    pool: Pool,
    rings: [Ring; 2],
}

impl Buffers {
    fn new() -> Arc<Self> {
        let words = (0..PAGES * PAGE_WORDS).map(|_| AtomicU64::new(0)).collect();
        Arc::new(Self { words, pool: Pool::new(1).unwrap(), rings: Default::default() })
    }

    /// Records `number`, unless the pool is empty. A segment holds one record.
    fn push(&self, ring: usize, number: u64, ticks: u64, pages: usize) -> bool {
        let Some(segment) = self.pool.take(1, pages) else { return false };
        let ring = &self.rings[ring];
        ring.extend(&self.words, segment);
        let at = ring.room_in_segment(PLAIN_WORDS).unwrap();
        Draft::new(Kind::Start, 1).encode(ticks, number, &self.words[at..at + PLAIN_WORDS]);
        ring.publish(at + PLAIN_WORDS);
        true
    }

    fn pass(&self, merge: &mut Merge, cutoff: u64, seen: &mut Vec<u64>) {
        merge.sources.resize_with(self.rings.len(), Source::default);
        for (source, ring) in merge.sources.iter_mut().zip(&self.rings) {
            source.reader.snapshot = ring.snapshot();
        }
        merge.begin(&self.words[..], cutoff);
        while let Some((event, _)) = merge.next(&self.words[..]) {
            seen.push(event.number);
        }
        for (source, ring) in merge.sources.iter_mut().zip(&self.rings) {
            source.reader.commit(ring, &self.pool);
        }
    }
}

#[test]
fn a_ring_delivers_whole_records_once_and_in_order_while_its_pages_are_reused() {
    model(|| {
        let buffers = Buffers::new();
        let theirs = buffers.clone();
        // Two pages, so the third record fits only in one that the reader has given back.
        let producer =
            thread::spawn(move || (1..=3).filter(|&n| theirs.push(0, n, n, 3)).collect::<Vec<_>>());
        let (mut merge, mut seen) = (Merge::default(), Vec::new());
        buffers.pass(&mut merge, u64::MAX, &mut seen);
        let pushed = producer.join().unwrap();
        buffers.pass(&mut merge, u64::MAX, &mut seen);
        assert_eq!(seen, pushed);
    });
}

#[test]
fn a_start_precedes_its_stop_on_another_thread() {
    model(|| {
        let (buffers, clock) = (Buffers::new(), Arc::new(AtomicU64::new(1)));
        let (theirs, their_clock) = (buffers.clone(), clock.clone());
        // The stop goes to the ring whose head the writer reads last.
        let producers = thread::spawn(move || {
            theirs.push(0, 1, their_clock.fetch_add(1, SeqCst), PAGES);
            theirs.push(1, 2, their_clock.fetch_add(1, SeqCst), PAGES);
        });
        let (mut merge, mut seen) = (Merge::default(), Vec::new());
        buffers.pass(&mut merge, clock.fetch_add(1, SeqCst), &mut seen);
        producers.join().unwrap();
        buffers.pass(&mut merge, clock.fetch_add(1, SeqCst), &mut seen);
        assert_eq!(seen, [1, 2]);
    });
}

#[test]
fn two_threads_never_hold_the_same_page() {
    model(|| {
        let pool = Arc::new(Pool::new(1).unwrap());
        let takers = [1, 2].map(|pages| {
            let pool = pool.clone();
            thread::spawn(move || pool.take(pages, 4).map(|segment| segment.words()))
        });
        pool.with_free(0, |_| {});
        if let [Some(one), Some(other)] = takers.map(|taker| taker.join().unwrap()) {
            assert!(one.end <= other.start || other.end <= one.start);
        }
    });
}

#[test]
fn a_pool_that_was_found_full_gives_out_the_page_that_came_back() {
    model(|| {
        let pool = Arc::new(Pool::new(1).unwrap());
        let only = pool.take(1, 2).unwrap();
        let takers = [pool.clone(), pool.clone()].map(|it| thread::spawn(move || it.take(1, 2)));
        pool.give_back(only);
        let [one, other] = takers.map(|taker| taker.join().unwrap());
        assert_eq!(Vec::from_iter([one, other, pool.take(1, 2)].into_iter().flatten()), [only]);
    });
}

/// Blocks of two slots, the first of which is never leased.
struct Table {
    slots: Vec<Slot>,
    lessor: Lessor,
    leases: [Lease; 2],
}

impl Table {
    fn new(blocks: usize) -> Arc<Self> {
        let slots: Vec<_> = (0..2 + 2 * blocks).map(|_| Slot::default()).collect();
        let table = Self { lessor: Lessor::new(slots.len(), 0), slots, leases: Default::default() };
        table.leases.iter().enumerate().for_each(|(owner, lease)| lease.set_owner(owner));
        Arc::new(table)
    }

    fn open(&self, owner: usize) -> Option<(Handle, u64)> {
        let lease = &self.leases[owner];
        let (slot, handle) = self.lessor.find(lease, &self.slots, |_| true)?;
        let number = lease.next_number();
        lease.open(slot, handle, number, 10 * number, 0);
        Some((handle, number))
    }

    fn slot(&self, handle: Handle) -> &Slot {
        &self.slots[handle.index()]
    }

    fn close(&self, handle: Handle) -> Option<u64> {
        let open = self.slot(handle).get(handle)?;
        self.slot(handle).close(handle);
        Some(open.number)
    }
}

#[test]
fn a_stop_on_another_thread_gets_its_own_number_while_the_owner_reuses_slots() {
    model(|| {
        let table = Table::new(2);
        let (handed_over, number) = table.open(0).unwrap();
        let theirs = table.clone();
        let stopper = thread::spawn(move || theirs.close(handed_over));
        let later = [table.open(0).unwrap(), table.open(0).unwrap()];
        assert_eq!(stopper.join().unwrap(), Some(number));
        assert_eq!(table.close(handed_over), None);
        later.into_iter().for_each(|(handle, n)| assert_eq!(table.close(handle), Some(n)));
    });
}

#[test]
fn an_update_that_races_with_the_stop_neither_sees_nor_marks_the_slots_next_user() {
    model(|| {
        let table = Table::new(1);
        let (first, number) = table.open(0).unwrap();
        table.open(0).unwrap();
        let theirs = table.clone();
        let updater = thread::spawn(move || {
            let seen = theirs.slot(first).get(first).map(|open| open.number);
            theirs.slot(first).mark(first, SHARED | CUT, 0);
            seen
        });
        // Not `close`: loom lets a load pass a plain store that raced with a compare-and-swap.
        assert!(table.slot(first).try_close(first));
        let (second, _) = table.open(0).unwrap();
        assert!(updater.join().unwrap().is_none_or(|seen| seen == number));
        assert_eq!(second.index(), first.index());
        assert!(table.slot(second).plain_number(second, &table.leases[0]).is_some());
    });
}

#[test]
fn of_two_other_threads_that_stop_one_handle_only_one_succeeds() {
    model(|| {
        let table = Table::new(1);
        let (handle, _) = table.open(0).unwrap();
        let stoppers = [table.clone(), table]
            .map(|table| thread::spawn(move || table.slot(handle).try_close(handle)));
        let [one, other] = stoppers.map(|stopper| stopper.join().unwrap());
        assert_ne!(one, other);
    });
}

#[test]
fn after_another_threads_update_the_owner_stops_with_a_later_timestamp() {
    model(|| {
        let (table, done) = (Table::new(1), Arc::new(AtomicU64::new(0)));
        let (handle, _) = table.open(0).unwrap();
        let (theirs, they_are_done) = (table.clone(), done.clone());
        let updater = thread::spawn(move || {
            theirs.slot(handle).mark(handle, SHARED, 99);
            they_are_done.store(1, Release);
        });
        if done.load(Acquire) == 1 {
            assert_eq!(table.slot(handle).plain_number(handle, &table.leases[0]), None);
            assert_eq!(table.slot(handle).get(handle).unwrap().ticks, 99);
        }
        updater.join().unwrap();
        assert_eq!(done.load(Relaxed), 1);
    });
}

#[test]
fn threads_that_lease_at_once_get_different_slots_and_numbers() {
    model(|| {
        let table = Table::new(3);
        let theirs = table.clone();
        let other = thread::spawn(move || theirs.open(1).unwrap());
        let (ours, other) = (table.open(0).unwrap(), other.join().unwrap());
        assert!(ours.0.index() != other.0.index() && ours.1 != other.1);
    });
}
