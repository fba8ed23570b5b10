use std::collections::HashSet;

use std::sync::atomic::Ordering::Relaxed;

use arm_log::limits::STRING_BYTES;
use arm_log::packed::{self, Attrs};
use arm_log::write::Spell;

use super::attribute::Attribute;
use super::event::{Draft, Header, Kind, PLAIN_WORDS};
use super::handles::{BLOCK_SLOTS, Handle, Lease, Lessor, SLOTS, Slot};
use super::merge::{Merge, Source};
use super::pool::{PAGE_WORDS, Pool, Segment};
use super::ring::Ring;
use crate::os::atomic::AtomicU64;

fn zeros<T: Default>(length: usize) -> Vec<T> {
    (0..length).map(|_| T::default()).collect()
}

fn attribute_text(attributes: &[Attribute<'_>]) -> String {
    let mut draft = Draft { attributes, at_ns: Some(7), ..Draft::new(Kind::Stop, 0) };
    let words: Vec<AtomicU64> = zeros(draft.fit());
    draft.encode(1, 2, &words);
    let (mut attrs, mut text) = (Vec::new(), Vec::new());
    attrs.extend(words[PLAIN_WORDS + 1..].iter().map(|word| word.load(Relaxed).to_le_bytes()));
    if Header(words[0].load(Relaxed)).has(Header::CUT) {
        packed::push(packed::CUT_KEY, packed::Value::Quantity(1), &mut attrs);
    }
    Attrs(&attrs).spell(&mut text);
    String::from_utf8(text).unwrap()
}

#[test]
fn attributes_of_every_length_survive_the_ring() {
    for length in 1..20 {
        let word = &"abcdefghijklmnopqrstuvwxyz"[..length];
        let (bytes, shorter) = (word.as_bytes(), &word[1..]);
        let attributes = [Attribute::Label(bytes, &bytes[1..]), Attribute::Quantity(bytes, -5)];
        assert_eq!(attribute_text(&attributes), format!(" {word}=\"{shorter}\" {word}=-5"));
    }
}

#[test]
fn what_is_past_a_limit_is_cut_and_marked() {
    let long = vec![b'x'; STRING_BYTES + 1];
    let whole = format!(" k=\"{}\"", "x".repeat(STRING_BYTES));
    assert_eq!(attribute_text(&[Attribute::Label(b"k", &long[1..])]), whole);
    assert_eq!(attribute_text(&[Attribute::Label(b"k", &long)]), format!("{whole} arm.cut=1"));
    let too_many = [Attribute::Label(b"k", &long[1..]); 9];
    assert_eq!(attribute_text(&too_many), whole.repeat(7) + " arm.cut=1");
}

#[test]
fn the_pool_gives_the_lowest_pages_that_fit_below_the_ceiling() {
    let pool = Pool::new(2).unwrap();
    let first = [1, 2, 1].map(|pages| pool.take(pages, 128).unwrap());
    assert_eq!(first.map(|segment| segment.page), [1, 2, 4]);
    pool.give_back(first[1]);
    assert_eq!(pool.take(3, 7), None);
    assert_eq!(pool.take(3, 8), Some(Segment { page: 5, pages: 3 }));
    assert_eq!(pool.take(60, 128), Some(Segment { page: 64, pages: 60 }));
    let mut free = Vec::new();
    pool.with_free(0, |segment| free.push((segment.page, segment.pages, pool.take(1, 64))));
    assert_eq!(free, [(2, 2, None), (8, 56, None)]);
    assert_eq!(pool.take(2, 64), Some(first[1]));
}

#[test]
fn a_full_pool_gives_pages_past_the_ceiling_and_those_that_come_back() {
    let pool = Pool::new(1).unwrap();
    let only = pool.take(1, 2).unwrap();
    assert_eq!([pool.take(1, 2), pool.take(1, 2)], [None, None]);
    assert_eq!(pool.take(1, 3), Some(Segment { page: 2, pages: 1 }));
    pool.give_back(only);
    assert_eq!(pool.take(1, 2), Some(only));
    pool.with_free(0, |_| assert_eq!(pool.take(1, 64), None));
    assert_eq!(pool.take(1, 64), Some(Segment { page: 3, pages: 1 }));
}

/// Rings that hold records with these timestamps.
fn rings(timestamps: &[&[u64]]) -> (Vec<AtomicU64>, Merge) {
    let (words, pool, mut merge) = (zeros(8 * PAGE_WORDS), Pool::new(1).unwrap(), Merge::default());
    for &timestamps in timestamps {
        let ring = Ring::default();
        ring.extend(&words, pool.take(1, 8).unwrap());
        for &ticks in timestamps {
            let at = ring.room_in_segment(3).unwrap();
            Draft::new(Kind::Start, 1).encode(ticks, 1, &words[at..at + 3]);
            ring.publish(at + 3);
        }
        let mut source = Source::default();
        source.reader.snapshot = ring.snapshot();
        merge.sources.push(source);
    }
    (words, merge)
}

fn pass(words: &[AtomicU64], merge: &mut Merge, cutoff: u64) -> Vec<u64> {
    merge.begin(words, cutoff);
    std::iter::from_fn(|| merge.next(words).map(|(event, _)| event.ticks)).collect()
}

#[test]
fn rings_merge_by_time_up_to_the_cutoff() {
    let (words, mut merge) = rings(&[&[1, 4, 5, 9], &[], &[2, 3, 6, 8]]);
    assert_eq!(pass(&words, &mut merge, 6), [1, 2, 3, 4, 5, 6]);
    assert!(merge.holds_back());
    assert_eq!(pass(&words, &mut merge, 20), [8, 9]);
    assert!(!merge.holds_back());
}

#[test]
fn a_counter_that_went_back_delays_records_by_one_pass_and_keeps_their_order() {
    let (words, mut merge) = rings(&[&[1_000_000, 1, 2]]);
    assert_eq!(pass(&words, &mut merge, 5), []);
    assert_eq!(pass(&words, &mut merge, 6), [1_000_000, 1, 2]);
}

struct Table(Vec<Slot>, Lessor);

impl Table {
    fn new(slots: usize, origin: usize) -> Self {
        Self(zeros(slots), Lessor::new(slots, origin))
    }

    fn open(&self, lease: &Lease) -> Option<(Handle, u64)> {
        let (slot, handle) = self.1.find(lease, &self.0, |_| true)?;
        let number = lease.next_number();
        lease.open(slot, handle, number, 0, 0);
        Some((handle, number))
    }

    fn close(&self, handle: Handle) -> bool {
        let slot = &self.0[handle.index()];
        slot.get(handle).inspect(|_| slot.close(handle)).is_some()
    }
}

fn lease(owner: usize) -> Lease {
    let lease = Lease::default();
    lease.set_owner(owner);
    lease
}

#[test]
fn one_thread_counts_from_one_and_a_stale_handle_stays_invalid_for_long() {
    let (table, lease) = (Table::new(1024, 0), lease(0));
    let (stale, _) = table.open(&lease).unwrap();
    assert!(table.close(stale));
    for expected in 2..100_000 {
        let (handle, number) = table.open(&lease).unwrap();
        assert!(handle.0 as i32 > 0 && handle != Handle::UNRECORDED);
        assert_eq!((number, table.close(stale), table.close(handle)), (expected, false, true));
    }
}

#[test]
fn forgotten_transactions_do_not_use_up_the_table_before_half_of_it_is_open() {
    let (table, leases) = (Table::new(1 << 14, 0), [lease(0), lease(1)]);
    let (mut forgotten, mut numbers) = (Vec::new(), HashSet::new());
    for round in 0.. {
        let Some((handle, number)) = table.open(&leases[round % 2]) else { break };
        assert!(numbers.insert(number));
        if round % 5 == 0 { forgotten.push(handle) } else { assert!(table.close(handle)) }
    }
    assert!(forgotten.len() > (1 << 13) - 3 * BLOCK_SLOTS, "{}", forgotten.len());
    assert!(forgotten.into_iter().all(|handle| table.close(handle)));
    assert!(table.open(&leases[0]).is_some());
}

#[test]
fn a_childs_handles_are_not_its_parents() {
    let opened = |table: &Table| {
        let lease = lease(0);
        (0..500).map(|_| table.open(&lease).unwrap().0.0).collect::<HashSet<_>>()
    };
    let parent = Table::new(SLOTS / 64, 250);
    let inherited = opened(&parent);
    assert!(inherited.is_disjoint(&opened(&Table::new(SLOTS / 64, parent.1.next_origin()))));
}
