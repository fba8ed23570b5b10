//! Perfetto traces, read by Perfetto's rules: in order of time, each end closing the innermost slice.

use std::collections::{HashMap, HashSet};

use arm_report::export::perfetto::messages::{SLICE_BEGIN, Trace, TrackEvent};
use insta::assert_snapshot;
use prost::Message;

use super::{client_and_server, exported, requests, tangle};
use crate::log::{EPOCH_NS, Log};
use crate::text;

struct Slice {
    event: TrackEvent,
    start: u64,
    stop: Option<u64>,
    /// The index of the slice that it lies in.
    outer: Option<usize>,
}

impl Slice {
    fn argument(&self, name: &str) -> String {
        let found = self.event.debug_annotations.iter().find(|it| it.name == name);
        let value =
            found.and_then(|it| it.int_value.map(|it| it.to_string()).or(it.string_value.clone()));
        value.unwrap_or_default()
    }
}

fn trace(args: &[&str], log: &str) -> Trace {
    Trace::decode(exported("perfetto", args, log).as_slice()).unwrap()
}

fn slices(trace: &Trace) -> Vec<Slice> {
    let events = trace.packet.iter().filter_map(|it| it.timestamp.zip(it.track_event.clone()));
    let mut events: Vec<_> = events.collect();
    events.sort_by_key(|it| it.0);
    let (mut slices, mut stacks) = (Vec::<Slice>::new(), HashMap::<u64, Vec<usize>>::new());
    for (time, event) in events {
        let stack = stacks.entry(event.track_uuid).or_default();
        if event.r#type == SLICE_BEGIN {
            slices.push(Slice { event, start: time, stop: None, outer: stack.last().copied() });
            stack.push(slices.len() - 1);
        } else {
            slices[stack.pop().unwrap()].stop = Some(time);
        }
    }
    slices
}

/// A line for each track and each slice.
fn drawing(args: &[&str], log: &str) -> String {
    let trace = trace(args, log);
    let tracks = trace.packet.iter().filter_map(|it| it.track_descriptor.as_ref());
    let tracks = tracks.map(|track| match &track.process {
        Some(it) => format!("track {}: {}, as {}", track.uuid, it.process_name, it.pid),
        None => format!("track {}: {} of {}", track.uuid, track.name, track.parent_uuid),
    });
    let slices = slices(&trace);
    let line = |slice: &Slice| {
        let TrackEvent { name, track_uuid, terminating_flow_ids: arrows, .. } = &slice.event;
        let stop = slice.stop.map(|it| (it - EPOCH_NS).to_string()).unwrap_or_default();
        let source =
            slices.iter().find(|it| arrows.iter().any(|id| it.event.flow_ids.contains(id)));
        let place = match (slice.outer, source) {
            (Some(outer), _) => format!("in {}", slices[outer].event.name),
            (None, Some(source)) => format!("on {track_uuid}, from {}", source.event.name),
            (None, None) => format!("on {track_uuid}"),
        };
        format!("{name} {}..{stop} {place}", slice.start - EPOCH_NS)
    };
    tracks.chain(slices.iter().map(line)).collect::<Vec<_>>().join("\n")
}

fn tracks(log: &str) -> usize {
    slices(&trace(&[], log)).iter().map(|it| it.event.track_uuid).collect::<HashSet<_>>().len()
}

#[test]
fn crossing_and_handed_over_requests_all_survive() {
    let mut log = Log::new();
    let first = log.start("first", 0, "parent=none");
    let second = log.start("second", 10, "parent=none");
    log.thread = 8;
    let disk = log.start("disk", 20, "parent=1");
    let beside = log.start("beside", 25, "parent=1");
    log.stop(disk, 30);
    log.stop(beside, 35);
    log.stop(first, 50);
    log.thread = 7;
    log.start("stuck", 55, "parent=2");
    log.stop(second, 60);
    log.leaf("tiny", 70..71, "parent=none");
    assert_snapshot!(drawing(&[], &log.close()), @r"
    track 1: app on host1, as 7
    track 2: thread 7 of 1
    track 3: thread 8 of 1
    track 4: thread 7 of 1
    track 5: thread 7 of 1
    first 0..50 on 2
    second 10..60 on 4
    disk 20..30 in first
    beside 25..35 on 3, from first
    stuck 55.. on 5, from second
    tiny 70..71 on 2
    ");
}

#[test]
fn hosts_that_share_a_pid_stay_apart_and_an_arrow_joins_them() {
    assert_snapshot!(drawing(&[], &client_and_server()), @r"
    track 1: app on host1, as 7
    track 2: thread 7 of 1
    track 3: app on host2 (pid 7), as 4194305
    track 4: thread 7 of 3
    call 0..100 on 2
    serve 10..90 on 4, from call
    disk 20..21 in serve
    ");
}

#[test]
fn a_filter_leaves_descendants_inside_what_it_selects() {
    let mut log = Log::new();
    log.span("x_request", 0..100, "", |log| {
        log.span("layer", 10..50, "", |log| _ = log.leaf("x_disk", 20..30, ""));
        log.leaf("x_send", 50..100, "");
    });
    let drawing = drawing(&["--transaction", "x_*"], &log.close());
    assert!(
        drawing.ends_with("x_disk 20..30 in x_request\nx_send 50..100 in x_request"),
        "{drawing}"
    );
}

#[test]
fn tracks_follow_what_is_open_at_once_and_not_the_length_of_the_log() {
    assert_eq!(tracks(&requests(5000)), 1);
    let mut log = Log::new();
    for at in 0..5000 {
        let number = log.start("request", at * 10, "parent=none");
        if number > 3 {
            log.stop(number - 3, at * 10 + 5);
        }
    }
    assert_eq!(tracks(&log.close()), 4);
}

#[test]
fn a_tree_too_large_to_wait_and_too_deep_for_one_track_survives() {
    let mut log = Log::new();
    let outer: Vec<u64> = (0..600).map(|at| log.start("level", at, "")).collect();
    (1000..41_000).for_each(|at| _ = log.leaf("leaf", at..at + 1, ""));
    outer.into_iter().rev().for_each(|number| log.stop(number, 50_000));
    let slices = slices(&trace(&[], &log.close()));
    assert_eq!(slices.iter().filter(|it| it.stop.is_some()).count(), 40_600);
    assert_eq!(slices.iter().filter(|it| it.outer.is_none()).count(), 5);
}

#[test]
fn in_any_tangle_each_slice_has_its_own_time_and_lies_only_in_its_parent() {
    for seed in 1..=8 {
        let log = tangle(seed);
        let slices = slices(&trace(&[], &log));
        let mut found = HashSet::new();
        for slice in &slices {
            let [id, parent] = ["id", "parent_id"].map(|name| slice.argument(name));
            match (slice.outer, slice.event.terminating_flow_ids.as_slice()) {
                (Some(outer), _) => assert_eq!(slices[outer].argument("id"), parent),
                (None, [arrow]) => {
                    let source = slices.iter().find(|it| it.event.flow_ids.contains(arrow));
                    assert_eq!(source.unwrap().argument("id"), parent);
                }
                _ => {}
            }
            let duration = slice.stop.map(|it| (it - slice.start).to_string()).unwrap_or_default();
            assert!(found.insert(format!("{id},{parent},{},{duration}", slice.start)));
        }
        let csv = text(&["export", "--to", "csv"], &log);
        let row = |line: &str| {
            let cells: Vec<&str> = line.split(',').collect();
            [cells[6], cells[8], cells[9], cells[10]].join(",")
        };
        assert_eq!(found, csv.lines().skip(1).map(row).collect(), "seed {seed}");
        assert!(slices.iter().filter(|it| it.outer.is_some()).count() > 100);
    }
}

#[test]
fn each_state_is_a_slice_with_its_stack() {
    let slices = slices(&trace(&[], include_str!("../../../../tests/logs/v1-watch.log")));
    let stacks = slices.iter().filter(|it| ["lock", "disk"].contains(&it.event.name.as_str()));
    let stacks: Vec<_> = stacks.map(|slice| slice.argument("stack")).collect();
    assert_eq!(stacks, ["main;find_entry;pthread_mutex_lock", "main;commit;fsync"]);
}
