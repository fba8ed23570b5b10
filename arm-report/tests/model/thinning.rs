//! What a thinned log keeps of random trees, and that it changes none of their figures.

use std::collections::BTreeSet;

use arm_read::pairing::Options;
use arm_tests::{Thinning, slow};

use crate::brute_force::Expected;
use crate::scenario::{Mix, Scenario, Transaction};
use crate::{SEEDS, read};

const MS: u64 = 1_000_000;
const SEEDS_EACH: usize = 50;

/// A tick of a millisecond makes a log of some seconds, in which the thinner's waits run out.
const MIXES: [Mix; 4] = {
    let quick = Mix { runs: 1, ..Mix::EVERYTHING };
    let long = Mix { tick_ns: MS, ..quick };
    [quick, long, Mix { forgets: false, ..quick }, Mix { forgets: false, ..long }]
};

/// Each class's threshold in ticks.
const THRESHOLDS: [[Option<u64>; 3]; 3] = [[None; 3], [Some(500); 3], [Some(60), None, Some(2000)]];

fn thin(scenario: &Scenario, thresholds: [Option<u64>; 3], tick_ns: u64, seed: u64) -> Expected {
    let spell =
        |ticks: Option<u64>| ticks.map_or("never".into(), |it| format!("{}ns", it * tick_ns));
    let [first, second, third] = thresholds.map(spell);
    let mut thinning = Thinning::new(slow(&format!("c1={first},c2={second},*={third}")));
    for (at, line) in (seed..).zip(String::from_utf8(scenario.log()).unwrap().lines()) {
        thinning.push(line);
        if at % 17 == 0 && line.starts_with("stop") {
            thinning.advance(0);
        }
    }
    thinning.flush();
    read(&thinning.log, Options::default())
}

#[test]
fn a_thinned_log_gives_the_full_log_s_figures_and_keeps_the_trees_that_matter() {
    for mix in MIXES {
        // Of the transactions in trees that matter, and in others: how many, and how many are kept.
        let (mut notable, mut others) = ([0, 0], [0, 0]);
        for (seed, thresholds) in
            SEEDS.take(SEEDS_EACH).flat_map(|seed| THRESHOLDS.map(|it| (seed, it)))
        {
            let scenario = Scenario::generate(seed, mix);
            let full = read(&scenario.log(), Options::default());
            let thinned = thin(&scenario, thresholds, mix.tick_ns, seed);
            let case = format!("seed {seed}, {thresholds:?}, {mix:?}");
            assert_eq!(thinned.summary, full.summary, "{case}");
            assert_eq!(thinned.tree, full.tree, "{case}");
            assert!(
                thinned.singles.iter().all(|(id, single)| full.singles[id] == *single),
                "{case}"
            );

            let lineage = |id| std::iter::successors(Some(id), |id| full.singles[id].0);
            let matters = |it: &&Transaction| {
                let latency = it.stop.map(|stop| stop.time_ns - it.start.time_ns + it.wait);
                it.failed
                    || latency.zip(thresholds[it.class as usize - 1]).is_some_and(|it| it.0 >= it.1)
            };
            let mut roots = BTreeSet::new();
            for it in scenario.transactions.iter().filter(matters) {
                let is_kept =
                    lineage((it.run, it.number)).all(|id| thinned.singles.contains_key(&id));
                assert!(is_kept, "{} or an ancestor is missing: {case}", it.number);
                roots.extend(lineage((it.run, it.number)).last());
            }
            for id in full.singles.keys() {
                let is_notable = roots.contains(&lineage(*id).last().unwrap());
                let counts = if is_notable { &mut notable } else { &mut others };
                *counts = [counts[0] + 1, counts[1] + u64::from(thinned.singles.contains_key(id))];
            }
        }
        // What is missing had been folded before its long tree turned slow. What is extra was open
        // beside something slow, or lies under one that never stopped, which is slow too.
        let percent = |[all, kept]: [u64; 2]| 100 * kept / all;
        let least = if mix.forgets || mix.tick_ns == MS { 97 } else { 100 };
        assert!(notable[0] > 5000 && percent(notable) >= least, "{notable:?}, {mix:?}");
        let most = if mix.forgets { 25 } else { 2 };
        assert!(others[0] > 5000 && percent(others) <= most, "{others:?}, {mix:?}");
    }
}
