//! What `why` says of sizes, costly minorities, single hangs, groups and sparse evidence.

use serde_json::Value;

use crate::log::Log;
use crate::thinned::thin;
use crate::{json, report, rows, text};

const US: u64 = 1_000;
const MS: u64 = 1_000_000;

/// 2,000 reads, a minute apart. `each` gives one's time and attributes from its number.
fn reads(each: impl Fn(u64) -> (u64, String)) -> String {
    let mut log = Log::new();
    for number in 0..2_000 {
        let (at, (ns, attrs)) = (number * 60_000 * MS, each(number));
        log.leaf("read", at..at + ns + number % 7 * US, &attrs);
    }
    log.close()
}

fn column(report: &Value, table: &str, name: &str) -> Vec<String> {
    rows(&serde_json::json!({"rows": report[table]}), &[name])
}

#[test]
fn large_requests_are_named_by_their_quantity_in_full_and_thinned_logs() {
    let log = reads(|number| match number % 50 {
        0 => (40 * MS, "bytes=8000000 flags=1".to_owned()),
        _ => (MS, "bytes=4000 flags=1".to_owned()),
    });
    for log in [thin(&log, "20ms", 0), log] {
        let report = json(&["why", "read"], log);
        assert_eq!(column(&report, "quantities", "key"), ["bytes"]);
        let said = "the large ones, with bytes typically at 8.00 MB, against 4.00 kB in the rest";
        assert!(report["findings"].to_string().contains(said), "{report:#}");
    }
}

#[test]
fn a_size_that_quick_requests_have_too_is_not_blamed() {
    let log = reads(|number| {
        let bytes = if number % 3 == 0 { 8_000_000 } else { 4_000 };
        (if number % 50 == 0 { 40 * MS } else { MS }, format!("bytes={bytes}"))
    });
    for log in [thin(&log, "20ms", 0), log] {
        assert_eq!(column(&json(&["why", "read"], log), "quantities", "key"), [""; 0]);
    }
}

#[test]
fn a_child_s_quantity_is_named_with_the_child() {
    let mut log = Log::new();
    for number in 0..500 {
        let (at, entries) = (number * 1_000 * MS, if number % 25 == 0 { 50_000 } else { 20 });
        log.span("open", at..at + MS + entries * US, "", |log| {
            log.leaf("list", at..at + entries * US, &format!("entries={entries}"));
        });
    }
    let said = text(&["why", "open"], log.close());
    assert!(said.contains("entries of list typically at 50,000, against 20 "), "{said}");
}

#[test]
fn ten_costly_requests_are_named_before_seventy_five_slight_ones() {
    let log = reads(|number| {
        let (ms, route) = match number {
            _ if number % 200 == 1 => (500, "export"),
            _ if number % 20 == 0 && number % 80 != 0 => (64, "search"),
            _ => (1, ["export", "search", "a", "b", "c", "d", "e"][number as usize % 7]),
        };
        (ms * MS, format!(r#"route="{route}""#))
    });
    let report = json(&["why", "read"], log);
    assert_eq!(report["slow_count"], 85);
    assert_eq!(column(&report, "labels", "value"), ["export", "search"]);
    let said = "route=export has 11.8% of the slow ones (51.4% of their extra time)";
    assert!(report["findings"].to_string().contains(said), "{report:#}");
}

#[test]
fn a_few_kept_trees_do_not_speak_for_many_slight_delays() {
    let verdict = |slight_us: u64| {
        let log = reads(|number| match (number % 500, number % 10) {
            (1, _) => (21 * MS, String::new()),
            (_, 0) => (slight_us * US, String::new()),
            _ => (100 * US, String::new()),
        });
        let report = json(&["why", "read"], thin(&log, "20ms", 0));
        assert_eq!(rows(&report, &["cause"]), [""; 0]);
        report["findings"].to_string()
    };
    assert!(verdict(600).starts_with(r#"["Nothing stands out"#), "{}", verdict(600));
    let said = verdict(5_000);
    assert!(said.contains("too few trees") && said.contains("ARM_SLOW=4ms"), "{said}");
}

#[test]
fn one_hang_has_its_own_time_and_its_labels() {
    let log = reads(|number| {
        let ms = if number == 7 { 35_000 } else { 1 + u64::from(number % 100 == 0) * 8 };
        (ms * MS, format!(r#"user="u{}" client="c{}""#, number % 2, number % 2))
    });
    for log in [thin(&log, "20ms", 0), log] {
        let report = json(&["why", "read"], log);
        assert_eq!([&report["slow_count"], &report["slow_mean_ns"]], [1, 35_000 * MS]);
        let said = report["findings"].to_string();
        assert!(
            said.contains("took 35.0 s,") && said.contains("has client=c1, user=u1."),
            "{said}"
        );
    }
}

fn with_a_slow_user() -> String {
    reads(|number| {
        let ms = if number % 40 == 1 { 30 } else { 1 };
        (ms * MS, format!(r#"user="u{}" client="c{}""#, number % 4, number % 4))
    })
}

#[test]
fn one_client_is_named_once() {
    let said = text(&["why", "read"], with_a_slow_user());
    assert_eq!(said.matches("Which:").count(), 1, "{said}");
    assert!(said.contains("Which: user=u1 (client=c1) has 100.0%"), "{said}");
}

#[test]
fn each_value_gets_its_own_answer() {
    let log = with_a_slow_user();
    for log in [thin(&log, "20ms", 0), log] {
        let report = json(&["why", "read", "--by", "user"], &log);
        assert_eq!(column(&report, "answers", "count"), ["500"; 4]);
        assert!(
            rows(&report, &["user", "cause", "stands_out"]).contains(&"u1 self time true".into())
        );
        let said = text(&["why", "read", "--by", "user", "-n", "2"], &log);
        assert!(said.starts_with("For user=u1:\nThe slow read"), "{said}");
        assert_eq!(said.matches("Nothing stands out").count(), 1, "{said}");
        assert!(said.contains("2 of 4 answers"), "{said}");
    }
    assert_eq!(report(&["why", "read", "--by", "usr"], with_a_slow_user()).code, 2);
}

#[test]
fn two_applications_classes_of_one_name_are_apart() {
    let mut tape = Log::of_run(2);
    for at in (0..100).map(|number| number * 1_000 * MS) {
        tape.leaf("read", at..at + 80 * MS, "");
    }
    let log = reads(|_| (MS, String::new())) + &tape.close().replace("\"app\"", "\"tape\"");
    let said = text(&["why", "read"], &log);
    assert!(said.starts_with("For application=tape:\nNothing stands out"), "{said}");
    assert!(said.contains("For application=app:\nNothing stands out"), "{said}");
    assert!(!text(&["html", "-o", "-"], &log).contains("lose their time"));
}

/// Reads that stall while `backup` writes. It connects beforehand, in a burst of quick requests.
fn beside_a_backup() -> String {
    let mut log = Log::new();
    for number in 0..2_000 {
        let at = number * 50 * MS;
        log.thread = 8;
        match number % 50 {
            5 => {
                for start in (0..300).map(|request| at + request * 10 * US) {
                    log.leaf("connect", start..start + US, r#"user="backup""#);
                }
            }
            20 => _ = log.leaf("write", at..at + 40 * MS, r#"user="backup""#),
            _ => {}
        }
        log.thread = 7;
        log.leaf("read", at..at + if number % 50 == 20 { 30 * MS } else { MS }, r#"user="ann""#);
    }
    log.close()
}

#[test]
fn a_harmless_burst_does_not_excuse_a_client_s_long_writes() {
    let report = json(&["why", "read"], beside_a_backup());
    assert!(column(&report, "neighbours", "value").contains(&"backup".into()), "{report:#}");
}

#[test]
fn a_class_that_is_open_by_design_is_no_neighbour_and_has_no_findings_on_the_page() {
    let lasting = |log: String, name| {
        log.replace(&format!(r#""{name}" """#), &format!(r#""{name}" "" lasting=1"#))
    };
    let log = ["write", "read"].into_iter().fold(beside_a_backup(), lasting);
    assert_eq!(column(&json(&["why", "read"], &log), "neighbours", "value"), [""; 0]);
    assert!(!text(&["html", "-o", "-"], &log).contains("lose their time"));
}

#[test]
fn a_lease_s_holder_is_named_with_no_word_of_the_watcher() {
    let mut log = Log::new();
    for at in (0..100).map(|number| number * MS) {
        log.leaf("smb2.create", at..at + MS / 2, "");
    }
    let wait = 100 * MS..35_100 * MS;
    log.span("smb2.create", wait.clone(), "", |log| {
        log.leaf("lease_break", wait, r#"holder_user="backup""#);
    });
    let said = text(&["why", "smb2.create"], log.close());
    assert!(said.contains("backup") && !said.contains("arm-watch"), "{said}");
}
