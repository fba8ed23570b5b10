//! Builds and versions of Samba other than the one at hand.

use std::fs;
use std::process::Command;

use arm_tests::{Launch, Smbd};

use crate::rows::Rows;
use crate::{notes, round_trip};

/// `-Bsymbolic-functions` binds a call past our hook only if both ends are in one library.
#[test]
#[ignore = "needs Samba"]
fn smbd_takes_each_of_its_functions_that_we_hook_from_another_library() {
    let output =
        |program, arguments: &[&str]| Command::new(program).args(arguments).succeed().stdout;
    let libraries = output("ldd", &["/usr/sbin/smbd"]);
    let base = libraries.split_whitespace().find(|word| word.contains("/libsmbd-base")).unwrap();
    let preload = arm_tests::release("libarm_preload.so");
    let hooks = output("nm", &["-Dj", "--defined-only", preload.to_str().unwrap()]);
    let shared = |which| {
        let names = output("nm", &["-Dj", "--without-symbol-versions", which, base]);
        Vec::from_iter(hooks.lines().filter(|hook| names.lines().any(|name| name == *hook)))
    };
    assert_eq!(shared("--defined-only"), [""; 0]);
    assert!(shared("--undefined-only").contains(&"pthreadpool_tevent_job_send"));
}

#[test]
#[ignore = "needs Samba"]
fn a_later_version_is_checked_or_allowed_and_then_measured_in_full() {
    for (allowed, warnings) in [("", 1), ("4.98", 1), ("4.99", 0)] {
        let setup = Smbd::measured().faults(&["-DVERSION=\"4.99.0\""]);
        let mut server = setup.env("ARM_SAMBA_VERSION", allowed).start();
        round_trip(&server, "encrypt", 5000);
        server.client_of("smbclient", "DATA").args(["-c", "get payroll.xls"]).succeed();
        server.stop();
        let said = fs::read_to_string(server.scratch.path("log/output")).unwrap();
        assert_eq!(said.matches("arm: ").count(), warnings, "{said}");
        let (rows, who) = (Rows::read(&server.scratch), server.user() + " data 5000");
        assert_eq!(rows.columns("disk_read", &["user", "share", "bytes"]), [&*who; 2]);
        assert_eq!(server.scratch.log().lost(), 0);
        assert!(!notes(&server.scratch).contains("version"));
    }
}

#[test]
#[ignore = "needs Samba"]
fn a_module_that_hides_disk_calls_is_a_blind_spot() {
    let mut server = Smbd::measured().setting("vfs objects = io_uring").start();
    // The kernel may refuse io_uring, but by then the module has been loaded.
    server.client("smbclient").args(["-c", "ls"]).launch().finish();
    server.stop();
    let is_said = notes(&server.scratch).contains("the disk calls of the back end io_uring.so");
    assert_eq!(is_said, cfg!(target_arch = "x86_64"));
}
