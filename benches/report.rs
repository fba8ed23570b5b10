//! How quickly, and in how much memory, a large log becomes a report.

use std::ffi::OsStr;
use std::time::Instant;

use arm_tests::{Launch, Scratch, release, repository};

use crate::contest::{self, Contender};
use crate::sample_log::{self, Totals};

const LINES: u64 = 10_000_000;

pub fn compare() {
    let scratch = Scratch::default();
    let truth = sample_log::write(&scratch.path("arm.log"), LINES);
    let contenders = [
        Contender { name: "arm-report, default view", run: &|| arm_report(&scratch, &truth) },
        Contender { name: "mawk, pairing only", run: &|| mawk(&scratch, &truth) },
    ];
    let title = format!("A report on {LINES} lines");
    contest::hold(&title, ["seconds", "MB at the peak"], 5, &contenders);
}

fn arm_report(scratch: &Scratch, truth: &Totals) -> [f64; 2] {
    let (figures, report) = measure(scratch, &[release("arm-report").as_os_str()], "arm.log");
    // The default view rounds its times, so the exact ones come from a run that is not timed.
    let (report, summary) = (report.replace(',', ""), scratch.summary());
    for (name, &(count, total_ns)) in truth {
        let shows_count = |line: &str| line.contains(name) && line.contains(&count.to_string());
        assert!(report.lines().any(shows_count), "{report}");
        assert_eq!(
            (summary.cell(name, "count"), summary.cell(name, "total_ns")),
            (count, total_ns)
        );
    }
    figures
}

fn mawk(scratch: &Scratch, truth: &Totals) -> [f64; 2] {
    let script = repository().join("benches/contenders/pairing.awk");
    let (figures, output) =
        measure(scratch, &["mawk".as_ref(), "-f".as_ref(), script.as_ref()], "arm.log");
    let mut found: Vec<_> = output.lines().collect();
    found.sort_unstable();
    let rows = truth.iter().map(|(name, (count, total_ns))| format!("{name} {count} {total_ns}"));
    assert_eq!(found, rows.collect::<Vec<_>>());
    figures
}

/// Runs a command on a file, under GNU time for its peak memory. Also returns what it printed.
pub fn measure(scratch: &Scratch, command: &[&OsStr], file: &str) -> ([f64; 2], String) {
    let began = Instant::now();
    let output = scratch.command("time").args(["-f", "%M"]).args(command).arg(file).succeed();
    let seconds = began.elapsed().as_secs_f64();
    let peak_kb: f64 =
        output.stderr.lines().last().and_then(|kb| kb.parse().ok()).expect(&output.stderr);
    ([seconds, peak_kb / 1024.0], output.stdout)
}
