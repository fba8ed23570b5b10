//! The keys `folder` and `size`, and `--where` with globs and comparisons.

use crate::busiest::thinned;
use crate::log::Log;
use crate::{json, report, rows, text};

fn files() -> String {
    let mut log = Log::new();
    log.leaf("a", 0..4000, r#"file="x/y/a.txt" bytes=4096 note="p<q~r=s""#);
    log.leaf("b", 5000..7000, r#"file="b.pdf" bytes=100"#);
    log.leaf("c", 8000..9000, "");
    log.close()
}

#[test]
fn conditions_match_and_compare() {
    for (conditions, selected) in [
        ("folder=x/y", "a"),
        ("folder=.", "b"),
        ("size=1B-4KiB", "b"),
        ("file~*", "ab"),
        ("file~*.txt file=b.pdf", "ab"),
        ("file!~*.txt", "bc"),
        ("note=p<q~r=s", "a"),
        ("bytes<4KiB", "b"),
        ("size>=4KiB", "a"),
        ("duration>1us duration<4us", "b"),
    ] {
        let flags = Vec::from_iter(conditions.split(' ').flat_map(|it| ["--where", it]));
        let summary = json(&[&["summary"], &flags[..]].concat(), files());
        assert_eq!(rows(&summary, &["transaction"]).concat(), selected, "{conditions}");
    }
}

#[test]
fn a_wrong_condition_names_its_fault() {
    for (condition, cause) in [
        ("duration>5", "with its unit"),
        ("duration=5ms", "can only be compared"),
        ("bytes>lots", "must be a number"),
        ("byte>1", "near matches: bytes"),
        ("file>1", "is a label"),
        ("size=big", "4KiB-64KiB"),
    ] {
        let ran = report(&["--where", condition], files());
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn a_label_wins_over_our_key() {
    let log = files().replace("note=", r#"folder="f" size="s" duration="d" note="#);
    let keys = ["folder", "size", "duration"];
    let summary = json(&["summary", "--by", &keys.join(",")], &log);
    assert_eq!(rows(&summary, &keys), ["f s d", "null null null", "null null null"]);
}

#[test]
fn totals_say_what_they_cannot_answer() {
    let log = thinned(&[(90, "many/other")]);
    let summary = |flag| text(&["summary", flag], &log);
    assert!(summary("--where=bytes>5").contains("180 transactions left out"));
    assert!(summary("--by=size").contains("totals have no size"));
    assert!(summary("--where=file~*.txt").contains("fold light values of file"));
    let decided = summary("--where=duration<1ms");
    assert!(decided.contains("read") && !decided.contains("left out"), "{decided}");
}
