//! The views follow what a thinned run states: its interval, and the label that totals lack.

use arm_log::thin::Rules;
use arm_tests::slow;
use serde_json::Value;

use crate::html::{data, page};
use crate::log::Log;
use crate::thinned::thin_by;
use crate::{command, json, report, rows, run, saved, text};

const MS: u64 = 1_000_000;
const S: u64 = 1000 * MS;
const MINUTE: u64 = 60 * S;

pub fn every(interval_ns: u64) -> Rules {
    Rules { interval_ns, ..slow("20ms") }
}

pub fn without_files() -> Rules {
    Rules { kept_only: vec![b"file"], ..slow("20ms") }
}

/// 1,200 reads, `gap_ns` apart. Every hundredth is slow.
fn reads(run: u64, gap_ns: u64) -> Log {
    let mut log = Log::of_run(run);
    for number in 0..1200 {
        let (at, duration) = (number * gap_ns, if number % 100 == 50 { 21 * MS } else { MS });
        log.leaf("read", at..at + duration, r#"file="a""#);
    }
    log
}

fn thinned(run: u64, gap_ns: u64, rules: Rules) -> String {
    thin_by(&reads(run, gap_ns).close(), rules, 0)
}

fn notes(report: &Value) -> String {
    report["notes"].to_string()
}

/// The length that `history` chooses for `thinned`, where its rows are those of the `full` log.
#[track_caller]
fn exact_history_ns(thinned: &str, full: &str) -> u64 {
    let history = json(&["history"], thinned);
    let interval_ns = history["rows"][0]["interval_ns"].as_u64().unwrap();
    let expected = json(&["history", "--interval", &format!("{interval_ns}ns")], full);
    assert_eq!([&history["rows"], &history["notes"]], [&expected["rows"], &expected["notes"]]);
    interval_ns
}

#[test]
fn history_s_intervals_hold_whole_totals() {
    for (gap_ns, interval_ns, expected_ns) in [
        (S, 5 * MINUTE, 5 * MINUTE),
        (10 * S, 2 * MINUTE, 10 * MINUTE),
        (100 * MS, 7 * S, 7 * S),
        (25 * MS, 1500 * MS, 1500 * MS),
        (25 * MS, 100 * MS, S),
    ] {
        let (log, full) = (thinned(1, gap_ns, every(interval_ns)), reads(1, gap_ns).close());
        assert_eq!(exact_history_ns(&log, &full), expected_ns);
    }
    let mixed = thinned(1, S, every(2 * MINUTE)) + &thinned(2, S, every(5 * MINUTE));
    assert_eq!(
        exact_history_ns(&mixed, &(reads(1, S).close() + &reads(2, S).close())),
        10 * MINUTE
    );
}

#[test]
fn history_begins_its_hours_with_the_totals_in_any_zone() {
    let log = saved(thinned(1, 6 * S, every(60 * MINUTE)));
    let shown = run(command(&["history"]).arg(log.path()).env("TZ", "IST-5:30")).stdout;
    assert!(shown.contains("14:30:00 IST") && !shown.contains("thinned"), "{shown}");
    let mut fixed = command(&["history", "--interval", "1h"]);
    let shown = run(fixed.arg(log.path()).env("TZ", "IST-5:30")).stdout;
    assert!(shown.contains("14:00:00 IST") && shown.contains("cover 1 h each"), "{shown}");
}

#[test]
fn history_says_where_totals_do_not_fit() {
    let log = thinned(1, S, every(5 * MINUTE));
    assert!(text(&["history", "--interval", "1m"], &log).contains("cover 5 min each"));
    assert!(!text(&["history", "--interval", "10m"], &log).contains("thinned"));
    let mixed = log + &thinned(2, S, every(61 * S));
    let history = json(&["history"], &mixed);
    assert_eq!(history["rows"][0]["interval_ns"], 5 * MINUTE);
    for said in [notes(&history), notes(&data(&page(&mixed)))] {
        assert!(said.contains("cover 61 s to 5 min each"), "{said}");
    }
}

#[test]
fn the_page_plots_whole_totals_and_names_their_length() {
    let long = data(&page(&thinned(1, S, every(5 * MINUTE))));
    assert_eq!(long["timeline"]["intervalNs"], 5 * MINUTE);
    assert!(notes(&long).contains("5 min at a time"));
    let odd = data(&page(&thinned(1, 25 * MS, every(1500 * MS))));
    assert_eq!(odd["timeline"]["times"][1], "2026-12-25 09:00:01.500 UTC");
}

#[test]
fn a_time_filter_names_the_length_of_the_totals_that_it_cuts() {
    let log = thinned(1, S, every(5 * MINUTE)) + &thinned(2, S, every(MINUTE));
    let since = |time| notes(&json(&["summary", "--since", time], &log));
    assert!(since("2026-12-25 09:02").contains("selected 5 min at a time"));
    assert!(since("2026-12-25 09:02:30").contains("selected 1 min to 5 min at a time"));
    assert!(!since("2026-12-25 09:05").contains("at a time"));
}

#[test]
fn a_run_with_no_end_is_said_to_lack_a_long_interval() {
    let is_noted = |log: String, rules| {
        text(&["summary"], thin_by(&log, rules, 0)).contains("lacks the totals of up to 5 min")
    };
    assert!(is_noted(reads(1, S).unclosed(), every(5 * MINUTE)));
    assert!(!is_noted(reads(1, S).close(), every(5 * MINUTE)));
}

#[test]
fn every_view_notes_a_key_that_only_kept_trees_have() {
    let (partial, whole) = (thinned(1, S, without_files()), thinned(1, S, slow("20ms")));
    let by_file = json(&["summary", "--by", "file"], &partial);
    assert_eq!(rows(&by_file, &["file", "count"]), ["null 1188", "a 12"]);
    let (earlier, later) = (saved(&partial), saved(&whole));
    for args in [
        "summary --by file",
        "summary --by file --where file=a",
        "tree --by file",
        "history --by file",
        "check --budget read:count>0 --by file",
        "diff --at 2026-12-25T09:10Z --by file",
        "list --where file=a",
        "slowest --where file!=b",
        "why read --where file=a",
        "export --to csv --where file=a",
        "html -o - --where file=a",
    ] {
        for (log, expected) in [(&partial, 1), (&whole, 0)] {
            let ran = report(&Vec::from_iter(args.split(' ')), log);
            let said = if args.starts_with("html") { ran.stdout } else { ran.stdout + &ran.stderr };
            assert_eq!(said.matches("its totals have no file").count(), expected, "{args}");
        }
    }
    let diff = run(command(&["diff", "--by", "file"]).args([earlier.path(), later.path()])).stdout;
    assert!(diff.contains("Before: The log is thinned (ARM_SLOW): its totals have no file"));
}

#[test]
fn such_a_key_is_known_even_where_no_tree_was_kept() {
    let log = thinned(1, S, Rules { thresholds: "1s".parse().unwrap(), ..without_files() });
    assert!(text(&["summary", "--by", "file"], &log).contains("its totals have no file"));
    assert!(!text(&["export", "--to", "csv"], &log).contains("file"));
}
