//! The quick part of `make scoreboard`: faults so large that a noisy machine cannot hide them.

use crate::board::{SCENARIOS, Verdict, record, score};
use crate::*;

/// Two lanes, which run side by side.
const QUICK: [[&str; 3]; 2] = [
    ["smbd-stat-share", "c-mutex-tail", "c-stopped-hang"],
    ["smbd-holder-open", "nfs-read-hang", "c-child-user"],
];

#[test]
#[ignore = "needs root, Samba, nfs-ganesha-vfs, rpcbind and iproute2"]
fn the_first_finding_names_what_was_planted() {
    let _alone = alone();
    // It stays, so that a miss can be looked into.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scoreboard");
    let check = |name: &str| {
        let scenario = SCENARIOS.iter().find(|it| it.name == name).unwrap();
        assert!(scenario.mostly_sleeps());
        let score = score(&release("arm-report"), &record(scenario, 1, 1, &folder));
        assert!(score.verdict == Verdict::Right, "{score}");
    };
    std::thread::scope(|scope| {
        for lane in QUICK {
            scope.spawn(move || lane.into_iter().for_each(check));
        }
    });
}
