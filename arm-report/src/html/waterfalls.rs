//! The single trees that the page carries: the slowest for each selection that is likely.

use std::cmp::Reverse;

use arm_log::Status;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Index;
use super::document::{Data, fitting, name, sentence};
use super::findings::Choice;
use super::labels::Label;
use crate::analysis::capture::{Capture, Kind};
use crate::analysis::diagnose::Finding;
use crate::analysis::slowest::Slowest;
use crate::analysis::states::States;
use crate::render::slowest::{Line, heading, lines_with_states, remarks};
use crate::render::states::{describe, machine};
use crate::render::units::count;

const BYTES: usize = 1_000_000;
const TREE_BYTES: usize = 40_000;

/// As many as the page shows at once.
const SHOWN: usize = 5;

/// A selection that should find its slowest trees.
#[derive(PartialEq, Eq, Hash)]
enum Interest {
    Finding(usize),
    Class(Option<usize>),
    Interval(u64),
    Label(Label),
    ClassInInterval(Option<usize>, u64),
    ClassWithLabel(Option<usize>, Label),
}

impl Interest {
    /// When its tree of that rank gets room: the lower, the sooner.
    fn turn(&self, rank: usize) -> usize {
        match self {
            Self::Finding(_) => 0,
            Self::Interval(_) => 4 * rank,
            Self::Class(_) => rank.min(1),
            Self::ClassInInterval(..) => 4 * rank + 2,
            Self::Label(_) => 4 * rank + 3,
            Self::ClassWithLabel(..) => 4 * rank + 5,
        }
    }
}

/// Adds the trees that fit. The first of `kept` has compared all trees.
pub(super) fn write(
    kept: [&Slowest; 2],
    findings: &[Finding],
    states: &States,
    index: &mut Index<'_>,
    data: &mut Data,
) {
    let choices = Vec::from_iter(findings.iter().map(|it| Choice::of(it, index)));
    let mut trees = Vec::from_iter(kept.into_iter().flat_map(Slowest::captures));
    trees.sort_by_key(|it| {
        (Reverse(it.spans[0].latency_ns()), it.spans[0].start_unix_ns, it.spans[0].id)
    });
    trees.dedup_by_key(|it| it.spans[0].id);
    let mut ranks = FxHashMap::<_, usize>::default();
    let mut turn = |tree: &Capture| {
        let turns = interests(tree, &choices, index).into_iter().filter_map(|interest| {
            let rank = ranks.get(&interest).copied().unwrap_or(0);
            let turn = (rank < SHOWN).then(|| interest.turn(rank))?;
            ranks.insert(interest, rank + 1);
            Some(turn)
        });
        turns.min()
    };
    let mut wanted = Vec::from_iter(trees.into_iter().filter_map(|it| Some((turn(it)?, it))));
    wanted.sort_by_key(|it| it.0);
    data.list("trees", BYTES, wanted.iter().map(|it| waterfall(it.1, states, index)));
    data.set("allTrees", &kept[0].trees);
}

fn interests(tree: &Capture, findings: &[Choice], index: &mut Index<'_>) -> Vec<Interest> {
    let top = &tree.spans[0];
    let class = index.paths.class(index.catalog.path(top.path).class);
    let (interval, values) =
        (index.timeline.index_of(top.start_unix_ns), index.labels.of(top, index.catalog));
    let is_in = |it: &Choice| {
        it.class == class
            && (it.period[0]..it.period[1]).contains(&interval)
            && it.labels.iter().all(|&(key, value)| values[key] == value)
    };
    let mut all = vec![
        Interest::Class(class),
        Interest::Interval(interval),
        Interest::ClassInInterval(class, interval),
    ];
    all.extend((0..findings.len()).filter(|&at| is_in(&findings[at])).map(Interest::Finding));
    for label in values.iter().copied().enumerate() {
        all.extend([Interest::Label(label), Interest::ClassWithLabel(class, label)]);
    }
    all
}

fn waterfall(capture: &Capture, states: &States, index: &mut Index<'_>) -> Value {
    let (lines, top, catalog) =
        (lines_with_states(capture, states), &capture.spans[0], index.catalog);
    let shown = fitting(TREE_BYTES, lines.iter().map(|it| line(it, top.start_unix_ns, index)));
    let cut = lines[shown.len()..].iter().filter(|it| it.state.is_none());
    let left_out = cut.map(|line| line.span.count()).fold(capture.left_out, u64::saturating_add);
    let mut values = vec![index.labels.of(top, catalog)];
    for span in capture.spans.iter().filter(|it| !it.is_fold() && it.labels != top.labels) {
        let own = index.labels.of(span, catalog);
        values.extend((!values.contains(&own)).then_some(own));
    }
    json!([
        sentence(&heading(capture, catalog)),
        index.timeline.index_of(top.start_unix_ns),
        values,
        shown,
        left_out,
        states.machine(top).and_then(machine).map(|it| sentence(&it)),
    ])
}

fn line(line: &Line<'_>, origin_ns: i64, Index { paths, catalog, .. }: &Index<'_>) -> Value {
    let (span, depth) = (line.span, line.siblings_follow.len());
    if let Some(state) = &line.state {
        let [from, until] = state.unix_ns.map(|ns| ns.saturating_sub(origin_ns));
        let (kind, words) =
            (format!("[{}]", state.doing.kind.name()), sentence(&describe(&state.doing)));
        return json!([kind, "state", words, depth, from, until, state.spent_ns, null, null]);
    }
    let class = catalog.path(span.path).class;
    let class =
        paths.class(class).map_or_else(|| json!(name(&catalog.class(class).name)), Value::from);
    let (mark, measured) = match span.kind {
        Kind::Stopped(Status::Good) => (String::new(), true),
        Kind::Stopped(status) => (status.name().to_owned(), true),
        Kind::Unfinished => ("unfinished".to_owned(), false),
        Kind::Folded(times) => (format!("×{}", count(times)), true),
    };
    // The mark stands for the first word.
    let remarks = remarks(line, catalog);
    let remarks =
        if mark.is_empty() { &remarks } else { remarks.split_once(' ').map_or("", |it| it.1) };
    let [from, until] =
        [span.start_unix_ns, span.end_unix_ns].map(|ns| ns.saturating_sub(origin_ns));
    let [duration_ns, self_ns] = [span.duration_ns, span.self_ns].map(|ns| measured.then_some(ns));
    json!([class, mark, sentence(remarks), depth, from, until, duration_ns, self_ns, span.wait_ns])
}
