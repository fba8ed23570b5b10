//! Samba's own tests of what the hooks come closest to end the same with the library as without.

use std::process::Command;
use std::{fs, thread};

use arm_tests::{Launch, Smbd, SmbdSetup};

const SUITES: [&str; 4] = ["smb2.oplock", "smb2.lease", "smb2.rename", "smb2.dir"];

/// The tests mostly wait for breaks that must not come, so they run on this many pairs of servers.
const BATCHES: usize = 13;

/// Such as `success`, for each test.
fn verdicts(setup: SmbdSetup, tests: &[&str]) -> Vec<String> {
    let mut server = setup.start();
    let said = server.client("smbtorture").args(tests).output().unwrap().stdout;
    server.stop();
    if server.scratch.path("arm.log").exists() {
        let summary = server.scratch.summary();
        assert!(summary.cell("smb2.tree_connect", "count") >= tests.len() as u64);
        let warnings = fs::read_to_string(server.scratch.path("log/output")).unwrap();
        assert!(summary.lost() == 0 && !warnings.contains("arm: "), "{warnings}");
    }
    let said = String::from_utf8_lossy(&said);
    let words = said.lines().filter_map(|line| Some(line.split_once(": ")?.0));
    let is_verdict = |word: &&str| ["success", "failure", "error", "skip"].contains(word);
    let verdicts = Vec::from_iter(words.filter(is_verdict).map(str::to_owned));
    assert_eq!(verdicts.len(), tests.len(), "{said}");
    verdicts
}

/// Gives how many pass. Some are timed, so on a busy machine one that differs gets more `tries`.
fn compare(tests: &[&str], tries: u32) -> usize {
    let (stock, measured) = thread::scope(|scope| {
        let stock = scope.spawn(|| verdicts(Smbd::stock(), tests));
        let measured = verdicts(Smbd::shipped().env("ARM_FILE_NAMES", "slow"), tests);
        (stock.join().unwrap(), measured)
    });
    let passed = tests.iter().zip(stock).zip(measured).map(|((test, stock), measured)| {
        if stock == measured {
            return usize::from(measured == "success");
        }
        assert!(tries > 1, "{test}: {stock} without the library, and {measured} with it");
        compare(&[test], tries - 1)
    });
    passed.sum()
}

#[test]
#[ignore = "needs Samba"]
fn oplocks_leases_renames_and_directories_end_the_same() {
    let listed = SUITES.map(|suite| Command::new("smbtorture").args(["--list", suite]).succeed());
    // A test's last name is listed twice.
    let names = listed.iter().flat_map(|it| it.stdout.lines());
    let names = names.filter(|name| name.starts_with("smb2."));
    let tests = Vec::from_iter(names.filter_map(|name| Some(name.rsplit_once('.')?.0)));
    let passed: usize = thread::scope(|scope| {
        let batch = |at| Vec::from_iter(tests.iter().copied().skip(at).step_by(BATCHES));
        let run = |tests: Vec<_>| scope.spawn(move || compare(&tests, 3));
        let batches = Vec::from_iter((0..BATCHES).map(batch).map(run));
        batches.into_iter().map(|batch| batch.join().unwrap()).sum()
    });
    assert!(passed >= 70, "only {passed} of {} pass", tests.len());
}
