//! What a run says about itself: classes that are open by design, blind spots, and rules for labels.

use crate::log::Log;
use crate::{json, report, rows, text};

const SAMPLE: &str = include_str!("v1-declarations.log");
const QUIC: &str = "The recording of files cannot see connections over QUIC.";

#[test]
fn what_is_open_by_design_passes_for_no_hang_and_programs_still_get_its_row() {
    let log = SAMPLE.replace("exit ", "start 5000 5000 8132500000000 9 1 parent=none\nexit ");
    let listed = text(&["unfinished"], &log);
    let (table, notes) = listed.split_once("note:").unwrap();
    assert!(table.contains("read") && !table.contains("change_notify"), "{listed}");
    assert!(notes.contains("1 transaction open by design"), "{listed}");
    let named = text(&["unfinished", "--transaction", "change_notify"], &log);
    assert!(named.contains("\nchange_notify ") && !named.contains("by design"), "{named}");
    assert_eq!(rows(&json(&["unfinished"], &log), &["transaction"]), ["change_notify", "read"]);
    assert!(text(&["summary"], &log).contains("note: 1 unfinished transaction "));
}

#[test]
fn every_report_names_a_blind_spot_whatever_is_selected() {
    let commands =
        ["summary", "tree", "unfinished", "slowest", "why read", "history", "list", "top"];
    for command in commands.into_iter().chain(["html -o -", "export --to=csv"]) {
        for filter in ["--strict", "--since=2030-01-01", "--where=share=none"] {
            let ran = report(&Vec::from_iter(command.split(' ').chain([filter])), SAMPLE);
            assert!((ran.stdout + &ran.stderr).contains(QUIC), "{command} {filter}");
        }
    }
}

#[test]
fn many_processes_with_no_transactions_give_one_note_for_each_program_and_text() {
    let run = |run: u64| {
        let mut log = Log::of_run(run);
        log.record("blind", 0, r#""\x1b[31m<b>""#);
        log.close().replace("\"test\"", ["\"smbd\"", "\"nfsd\""][run as usize % 2])
    };
    let summary = json(&["summary", "--strict"], String::from_iter((1..50).map(run)));
    let notes =
        ["nfsd", "smbd"].map(|it| format!(r"The recording of {it} cannot see \x1b[31m<b>."));
    assert_eq!((&summary["notes"], &summary["lost"]), (&notes[..].into(), &0.into()));
}

#[test]
fn only_the_runs_and_labels_that_say_so_are_filtered_in_any_case() {
    let run = |run: u64, rules: &str| {
        let mut log = Log::of_run(run);
        log.leaf("read", 0..5, r#"share="données ς" user="ann""#);
        log.close().replace("\"test\"", &format!("\"test\"{rules}"))
    };
    let log = run(1, r#" caseless="share""#) + &run(2, "");
    let selected =
        |it| rows(&json(&["summary", "--by=host,share", "--where", it], &log), &["host", "share"]);
    assert_eq!(selected("share=DONNÉES Σ"), ["host1 données ς"]);
    assert_eq!(selected("share!=DONNÉES Σ"), ["host2 données ς"]);
    assert_eq!(selected("share=données ς").len(), 2);
    assert!(selected("user=ANN").is_empty());
}

#[test]
fn totals_may_leave_out_several_labels() {
    let summary = text(&["summary", "--by=xid,file"], SAMPLE);
    assert!(summary.contains("have no file;") && summary.contains("have no xid;"), "{summary}");
}

#[test]
fn children_recorded_after_the_fact_lower_the_self_time() {
    let mut log = Log::new();
    log.span("request", 0..100, "parent=none backdated=yes", |log| {
        log.leaf("disk", 50..80, "parent=1 backdated=yes");
        log.leaf("disk", 10..60, "parent=1 backdated=yes");
    });
    let tree = json(&["tree"], log.close());
    assert_eq!(rows(&tree, &["path", "self_ns"]), ["request 30", "request;disk 80"]);
}
