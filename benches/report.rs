//! How quickly, and in how much memory, a large log becomes a report.

use std::ffi::OsStr;
use std::time::Instant;

use arm_tests::{Launch, Scratch, python, release, repository};

use crate::contest::{self, Contender};
use crate::sample_log::{self, Totals};

/// Lines, and rounds.
const SIZES: [(u64, usize); 2] = [(5_000_000, 5), (50_000_000, 3)];

pub fn compare() {
    for (lines, rounds) in SIZES {
        let scratch = Scratch::default();
        let truth = sample_log::write(&scratch.path("arm.log"), lines);
        let summary = scratch.summary();
        for (name, &totals) in &truth {
            assert_eq!((summary.cell(name, "count"), summary.cell(name, "total_ns")), totals);
        }
        let contenders = [
            Contender { name: "arm-report, default view", run: &|| arm_report(&scratch, &truth) },
            Contender { name: "mawk, pairing only", run: &|| mawk(&scratch, &truth) },
            Contender { name: "DuckDB, pairing only", run: &|| duckdb(&scratch, &truth) },
            Contender { name: "wc -l", run: &|| count_lines(&scratch, lines) },
        ];
        let title = format!("A report on {lines} lines");
        contest::hold(&title, ["seconds", "MB at the peak"], rounds, &contenders);
    }
}

/// The default view rounds its times, so `compare` checks the exact ones in a run that is not timed.
fn arm_report(scratch: &Scratch, truth: &Totals) -> [f64; 2] {
    let (figures, report) = measure(scratch, &[release("arm-report").as_os_str()], "arm.log");
    let report = report.replace(',', "");
    for (name, (count, _)) in truth {
        let shows_count = |line: &str| line.contains(name) && line.contains(&count.to_string());
        assert!(report.lines().any(shows_count), "{report}");
    }
    figures
}

fn mawk(scratch: &Scratch, truth: &Totals) -> [f64; 2] {
    let script = repository().join("benches/contenders/pairing.awk");
    pair_with(scratch, &["mawk".as_ref(), "-f".as_ref(), script.as_ref()], truth)
}

fn duckdb(scratch: &Scratch, truth: &Totals) -> [f64; 2] {
    let script = repository().join("benches/contenders/pairing.py");
    pair_with(scratch, &[python().get_program(), script.as_ref()], truth)
}

/// Runs a peer that prints each class's name, count and total.
fn pair_with(scratch: &Scratch, command: &[&OsStr], truth: &Totals) -> [f64; 2] {
    let (figures, output) = measure(scratch, command, "arm.log");
    let mut found: Vec<_> = output.lines().collect();
    found.sort_unstable();
    let rows = truth.iter().map(|(name, (count, total_ns))| format!("{name} {count} {total_ns}"));
    assert_eq!(found, rows.collect::<Vec<_>>());
    figures
}

fn count_lines(scratch: &Scratch, least: u64) -> [f64; 2] {
    let (figures, output) = measure(scratch, &["wc".as_ref(), "-l".as_ref()], "arm.log");
    assert!(output.split(' ').next().unwrap().parse::<u64>().unwrap() >= least, "{output}");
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
