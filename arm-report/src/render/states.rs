//! What `arm-watch` saw, in words.

use arm_log::state::StateKind;

use super::text::printable;
use super::units::{counted, duration, share};
use crate::analysis::explained::Explained;
use crate::analysis::states::{Doing, Machine, States};

/// `waiting for a mutex in find_entry (store.c:42), which the thread compactor (4712) holds`
pub fn phrase(kind: StateKind, place: &str, who: &str) -> String {
    let with = |before: &str, text: &str, after: &str| match text {
        "" => String::new(),
        text => format!("{before}{}{after}", printable(text)),
    };
    let (doing, before_place, before_who, after_who) = match kind {
        StateKind::Cpu => ("running", " in ", "", ""),
        StateKind::Runnable if place.is_empty() => {
            ("waiting for a processor", "", ", because of the ", "")
        }
        StateKind::Runnable => ("waiting", " as ", ", because of the ", ""),
        StateKind::Lock if place.is_empty() => ("waiting for a lock", "", ", which the ", " holds"),
        StateKind::Lock => ("waiting", " for ", ", which the ", " holds"),
        StateKind::Disk => ("waiting for storage", ", in ", ", which the ", " loads"),
        StateKind::Fault => ("on page faults", " in ", "", ""),
        StateKind::Network => ("waiting for a peer", ", in ", "", ""),
        StateKind::Sleep => ("sleeping", ", in ", "", ""),
        StateKind::Stopped => ("stopped", " by ", "", ""),
    };
    // A holder that is named by its labels takes no article.
    let before_who = if who.split(' ').next().is_some_and(|it| it.contains('=')) {
        before_who.trim_end_matches("the ")
    } else {
        before_who
    };
    format!("{doing}{}{}", with(before_place, place, ""), with(before_who, who, after_who))
}

/// The same for one state.
pub fn describe(doing: &Doing) -> String {
    phrase(doing.kind, &doing.place_and_source(), &doing.who)
}

/// What stood out on a machine, if anything did.
pub fn machine(machine: &Machine) -> Option<String> {
    let length_ns = machine.unix_ns[1].abs_diff(machine.unix_ns[0]) as f64;
    let stalls = machine.stalled_ns.iter().zip(["a processor", "storage", "memory"]);
    let stalls = stalls.filter_map(|(ns, what)| {
        let fraction = Some((*ns)? as f64 / length_ns).filter(|&it| it >= 0.01)?;
        Some(format!("tasks waited for {what} {} of the time", share(fraction.min(1.0))))
    });
    let lists = machine.lists.iter().zip(["throttled", "busy devices", "processors", "disks"]);
    let lists = lists.filter(|it| !it.0.is_empty()).map(|(list, what)| format!("{what}: {list}"));
    let parts: Vec<_> = stalls.chain(lists).collect();
    let text = format!("The machine, over {}: {}.", duration(length_ns), parts.join("; "));
    (!parts.is_empty()).then(|| printable(&text).into_owned())
}

/// Says what the watcher, or this report, left out.
pub fn notes(states: &States) -> Vec<String> {
    let counts = [
        (
            states.left_out,
            "left unexplained by arm-watch, in whole or in part, as too much was slow.",
        ),
        (
            states.dropped,
            "without states here, for lack of room. Name fewer of the watcher's files.",
        ),
    ];
    let counts = counts.into_iter().filter(|note| note.0 > 0);
    counts.map(|(count, rest)| format!("{} {rest}", counted(count, "slow transaction"))).collect()
}

/// The same for an export.
pub fn export_notes(explained: &Explained) -> Vec<String> {
    let limit = explained.least_ns().map(|ns| {
        format!("Only trees of {} or more have their states. Use the filters.", duration(ns as f64))
    });
    notes(&explained.states).into_iter().chain(limit).collect()
}
