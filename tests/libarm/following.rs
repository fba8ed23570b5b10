//! `arm-report serve` behind real writers that rotate their log as fast as they can.

use arm_tests::{Exporter, Launch, Scratch};

const ROUNDS: u64 = 10;
const READS: u64 = 200;

/// `log` is what `serve` follows. In each round it is asked while the writers are at work.
fn count_behind(log: &str, writers: u64, settings: &[(&str, &str)]) {
    let scratch = Scratch::default();
    let exporter = Exporter::start(&scratch, &[log]);
    let launch = |_| {
        let mut host = scratch.host("puppet");
        host.envs([("ARM_LOG_KEEP", "1000"), ("ARM_FLUSH", "1ms")]).envs(settings.iter().copied());
        host.launch()
    };
    let mut hosts = Vec::from_iter((0..writers).map(launch));
    let mut before = 0;
    for round in 1..=ROUNDS {
        hosts.iter_mut().for_each(|host| host.tell(&format!("nfs_reads {READS}")));
        let count = exporter.ask(3)["read"].count;
        assert!((before..=round * writers * READS).contains(&count), "{count} in round {round}");
        before = count;
    }
    hosts.into_iter().for_each(|host| assert_eq!(host.succeed().stderr, ""));

    assert_eq!(exporter.ask(3)["read"].count, ROUNDS * writers * READS);
    assert!(scratch.list("").len() > 1 + writers as usize, "few rotations: {:?}", scratch.list(""));
    let stderr = exporter.stop();
    assert!(stderr.lines().all(|line| line.contains("waiting for arm.log")), "{stderr}");
}

#[test]
#[ignore = "needs perl"]
fn one_writers_file_is_counted_exactly() {
    count_behind("arm.log", 1, &[("ARM_LOG_MAX", "4K")]);
}

#[test]
#[ignore = "needs perl"]
fn a_file_that_eight_writers_share_is_counted_exactly() {
    count_behind("arm.log", 8, &[("ARM_LOG_MAX", "16K")]);
}

#[test]
#[ignore = "needs perl"]
fn a_folder_with_a_log_for_each_writer_is_counted_exactly() {
    count_behind(".", 4, &[("ARM_LOG_MAX", "16K"), ("ARM_LOG", "arm-%p.log")]);
}
