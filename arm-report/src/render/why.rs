//! The findings of `why`, as sentences and as tables.

use arm_read::intervals::DEFAULT_NS;

use super::states::phrase;
use super::table::{Cell, Column, Table};
use super::text::printable;
use super::units::{count, counted, duration, length, rate, share, wall_time};
use crate::analysis::profile::Part;
use crate::analysis::split::Explanation;
use crate::analysis::why::{Cause, FEWEST, Findings, Neighbour, Tail};

/// The whole answer, verdict first.
pub fn sentences(findings: &Findings) -> Vec<String> {
    [verdict(findings), patterns(findings), caveats(findings)].concat()
}

/// What is slow, by how much, and where the time goes.
pub fn verdict(findings: &Findings) -> Vec<String> {
    let (name, all) = (printable(&findings.name), count(findings.count));
    if findings.count == 0 {
        return vec![format!("Nothing to explain: no stopped {name} transaction is selected.")];
    }
    let Some(tail) = &findings.tail else {
        return vec![format!(
            "Too few samples for a verdict: {name} has {}, and it takes {FEWEST}. \
             `arm-report slowest` shows single ones.",
            counted(findings.count, "stopped transaction"),
        )];
    };
    let place = |cause: &Cause| place(cause, findings.is_split(cause));
    let mut main = findings.causes.iter().filter(|cause| cause.stands_out);
    let first = match main.next() {
        Some(cause) => format!("The slow {name} transactions lose their time {}.", place(cause)),
        None if tail.is_distinct || !patterns(findings).is_empty() => {
            format!("Some {name} transactions are slow, but the log has no trees to show why.")
        }
        None => {
            return vec![
                format!("Nothing stands out: the tail of {name} is ordinary variation."),
                format!("The slowest {} of {all} take {}.", count(tail.count), comparison(tail)),
            ];
        }
    };
    let size = format!(
        "{} of {all} ({}) take {} or more: {}.",
        count(tail.count),
        percent(tail.count as f64 / findings.count as f64),
        duration(tail.from_ns as f64),
        comparison(tail),
    );
    // What was not watched of a place is no second finding.
    let others = main.filter(|cause| cause.state.is_some() || !findings.is_split(cause));
    let others = others.map(|cause| format!("They also lose time {}.", place(cause)));
    [first].into_iter().chain(others).chain([size]).chain(how_to_explain(findings)).collect()
}

/// The next step, where the verdict is only that the time is in no child.
fn how_to_explain(findings: &Findings) -> Option<String> {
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
                (Part::Wait, false) => format!("before they start, {phrase}"),
                (Part::Wait, true) => format!("before {path} starts, {phrase}"),
                (_, true) => format!("in {path}, {phrase}"),
                (_, false) => phrase,
            }
        }
        // The watcher begins to look only once a transaction is late.
        (Part::Own, false) if is_split => "in self time that was not watched".to_owned(),
        (Part::Own, false) => "in self time, outside any child".to_owned(),
        (Part::Wait, false) => "in queue wait, before they start".to_owned(),
        (Part::Blocked, false) => "being blocked".to_owned(),
        (Part::Own, true) if cause.is_more_calls() => {
            let (slow, usual) = (cause.slow_calls, cause.usual_calls);
            format!("in more calls of {path} ({slow:.1} instead of {usual:.1})")
        }
        (Part::Own, true) => format!("in slower calls of {path}"),
        (Part::Wait, true) => format!("in the queue wait of {path}"),
        (Part::Blocked, true) => format!("being blocked in {path}"),
    };
    let (slow, usual) = (duration(cause.slow_ns), duration(cause.usual_ns));
    format!("{place}: {slow} instead of {usual}, {} of the extra time", share(cause.share))
}

/// Which ones are slow, when, and who else was busy.
pub fn patterns(findings: &Findings) -> Vec<String> {
    let who = |key: &str, value: &str| printable(&format!("{key}={value}")).into_owned();
    let clusters = findings.clusters.iter().map(|it| {
        let (slow, rest) = (percent(it.slow_share), percent(it.rest_share));
        format!(
            "Which: {} has {slow} of the slow ones, and {rest} of the rest.",
            who(&it.key, &it.value)
        )
    });
    let periods = findings.periods.iter().map(|it| {
        format!(
            "When: the {} from {} hold {} of the slow ones, and {} of the rest.",
            duration(it.until_unix_ns.abs_diff(it.from_unix_ns) as f64),
            wall_time(it.from_unix_ns),
            percent(it.slow_share),
            percent(it.rest_share),
        )
    });
    // A user and the class that only it runs are one neighbour.
    let figures = |it: &Neighbour| (it.slow_share, it.rest_share, rate(it.slow_per_second));
    let neighbours = findings.neighbours.chunk_by(|a, b| figures(a) == figures(b)).map(|alike| {
        let names: Vec<_> = alike.iter().map(|it| who(&it.key, &it.value)).collect();
        let it = &alike[0];
        format!(
            "Who else: {} was busy at {} of the slow moments, and {} of the others ({}/s against {}/s).",
            names.join(", "),
            percent(it.slow_share),
            percent(it.rest_share),
            rate(it.slow_per_second),
            rate(it.rest_per_second),
        )
    });
    clusters.chain(periods).chain(neighbours).collect()
}

/// What was looked for in vain, and what cannot be known.
pub fn caveats(findings: &Findings) -> Vec<String> {
    let mut caveats = Vec::new();
    if findings.tail.is_none() {
        return caveats;
    }
    if patterns(findings).is_empty() {
        caveats.push("No label, period or other activity goes with the slow ones.".to_owned());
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
    if findings.slow_watched < 0.95 && findings.causes.iter().any(was_watched) {
        caveats.push(format!(
            "What the threads did is known from the {} of the slow ones that arm-watch ran for.",
            percent(findings.slow_watched)
        ));
    }
    caveats.extend(findings.untested_keys.iter().map(|key| {
        format!("Totals have no {key}, so the slow ones cannot be compared with the rest by it.")
    }));
    caveats
}

/// A row for each cause.
pub fn causes(findings: &Findings) -> Table {
    let rows = &findings.causes;
    let mut table = Table::default();
    table.column(Column::new("cause", "cause"), rows, |cause| {
        match (cause.part, cause.is_child()) {
            (Part::Own | Part::Network, false) => Cell::text("self time"),
            (Part::Wait, false) => Cell::text("queue wait"),
            (Part::Blocked, false) => Cell::text("blocked"),
            (Part::Own | Part::Network, true) => Cell::text(&cause.path),
            (Part::Wait, true) => Cell::text(format!("queue wait of {}", cause.path)),
            (Part::Blocked, true) => Cell::text(format!("blocked in {}", cause.path)),
        }
    });
    let is_split = rows.iter().any(|cause| cause.state.is_some());
    table.column(Column::new("kind", "kind").shown_if(is_split), rows, |cause| {
        Cell::text(match (cause.part, cause.is_child()) {
            _ if let Some(state) = &cause.state => state.kind.name(),
            (Part::Own, false) => "self",
            (Part::Own, true) if cause.is_more_calls() => "more_calls",
            (Part::Own, true) => "slower_calls",
            (Part::Network, _) => "network",
            (Part::Wait, _) => "wait",
            (Part::Blocked, _) => "blocked",
        })
    });
    let time = |ns: f64| Cell::Duration(ns.round() as i128);
    table.column(Column::new("extra_ns", "extra"), rows, |cause| time(cause.extra_ns()));
    table.column(Column::new("share", "share"), rows, |cause| Cell::Share(cause.share));
    table.column(Column::new("slow_ns", "slow"), rows, |cause| time(cause.slow_ns));
    table.column(Column::new("usual_ns", "usual"), rows, |cause| time(cause.usual_ns));
    let calls =
        |cause: &Cause, calls| if cause.is_child() { Cell::Rate(calls) } else { Cell::Missing };
    let column = Column::new("slow_calls", "slow calls").where_used();
    table.column(column, rows, |cause| calls(cause, cause.slow_calls));
    let column = Column::new("usual_calls", "usual calls").where_used();
    table.column(column, rows, |cause| calls(cause, cause.usual_calls));
    table.column(Column::for_programs("stands_out"), rows, |it| Cell::Flag(it.stands_out));
    let mut words = |name, text: fn(&Explanation) -> &String| {
        table.column(Column::new(name, name).where_used(), rows, |cause| {
            cause.state.as_ref().map_or(Cell::Missing, |state| Cell::text_if_any(text(state)))
        });
    };
    words("where", |state| &state.place);
    words("who", |state| &state.who);
    table
}

/// The patterns for programs, each table with its key in JSON.
pub fn pattern_tables(findings: &Findings) -> [(&'static str, Table); 3] {
    let [mut labels, mut periods, mut neighbours] = <[Table; 3]>::default();
    let column = Column::for_programs;
    let rows = &findings.clusters;
    labels.column(column("key"), rows, |it| Cell::text(&it.key));
    labels.column(column("value"), rows, |it| Cell::text(&it.value));
    labels.column(column("slow_share"), rows, |it| Cell::Share(it.slow_share));
    labels.column(column("rest_share"), rows, |it| Cell::Share(it.rest_share));
    let rows = &findings.periods;
    periods.column(column("from_unix_ns"), rows, |it| Cell::WallTime(it.from_unix_ns));
    periods.column(column("until_unix_ns"), rows, |it| Cell::WallTime(it.until_unix_ns));
    periods.column(column("slow_share"), rows, |it| Cell::Share(it.slow_share));
    periods.column(column("rest_share"), rows, |it| Cell::Share(it.rest_share));
    let rows = &findings.neighbours;
    neighbours.column(column("key"), rows, |it| Cell::text(&it.key));
    neighbours.column(column("value"), rows, |it| Cell::text(&it.value));
    neighbours.column(column("slow_share"), rows, |it| Cell::Share(it.slow_share));
    neighbours.column(column("rest_share"), rows, |it| Cell::Share(it.rest_share));
    neighbours.column(column("slow_per_second"), rows, |it| Cell::Rate(it.slow_per_second));
    neighbours.column(column("rest_per_second"), rows, |it| Cell::Rate(it.rest_per_second));
    [("labels", labels), ("periods", periods), ("neighbours", neighbours)]
}
