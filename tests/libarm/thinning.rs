//! `ARM_SLOW`: whole trees where something was slow, and exact totals for the rest.

use std::collections::BTreeSet;
use std::fs;

use arm_tests::{Launch, Output, Scratch, release, wait_until};

fn record(slow: &str, commands: &[&str]) -> Scratch {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").env("ARM_SLOW", slow).launch();
    commands.iter().for_each(|command| host.tell(command));
    assert_eq!(host.succeed().stderr, "");
    scratch
}

#[test]
fn three_slow_trees_among_300_000_fast_ones_make_a_small_exact_log() {
    // The threshold is high, so that a busy machine makes no fast tree slow.
    let scratch = record("500ms", &["fast_trees 100000", "slow_tree 550"].repeat(3));
    let bytes = fs::metadata(scratch.path("arm.log")).unwrap().len();
    assert!(bytes < 50_000, "{bytes} bytes");

    let log = scratch.log();
    log.assert_complete(1);
    assert!(log.only_run().thinned);
    assert_eq!((log.count("outer"), log.count("inner")), (3, 3));
    assert!(log.only_run().finished.iter().all(|one| one.stop_ns - one.start_ns > 500_000_000));

    let tree = scratch.table(&["tree", "--strict", "arm.log"]);
    assert_eq!(
        (tree.cell("outer", "count"), tree.cell("outer;inner", "count")),
        (300_003, 300_003)
    );
    assert_eq!(
        tree.cell("outer", "total_ns"),
        tree.cell("outer", "self_ns") + tree.cell("outer;inner", "total_ns")
    );
}

#[test]
fn a_thinned_log_has_the_counts_of_a_full_one() {
    let commands = [
        "fast_trees 5000",
        "hold 40",
        "pairs 700",
        "slow_tree 60",
        "release",
        "failed_trees 3000",
        "pairs_in_child 200",
        "hold 2",
    ];
    let [full, thinned] = ["", "50ms"].map(|slow| record(slow, &commands));
    let size = |scratch: &Scratch| fs::metadata(scratch.path("arm.log")).unwrap().len();
    assert!(size(&thinned) < size(&full) / 2);

    for (view, columns) in [
        ("summary", &["transaction", "count", "failed", "aborted", "unfinished"][..]),
        ("tree", &["path", "count"]),
    ] {
        let [full, thinned] = [&full, &thinned].map(|scratch| {
            let table = scratch.table(&[view, "--strict", "arm.log"]);
            let cells = |row: &serde_json::Value| {
                columns.iter().map(|column| row[column].to_string()).collect::<Vec<_>>()
            };
            table.rows().iter().map(cells).collect::<BTreeSet<_>>()
        });
        assert!(full.len() >= 4);
        assert_eq!(thinned, full);
    }
}

#[test]
fn a_thinned_log_has_the_times_of_a_full_one() {
    let [full, thinned] = ["", "500ms"].map(|slow| {
        let scratch = Scratch::default();
        let mut host = scratch.command(release("rust-puppet")).env("ARM_SLOW", slow).launch();
        host.tell("dated_trees 5000");
        host.succeed();
        scratch
    });
    assert!((5..500).contains(&thinned.log().count("request")));
    for view in ["summary", "tree"] {
        let [full, thinned] = [&full, &thinned].map(|scratch| {
            let table = scratch.table(&[view, "--strict", "--by", "user", "arm.log"]);
            let mut rows = table.rows().to_vec();
            for row in &mut rows {
                row.as_object_mut().unwrap().retain(|column, _| !column.ends_with("per_second"));
            }
            rows
        });
        assert_eq!(full.len(), 4);
        assert_eq!(thinned, full);
    }
}

#[test]
fn a_backup_jobs_million_fast_reads_still_show_under_its_user() {
    let scratch = Scratch::default();
    let settings = [("ARM_SLOW", "60s"), ("ARM_OVERFLOW", "wait")];
    let mut host = scratch.command(release("rust-puppet")).envs(settings).launch();
    host.tell("reads 1000000 backup");
    host.tell("reads 7 alice");
    host.succeed();
    assert_eq!(scratch.log().count("inner"), 0);

    let summary = scratch.table(&["summary", "--strict", "--by", "user", "arm.log"]);
    for (user, reads) in [("backup", 1_000_000), ("alice", 7)] {
        let mut rows = summary.rows().iter();
        let row = rows.find(|row| row["user"] == user && row["transaction"] == "inner").unwrap();
        assert_eq!(
            (row["count"].as_u64(), row["bytes"].as_u64()),
            (Some(reads), Some(reads * 4096))
        );
    }
}

#[test]
fn each_class_may_have_its_own_threshold() {
    for (slow, trees_kept) in [
        ("inner=5ms,*=never", 1),
        ("outer=5ms,*=60s", 1),
        ("inner=60s,outer=never,*=5ms", 0),
        ("work=never,*=5ms", 1),
    ] {
        let scratch = record(slow, &["slow_tree 20"]);
        let log = scratch.log();
        assert_eq!((log.count("outer"), log.count("inner")), (trees_kept, trees_kept), "{slow}");
        assert_eq!(scratch.summary().sum("count"), 2, "{slow}");
    }
}

#[test]
fn a_fast_tree_that_failed_is_kept_whole() {
    let log = record("60s", &["fast_trees 100", "failed_trees 1"]).log();
    assert_eq!((log.count("outer"), log.count("inner")), (1, 1));
}

#[test]
fn a_start_is_written_once_it_has_been_open_past_its_threshold() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").env("ARM_SLOW", "500ms").launch();
    host.ask("hold 1");
    wait_until("the start is in the log", || {
        scratch.log().runs.values().any(|run| run.open.len() == 1)
    });
    host.ask("release");
    host.succeed();
    assert_eq!(scratch.summary().cell("held", "count"), 1);
}

fn run(scenario: &str, slow: &str) -> (Scratch, Output) {
    let scratch = Scratch::default();
    let settings = [("ARM_SLOW", slow), ("ARM_OVERFLOW", "wait"), ("ARM_BUFFER", "1M")];
    let output = scratch.host("thinned").arg(scenario).envs(settings).succeed();
    (scratch, output)
}

#[test]
fn one_slow_transaction_keeps_none_of_the_linked_ones_around_it() {
    let (scratch, _) = run("all_linked", "slow=500ms,fast=60s");
    assert_eq!((scratch.log().count("slow"), scratch.log().count("fast")), (1, 0));
    assert_eq!(scratch.summary().cell("fast", "count"), 1999);
}

#[test]
fn a_time_in_the_future_does_not_stop_the_clock_that_refills_the_budget() {
    let log = run("after_one_from_the_future", "0ns").0.log();
    assert_eq!(log.count("slow"), 10);
}

#[test]
fn a_long_wait_in_a_queue_makes_a_quick_transaction_slow() {
    let (scratch, _) = run("queued", "1900ms");
    assert_eq!(["work", "outer", "inner"].map(|class| scratch.log().count(class)), [1, 1, 1]);
    assert_eq!(scratch.summary().cell("work", "count"), 201);
}

#[test]
fn unbounded_keys_and_labels_take_bounded_memory_and_change_no_count() {
    let (scratch, output) = run("unbounded", "60s");
    assert!(output.numbers()[0] < 25_000, "{} kB", output.stdout);
    let table = scratch.table(&["summary", "--by", "user", "arm.log"]);
    let figures =
        |row: &serde_json::Value| format!("{} {} {}", row["user"], row["count"], row["bytes"]);
    let rows: BTreeSet<_> = table.rows().iter().map(figures).collect();
    assert_eq!(rows, [r#""ann" 200000 2000000"#.into(), r#""bob" 100000 1000000"#.into()].into());
}

#[test]
fn totals_come_at_the_interval_that_the_log_states() {
    let scratch = Scratch::default();
    let settings = [("ARM_SLOW", "60s"), ("ARM_INTERVAL", "0.05s")];
    let mut host = scratch.host("puppet").envs(settings).launch();
    let log = || fs::read_to_string(scratch.path("arm.log")).unwrap_or_default();
    // With the default, these would take at least 30 seconds.
    for written in 1..=4 {
        host.ask("pairs 1");
        wait_until("the totals are in the log", || log().matches("\ntotals ").count() == written);
    }
    host.succeed();
    assert!(log().lines().next().unwrap().ends_with(" thinned=1 interval=50ms"), "{}", log());
}
