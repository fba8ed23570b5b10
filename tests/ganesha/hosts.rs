//! A mock under the server's name, for what a real one cannot be made to do. These need no Ganesha.

use std::os::unix::process::CommandExt;

use arm_tests::{Launch, Link, Scratch, c_program, release};

use crate::rows;

/// The mock must succeed, and print the same with the library as without.
#[track_caller]
fn unchanged(scenario: &str) -> Scratch {
    let scratch = Scratch::default();
    let mut mock = scratch.command(c_program("tests/c/mock_server.c", Link::None));
    let without = mock.arg0("ganesha.nfsd").arg(scenario).succeed();
    let with = mock.env("LD_PRELOAD", release("libarm_preload.so")).succeed();
    assert_eq!((with.stdout, with.stderr), (without.stdout, without.stderr));
    scratch
}

#[test]
fn a_forked_child_can_close_a_connection_that_another_thread_is_serving() {
    unchanged("fork");
}

#[test]
fn a_file_call_that_fails_keeps_its_errno_and_is_labelled_with_its_name() {
    assert_eq!(
        rows(&unchanged("fail"), "disk_*", "error", &["transaction", "failed"]),
        ["EBADF disk_sync 1", "ESPIPE disk_read 1"]
    );
}

#[test]
fn what_the_server_answers_in_another_protocol_is_no_failure() {
    let scratch = unchanged("foreign");
    // Of the four connections, only the one that got no answer.
    assert_eq!(rows(&scratch, "unreadable_stream", "client", &["failed"]), ["127.0.0.1 1"]);
    let report = scratch.arm_report(&["arm.log"]).succeed();
    for unseen in ["requests over TLS", "requests over UDP"] {
        assert!((report.stdout.clone() + &report.stderr).contains(unseen), "{report:?}");
    }
}
