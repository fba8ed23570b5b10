//! Programs that are no known smbd. These need no Samba.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use arm_tests::{Launch, Link, Scratch, c_program, release, repository};

use crate::notes;
use crate::rows::Rows;

/// Runs the mock under `name`. It must print the same with the library as without, and the library
/// must give `warning` once, and no other but that of a loss. Gives the folder and the output.
#[track_caller]
fn unchanged(name: &str, scenario: &str, warning: &str) -> (Scratch, String) {
    let scratch = Scratch::default();
    let mut mock = scratch.command(c_program("tests/c/mock_server.c", Link::None));
    let without = mock.arg0(name).arg(scenario).succeed();
    let with = mock.env("LD_PRELOAD", release("libarm_preload.so")).succeed();
    assert_eq!(with.stdout, without.stdout);
    let said: Vec<_> = with.stderr.lines().filter(|it| !it.contains("were not recorded")).collect();
    assert!(said.len() == 1 && said[0].contains(warning), "{}", with.stderr);
    (scratch, with.stdout)
}

#[test]
fn in_another_program_it_says_so_once_and_does_nothing() {
    let (scratch, said) = unchanged("httpd", "serve", "does nothing in \"httpd\"");
    assert!(said.contains("recvmsg = 4 errno=1234 flags=0 control=0"), "{said}");
    assert_eq!(scratch.list(""), [""; 0]);
}

#[test]
fn an_unknown_version_is_measured_on_the_wire_and_sees_no_change() {
    let (scratch, _) = unchanged("smbd", "serve", "is unknown, so only the wire is measured");
    let rows = Rows::read(&scratch);
    let columns = ["status", "client", "bytes", "bytes_in", "bytes_out"];
    assert_eq!(rows.columns("smb2.read", &columns), ["good 127.0.0.1 20 116 100"; 5]);
    assert_eq!(rows.columns("smb.connect", &["status", "client"]), ["good 127.0.0.1"]);
    assert!(notes(&scratch).contains("encrypted requests"));
    // The encrypted request.
    assert_eq!(scratch.log().lost(), 1);
}

#[test]
fn each_call_on_metadata_keeps_its_result_and_errno() {
    let (_, said) = unchanged("smbd", "metadata", "is unknown");
    assert!(
        said.contains("unlinkat = -1 errno=2") && said.contains("fstat = 0 errno=1234"),
        "{said}"
    );
}

#[test]
fn a_connection_over_quic_is_a_blind_spot() {
    let (scratch, _) = unchanged("smbd", "quic", "is unknown");
    assert!(notes(&scratch).contains("connections over QUIC"));
}

#[test]
fn a_later_version_whose_functions_have_other_arguments_is_not_followed_into_them() {
    let scratch = Scratch::default();
    let mut mock = scratch.command(c_program("tests/c/mock_server.c", Link::None));
    let preload = scratch.preload_with_faults(&["-DVERSION=\"5.0.1\"", "-DCHANGED"]);
    mock.arg0("smbd").arg("changed").env("LD_PRELOAD", preload).succeed();
    let notes = notes(&scratch);
    // The functions for the last two are gone.
    for unseen in ["replies", "users", "pool threads", "encrypted requests", "spelling of shares"] {
        assert!(notes.contains(unseen), "{notes}");
    }
}

#[test]
fn a_number_that_was_closed_unseen_still_receives_descriptors() {
    let (_, said) = unchanged("smbd", "reuse", "is unknown");
    assert!(said.contains("recvmsg = 1 errno=1234 flags=0 control=24"), "{said}");
}

#[test]
fn a_thread_that_is_cancelled_inside_a_hook_ends_as_usual() {
    for (name, warning) in [("smbd", "is unknown"), ("httpd", "does nothing")] {
        let (_, said) = unchanged(name, "cancel", warning);
        assert_eq!(said, "cleaned up\ncancelled\n".repeat(3));
    }
}

#[test]
fn a_process_that_is_killed_after_its_last_client_has_written_everything() {
    let scratch = Scratch::default();
    let mut mock = scratch.command(c_program("tests/c/mock_server.c", Link::None));
    mock.arg0("smbd").arg("killed").env("LD_PRELOAD", release("libarm_preload.so"));
    let ended = mock.env("ARM_FLUSH", "1m").output().unwrap();
    assert_eq!(ended.status.signal(), Some(libc::SIGTERM));
    assert_eq!(Rows::read(&scratch).columns("smb2.read", &["status"]), ["good"; 5]);
}

/// Whatever a preloaded library exports takes the place of the host's own.
#[test]
fn it_exports_just_the_functions_that_the_manual_lists() {
    let manual = fs::read_to_string(repository().join("docs/samba.md")).unwrap();
    let section = manual.split("\n## ").find(|it| it.starts_with("What it intercepts")).unwrap();
    let cells = section.lines().filter_map(|row| row.split('|').nth(2));
    let mut listed = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    listed.retain(|&name| name != "dlopen" || cfg!(target_arch = "x86_64"));
    listed.sort_unstable();
    let mut nm = Command::new("nm");
    let symbols = nm.args(["-D", "--defined-only"]).arg(release("libarm_preload.so")).succeed();
    let mut exported = Vec::from_iter(symbols.stdout.lines().filter_map(|it| it.split(' ').nth(2)));
    exported.sort_unstable();
    assert_eq!(exported, listed);
}
