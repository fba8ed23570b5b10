//! Times in the log are `CLOCK_MONOTONIC`, whatever the recorder reads to get them.

use std::fs;
use std::process::Command;

use arm_tests::{Launch, Link, Output, Scratch, c_program};

use crate::{complete_log, scenario};

/// A command that runs its arguments where the kernel seems to use this clocksource.
pub fn with_clocksource(scratch: &Scratch, name: &str) -> Command {
    fs::write(scratch.path("clocksource"), format!("{name}\n")).unwrap();
    let script = "mount --bind clocksource \
                  /sys/devices/system/clocksource/clocksource0/current_clocksource && exec \"$@\"";
    let mut command = scratch.command("unshare");
    command.args(["--mount", "sh", "-c", script, "sh"]);
    command
}

/// Runs a scenario with another clocksource than the TSC.
fn without_tsc(scenario: &str) -> (Scratch, Output) {
    let scratch = Scratch::default();
    let mut command = with_clocksource(&scratch, "hpet");
    let output = command.arg(c_program("tests/c/clocks.c", Link::Shared)).arg(scenario).succeed();
    (scratch, output)
}

#[test]
fn the_first_calls_wait_for_no_calibration() {
    assert_eq!(complete_log("clocks", "first_calls", 2).count("work"), 2);
}

#[test]
fn logged_times_lie_between_the_programs_own_readings() {
    const TOLERANCE_NS: u64 = 50_000;
    let (scratch, output) = scenario("clocks", "bracketed_pairs");
    let log = scratch.log();
    assert_eq!(log.count("work"), 60);
    for (logged, own) in log.only_run().finished.iter().zip(output.numbers().chunks(2)) {
        let times = [own[0] - TOLERANCE_NS, logged.start_ns, logged.stop_ns, own[1] + TOLERANCE_NS];
        assert!(times.is_sorted(), "{logged:?} is outside {own:?}");
    }
}

#[test]
#[ignore = "needs root"]
fn another_clocksource_means_clock_gettime() {
    let (scratch, output) = without_tsc("count_clock_reads");
    assert!(output.numbers()[0] >= 2000, "{output:?}");
    assert_eq!(scratch.log().count("work"), 1000);
}

#[test]
#[ignore = "needs root"]
fn a_clock_that_runs_backwards_is_flagged_and_gives_no_huge_duration() {
    let (scratch, _) = without_tsc("stop_before_start");
    let summary = scratch.summary();
    assert_eq!(summary.cell("work", "count"), 1);
    assert_eq!(summary.cell("work", "max_ns"), 0);
    let report = scratch.arm_report(&["arm.log"]).succeed();
    assert!((report.stdout + &report.stderr).contains("1 stop timed before the start"));
}

#[test]
fn the_report_flags_a_stop_before_its_start() {
    let scratch = Scratch::default();
    let log = r#"process 7 7 1000 1 0123456789abcdef 1798195111000000000 "fs1" "smbd"
init 7 7 1000 1 "host" ""
getid 7 7 1000 1 1 "work" ""
start 7 7 5000 1 1
stop 7 8 4000 1 0
exit 7 7 6000
"#;
    fs::write(scratch.path("arm.log"), log).unwrap();
    assert_eq!(scratch.summary().cell("work", "max_ns"), 0);
    let report = scratch.arm_report(&["arm.log"]).succeed();
    assert!((report.stdout + &report.stderr).contains("before"));
}
