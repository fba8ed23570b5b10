//! Thinning keeps logs small, keeps what matters, and changes no figure.

use std::collections::BTreeMap;

use arm_log::thin::{FILE_KEY, Rules};
use arm_tests::{Thinning, slow};

use crate::log::Log;
use crate::{json, report, rows};

const MS: u64 = 1_000_000;

/// What a recorder under `ARM_SLOW=thresholds` has written of `log` by the time `now_ns`.
pub fn thin(log: &str, thresholds: &str, now_ns: u64) -> String {
    thin_by(log, slow(thresholds), now_ns)
}

pub fn thin_by(log: &str, rules: Rules, now_ns: u64) -> String {
    let mut thinning = Thinning::new(rules);
    log.lines().for_each(|line| thinning.push(line));
    thinning.advance(now_ns);
    String::from_utf8(thinning.log).unwrap()
}

pub fn thin_exactly(log: &str, thresholds: &str, by: &str) -> String {
    let thinned = thin(log, thresholds, 0);
    for view in ["summary", "tree"] {
        let [full, thinned] = [log, &thinned].map(|log| json(&[view, "--by", by], log));
        assert_eq!(thinned["rows"], full["rows"], "{view}");
    }
    thinned
}

fn starts(log: &str) -> usize {
    log.lines().filter(|line| line.starts_with("start")).count()
}

/// Requests of 50 µs, one each millisecond from `from_ms` on.
pub fn fast_requests(log: &mut Log, from_ms: u64, count: u64, attrs: impl Fn(u64) -> String) {
    for at in from_ms..from_ms + count {
        log.span("request", at * MS..at * MS + 50_000, &attrs(at), |log| {
            log.leaf("disk", at * MS + 100..at * MS + 200 + at % 9_000, "bytes=4096");
        });
    }
}

#[test]
fn a_backup_job_s_fast_reads_still_show_under_its_user() {
    let mut log = Log::new();
    let user =
        |at: u64| format!(r#"user="{}""#, if at.is_multiple_of(100) { "ann" } else { "backup" });
    fast_requests(&mut log, 0, 25_000, user);
    log.span("request", 25_000 * MS..25_030 * MS, r#"user="ann""#, |log| {
        log.leaf("disk", 25_001 * MS..25_002 * MS, "");
    });
    let thinned = thin_exactly(&log.close(), "10ms", "user");
    assert_eq!(starts(&thinned), 2);
    assert!(thinned.len() < 10_000, "{}", thinned.len());
    assert!(report(&["list"], &thinned).stderr.contains("50,000 transactions kept only as totals"));
}

#[test]
fn a_forgotten_stop_and_a_long_parent_do_not_end_thinning() {
    let mut log = Log::new();
    let session = log.start("session", 0, r#"user="ann""#);
    fast_requests(&mut log, 1, 5_000, |_| String::new());
    log.start("forgotten", 5_001 * MS, "");
    fast_requests(&mut log, 5_002, 15_000, |_| String::new());
    log.stop(session, 21_000 * MS);
    fast_requests(&mut log, 21_001, 1_000, |_| String::new());
    assert_eq!(starts(&thin_exactly(&log.close(), "10ms", "user")), 2 * (1 + 256));
}

#[test]
fn a_request_id_does_not_hide_the_user() {
    let mut log = Log::new();
    fast_requests(&mut log, 0, 9_000, |at| format!(r#"request="{at}" user="u{}""#, at / 1000));
    let thinned = thin_exactly(&log.close(), "10ms", "user");
    let by_request = rows(&json(&["summary", "--by", "request"], &thinned), &["request", "count"]);
    assert_eq!((by_request.len(), by_request[0].as_str()), (2 * 1001, "other 8000"));
}

#[test]
fn a_storm_of_failures_is_kept_up_to_a_rate_and_hides_no_slow_tree() {
    let mut log = Log::new();
    for at in 0..30_000 {
        let number = log.start("request", at * 10, "");
        log.record("stop", at * 10 + 5, &format!("{number} 2"));
    }
    log.leaf("slow", MS..20 * MS, "");
    let thinned = thin_exactly(&log.close(), "10ms", "pid");
    assert_eq!(starts(&thinned), 10_000 + 1);
    assert!(report(&["list"], &thinned).stdout.contains("slow"));
}

#[test]
fn a_start_is_written_once_it_has_been_open_longer_than_its_threshold() {
    let mut log = Log::new();
    log.start("request", 0, "");
    log.start("disk", MS, "");
    let log = log.unclosed();
    assert_eq!(starts(&thin(&log, "disk=5ms", 5 * MS)), 0);
    assert_eq!(starts(&thin(&log, "disk=5ms", 7 * MS)), 2);
}

#[test]
fn totals_are_written_when_their_interval_has_passed() {
    let mut log = Log::new();
    fast_requests(&mut log, 0, 10, |_| String::new());
    let log = log.unclosed();
    assert!(!thin(&log, "10ms", 9_999 * MS).contains("totals"));
    assert_eq!(thin(&log, "10ms", 10_000 * MS).matches("totals").count(), 2);
}

#[test]
fn the_heaviest_files_keep_their_names_however_late_they_come_and_the_rest_their_folders() {
    let mut log = Log::new();
    let file = |at: u64| match at >= 8_000 && at.is_multiple_of(10) {
        true => r#"file="b/hot""#.to_owned(),
        false => format!(r#"file="{}/cold{at}""#, ["a", "b/c"][at as usize % 2]),
    };
    fast_requests(&mut log, 0, 9_000, file);
    let (full, view) = (log.close(), ["summary", "--transaction", "request", "--by", "file"]);
    let thinned = thin_exactly(&full, "10ms", "pid");
    assert!(thinned.len() < full.len() / 2, "{} of {} bytes", thinned.len(), full.len());
    let table = json(&view, &thinned);
    let mut by_folder = BTreeMap::<_, u64>::new();
    for row in table["rows"].as_array().unwrap() {
        let folder = row["file"].as_str().unwrap().rsplit_once('/').unwrap().0;
        *by_folder.entry(folder).or_default() += row["count"].as_u64().unwrap();
    }
    assert_eq!(by_folder, [("a", 4_400), ("b", 100), ("b/c", 4_500)].into());
    assert!(rows(&table, &["file", "count"]).contains(&"b/hot 100".to_owned()));
}

#[test]
fn a_label_for_kept_trees_only_is_on_those_and_in_no_totals() {
    let mut log = Log::new();
    fast_requests(&mut log, 0, 500, |at| format!(r#"file="fast{at}" user="ann""#));
    log.leaf("request", 600 * MS..601 * MS, r#"file="leaf" user="ann""#);
    log.leaf("request", 700 * MS..800 * MS, r#"file="slow" user="ann""#);
    let thinned = thin_by(&log.close(), Rules { kept_only: vec![FILE_KEY], ..slow("10ms") }, 0);
    assert_eq!((thinned.matches(" file=").count(), thinned.matches("\ntotals ").count()), (1, 2));
    assert!(thinned.contains(r#" file="slow""#));
}

#[test]
fn intervals_follow_a_wall_clock_that_is_set() {
    let mut thinning = Thinning::new(slow("1s"));
    let process = |time_s: u64, unix_s: u64| {
        format!(r#"process 7 7 {time_s}000000000 1 {:016x} {unix_s}000000000 "h" "p""#, 1)
    };
    let mut is_written_by = |lines: &[&str], now_s: u64| {
        lines.iter().for_each(|line| thinning.push(line));
        thinning.advance(now_s * 1000 * MS);
        std::mem::take(&mut thinning.log).windows(6).any(|word| word == b"totals")
    };
    let first = [&process(1, 1_000), "start 7 7 2000000000 1 1", "stop 7 7 2000000001 1 0"];
    assert!(!is_written_by(&first, 10) && is_written_by(&[], 11));
    let second = [&process(12, 2_007), "start 7 7 13000000000 2 1", "stop 7 7 13000000001 2 0"];
    assert!(!is_written_by(&second, 14) && is_written_by(&[], 15));
}
