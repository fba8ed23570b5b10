//! Links on the way to a log, a spool or a module: whose are followed, and whose are not.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, lchown, symlink};
use std::os::unix::process::CommandExt;

use arm_tests::{Launch, Link, Log, Output, Scratch, c_program, release, wait_until};

use crate::assert_one_warning;
use crate::privileges::NOBODY;

/// `theirs` is nobody's folder, and `private` is root's, with an empty `arm.log`.
fn two_folders() -> Scratch {
    let scratch = Scratch::default();
    fs::set_permissions(scratch.path(""), Permissions::from_mode(0o755)).unwrap();
    ["theirs", "private"].iter().for_each(|name| fs::create_dir(scratch.path(name)).unwrap());
    chown(scratch.path("theirs"), Some(NOBODY), None).unwrap();
    fs::write(scratch.path("private/arm.log"), "").unwrap();
    scratch
}

fn link(scratch: &Scratch, name: &str, target: &str, owner: u32) {
    symlink(target, scratch.path(name)).unwrap();
    lchown(scratch.path(name), Some(owner), None).unwrap();
}

fn record(scratch: &Scratch, settings: &[(&str, &str)]) -> Output {
    let mut host = scratch.host("puppet").envs(settings.iter().copied()).launch();
    host.ask("pairs 100");
    host.succeed()
}

#[track_caller]
fn assert_untouched(scratch: &Scratch) {
    assert_eq!(scratch.list("private"), ["arm.log"]);
    assert_eq!(fs::read_to_string(scratch.path("private/arm.log")).unwrap(), "");
}

#[test]
#[ignore = "needs root"]
fn another_users_link_is_followed_nowhere_in_any_path() {
    for (target, setting) in [
        ("../private/arm.log", ("ARM_LOG", "theirs/link")),
        ("../private/new.log", ("ARM_LOG", "theirs/link")),
        ("../private", ("ARM_LOG", "theirs/link/arm.log")),
        ("../private/arm.log", ("ARM_LOG", "roots_link")),
        ("../private", ("ARM_SPOOL", "theirs/link")),
        ("../private", ("ARM_SPOOL", "theirs/link/spool")),
        ("../private", ("ARM_MODULE", "theirs/link/module.so")),
    ] {
        let scratch = two_folders();
        link(&scratch, "theirs/link", target, NOBODY);
        link(&scratch, "roots_link", "theirs/link", 0);
        assert_one_warning(&record(&scratch, &[setting]), "another user's symbolic link");
        assert_untouched(&scratch);
    }
}

#[test]
#[ignore = "needs root"]
fn a_link_that_appears_later_is_neither_written_nor_rotated_through() {
    let scratch = two_folders();
    fs::create_dir(scratch.path("theirs/logs")).unwrap();
    let settings = [("ARM_LOG", "theirs/logs/arm.log"), ("ARM_LOG_MAX", "1K")];
    let mut host = scratch.host("puppet").envs(settings).launch();
    host.ask("pairs 1");
    let count = |folder: &str| Log::read(&[scratch.path(folder).join("arm.log")]).count("work");
    wait_until("the log is in use", || count("theirs/logs") == 1);
    fs::rename(scratch.path("theirs/logs"), scratch.path("theirs/old")).unwrap();
    link(&scratch, "theirs/logs", "../private", NOBODY);
    host.ask("pairs 100");
    assert!(host.succeed().stderr.contains("another user's symbolic link"));
    assert_untouched(&scratch);
    assert_eq!(count("theirs/old"), 101);
}

#[test]
#[ignore = "needs root"]
fn a_hard_link_is_refused_only_where_another_user_could_have_made_it() {
    let scratch = two_folders();
    fs::hard_link(scratch.path("private/arm.log"), scratch.path("theirs/arm.log")).unwrap();
    assert_one_warning(&record(&scratch, &[("ARM_LOG", "theirs/arm.log")]), "hard link");
    assert_untouched(&scratch);
    assert_eq!(record(&scratch, &[("ARM_LOG", "private/arm.log")]).stderr, "");
}

#[test]
#[ignore = "needs root"]
fn roots_own_links_keep_working() {
    let scratch = two_folders();
    link(&scratch, "theirs/folder", "../private", 0);
    link(&scratch, "theirs/log", scratch.path("theirs/folder/new.log").to_str().unwrap(), 0);
    let settings = [("ARM_LOG", "theirs/log"), ("ARM_SPOOL", "theirs/folder/spool")];
    assert_eq!(record(&scratch, &settings).stderr, "");
    assert_eq!(Log::read(&[scratch.path("private/new.log")]).count("work"), 100);
    assert_eq!(scratch.list("private"), ["arm.log", "new.log", "spool"]);
}

#[test]
#[ignore = "needs root"]
fn a_service_follows_its_own_links_and_another_users_into_that_users_folders() {
    const SERVICE: u32 = 4711;
    let scratch = two_folders();
    scratch.copy_program(c_program("tests/c/puppet.c", Link::Static), "puppet");
    for (folder, owner) in [("theirs/release", NOBODY), ("home", SERVICE)] {
        fs::create_dir(scratch.path(folder)).unwrap();
        fs::set_permissions(scratch.path(folder), Permissions::from_mode(0o777)).unwrap();
        chown(scratch.path(folder), Some(owner), None).unwrap();
    }
    link(&scratch, "theirs/current", "release", NOBODY);
    link(&scratch, "theirs/astray", "../home", NOBODY);
    link(&scratch, "own", "home", SERVICE);
    for (folder, recorded) in [("theirs/astray", 0), ("theirs/current", 1), ("own", 1)] {
        let log = scratch.path(folder).join("arm.log");
        let mut puppet = scratch.command(scratch.path("puppet"));
        let mut host = puppet.uid(SERVICE).env("ARM_LOG", &log).launch();
        host.ask("pairs 1");
        host.succeed();
        assert_eq!(Log::read(&[log]).count("work"), recorded, "{folder}");
    }
}

#[test]
#[ignore = "needs root"]
fn no_command_writes_through_another_users_link() {
    let scratch = two_folders();
    record(&scratch, &[]);
    link(&scratch, "theirs/file", &("./".repeat(200) + "../private/arm.log"), NOBODY);
    link(&scratch, "theirs/folder", "../private", NOBODY);
    ["instances", "events/nfs"].iter().for_each(|it| fs::create_dir_all(scratch.path(it)).unwrap());
    for (program, arguments) in [
        ("arm-report", "export --to csv arm.log -o theirs/file"),
        ("arm-report", "export --to parquet --partition arm.log -o theirs/folder"),
        ("arm-report", "run -o theirs/folder/new.log true"),
        ("arm-nfstrace", "record --tracefs . -o theirs/file"),
    ] {
        let output = scratch.command(release(program)).args(arguments.split(' ')).launch().finish();
        assert_eq!(output.status.code(), Some(2), "{arguments}");
        assert!(output.stderr.contains("another user's symbolic link"), "{output:?}");
        assert_untouched(&scratch);
    }
}
