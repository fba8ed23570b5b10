//! `html`: the data in the page, and the page in a browser.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::log::Log;
use crate::thinned::thin;
use crate::{CLASSIC, command, report, run, saved, text};

const MS: u64 = 1_000_000;

/// As they stand in a log. `page.js` has what the page must show for them.
const HOSTILE: [&str; 6] = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "line\u{2028}break",
    "__proto__",
    r#"\"&amp;\\"#,
];

pub fn page(log: &str) -> String {
    text(&["html", "-o", "-"], log)
}

pub fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"<script id="report" type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn sum(numbers: &Value) -> f64 {
    numbers.as_array().map_or(numbers.as_f64().unwrap_or(0.0), |all| all.iter().map(sum).sum())
}

fn has_note(data: &Value, part: &str) -> bool {
    data["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(part))
}

/// A read every 10 ms for a minute. One in 50 waits 5 ms for a lock.
fn busy() -> String {
    let mut log = Log::new();
    for number in 0..6000 {
        let (start, lock_ns) = (number * 10 * MS, if number % 50 == 7 { 5 * MS } else { 2_000 });
        let disk = start + lock_ns..start + lock_ns + 300_000 + number % 97 * 1000;
        log.span("read", start..disk.end + 9_000, "bytes=4096 user=\"ann\"", |log| {
            log.leaf("lock", start..disk.start, "");
            log.leaf("disk", disk, "");
        });
    }
    log.record("lost", 60_000 * MS, "3");
    log.close()
}

/// Made once: pages are slow to make in a debug build.
static BUSY_PAGE: LazyLock<crate::Ran> = LazyLock::new(|| report(&["html", "-o", "-"], busy()));

fn hostile() -> String {
    let mut log = Log::new();
    for (at, name) in (0..).zip(HOSTILE) {
        log.leaf(name, at * MS..at * MS + 1000 - at, &format!("user=\"{name}\" __proto__=1"));
    }
    log.close().replace("\"app\"", "\"</title><b>\"")
}

fn one_nanosecond() -> String {
    let mut log = Log::new();
    log.span("outer", 5..8, "", |log| _ = log.leaf("inner", 6..7, ""));
    log.close()
}

/// 3,000 classes with long names, each its own path.
fn crowded() -> String {
    let mut log = Log::new();
    log.span("root", 0..4000 * MS, "", |log| {
        for at in 0..3000 {
            log.leaf(&format!("{at}{}", "<".repeat(300)), at * MS..at * MS + 1 + at, "");
        }
    });
    log.close()
}

#[test]
fn the_plots_hold_every_transaction() {
    let data = data(&BUSY_PAGE.stdout);
    assert_eq!(data["timeline"]["intervalNs"], 500 * MS);
    let read = &data["classes"][0];
    assert_eq!(read["label"], "read");
    assert_eq!(read["history"]["rate"], json!(vec![100.0; 120]));
    assert_eq!(read["history"]["throughput"][5], 409_600.0);
    assert_eq!(sum(&read["history"]["heat"]), 6000.0);
    let slow = read["history"]["edgesNs"].as_array().unwrap().partition_point(|it| sum(it) < 1e6);
    assert_eq!(sum(&read["history"]["heat"][0].as_array().unwrap()[slow..].into()), 1.0);
    assert_eq!(data["classes"][1]["history"]["throughput"], json!(vec![Value::Null; 120]));
}

#[test]
fn the_findings_are_those_of_why() {
    let (log, sentences) = (busy(), ["verdict", "patterns", "caveats"]);
    let why = &data(&BUSY_PAGE.stdout)["classes"][0]["why"];
    let shown: Value =
        sentences.iter().flat_map(|it| why[it].as_array().unwrap().clone()).collect();
    assert_eq!(shown, crate::json(&["why", "read"], &log)["findings"]);
    assert_eq!(why["causes"][0]["cause"], "read;lock");
}

#[test]
fn losses_are_on_the_page_and_on_stderr() {
    let ran = &*BUSY_PAGE;
    assert!(ran.stderr.contains("3 transactions lost"), "{}", ran.stderr);
    let lossy = data(&ran.stdout);
    assert!(has_note(&lossy, "3 transactions lost"));
    assert_eq!([&lossy["incomplete"], &data(&page(CLASSIC))["incomplete"]], [true, false]);
}

#[test]
fn wall_times_are_text_in_the_named_zone() {
    let log = saved(one_nanosecond());
    let ran = run(command(&["html", "-o", "-"]).arg(log.path()).env("TZ", "IST-5:30"));
    assert!(!ran.stdout.contains("17981892"), "a time since 1970 is in the page");
    let data = data(&ran.stdout);
    assert_eq!(data["timeline"]["starts"], json!(["2026-12-25 14:30:00.000 IST"]));
    let inner = &data["classes"][0]["slowest"][0]["spans"][1];
    assert_eq!([&inner["startNs"], &inner["durationNs"]], [1, 1]);
}

#[test]
fn names_add_no_markup() {
    assert_eq!(page(&hostile()).matches('<').count(), page(CLASSIC).matches('<').count());
}

#[test]
fn a_thinned_log_has_the_same_summary_and_says_what_it_lacks() {
    let [full, thinned] = [data(&BUSY_PAGE.stdout), data(&page(&thin(&busy(), "2ms", 0)))];
    assert_eq!(thinned["summary"], full["summary"]);
    assert_eq!(sum(&thinned["classes"][0]["history"]["heat"]), 6000.0);
    assert!(has_note(&thinned, "thinned") && !has_note(&full, "thinned"));
}

#[test]
fn thousands_of_classes_are_folded_and_lose_no_time() {
    let page = page(&crowded());
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    let data = data(&page);
    assert!(has_note(&data, "folds the other 1,001") && has_note(&data, "Of 3,001 classes"));
    let children = &data["flame"].as_array().unwrap()[1..];
    assert_eq!(children.last().unwrap()["name"], "(1,001 other paths)");
    assert_eq!(children.iter().map(|it| sum(&it["totalNs"])).sum::<f64>(), 3000.0 * 3001.0 / 2.0);
}

#[test]
fn the_filters_apply() {
    let only = data(&text(&["html", "-o", "-", "--transaction", "disk"], busy()));
    assert_eq!(only["summary"]["rows"].as_array().unwrap().len(), 1);
    assert_eq!(only["classes"][0]["slowest"][0]["spans"][0]["durationNs"], 396_000);
    assert!(only["classes"][0]["why"].is_object());
    let none = data(&text(&["html", "-o", "-", "--where", "user=bob"], busy()));
    assert_eq!([&none["classes"], &none["ifEmpty"]], [&json!([]), &json!("Nothing is selected.")]);
}

#[test]
fn a_log_is_never_overwritten() {
    let log = saved(CLASSIC);
    assert_eq!(run(command(&["html", "-o"]).args([log.path(), log.path()])).code, 2);
    assert_eq!(fs::read_to_string(log.path()).unwrap(), CLASSIC);
}

#[test]
#[ignore = "needs Chromium, Node.js and `npm ci`"]
fn the_page_works_in_a_browser() {
    let mut unfinished = Log::new();
    unfinished.start("stuck", 0, "");
    let folder = tempfile::tempdir().unwrap();
    for (name, log) in [
        ("busy", busy()),
        ("hostile", hostile()),
        ("tiny", one_nanosecond()),
        ("crowded", crowded()),
        ("thinned", thin(&busy(), "2ms", 0)),
        ("unfinished", unfinished.unclosed()),
        ("empty", Log::new().close()),
    ] {
        fs::write(folder.path().join(format!("{name}.html")), page(&log)).unwrap();
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/page.js");
    let ran = run(Command::new("node").arg(script).arg(folder.path()));
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}
