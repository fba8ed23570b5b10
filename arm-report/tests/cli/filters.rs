//! `--since`, `--until`, `--where` and `--transaction`.

use crate::log::Log;
use crate::{CLASSIC, json, report, rows, text};

const MINUTE: u64 = 60_000_000_000;

/// A request with a disk read inside, each minute from 09:00 UTC, for ann, bob and cy in turn.
fn six_minutes() -> String {
    let mut log = Log::new();
    for (minute, user) in (0..6).zip(["ann", "bob", "cy"].iter().cycle()) {
        let at = minute * MINUTE;
        log.span("request", at..at + 100, &format!("user=\"{user}\""), |log| {
            log.leaf("disk_read", at + 10..at + 40, "");
        });
    }
    log.close()
}

fn counts(filters: &[&str]) -> Vec<String> {
    rows(&json(&[&["summary"], filters].concat(), six_minutes()), &["transaction", "count"])
}

#[test]
fn a_window_includes_its_start_and_sets_the_rate() {
    let window =
        ["summary", "--since", "2026-12-25 10:01+01:00", "--until", "2026-12-25T09:03:00Z"];
    let summary = json(&window, six_minutes());
    assert_eq!(rows(&summary, &["count"]), ["2", "2"]);
    assert_eq!(summary["rows"][0]["per_second"].as_f64(), Some(2.0 / 120.0));
    assert!(text(&window, six_minutes()).contains("from 2026-12-25 09:01:00.000 UTC"));
}

#[test]
fn children_are_selected_by_inherited_labels() {
    assert_eq!(counts(&["--where", "user=ann"]), ["request 2", "disk_read 2"]);
    assert_eq!(
        counts(&["--where", "user=ann", "--where", "user=cy"]),
        ["request 4", "disk_read 4"]
    );
    assert_eq!(
        counts(&["--where", "user!=ann", "--where", "user!=cy"]),
        ["request 2", "disk_read 2"]
    );
    assert!(counts(&["--where", "user=ann", "--where", "status=failed"]).is_empty());
}

#[test]
fn a_class_can_be_selected_as_why_prints_it_or_be_left_out() {
    assert_eq!(counts(&["--where", "transaction=request"]), ["request 6"]);
    assert_eq!(
        counts(&["--where", "transaction!=request", "--by", "transaction"]),
        ["disk_read 6"]
    );
}

#[test]
fn a_filter_changes_no_path_and_no_self_time() {
    let tree =
        |glob| rows(&json(&["tree", "--transaction", glob], six_minutes()), &["path", "self_ns"]);
    assert_eq!(tree("disk_*"), ["request;disk_read 180"]);
    assert_eq!(tree("re?uest"), ["request 420"]);
}

#[test]
fn the_listing_and_the_export_take_the_filters() {
    assert_eq!(text(&["list", "--where", "client=10.0.0.7"], CLASSIC), text(&["list"], CLASSIC));
    assert_eq!(text(&["list", "--where", "user=bob"], six_minutes()).matches(" sec").count(), 4);
    assert_eq!(
        text(&["export", "--to", "csv", "--where", "user=bob"], six_minutes()).lines().count(),
        5
    );
}

#[test]
fn an_empty_selection_says_so_and_says_what_the_logs_cover() {
    for view in
        [&["summary"][..], &["tree", "--format", "csv"], &["list"], &["export", "--to", "csv"]]
    {
        let ran = report(&[view, &["--since", "2027-01-01"]].concat(), six_minutes());
        let said = ran.stdout + &ran.stderr;
        assert!(
            said.contains("No transaction matches") && said.contains("run from 2026-12-25 09:00"),
            "{said}"
        );
        assert_eq!(ran.code, 0);
    }
}

#[test]
fn a_wrong_filter_exits_2_with_the_cause() {
    for (filters, cause) in [
        (&["--where", "usr=ann"][..], "near matches: user"),
        (&["--where", "ann"], "expected KEY=VALUE"),
        (&["--transaction", "disk_raed"], "near matches: disk_read"),
        (&["--since", "25/12/2026"], "expected a time such as"),
        (&["--since", "1h", "--until", "2h"], "must be before --until"),
    ] {
        let ran = report(filters, six_minutes());
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}
