//! Neither the watcher nor its host can harm the other.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::*;

#[test]
#[ignore = "needs root"]
fn a_watcher_that_is_stopped_or_killed_changes_nothing() {
    let _alone = alone();
    for signal in [libc::SIGSTOP, libc::SIGKILL] {
        let scratch = on_disk();
        let (watcher, mut host) =
            (watcher(&scratch, &["--slow", "1ms"]), scratch.host("stalls").arg("cpu").launch());
        assert_eq!(host.read_line(), "100");
        watcher.signal(signal);
        assert_eq!(host.succeed().stderr, "");
        assert_eq!(scratch.summary().cell("request", "count"), 400);
        assert!(fs::read_to_string(scratch.path("watch.log")).unwrap().contains("\nstate "));
    }
}

#[test]
#[ignore = "needs root"]
fn a_board_full_of_noise_harms_neither() {
    let (_alone, scratch) = (alone(), on_disk());
    let watcher = watcher(&scratch, &["--slow", "1ms"]);
    scratch.host("scribbler").succeed();
    assert!(stop(watcher).contains("processes watched: 1;"));
    assert_eq!(rows(&scratch, &["summary"])[0]["count"], 100);
}

#[test]
#[ignore = "needs root"]
fn a_healthy_program_and_the_writer_of_another_log_get_no_states() {
    let (_alone, scratch) = (alone(), on_disk());
    let watcher = watcher(&scratch, &["--slow", "200ms"]);
    scratch.host("stalls").arg("none").succeed();
    scratch.host("stalls").arg("mixed").env("ARM_LOG", "other.log").succeed();
    assert!(stop(watcher).contains("processes watched: 1; accounts of slow transactions: 0"));
    assert!(rows(&scratch, &["why", "request"]).iter().all(|row| row["where"].is_null()));
}

#[test]
#[ignore = "needs root"]
fn another_user_sees_nothing_and_is_told_once_how_to() {
    let (_alone, scratch) = (alone(), Scratch::default());
    fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    scratch.copy_program(release("arm-watch"), "arm-watch");
    let mut hosts = [(); 2].map(|()| scratch.host("stalls").arg("sleep").launch());
    hosts.iter_mut().for_each(|host| assert_eq!(host.read_line(), "100"));
    let mut command = scratch.command(scratch.path("arm-watch"));
    let said = command
        .args(["arm.log", "-o", "watch.log", "--", "true"])
        .uid(65534)
        .gid(65534)
        .succeed()
        .stderr;
    assert!(said.lines().count() == 1 && said.contains("CAP_SYS_PTRACE"), "{said}");
    assert_eq!(fs::read(scratch.path("watch.log")).unwrap(), b"");
}

#[test]
#[ignore = "needs root"]
fn a_user_with_no_privilege_can_watch_their_own_program() {
    let (_alone, scratch) = (alone(), Scratch::default());
    fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    scratch.copy_program(release("arm-watch"), "arm-watch");
    scratch
        .copy_program(arm_tests::c_program("tests/c/stalls.c", arm_tests::Link::Static), "stalls");
    let mut command = scratch.command(scratch.path("arm-watch"));
    command
        .args(["arm.log", "-o", "watch.log", "--", "./stalls", "lock"])
        .uid(65534)
        .gid(65534)
        .succeed();
    let rows = rows(&scratch, &["why", "request"]);
    assert_matches(&rows[0], "lock | a mutex in find_entry * | thread compactor *", &rows);
}

#[test]
#[ignore = "needs root"]
fn processes_that_end_just_as_they_are_found_get_no_warning() {
    let (_alone, scratch) = (alone(), on_disk());
    let watcher = watcher(&scratch, &[]);
    scratch.host("short_lives").arg("children").succeed();
    let said = stop(watcher);
    assert!(!said.contains("cannot watch"), "{said}");
}

#[test]
fn wrong_usage_names_its_cause() {
    let scratch = Scratch::default();
    let cases: [(&[&str], _); 3] = [
        (&["arm.log", "-o", "none/watch.log"], "none/watch.log: No such file"),
        (&["arm.log", "-o", "watch.log", "--slow", "10"], "from 1ms to 1h"),
        (&["arm.log", "-o", "watch.log", "--", "./missing"], "cannot run ./missing"),
    ];
    for (arguments, cause) in cases {
        let output = scratch.command(release("arm-watch")).args(arguments).launch().finish();
        assert!(
            output.status.code() == Some(2) && output.stderr.contains(cause),
            "{}",
            output.stderr
        );
    }
}
