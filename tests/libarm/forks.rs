//! Hosts that fork.

use std::collections::BTreeSet;

use arm_tests::{Launch, Link, Scratch, c_program};

use crate::{complete_log, scenario};

#[test]
fn parent_and_child_each_record_once_under_their_own_run() {
    for link in [Link::Shared, Link::Static] {
        let scratch = Scratch::default();
        let mut host = scratch.command(c_program("tests/c/forks.c", link));
        let host = host.arg("parent_and_child").launch();
        let parent = host.pid();
        host.succeed();

        let log = scratch.log();
        log.assert_complete(2);
        for run in log.runs.values() {
            let counts = ["before", "after", "child", "new_in_child"].map(|name| run.count(name));
            assert_eq!(counts, if run.pid == parent { [100, 10, 0, 0] } else { [0, 0, 20, 3] });
        }
    }
}

#[test]
fn a_child_writes_its_records_while_it_runs() {
    assert_eq!(scenario("forks", "child_never_exits").0.log().count("child"), 1);
}

#[test]
fn a_thousand_forks_while_other_threads_record() {
    let (scratch, output) = scenario("forks", "fork_while_recording");
    let log = scratch.log();
    log.assert_complete(1001);
    assert_eq!((log.count("child"), log.count("background")), (1000, output.numbers()[0]));
}

#[test]
fn a_signal_handler_may_fork_in_the_middle_of_a_call() {
    for spool in ["", "spool"] {
        let scratch = Scratch::default();
        let host = scratch.host("interrupted").arg("300").env("ARM_SPOOL", spool).launch();
        let (parent, output) = (host.pid(), host.succeed());
        let log = scratch.log();
        let run = log.runs.values().find(|run| run.pid == parent).unwrap();
        assert_eq!((run.count("work"), log.count("child")), (output.numbers()[0], 300 * 200));
    }
}

#[test]
fn a_daemon_exits_cleanly_with_a_full_log() {
    let log = scenario("forks", "daemonize").0.log();
    let daemon = log.runs.values().find(|run| run.exited).expect("no clean exit");
    assert_eq!((daemon.count("work"), log.count("work"), log.lost()), (1000, 1000, 0));
}

/// The distinct pairs of run and id in the CSV export.
fn exported_ids(scratch: &Scratch) -> usize {
    let csv = scratch.arm_report(&["export", "--to", "csv", "arm.log"]).succeed().stdout;
    let mut rows = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().unwrap();
    let [run, id] = ["run", "id"].map(|name| header.iter().position(|&key| key == name).unwrap());
    rows.map(|row| (row[run], row[id])).collect::<BTreeSet<_>>().len()
}

#[test]
fn a_hundred_children_have_their_own_runs_and_ids() {
    let (scratch, _) = scenario("forks", "hundred_children");
    scratch.log().assert_complete(101);
    assert_eq!(exported_ids(&scratch), 301);
}

#[test]
#[ignore = "needs root"]
fn processes_with_the_same_pid_have_their_own_runs_and_ids() {
    let (scratch, _) = scenario("forks", "reused_pid");
    let log = scratch.log();
    let counts = log.runs.values().filter(|run| run.pid == 1).map(|run| run.count("work"));
    assert_eq!(counts.filter(|&count| count > 0).collect::<Vec<_>>(), [5, 5, 5]);
    assert_eq!(exported_ids(&scratch), 15);
}

#[test]
fn an_inherited_handle_is_an_error_in_the_child_only() {
    let log = complete_log("forks", "inherited_handle", 2);
    assert_eq!((log.count("parent"), log.count("child")), (1, 1000));
    assert!(log.runs.values().all(|run| run.updates == 0));
}

#[test]
fn a_child_that_changes_directory_keeps_the_log() {
    let (scratch, _) = scenario("forks", "child_changes_directory");
    assert_eq!(scratch.log().count("work"), 5);
    assert_eq!(scratch.list("elsewhere"), [""; 0]);
}

#[test]
fn the_program_after_an_exec_holds_none_of_our_descriptors() {
    let (_, unmeasured) = scenario("hosts", "list_descriptors_after_exec");
    let (_, measured) = scenario("hosts", "record_then_exec");
    assert_eq!(measured.numbers(), unmeasured.numbers());
}

#[test]
fn the_hosts_fork_handlers_may_call_us_and_wait_for_threads_that_do() {
    for link in [Link::Shared, Link::Static] {
        for (name, class, count) in [
            ("handlers_define_classes", "defined_in_handler", 1),
            ("fork_waits_for_a_defining_thread", "under_lock", 1),
            ("child_handler_records", "in_handler", 3),
        ] {
            let scratch = Scratch::default();
            scratch.command(c_program("tests/c/forks.c", link)).arg(name).succeed();
            let log = scratch.log();
            log.assert_complete(2);
            assert_eq!(log.count(class), count, "{name}");
        }
    }
}

#[test]
fn starts_in_a_child_handler_that_runs_before_ours_count_as_lost() {
    let scratch = Scratch::default();
    scratch.host("forks").arg("handlers_older_than_the_library").succeed();
    let log = scratch.log();
    assert_eq!((log.count("work"), log.count("in_handler"), log.lost()), (2, 0, 3));
}
