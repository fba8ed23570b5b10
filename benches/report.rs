//! How quickly, and in how much memory, a large log becomes a report.
//!
//! `--by user` is slower because its 26,000 rows do not fit the processor's cache, and one thread
//! fills them. A window still reads every process's definitions in every file.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use arm_tests::{Launch, Scratch, Table, python, release, repository};

use crate::contest::{self, Contender};
use crate::office_log;
use crate::sample_log::{self, Totals};

const MEASURES: [&str; 2] = ["seconds", "MB at the peak"];

/// Transactions, and rounds.
const OFFICE_SIZES: [(u64, usize); 2] = [(2_000_000, 7), (20_000_000, 3)];

/// Lines, and rounds.
const BARE_SIZES: [(u64, usize); 2] = [(5_000_000, 5), (50_000_000, 3)];

/// Some files in a scratch folder, and what they hold.
struct Log {
    scratch: Scratch,
    /// The oldest first.
    files: Vec<PathBuf>,
    truth: Totals,
}

pub fn compare() {
    OFFICE_SIZES.into_iter().for_each(|(transactions, rounds)| on_office_log(transactions, rounds));
    BARE_SIZES.into_iter().for_each(|(lines, rounds)| on_bare_log(lines, rounds));
}

fn on_office_log(transactions: u64, rounds: usize) {
    let scratch = Scratch::default();
    fs::create_dir(scratch.path("logs")).unwrap();
    let office = office_log::write(&scratch.path("logs"), transactions);
    let log = Log { scratch, files: office.files, truth: office.totals };
    log.check_exact_times();

    let [begin_ns, end_ns] = office.span_ns;
    let since_ns = begin_ns.midpoint(end_ns);
    let [since, until] = [since_ns, since_ns + (end_ns - begin_ns) / 100]
        .map(|ns| jiff::Timestamp::from_nanosecond(ns.into()).unwrap().to_string());
    let window = ["--since", &since, "--until", &until];
    let ([seconds, _], unskipped) = log.arm_report(&[], &window);
    println!("Reading it for a window, and making its index, took {seconds:.2} s.");
    let in_window = || {
        let (figures, report) = log.arm_report(&[], &window);
        assert_eq!(report, unskipped);
        figures
    };
    let by_user = || {
        let (figures, report) = log.arm_report(&[], &["--by", "user"]);
        assert!(report.contains("user0000") && report.contains("user1999"), "{report}");
        figures
    };
    let contenders = [
        Contender { name: "arm-report, default view", run: &|| log.default_view(&[]) },
        Contender { name: "on one core", run: &|| log.default_view(&["taskset", "-c", "0"]) },
        Contender { name: "--by user", run: &by_user },
        Contender { name: "diagnose", run: &|| log.arm_report(&[], &["diagnose"]).0 },
        Contender { name: "a window of 1%, with its index", run: &in_window },
        Contender { name: "mawk, pairing only", run: &|| log.mawk() },
        Contender { name: "DuckDB, pairing only", run: &|| log.duckdb() },
        Contender { name: "wc -l", run: &|| log.count_lines(2 * transactions) },
    ];
    let title =
        format!("A report on {transactions} transactions of smbd, in {} files", log.files.len());
    contest::hold(&title, MEASURES, rounds, &contenders);
}

fn on_bare_log(lines: u64, rounds: usize) {
    let scratch = Scratch::default();
    let truth = sample_log::write(&scratch.path("arm.log"), lines);
    let log = Log { files: vec![scratch.path("arm.log")], scratch, truth };
    log.check_exact_times();
    let contenders = [
        Contender { name: "arm-report, default view", run: &|| log.default_view(&[]) },
        Contender { name: "mawk, pairing only", run: &|| log.mawk() },
        Contender { name: "DuckDB, pairing only", run: &|| log.duckdb() },
        Contender { name: "wc -l", run: &|| log.count_lines(lines) },
    ];
    contest::hold(&format!("A report on {lines} bare lines"), MEASURES, rounds, &contenders);
}

impl Log {
    fn run(&self, command: &[&OsStr]) -> ([f64; 2], String) {
        measure(&self.scratch, command, &self.files)
    }

    /// Runs it under the command `wrapper`, if that has any words.
    fn arm_report(&self, wrapper: &[&str], arguments: &[&str]) -> ([f64; 2], String) {
        let program = release("arm-report");
        let wrapped = wrapper.iter().map(OsStr::new).chain([program.as_os_str()]);
        self.run(&wrapped.chain(arguments.iter().map(OsStr::new)).collect::<Vec<_>>())
    }

    /// The default view rounds its times, so the exact ones are checked in a run that is not timed.
    fn check_exact_times(&self) {
        let summary = Table::parse(&self.arm_report(&[], &["summary", "--format", "json"]).1);
        for (name, &totals) in &self.truth {
            assert_eq!((summary.cell(name, "count"), summary.cell(name, "total_ns")), totals);
        }
    }

    fn default_view(&self, wrapper: &[&str]) -> [f64; 2] {
        let (figures, report) = self.arm_report(wrapper, &[]);
        let report = report.replace(',', "");
        for (name, (count, _)) in &self.truth {
            let shows_count = |line: &str| line.contains(name) && line.contains(&count.to_string());
            assert!(report.lines().any(shows_count), "{report}");
        }
        figures
    }

    fn mawk(&self) -> [f64; 2] {
        let script = repository().join("benches/contenders/pairing.awk");
        self.pair_with(&["mawk".as_ref(), "-f".as_ref(), script.as_ref()])
    }

    fn duckdb(&self) -> [f64; 2] {
        let script = repository().join("benches/contenders/pairing.py");
        self.pair_with(&[python().get_program(), script.as_ref()])
    }

    /// Runs a peer that prints each class's name, count and total.
    fn pair_with(&self, command: &[&OsStr]) -> [f64; 2] {
        let (figures, output) = self.run(command);
        let mut found: Vec<_> = output.lines().filter_map(|line| line.rsplit_once(' ')).collect();
        found.sort_unstable();
        assert_eq!(found.len(), self.truth.len(), "{output}");
        for ((row, total), (name, (count, ns))) in found.into_iter().zip(&self.truth) {
            // mawk adds in floating point.
            let is_near = total.parse::<u64>().unwrap().abs_diff(*ns) <= ns >> 40;
            assert!(row == format!("{name} {count}") && is_near, "{output}");
        }
        figures
    }

    fn count_lines(&self, least: u64) -> [f64; 2] {
        let (figures, output) = self.run(&["wc".as_ref(), "-l".as_ref()]);
        let total = output.lines().last().and_then(|line| line.split_whitespace().next());
        assert!(total.unwrap().parse::<u64>().unwrap() >= least, "{output}");
        figures
    }
}

/// Runs a command on files, under GNU time for its peak memory. Also returns what it printed.
pub fn measure(
    scratch: &Scratch,
    command: &[&OsStr],
    files: &[impl AsRef<OsStr>],
) -> ([f64; 2], String) {
    let mut timed = scratch.command("time");
    timed.env("XDG_CACHE_HOME", scratch.path("cache")).args(["-f", "%M"]).args(command).args(files);
    let began = Instant::now();
    let output = timed.succeed();
    let seconds = began.elapsed().as_secs_f64();
    let peak_kb: f64 =
        output.stderr.lines().last().and_then(|kb| kb.parse().ok()).expect(&output.stderr);
    ([seconds, peak_kb / 1024.0], output.stdout)
}
