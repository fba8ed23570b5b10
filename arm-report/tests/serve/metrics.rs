//! What `/metrics` says.

use std::fs;

use arm_log::totals::{Place, Totals};
use arm_log::{Attrs, Status, Tally};

use crate::log::Log;
use crate::scrape::{BUCKET, COUNT, Page, SUM, serve};
use crate::{MS, SHORT, Server, ask, requests};

const NONE: [&str; 0] = [];
const IN_FLIGHT: &str = "arm_transactions_in_flight";
const OLDEST: &str = "arm_transaction_oldest_open_age_seconds";
const QUANTITY: &str = "arm_transaction_quantity_total";

fn page(log: &str, args: &[&str]) -> Page {
    let server = serve(log, args);
    Page::at(server.address)
}

fn up_to<'a>(page: &'a Page, bound: &str) -> &'a str {
    page.values(BUCKET, &format!("le=\"{bound}\""))[0]
}

#[test]
fn a_bucket_holds_its_bound_and_not_a_nanosecond_more() {
    let mut log = Log::new();
    for (at, ns) in (0..).zip([0, 1000, 1001, 2500, MS, MS + 1, 100_000 * MS + 1]) {
        log.leaf("read", at * 2 * MS..at * 2 * MS + ns, "");
    }
    let page = page(&log.close(), &[]);
    let bounds = ["0.000001", "0.0000025", "0.0005", "0.001", "0.0025", "100", "+Inf"];
    assert_eq!(bounds.map(|it| up_to(&page, it)), ["2", "4", "4", "5", "6", "6", "7"]);
    assert_eq!(page.values(COUNT, r#"{application="app",transaction="read","#), ["7"]);
    assert_eq!(page.values(SUM, ""), ["100.002004503"]);
}

#[test]
fn totals_count_like_the_transactions_that_they_stand_for() {
    let mut tally = Tally::default();
    for (ns, status) in [(990, Status::Good), (1010, Status::Failed), (MS, Status::Aborted)] {
        tally.record(ns, ns, status);
    }
    let (place, attrs) = (Place::Root, Attrs::from_text(b" user=\"ann\" bytes=30"));
    let totals = Totals { first_start_ns: 0, last_stop_ns: MS, path: vec![1], tally, place, attrs };
    let mut log = Log::new();
    log.leaf("read", 0..20 * MS, "user=\"ann\" bytes=12");
    log.record("totals", 20 * MS, str::from_utf8(&totals.encode(&mut vec![]).text()[1..]).unwrap());
    let page = page(&log.close(), &["--by", "user"]);
    assert_eq!(["0.000001", "0.0000025", "0.001"].map(|it| up_to(&page, it)), ["1", "2", "3"]);
    assert_eq!(page.values(COUNT, "user=\"ann\""), ["4"]);
    assert_eq!(page.values(SUM, ""), ["0.021002"]);
    assert_eq!(page.values("arm_transactions_failed_total", ""), ["1"]);
    assert_eq!(page.values("arm_transactions_aborted_total", ""), ["1"]);
    assert_eq!(page.values(QUANTITY, "quantity=\"bytes\""), ["42"]);
}

#[test]
fn routine_errors_are_failures_but_no_unexpected_ones() {
    let mut log = Log::new();
    for error in ["NT_STATUS_OBJECT_NAME_NOT_FOUND", "NFS3ERR_NOENT", "NT_STATUS_DISK_FULL", ""] {
        let number = log.start("open", 0, "");
        log.record("stop", 5, &format!("{number} 2 error=\"{error}\""));
    }
    for error in ["NT_STATUS_OBJECT_NAME_NOT_FOUND", "EIO"] {
        log.record("totals", 9, &format!("6 7 1 10 10 0 10 10 1 1 1:10 error=\"{error}\""));
    }
    let page = page(&log.close(), &[]);
    assert_eq!(page.values("arm_transactions_failed_total", ""), ["24"]);
    assert_eq!(page.values("arm_transactions_failed_unexpectedly_total", ""), ["12"]);
}

#[test]
fn outcomes_quantities_and_losses_are_counted() {
    let mut log = Log::new();
    for (status, attrs) in [(0, "delta=10"), (1, "delta=-25"), (2, "delta=1"), (2, ""), (3, "")] {
        let number = log.start("resize", 0, "");
        log.record("stop", 5, &format!("{number} {status} {attrs}"));
    }
    log.start("resize", 6, "delta=1000");
    log.record("lost", 7, "9");
    log.record("paused", 7, "4");
    log.record("stop", 8, "77 0");
    log.record("stop", 8, "nonsense");
    let page = page(&log.close(), &[]);
    for (name, value) in [
        (COUNT, "5"),
        ("arm_transactions_failed_total", "2"),
        ("arm_transactions_aborted_total", "1"),
        ("arm_transactions_unfinished_total", "1"),
        (IN_FLIGHT, "0"),
        (QUANTITY, "11"),
        ("arm_transaction_quantity_negative_total", "25"),
        ("arm_transactions_lost_total", "9"),
        ("arm_transactions_paused_total", "4"),
        ("arm_log_stops_without_start_total", "1"),
        ("arm_log_skipped_lines_total", "1"),
    ] {
        assert_eq!(page.values(name, ""), [value], "{name}");
    }
}

#[test]
fn what_was_not_measured_is_absent() {
    let server = Server::start(&[], &["arm.log", "--metrics", "127.0.0.1:0"]);
    let page = Page::at(server.address);
    assert_eq!(page.values("arm_log_last_record_age_seconds", ""), NONE);
    assert_eq!(page.values("arm_logs_unavailable", "missing"), ["1"]);

    let mut log = Log::new();
    log.leaf("read", 0..5, "");
    fs::write(server.folder.path().join("arm.log"), log.close()).unwrap();
    let page = Page::at(server.address);
    assert_eq!(page.values("arm_log_last_record_age_seconds", "").len(), 1);
    assert_eq!(page.total("arm_logs_unavailable"), 0.0);
    assert_eq!([page.values(OLDEST, ""), page.values(QUANTITY, "")], [NONE; 2]);
}

#[test]
fn a_log_that_cannot_be_read_shows_until_it_can() {
    let server = Server::start(&[], &[".", "--metrics", "127.0.0.1:0"]);
    let (path, log) = (server.folder.path().join("arm.log"), requests().close());
    fs::write(&path, log.replacen(" 0 1 ", " 0 99 ", 1)).unwrap();
    assert_eq!(Page::at(server.address).values("arm_logs_unavailable", "unreadable"), ["1"]);
    fs::write(&path, log).unwrap();
    assert_eq!(Page::at(server.address).values("arm_logs_unavailable", "unreadable"), ["0"]);
}

#[test]
fn children_of_a_parent_that_stays_open_are_counted_with_its_labels() {
    let mut log = Log::new();
    log.start("session", 0, "user=\"ann\"");
    let before = log.clone().unclosed();
    let server = serve(&before, &["--by", "user"]);
    assert_eq!(Page::at(server.address).values(IN_FLIGHT, "user=\"ann\""), ["1"]);

    log.leaf("read", MS..2 * MS, "");
    log.start("session", 60_000 * MS, "user=\"ann\"");
    server.append(&log.unclosed()[before.len()..]);
    let page = Page::once(server.address, COUNT, 1.0);
    assert_eq!(page.values(COUNT, r#"transaction="read",user="ann""#), ["1"]);
    assert_eq!(page.values(IN_FLIGHT, "session"), ["2"]);
    let since_first_start = page.total(OLDEST) - page.total("arm_log_last_record_age_seconds");
    assert!(page.total(OLDEST) >= 60.0 && since_first_start <= 60.001, "{}", page.0);
}

#[test]
fn filters_apply_to_what_is_in_flight() {
    let mut log = Log::new();
    log.start("watch", 0, "");
    log.start("read", 1, "");
    let page = page(&log.unclosed(), &["--transaction", "read"]);
    assert_eq!(page.values(IN_FLIGHT, ""), ["1"]);
    assert!(!page.0.contains("watch"));
}

#[test]
fn counters_with_a_backlog_never_go_on_in_the_series_of_an_earlier_start() {
    let log = requests().close();
    let counters = |page: &Page| -> Vec<String> {
        let series = page.0.lines().filter_map(|line| Some(line.rsplit_once(' ')?.0));
        let is_counter = |it: &&str| it.contains("_total") || it.contains("duration_seconds_");
        series.filter(|it| !it.starts_with('#')).filter(is_counter).map(String::from).collect()
    };
    let (first, second) = (counters(&page(&log, &[])), counters(&page(&log, &[])));
    assert!(first.len() > 90 && first.iter().all(|series| !second.contains(series)), "{first:?}");

    let server = serve(&log, &["--from-end"]);
    server.append("start 7 7 20000000 9 1\nstop 7 7 21000000 9 0\n");
    let page = Page::at(server.address);
    assert_eq!(page.values(COUNT, r#"{application="app",transaction="nfsd.v4.compound"}"#), ["1"]);
    assert!(!page.0.contains("serving_since"));
}

#[test]
fn rotation_truncation_and_new_files_count_nothing_twice() {
    let one_read = |run| {
        let mut log = Log::of_run(run);
        log.leaf("read", 0..MS, "");
        log.close()
    };
    let server = Server::start(&[("arm.log", &one_read(1))], &[".", "--metrics", "127.0.0.1:0"]);
    let path = |name| server.folder.path().join(name);
    let reads = || Page::at(server.address).total(COUNT);
    assert_eq!(reads(), 1.0);
    fs::rename(path("arm.log"), path("arm.log.1")).unwrap();
    fs::write(path("arm.log"), one_read(2)).unwrap();
    assert_eq!(reads(), 2.0);
    fs::copy(path("arm.log"), path("arm.log-20261225")).unwrap();
    fs::write(path("arm.log"), one_read(3)).unwrap();
    fs::write(path("new.log"), one_read(4)).unwrap();
    assert_eq!(reads(), 4.0);
    assert_eq!(Page::at(server.address).total("arm_log_gaps_total"), 0.0);
}

#[test]
fn one_process_serves_both_protocols() {
    let mut server = Server::of(&requests().close(), &["--metrics", "127.0.0.1:0", "--by=client"]);
    let metrics = server.process.read_address();
    assert_eq!(Page::at(metrics).values(COUNT, "nfsd.v3.read\",client=\"a\""), ["1"]);
    assert_eq!(ask(server.address, "version=4\n"), SHORT);
}

#[test]
fn a_blind_spot_is_a_gauge_and_no_loss() {
    let mut log = Log::new();
    log.record("blind", 0, r#""the \"ceph\" back end""#);
    let page = page(&log.close(), &[]);
    let labels = r#"{program="test",what="the \"ceph\" back end"}"#;
    assert_eq!(page.values("arm_blind_spot", labels), ["1"]);
    assert_eq!(page.values("arm_transactions_lost_total", ""), ["0"]);
}
