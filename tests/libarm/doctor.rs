//! `arm-report doctor` names what is broken in a set-up, and passes a good one.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use arm_tests::{Child, Launch, Link, Scratch, c_program, release, wait_until};

use crate::privileges::NOBODY;

const GOOD: [(&str, &str); 2] = [("ARM_LOG", "logs/arm.log"), ("ARM_LOG_MAX", "1M")];

fn scratch() -> Scratch {
    let scratch = Scratch::default();
    fs::create_dir(scratch.path("logs")).unwrap();
    scratch
}

/// A host that has recorded something, with these changes to the good settings.
fn recording(scratch: &Scratch, changes: &[(&str, &str)]) -> Child {
    record(scratch.host("puppet").envs(GOOD).envs(changes.iter().copied()))
}

fn record(puppet: &mut Command) -> Child {
    let mut host = puppet.launch();
    host.ask("pairs 10");
    // The writer names itself once it runs.
    wait_until("the writer runs", || {
        let mut threads = fs::read_dir(format!("/proc/{}/task", host.pid())).unwrap().flatten();
        threads.any(|it| fs::read(it.path().join("comm")).is_ok_and(|it| it == b"arm-writer\n"))
    });
    host
}

fn freeze(host: &Child) {
    host.signal(libc::SIGSTOP);
    let stat = format!("/proc/{}/stat", host.pid());
    wait_until("it has stopped", || fs::read_to_string(&stat).unwrap().contains(") T "));
}

fn healthy(scratch: &Scratch) -> Child {
    let host = recording(scratch, &[]);
    let log = scratch.path("logs/arm.log");
    wait_until("it is written", || {
        fs::read_to_string(&log).unwrap().matches("stop ").count() == 10
    });
    host
}

fn look_alike(scratch: &Scratch, mode: &str, preload: &str) -> Child {
    scratch.copy_program(c_program("tests/c/look_alike.c", Link::None), "smbd");
    scratch.command("chmod").args(["755", "smbd"]).succeed();
    let mut server = scratch.command(scratch.path("smbd"));
    let mut server = server.arg(mode).envs(GOOD).env("LD_PRELOAD", preload).launch();
    server.read_line();
    server
}

fn doctor(scratch: &Scratch, log: &str) -> Command {
    scratch.arm_report(&["doctor", log])
}

/// Runs `script` with mounts of its own. `$0` is `arm-report`, and `$1` the puppet.
fn unshared(scratch: &Scratch, script: &str) -> Command {
    let mut command = scratch.command("unshare");
    command.args(["--mount", "sh", "-ec", script]).arg(release("arm-report"));
    command.arg(c_program("tests/c/puppet.c", Link::Shared));
    command
}

/// Requires a problem of `check` that says `words`, and gives its mend.
#[track_caller]
fn mend(mut doctor: Command, check: &str, words: &str) -> String {
    let output = doctor.launch().finish();
    assert_eq!((output.status.code(), &*output.stderr), (Some(1), ""), "{}", output.stdout);
    let is_it =
        |line: &&str| line.starts_with(&format!("PROBLEM  {check} ")) && line.contains(words);
    let mend = output.stdout.lines().skip_while(|line| !is_it(line)).nth(1).expect(&output.stdout);
    mend.trim_start().strip_prefix("Mend: ").unwrap().to_owned()
}

fn apply(scratch: &Scratch, mend: &str) {
    scratch.command("sh").args(["-c", &mend.replace("sudo ", "")]).succeed();
}

#[test]
fn a_good_set_up_passes_also_just_after_a_rotation() {
    let scratch = scratch();
    let _host = healthy(&scratch);
    for log in ["logs", "logs/arm.log"] {
        let said = doctor(&scratch, log).launch().finish();
        assert!(
            said.status.success() && said.stdout.matches("\nok ").count() >= 8,
            "{}",
            said.stdout
        );
    }
    fs::rename(scratch.path("logs/arm.log"), scratch.path("logs/arm.log.1")).unwrap();
    let said = doctor(&scratch, "logs/arm.log").launch().finish();
    assert!(said.status.success(), "{}", said.stdout);
}

#[test]
fn a_missing_folder_and_then_a_missing_log() {
    let scratch = Scratch::default();
    apply(&scratch, &mend(doctor(&scratch, "my logs/a.log"), "log", "logs' does not exist"));
    assert!(mend(doctor(&scratch, "my logs/a.log"), "log", "a.log' does not").contains("ARM_LOG="));
    mend(doctor(&scratch, "my logs"), "log", "holds no ARM log");
}

#[test]
fn a_log_that_nobody_writes_any_more() {
    let scratch = scratch();
    healthy(&scratch).succeed();
    // What it says depends on the servers that other tests are running.
    mend(doctor(&scratch, "logs"), "server", "");
}

#[test]
fn a_log_of_a_later_version() {
    let scratch = scratch();
    fs::write(scratch.path("a.log"), "process 7 7 0 99 0000000000000007 1 \"fs1\" \"x\"\n")
        .unwrap();
    mend(doctor(&scratch, "a.log"), "log", "version");
}

#[test]
fn a_server_without_the_library_or_with_another_log() {
    let scratch = scratch();
    let library = release("libarm_preload.so");
    for (preload, words) in [
        ("", "runs without the library"),
        ("/nowhere/libarm_preload.so", "could not load the library"),
        (library.to_str().unwrap(), "has another log"),
    ] {
        let server = look_alike(&scratch, "", preload);
        let words = format!("smbd ({}) {words}", server.pid());
        assert!(mend(doctor(&scratch, "other.log"), "server", &words).contains("LD_PRELOAD="));
    }
}

#[test]
fn a_log_that_cannot_be_opened_until_it_is_mended() {
    let scratch = Scratch::default();
    let mut host = recording(&scratch, &[]);
    apply(&scratch, &mend(doctor(&scratch, "logs"), "writing", "its folder does not exist"));
    wait_until("it is written", || host.ask("pairs 1") == 1 && !scratch.list("logs").is_empty());
}

#[test]
fn a_log_that_was_deleted_until_it_is_replaced() {
    let scratch = scratch();
    let _host = healthy(&scratch);
    fs::remove_file(scratch.path("logs/arm.log")).unwrap();
    apply(&scratch, &mend(doctor(&scratch, "logs/arm.log"), "log", "does not exist"));
    let said = doctor(&scratch, "logs/arm.log").launch().finish().stdout;
    assert!(said.contains("\nok       writing "), "{said}");
}

/// As after a weekend of rotations, it has no log open. `healthy` writes in the meantime.
fn idle(scratch: &Scratch) -> Child {
    let host = recording(scratch, &[]);
    freeze(&host);
    scratch.command("mkdir").args(["-m", "750", "logs"]).succeed();
    healthy(scratch).succeed();
    host
}

#[test]
fn an_idle_writer_with_no_open_log_is_no_problem_with_or_without_a_new_one() {
    let scratch = Scratch::default();
    let _host = idle(&scratch);
    doctor(&scratch, "logs").succeed();
    fs::rename(scratch.path("logs/arm.log"), scratch.path("logs/arm.log.1")).unwrap();
    for log in ["logs", "logs/arm.log"] {
        doctor(&scratch, log).succeed();
    }
}

#[test]
fn a_pause_with_no_end_until_it_is_reset() {
    let scratch = scratch();
    let _host = healthy(&scratch);
    scratch.arm_report(&["set", "logs/arm.log", "--pause", "--for", "1h"]).succeed();
    assert!(doctor(&scratch, "logs").succeed().stdout.contains("arm.log: --pause, until 2"));
    for words in [["logs", "--pause"], ["logs/arm.log", "--full"]] {
        scratch.arm_report(&["set"]).args(words).succeed();
    }
    doctor(&scratch, "logs/arm.log").succeed();
    let mend = mend(doctor(&scratch, "logs"), "set", "paused, with no end");
    apply(&scratch, &mend.replacen("arm-report", release("arm-report").to_str().unwrap(), 1));
    doctor(&scratch, "logs").succeed();
}

#[test]
#[ignore = "needs root"]
fn another_users_log_is_not_given_away() {
    let scratch = scratch();
    let _host = healthy(&scratch);
    scratch.copy_program(c_program("tests/c/puppet.c", Link::Static), "other");
    scratch.command("chmod").args(["755", ".", "logs", "other"]).succeed();
    let _other = record(scratch.command(scratch.path("other")).envs(GOOD).uid(NOBODY));
    let mend = mend(doctor(&scratch, "logs"), "writing", "it is another user's");
    assert!(mend.contains("ARM_LOG=/var/log/arm-65534/") && !mend.contains("chown"), "{mend}");
}

#[test]
fn a_folder_that_is_open_to_all_is_not_given_away() {
    let scratch = Scratch::default();
    let host = recording(&scratch, &[]);
    // Stopped, it cannot create the log as soon as there is a folder.
    freeze(&host);
    scratch.command("mkdir").args(["-m", "755", "logs"]).succeed();
    let mend = mend(doctor(&scratch, "logs"), "writing", "has not created it");
    assert!(mend.starts_with("sudo install ") && mend.ends_with("/logs/arm.log"), "{mend}");
}

#[test]
fn a_limit_on_the_size_of_files() {
    let scratch = scratch();
    let mut host = healthy(&scratch);
    host.ask("limit_file_size 100");
    apply(&scratch, &mend(doctor(&scratch, "logs"), "writing", "limited to 100 B"));
    doctor(&scratch, "logs").succeed();
}

#[test]
fn losses_of_the_last_hour_and_damaged_lines() {
    let scratch = scratch();
    let log = "process 7 7 0 1 0000000000000007 1798195111000000000 \"fs1\" \"x\"\n\
               lost 7 7 1 500\nlost 7 7 7200000000000 3\nlost 7 7 7300000000000 4\nstop 7 7 x\n";
    fs::write(scratch.path("a.log"), log).unwrap();
    assert!(
        mend(doctor(&scratch, "a.log"), "losses", "lost 7 transactions").contains("ARM_BUFFER")
    );
    mend(doctor(&scratch, "a.log"), "losses", "1 line cannot be read");
}

#[test]
fn no_rotation_or_a_setting_that_the_recorder_ignores() {
    for setting in ["", "lots"] {
        let scratch = scratch();
        let _host = recording(&scratch, &[("ARM_LOG_MAX", setting)]);
        assert!(
            mend(doctor(&scratch, "logs"), "rotation", "Nothing rotates").contains("ARM_LOG_MAX")
        );
    }
}

#[test]
fn an_unknown_samba() {
    let scratch = scratch();
    let _server = look_alike(&scratch, "", release("libarm_preload.so").to_str().unwrap());
    assert!(mend(doctor(&scratch, "logs"), "version", "4.99.0").contains("ARM_SAMBA_VERSION=4.99"));
}

#[test]
#[ignore = "needs root"]
fn a_recorder_that_the_watcher_cannot_see() {
    let scratch = scratch();
    let server = look_alike(&scratch, "old", "");
    mend(doctor(&scratch, "logs"), "watcher", &format!("cannot see smbd ({})", server.pid()));
}

#[test]
#[ignore = "needs root"]
fn a_disk_that_is_full_or_will_be() {
    for (size, words) in [("1m", "is full"), ("20m", "will fill")] {
        let script = format!(
            "mount -t tmpfs -o size={size} tmpfs logs
             echo pairs 2000 | ARM_LOG=logs/arm.log \"$1\" >/dev/null
             \"$0\" doctor logs"
        );
        mend(unshared(&scratch(), &script), "disk", words);
    }
}

/// The kernel may have no AppArmor, so a folder stands in for what it would say of the process.
fn doctor_of_confined(scratch: &Scratch, process: &Child) -> Command {
    fs::create_dir(scratch.path("attr")).unwrap();
    fs::write(scratch.path("attr/current"), "smbd (enforce)\n").unwrap();
    unshared(
        scratch,
        &format!("mount --bind attr /proc/{}/attr; \"$0\" doctor logs", process.pid()),
    )
}

#[test]
#[ignore = "needs root"]
fn a_profile_is_not_blamed_for_an_idle_writer() {
    let scratch = Scratch::default();
    let host = idle(&scratch);
    assert!(doctor_of_confined(&scratch, &host).succeed().stdout.contains("and lets it record"));
}

#[test]
#[ignore = "needs root"]
fn a_profile_that_keeps_the_library_out() {
    let scratch = scratch();
    let server = look_alike(&scratch, "", "/nowhere/libarm_preload.so");
    let mend = mend(doctor_of_confined(&scratch, &server), "security", "AppArmor's profile smbd");
    assert!(mend.contains("apparmor_parser -r"), "{mend}");
}

#[test]
fn processes_that_end_while_it_looks_are_no_problem() {
    let scratch = scratch();
    let host = scratch.host("short_lives").arg("children").envs(GOOD).launch();
    let _steady = recording(&scratch, &[]);
    for _ in 0..20 {
        doctor(&scratch, "logs").succeed();
    }
    host.succeed();
}
