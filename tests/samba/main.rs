//! libarm_preload.so inside a stock smbd, and inside programs that are none.

mod conformance;
mod disk;
mod hosts;
mod labels;
mod observers;
mod requests;
mod rows;
mod set;
mod settings;
mod versions;
mod waits;

use std::fs;

use arm_tests::{Launch, Scratch, Smbd};

/// Runs `commands` in smbclient, with `protection` off, sign or encrypt.
#[track_caller]
fn smbclient(server: &Smbd, protection: &str, commands: &str) {
    let protection = format!("--client-protection={protection}");
    server.client("smbclient").args([&protection, "-c", commands]).succeed();
}

/// What the default report says, below its table too.
#[track_caller]
fn notes(scratch: &Scratch) -> String {
    let report = scratch.arm_report(&["arm.log"]).succeed();
    report.stdout + &report.stderr
}

/// Runs some of smbtorture's tests, which must pass.
#[track_caller]
fn torture(server: &Smbd, tests: &[&str]) {
    let output = server.client("smbtorture").args(tests).launch().finish();
    let passed = output.stdout.lines().filter(|line| line.starts_with("success: ")).count();
    assert_eq!(passed, tests.len(), "{}{}", output.stdout, output.stderr);
}

/// Puts a file of this size and gets it back, which must not change it.
#[track_caller]
fn round_trip(server: &Smbd, protection: &str, bytes: u64) {
    // A prime period, so that a block in the wrong place shows.
    let period: Vec<u8> = (0..251).collect();
    let mut content = period.repeat(bytes as usize / period.len() + 1);
    content.truncate(bytes as usize);
    fs::write(server.scratch.path("sent"), &content).unwrap();
    smbclient(server, protection, "put sent payroll.xls; get payroll.xls received");
    for copy in ["share/payroll.xls", "received"] {
        assert!(fs::read(server.scratch.path(copy)).unwrap() == content, "{copy} has changed");
    }
}
