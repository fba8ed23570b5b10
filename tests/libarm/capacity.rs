//! How much the default settings take without a loss.

use arm_tests::{Launch, Scratch};

#[test]
fn a_burst_of_a_million_pairs_loses_nothing() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").launch();
    assert_eq!(host.ask("pairs 1000000"), 1_000_000);
    host.succeed();
    let summary = scratch.summary();
    assert_eq!((summary.cell("work", "count"), summary.lost()), (1_000_000, 0));
}

#[test]
fn fifty_thousand_may_be_open_on_one_thread_and_stop_on_any() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").launch();
    host.ask("hold 50000");
    assert_eq!(host.ask("release"), 50_000);
    host.succeed();
    let log = scratch.log();
    log.assert_complete(1);
    assert_eq!(log.count("held"), 50_000);
}

#[test]
fn starts_past_the_limit_of_open_transactions_count_as_lost() {
    let scratch = Scratch::default();
    let mut host = scratch.host("puppet").launch();
    host.ask("hold 1100000");
    host.ask("release");
    assert_eq!(host.ask("pairs 10"), 10);
    host.succeed();

    let summary = scratch.summary();
    let recorded = summary.cell("held", "count");
    assert!(recorded >= 262_144 && summary.lost() > 0, "{summary:?}");
    assert_eq!(recorded + summary.lost(), 1_100_000);
    assert_eq!((summary.cell("work", "count"), summary.sum("unfinished")), (10, 0));
}

#[test]
fn a_flood_from_two_processes_is_whole_in_their_log() {
    let scratch = Scratch::default();
    let mut hosts = [(); 2].map(|()| scratch.host("puppet").launch());
    hosts.iter_mut().for_each(|host| host.tell("fast_trees 600000"));
    hosts.into_iter().for_each(|host| assert_eq!(host.succeed().stderr, ""));
    assert!(scratch.path("arm.log").metadata().unwrap().len() > 100 << 20);
    let tree = scratch.table(&["tree", "--strict", "arm.log"]);
    assert_eq!(["outer", "outer;inner"].map(|path| tree.cell(path, "count")), [1_200_000; 2]);
}
