//! `--sort`, `-n`, `histogram` and `slowest --by`.

use crate::log::Log;
use crate::{json, report, rows, text};

fn two_classes() -> String {
    let mut log = Log::new();
    log.leaf("rare", 0..5000, r#"user="ann""#);
    for (at, user) in (1..=20).zip(["ann", "bob"].iter().cycle()) {
        log.leaf("often", at * 10_000..at * 10_000 + at, &format!("user=\"{user}\""));
    }
    log.close()
}

#[test]
fn every_table_is_sorted_and_cut() {
    for command in ["--strict", "summary", "tree", "history", "histogram", "top"] {
        let shown = text(&[command, "--sort=count", "-n1"], two_classes());
        let first = |name| shown.find(name).unwrap_or(usize::MAX);
        assert!(first("often") < first("rare"), "{shown}");
        let ran = report(&[command, "--sort=nonsense"], two_classes());
        assert!(ran.code == 2 && ran.stderr.contains("--sort takes"), "{ran:?}");
    }
    let summary = json(&["summary", "--sort=count", "-n1"], two_classes());
    assert_eq!(rows(&summary, &["transaction", "p95_ns"]), ["often 19"]);
    assert_eq!(report(&["check", "--budget=*:count<5", "-n1"], two_classes()).code, 1);
}

#[test]
fn a_histogram_has_round_bands() {
    let histogram = json(&["histogram"], two_classes());
    let bands = ["5000 10000 1", "1 2 1", "2 5 3", "5 10 5", "10 20 10", "20 50 1"];
    assert_eq!(rows(&histogram, &["from_ns", "until_ns", "count"]), bands);
}

#[test]
fn each_group_has_its_slowest() {
    let slowest = json(&["slowest", "--by=user", "-n2"], two_classes());
    let trees = ["1 ann 5000", "2 ann 19", "3 bob 20", "4 bob 18"];
    assert_eq!(rows(&slowest, &["rank", "user", "duration_ns"]), trees);
}
