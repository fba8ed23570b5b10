//! Hosts that run short of memory, or that must not be asked for any.

use std::fs;

use arm_tests::{Launch, Scratch, repository, wait_until};

use crate::fifo::StalledLog;
use crate::scenario;

const WAYS_TO_RECORD: [&[(&str, &str)]; 3] = [
    &[],
    &[("ARM_SLOW", "10ms")],
    &[("ARM_SPOOL", "spool"), ("ARM_LOG_MAX", "100K"), ("ARM_LOG_KEEP", "1000")],
];

fn recorded_and_lost(scratch: &Scratch) -> u64 {
    let summary = scratch.table(&["summary", "--strict", "."]);
    summary.sum("count") + summary.lost()
}

#[test]
fn whichever_allocation_fails_first_the_host_lives_and_everything_is_counted() {
    for settings in WAYS_TO_RECORD {
        let scratch = Scratch::default();
        let mut host = scratch.host("memory");
        let output = host.arg("fail_each_allocation").envs(settings.iter().copied()).succeed();
        let started = output.numbers()[0];
        assert!(started > 5000, "{started}");
        assert_eq!(recorded_and_lost(&scratch), started, "{settings:?}");
    }
}

#[test]
fn a_host_at_its_data_limit_lives_and_everything_is_counted() {
    for settings in WAYS_TO_RECORD {
        let scratch = Scratch::default();
        let mut host = scratch.host("memory");
        host.arg("exhaust_the_data_limit").envs(settings.iter().copied()).succeed();
        assert_eq!(recorded_and_lost(&scratch), 150_000, "{settings:?}");
    }
}

#[test]
fn definitions_are_refused_while_there_is_no_memory_and_taken_again_afterwards() {
    let scratch = Scratch::default();
    let output = scratch.host("memory").arg("define_without_end").succeed();
    assert_eq!(output.stderr.matches("lack of memory").count(), 1);
    let log = scratch.log();
    assert_eq!((log.count("work"), log.count("afterwards"), log.lost()), (10, 10, 2));
}

#[test]
fn the_buffer_grows_again_after_a_short_lack_of_memory() {
    let scratch = Scratch::default();
    scratch.host("memory").arg("short_squeeze").succeed();
    let summary = scratch.summary();
    assert_eq!(summary.cell("work", "count") + summary.lost(), 103_000);
    assert_eq!((summary.cell("later", "count"), summary.sum("unfinished")), (500_000, 0));
}

#[test]
fn a_past_backlog_does_not_count_against_the_hosts_data_limit() {
    let scratch = Scratch::default();
    let fifo = StalledLog::new(&scratch);
    let mut host = scratch.host("puppet").env("ARM_LOG", "fifo").launch();
    let status = format!("/proc/{}/status", host.pid());
    let data_kb = || {
        let status = fs::read_to_string(&status).unwrap();
        status
            .split_once("VmData:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    host.ask("pairs 1");
    let before_kb = data_kb();
    host.ask("pairs 300000");
    assert!(data_kb() > before_kb + 10_000);
    let _fifo = fifo.resume();
    wait_until("the memory is given back", || data_kb() < before_kb + 2000);
}

#[test]
fn recording_takes_the_address_space_that_the_manual_states() {
    let manual = fs::read_to_string(repository().join("docs/guarantees.md")).unwrap();
    let stated = manual.split_once(" MB of address space").unwrap().0.rsplit(' ').next().unwrap();
    let stated_kb = stated.parse::<u64>().unwrap() << 10;
    let scratch = Scratch::default();
    let mut host = scratch.command("prlimit");
    host.arg("--stack=8388608").arg(scratch.host("memory").get_program());
    let taken_kb = host.arg("address_space").succeed().numbers();
    assert!((stated_kb * 9 / 10..=stated_kb).contains(&taken_kb[0]), "{taken_kb:?}");
    assert!(taken_kb.len() == 4 && taken_kb[3] < taken_kb[0] + 3 * 3000, "{taken_kb:?}");
}

#[test]
fn a_threads_first_calls_allocate_nothing_so_a_signal_handler_may_make_them() {
    assert_eq!(scenario("memory", "first_calls_in_handlers").0.log().count("work"), 4000);
}
