use tempfile::tempdir;

use super::*;

const SECOND: u64 = 1_000_000_000;
const TODAY: u64 = 1_798_195_111 * SECOND;

/// Saves `parts` under `names`, and reads them with the arguments in both orders.
fn read_parts(names: &[&str], parts: &[String]) -> Seen {
    let folder = tempdir().unwrap();
    let saved = names.iter().zip(parts).map(|(name, part)| save(&folder, name, part));
    let mut paths: Vec<_> = saved.collect();
    let (seen, outcome) = read(&paths);
    assert_eq!(outcome.warnings, [""; 0]);
    paths.reverse();
    assert!(read(&paths).0 == seen);
    seen
}

const ROTATED: [&str; 3] = ["arm.log.2", "arm.log.1", "arm.log"];
const UNRELATED: [&str; 3] = ["c", "b", "a"];

#[test]
fn a_run_keeps_its_order_when_the_wall_clock_is_set_back() {
    let part =
        |n: u64| process(7, 1, 0, TODAY - n * 3600 * SECOND) + &pairs(7, n * 9..n * 9 + 9, SECOND);
    for names in [ROTATED, UNRELATED] {
        assert_eq!(read_parts(&names, &[1, 2, 3].map(part)).of_run(1), pairs(7, 9..36, SECOND));
    }
}

#[test]
fn so_does_a_run_that_begins_deep_in_a_file() {
    let others = |pid, unix_ns, numbers| process(pid, pid, 0, unix_ns) + &pairs(pid, numbers, 1000);
    let (start, stop) = ("start 7 7 3000000 1 1\n", "stop 7 7 7000000 1 0\n");
    let set_back = TODAY - 3600 * SECOND;
    let parts = [
        others(8, TODAY, 1..3000) + &process(7, 1, 0, TODAY) + start,
        others(9, set_back, 4000..7000) + &process(7, 1, 0, set_back) + stop,
    ];
    assert_eq!(read_parts(&ROTATED[1..], &parts).of_run(1), [start, stop].concat());
}

#[test]
fn a_lagging_process_at_the_top_of_a_file_does_not_reorder_its_set() {
    let others = |pid, numbers| process(pid, pid, 0, TODAY) + &pairs(pid, numbers, 1000);
    let (start, stop) = ("start 7 7 9000000 1 1\n", "stop 7 7 9000500 1 0\n");
    let parts = [
        others(8, 1..3000),
        others(9, 5000..8000) + &process(7, 1, 0, TODAY) + start,
        others(10, 2000..5000) + &process(7, 1, 0, TODAY) + stop,
    ];
    assert_eq!(read_parts(&ROTATED, &parts).of_run(1), [start, stop].concat());
}

#[test]
fn time_may_fall_between_files_with_identical_process_lines() {
    let lines =
        ["start 7 1 900 1 1\n", "start 7 2 500 2 1\nstop 7 2 950 1 0\n", "stop 7 3 600 2 0\n"];
    let parts = lines.map(|lines| process(7, 1, 0, TODAY) + lines);
    assert_eq!(read_parts(&ROTATED, &parts).of_run(1), lines.concat());
    assert_eq!(read_parts(&UNRELATED[1..], &parts).of_run(1), lines[..2].concat());
}

#[test]
fn names_do_not_outweigh_contents() {
    let part = |n: u64| process(7, 1, 0, TODAY) + &pairs(7, n * 9..n * 9 + 9, 10);
    let seen = read_parts(&["part.1", "part.2", "part.3"], &[1, 2, 3].map(part));
    assert_eq!(seen.of_run(1), pairs(7, 9..36, 10));
}

#[test]
fn recovered_records_follow_the_log_that_their_run_shared_with_others() {
    let others = |numbers| process(8, 2, 0, TODAY) + &pairs(8, numbers, 1000);
    let written = "start 7 7 2000000 1 1\n";
    let recovered = "stop 7 7 2000500 1 0\n";
    let crashed = process(7, 1, 0, TODAY);
    let parts = [others(1..3000) + &crashed + written + &others(3000..4000), crashed + recovered];
    assert_eq!(
        read_parts(&["arm.log", "a-recovered"], &parts).of_run(1),
        [written, recovered].concat()
    );
}

#[test]
fn logs_that_wait_for_each_other_are_still_read() {
    let write = |run, numbers| process(run, run, 0, TODAY) + &pairs(run, numbers, 10);
    let parts =
        [write(1, 1..2000) + &write(2, 2000..2002), write(2, 1..2000) + &write(1, 2000..2002)];
    let seen = read_parts(&UNRELATED[1..], &parts);
    assert_eq!([1, 2].map(|run| seen.of_run(run).lines().count()), [4002; 2]);
}

#[test]
fn hosts_are_merged_by_unix_time() {
    // The second host booted earlier, and writes one line for the first's hundred.
    let busy = process(1, 1, 0, TODAY) + &pairs(1, 1..5000, SECOND / 100);
    let quiet = process(2, 2, 500 * SECOND, TODAY) + &pairs(2, 501..550, SECOND);
    let seen = read_parts(&UNRELATED[1..], &[busy, quiet]);
    let mut latest_ns = 0;
    for (run, line) in seen.0.iter().filter(|entry| !entry.1.starts_with("process")) {
        let time_ns: u64 = line.split(' ').nth(3).unwrap().parse().unwrap();
        let unix_ns = time_ns - (run - 1) * 500 * SECOND;
        assert!(unix_ns + SECOND / 5 > latest_ns, "{line}");
        latest_ns = latest_ns.max(unix_ns);
    }
    assert_eq!(seen.0.len(), 2 + 2 * (4999 + 49));
}

#[test]
fn more_logs_than_descriptors_or_decoders_are_read_side_by_side() {
    let folder = tempdir().unwrap();
    let records = |run| pairs(run, 1..if run % 100 < 3 { 900 } else { 40 }, SECOND);
    for run in 1..=1200 {
        let log = process(run, run, 0, TODAY) + &records(run);
        let content = match run % 10 {
            0 => gzip(&log),
            1 => zstd(&log),
            _ => log.into(),
        };
        save(&folder, &format!("arm.{run}.log"), content);
    }
    let (seen, outcome) = read(&[folder.path().into()]);
    assert_eq!(outcome.warnings, [""; 0]);
    let mut by_run = vec![String::new(); 1201];
    for (run, line) in seen.0.iter().filter(|entry| !entry.1.starts_with("process")) {
        by_run[*run as usize] += line;
    }
    assert!((1..=1200).all(|run| by_run[run as usize] == records(run)));
}

#[test]
fn a_file_that_is_rotated_before_its_turn_is_found_again() {
    struct Rotating(Seen, PathBuf);
    impl RecordSink for Rotating {
        fn record(&mut self, run: RunId, record: &Record<'_>) -> Result<(), Refusal> {
            if self.0.0.is_empty() {
                fs::rename(&self.1, self.1.with_extension("1")).unwrap();
                fs::write(&self.1, "").unwrap();
            }
            self.0.record(run, record)
        }
    }
    let folder = tempdir().unwrap();
    // Enough files that the last is not kept open, and enough lines that it is not yet read.
    for run in 1..20 {
        save(&folder, &format!("a{run}"), process(run, run, 0, 0) + &pairs(run, 1..3000, 10));
    }
    let live = save(&folder, "live", process(99, 99, 0, TODAY) + &pairs(99, 1..3, 10));
    let mut sink = Rotating(Seen::default(), live);
    read_into(&[folder.path().into()], &mut sink).unwrap();
    assert_eq!(sink.0.of_run(99), pairs(99, 1..3, 10));
}
