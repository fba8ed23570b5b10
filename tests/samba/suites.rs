//! Samba's own tests of what the hooks come closest to end the same with the library as without.

use std::thread;

use arm_tests::{Smbd, SmbdSetup};

/// Lines such as `success: batch1`, in order.
fn verdicts(setup: SmbdSetup, suite: &str) -> Vec<String> {
    let mut server = setup.start();
    let said = server.client("smbtorture").arg(suite).output().unwrap().stdout;
    server.stop();
    let said = String::from_utf8_lossy(&said);
    let is_verdict = |line: &&str| {
        ["success: ", "failure: ", "error: ", "skip: "].iter().any(|word| line.starts_with(word))
    };
    said.lines().filter(is_verdict).map(|line| line.trim_end_matches(" [").into()).collect()
}

#[test]
#[ignore = "needs Samba"]
fn oplocks_leases_renames_and_directories_end_the_same() {
    // They mostly wait for breaks that must not come, so all run at once.
    thread::scope(|scope| {
        for suite in ["smb2.oplock", "smb2.lease", "smb2.rename", "smb2.dir"] {
            scope.spawn(move || {
                let t = std::time::Instant::now();
                let stock = scope.spawn(|| verdicts(Smbd::stock(), suite));
                let measured = verdicts(Smbd::shipped().env("ARM_FILE_NAMES", "slow"), suite);
                eprintln!("{suite} {:?} {measured:?}", t.elapsed());
                assert_eq!(measured, stock.join().unwrap(), "{suite}");
                let passed = measured.iter().filter(|line| line.starts_with("success")).count();
                assert!(2 * passed > measured.len(), "{suite}: {measured:?}");
            });
        }
    });
}
