//! Any bytes as a whole log, through reading, pairing, the summary, the tree and the trace exports.

#![no_main]

use std::collections::{BTreeMap, HashSet};

use arm_read::catalog::Catalog;
use arm_read::input;
use arm_read::pairing::{Options, Pairing};
use arm_read::stream::{Item, Measure, TransactionId, View};
use arm_report::analysis::diagnose::Diagnose;
use arm_report::analysis::explained::Explained;
use arm_report::analysis::groups::Groups;
use arm_report::analysis::summary::Summary;
use arm_report::analysis::tree::Tree;
use arm_report::export::folded;
use arm_report::export::otlp::OtlpExport;
use arm_report::export::perfetto::PerfettoExport;

/// Checks what the stream promises to every view.
#[derive(Default)]
struct Promises {
    seen: HashSet<TransactionId>,
}

impl View for Promises {
    fn item(&mut self, item: &Item<'_>, _: &Catalog) -> anyhow::Result<()> {
        if let Measure::Finished(finished) = item.measure {
            assert!(finished.self_ns <= finished.duration_ns, "{item:?}");
        }
        assert!(item.parent.is_none_or(|parent| self.seen.contains(&parent)), "{item:?}");
        self.seen.insert(item.id);
        Ok(())
    }
}

#[derive(Default)]
struct Items {
    lines: Vec<String>,
    /// Makes each record take the general rules.
    one_by_one: bool,
}

impl View for Items {
    fn wants_stops(&self) -> bool {
        self.one_by_one
    }

    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let Item { id, parent, start_unix_ns, measure, .. } = item;
        let labels = item.labels.as_slice().iter().map(|it| (&catalog.key(it.0).name, &it.1));
        let (path, labels) = (catalog.path_text(item.path), BTreeMap::from_iter(labels));
        self.lines.push(format!("{id:?} {parent:?} {path} {start_unix_ns} {measure:?} {labels:?}"));
        Ok(())
    }
}

fn items(log: &[u8], one_by_one: bool) -> Option<Vec<String>> {
    let mut pairing = Pairing::new(Options::default(), Items { one_by_one, ..Items::default() });
    input::read_bytes(log, &mut pairing).ok()?;
    let mut lines = pairing.finish().ok()?.view.lines;
    lines.sort();
    Some(lines)
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    assert_eq!(items(log, false), items(log, true));
    let groups = || Groups::new(&["user".into()], 100);
    let traces = (PerfettoExport::new(std::io::sink()), OtlpExport::new(|_: &[u8], _| Ok(())));
    let views = (
        ((Promises::default(), Diagnose::default()), traces),
        (Summary::new(groups()), (Tree::new(groups()), Explained::new(false))),
    );
    let mut pairing = Pairing::new(Options::default(), views);
    let Ok(outcome) = input::read_bytes(log, &mut pairing) else { return };
    assert!(!outcome.warnings.concat().contains(char::is_control));
    let mut paired = pairing.finish().expect("a log that was read can be finished");
    let findings = paired.view.0.0.1.diagnosis(&paired.catalog).findings;
    assert!(findings.iter().all(|it| it.extra_ns >= 0.0 && !it.classes.is_empty()));
    let (_, (summary, explained_tree @ (tree, _))) = &paired.view;
    let mut stacks = Vec::new();
    folded::write(explained_tree, &paired.catalog, &mut stacks).unwrap();
    for line in String::from_utf8(stacks).unwrap().lines() {
        let (stack, self_ns) = line.rsplit_once(' ').unwrap();
        assert!(self_ns.parse::<u64>().is_ok() && !stack.is_empty() && stack.trim() == stack);
    }
    let in_summary = summary.rows(&paired.catalog).into_iter().map(|row| row.figures.tally.count);
    let in_tree = tree
        .rows(&paired.catalog, usize::MAX)
        .0
        .into_iter()
        .filter_map(|row| Some(row.figures?.count));
    assert_eq!(in_summary.fold(0, u64::saturating_add), in_tree.fold(0, u64::saturating_add));
});
