//! Lost events are counted, and never give a wrong pair.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io;

use arm_log::{Body, parse_line};
use arm_nfstrace::pairing::Outcome;
use arm_nfstrace::text::{self, Survey};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{import, pairing, rows, sample, trace};

/// A finished transaction's name, thread, start, stop and status.
type Pair = (Vec<u8>, u32, u64, u64, u8);

fn pairs(trace: &str) -> (BTreeSet<Pair>, Outcome) {
    let mut log = Vec::new();
    let mut pairing = pairing(None, &mut log);
    let survey = Survey::of(trace.as_bytes(), io::sink()).unwrap();
    text::read(trace.as_bytes(), &survey, |it| pairing.push(it), |_, it| panic!("{it}")).unwrap();
    let outcome = pairing.finish().unwrap();

    let (mut names, mut starts, mut pairs) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    for line in log.split(|&byte| byte == b'\n') {
        let Some(record) = parse_line(line).unwrap() else { continue };
        match record.body {
            Body::GetId { class, name, .. } => _ = names.insert(class, name.escaped()),
            Body::Start { number, class, .. } => {
                starts.insert(number, (names[&class], record.thread, record.time_ns));
            }
            Body::Stop { number, status, .. } => {
                let (name, thread, start_ns) = starts.remove(&number).unwrap();
                pairs.insert((name.to_vec(), thread, start_ns, record.time_ns, status as u8));
            }
            _ => {}
        }
    }
    (pairs, outcome)
}

proptest! {
    #![proptest_config(Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    /// The events are dealt to two CPUs in runs, and the second loses a stretch of its own.
    #[test]
    fn no_loss_gives_a_pair_that_the_whole_trace_lacks(
        run in 1..60usize,
        from in 0..1300usize,
        length in 1..400usize,
    ) {
        let whole = sample("v42-linux-6.12.txt");
        let (mut holed, mut missing) = (String::new(), 0);
        for (at, line) in whole.lines().filter(|line| !line.starts_with('#')).enumerate() {
            let cpu = at / run % 2;
            if cpu == 1 && (from..from + length).contains(&at) {
                missing += 1;
                continue;
            }
            if cpu == 1 && missing > 0 {
                writeln!(holed, "CPU:1 [LOST {} EVENTS]", std::mem::take(&mut missing)).unwrap();
            }
            writeln!(holed, "{}", line.replace("[000]", &format!("[00{cpu}]"))).unwrap();
        }
        if missing > 0 {
            writeln!(holed, "CPU:1 [LOST {missing} EVENTS]").unwrap();
        }
        let ((all, truth), (kept, outcome)) = (pairs(&whole), pairs(&holed));
        prop_assert_eq!(kept.difference(&all).next(), None);
        prop_assert!(outcome.transactions + outcome.lost_transactions >= truth.transactions);
        prop_assert!(kept.len() > 100);
    }
}

#[test]
fn every_sign_of_loss_parts_a_call_from_a_later_return() {
    let signs = [
        ("", "CPU:1 [LOST 5 EVENTS]", 6),
        ("", "CPU:1 [LOST EVENTS]", 2),
        ("", "nfs: CPU:1 [5 EVENTS DROPPED]", 6),
        ("", "CPU:1 [EVENTS DROPPED]", 2),
        ("# entries-in-buffer/entries-written: 4/9   #P:2", "##### CPU 1 buffer started ####", 6),
    ];
    for (header, marker, lost) in signs {
        let script = format!(
            "{header}
            0 cp-7 0 nfs_file_read_in: (0)
            50 cp-7 0 nfs_file_read_out: (0) ret=1
            {marker}
            60 cp-7 1 nfs_file_read_in: (0)
            62 cp-7 1 nfs_file_read_out: (0) ret=2"
        );
        let log = import(&trace(&script), &[]);
        assert_eq!(rows(&log, &["summary"], "count total_ns bytes"), ["1 2000 2"], "{marker}");
        assert_eq!(log.summary().lost(), lost, "{marker}");
    }
}

#[test]
fn a_missed_return_is_lost() {
    let script = "
        0 cp-7 0 nfs_file_read_in: (0)
        50 cp-7 0 nfs_file_read_in: (0)
        53 cp-7 0 nfs_file_read_out: (0) ret=2";
    let summary = import(&trace(script), &[]).summary();
    assert_eq!((summary.cell("nfs.fop.read", "total_ns"), summary.lost()), (3000, 1));
}

#[test]
fn too_many_open_rpcs_are_given_up_and_counted() {
    let begin = |task| format!("cp-7 [000] 1.000000: rpc_task_begin: task:{task:x}@3\n");
    let (_, outcome) = pairs(&(0..100_001).map(begin).collect::<String>());
    assert_eq!(outcome.lost_transactions, 100_001);
    assert_eq!(outcome.notes(), ["times that over 100000 were open, and all given up: 1"]);
}
