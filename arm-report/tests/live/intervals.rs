//! `top` on thinned logs that state their interval.

use std::ops::Range;

use arm_cli::Moment;
use arm_log::thin::Rules;
use arm_read::input::follow::{Begin, Progress};
use arm_report::selection::Selection;
use arm_report::top::{Monitor, Screen};
use arm_tests::{Thinning, slow};
use tempfile::NamedTempFile;

use super::{MS, append, at, header, start, stop};

const MINUTE: u64 = 60_000;

fn every(interval_ms: u64) -> Rules {
    Rules { interval_ns: interval_ms * MS, ..slow("20ms") }
}

/// Ten reads a second, of which one in fifty is slow. The last of each second ends in the next.
fn reads(pid: u32, ms: Range<u64>) -> String {
    let read = |n: u64| {
        let length_ms = if n % 50 == 25 { 50 } else { 2 };
        start(n * 100 + 99, n + 1, "1 file=\"a\"") + &stop(n * 100 + 99 + length_ms, n + 1, "0")
    };
    let reads: String = (ms.start / 100..ms.end / 100).map(read).collect();
    let begun = header(pid).replace(" 0 1 0000", &format!(" {} 1 0000", ms.start * MS));
    let begun = begun.replace(&at(0).to_string(), &at(ms.start).to_string());
    begun
        + &reads
            .replace("t 1 1 ", &format!("t {pid} {pid} "))
            .replace("p 1 1 ", &format!("p {pid} {pid} "))
}

/// What the recorder has written of `log` at the time of its last line.
fn thinned(log: &str, rules: Rules) -> String {
    let mut thinning = Thinning::new(rules);
    for line in log.lines() {
        thinning.push(line);
        thinning.advance(line.split(' ').nth(3).unwrap().parse().unwrap());
    }
    String::from_utf8(thinning.log).unwrap()
}

/// A run that has been reading from time 0 until `ms`.
fn running(interval_ms: u64, ms: u64) -> String {
    thinned(&reads(1, 0..ms), every(interval_ms))
}

fn frame_of(monitor: &mut Monitor, now_ms: u64) -> String {
    while monitor.poll(at(now_ms)).unwrap() == Progress::Behind {}
    monitor.stop_waiting(at(now_ms)).unwrap();
    let text = Screen::default().plain(&monitor.snapshot(at(now_ms)).unwrap());
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
}

fn monitor(log: &NamedTempFile, begin: Begin, selection: &Selection, now_ms: u64) -> Monitor {
    Monitor::new(&[log.path().into()], begin, Default::default(), selection, at(now_ms)).unwrap()
}

fn saved(text: &str) -> NamedTempFile {
    let log = NamedTempFile::new().unwrap();
    append(&log, text);
    log
}

fn selected_frame(text: &str, selection: &Selection, now_ms: u64) -> String {
    frame_of(&mut monitor(&saved(text), Begin::AtStart, selection, now_ms), now_ms)
}

fn frame(text: &str, now_ms: u64) -> String {
    selected_frame(text, &Selection::default(), now_ms)
}

#[track_caller]
fn check(frame: &str, status: &str, per_second: &str) {
    let row = frame.lines().find(|line| line.starts_with("read ")).expect(frame);
    assert!(frame.starts_with(status) && row.split(' ').nth(2) == Some(per_second), "{frame}");
}

#[test]
fn rates_are_over_whole_intervals_of_any_length() {
    for (interval_ms, now_ms, status, every) in [
        (5 * MINUTE, 5 * MINUTE + 5_000, "live: the 300 s", "5 min"),
        (5 * MINUTE, 10 * MINUTE + 2_000, "live: the 300 s", "5 min"),
        (5 * MINUTE, 14 * MINUTE + 59_000, "live: the 300 s", "5 min"),
        (45_000, 4 * MINUTE + 20_000, "live: the 90.0 s", "45 s"),
        (7_500, 2 * MINUTE + 7_000, "live: the 60.0 s", "7.5 s"),
        (1_300, 2 * MINUTE, "live: the 62.4 s", "1.3 s"),
        (300, 2 * MINUTE, "live: the 60.0 s", "300 ms"),
    ] {
        let frame = frame(&running(interval_ms, now_ms), now_ms);
        check(&frame, status, "10.0");
        assert!(frame.ends_with(&format!("every {every}; only slow ones show in flight.\n")));
        assert_eq!(frame.contains(" rate\n"), interval_ms < MINUTE, "{frame}");
    }
}

#[test]
fn before_the_first_totals_there_are_rows_but_no_rates() {
    let frame = frame(&running(5 * MINUTE, 2 * MINUTE), 2 * MINUTE);
    check(&frame, "live: no rates until the totals of ", "-");
    assert!(frame.contains(":00.000 ") && frame.contains("mostly the slow and failed"), "{frame}");
}

#[test]
fn an_interval_that_a_run_began_or_ended_in_counts_for_its_part() {
    let late = thinned(&reads(1, 3 * MINUTE..6 * MINUTE), every(5 * MINUTE));
    check(&frame(&late, 6 * MINUTE), "live: the 120 s", "10.0");
    let exit = format!("exit 1 1 {}\n", (2 * MINUTE + 1) * MS);
    let ended = thinned(&(reads(1, 0..2 * MINUTE) + &exit), every(5 * MINUTE));
    check(&frame(&ended, 60 * MINUTE), "not growing for 58.0 min: the 120 s", "10.0");
}

#[test]
fn a_killed_run_shows_its_last_whole_interval() {
    check(&frame(&running(5 * MINUTE, 13 * MINUTE), 60 * MINUTE), "not growing", "10.0");
    let early = frame(&running(5 * MINUTE, 3 * MINUTE), 60 * MINUTE);
    check(&early, "not growing", "-");
    assert!(early.contains("no interval is whole"), "{early}");
}

#[test]
fn a_run_is_not_quiet_or_silent_between_its_totals() {
    let log = header(1).replace("\"smbd\"", "\"smbd\" thinned=1 interval=300s") + &start(0, 1, "2");
    let [waiting, overdue, stale] = [299, 320, 360].map(|s| frame(&log, s * 1_000));
    assert!(waiting.starts_with("live") && !waiting.contains("killed?"), "{waiting}");
    assert!(overdue.starts_with("quiet for") && overdue.contains("killed?"), "{overdue}");
    assert!(stale.starts_with("not growing"), "{stale}");
}

#[test]
fn runs_with_different_intervals_share_the_longest() {
    let now_ms = 12 * MINUTE;
    let beside = |interval_ms| {
        let other = thinned(&reads(2, 0..now_ms), every(interval_ms));
        frame(&(running(5 * MINUTE, now_ms) + &other), now_ms)
    };
    let (even, uneven) = (beside(10_000), beside(2 * MINUTE));
    check(&even, "live: the 300 s", "20.0");
    assert!(even.ends_with("every 10 s to 5 min; only slow ones show in flight.\n"), "{even}");
    assert!(uneven.contains("rates are approximate"), "{uneven}");
    let [full, long] = [reads(2, 0..now_ms), running(5 * MINUTE, now_ms)];
    check(&frame(&(long.clone() + &full), now_ms), "live: the 300 s", "20.0");
    assert!(frame(&(full + &long), now_ms).contains("rates may be too low"));
}

#[test]
fn an_interval_that_is_no_longer_in_use_is_left_behind() {
    let later = thinned(&reads(2, 20 * MINUTE..22 * MINUTE), every(2_000));
    let frame = frame(&(running(5 * MINUTE, 6 * MINUTE) + &later), 22 * MINUTE);
    check(&frame, "live: the 60.0 s", "10.0");
    assert!(frame.contains("every 2 s;"), "{frame}");
}

#[test]
fn the_first_totals_after_from_end_are_rated_over_their_whole_interval() {
    let [before, after] = [4, 6].map(|minutes| running(5 * MINUTE, minutes * MINUTE));
    let log = saved(&before);
    let mut monitor = monitor(&log, Begin::AtEnd, &Selection::default(), 4 * MINUTE);
    frame_of(&mut monitor, 4 * MINUTE);
    append(&log, before.lines().next().unwrap().to_owned() + "\n" + &after[before.len()..]);
    let frame = frame_of(&mut monitor, 6 * MINUTE);
    check(&frame, "live: the 300 s", "9.84");
    assert!(frame.contains("rates may be too low"), "{frame}");
}

#[test]
fn a_time_filter_leaves_out_the_intervals_that_it_cuts() {
    let (log, moment) = (running(5 * MINUTE, 12 * MINUTE), |it| Some(Moment(at(it * MINUTE))));
    let between = |since, until| {
        let selection = Selection { since, until, ..Selection::default() };
        selected_frame(&log, &selection, 12 * MINUTE)
    };
    check(&between(None, moment(7)), "live: the 300 s", "10.0");
    check(&between(moment(7), None), "live: no rates until", "-");
}

#[test]
fn a_label_that_totals_lack_is_noted() {
    let log =
        saved(&thinned(&reads(1, 0..MINUTE), Rules { kept_only: vec![b"file"], ..slow("20ms") }));
    let conditions = vec!["file=a".parse().unwrap()];
    let mut filtered =
        monitor(&log, Begin::AtStart, &Selection { conditions, ..Selection::default() }, 0);
    let mut whole = monitor(&log, Begin::AtStart, &Selection::default(), 0);
    let is_noted = |monitor: &mut Monitor| frame_of(monitor, MINUTE).contains("have no file");
    assert!(is_noted(&mut filtered) && !is_noted(&mut whole));
    whole.group_by(vec!["file".into()]);
    assert!(is_noted(&mut whole));
}
