//! Exits, crashes, stalls and full disks: what is not written is counted, and the host lives.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use arm_tests::{Child, Launch, Link, Scratch, c_program, release, wait_until};

use crate::assert_one_warning;
use crate::fifo::{FlowingLog, StalledLog};

#[test]
fn a_record_just_before_exit_is_never_missing() {
    let scratch = Scratch::default();
    for link in [Link::Shared, Link::Static] {
        let script = r#"for i in $(seq 250); do "$0" leave_by_return && "$0" leave_by_exit; done"#;
        scratch
            .command("sh")
            .args(["-c", script])
            .arg(c_program("tests/c/hosts.c", link))
            .succeed();
    }
    let log = scratch.log();
    log.assert_complete(1000);
    assert_eq!(log.count("work"), 1000);
}

#[test]
fn a_crash_keeps_what_was_flushed_and_the_report_says_so() {
    for (command, signal) in
        [(None, Some(libc::SIGKILL)), (Some("abort"), Some(libc::SIGABRT)), (Some("_exit"), None)]
    {
        let scratch = Scratch::default();
        let mut host = scratch.host("puppet").launch();
        host.ask("hold 2");
        host.ask("pairs 1000");
        wait_until("the records are flushed", || scratch.log().count("work") == 1000);
        match command {
            Some(command) => host.tell(command),
            None => host.signal(libc::SIGKILL),
        }
        assert_eq!(host.finish().status.signal(), signal);

        assert!(!scratch.log().only_run().exited);
        assert_eq!(scratch.summary().cell("held", "unfinished"), 2);
        let report = scratch.arm_report(&["arm.log"]).succeed();
        assert!((report.stdout + &report.stderr).contains("no clean end"));
    }
}

fn host_on_fifo(scratch: &Scratch, overflow: &str) -> Child {
    let settings = [("ARM_LOG", "fifo"), ("ARM_BUFFER", "1M"), ("ARM_OVERFLOW", overflow)];
    scratch.host("puppet").envs(settings).launch()
}

#[test]
fn behind_a_stalled_writer_recorded_plus_lost_is_what_was_started() {
    let scratch = Scratch::default();
    let fifo = StalledLog::new(&scratch);
    let mut host = host_on_fifo(&scratch, "drop");
    host.ask("hold 100");
    host.ask("fast_trees 100000");
    // The buffer is full by now: these starts are lost, and the first hundred must still stop.
    host.ask("hold 50");
    host.ask("release");
    let fifo = fifo.resume();
    wait_until("the writer has caught up", || scratch.log().count("held") >= 100);
    host.ask("pairs 10");
    host.succeed();
    fifo.finish();

    let log = scratch.log();
    let run = log.only_run();
    assert!(run.lost > 0);
    assert_eq!(run.finished.len() as u64 + run.lost, 200_160);
    assert_eq!((run.open.len(), run.stops_without_start), (0, 0));

    assert_eq!(scratch.summary().lost(), run.lost);
    let views = ["", "summary", "tree", "list", "unfinished", "export --to csv"];
    for view in views {
        let shown = scratch.arm_report(&[]).args(view.split_whitespace()).arg("arm.log").succeed();
        let shown = (shown.stdout + &shown.stderr).replace(',', "");
        let tells = |line: &str| line.contains("lost") && line.contains(&run.lost.to_string());
        assert!(shown.lines().any(tells), "`arm-report {view}` hides the loss");
    }
}

#[test]
fn overflow_wait_loses_nothing() {
    let scratch = Scratch::default();
    let settings = [("ARM_BUFFER", "1M"), ("ARM_OVERFLOW", "wait")];
    let mut host = scratch.host("puppet").envs(settings).launch();
    assert_eq!(host.ask("pairs 500000"), 500_000);
    host.succeed();
    let summary = scratch.summary();
    assert_eq!((summary.cell("work", "count"), summary.lost()), (500_000, 0));
}

#[test]
fn under_steady_load_the_file_is_current() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").launch();
    host.ask("steady_load");
    for round in 1..=3 {
        host.ask("pairs 1");
        wait_until("the pair is in the log", || scratch.log().count("work") == round);
    }
    host.succeed();
}

#[test]
fn a_flush_returns_when_earlier_records_can_be_read() {
    let scratch = Scratch::default();
    let mut host = scratch.command(release("rust-puppet")).env("ARM_FLUSH", "600s").launch();
    host.ask("steady_load");
    for round in 1..=10 {
        host.ask("pairs 100");
        assert_eq!(host.ask("flush"), 1);
        assert_eq!(scratch.log().count("work"), round * 100);
    }
    host.succeed();
}

#[test]
fn a_flush_that_cannot_finish_returns_and_says_so() {
    for reader_stays in [true, false] {
        let scratch = Scratch::default();
        let fifo = StalledLog::new(&scratch);
        let mut host = scratch.command(release("rust-puppet")).env("ARM_LOG", "fifo").launch();
        host.ask("pairs 1");
        assert_eq!(host.ask("flush"), 1);
        let _fifo = reader_stays.then_some(fifo);
        host.ask("pairs 10000");
        assert_eq!(host.ask("flush"), 0);
        host.succeed();
    }
}

/// Overflows the buffer, forks and exits. The timeout is the assertion.
fn work_and_exit(mut host: Child) {
    host.ask("pairs 200000");
    host.ask("pairs_in_child 10");
    host.succeed();
}

#[test]
fn a_fifo_that_is_not_read_blocks_nothing() {
    let scratch = Scratch::default();
    let _fifo = StalledLog::new(&scratch);
    work_and_exit(host_on_fifo(&scratch, "drop"));
}

#[test]
fn overflow_wait_gives_up_on_a_writer_that_makes_no_progress() {
    let scratch = Scratch::default();
    let _fifo = StalledLog::new(&scratch);
    work_and_exit(host_on_fifo(&scratch, "wait"));
}

#[test]
fn a_fifo_that_nobody_opened_blocks_nothing() {
    let scratch = Scratch::default();
    drop(StalledLog::new(&scratch));
    work_and_exit(host_on_fifo(&scratch, "drop"));
}

#[test]
fn a_fifo_whose_reader_has_gone_blocks_nothing_and_raises_no_sigpipe() {
    let scratch = Scratch::default();
    let fifo = StalledLog::new(&scratch);
    let mut host = host_on_fifo(&scratch, "drop");
    host.ask("pairs 1");
    sleep(Duration::from_millis(200));
    drop(fifo);
    work_and_exit(host);
}

#[test]
fn processes_that_share_a_pipe_do_not_tear_each_others_lines() {
    let scratch = Scratch::default();
    let fifo = StalledLog::new(&scratch).resume();
    let mut hosts = [(); 4].map(|()| host_on_fifo(&scratch, "wait"));
    hosts.iter_mut().for_each(|host| host.tell("pairs 10000"));
    hosts.into_iter().for_each(|host| drop(host.succeed()));
    fifo.finish();
    let log = scratch.log();
    log.assert_complete(4);
    assert_eq!(log.count("work"), 40_000);
}

#[test]
fn a_log_that_cannot_be_written_gives_one_warning() {
    for log in ["/dev/full", "no/such/folder"] {
        let scratch = Scratch::default();
        let mut host = scratch.host("puppet").env("ARM_LOG", log).env("ARM_FLUSH", "1ms").launch();
        for _ in 0..5 {
            host.ask("slow_tree 20");
        }
        assert_one_warning(&host.succeed(), log);
    }
}

const SMALL_AND_PROMPT: [(&str, &str); 2] = [("ARM_BUFFER", "1M"), ("ARM_FLUSH", "10ms")];

/// Records far more than there is room for, makes room, and records until the log has resumed.
/// Returns how many transactions were started.
fn overfill(host: &mut Child, log: &Path, make_room: impl FnOnce(&mut Child)) -> u64 {
    let mut started = 0;
    for _ in 0..10 {
        host.ask("pairs 20000");
        started += 20_000;
        sleep(Duration::from_millis(20));
    }
    make_room(host);
    wait_until("the log resumes", || {
        host.ask("pairs 1");
        started += 1;
        String::from_utf8_lossy(&fs::read(log).unwrap()).contains("\nlost ")
    });
    started
}

#[track_caller]
fn assert_accounted_for(scratch: &Scratch, started: u64) {
    let summary = scratch.table(&["summary", "arm.log"]);
    assert!(summary.skipped_lines() <= 1, "only the short write may leave a torn line");
    assert_eq!(summary.cell("work", "count") + summary.lost(), started, "{summary:?}");
}

#[test]
fn past_the_file_size_limit_the_host_lives_and_the_log_resumes() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").envs(SMALL_AND_PROMPT).launch();
    host.ask("limit_file_size 100001");
    let started = overfill(&mut host, &scratch.path("arm.log"), |host| {
        host.ask("limit_file_size -1");
    });
    assert_one_warning(&host.succeed(), "arm.log");
    assert_accounted_for(&scratch, started);
}

#[test]
fn an_exit_past_the_file_size_limit_raises_no_sigxfsz() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").launch();
    host.ask("limit_file_size 0");
    host.ask("pairs 1000");
    assert_one_warning(&host.succeed(), "arm.log");
}

/// The puppet, with a file system of its own at `small`: 1 MB, most of it taken by `small/filler`.
pub fn host_with_small_disk(scratch: &Scratch) -> Command {
    let script = "mkdir small && mount -t tmpfs -o size=1m none small \
                  && head -c 900k /dev/zero >small/filler && exec \"$0\"";
    let mut command = scratch.command("unshare");
    command.args(["--mount", "sh", "-c", script]).arg(c_program("tests/c/puppet.c", Link::Shared));
    command
}

#[test]
#[ignore = "needs root"]
fn on_a_full_disk_the_host_lives_and_the_log_resumes() {
    let scratch = Scratch::default();
    let mut host = host_with_small_disk(&scratch);
    let mut host = host.envs(SMALL_AND_PROMPT).env("ARM_LOG", "small/arm.log").launch();
    let log = PathBuf::from(format!("/proc/{}/cwd/small/arm.log", host.pid()));
    let started = overfill(&mut host, &log, |host| {
        let namespace = ["--mount", "--wd", "--target", &host.pid().to_string()];
        let grow = ["mount", "--no-canonicalize", "-o", "remount,size=100m", "none", "small"];
        scratch.command("nsenter").args(namespace).args(grow).succeed();
    });

    // The file system goes with the host, all but this open file.
    let mut log = File::open(log).unwrap();
    assert_one_warning(&host.succeed(), "small/arm.log");
    io::copy(&mut log, &mut File::create(scratch.path("arm.log")).unwrap()).unwrap();
    assert_accounted_for(&scratch, started);
}

#[test]
fn a_line_too_long_for_one_write_to_a_pipe_is_cut_and_counted() {
    let scratch = Scratch::default();
    let fifo = StalledLog::new(&scratch).resume();
    let host = scratch.command(release("rust-puppet")).env("ARM_LOG", "fifo").launch();
    assert_long_lines_are_cut(&scratch, host, fifo);
}

#[test]
fn lines_are_also_cut_for_a_fifo_that_is_made_later() {
    let scratch = Scratch::default();
    let mut host = scratch.command(release("rust-puppet")).env("ARM_LOG", "fifo").launch();
    host.ask("pairs 1");
    assert_eq!(host.ask("flush"), 1);
    fs::remove_file(scratch.path("fifo")).unwrap();
    assert_long_lines_are_cut(&scratch, host, StalledLog::new(&scratch).resume());
}

fn assert_long_lines_are_cut(scratch: &Scratch, mut host: Child, fifo: FlowingLog) {
    host.tell(&format!("reads 20 {}", "x".repeat(9000)));
    host.succeed();
    fifo.finish();

    let text = fs::read_to_string(scratch.path("arm.log")).unwrap();
    assert!(text.split("\nprocess").all(|write| write.len() + "\nprocess".len() <= 4096));
    let summary = scratch.summary();
    assert_eq!((summary.cell("outer", "count"), summary.cell("outer", "arm.cut")), (20, 20));
}
