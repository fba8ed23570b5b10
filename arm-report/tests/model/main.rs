//! Pairing and thinning against a brute-force reading of the nesting rule, on seeded logs.

mod brute_force;
mod scenario;
mod thinning;

use std::collections::BTreeMap;

use arm_read::catalog::Catalog;
use arm_read::input::read_bytes;
use arm_read::pairing::{Options, Paired, Pairing};
use arm_read::stream::{Item, Measure, View};
use arm_report::analysis::groups::{GROUPS, Groups};
use arm_report::analysis::summary::Summary;
use arm_report::analysis::tree::Tree;
use brute_force::{Expected, Figures, Id};
use scenario::{Mix, Scenario};

const SEEDS: std::ops::Range<u64> = 0..150;

/// Each stopped transaction's parent and self time, by run and number.
#[derive(Default)]
struct Singles(BTreeMap<Id, (Option<Id>, u64)>);

impl View for Singles {
    fn item(&mut self, item: &Item<'_>, _: &Catalog) -> anyhow::Result<()> {
        if let Measure::Finished(finished) = item.measure {
            let parent = item.parent.map(|parent| (parent.run.0, parent.number));
            let earlier =
                self.0.insert((item.id.run.0, item.id.number), (parent, finished.self_ns));
            assert_eq!(earlier, None, "{:?} came twice", item.id);
        }
        Ok(())
    }
}

fn read(log: &[u8], options: Options) -> Expected {
    let groups = || Groups::new(&["user".to_owned()], GROUPS);
    let views = (Singles::default(), (Summary::new(groups()), Tree::new(groups())));
    let mut pairing = Pairing::new(options, views);
    let outcome = read_bytes(log, &mut pairing).unwrap();
    assert_eq!(outcome.warnings, Vec::<String>::new());
    let Paired { view: (singles, (summary, tree)), catalog, .. } = pairing.finish().unwrap();

    let summary = summary.rows(&catalog).into_iter().map(|row| {
        let tally = &row.figures.tally;
        let figures = Figures {
            count: tally.count,
            failed: tally.failed,
            total_ns: tally.total_ns,
            self_ns: tally.self_ns,
            max_ns: tally.max_ns,
            bytes: catalog.find_key("bytes").and_then(|key| row.figures.quantity(key)).unwrap_or(0),
            unfinished: row.figures.unfinished,
        };
        (
            (catalog.class(row.class).name.clone(), summary.groups.values(row.group)[0].clone()),
            figures,
        )
    });
    let paths = tree.rows(&catalog, usize::MAX).0.into_iter().filter_map(|row| {
        let key = (catalog.path_text(row.path), tree.groups.values(row.group)[0].clone());
        row.figures.map(|figures| (key, (figures.count, figures.total_ns, figures.self_ns)))
    });
    Expected { singles: singles.0, summary: summary.collect(), tree: paths.collect() }
}

#[test]
fn summary_and_tree_equal_the_model() {
    for seed in SEEDS {
        let scenario = Scenario::generate(seed, Mix::EVERYTHING);
        assert_eq!(
            read(&scenario.log(), Options::default()),
            scenario.expected(None),
            "seed {seed}"
        );
    }
}

#[test]
fn a_class_named_as_root_gets_no_parent_by_inference() {
    for seed in SEEDS.take(50) {
        let scenario = Scenario::generate(seed, Mix::EVERYTHING);
        let options = Options { roots: vec!["c2".to_owned()], ..Options::default() };
        assert_eq!(read(&scenario.log(), options), scenario.expected(Some(2)), "seed {seed}");
    }
}

#[test]
fn trees_that_waited_on_disk_give_the_same_result() {
    for seed in SEEDS {
        // A spill makes self times final, which a later discard or back-dated child would change.
        let scenario =
            Scenario::generate(seed, Mix { rewrites_the_past: false, ..Mix::EVERYTHING });
        let options = Options { memory_bytes: 1, ..Options::default() };
        assert_eq!(read(&scenario.log(), options), scenario.expected(None), "seed {seed}");
    }
}

#[test]
fn repeated_records_count_once() {
    for seed in SEEDS.take(50) {
        let scenario = Scenario::generate(seed, Mix::EVERYTHING);
        let (first, second) = (scenario.lines.len() * 2 / 3, scenario.lines.len() / 3);
        let log = [scenario.log_of(..first), scenario.log_of(second..)].concat();
        assert_eq!(read(&log, Options::default()), scenario.expected(None), "seed {seed}");
    }
}
