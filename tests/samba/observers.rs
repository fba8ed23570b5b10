//! The library, judged by tshark and by Samba's own test suites.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::{fs, thread};

use arm_tests::{Launch, Smbd, wait_until};

use crate::rows::Rows;
use crate::{round_trip, smbclient, torture};

/// In the order of their codes.
const COMMANDS: &str = "negotiate session_setup logoff tree_connect tree_disconnect create close \
    flush read write lock ioctl cancel echo query_directory change_notify query_info set_info \
    oplock_break";

/// Sends a marker until the capture shows it, and so everything before it.
fn await_capture(server: &Smbd, marker: &str) {
    wait_until("the capture has caught up", || {
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, server.port)).unwrap();
        socket.write_all(marker.as_bytes()).unwrap();
        thread::sleep(std::time::Duration::from_millis(200));
        let capture = fs::read(server.scratch.path("capture")).unwrap_or_default();
        capture.windows(marker.len()).any(|bytes| bytes == marker.as_bytes())
    });
}

#[test]
#[ignore = "needs Samba, tshark and root"]
fn counts_for_each_command_equal_those_of_tshark() {
    let mut server = Smbd::measured().setting("server multi channel support = yes").start();
    let mut capture = server.scratch.command("dumpcap");
    capture.args(["-i", "lo", "-B", "32", "-w", "capture", "-f"]);
    let capture = capture.arg(format!("host 127.0.0.1 and tcp port {}", server.port)).launch();
    await_capture(&server, "the workload begins");
    round_trip(&server, "sign", 100_000);
    smbclient(&server, "off", "ls; allinfo payroll.xls; mkdir a; rename a b; echo 3 hi; logoff");
    let compounds = ["smb2.compound.related1", "smb2.compound.interim1"];
    let others = ["smb2.compound_async.flush_close", "smb2.lock.auto-unlock", "smb2.session.bind1"];
    torture(&server, &[&compounds[..], &others].concat());
    await_capture(&server, "the workload has ended");
    capture.signal(libc::SIGINT);
    capture.succeed();

    let mut tshark = server.scratch.command("tshark");
    tshark.args(["-n", "-r", "capture", "-d", &format!("tcp.port=={},nbss", server.port)]);
    tshark.args(["-Y", "smb2.flags.response == 0", "-T", "fields", "-e", "smb2.cmd"]);
    let (mut observed, mut recorded) = (BTreeMap::new(), BTreeMap::new());
    for code in tshark.succeed().stdout.split_terminator([',', '\n']) {
        let command = COMMANDS.split(' ').nth(code.parse().unwrap()).unwrap();
        *observed.entry(command).or_insert(0) += 1;
    }
    let rows = Rows::of(&mut server);
    for command in rows.0.iter().filter_map(|row| row.text("transaction").strip_prefix("smb2.")) {
        *recorded.entry(command).or_insert(0) += 1;
    }
    assert_eq!(recorded, observed);
    assert_eq!(observed.len(), 18, "all but oplock_break: {observed:?}");
}

/// How each test of a suite ended.
fn verdicts(server: &Smbd, suite: &str) -> Vec<String> {
    let output = server.client("smbtorture").args(["--seed=6", suite]).launch().finish();
    let is_verdict = |line: &&str| {
        ["success: ", "failure: ", "error: ", "skip: "].iter().any(|word| line.starts_with(word))
    };
    output.stdout.lines().filter(is_verdict).map(str::to_owned).collect()
}

#[track_caller]
fn ends_the_same(suite: &str) {
    let (mut server, with, without) = thread::scope(|scope| {
        let without = scope.spawn(|| verdicts(&Smbd::stock().start(), suite));
        let server = Smbd::measured().start();
        let with = verdicts(&server, suite);
        (server, with, without.join().unwrap())
    });
    assert_eq!(with, without);
    assert!(with.iter().filter(|line| line.starts_with("success: ")).count() >= 3, "{with:?}");
    server.stop();
    let summary = server.scratch.summary();
    assert!(summary.cell("smb2.create", "count") > 0);
    assert_eq!((summary.sum("unfinished"), summary.lost()), (0, 0));
    assert!(summary.rows().iter().all(|row| row["transaction"] != "unreadable_stream"));
}

#[test]
#[ignore = "needs Samba"]
fn the_read_suite_ends_the_same() {
    ends_the_same("smb2.read");
}

#[test]
#[ignore = "needs Samba"]
fn the_compound_suite_ends_the_same() {
    ends_the_same("smb2.compound");
}

#[test]
#[ignore = "needs Samba"]
fn the_getinfo_suite_ends_the_same() {
    ends_the_same("smb2.getinfo");
}
