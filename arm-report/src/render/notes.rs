//! What every view says about the log itself: losses, oddities, and limits that were reached.

use std::collections::BTreeSet;

use arm_log::limits::DEPTH;
use arm_read::catalog::{Catalog, KEYS, PATHS};
use arm_read::dimension::{Dimension, FOLDER, SIZE, source_of};
use arm_read::intervals::{DEFAULT_NS, Intervals};
use arm_read::pairing::{BlindSpot, Health, JOINED_CLOCKS_NS, REMEMBERED_PARENTS, REMEMBERED_RUNS};
use serde_json::{Map, Value, json};

use super::text::printable;
use super::units::{count, counted, intervals, length, wall_time};
use crate::analysis::unfinished;

/// For a view that selects or groups by `dimensions`: a sentence for what the logs lack of them,
/// unless it is among the remarks already.
pub fn on_keys<'a>(
    health: &Health,
    catalog: &Catalog,
    dimensions: impl Iterator<Item = &'a Dimension>,
) -> Vec<String> {
    let dimensions = Vec::from_iter(dimensions);
    let keys = Vec::from_iter(dimensions.iter().map(|it| it.name()));
    let mut notes = on_kept_only_keys(catalog, keys.iter().copied());
    if health.thinned.is_some() && keys.iter().any(|&key| matches!(key, "thread" | "status")) {
        notes.push("The log is thinned (ARM_SLOW): its totals have no thread or status.".into());
    }
    notes.extend(on_sizes(health, catalog, &keys));
    for dimension in dimensions {
        let key = dimension.name();
        if dimension.was_overtaken(catalog) {
            notes.push(format!(
                "The logs have a label called {key}. What was read before it first came has the \
                 built-in {key}."
            ));
        } else if dimension.has_met_folded() {
            let (source, effect) = (
                source_of(key, catalog),
                match key {
                    FOLDER => "may count under a folder above their own",
                    _ => "do not count under their own",
                },
            );
            notes.push(format!(
                "The log is thinned (ARM_SLOW): its totals fold light values of {source} into \
                 \"other\", so those transactions {effect}."
            ));
        }
    }
    notes.retain(|note| !health.remarks.contains(note));
    notes
}

/// A sentence if `keys` has the band of bytes, which totals lack.
pub fn on_sizes(health: &Health, catalog: &Catalog, keys: &[&str]) -> Option<String> {
    (health.thinned.is_some() && keys.contains(&SIZE) && !catalog.has_label(SIZE)).then(|| {
        "The log is thinned (ARM_SLOW): its totals have no size; only kept trees do.".to_owned()
    })
}

/// For so many transactions, whose totals cannot answer a comparison.
pub fn on_undecided(transactions: u64) -> Option<String> {
    (transactions > 0).then(|| {
        format!(
            "The log is thinned (ARM_SLOW): {} left out, as totals cannot tell which of them \
             pass the comparison.",
            counted(transactions, "transaction")
        )
    })
}

/// For a view that leaves out so many transactions of each of these classes.
pub fn on_set_apart<'a>(lasting: impl Iterator<Item = (&'a str, u64)> + Clone) -> Option<String> {
    let first = lasting.clone().map(|class| class.0).min()?;
    Some(format!(
        "{} open by design, and not listed; see --transaction {}.",
        counted(lasting.map(|class| class.1).fold(0, u64::saturating_add), "transaction"),
        printable(first)
    ))
}

/// A sentence for each of `keys` that only the kept trees have.
pub fn on_kept_only_keys<'a>(
    catalog: &Catalog,
    keys: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let keys =
        BTreeSet::from_iter(keys.filter(|key| catalog.is_kept_only(source_of(key, catalog))));
    let note = |key| {
        format!("The log is thinned (ARM_SLOW): its totals have no {key}; only kept trees do.")
    };
    keys.into_iter().map(note).collect()
}

/// For totals that do not fit the intervals of a history.
pub fn on_uneven_totals(totals: Intervals) -> String {
    format!(
        "The log is thinned (ARM_SLOW): its totals cover {} each, and count where they begin.",
        intervals(totals)
    )
}

/// Why the figures are wrong, if files were read out of order.
pub fn on_disorder(health: &Health) -> Option<String> {
    let count = counted(health.starts_after_stop, "transaction");
    (health.starts_after_stop > 0).then(|| {
        format!(
            "{count} stopped before starting, so files were joined out of order; \
             name the files or their folder, or join the oldest first"
        )
    })
}

fn on_blind_spots(health: &Health) -> Vec<String> {
    let note = |BlindSpot { program, what }: &BlindSpot| {
        format!("The recording of {} cannot see {}.", printable(program), printable(what))
    };
    let more = health.has_more_blind_spots.then(|| "Further blind spots are not listed.".into());
    health.blind_spots.iter().map(note).chain(more).collect()
}

fn on_changes(health: &Health) -> Vec<String> {
    const LISTED: usize = 5;
    let unlisted = health.changes.len().saturating_sub(LISTED);
    let notes = health.changes.iter().skip(unlisted).map(|((from_ns, flags), until_ns)| {
        let until = until_ns.map(|ns| format!(", until {}", wall_time(ns as i64)));
        let (from, until) = (wall_time(*from_ns as i64), until.unwrap_or_default());
        format!("`arm-report set {}` changed the settings at {from}{until}.", printable(flags))
    });
    let more = (unlisted > 0).then(|| "Earlier changes of the settings are not listed.".into());
    notes.chain(more).collect()
}

/// For a list of what is open, which leaves out `lasting`.
pub fn on_lasting(lasting: &[&unfinished::Row], catalog: &Catalog) -> Option<String> {
    on_set_apart(lasting.iter().map(|row| (&*catalog.class(row.class).name, 1)))
}

/// A sentence for each thing that there is to say.
pub fn sentences(health: &Health, catalog: &Catalog) -> Vec<String> {
    let crossing = health.crossing_class.map(|class| printable(&catalog.class(class).name));
    let crossing = crossing.unwrap_or_default();
    let forgotten = match health.forgot_parents {
        true => {
            format!(" Only the latest {} parents are remembered.", count(REMEMBERED_PARENTS as u64))
        }
        false => String::new(),
    };
    let counts = [
        (health.lost, "transaction", "lost by the recorder, and in no figure.".to_owned()),
        (health.paused, "transaction", "left out while recording was paused, and in no figure.".to_owned()),
        (health.skipped_lines, "line", "skipped as unreadable.".to_owned()),
        (health.runs_without_exit, "run", "with no clean end (killed, crashed or still running): the last records may be missing.".to_owned()),
        (health.unfinished, "unfinished transaction", "never stopped; see `arm-report unfinished`.".to_owned()),
        (health.stops_without_start, "stop", "with no start, in no figure. The start may be in an older file.".to_owned()),
        (health.stops_before_start, "stop", "timed before the start (a clock fault), counted as 0 ns.".to_owned()),
        (health.repeated_records, "repeated record", "counted once.".to_owned()),
        (health.parents_not_found, "parent", format!("not found: the children are shown as roots.{forgotten}")),
        (health.joins.ambiguous, "request", "not put under an RPC of another log, as the xid is ambiguous.".to_owned()),
        (health.joins.too_long, "request", "not put under the RPC with the same xid, which is too short to hold it.".to_owned()),
        (health.crossings, "transaction", format!(
            "crossed another on one thread, as in an event loop, so some nesting may be by chance. \
             Give each its parent (parent= in the log), or pass --root {crossing}."
        )),
        (health.inexact_self_times, "self time", "approximate: a child came too late, or among too many.".to_owned()),
        (health.dropped_attributes, "attribute", format!("left out, past the limit of {} keys.", count(KEYS as u64))),
    ];
    let counts = counts.into_iter().filter(|note| note.0 > 0);
    let mut sentences =
        [health.remarks.clone(), on_blind_spots(health), on_changes(health)].concat();
    sentences
        .extend(counts.map(|(number, noun, rest)| format!("{} {rest}", counted(number, noun))));
    sentences.extend(on_disorder(health).map(|cause| cause + "."));
    if let Some(ns) = health.unwritten_totals_ns.filter(|&ns| ns > DEFAULT_NS) {
        sentences.push(format!(
            "A thinned run with no clean end lacks the totals of up to {}, so rates may be too low.",
            length(ns)
        ));
    }
    if health.joins.hurried {
        let note = "Too many RPCs and requests waited for each other, so some may not be joined.";
        sentences.push(note.to_owned());
    } else if health.joins.found_no_match() {
        sentences.push(format!(
            "No request was found to have its RPC in another log. That takes logs in separate \
             files that have both, and clocks within {} of each other.",
            length(JOINED_CLOCKS_NS)
        ));
    }
    if health.forgot_runs {
        let limit = count(REMEMBERED_RUNS as u64);
        sentences.push(format!(
            "Past the limit of {limit} runs with no clean end, the longest silent were taken as ended."
        ));
    }
    if catalog.too_deep {
        sentences.push(format!("Paths past the depth limit of {DEPTH} are folded into (deeper)."));
    }
    if catalog.too_many_paths {
        let limit = count(PATHS as u64);
        sentences.push(format!("Paths past the limit of {limit} are folded into (other paths)."));
    }
    sentences
}

/// The same for a view that shows single transactions, and so lacks what `ARM_SLOW` left out.
pub fn for_single_transactions(health: &Health, catalog: &Catalog) -> Vec<String> {
    let mut sentences = sentences(health, catalog);
    if health.thinned.is_some() {
        let left_out = counted(health.thinned_transactions, "transaction");
        sentences.push(format!(
            "The log is thinned (ARM_SLOW): {left_out} kept only as totals, not shown here."
        ));
    }
    sentences
}

/// The same for programs: the fields beside `rows`.
pub fn json_fields(health: &Health) -> Map<String, Value> {
    let fields = json!({
        "lost": health.lost,
        "paused": health.paused,
        "skipped_lines": health.skipped_lines,
        "runs": health.runs,
        "runs_without_exit": health.runs_without_exit,
        "stops_without_start": health.stops_without_start,
        "stops_before_start": health.stops_before_start,
        "parents_not_found": health.parents_not_found,
        "thinned": health.thinned.is_some(),
        "first_unix_ns": health.span_unix_ns.map(|span| span.0),
        "last_unix_ns": health.span_unix_ns.map(|span| span.1),
    });
    serde_json::from_value(fields).unwrap_or_default()
}
