//! Logs as rotation, `cat` and editors leave them give their true figures, or exit status 2.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::log::Log;
use crate::thinned::{fast_requests, thin};
use crate::{CLASSIC, Ran, command, json, report, rows, run, saved, text};

const SECOND: u64 = 1_000_000_000;

fn counts(ran: &Ran) -> Vec<String> {
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    rows(&serde_json::from_str(&ran.stdout).unwrap(), &["transaction", "count"])
}

fn thinned_log() -> String {
    let mut log = Log::new();
    fast_requests(&mut log, 0, 25_000, |at| format!(r#"user="u{}""#, at % 7));
    log.leaf("request", 26 * SECOND..27 * SECOND, "");
    thin(&log.close(), "10ms", 0)
}

#[test]
fn a_thinned_log_beside_its_packed_copy_or_joined_to_a_copy_counts_once() {
    let (log, folder) = (thinned_log(), tempfile::tempdir().unwrap());
    let packed = zstd::encode_all(log.as_bytes(), 1).unwrap();
    fs::write(folder.path().join("arm.log.1"), &log).unwrap();
    for length in [packed.len(), packed.len() - 20] {
        fs::write(folder.path().join("arm.log.1.zst"), &packed[..length]).unwrap();
        let ran = run(command(&["summary", "--format", "json"]).arg(folder.path()));
        assert_eq!(counts(&ran), ["request 25001", "disk 25000"]);
    }
    let joined = json(&["summary"], log.repeat(2));
    assert_eq!(rows(&joined, &["transaction", "count"]), ["request 25001", "disk 25000"]);
}

#[cfg(feature = "parquet")]
#[test]
fn a_copy_adds_nothing_to_a_parquet_export() {
    let (log, folder) = (thinned_log(), tempfile::tempdir().unwrap());
    let export = |name: &str| {
        let (logs, output) = (folder.path().join("logs"), folder.path().join(name));
        let ran = run(command(&["export", "--to", "parquet", "-o"]).arg(&output).arg(logs));
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        fs::read(output).unwrap()
    };
    fs::create_dir(folder.path().join("logs")).unwrap();
    fs::write(folder.path().join("logs/arm.log.1"), &log).unwrap();
    let alone = export("alone.parquet");
    let packed = zstd::encode_all(log.as_bytes(), 1).unwrap();
    fs::write(folder.path().join("logs/arm.log.1.zst"), packed).unwrap();
    assert!(export("both.parquet") == alone);
}

/// The README's program, rotated while its read is open. The newer file comes first.
fn newest_first() -> String {
    let lines: Vec<&str> = CLASSIC.split_inclusive('\n').collect();
    let later = lines[..4].concat().replace("8123000000000", "8123990000000");
    later.replace("1798195111000000000", "1798195111990000000")
        + &lines[6..].concat()
        + &lines[..6].concat()
}

#[test]
fn files_that_come_through_a_pipe_out_of_order_are_put_in_order() {
    let mut piped = command(&["tree", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(newest_first().as_bytes()).unwrap();
    let output = piped.wait_with_output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), text(&["tree"], CLASSIC));
}

#[test]
fn files_that_were_joined_out_of_order_are_put_in_order_or_if_packed_refused() {
    assert_eq!(text(&["tree"], newest_first()), text(&["tree"], CLASSIC));
    let ran = report(&["summary"], zstd::encode_all(newest_first().as_bytes(), 1).unwrap());
    assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
    let cause = "2 transactions stopped before starting, so files were joined out of order";
    assert!(ran.stderr.contains(cause), "{}", ran.stderr);
}

#[test]
fn a_hung_request_is_open_until_the_last_record_of_its_host_since_that_booted() {
    let mut hung = Log::of_run(1);
    hung.start("hung", SECOND, "");
    let mut exited = Log::of_run(2);
    exited.start("left", SECOND, "");
    exited.leaf("other", SECOND..3 * SECOND, "");
    let busy = |run, until| {
        let mut log = Log::of_run(run);
        log.leaf("other", 2 * SECOND..until * SECOND, "");
        log.close()
    };
    let rebooted = busy(5, 500).replace("17981892", "17991892");
    let same_host = [hung.unclosed(), exited.close(), busy(3, 16), rebooted].concat();
    let same_host = (2..=5).fold(same_host, |log, run| log.replace(&format!("host{run}"), "host1"));
    let unfinished = json(&["unfinished"], same_host + &busy(4, 99));
    let mut open = rows(&unfinished, &["transaction", "open_ns"]);
    open.sort();
    assert_eq!(open, ["hung 15000000000", "left 2000000000"]);
}

/// The first lines of the run with this pid, when its wall clock leads by `lead` seconds.
fn opening(pid: u64, second: u64, lead: u64) -> String {
    let (head, unix_ns) = (format!("{pid} {pid} {}", second * SECOND), (lead + second) * SECOND);
    format!(
        "process {head} 1 {pid:016x} {unix_ns} \"h\" \"p\"\n\
         init {head} 1 \"a\" \"\"\ngetid {head} 1 1 \"read\" \"\"\n"
    )
}

#[test]
fn a_step_of_the_wall_clock_is_no_new_boot() {
    let hung = opening(8, 1, 1000) + &format!("start 8 8 {SECOND} 1 1\n");
    let log = [hung, opening(7, 1, 1000), opening(7, 16, 1005)].concat();
    assert_eq!(rows(&json(&["unfinished"], log), &["open_ns"]), ["15000000000"]);
}

#[test]
fn a_stop_before_its_start_is_noticed_also_after_thousands_of_other_runs() {
    let exited = |pid| opening(pid, 2, 1000) + &format!("exit {pid} {pid} {}\n", 2 * SECOND);
    let mut log = opening(1, 2, 1000) + &format!("stop 1 1 {0} 1 0\nexit 1 1 {0}\n", 2 * SECOND);
    log.extend((2..5000).map(exited));
    log += &(opening(1, 1, 1000) + &format!("start 1 1 {SECOND} 1 1\n"));
    let ran = report(&["summary"], zstd::encode_all(log.as_bytes(), 1).unwrap());
    assert!(ran.code == 2 && ran.stderr.contains("joined out of order"), "{ran:?}");
}

#[test]
fn prefixed_lines_are_refused_also_from_a_pipe_that_is_followed() {
    let prefixed: String = CLASSIC.lines().map(|line| format!("<14>{line}\n")).collect();
    for view in ["summary", "top"] {
        let mut piped = command(&[view, "-"]).stdin(Stdio::piped()).spawn().unwrap();
        piped.stdin.take().unwrap().write_all(prefixed.as_bytes()).unwrap();
        let output = piped.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{view}");
        assert!(String::from_utf8(output.stderr).unwrap().contains("have a prefix"), "{view}");
    }
}

#[test]
fn too_little_memory_gives_a_plain_message() {
    let mut log = Log::new();
    for at in 0..60_000 {
        log.leaf("read", at * 10..at * 10 + 5, &format!(r#"file="{at:0500}""#));
    }
    let (log, program) = (saved(log.close()), env!("CARGO_BIN_EXE_arm-report"));
    let script = r#"ulimit -d 30000 && exec "$0" summary --by file "$1""#;
    let ran = run(Command::new("sh").args(["-c", script, program]).arg(log.path()));
    assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.lines().count()), (2, "", 1), "{ran:?}");
    assert!(ran.stderr.starts_with("arm-report: out of memory"), "{}", ran.stderr);
}

#[test]
fn totals_inherit_no_label_that_is_for_kept_trees_only() {
    let mut log = Log::new();
    log.span("request", 0..SECOND, r#"file="a" user="ann""#, |log| {
        log.record("totals", 900, "100 800 1 4 0 0 500 500 100 200 100:3,64:1 parent=1");
    });
    let log = log.close().replace("\"test\"", r#""test" thinned=1 kept_only="file""#);
    let summary = json(&["summary", "--by", "file,user"], log);
    assert_eq!(rows(&summary, &["file", "user", "count"]), ["a ann 1", "null ann 4"]);
}

#[test]
fn warnings_past_the_twentieth_are_counted() {
    let stderr = report(&[], CLASSIC.to_owned() + &"junk\n".repeat(500)).stderr;
    let last = "… and 480 more not shown; 500 lines were skipped in all";
    assert_eq!((stderr.lines().count(), stderr.lines().last()), (21, Some(last)));
}
