//! The watcher's records, in each view that shows them.

use crate::log::{EPOCH_NS, Log};
use crate::{json, rows, text};

const SAMPLE: &str = include_str!("../../../tests/logs/v1-watch.log");
const MS: u64 = 1_000_000;

/// 500 requests of 1 ms, of which each 50th takes 41. The watcher begins at request `watched_from`.
fn server_and_watcher(watched_from: u64) -> [String; 2] {
    let mut log = Log::new();
    let mut watch =
        format!("process 9 9 0 1 00000000000000aa {EPOCH_NS} \"host1\" \"arm-watch\"\n");
    for at in 0..500 {
        let (start_ns, is_slow) = (at * 50 * MS, at % 50 == 49);
        let stop_ns = start_ns + if is_slow { 41 * MS } else { MS };
        let number = log.leaf("request", start_ns..stop_ns, "");
        if is_slow && at >= watched_from {
            let texts = r#"where="a mutex in find" source="a.c:3" who="thread compactor (8)""#;
            let time = format!("{} {}", start_ns + 5 * MS, 36 * MS);
            watch +=
                &format!("state 9 9 {stop_ns} lock 0000000000000001 {number} {time} {texts}\n");
        }
    }
    let (end_ns, watched_ns) = (99_000 * MS, (99_000 - watched_from * 50) * MS);
    [
        log.close(),
        watch
            + &format!("watch 9 9 {end_ns} {end_ns} slow_ns={} watched_ns={watched_ns}\n", 10 * MS),
    ]
}

#[test]
fn why_splits_its_row_whichever_log_comes_first_and_however_late_the_watcher_began() {
    for watched_from in [0, 250] {
        let [server, watch] = server_and_watcher(watched_from);
        for log in [server.clone() + &watch, watch.clone() + &server] {
            let found = rows(
                &json(&["why", "request"], &log),
                &["cause", "kind", "extra_ns", "where", "who"],
            );
            let lock = "self time lock 36000000 a mutex in find (a.c:3) thread compactor (8)";
            assert_eq!(found, [lock, "self time self 4000000 null null"]);
            let said = text(&["why", "request"], &log);
            let verdict = "lose their time waiting for a mutex in find (a.c:3), which the thread compactor (8) holds";
            assert!(said.contains(verdict) && !said.contains("also lose"), "{said}");
            assert_eq!(said.contains("known from the 50.0%"), watched_from > 0, "{said}");
        }
    }
}

#[test]
fn waits_that_ended_before_their_stack_was_copied_count_with_those_that_have_a_caller() {
    let [server, watch] = server_and_watcher(0);
    // One in ten is too few to speak for the rest.
    for (lost, place) in [(6, "a mutex in find (a.c:3)"), (9, "a mutex")] {
        let watch = watch.replacen(r#""a mutex in find" source="a.c:3""#, r#""a mutex""#, lost);
        let found =
            rows(&json(&["why", "request"], watch + &server), &["extra_ns", "where", "who"]);
        assert_eq!(found[0], format!("36000000 {place} thread compactor (8)"));
    }
}

#[test]
fn a_verdict_of_self_time_names_the_watcher() {
    let [server, _] = server_and_watcher(0);
    assert!(text(&["why", "request"], server).contains("run `arm-watch LOG -o watch.log` while"));
}

#[test]
fn the_watcher_adds_no_run_and_no_time() {
    let [server, watch] = server_and_watcher(0);
    assert_eq!(json(&["summary"], server.clone() + &watch), json(&["summary"], server));
}

#[test]
fn slowest_shows_each_state_in_its_own_place() {
    let columns = ["path", "depth", "status", "offset_ns", "duration_ns", "kind", "who"];
    let expected = [
        "read 0 good 0 72000000 null null",
        "read 1 state -8000000 8000000 runnable process gzip (77)",
        "read 1 state 5000000 35000000 lock thread compactor (4712)",
        "read;commit 1 good 40000000 30000000 null null",
        "read;commit 2 state 45000000 25000000 disk process backup (812)",
    ];
    assert_eq!(rows(&json(&["slowest"], SAMPLE), &columns), expected);
    let said = text(&["slowest"], SAMPLE);
    for part in [
        "├─ [lock]",
        "storage 30.0% of the time",
        "busy devices: vda 93%",
        "2 slow transactions left",
    ] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn folded_stacks_go_on_into_the_states_and_keep_their_sum() {
    let expected = "read;[lock];main;find_entry;pthread_mutex_lock 35000000\nread 7000000\n\
                    read;commit;[disk];main;commit;fsync 25000000\nread;commit 5000000\n";
    assert_eq!(text(&["export", "--to", "folded"], SAMPLE), expected);
}

#[test]
fn top_shows_what_an_open_request_was_last_seen_to_do() {
    let open: String = SAMPLE
        .split_inclusive('\n')
        .filter(|it| !it.starts_with("stop") && !it.starts_with("exit"))
        .collect();
    let shown =
        crate::run(crate::command(&["top"]).arg(crate::saved(open).path()).env("COLUMNS", "160"))
            .stdout;
    assert!(shown.contains("waiting for storage, in fsync on vda"), "{shown}");
}

#[test]
fn a_child_that_is_reported_after_its_end_has_the_states_of_its_thread() {
    let mut log = Log::new();
    let request = log.span("request", 0..50 * MS, "", |log| {
        log.leaf("disk_list", 10 * MS..50 * MS, "parent=1 backdated=yes");
    });
    let watch = format!(
        "process 9 9 0 1 00000000000000aa {EPOCH_NS} \"host1\" \"arm-watch\"\n\
         state 9 9 {} cpu 0000000000000001 {request} {} {}\n",
        50 * MS,
        20 * MS,
        30 * MS
    );
    let found = rows(&json(&["slowest"], log.close() + &watch), &["depth", "kind", "duration_ns"]);
    assert_eq!(found, ["0 null 50000000", "1 null 40000000", "2 cpu 30000000"]);
}
