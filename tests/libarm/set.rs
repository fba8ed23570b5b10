//! `arm-report set`, on hosts that are running.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;

use arm_tests::{Launch, Scratch, release, wait_until};

use crate::assert_one_warning;
use crate::privileges::NOBODY;

const CONTROL: &str = ".arm.log.arm-set";

#[track_caller]
fn set(scratch: &Scratch, words: &str) -> String {
    scratch.arm_report(&["set"]).args(words.split(' ')).succeed().stdout
}

fn notes(scratch: &Scratch, log: &str) -> String {
    let report = scratch.arm_report(&[log]).succeed();
    report.stdout + &report.stderr
}

/// The transactions that are written whole, in all files of the scratch folder.
fn whole(scratch: &Scratch) -> usize {
    let texts = scratch.list(".").into_iter().flat_map(|it| fs::read_to_string(scratch.path(&it)));
    texts.map(|text| text.matches("\nstart ").count()).sum()
}

#[test]
fn changes_hold_for_their_own_time_and_counts_stay_exact() {
    // The second writer sees the changes only long after they were made.
    for (slow, flush, expected) in [("1h", "100ms", 6003), ("", "1h", 6036)] {
        let scratch = Scratch::default();
        let mut host =
            scratch.host("puppet").env("ARM_SLOW", slow).env("ARM_FLUSH", flush).launch();
        host.ask("pairs 30");
        set(&scratch, "arm.log --full");
        host.ask("pairs 6000");
        host.ask("pairs_in_child 3");
        set(&scratch, "arm.log --slow 1h");
        host.ask("fast_trees 50");
        set(&scratch, "arm.log --pause");
        host.ask("failed_trees 7");
        let shown = set(&scratch, "arm.log");
        assert!(shown.lines().count() == 1 && shown.contains("--pause, until --reset"), "{shown}");
        assert!(set(&scratch, "arm.log --reset").starts_with("No change"));
        host.ask("pairs 3");
        assert_eq!(host.succeed().stderr, "");
        let summary = scratch.summary();
        assert_eq!(["work", "outer", "inner"].map(|it| summary.cell(it, "count")), [6036, 50, 50]);
        assert_eq!(whole(&scratch), expected);
        let notes = notes(&scratch, "arm.log");
        assert!(notes.contains("14 transactions left out while recording was paused"), "{notes}");
        assert!(notes.contains("`arm-report set --slow 3600s` changed the settings"), "{notes}");
    }
}

#[test]
fn what_is_open_across_changes_keeps_its_children_and_its_stop() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").env("ARM_SLOW", "1h").launch();
    host.ask("pairs 1");
    for change in ["--full", "--slow 2h", "--full", "--reset"] {
        set(&scratch, &format!("arm.log {change}"));
        host.ask(if change == "--full" { "hold 1" } else { "pairs 10" });
    }
    host.ask("release");
    host.succeed();
    let summary = scratch.summary();
    assert_eq!(["held", "work"].map(|it| summary.cell(it, "count")), [2, 21]);
    let roots = scratch.table(&["tree", "arm.log"]).cell("work", "count");
    assert_eq!(roots, 1);
}

#[test]
fn a_change_ends_by_itself_and_the_one_before_it_returns() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").launch();
    host.ask("pairs 1");
    set(&scratch, "arm.log --slow 1h");
    set(&scratch, "arm.log --full --for 200ms");
    wait_until("it has ended", || !set(&scratch, "arm.log").contains("--full"));
    host.ask("pairs 9");
    host.succeed();
    assert_eq!((whole(&scratch), scratch.summary().cell("work", "count")), (1, 10));
}

#[test]
fn patterns_and_folders_reach_later_processes_and_rotated_files_tell_of_it() {
    for target in [".", "arm-%p.log"] {
        let scratch = Scratch::default();
        set(&scratch, &format!("{target} --full"));
        let settings = [("ARM_LOG", "arm-%p.log"), ("ARM_SLOW", "1h"), ("ARM_LOG_MAX", "8K")];
        let mut host = scratch.host("puppet").envs(settings).launch();
        let log = format!("arm-{}.log", host.pid());
        host.ask("pairs 200");
        host.ask("pairs_in_child 5");
        host.succeed();
        assert_eq!(whole(&scratch), 205);
        assert!(notes(&scratch, &log).contains("set --full` changed"));
        assert!(!notes(&scratch, ".").contains("passed over"));
    }
}

#[test]
fn a_log_that_was_rotated_away_can_be_set_but_not_by_a_copy() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").launch();
    host.ask("pairs 1");
    host.succeed();
    scratch
        .command("sh")
        .args(["-c", "cp arm.log arm.log-20261225; gzip <arm.log >arm.log.2.gz"])
        .succeed();
    for copy in ["arm.log-20261225", "arm.log.2.gz"] {
        let refused = scratch.arm_report(&["set", copy, "--full"]).launch().finish();
        assert!(refused.stderr.contains("a rotated log"), "{}", refused.stderr);
    }
    fs::remove_file(scratch.path("arm.log")).unwrap();
    assert!(set(&scratch, "arm.log --pause").contains("--pause, until --reset"));
    assert!(set(&scratch, "arm.log --reset").starts_with("No change"));
}

#[test]
fn a_key_that_only_reports_work_out_gets_a_warning() {
    let scratch = Scratch::default();
    let said = scratch.arm_report(&["set", ".", "--full", "--where", "folder=a"]).succeed().stderr;
    assert!(said.contains("--where folder: only a label of that name"), "{said}");
}

#[test]
fn a_bad_value_is_refused_and_changes_nothing() {
    let scratch = Scratch::default();
    fs::write(scratch.path("arm.log"), "").unwrap();
    set(&scratch, "arm.log --full");
    let before = fs::read(scratch.path(CONTROL)).unwrap();
    for (words, cause) in [
        ("arm.log --slow 5", "not a threshold"),
        ("arm.log --file-names 2", "0, 1 or slow"),
        ("arm.log --pause --for 0s", "above 0"),
        ("arm.log --pause --where user!=a", "exact value"),
        ("arm.log --pause --where user=a\nb", "control character"),
        ("arm.log --pause --full", "cannot be used with"),
        ("arm.log --for 5m", "required"),
        ("missing.log --pause", "missing.log"),
        ("/dev/null --pause", "ordinary file"),
    ] {
        let output = scratch.arm_report(&["set"]).args(words.split(' ')).launch().finish();
        assert!(
            output.status.code() == Some(2) && output.stderr.contains(cause),
            "{}",
            output.stderr
        );
    }
    assert_eq!(fs::read(scratch.path(CONTROL)).unwrap(), before);
}

/// A pause that `spoil` has been at must be ignored, by the host and by the command.
fn assert_ignored(cause: &str, spoil: impl FnOnce(&Scratch)) {
    let scratch = Scratch::default();
    fs::write(scratch.path(CONTROL), "1 - --pause\n").unwrap();
    fs::set_permissions(scratch.path(CONTROL), Permissions::from_mode(0o644)).unwrap();
    spoil(&scratch);
    let mut host = scratch.host("puppet").launch();
    host.ask("pairs 5");
    assert_one_warning(&host.succeed(), cause);
    assert_eq!(scratch.log().count("work"), 5);
    assert!(set(&scratch, "arm.log").contains(cause));
}

#[test]
fn a_bad_control_file_changes_nothing() {
    assert_ignored("unknown", |it| fs::write(it.path(CONTROL), "1 - --pause\n1 - --x\n").unwrap());
    assert_ignored("too long", |it| fs::write(it.path(CONTROL), [b'\n'; 9999]).unwrap());
    assert_ignored("can write", |it| drop(it.command("chmod").args(["666", CONTROL]).succeed()));
    assert_ignored("no ordinary file", |it| {
        fs::remove_file(it.path(CONTROL)).unwrap();
        it.command("mkfifo").arg(CONTROL).succeed();
    });
    // Following it would fail in silence.
    assert_ignored("no ordinary file", |it| {
        fs::remove_file(it.path(CONTROL)).unwrap();
        symlink(CONTROL, it.path(CONTROL)).unwrap();
    });
}

#[test]
#[ignore = "needs root"]
fn another_user_can_change_nothing() {
    assert_ignored("another user", |it| chown(it.path(CONTROL), Some(NOBODY), None).unwrap());
    let scratch = Scratch::default();
    fs::write(scratch.path("arm.log"), "").unwrap();
    scratch.copy_program(release("arm-report"), "report");
    scratch.command("chmod").args(["a+rwx", ".", "arm.log"]).succeed();
    let mut command = scratch.command(scratch.path("report"));
    let output = command.args(["set", "arm.log", "--pause"]).uid(NOBODY).launch().finish();
    assert!(output.stderr.contains("only its owner or root"), "{}", output.stderr);
}

#[test]
#[ignore = "needs root"]
fn a_change_reaches_a_host_with_a_clients_user_or_another_root() {
    for command in ["seteuid 65534", "chroot"] {
        let scratch = Scratch::default();
        fs::set_permissions(scratch.path("."), Permissions::from_mode(0o700)).unwrap();
        let mut host = scratch.host("puppet").env("ARM_SLOW", "1h").launch();
        host.ask("pairs 1");
        host.ask(command);
        set(&scratch, "arm.log --full");
        wait_until("a transaction is written whole", || {
            host.ask("pairs 1") > 0 && whole(&scratch) > 0
        });
    }
}
