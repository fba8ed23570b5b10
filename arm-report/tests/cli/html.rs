//! `html`: the data in the page, and the page in a browser.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::log::{EPOCH_NS, Log};
use crate::thinned::thin;
use crate::{CLASSIC, command, report, run, saved, text};

const MS: u64 = 1_000_000;

/// As they stand in a log.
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

fn has_note(data: &Value, part: &str) -> bool {
    data["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(part))
}

/// 20 requests a second for a minute. From 20 s to 30 s ann's reads wait for a lock, as the watcher saw.
fn office() -> String {
    let mut log = Log::new();
    let mut watch =
        format!("process 9 9 0 1 00000000000000aa {EPOCH_NS} \"host1\" \"arm-watch\"\n");
    for at in 0..1200 {
        let (start, user) = (at * 50 * MS, ["ann", "bob", "eve"][at as usize % 3]);
        let is_slow = user == "ann" && (400..600).contains(&at);
        let disk = start + 1125..start + 300_000 + at % 97 * 1000;
        let end = disk.end
            + if is_slow {
                40 * MS
            } else if at == 122 {
                MS
            } else {
                9_000
            };
        let labels =
            format!(r#"user="{user}" share="data" bytes_in=113 bytes_out={at} wait_ns=200000"#);
        let number = log.start("read", start, &labels);
        log.leaf("disk", disk.clone(), "bytes=4096");
        log.record("stop", end, &format!("{number} {}", if at == 122 { 2 } else { 0 }));
        if is_slow {
            let texts = r#"where="a mutex in find" who="thread compactor (8)" stack="main;find""#;
            watch += &format!(
                "state 9 9 {end} lock {:016x} {number} {} {} {texts}\n",
                1,
                disk.end,
                40 * MS
            );
        }
    }
    log.record("lost", 60_000 * MS, "3");
    log.close() + &watch
}

/// A day of 2,000 users, with more combinations than the page can hold.
fn day() -> String {
    let mut log = Log::new();
    for at in 0..22_000 {
        let (start, user) = (at * 3_900 * MS, at % 2000);
        let time = start..start + 100_000 + at * 7;
        log.leaf(&format!("c{}", at % 7), time, &format!(r#"user="u{user}" bytes={at}"#));
    }
    log.close()
}

/// Made once: pages are slow to make in a debug build.
static OFFICE_PAGE: LazyLock<crate::Ran> = LazyLock::new(|| report(&["html", "-o", "-"], office()));

/// Names like markup, names that look alike, a job that outlives its parent, and one that never ends.
fn odd() -> String {
    let mut log = Log::new();
    for (at, name) in (0..).zip(HOSTILE) {
        log.leaf(name, at * MS..at * MS + 1000 - at, &format!("user=\"{name}\" __proto__=1"));
    }
    for middle in ["a", "b"] {
        log.leaf(&format!("{0}{middle}{0}", "long.".repeat(30)), 7 * MS..7 * MS + 1, "");
        log.thread += 1;
    }
    let submit = log.leaf("submit", 10 * MS..10 * MS + 100_000, "");
    log.leaf("job", 11 * MS..61 * MS, &format!("parent={submit}"));
    log.start("stuck", 62 * MS, "");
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
fn the_findings_are_those_of_diagnose_and_why() {
    let (log, data) = (office(), data(&OFFICE_PAGE.stdout));
    let (shown, found) = (&data["findings"][0], &crate::json(&["diagnose"], &log)["findings"][0]);
    assert_eq!([&shown["sentence"], &shown["advice"]], [&found["sentence"], &found["advice"]]);
    let sentences =
        ["verdict", "patterns", "caveats"].map(|it| data["why"][0][it].as_array().unwrap().clone());
    assert_eq!(json!(sentences.concat()), crate::json(&["why", "read"], &log)["findings"]);
}

#[test]
fn a_finding_belongs_to_the_class_of_its_own_application() {
    let mut tape = Log::of_run(2);
    for at in (0..100).map(|number| number * 1_000 * MS) {
        tape.leaf("read", at..at + 80 * MS, "");
    }
    let data = data(&page(&(office() + &tape.close().replace("\"app\"", "\"tape\""))));
    assert_eq!(data["classes"][1]["application"], "app");
    assert_eq!(data["findings"][0]["choice"]["class"], 1);
    assert!(data["why"][0]["verdict"][0].as_str().unwrap().starts_with("Nothing stands out"));
}

#[test]
fn by_chooses_the_keys() {
    let keys = data(&text(&["html", "-o-", "--by", "status,user,status"], odd()))["keys"].clone();
    assert_eq!(
        [&keys[0]["name"], &keys[1]["name"], &keys[2]],
        [&json!("status"), &json!("user"), &Value::Null]
    );
    assert!(report(&["html", "-o-", "--by=usr"], odd()).stderr.contains("near matches: user"));
}

#[test]
fn losses_are_on_the_page_and_on_stderr() {
    let ran = &*OFFICE_PAGE;
    assert!(ran.stderr.contains("3 transactions lost"), "{}", ran.stderr);
    let lossy = data(&ran.stdout);
    assert!(has_note(&lossy, "3 transactions lost"));
    assert_eq!(
        [&lossy, &data(&page(CLASSIC))].map(|it| &it["heading"]["incomplete"]),
        [true, false]
    );
}

#[test]
fn wall_times_are_text_in_the_named_zone() {
    let log = saved(one_nanosecond());
    let ran = run(command(&["html", "-o", "-"]).arg(log.path()).env("TZ", "IST-5:30"));
    assert!(!ran.stdout.contains("17981892"), "a time since 1970 is in the page");
    let data = data(&ran.stdout);
    assert_eq!(data["timeline"]["times"][0], "2026-12-25 14:30:00.000 IST");
    assert_eq!(data["trees"][0][3][1], json!([1, "", "", 1, 1, 2, 1, 1, null]));
}

#[test]
fn names_add_no_markup() {
    assert_eq!(page(&odd()).matches('<').count(), page(CLASSIC).matches('<').count());
}

#[test]
fn thousands_of_classes_are_folded_with_a_note() {
    let page = page(&crowded());
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    let data = data(&page);
    assert!(has_note(&data, "folds the other") && has_note(&data, "Of 3,001 classes"));
}

#[test]
fn the_filters_apply() {
    let only = data(&text(&["html", "-o", "-", "--transaction", "disk"], office()));
    assert_eq!(
        [&only["classes"][0]["isSelected"], &only["classes"][1]["isSelected"]],
        [true, false]
    );
    assert_eq!([&only["why"][0]["class"], &only["trees"][0][3][0][6]], [0, 394_875]);
    let none =
        data(&text(&["html", "-o", "-", "--where", "user=bob"], CLASSIC.replace("client", "user")));
    assert_eq!(
        [&none["classes"], &none["heading"]["ifEmpty"]],
        [&json!([]), &json!("Nothing is selected.")]
    );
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
    let folder = tempfile::tempdir().unwrap();
    let filters = ["--since", "2026-12-25 09:00", "--where", "user!=eve"];
    for (name, log, flags) in [
        ("office", office(), &[][..]),
        ("thinned", thin(office().split("process 9").next().unwrap(), "2ms", 0), &filters),
        ("child", office(), &["--transaction=disk"]),
        ("day", day(), &[]),
        ("odd", odd(), &[]),
        ("empty", Log::new().close(), &[]),
    ] {
        let page = text(&[&["html", "-o-"], flags].concat(), &log);
        assert!(page.len() < 5_000_000, "{name} has {} bytes", page.len());
        fs::write(folder.path().join(format!("{name}.html")), page).unwrap();
        fs::write(folder.path().join(format!("{name}.log")), log).unwrap();
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/page/tests.js");
    let ran = run(Command::new("node")
        .arg(script)
        .arg(folder.path())
        .arg(env!("CARGO_BIN_EXE_arm-report")));
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}
