//! `slowest` shows whole trees, however they arrive and however large they are.

use crate::log::Log;
use crate::{json, rows, text};

const MS: u64 = 1_000_000;

fn three_reads() -> String {
    let mut log = Log::new();
    log.span("read", 0..8 * MS, r#"user="ann""#, |log| {
        let disk = log.start("disk", MS, r#"error="EIO""#);
        log.record("stop", 7 * MS, &format!("{disk} 2"));
    });
    log.span("read", 20 * MS..24 * MS, r#"user="bob" wait_ns=12000000"#, |log| {
        log.leaf("disk", 21 * MS..22 * MS, "");
    });
    log.leaf("read", 30 * MS..31 * MS, r#"user="eve""#);
    log.close()
}

#[test]
fn waterfalls_are_ranked_by_wait_plus_duration() {
    insta::assert_snapshot!(text(&["slowest", "-n", "2"], three_reads()), @r"
    The slowest 2 of 3 trees, by queue wait plus duration

    1. 16.0 ms at 2026-12-25 09:00:00.020 UTC, on host1, pid 7: user=bob
    transaction    start  duration     self   queued  timeline
    read            0 ns   4.00 ms  3.00 ms  12.0 ms  ························████████
    └─ disk      1.00 ms   1.00 ms  1.00 ms        -                            ██

    2. 8.00 ms at 2026-12-25 09:00:00.000 UTC, on host1, pid 7: user=ann
    transaction    start  duration     self  timeline
    read            0 ns   8.00 ms  2.00 ms  ████████████████████████████████
    └─ disk      1.00 ms   6.00 ms  6.00 ms      ████████████████████████      failed error=EIO
    ");
}

#[test]
fn filters_choose_the_tops_and_leave_their_trees_whole() {
    let shown = |args: &[&str]| {
        rows(
            &json(&[&["slowest"], args].concat(), three_reads()),
            &["rank", "depth", "path", "user"],
        )
    };
    assert_eq!(shown(&["--transaction", "disk"]), ["1 0 read;disk ann", "2 0 read;disk bob"]);
    assert_eq!(shown(&["--transaction", "read", "-n", "1"]), ["1 0 read bob", "1 1 read;disk bob"]);
    assert_eq!(shown(&["--where", "status=failed"]), ["1 0 read;disk ann"]);
}

#[test]
fn a_child_that_comes_long_after_its_tree_joins_it() {
    let mut log = Log::new();
    let parent = log.leaf("request", 0..9 * MS, "link=1");
    for at in (10..25_000).map(|ms| ms * MS) {
        log.leaf("request", at..at + 1, "link=1");
    }
    log.leaf("write_back", 30_000 * MS..30_001 * MS, &format!("parent={parent}"));
    let report = json(&["slowest", "-n", "1"], log.close());
    assert_eq!(rows(&report, &["path"]), ["request", "request;write_back"]);
}

#[test]
fn many_children_are_folded_and_the_slow_one_among_them_is_not() {
    let mut log = Log::new();
    log.span("scan", 0..100 * MS, "", |log| {
        for at in (0..50_000).map(|us| us * 1_000) {
            log.span("stat", at..at + 500, "", |log| _ = log.leaf("disk", at + 1..at + 101, ""));
        }
        log.leaf("stat", 60 * MS..90 * MS, "");
    });
    let report = json(&["slowest"], log.close());
    let lines = rows(&report, &["transaction", "count", "duration_ns"]);
    assert!(lines.len() < 60, "{lines:?}");
    assert_eq!(
        lines[lines.len() - 3..],
        ["stat 49976 24988000", "disk 49976 4997600", "stat 1 30000000"]
    );
    assert!(report["notes"][0].as_str().unwrap().contains("transactions folded"));
}

#[test]
fn each_line_shows_its_quantities_and_a_fold_their_sums() {
    let mut log = Log::new();
    log.span("find", 0..1_000_000, "bytes=4096 wait_ns=5 blocked_ns=5", |log| {
        log.leaf("disk_list", 0..500_000, r#"entries=50000 file="big" calls=3 backlog_ns=1200"#);
        log.leaf("stat", 500_000..500_001, "");
        (1..100).for_each(|at| _ = log.leaf("stat", 500_000 + at..500_001 + at, "calls=2"));
    });
    let log = log.close();
    let shown = text(&["slowest"], &log);
    let remarks = |name: &str| {
        let line = shown.lines().find(|line| line.contains(name)).unwrap();
        line.rsplit_once("  ").unwrap().1
    };
    assert_eq!(remarks("find"), "bytes=4.10 kB");
    assert_eq!(remarks("disk_list"), "file=big backlog=1.20 µs calls=3 entries=50,000");
    assert_eq!(remarks("stat ×54"), "folded calls=108");
    assert!(text(&["html", "-o", "-"], &log).contains("calls=3 entries=50,000"));
}
