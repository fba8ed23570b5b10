//! The instructions in a start and a stop, which show a slower hot path without a timer.

use std::fs;
use std::ops::Range;

use arm_tests::{Launch, Scratch};

use crate::clocks::with_clocksource;

const PAIRS: u64 = 100_000;

/// The caller's instructions for a pair with a call for each of two attributes.
const CALLS_FOR_ATTRIBUTES: Range<u64> = 290..336;

/// What `hot_path WAY` takes for each pair: on its own thread, with its loop, and on the writer's.
fn count(way: &str, setting: (&str, &str), change: &[&str]) -> (Scratch, [u64; 2]) {
    let counts = |pairs: u64| {
        let scratch = Scratch::default();
        scratch.arm_report(&["set", "."]).args(change).succeed();
        // Valgrind emulates `rdtsc`, so the path is the same whichever clock this machine trusts.
        let mut command = with_clocksource(&scratch, "tsc");
        command.args(["valgrind", "--tool=callgrind", "--callgrind-out-file=counts"]);
        command.arg("--separate-threads=yes").arg(scratch.host("hot_path").get_program());
        command.args([way, &pairs.to_string()]).envs([setting]).succeed();
        let totals = ["counts-01", "counts-02"].map(|thread| {
            let text = fs::read_to_string(scratch.path(thread)).unwrap_or_default();
            let total = text.lines().find_map(|line| line.strip_prefix("totals: "));
            total.map_or(0, |total| total.parse::<u64>().unwrap())
        });
        (scratch, totals)
    };
    let ((_, fixed), (scratch, all)) = (counts(0), counts(PAIRS));
    (scratch, [0, 1].map(|thread| (all[thread] - fixed[thread]) / PAIRS))
}

/// A figure below its range means that something went uncounted, or that the range can be lowered.
#[track_caller]
fn assert_recorded(way: &str, slow: &str, caller: Range<u64>, writer: Range<u64>) {
    let (scratch, each) = count(way, ("ARM_SLOW", slow), &[]);
    let summary = scratch.summary();
    assert_eq!((summary.cell("work", "count"), summary.lost()), (PAIRS, 0));
    assert!(caller.contains(&each[0]) && writer.contains(&each[1]), "{each:?}");
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_bare_pair_keeps_to_its_instructions() {
    assert_recorded("bare", "", 130..155, 220..275);
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_pair_with_a_call_for_each_attribute_keeps_to_its_instructions() {
    assert_recorded("attributes", "", CALLS_FOR_ATTRIBUTES, 790..960);
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_thinned_pair_with_attributes_keeps_to_its_instructions() {
    assert_recorded("attributes", "60s", CALLS_FOR_ATTRIBUTES, 680..850);
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_change_in_force_costs_the_caller_nothing() {
    let change = ["--full", "--where", "user=nobody"];
    let (scratch, each) = count("attributes", ("ARM_SLOW", "60s"), &change);
    assert!(fs::read_to_string(scratch.path("arm.log")).unwrap().contains("--where user=nobody"));
    assert!(CALLS_FOR_ATTRIBUTES.contains(&each[0]), "{each:?}");
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_pair_with_registered_keys_keeps_to_its_instructions() {
    assert_recorded("keys", "", 260..315, 650..900);
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_pair_that_is_switched_off_keeps_to_its_instructions() {
    let (scratch, each) = count("bare", ("ARM_LOG", "off"), &[]);
    assert!((20..34).contains(&each[0]) && each[1] == 0, "{each:?}");
    assert!(!scratch.path("arm.log").exists());
}
