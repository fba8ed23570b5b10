//! Hosts that drop privileges, or were given them.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use arm_tests::{Launch, Link, Log, Scratch, c_program};

use crate::scenario;

pub const NOBODY: u32 = 65534;

#[test]
#[ignore = "needs root"]
fn a_first_record_after_chroot_and_setuid_reaches_the_log() {
    let scratch = Scratch::default();
    scratch.host("forks").arg("jailed_first_record").env("ARM_LOG", "./arm.log").succeed();
    let log = scratch.log();
    log.assert_complete(2);
    assert_eq!(log.count("work"), 10);
    assert_eq!(scratch.list("jail"), [""; 0]);
}

#[test]
#[ignore = "needs root"]
fn a_first_record_under_a_clients_uid_loses_nothing_later() {
    let (scratch, _) = scenario("forks", "first_record_as_client");
    let log = Log::read(&[scratch.path("arm.log.1"), scratch.path("arm.log")]);
    log.assert_complete(2);
    assert_eq!(log.count("work"), 10);
}

/// A folder where anyone could create a log, with a copy of the puppet that `nobody` owns.
fn open_folder_with_puppet(mode: &str) -> Scratch {
    let scratch = Scratch::default();
    fs::set_permissions(scratch.path(""), Permissions::from_mode(0o1777)).unwrap();
    let mut install = scratch.command("install");
    install.args(["--owner", &NOBODY.to_string(), "--mode", mode]);
    install.arg(c_program("tests/c/puppet.c", Link::Static)).arg("puppet").succeed();
    scratch
}

fn assert_ignores_the_environment(scratch: &Scratch, puppet: &mut Command) {
    let settings = [("ARM_LOG", "chosen.log"), ("ARM_SPOOL", "."), ("ARM_BUFFER", "nonsense")];
    let mut host = puppet.envs(settings).launch();
    assert_eq!(host.ask("is_privileged"), 1, "the temporary folder must not be mounted nosuid");
    assert_eq!(host.ask("pairs 10"), 10);
    assert_eq!(scratch.list(""), ["puppet"]);
    assert!(!host.succeed().stderr.contains("nonsense"));
    assert_eq!(scratch.list(""), ["puppet"]);
}

#[test]
#[ignore = "needs root"]
fn a_setuid_program_records_nothing() {
    let scratch = open_folder_with_puppet("4750");
    assert_ignores_the_environment(&scratch, &mut scratch.command(scratch.path("puppet")));
}

#[test]
#[ignore = "needs root and setcap"]
fn a_program_with_file_capabilities_records_nothing() {
    let scratch = open_folder_with_puppet("0700");
    scratch.command("setcap").args(["cap_net_bind_service+ep", "puppet"]).succeed();
    assert_ignores_the_environment(&scratch, scratch.command(scratch.path("puppet")).uid(NOBODY));
}
