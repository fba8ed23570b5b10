//! When each log's turn comes, and which logs it continues.
//!
//! The wall clock cannot order the files of one run, since it may have been set back. Their
//! `process` lines may be identical, and `TIME` may fall between threads. So files that share a
//! run are ordered by what they hold, and only unrelated ones by Unix time.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use arm_log::RunId;

use super::head::{Head, RunClues};
use super::runs::Binding;
use super::text::without_packing;

/// A log that takes up earlier work waits this much longer, so that the log that it continues
/// gets to its end first even where their beginnings show no common run.
const CONTINUATION_DELAY_NS: i64 = 1_000_000_000;

#[derive(Debug, Default)]
pub(super) struct Schedule {
    /// The Unix time at which to open the log.
    pub(super) due_ns: i64,
    /// The logs that must be read to their ends first.
    pub(super) after: Vec<usize>,
}

/// What tells where a log belongs.
#[derive(Clone, Copy)]
pub(super) struct LogClues<'a> {
    pub(super) name: &'a str,
    pub(super) head: &'a Head,
    /// For one of several files that were joined, what stands in for the number in its name.
    pub(super) recency: Option<i64>,
}

/// One run in one log.
#[derive(Clone, Copy)]
struct Part<'a> {
    log: usize,
    clues: &'a RunClues,
    time_ns: u64,
    rotation: Rotation<'a>,
}

/// An order in which the logs can be read one after the other.
pub(super) fn sequence(logs: &[LogClues<'_>]) -> Vec<usize> {
    let places = places(logs);
    let mut by_time: Vec<usize> = (0..logs.len()).collect();
    by_time.sort_by_key(|&log| Reverse(places[log].due_ns));
    let (mut sequence, mut is_met) = (Vec::new(), vec![false; logs.len()]);
    let mut pending: Vec<_> = by_time.into_iter().map(|log| (log, false)).collect();
    while let Some((log, is_ready)) = pending.pop() {
        if is_ready {
            sequence.push(log);
        } else if !std::mem::replace(&mut is_met[log], true) {
            pending.push((log, true));
            pending.extend(places[log].after.iter().map(|&earlier| (earlier, false)));
        }
    }
    sequence
}

pub(super) fn places(logs: &[LogClues<'_>]) -> Vec<Schedule> {
    let mut places: Vec<_> =
        logs.iter().map(|_| Schedule { due_ns: i64::MAX, after: vec![] }).collect();
    let mut runs: BTreeMap<RunId, Vec<Part<'_>>> = BTreeMap::new();
    let mut rotated_sets: BTreeMap<_, Vec<Part<'_>>> = BTreeMap::new();
    for (log, &LogClues { name, head, recency }) in logs.iter().enumerate() {
        let mut earliest: Option<(i64, Part<'_>, Binding)> = None;
        for clues in &head.runs {
            let Some(binding) = clues.binding.or_else(|| guess(clues, logs)) else { continue };
            let time_ns = clues.first_ns.or(clues.process_ns).unwrap_or_default();
            let rotation = match recency {
                Some(recency) => Rotation { stem: name.as_bytes(), recency },
                None => Rotation::of(name, Some(clues.pid)),
            };
            let part = Part { log, clues, time_ns, rotation };
            if clues.first_ns.is_some() || !clues.open.is_empty() {
                runs.entry(binding.run).or_default().push(part);
            }
            let unix_ns = binding.unix_ns(time_ns);
            if earliest.is_none_or(|earliest| unix_ns < earliest.0) {
                earliest = Some((unix_ns, part, binding));
            }
        }
        let Some((unix_ns, part, binding)) = earliest else { continue };
        let continues = |clues: &RunClues| !clues.continued.is_empty() || clues.binding.is_none();
        let delay_ns = if head.runs.iter().any(continues) { CONTINUATION_DELAY_NS } else { 0 };
        places[log].due_ns = unix_ns.saturating_add(delay_ns);
        rotated_sets.entry((part.rotation.stem, binding.host)).or_default().push(part);
    }
    for parts in runs.values_mut() {
        sort_parts(parts);
        for pair in parts.windows(2).filter(|pair| pair[0].log != pair[1].log) {
            places[pair[1].log].after.push(pair[0].log);
        }
    }
    // Names can mislead, so they count only where the monotonic clock agrees with them, or with
    // most of their set: a process that lags may open a newer file with older records.
    for parts in rotated_sets.values_mut() {
        parts.sort_by_key(|part| part.rotation.recency);
        let agreeing = parts.windows(2).filter(|pair| pair[0].time_ns < pair[1].time_ns).count();
        let most_agree = 2 * agreeing >= parts.len() - 1;
        for pair in parts.windows(2) {
            let [older, newer] = [pair[0], pair[1]];
            let by_name = older.rotation.recency < newer.rotation.recency;
            let contradicted = places[older.log].after.contains(&newer.log);
            if by_name && (most_agree || older.time_ns < newer.time_ns) && !contradicted {
                places[newer.log].after.push(older.log);
            }
        }
    }
    places
}

/// The run nearest in time that has this pid in another log.
fn guess(clues: &RunClues, logs: &[LogClues<'_>]) -> Option<Binding> {
    let time_ns = clues.first_ns?;
    let same_pid = logs.iter().flat_map(|log| &log.head.runs).filter(|g| g.pid == clues.pid);
    let distances = same_pid.filter_map(|g| Some((g.process_ns?.abs_diff(time_ns), g.binding?)));
    Some(distances.min_by_key(|entry| entry.0)?.1)
}

/// An insertion sort, since the clues need not form a total order.
fn sort_parts(parts: &mut [Part<'_>]) {
    parts.sort_by_key(|part| (part.time_ns, part.clues.process_ns));
    for next in 1..parts.len() {
        let mut at = next;
        while at > 0 && compare(&parts[at - 1], &parts[at]).is_gt() {
            parts.swap(at - 1, at);
            at -= 1;
        }
    }
}

/// Which of two parts of a run was written first, by the surest clue that there is.
fn compare(a: &Part<'_>, b: &Part<'_>) -> Ordering {
    let feeds = |from: &RunClues, to: &RunClues| from.open.iter().any(|n| to.continued.contains(n));
    let by_thread = a.clues.threads.iter().find_map(|(thread, time_ns)| {
        let other = b.clues.threads.iter().find(|other| other.0 == *thread)?;
        Some(time_ns.cmp(&other.1)).filter(|order| order.is_ne())
    });
    let same_set = a.rotation.stem == b.rotation.stem;
    let by_name = same_set.then(|| a.rotation.recency.cmp(&b.rotation.recency));
    feeds(b.clues, a.clues)
        .cmp(&feeds(a.clues, b.clues))
        .then(a.clues.exits.cmp(&b.clues.exits))
        .then(by_thread.or(by_name).unwrap_or(Ordering::Equal))
}

/// Whether `name` is `log`, or is to it as `arm.log.2.gz` and `arm.log-20261225` to `arm.log`.
pub fn is_rotated(name: &[u8], log: &[u8]) -> bool {
    let Some(rest) = name.strip_prefix(log) else { return false };
    let rest = without_packing(rest);
    let is_separator = |byte: &u8| b".-_".contains(byte);
    rest.first().is_none_or(is_separator)
        && rest.iter().all(|byte| byte.is_ascii_digit() || is_separator(byte))
}

/// What a file's name says: `arm.log.2.gz`, `arm.log.1` and `arm.log-20261225` precede `arm.log`.
#[derive(Clone, Copy)]
pub(super) struct Rotation<'a> {
    pub(super) stem: &'a [u8],
    recency: i64,
}

impl<'a> Rotation<'a> {
    /// A number that is the `pid` of its writer says nothing of its age.
    pub(super) fn of(name: &'a str, pid: Option<u32>) -> Self {
        let name = without_packing(name.as_bytes());
        let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let (rest, number) = name.split_at(name.len() - digits);
        match (rest, String::from_utf8_lossy(number).parse::<i64>()) {
            ([stem @ .., b'.'], Ok(age)) if Some(age) != pid.map(i64::from) => {
                Self { stem, recency: -age }
            }
            ([stem @ .., b'-'], Ok(date)) if digits >= 8 => Self { stem, recency: date },
            _ => Self { stem: name, recency: i64::MAX },
        }
    }
}
