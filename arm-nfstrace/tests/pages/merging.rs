//! Several CPUs, gaps and odd entries, on pages made here.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};

use arm_nfstrace::pages::{Item, Merge};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::layout;

const MISSED: u64 = 0xffff_ffff_8000_0000;
const COUNT_STORED: u64 = 1 << 30;

fn entry(kind: u32, delta: u32) -> u32 {
    delta << 5 | kind
}

/// The count of missed events, 77, follows the entries whether or not `flags` says so.
fn page(time_ns: u64, flags: u64, words: &[u32]) -> Vec<u8> {
    let mut page = [time_ns, flags | (4 * words.len() as u64)].map(u64::to_le_bytes).concat();
    page.extend(words.iter().chain(&[77]).flat_map(|word| word.to_le_bytes()));
    page.resize(4096, 0);
    page
}

/// A page with a record at each of these times.
fn page_of(flags: u64, times: &[u32]) -> Vec<u8> {
    let deltas = times.iter().zip([0].iter().chain(times)).map(|(time, before)| time - before);
    page(0, flags, &Vec::from_iter(deltas.flat_map(|delta| [entry(1, delta), 0])))
}

fn drain(merge: &mut Merge<impl Read>, horizon_ns: u64) -> Vec<String> {
    let mut seen = Vec::new();
    let drained = merge.drain(horizon_ns, |cpu, time_ns, item| {
        seen.push(match item {
            Item::Record(_) => format!("{cpu}@{time_ns}"),
            Item::Gap { events, until_ns } => {
                format!("{cpu} lost {events:?} {time_ns}..{until_ns}")
            }
        });
        Ok(())
    });
    drained.unwrap();
    seen
}

fn merged(cpus: &[Vec<u8>]) -> Vec<String> {
    drain(&mut Merge::new(layout(), cpus.iter().map(Vec::as_slice)), u64::MAX)
}

#[test]
fn a_gap_stands_where_it_begins_before_other_cpus_events() {
    let lossy = [page_of(0, &[10]), page_of(MISSED | COUNT_STORED, &[40]), page_of(MISSED, &[60])];
    assert_eq!(
        merged(&[lossy.concat(), page_of(0, &[20, 50])]),
        ["0@10", "0 lost Some(77) 10..40", "1@20", "0@40", "0 lost None 40..60", "1@50", "0@60"]
    );
}

#[test]
fn a_damaged_page_is_a_gap() {
    let too_long = page(0, 0, &[entry(1, 10), 0, entry(0, 1), 5000]);
    let pages = [too_long, page_of(0, &[30]), page(0, 5000, &[]), page_of(0, &[50])];
    assert_eq!(
        merged(&[pages.concat()]),
        ["0@10", "0 lost None 10..30", "0@30", "0 lost None 30..50", "0@50"]
    );
}

#[test]
fn long_times_padding_and_long_records_are_followed() {
    let words: [&[u32]; 7] = [
        &[entry(30, 5), 1],
        &[entry(0, 1), 12, 0, 0],
        &[entry(29, 2), 8, 0],
        &[entry(1, 3), 0],
        &[entry(31, 7), 2],
        &[entry(2, 0), 0, 0],
        &[entry(29, 0), entry(1, 1), 0],
    ];
    let times = [100 + (1 << 27) + 6, 100 + (1 << 27) + 11, (2 << 27) + 7];
    assert_eq!(merged(&[page(100, 0, &words.concat())]), times.map(|time| format!("0@{time}")));
}

/// A buffer that the test fills as it goes.
struct Live(Receiver<Vec<u8>>);

impl Read for Live {
    fn read(&mut self, page: &mut [u8]) -> io::Result<usize> {
        self.0.try_recv().map_err(|_| io::ErrorKind::WouldBlock)?.as_slice().read(page)
    }
}

#[test]
fn an_event_past_the_horizon_waits_for_an_idle_cpu() {
    let [(busy, first), (idle, second)] = [mpsc::channel(), mpsc::channel()];
    let mut merge = Merge::new(layout(), [Live(first), Live(second)]);
    busy.send(page_of(0, &[10, 30])).unwrap();
    assert_eq!(drain(&mut merge, 20), ["0@10"]);
    idle.send(page_of(0, &[25])).unwrap();
    assert_eq!(drain(&mut merge, 40), ["1@25", "0@30"]);
    idle.send(page_of(MISSED, &[55])).unwrap();
    assert_eq!(drain(&mut merge, 60), ["1 lost None 40..55", "1@55"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn merging_in_rounds_is_sorting(mut cpus in vec(vec(0..1000u32, 0..40), 1..5), step in 1..400usize) {
        cpus.iter_mut().for_each(|times| times.sort_unstable());
        let pages = |times: &Vec<u32>| times.chunks(7).flat_map(|it| page_of(0, it)).collect();
        let buffers: Vec<Vec<u8>> = cpus.iter().map(pages).collect();
        let mut merge = Merge::new(layout(), buffers.iter().map(Vec::as_slice));
        let seen = Vec::from_iter((0..1400).step_by(step).flat_map(|it| drain(&mut merge, it)));

        let events = cpus.iter().enumerate().flat_map(|(cpu, it)| it.iter().map(move |t| (t, cpu)));
        let mut events = Vec::from_iter(events);
        events.sort_unstable();
        prop_assert_eq!(seen, Vec::from_iter(events.iter().map(|(t, cpu)| format!("{cpu}@{t}"))));
    }
}
