//! `why` names each planted fault, and invents none.

use std::f64::consts::TAU;

use fastrand::Rng;
use serde_json::Value;

use crate::intervals::{every, without_files};
use crate::log::{EPOCH_NS, Log};
use crate::thinned::{thin, thin_by};
use crate::{json, report, rows, text};

const US: u64 = 1_000;
const MS: u64 = 1_000_000;
const MINUTE: u64 = 60_000 * MS;
const SEEDS: std::ops::Range<u64> = 0..3;

/// One `read`, which has a large child `send`, and a small one `disk` inside `fetch`.
#[derive(Default)]
struct Request {
    at: u64,
    client: u32,
    wait: u64,
    own: u64,
    disk: u64,
    disk_calls: u64,
    disk_wait: u64,
    disk_blocked: u64,
    send: u64,
    /// How many requests the client `greedy` makes meanwhile.
    flood: u64,
}

/// 1,500 requests of about 3 ms in ten minutes, each changed by `plant`.
fn planted(seed: u64, plant: impl Fn(&mut Request, &mut Rng)) -> String {
    let (mut log, mut random) = (Log::new(), Rng::with_seed(seed));
    for at in (1..=1_500).map(|number| number * 400 * MS) {
        let mut about = |ns: u64| {
            let normal = (-2.0 * random.f64().ln()).sqrt() * (TAU * random.f64()).cos();
            (ns as f64 * (0.3 * normal).exp()) as u64
        };
        let [wait, own, disk, send] = [50, 300, 100, 2_500].map(|us| about(us * US));
        let (client, disk_calls) = (random.u32(..8), 1);
        let mut it =
            Request { at, client, wait, own, disk, disk_calls, send, ..Request::default() };
        plant(&mut it, &mut random);
        let attrs = format!(r#"client="c{}" wait_ns={}"#, it.client, it.wait);
        let mut now = at + it.wait;
        let (read, fetch) = (log.start("read", now, &attrs), log.start("fetch", now, ""));
        for _ in 0..it.disk_calls {
            let start = now + it.disk_wait;
            now = start + it.disk + it.disk_blocked;
            let attrs = format!("wait_ns={} blocked_ns={}", it.disk_wait, it.disk_blocked);
            log.leaf("disk", start..now, &attrs);
        }
        log.stop(fetch, now + US);
        log.leaf("send", now + US..now + it.send, "");
        log.stop(read, now + it.send + it.own);
        // A bystander, whose writes stall whenever the disk does.
        log.thread = 8;
        log.leaf("write", at..at + it.disk, r#"client="victim""#);
        log.thread = 9;
        for start in (0..it.flood).map(|number| at + number * MS) {
            log.leaf("write", start..start + 900 * US, r#"client="greedy""#);
        }
        log.thread = 7;
    }
    log.close()
}

/// All that stands out, a line each.
fn findings(report: &Value) -> Vec<String> {
    let causes = rows(report, &["cause", "kind", "stands_out"]);
    let causes = causes.iter().filter_map(|it| it.strip_suffix(" true")).map(str::to_owned);
    let patterns = ["labels", "periods", "neighbours"].into_iter().flat_map(|kind| {
        let found = report[kind].as_array().unwrap().iter();
        found.map(move |it| format!("{kind} {}", it["value"].as_str().unwrap_or("found")))
    });
    causes.chain(patterns).collect()
}

fn check(expected: &[&str], plant: impl Fn(&mut Request, &mut Rng)) {
    for seed in SEEDS {
        let report = json(&["why", "read"], planted(seed, &plant));
        assert_eq!(findings(&report), expected, "seed {seed}: {:#}", report["findings"]);
    }
}

fn sometimes(chance: f64, change: impl Fn(&mut Request)) -> impl Fn(&mut Request, &mut Rng) {
    move |request, random| {
        if random.f64() < chance {
            change(request);
        }
    }
}

const SLOW_DISK: &str = "read;fetch;disk slower_calls";

#[test]
fn a_small_child_that_is_sometimes_slow_is_named_and_its_parent_is_not() {
    for chance in [0.003, 0.02, 0.1] {
        check(&[SLOW_DISK], sometimes(chance, |it| it.disk += 30 * MS));
    }
}

#[test]
fn a_small_child_is_named_even_where_it_only_doubles_the_latency() {
    check(&[SLOW_DISK], sometimes(0.05, |it| it.disk += 4 * MS));
}

#[test]
fn a_lock_holder_is_named_among_unrelated_stalls() {
    let mut log = Log::new();
    let (mut at, mut snapshots) = (0, 0);
    for number in 0..2_000 {
        let is_locked = at / (200 * MS) > snapshots;
        let stall = if is_locked { 40 * MS } else { u64::from(number % 83 == 0) * 30 * MS };
        if is_locked {
            (log.thread, snapshots) = (8, snapshots + 1);
            log.leaf("snapshot", at..at + stall, r#"user="backup""#);
        }
        log.thread = 7;
        log.leaf("read", at..at + MS + stall, r#"user="ann""#);
        at += 2 * MS + stall;
    }
    let answer = text(&["why", "read"], log.close());
    assert!(answer.contains("Who else: transaction=snapshot, user=backup was busy"), "{answer}");
}

#[test]
fn more_calls_are_told_from_slower_calls() {
    check(&["read;fetch;disk more_calls"], sometimes(0.01, |it| it.disk_calls = 300));
}

#[test]
fn queueing_and_self_time_are_named() {
    check(&["queue wait wait"], sometimes(0.02, |it| it.wait += 30 * MS));
    check(&["self time self"], sometimes(0.02, |it| it.own += 30 * MS));
}

#[test]
fn a_child_s_wait_and_blocked_time_are_not_taken_for_self_time() {
    check(&["queue wait of read;fetch;disk wait"], sometimes(0.02, |it| it.disk_wait = 30 * MS));
    check(&["blocked in read;fetch;disk blocked"], sometimes(0.02, |it| it.disk_blocked = 30 * MS));
}

#[test]
fn a_slow_client_is_named_but_not_as_its_own_neighbour() {
    let plant = sometimes(0.2, |it| it.send += u64::from(it.client == 3) * 30 * MS);
    check(&["read;send slower_calls", "labels c3"], plant);
}

#[test]
fn a_noisy_client_is_named_and_a_fellow_victim_is_not() {
    let plant = sometimes(0.02, |it| (it.flood, it.disk) = (30, it.disk + 30 * MS));
    check(&[SLOW_DISK, "neighbours greedy", "neighbours write"], plant);
}

#[test]
fn many_slight_delays_do_not_hide_a_noisy_client() {
    check(&[SLOW_DISK, "neighbours greedy", "neighbours write"], |it, random| match random.f64() {
        ..0.006 => (it.flood, it.disk) = (100, 100 * MS),
        ..0.04 => it.disk += 8 * MS,
        _ => {}
    });
}

#[test]
fn a_busy_client_that_slows_nobody_is_not_blamed() {
    check(&[SLOW_DISK], |it, random| {
        it.flood = if random.f64() < 0.05 { 20 } else { 0 };
        it.disk += if random.f64() < 0.02 { 30 * MS } else { 0 };
    });
}

#[test]
fn a_slow_minute_is_found_in_full_and_thinned_logs() {
    for seed in SEEDS {
        let log = planted(seed, |it, _| it.disk += u64::from(it.at / MINUTE == 4) * 30 * MS);
        for log in [thin(&log, "20ms", 0), log] {
            let report = json(&["why", "read"], log);
            assert_eq!(findings(&report), [SLOW_DISK, "periods found"], "{report:#}");
            for (end, minute) in [("from_unix_ns", 4), ("until_unix_ns", 5)] {
                let found = report["periods"][0][end].as_u64().unwrap();
                assert!(found.abs_diff(EPOCH_NS + minute * MINUTE) < 6_000 * MS, "{report:#}");
            }
        }
    }
}

#[test]
fn with_nothing_planted_nothing_stands_out() {
    for seed in 0..6 {
        let report = json(&["why", "read"], planted(seed, |_, _| {}));
        assert_eq!(findings(&report), [""; 0], "seed {seed}");
        assert!(report["findings"][0].as_str().unwrap().starts_with("Nothing stands out"));
    }
    let constant =
        |it: &mut Request, _: &mut Rng| (it.wait, it.own, it.disk, it.send) = (0, MS, MS, MS);
    assert!(text(&["why", "read"], planted(0, constant)).starts_with("Nothing stands out"));
}

#[test]
fn one_hang_is_a_finding_and_one_hiccup_is_not() {
    let once = |extra| {
        planted(0, move |it, _| {
            (it.wait, it.own, it.send) = (0, MS, MS);
            it.disk = MS + u64::from(it.at == 10 * MINUTE) * extra;
        })
    };
    assert_eq!(findings(&json(&["why", "read"], once(7_000 * MS))), [SLOW_DISK]);
    let said = text(&["why", "read"], once(7 * MS));
    assert!(said.starts_with("Nothing stands out") && said.contains(" 1 of 1,500"), "{said}");
}

#[test]
fn a_thinned_log_gives_the_cause_and_says_what_it_lacks() {
    let log = planted(1, sometimes(0.2, |it| it.disk += u64::from(it.client == 3) * 30 * MS));
    let report = json(&["why", "read"], thin(&log, "20ms", 0));
    assert_eq!(findings(&report), [SLOW_DISK, "labels c3"]);
    assert_eq!(report["count"], 1_500);
    let usual_ns = report["rows"][0]["usual_ns"].as_u64().unwrap();
    assert!((95 * US..115 * US).contains(&usual_ns), "{usual_ns}");
    let answer = text(&["why", "read"], thin(&log, "1s", 0));
    assert!(answer.contains("no trees to show why") && answer.contains("thinned"), "{answer}");
}

#[test]
fn parallel_and_remote_children_count_once() {
    let (mut client, mut server) = (Log::of_run(1), Log::of_run(2));
    for number in 0..200 {
        let (at, slow) = (number * 100 * MS, u64::from(number % 20 == 0) * 50 * MS);
        client.span("call", at..at + 2 * MS + slow, "link=1", |_| {});
        let parent = format!("parent={:016x}:{}", 1, number + 1);
        server.thread = 7;
        server.leaf("replica", at + 2..at + MS / 2 + slow / 2, &parent);
        server.thread = 8;
        server.leaf("serve", at + 1..at + MS + slow, &parent);
    }
    let report = json(&["why", "call"], client.close() + &server.close());
    assert_eq!(rows(&report, &["cause", "extra_ns"]), ["call;serve 50000000"]);
}

#[test]
fn a_child_class_can_be_asked_about_and_filters_keep_whole_trees() {
    let log = planted(1, sometimes(0.05, |it| it.disk += 30 * MS));
    assert_eq!(findings(&json(&["why", "fetch"], &log)), ["fetch;disk slower_calls"]);
    let args = ["why", "read", "--where", "client=c1", "--transaction", "read", "--format", "csv"];
    let csv = text(&args, &log);
    assert!(csv.starts_with("cause,") && csv.contains("\nread;fetch;disk,slower_calls,"), "{csv}");
    assert_eq!(csv, text(&args, &log));
}

#[test]
fn too_few_samples_get_no_verdict_and_an_unknown_class_gets_near_matches() {
    let answer = text(&["why", "e2e_read"], crate::CLASSIC);
    assert!(answer.starts_with("Too few samples for a verdict: e2e_read has 1 "), "{answer}");
    let ran = report(&["why", "e2e_raed"], crate::CLASSIC);
    assert_eq!(ran.code, 2);
    assert!(ran.stderr.contains("near matches: e2e_read"), "{}", ran.stderr);
}

/// About one in a hundred is slow.
fn reads_of(file: &str) -> String {
    let (mut log, mut random) = (Log::new(), Rng::with_seed(1));
    for number in 0..3_000 {
        let at = number * 1_000 * MS;
        let duration = if random.u32(..100) == 0 { 30 * MS } else { MS };
        log.leaf("read", at..at + duration, &format!(r#"file="{file}""#));
    }
    log.close()
}

#[test]
fn a_label_that_totals_lack_is_no_pattern() {
    let report = json(&["why", "read"], thin_by(&reads_of("a"), without_files(), 0));
    assert_eq!(findings(&report), ["self time self"]);
    assert!(report["findings"].to_string().contains("Totals have no file"), "{report:#}");
}

#[test]
fn a_label_that_totals_lack_is_no_neighbour() {
    // Writes go on all the time, but only those that stall with a read keep their file.
    let (mut log, mut random) = (Log::new(), Rng::with_seed(1));
    for at in (0..3_000).map(|number| number * 2_000 * MS) {
        let duration = if random.u32(..50) == 0 { 30 * MS } else { MS };
        log.thread = 7;
        log.leaf("read", at..at + duration, "");
        log.thread = 8;
        log.leaf("write", at..at + duration, r#"file="journal""#);
    }
    let report = json(&["why", "read"], thin_by(&log.close(), without_files(), 0));
    assert_eq!(findings(&report), ["self time self"]);
}

#[test]
fn a_folded_file_is_no_neighbour_but_a_real_one_is() {
    let flooded = |file: &str| {
        let mut log = Log::new();
        for number in 0..3_000 {
            let (at, is_slow) = (number * 2_000 * MS, number % 50 == 2);
            log.leaf("read", at..at + if is_slow { 30 * MS } else { MS }, "");
            if is_slow {
                log.leaf("read", at + 40 * MS..at + 41 * MS, &format!(r#"file="{file}""#));
            }
        }
        log.close()
    };
    let neighbours = |log: String| json(&["why", "read"], log)["neighbours"].to_string();
    assert!(neighbours(thin(&flooded("docs/another"), "20ms", 0)).contains("docs/another"));
    assert_eq!(neighbours(thin(&flooded("docs/other"), "20ms", 0)), "[]");
}

#[test]
fn a_file_whose_fast_reads_were_folded_is_no_pattern() {
    let log = reads_of("docs/a");
    let fold = |line: &str| match line.starts_with("totals") {
        true => line.replace("docs/a", "docs/other") + "\n",
        false => line.to_owned() + "\n",
    };
    let folded: String = thin(&log, "20ms", 0).lines().map(fold).collect();
    assert_eq!(findings(&json(&["why", "read"], folded)), ["self time self"]);
}

#[test]
fn a_burst_within_a_long_interval_is_no_slow_period() {
    let mut log = Log::new();
    let burst = (0..5_000).map(|number| number * 4 * MS);
    for (number, at) in burst.chain((1..5).map(|minute| minute * MINUTE)).enumerate() {
        log.thread = 7 + number as u32 % 10;
        log.leaf("read", at..at + if number % 50 == 0 { 30 * MS } else { MS }, "");
    }
    let report = json(&["why", "read"], thin_by(&log.close(), every(5 * MINUTE), 0));
    assert_eq!(findings(&report), ["self time self"]);
    assert!(report["findings"].to_string().contains("busy within 5 min."), "{report:#}");
}

#[test]
fn a_slow_minute_is_found_within_its_interval() {
    let log = planted(0, |it, _| it.disk += u64::from(it.at / MINUTE == 4) * 30 * MS);
    let report = json(&["why", "read"], thin_by(&log, every(2 * MINUTE), 0));
    assert_eq!(findings(&report), [SLOW_DISK, "periods found"]);
    let mut other = Log::of_run(2);
    other.leaf("write", 0..MS, "");
    let beside = log + &thin_by(&other.close(), every(2 * MINUTE), 0);
    assert!(text(&["why", "read"], beside).contains("who was busy within 2 min."));
}
