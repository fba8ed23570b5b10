//! What the watcher saw, for the flame graph.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::json;

use super::Index;
use super::document::{Data, name};
use crate::analysis::slowest::Slowest;
use crate::analysis::states::{Doing, States};
use crate::render::units::duration;

const BYTES: usize = 300_000;

/// So many of a stack's innermost functions get a frame. The outer ones are the server's main loop.
const FUNCTIONS: usize = 5;

/// Adds the time in each chain of frames below a path, by labels and interval.
pub(super) fn write(slowest: &Slowest, states: &States, index: &mut Index<'_>, data: &mut Data) {
    let mut chains = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for tree in if states.is_empty() { Vec::new() } else { slowest.captures() } {
        for (span, [_, own]) in tree.spans.iter().zip(states.of_tree(tree)) {
            let Some(path) = index.paths.frame(span.path).filter(|_| !own.is_empty()) else {
                continue;
            };
            let start_ns = span.start_unix_ns.saturating_sub(span.shift_ns);
            let place = (index.timeline.index_of(start_ns), index.labels.of(span, index.catalog));
            for state in own {
                let chain = chains.entry((path, frames(&state.doing))).or_default();
                let sum = chain.entry(place.clone()).or_default();
                *sum = sum.saturating_add(state.spent_ns);
            }
        }
    }
    let mut chains = Vec::from_iter(chains);
    chains.sort_by_cached_key(|it| Reverse(it.1.values().map(|&ns| u128::from(ns)).sum::<u128>()));
    let listed = chains.iter().map(|((path, frames), times)| {
        json!({"path": path, "frames": frames, "times": Vec::from_iter(times.iter().map(|(place, ns)| (place.0, &place.1, ns)))})
    });
    if data.list("states", BYTES, listed) < chains.len() {
        data.notes.push("The flame graph has only the watcher's states with the most time.".into());
    }
    let least_ns = slowest.least_kept_ns().filter(|&ns| states.slow_ns.is_some_and(|it| it < ns));
    data.notes.extend(least_ns.map(|ns| {
        format!(
            "In the flame graph, only trees of {} or more have their states.",
            duration(ns as f64)
        )
    }));
}

/// The kind with its holder, and then the functions that have names, or else the place.
fn frames(doing: &Doing) -> Vec<String> {
    let named = doing.stack.rsplit_terminator(';').filter(|it| !it.contains("+0x"));
    let mut frames = Vec::from_iter(named.take(FUNCTIONS).map(name));
    frames.dedup();
    if frames.is_empty() && !doing.place.is_empty() {
        frames.push(name(&doing.place));
    }
    frames.push(name(format!("[{}] {}", doing.kind.name(), doing.who).trim_end()));
    frames.reverse();
    frames
}
