//! Joined trees in `slowest` and `why`.

use arm_log::thin::Rules;
use arm_tests::{Thinning, slow};

use super::*;

/// 400 calls of 2 ms on the way and 4 ms in the server. Every 40th takes so much longer in each.
fn calls(way_ms: u64, server_ms: u64) -> [Host; 2] {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    for xid in 0..400 {
        let (ms, is_slow) = (xid * 500, u64::from(xid % 40 == 39));
        let end_ms = ms + 5 + is_slow * server_ms;
        server.request(ms + 1..end_ms, xid, "10.0.0.7");
        client.rpc(ms..end_ms + 1 + is_slow * way_ms, xid);
    }
    [client, server]
}

fn causes(logs: &[String]) -> Vec<String> {
    let why = json_of(&["why", "nfs.v3.read"], logs);
    let columns = ["cause", "kind", "where", "slow_ns", "usual_ns"];
    rows(&why, &columns).iter().map(|row| row.replace("000000", "ms")).collect()
}

#[test]
fn a_request_is_drawn_inside_its_rpc_with_its_wait_and_its_threads_states() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, -3000));
    client.rpc(0..100, 7);
    server.call("nfsd.v3.read", 70..90, 7, "wait_ns=60000000");
    let Range { start, end } = server.ns(75..85);
    server.log.record("state", end, &format!("lock {:016x} 1 {start} {}", 2, end - start));
    let slowest = json(&["slowest"], &[&client, &server]);
    let expected = ["good 0 100000000", "good 70000000 20000000", "state 75000000 null"];
    assert_eq!(rows(&slowest, &["status", "offset_ns", "self_ns"]), expected);
}

#[test]
fn earlier_calls_show_that_it_was_the_reply_that_was_late() {
    let [client, server] = calls(200, 0);
    let slowest = json(&["slowest", "-n1"], &[&client, &server]);
    // The request began at 1 ms. The rest is half of what the clocks may have drifted since the
    // call before.
    assert_eq!(rows(&slowest, &["depth", "offset_ns"]), ["0 0", "1 1125000", "2 3125000"]);
}

#[test]
fn a_window_that_holds_only_the_rpc_shows_its_request_too() {
    let [client, server] = calls(200, 0);
    let window = ["--since=2026-12-25T09:00:19.4Z", "--until=2026-12-25T09:00:19.6Z"];
    let slowest = json(&[&["slowest", "-n1"], &window[..]].concat(), &[&client, &server]);
    assert_eq!(rows(&slowest, &["transaction"]), ["nfs.v3.read", "nfsd.v3.read", "disk_read"]);
}

#[test]
fn what_is_left_of_an_rpc_is_the_networks() {
    let logs = calls(200, 0).map(|host| host.text());
    assert_eq!(causes(&logs), ["self time network 10.0.0.7 202ms 2ms"]);
    let findings = json_of(&["why", "nfs.v3.read"], &logs)["findings"].to_string();
    assert!(findings.contains("on the way between 10.0.0.7 and the server"), "{findings}");
    assert!(!findings.contains("arm-watch"), "{findings}");
}

#[test]
fn thinned_logs_give_the_causes_of_full_ones() {
    let thinned = |log: &String| {
        let mut thinning = Thinning::new(Rules { kept_only: vec![b"xid"], ..slow("50ms") });
        log.lines().for_each(|line| thinning.push(line));
        String::from_utf8(thinning.log).unwrap()
    };
    let [client, server] = calls(100, 120).map(|host| host.text());
    let expected = [
        "self time network 10.0.0.7 102ms 2ms",
        "nfs.v3.read;nfsd.v3.read slower_calls null 62ms 2ms",
        "nfs.v3.read;nfsd.v3.read;disk_read slower_calls null 62ms 2ms",
    ];
    assert_eq!(causes(&[thinned(&client), thinned(&server)]), expected);
    assert_eq!(causes(&[client.clone(), thinned(&server)]), expected);
    assert_eq!(causes(&[client, server]), expected);
}
