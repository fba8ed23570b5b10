//! What each view says.

use insta::assert_snapshot;

use crate::log::Log;
use crate::{CLASSIC, command, json, report, rows, run, saved, text};

#[test]
fn the_default_view_is_the_summary_and_then_the_tree() {
    assert_snapshot!(text(&[], CLASSIC), @r"
    Samba file i/o stats: 2 transactions in 7.00 s, from 2026-12-25 10:38:31.000 UTC

    transaction  count   total    mean     p50     p99     max  per s  throughput
    e2e_read         1  7.00 s  7.00 s  7.00 s  7.00 s  7.00 s  0.143           -
    disk_read        1  997 ms  997 ms  997 ms  997 ms  997 ms  0.143     585 B/s

    where the time went  count   total  of parent    self    mean
    e2e_read                 1  7.00 s          -  6.00 s  7.00 s
    └─ disk_read             1  997 ms      14.2%  997 ms  997 ms
    ");
}

#[test]
fn list_is_the_classic_listing() {
    assert_snapshot!(text(&["list"], CLASSIC), @r#"
    init 0 = "Samba file i/o stats" ""
    getid 1 = 0 "e2e_read" "end-to-end read operation" 0
    getid 2 = 0 "disk_read" "local disk read operation" 0
    "local disk read operation" (2) = 0.997259 sec
    "end-to-end read operation" (1) = 7.000101 sec
    end 0
    "#);
}

#[test]
fn csv_has_nanoseconds_and_leaves_empty_what_was_not_measured() {
    assert_snapshot!(text(&["summary", "--by", "client,pid", "--format", "csv"], CLASSIC), @r"
    application,transaction,client,pid,count,failed,aborted,unfinished,total_ns,self_ns,min_ns,mean_ns,p50_ns,p90_ns,p99_ns,p999_ns,max_ns,per_second,bytes_per_second,bytes,p95_ns
    Samba file i/o stats,e2e_read,10.0.0.7,4711,1,0,0,0,7000101000,6002842000,7000101000,7000101000,7000101000,7000101000,7000101000,7000101000,7000101000,0.14285408169824934,,,7000101000
    Samba file i/o stats,disk_read,10.0.0.7,4711,1,0,0,0,997259000,997259000,997259000,997259000,997259000,997259000,997259000,997259000,997259000,0.14285408169824934,585.1303186360293,4096,997259000
    ");
    assert_snapshot!(text(&["tree", "--format", "csv"], CLASSIC), @r"
    path,count,total_ns,self_ns,wait_ns,application
    e2e_read,1,7000101000,6002842000,,Samba file i/o stats
    e2e_read;disk_read,1,997259000,997259000,,Samba file i/o stats
    ");
}

#[test]
fn export_has_a_row_for_each_transaction_with_inherited_labels() {
    assert_snapshot!(text(&["export", "--to", "csv"], CLASSIC), @r"
    host,run,pid,thread,application,transaction,id,parent_run,parent_id,start_unix_ns,duration_ns,self_ns,status,path,client,bytes
    fs1,9f3c5a7e12d04b68,4711,4711,Samba file i/o stats,e2e_read,1,,,1798195111000010000,7000101000,6002842000,good,e2e_read,10.0.0.7,
    fs1,9f3c5a7e12d04b68,4711,4711,Samba file i/o stats,disk_read,2,9f3c5a7e12d04b68,1,1798195111000020000,997259000,997259000,good,e2e_read;disk_read,10.0.0.7,4096
    ");
}

#[test]
fn an_unfinished_transaction_is_listed_and_has_no_duration() {
    let mut log = Log::new();
    log.start("hung", 1_000, r#"user="ann""#);
    log.leaf("read", 2_000..5_000_001_000, "");
    let log = log.unclosed();
    assert_snapshot!(text(&["unfinished"], &log), @r"
    transaction  started                      open for at least  host   pid  thread  id  user
    hung         2026-12-25 09:00:00.000 UTC             5.00 s  host1    7       7   1  ann

    note: 1 run with no clean end (killed, crashed or still running): the last records may be missing.
    ");
    let summary = json(&["summary"], &log);
    let columns = ["transaction", "count", "unfinished", "total_ns", "p50_ns"];
    assert_eq!(rows(&summary, &columns)[1], "hung 0 1 null null");
    assert_eq!(rows(&json(&["tree"], &log), &["path"]), ["read"]);
}

#[test]
fn a_label_set_at_the_parent_s_stop_reaches_its_children() {
    let mut log = Log::new();
    let request = log.start("request", 0, r#"user="nobody""#);
    log.leaf("disk", 10..20, "");
    log.leaf("disk", 30..35, r#"user="root""#);
    log.record("stop", 100, &format!(r#"{request} 0 user="ann""#));
    let summary = json(&["summary", "--by", "user"], log.close());
    assert_eq!(rows(&summary, &["transaction", "user"]), ["request ann", "disk ann", "disk root"]);
}

#[test]
fn crossing_transactions_get_advice_and_root_follows_it() {
    let mut log = Log::new();
    let (first, second) = (log.start("request", 0, ""), log.start("request", 10, ""));
    log.leaf("request", 20..30, "");
    log.stop(first, 40);
    log.stop(second, 50);
    let log = log.close();
    let tree = text(&["tree"], &log);
    assert!(tree.contains("parent=") && tree.contains("--root request"), "{tree}");
    let rooted = json(&["tree", "--root", "request"], &log);
    assert_eq!(rows(&rooted, &["path", "count"]), ["request 3"]);
    assert_eq!(rooted["notes"], serde_json::json!([]));
}

#[test]
fn a_child_in_another_log_finds_its_parent_in_either_order() {
    let (mut client, mut server) = (Log::of_run(0xa), Log::of_run(0xb));
    client.leaf("call", 5_000..9_000, r#"link=1 user="ann""#);
    // This host's clock is behind, so the child seems to come first.
    server.leaf("serve", 0..100, "parent=000000000000000a:1");
    let logs = [saved(client.close()), saved(server.close())];
    for order in [[0, 1], [1, 0]] {
        let mut tree = command(&["tree", "--by", "user", "--format", "csv"]);
        assert_eq!(
            run(tree.args(order.map(|at| logs[at].path()))).stdout,
            "path,user,count,total_ns,self_ns,wait_ns,application\n\
             call,ann,1,4000,4000,,app\ncall;serve,ann,1,100,100,,app\n"
        );
    }
}

#[test]
fn parents_that_name_each_other_are_still_counted() {
    let mut log = Log::new();
    let (first, second) = (log.start("a", 0, "parent=2"), log.start("b", 1, "parent=1"));
    log.stop(first, 10);
    log.stop(second, 11);
    log.leaf("c", 20..30, "parent=3");
    assert_eq!(
        rows(&json(&["summary"], log.close()), &["transaction", "count"]),
        ["a 1", "b 1", "c 1"]
    );
}

#[test]
fn a_stop_before_its_start_is_flagged_and_never_huge() {
    let mut log = Log::new();
    let number = log.start("read", 500, "");
    log.stop(number, 400);
    let summary = json(&["summary"], log.close());
    assert_eq!(rows(&summary, &["count", "max_ns"]), ["1 0"]);
    assert_eq!(summary["stops_before_start"], 1);
}

#[test]
fn a_wall_clock_step_moves_starts_and_changes_no_duration() {
    let mut log = Log::new();
    let across = log.start("across", 0, "");
    log.record("process", 50, r#"1 0000000000000001 1798185600000000050 "host1" "test""#);
    log.stop(across, 100);
    log.leaf("after", 200..300, "");
    let csv = text(&["export", "--to", "csv"], log.close());
    assert!(csv.contains(",1798189200000000000,100,100,good,across"), "{csv}");
    assert!(csv.contains(",1798185600000000200,100,100,good,after"), "{csv}");
}

#[test]
fn sums_do_not_overflow() {
    let mut log = Log::new();
    (0..3).for_each(|at| _ = log.leaf("read", at..at + 1, &format!("bytes={}", i64::MAX)));
    assert_eq!(rows(&json(&["summary"], log.close()), &["bytes"]), ["27670116110564327421"]);
}

#[test]
fn every_view_shows_losses_skipped_lines_and_an_unclean_end() {
    let mut log = Log::new();
    log.leaf("read", 0..10, "");
    log.record("lost", 20, "41");
    log.record("stop", 30, "77 0");
    log.record("start", 40, "not a number");
    let log = log.unclosed();
    let tables = [&[][..], &["summary"], &["tree"], &["unfinished"], &["tree", "--format", "csv"]];
    for view in tables.into_iter().chain([&["list"][..], &["export", "--to", "csv"]]) {
        let ran = report(view, &log);
        let said = ran.stdout + &ran.stderr;
        for note in
            ["41 transactions lost", "1 line skipped", "no clean end", "1 stop with no start"]
        {
            assert!(said.contains(note), "{view:?} lacks {note:?}:\n{said}");
        }
    }
    let summary = json(&["summary"], &log);
    assert_eq!(
        [&summary["lost"], &summary["skipped_lines"], &summary["rows"][0]["count"]],
        [41, 1, 1]
    );
}

#[test]
fn a_named_start_whose_time_falls_is_back_dated_and_adopts_nothing() {
    let mut log = Log::new();
    log.span("outer", 1000..2000, "", |log| {
        log.span("dated", 100..1300, "parent=none", |log| _ = log.leaf("inner", 1100..1200, ""));
    });
    let mut paths = rows(&json(&["tree"], log.close()), &["path", "self_ns"]);
    paths.sort();
    assert_eq!(paths, ["dated 1200", "outer 900", "outer;inner 100"]);
}
