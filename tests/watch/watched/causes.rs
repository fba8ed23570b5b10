//! Each kind of stall is the first row of `why`.

use std::fs;

use arm_tests::{Link, Smbd, c_program, compiler};

use crate::*;

const KINDS: [(&str, &str); 9] = [
    ("cpu", "cpu | spin (stalls.h:*) | "),
    ("runnable", "runnable |  | process helper (*)"),
    ("lock", "lock | a mutex in find_entry (stalls.h:*) | thread compactor (*)"),
    ("flock", "lock | a lock on inode * in lock_store (stalls.h:*) | process helper (*)"),
    ("disk", "disk | fsync on * in commit (stalls.h:*) | process helper (*)"),
    ("fault", "fault | touch_pages (stalls.h:*) | "),
    ("network", "network | recvfrom on the connection to 127.0.0.1:* in ask_peer (stalls.h:*) | "),
    ("sleep", "sleep | nanosleep in nap (stalls.h:*) | "),
    ("stopped", "stopped | a signal | "),
];

fn stalls() -> std::path::PathBuf {
    c_program("tests/c/stalls.c", Link::Shared)
}

fn watch(scratch: &Scratch, host: &mut std::process::Command, is_late: bool) {
    let early = (!is_late).then(|| watcher(scratch, &[]));
    let mut host = host.launch();
    assert_eq!(host.read_line(), "100");
    let watcher = early.unwrap_or_else(|| watcher(scratch, &[]));
    host.succeed();
    stop(watcher);
}

fn check_every_kind(is_late: bool, command: impl Fn(&Scratch) -> std::process::Command) {
    let _alone = alone();
    for (kind, expected) in KINDS {
        let scratch = on_disk();
        watch(&scratch, command(&scratch).arg(kind), is_late);
        let rows = rows(&scratch, &["why", "request"]);
        assert_matches(&rows[0], expected, &rows);
        assert_eq!(rows[0]["cause"], "self time");
    }
}

#[test]
#[ignore = "needs root"]
fn in_a_full_log() {
    check_every_kind(false, |scratch| scratch.command(stalls()));
}

#[test]
#[ignore = "needs root"]
fn in_a_thinned_log_with_the_watcher_started_late() {
    check_every_kind(true, |scratch| {
        let mut command = scratch.command(stalls());
        command.env("ARM_SLOW", "20ms");
        command
    });
}

#[test]
#[ignore = "needs root"]
fn in_a_pid_namespace() {
    check_every_kind(false, |scratch| {
        let mut command = scratch.command("unshare");
        // The first process of a namespace could not be stopped from inside it.
        command
            .args(["--pid", "--fork", "--mount-proc", "sh", "-c", r#""$@"; exit $?"#, "sh"])
            .arg(stalls());
        command
    });
}

#[test]
#[ignore = "needs root and Samba"]
fn in_a_stock_smbd() {
    let (_alone, shared) = (alone(), on_disk());
    let library = shared.path("stalling_open.so");
    compiler("cc")
        .args(["-shared", "-fPIC", "tests/c/stalling_open.c", "-o"])
        .arg(&library)
        .succeed();
    let fetches = ("get small /dev/null;".repeat(49) + "get stall /dev/null;").repeat(5);
    for (kind, expected) in KINDS {
        let preload = format!("{}:{}", release("libarm_preload.so").display(), library.display());
        let setup = Smbd::stock()
            .env("PRELOAD", preload)
            .env("STALL", kind)
            .env("STORE", shared.path("store"));
        let mut smbd = setup.env("ARM_SLOW", "20ms").start();
        for name in ["share/small", "share/stall"] {
            fs::write(smbd.scratch.path(name), "text").unwrap();
        }
        let watcher = watcher(&smbd.scratch, &[]);
        smbd.client("smbclient").args(["-c", &fetches]).succeed();
        smbd.stop();
        stop(watcher);
        let rows = rows(&smbd.scratch, &["why", "smb2.create"]);
        assert_matches(&rows[0], expected, &rows);
    }
}

#[test]
#[ignore = "needs root"]
fn a_queue_wait_for_a_processor_is_runnable() {
    let (_alone, scratch) = (alone(), on_disk());
    watch(&scratch, scratch.command(stalls()).arg("queue"), false);
    let rows = rows(&scratch, &["why", "request"]);
    assert_matches(&rows[0], "runnable |  | process helper (*)", &rows);
    assert_eq!(rows[0]["cause"], "queue wait");
}

#[test]
#[ignore = "needs root"]
fn a_process_that_runs_after_a_queue_wait_is_not_blamed_for_it() {
    let (_alone, scratch) = (alone(), on_disk());
    // SAFETY: it takes no argument and only reads.
    let processor = unsafe { libc::sched_getcpu() }.to_string();
    let on_one_processor = || {
        let mut command = scratch.command("taskset");
        command.args(["--cpu-list", &processor]);
        command
    };
    let spin = ["nice", "-n", "19", "sh", "-c", "while :; do :; done"];
    let _bystander = on_one_processor().args(spin).launch();
    watch(&scratch, on_one_processor().arg(stalls()).arg("queue"), false);
    let rows = rows(&scratch, &["why", "request"]);
    assert_matches(&rows[0], "runnable |  | *", &rows);
    assert!(!words(&rows[0]).contains("process sh"), "{rows:#?}");
}

#[test]
#[ignore = "needs root"]
fn the_shares_of_a_spin_a_sleep_and_a_lock_are_those_planted() {
    let (_alone, scratch) = (alone(), on_disk());
    watch(&scratch, scratch.command(stalls()).arg("mixed"), true);
    let rows = rows(&scratch, &["why", "request"]);
    let ns = |kinds: &[&str]| -> f64 {
        let rows = rows.iter().filter(|row| kinds.iter().any(|&kind| row["kind"] == kind));
        rows.map(|row| row["slow_ns"].as_f64().unwrap()).sum()
    };
    // On a busy machine, a spin also waits for its processor. Its first 5 ms are not watched.
    let watched_ns = ns(&["cpu", "runnable", "sleep", "lock"]);
    assert!(ns(&["self"]) < watched_ns / 10.0, "{rows:#?}");
    for (kinds, planted_ms) in
        [(&["cpu", "runnable"][..], 40.0), (&["sleep"], 60.0), (&["lock"], 80.0)]
    {
        let share = ns(kinds) / watched_ns;
        assert!((share / (planted_ms / 180.0) - 1.0).abs() < 0.1, "{kinds:?}: {rows:#?}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_stripped_program_gives_its_module_an_offset_and_the_call() {
    let (_alone, scratch) = (alone(), on_disk());
    scratch.command("strip").arg(stalls()).args(["-o", "stripped"]).succeed();
    watch(
        &scratch,
        scratch.command(scratch.path("stripped")).arg("disk").env("ARM_FILE_NAMES", "1"),
        false,
    );
    let rows = rows(&scratch, &["why", "request"]);
    assert_matches(&rows[0], "disk | fsync of /*/store on * in stripped+0x* | *", &rows);
}

#[test]
fn run_watches_its_command_into_the_same_log() {
    let (_alone, scratch) = (alone(), on_disk());
    let mut run = scratch.arm_report(&["run", "--watch", "--slow", "5ms", "-o", "arm.log", "--"]);
    assert!(run.arg(stalls()).arg("lock").succeed().stdout.contains("400 transactions"));
    let rows = scratch.table(&["why", "request", "--strict", "arm.log"]).rows().to_vec();
    assert_matches(&rows[0], KINDS[2].1, &rows);

    let failed = scratch.arm_report(&["run", "--watch", "--", "true"]).launch().finish();
    assert!(
        failed.status.code() == Some(2) && failed.stderr.contains("recorded nothing"),
        "{}",
        failed.stderr
    );
}
