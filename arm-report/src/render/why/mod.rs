//! The findings of `why`, as sentences.

mod tables;

use arm_read::intervals::DEFAULT_NS;

use super::states::phrase;
use super::table::Cell;
use super::text::printable;
use super::units::{count, counted, duration, length, rate, share, wall_time};
use crate::analysis::profile::Part;
use crate::analysis::split::Explanation;
use crate::analysis::why::{Cause, Cluster, FEWEST, Findings, Neighbour, Size, Tail};
pub use tables::{TAIL_FIGURES, causes, pattern_tables};

/// The whole answer, verdict first.
pub fn sentences(findings: &Findings) -> Vec<String> {
    [verdict(findings), patterns(findings), caveats(findings)].concat()
}

/// Whom an answer is for, such as `user=ann`. Empty where it is the only one and has no group.
pub fn heading(findings: &Findings, keys: &[String], names_application: bool) -> String {
    let application = names_application.then(|| label("application", &findings.application));
    let group = keys.iter().zip(&findings.group).map(|(key, value)| match value {
        Some(value) => label(key, value),
        None => format!("no {}", printable(key)),
    });
    Vec::from_iter(application.into_iter().chain(group)).join(", ")
}

/// What is slow, by how much, and where the time goes.
pub fn verdict(findings: &Findings) -> Vec<String> {
    let (name, all) = (printable(&findings.name), count(findings.count));
    if findings.count == 0 {
        return vec![format!("Nothing to explain: no finished {name} transaction is selected.")];
    }
    let Some(tail) = &findings.tail else {
        return vec![format!(
            "Too few samples for a verdict: {name} has {}, and at least {FEWEST} are needed. \
             `arm-report slowest` shows single ones.",
            counted(findings.count, "finished transaction"),
        )];
    };
    let place = |cause: &Cause| place(cause, findings.is_split(cause));
    let mut main = findings.causes.iter().filter(|cause| cause.stands_out);
    let first = match main.next() {
        Some(cause) if tail.count == 1 => {
            format!("One {name} transaction was slow, and lost its time {}.", place(cause))
        }
        Some(cause) => format!("The slow {name} transactions lose their time {}.", place(cause)),
        None if !tail.is_slight() && (tail.is_distinct || findings.has_pattern()) => {
            let trees = if findings.slow_with_trees > 0.0 { "too few" } else { "no" };
            format!(
                "Some {name} transactions take longer than the rest, but the log has {trees} trees to show why."
            )
        }
        None => {
            let reason = match tail.is_slight() {
                false => format!("the tail of {name} is ordinary variation"),
                true => {
                    format!("the slowest {name} transactions lose under a millisecond on average")
                }
            };
            return vec![
                format!("Nothing stands out: {reason}."),
                format!("The slowest {} of {all} take {}.", count(tail.count), comparison(tail)),
            ];
        }
    };
    let size = match findings.lone_unix_ns {
        Some(ns) => format!(
            "It came at {} and took {}, against a median of {} among {all}.",
            wall_time(ns),
            duration(tail.mean_ns as f64),
            duration(tail.median_ns as f64),
        ),
        None => format!(
            "{} of {all} ({}) take {} or more: {}.",
            count(tail.count),
            percent(tail.count as f64 / findings.count as f64),
            duration(tail.from_ns as f64),
            comparison(tail),
        ),
    };
    // What was not watched of a place is no second finding.
    let others = main.filter(|cause| cause.state.is_some() || !findings.is_split(cause));
    let also = if tail.count == 1 { "It also lost" } else { "They also lose" };
    let others = others.map(|cause| format!("{also} time {}.", place(cause)));
    [first].into_iter().chain(others).chain([size]).chain(how_to_explain(findings)).collect()
}

/// The next step, where the verdict is only that the time is in no child, or trees are lacking.
fn how_to_explain(findings: &Findings) -> Option<String> {
    if let Some(tail) = findings.tail.filter(|it| !it.has_trees) {
        let ms = (tail.from_ns / 1_000_000).max(1);
        return Some(format!("To keep their trees, record with ARM_SLOW={ms}ms."));
    }
    let first = findings.causes.iter().find(|cause| cause.stands_out)?;
    (first.part == Part::Own && !first.is_child() && first.state.is_none()).then_some(())?;
    let from_ns = findings.tail?.from_ns;
    let is_too_short = |slow_ns: &u64| *slow_ns > from_ns && *slow_ns > 1_000_000;
    let flag = match Some(findings.watched_from_ns.unwrap_or(10_000_000)).filter(is_too_short) {
        Some(_) => format!(" --slow {}ms", (from_ns / 1_000_000).max(1)),
        None if findings.watched_from_ns.is_some() && findings.slow_watched >= 0.5 => return None,
        None => String::new(),
    };
    Some(format!(
        "To see what their threads do in that time, run `arm-watch LOG -o watch.log{flag}` while \
         they are slow, and add watch.log to this command."
    ))
}

fn percent(fraction: f64) -> String {
    if fraction > 0.0 && fraction < 0.0005 { "<0.1%".to_owned() } else { share(fraction) }
}

fn comparison(tail: &Tail) -> String {
    let (mean, median) = (duration(tail.mean_ns as f64), duration(tail.median_ns as f64));
    format!("{mean} on average, against a median of {median}")
}

/// `in slower calls of read;disk: 20.1 ms instead of 105 µs, 98.0% of the extra time`
fn place(cause: &Cause, is_split: bool) -> String {
    let path = printable(&cause.path);
    let place = match (cause.part, cause.is_child()) {
        (Part::Network, is_child) => {
            let rpc = if is_child { format!("in {path}, ") } else { String::new() };
            match cause.state.as_ref().map(|it| printable(&it.place)).filter(|it| !it.is_empty()) {
                Some(client) => format!("{rpc}on the way between {client} and the server"),
                None => format!("{rpc}on the way to and from the server"),
            }
        }
        (part, is_child) if let Some(Explanation { kind, place, who }) = &cause.state => {
            let phrase = phrase(*kind, place, who);
            match (part, is_child) {
                (Part::Wait, false) => format!("before starting, {phrase}"),
                (Part::Wait, true) => format!("before {path} starts, {phrase}"),
                (_, true) => format!("in {path}, {phrase}"),
                (_, false) => phrase,
            }
        }
        // The watcher begins to look only once a transaction is late.
        (Part::Own, false) if is_split => {
            format!("in {path} itself, while arm-watch was not looking")
        }
        (Part::Own, false) => format!("in {path} itself, not in any call that it records"),
        (Part::Wait, false) => "waiting in the queue".to_owned(),
        (Part::Blocked, false) => "being blocked".to_owned(),
        (Part::Own, true) if cause.usual_calls == 0.0 => {
            format!("in {path}, which is absent from the usual ones")
        }
        (Part::Own, true) if cause.is_more_calls() => {
            let (slow, usual) = (cause.slow_calls, cause.usual_calls);
            format!("in more calls of {path} ({slow:.1} instead of {usual:.1})")
        }
        (Part::Own, true) => format!("in slower calls of {path}"),
        (Part::Wait, true) => format!("waiting in the queue for {path}"),
        (Part::Blocked, true) => format!("being blocked in {path}"),
    };
    let (slow, usual) = (duration(cause.slow_ns), duration(cause.usual_ns));
    format!("{place}: {slow} instead of {usual}, {} of the extra time", share(cause.share))
}

fn label(key: &str, value: &str) -> String {
    printable(&format!("{key}={value}")).into_owned()
}

/// `11.8% of the slow ones (57.1% of their extra time), and 4.0% of the rest`
fn shares(slow: f64, time: f64, rest: f64) -> String {
    let time = match (time - slow).abs() >= 0.1 {
        true => format!(" ({} of their extra time)", percent(time)),
        false => String::new(),
    };
    format!("{} of the slow ones{time}, and {} of the rest", percent(slow), percent(rest))
}

/// One sentence for the labels of one rank. A process id adds nothing to a name.
fn which(same: &[Cluster]) -> String {
    let it = &same[0];
    let aliases = same[1..].iter().filter(|other| {
        (other.slow_share, other.rest_share) == (it.slow_share, it.rest_share) && other.key != "pid"
    });
    let aliases = Vec::from_iter(aliases.map(|it| label(&it.key, &it.value))).join(", ");
    format!(
        "Which: {}{} has {}.",
        label(&it.key, &it.value),
        if aliases.is_empty() { aliases } else { format!(" ({aliases})") },
        shares(it.slow_share, it.time_share, it.rest_share),
    )
}

fn size(size: &Size) -> String {
    let amount = |value: f64| Cell::quantity(&size.key, Some(value.round() as i128)).for_people();
    let of = size.child.as_ref().map(|it| format!(" of {}", printable(it))).unwrap_or_default();
    let (key, slow, rest) = (printable(&size.key), amount(size.slow), amount(size.rest));
    format!("{key}{of} typically at {slow}, against {rest} in the rest")
}

fn who_else(same: &[Neighbour]) -> String {
    let (it, names) = (&same[0], Vec::from_iter(same.iter().map(|it| label(&it.key, &it.value))));
    // Bursts at other moments can make the mean rates alike.
    let rates = match it.slow_per_second > 2.0 * it.rest_per_second {
        true => format!(" ({}/s against {}/s)", rate(it.slow_per_second), rate(it.rest_per_second)),
        false => String::new(),
    };
    format!(
        "Who else: {} was busy at {} of the slow moments, and {} of the others{rates}.",
        names.join(", "),
        percent(it.slow_share),
        percent(it.rest_share),
    )
}

/// Which ones are slow, how large, when, and who else was busy.
pub fn patterns(findings: &Findings) -> Vec<String> {
    let mut sentences = Vec::new();
    if !findings.sizes.is_empty() {
        let sizes = Vec::from_iter(findings.sizes.iter().map(size)).join("; ");
        sentences.push(format!("Size: the slow ones are the large ones, with {sizes}."));
    }
    if !findings.shared.is_empty() {
        let labels = Vec::from_iter(findings.shared.iter().map(|it| label(&it.0, &it.1)));
        let have = if findings.lone_unix_ns.is_some() { "it has" } else { "they all have" };
        sentences.push(format!("Labels: {have} {}.", labels.join(", ")));
    }
    sentences.extend(findings.clusters.chunk_by(|a, b| a.rank == b.rank).map(which));
    sentences.extend(findings.periods.iter().map(|it| {
        format!(
            "When: the {} from {} hold {}.",
            duration(it.until_unix_ns.abs_diff(it.from_unix_ns) as f64),
            wall_time(it.from_unix_ns),
            shares(it.slow_share, it.time_share, it.rest_share),
        )
    }));
    sentences.extend(findings.neighbours.chunk_by(Neighbour::is_same).map(who_else));
    sentences
}

/// What was looked for in vain, and what cannot be known.
pub fn caveats(findings: &Findings) -> Vec<String> {
    let mut caveats = Vec::new();
    if findings.tail.is_none_or(|tail| tail.is_slight()) {
        return caveats;
    }
    if patterns(findings).is_empty() {
        caveats
            .push("No label, size, period or other activity goes with the slow ones.".to_owned());
    }
    let grain = length(if findings.grain_ns > 0 { findings.grain_ns } else { DEFAULT_NS });
    if findings.thinned > 0 {
        caveats.push(format!(
            "The log is thinned (ARM_SLOW): the usual case is the mean of the totals, and {} of \
             the slow ones have trees. Totals cannot show single queue waits, or who was busy \
             within {grain}.",
            share(findings.slow_with_trees),
        ));
    } else if findings.grain_ns > DEFAULT_NS {
        caveats.push(format!(
            "The log is thinned (ARM_SLOW): totals cannot show who was busy within {grain}."
        ));
    }
    let was_watched = |cause: &Cause| cause.state.is_some() && cause.part != Part::Network;
    // The server itself tells of some states, such as a wait for a lease.
    let is_partly_watched = findings.slow_watched > 0.0 && findings.slow_watched < 0.95;
    if is_partly_watched && findings.causes.iter().any(was_watched) {
        caveats.push(format!(
            "What the threads did is known from the {} of the slow ones that arm-watch ran for.",
            percent(findings.slow_watched)
        ));
    }
    caveats.extend(findings.untested_keys.iter().filter(|_| findings.shared.is_empty()).map(
        |key| {
            format!(
                "Totals have no {key}, so the slow ones cannot be compared with the rest by it."
            )
        },
    ));
    caveats
}
