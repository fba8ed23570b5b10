//! The instructions in a start and a stop, which show a slower hot path without a timer.

use std::fs;
use std::ops::Range;

use arm_tests::{Launch, Scratch};

use crate::clocks::with_clocksource;

const PAIRS: u64 = 100_000;

/// Counts inside the two functions, slow paths included, and so on the calling thread alone.
/// A figure below `expected` means that a call went uncounted, or that the range can be lowered.
#[track_caller]
fn assert_instructions_for_a_pair(log: &str, expected: Range<u64>) -> Scratch {
    let scratch = Scratch::default();
    // Valgrind emulates `rdtsc`, so the path is the same whichever clock this machine trusts.
    let mut command = with_clocksource(&scratch, "tsc");
    command.args(["valgrind", "--tool=callgrind", "--callgrind-out-file=counts"]);
    command.args(["--toggle-collect=arm_start", "--toggle-collect=arm_stop"]);
    command.arg(scratch.host("hot_path").get_program()).arg(PAIRS.to_string());
    command.env("ARM_LOG", log).succeed();

    let counts = fs::read_to_string(scratch.path("counts")).unwrap();
    let total = counts.lines().find_map(|line| line.strip_prefix("totals: ")).expect(&counts);
    let each = total.parse::<u64>().unwrap() / PAIRS;
    assert!(expected.contains(&each), "{each} instructions for a pair, not {expected:?}");
    scratch
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_recorded_pair_keeps_to_its_instructions() {
    let summary = assert_instructions_for_a_pair("arm.log", 110..135).summary();
    assert_eq!((summary.cell("work", "count"), summary.lost()), (PAIRS, 0));
}

#[test]
#[ignore = "needs Valgrind and root"]
fn a_pair_that_is_switched_off_keeps_to_its_instructions() {
    assert_eq!(assert_instructions_for_a_pair("off", 10..18).list(""), ["clocksource", "counts"]);
}
