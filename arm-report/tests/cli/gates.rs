//! `diff` and `check`.

use arm_log::{Status, Tally};
use arm_read::catalog::Class;
use arm_report::analysis::baseline::{Baseline, Saved};
use arm_report::analysis::diff::compare;
use arm_report::analysis::stat::Stat;
use arm_report::render::diff::regressions;
use fastrand::Rng;

use crate::log::Log;
use crate::{Ran, command, report, rows, run, saved, text};

const SECOND: u64 = 1_000_000_000;

/// Nanoseconds, from a distribution of some shape.
type Shape = fn(&mut Rng) -> f64;

fn log_normal(rng: &mut Rng) -> f64 {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    1e6 * normal.exp()
}

/// One request in a hundred misses the cache, so p99 jumps between two modes by chance.
fn two_modes(rng: &mut Rng) -> f64 {
    (1e5 + 2e4 * rng.f64()) * if rng.u32(..100) == 0 { 50.0 } else { 1.0 }
}

fn pareto(rng: &mut Rng) -> f64 {
    1e5 / (1.0 - rng.f64()).powf(0.8)
}

/// How many of 100 seeded pairs of 5,000-request runs fail `--fail-over 10%`.
fn failing_pairs(shape: Shape, slowdown: f64, stats: &[Stat]) -> usize {
    let subject = (Class { application: String::new(), name: "read".to_owned() }, Vec::new());
    let fails = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let [before, after] = [1.0, slowdown].map(|factor| {
            let mut tally = Tally::default();
            for _ in 0..5000 {
                let status = if rng.u32(..200) == 0 { Status::Failed } else { Status::Good };
                tally.record((shape(&mut rng) * factor) as u64, 0, status);
            }
            tally
        });
        let before =
            Baseline { subjects: [(subject.clone(), Saved::of(&before).unwrap())].into(), lost: 0 };
        !regressions(&compare(&before, &[(subject.clone(), &after)].into(), stats), 0.1, 0)
            .is_empty()
    };
    (0..100).filter(fails).count()
}

#[test]
fn equal_runs_pass_and_30_percent_slower_ones_fail() {
    for (name, shape) in
        [("log-normal", log_normal as Shape), ("two modes", two_modes), ("pareto", pareto)]
    {
        let [equal, slower] =
            [1.0, 1.3].map(|factor| failing_pairs(shape, factor, &[Stat::P50, Stat::P99]));
        assert!(
            equal <= 2 && slower >= 98,
            "{name}: {equal} equal and {slower} slower pairs failed"
        );
    }
    let [equal, slower] = [1.0, 1.3].map(|factor| failing_pairs(log_normal, factor, &[Stat::Mean]));
    assert!(equal <= 2 && slower >= 98, "mean: {equal} equal and {slower} slower pairs failed");
}

/// Adds 1,000 requests, a second apart from `from_s` on. `time_ns` changes each one's duration.
fn requests(log: &mut Log, name: &str, from_s: u64, time_ns: impl Fn(u64, f64) -> f64) {
    let mut rng = Rng::with_seed(from_s);
    for at in from_s..from_s + 1000 {
        let duration_ns = time_ns(at, 1e6 + 2e5 * rng.f64()) as u64;
        log.leaf(name, at * SECOND..at * SECOND + duration_ns, r#"user="ann""#);
    }
}

fn log_of(classes: &[&str], time_ns: impl Fn(u64, f64) -> f64) -> Log {
    let mut log = Log::new();
    (0..).zip(classes).for_each(|(at, name)| requests(&mut log, name, at * 1000, &time_ns));
    log
}

fn usual() -> String {
    log_of(&["read", "write"], |_, ns| ns).close()
}

fn diff(before: &str, after: &str, flags: &[&str]) -> Ran {
    let logs = [saved(before), saved(after)];
    run(command(&["diff"]).args(logs.iter().map(|log| log.path())).args(flags))
}

#[test]
fn fail_over_says_which_kind_of_regression_it_found() {
    let mut lossy = log_of(&["read", "write"], |_, ns| ns);
    lossy.record("lost", 0, "3");
    let fail_some = |(at, line): (usize, &str)| match line.strip_suffix(" 0") {
        Some(stop) if line.starts_with("stop") && at % 5 == 0 => format!("{stop} 2\n"),
        _ => format!("{line}\n"),
    };
    for (after, cause) in [
        (log_of(&["read", "write"], |_, ns| ns * 1.3).close(), "read is slower: p50"),
        (
            log_of(&["read", "write"], |at, ns| if at % 20 == 0 { ns * 9.0 } else { ns }).close(),
            "read is slower: p99",
        ),
        (log_of(&["read"], |_, ns| ns).close(), "write vanished"),
        (usual().lines().enumerate().map(fail_some).collect(), "read has a higher failure rate"),
        (lossy.close(), "lost 3 transactions"),
    ] {
        let ran = diff(&usual(), &after, &["--fail-over", "10%"]);
        assert!(ran.code == 1 && ran.stdout.contains(cause), "{cause}: {ran:?}");
        assert_eq!(diff(&usual(), &after, &[]).code, 0, "without --fail-over it only reports");
    }
}

#[test]
fn rare_stalls_outweigh_a_lower_median() {
    for (every, stall_ns) in [(300, 35e9), (1000, 35e9), (50, 2e7)] {
        let after =
            log_of(&["read", "write"], |at, ns| if at % every == 1 { stall_ns } else { ns * 0.9 });
        let after = after.close();
        assert!(diff(&usual(), &after, &["--stat=p50"]).stdout.contains("read is mixed"));
        let ran = diff(&usual(), &after, &["--fail-over", "10%"]);
        assert!(ran.code == 1 && ran.stdout.contains("took over"), "{ran:?}");
        assert!(!ran.stdout.contains("faster"), "{ran:?}");
    }
}

#[test]
fn a_small_rise_a_fall_and_a_new_class_pass() {
    for (factor, verdict) in [(1.0, "no change"), (1.06, "slower"), (0.5, "faster")] {
        let after = log_of(&["read", "write", "zap"], |_, ns| ns * factor).close();
        let ran = diff(&usual(), &after, &["--fail-over", "10%", "--format", "json"]);
        let verdicts = rows(&serde_json::from_str(&ran.stdout).unwrap(), &["verdict"]);
        assert_eq!((ran.code, verdicts), (0, [verdict, verdict, "new"].map(String::from).to_vec()));
    }
}

#[test]
fn too_few_samples_get_that_statement_and_no_verdict() {
    let [before, after] = [100, 900].map(|ns| {
        let mut log = Log::new();
        (0..5).for_each(|at| _ = log.leaf("read", at * 1000..at * 1000 + ns, ""));
        log.close()
    });
    let ran = diff(&before, &after, &["--fail-over", "10%"]);
    assert!(
        ran.code == 0 && ran.stdout.contains("too few samples") && !ran.stdout.contains("slower"),
        "{ran:?}"
    );
}

#[test]
fn a_saved_summary_serves_as_its_log_would() {
    let (after, flags) =
        (log_of(&["read"], |_, ns| ns * 1.3).close(), ["--fail-over", "10%", "--by", "user"]);
    let summary = text(&["summary", "--by", "user", "--format", "json"], usual());
    let from_log = diff(&usual(), &after, &flags);
    insta::assert_snapshot!(from_log.stdout, @r"
    transaction  user  verdict   count  after      p50    after  change      p99    after  change
    read         ann   slower    1,000  1,000  1.11 ms  1.43 ms  +29.6%  1.20 ms  1.55 ms  +29.1%
    write        ann   vanished  1,000      0  1.09 ms        -  -       1.20 ms        -  -

    FAILED: read [ann] is slower: p50 went from 1.11 ms to 1.43 ms (+29.6%).
    FAILED: read [ann] is slower: p99 went from 1.20 ms to 1.55 ms (+29.1%).
    FAILED: write [ann] vanished: 1,000 before, none after.
    ");
    for summary in [summary.clone(), format!("\u{feff}{}", summary.replace('\n', "\r\n"))] {
        let from_summary = diff(&summary, &after, &flags);
        assert_eq!((from_summary.code, from_summary.stdout), (1, from_log.stdout.clone()));
    }
    for (before, after, flags, cause) in [
        (&summary[..99], &after[..], &[][..], "line"),
        (&summary, &after, &["--by", "pid"], "save the summary with --by pid"),
        (&text(&["tree", "--format", "json"], usual()), &after, &[], "it has no \"transaction\""),
        ("", &after, &["--fail-over", "10%"], "is empty"),
        (
            &summary.replace("1000,", "1000.0,"),
            &after,
            &[],
            "\"count\" is 1000.0, which is no integer",
        ),
        (&after, &summary, &[], "only be the earlier side"),
        (&summary, &after, &["--fail-over", "10"], "such as 10%"),
        (&summary, &after, &["--transaction", "raed"], "near matches: read"),
    ] {
        let ran = diff(before, after, flags);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{cause}: {ran:?}");
    }
}

#[test]
fn two_times_of_one_log_can_be_compared() {
    let log = log_of(&["read", "read"], |at, ns| if at < 1200 { ns } else { ns * 2.0 }).close();
    let code =
        |flags: &[&str]| report(&[&["diff", "--fail-over", "10%"], flags].concat(), &log).code;
    assert_eq!(code(&["--at", "2026-12-25 09:20"]), 1);
    assert_eq!(
        code(&["--before", "..2026-12-25 09:10", "--after", "2026-12-25 09:10..2026-12-25 09:20"]),
        0
    );
    assert_eq!(code(&["--before", "..2026-12-25 09:10", "--after", "2026-12-25 09:20.."]), 1);
}

#[test]
fn check_gates_on_absolute_figures() {
    for (budget, code, said) in [
        ("read:p99<5ms", 0, "1 budget kept"),
        (" * : failed <= 0% ", 0, "write"),
        ("read:count>=1000", 0, "kept"),
        ("read:p99.9<5ms", 0, "Too few samples for a firm p999"),
        ("read:count>1000", 1, "read:count>1000 is broken: read has 1,000"),
        ("w*:max<1ms", 1, "is broken: write has 1.20 ms"),
        ("raed:p99<5ms", 1, "near matches: read"),
        ("read:p99<5", 2, "a time with its unit"),
        ("read:p96<5ms", 2, "\"p96\" is none of"),
        ("read:p99", 2, "expected NAME:FIGURE<LIMIT"),
    ] {
        let ran = report(&["check", "--budget", budget], usual());
        assert!(
            ran.code == code && (ran.stdout.clone() + &ran.stderr).contains(said),
            "{budget}: {ran:?}"
        );
    }
}

#[test]
fn a_closed_pipe_does_not_hide_a_failed_gate() {
    let (log, (reader, writer)) = (saved(usual()), std::io::pipe().unwrap());
    drop(reader);
    assert_eq!(
        run(command(&["check", "--budget", "read:p99<1us"]).arg(log.path()).stdout(writer)).code,
        1
    );
}

#[test]
fn a_few_far_slower_ones_are_a_rise_of_p99() {
    let [before, after] = [0, 20_000_000].map(|stall| {
        let mut log = Log::new();
        for number in 0..1_000 {
            let (at, slow) = (number * 100_000_000, u64::from(number < 16) * stall);
            log.leaf("auth", at..at + 100_000 + number * 200 + slow, "");
        }
        crate::saved(log.close())
    });
    let mut diff = crate::command(&["diff", "--fail-over", "10%"]);
    let ran = crate::run(diff.args([before.path(), after.path()]));
    assert!(ran.code == 1 && ran.stdout.contains("auth is slower: p99"), "{ran:?}");
}

#[test]
fn a_class_or_group_in_which_everything_hangs_breaks_a_budget_of_counts() {
    let mut log = Log::new();
    log.leaf("read", 0..10, r#"user="ann""#);
    log.start("read", 20, r#"user="bob""#);
    log.start("write", 30, r#"user="bob""#);
    let log = log.close();
    for (budget, said) in [
        ("*:unfinished<1", "is broken: write [bob] has 1"),
        ("read:count>=1", "is broken: read [bob] has 0"),
        ("w*:failed<1", "no such transaction has stopped"),
    ] {
        let ran = report(&["check", "--by", "user", "--budget", budget], &log);
        assert!(ran.code == 1 && ran.stdout.contains(said), "{ran:?}");
    }
}

#[test]
fn a_share_that_is_exactly_at_its_limit_keeps_to_it() {
    let mut log = Log::new();
    for at in 0..1000 {
        let number = log.start("read", at, "");
        log.record("stop", at, &format!("{number} {}", if at < 7 { 2 } else { 0 }));
    }
    let log = log.close();
    let code = |budget| report(&["check", "--budget", budget], &log).code;
    assert_eq!(["read:failed<=0.7%", "read:failed>0.7%"].map(code), [0, 1]);
}

#[test]
fn a_comparison_that_cannot_be_made_is_refused() {
    for (args, cause) in [
        (&["diff", "-", "-"][..], "stdin can only be one of the sides"),
        (&["diff", "-", "--before", "-1h..-2h", "--after", "1h.."], "FROM must be before TO"),
    ] {
        let ran = run(&mut command(args));
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}
