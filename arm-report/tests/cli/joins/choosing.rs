//! What is joined, and what is not.

use super::*;

/// The values of `keys` and the count for the requests that are joined, and the notes.
fn joined(keys: &str, hosts: &[&Host]) -> (Vec<String>, String) {
    let tree = json(&["tree", "--transaction=nfsd.*", "--by", keys], hosts);
    let columns = Vec::from_iter(["path"].into_iter().chain(keys.split(',')).chain(["count"]));
    let below_rpcs = |row: String| {
        let (path, rest) = row.split_once(' ')?;
        path.contains(";nfsd.").then(|| rest.to_owned())
    };
    let mut found = Vec::from_iter(rows(&tree, &columns).into_iter().filter_map(below_rpcs));
    found.sort();
    (found, tree["notes"].to_string())
}

#[track_caller]
fn assert_joined(keys: &str, hosts: &[&Host], expected: &[&str], note: &str) {
    let (found, notes) = joined(keys, hosts);
    assert_eq!(found, expected, "{notes}");
    assert!(if note.is_empty() { notes == "[]" } else { notes.contains(note) }, "{notes}");
}

/// Three calls, by which the two come to know each other.
fn acquaint(client: &mut Host, server: &mut Host, address: &str, first_xid: u64) {
    for (xid, ms) in (first_xid..).zip([0, 20, 40]) {
        client.call("nfs.v3.read", ms..ms + 10, xid, &format!("command=\"{address}\""));
        server.request(ms + 1..ms + 9, xid, address);
    }
}

#[test]
fn clocks_may_be_ten_seconds_apart_either_way_and_no_more() {
    for (lead_ms, is_joined) in [(-9900, true), (0, true), (9900, true), (10_100, false)] {
        let (mut client, mut server) = (Host::new(1, 0), Host::new(2, lead_ms));
        for xid in 0..300 {
            client.rpc(xid * 100..xid * 100 + 10, xid);
            server.request(xid * 100 + 1..xid * 100 + 9, xid, "a");
        }
        match is_joined {
            true => assert_joined("client", &[&client, &server], &["a 300"], ""),
            false => assert_joined("client", &[&client, &server], &[], "clocks within 10 s"),
        }
    }
}

#[test]
fn a_request_that_just_outlasts_its_rpc_is_not_given_to_another_client() {
    let (mut own, mut other, mut server) = (Host::new(1, 0), Host::new(2, 0), Host::new(3, 0));
    own.rpc(500..510, 7);
    other.rpc(490..530, 7);
    server.request(500..511, 7, "own");
    assert!(joined("client", &[&own, &other, &server]).0.is_empty());
}

#[test]
fn two_clients_with_one_xid_are_told_apart_only_once_they_are_known() {
    for is_known in [false, true] {
        let (mut a, mut b, mut server) = (Host::new(1, 0), Host::new(2, -2000), Host::new(3, 3000));
        if is_known {
            acquaint(&mut a, &mut server, "a", 100);
            acquaint(&mut b, &mut server, "b", 200);
        }
        for (client, address) in [(&mut a, "a"), (&mut b, "b")] {
            client.call("nfs.v3.read", 500..510, 7, &format!("command=\"{address}\""));
            server.request(501..509, 7, address);
        }
        let (expected, note) = match is_known {
            true => (&["a a 4", "b b 4"][..], ""),
            false => {
                (&[][..], "2 requests not put under an RPC of another log, as the xid is ambiguous")
            }
        };
        assert_joined("command,client", &[&a, &b, &server], expected, note);
    }
}

#[test]
fn a_client_with_no_log_gets_no_other_clients_rpc() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    client.rpc(0..10, 7);
    server.request(1..9, 7, "a");
    server.request(1..9, 7, "b");
    assert_joined("client", &[&client, &server], &[], "2 requests not put");

    // Thinning has left out the request of the known client.
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    acquaint(&mut client, &mut server, "a", 100);
    client.rpc(500..510, 7);
    server.request(501..509, 7, "b");
    client.rpc(600..610, 8);
    server.request(2601..2609, 8, "a");
    assert_joined("client", &[&client, &server], &["a 3"], "2 requests not put");
}

#[test]
fn a_second_address_is_believed_after_three_calls() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    acquaint(&mut client, &mut server, "a", 100);
    for xid in 1..=5 {
        client.rpc(xid * 100..xid * 100 + 10, xid);
        server.request(xid * 100 + 1..xid * 100 + 9, xid, "b");
    }
    assert_joined("client", &[&client, &server], &["a 3", "b 2"], "3 requests not put");
}

#[test]
fn a_request_must_fit_its_rpc_in_length_version_and_procedure() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    let calls = [
        ("nfs.v3.read", "nfsd.v3.read", "", 50),
        ("nfs.v3.read", "nfsd.v3.write", "", 9),
        ("nfs.v3.read", "nfsd.v4.compound", "", 9),
        ("nfs.v4.read", "nfsd.v4.compound", r#"subop="write""#, 9),
        ("nfs.v4.open_noattr", "nfsd.v4.compound", r#"subop="open""#, 9),
    ];
    for (xid, (rpc, request, attrs, end_ms)) in (1..).zip(calls) {
        client.call(rpc, xid * 100..xid * 100 + 10, xid, "");
        server.call(request, xid * 100 + 1..xid * 100 + end_ms, xid, attrs);
    }
    let note = "1 request not put under the RPC with the same xid, which is too short";
    assert_joined("xid", &[&client, &server], &["0x00000005 1"], note);
}

#[test]
fn a_long_rpc_gets_each_request_that_it_was_sent_as() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, -3000));
    let rpc =
        client.log.start("nfs.v3.read", client.ns(0..0).start, r#"parent=none xid="0x00000007""#);
    server.request(1..9, 7, "a");
    // Other calls go on meanwhile, so that time passes for the reader too.
    for ms in (1..60).map(|second| second * 1000) {
        client.rpc(ms..ms + 10, ms);
        server.request(ms + 1..ms + 9, ms, "a");
    }
    server.request(60_001..60_009, 7, "a");
    client.log.stop(rpc, client.ns(0..60_010).end);
    assert_joined("client", &[&client, &server], &["a 61"], "");
}

#[test]
fn an_rpc_that_never_stops_still_casts_doubt() {
    let (mut a, mut b, mut server) = (Host::new(1, 0), Host::new(2, 0), Host::new(3, 3000));
    a.log.start("nfs.v3.read", a.ns(0..0).start, r#"parent=none xid="0x00000007""#);
    b.rpc(0..10, 7);
    server.request(1..9, 7, "a");
    assert_joined("client", &[&a, &b, &server], &[], "1 request not put");
}

#[test]
fn an_xid_that_every_call_has_joins_nothing_and_loses_nothing() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    for ms in (0..100).map(|call| call * 20) {
        client.rpc(ms..ms + 10, 0);
        server.request(ms + 1..ms + 9, 0, "a");
    }
    assert_joined("client", &[&client, &server], &[], "100 requests not put");
    assert_eq!(rows(&json(&["summary"], &[&client, &server]), &["count"]), ["100"; 3]);
}

#[test]
fn an_rpc_that_has_its_request_in_its_own_log_takes_no_other() {
    let (mut both, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    let xid = r#"xid="0x00000007""#;
    let request_ns = both.ns(1..9);
    both.log.span("nfs.v3.read", both.ns(0..10), xid, |log| {
        log.leaf("nfsd.v3.read", request_ns, &format!("parent=1 {xid}"));
    });
    server.request(1..9, 7, "a");
    assert_joined("host", &[&both, &server], &["host1 1"], "");
}

#[test]
fn long_logs_that_were_put_end_to_end_get_a_note() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 0));
    for ms in (0..500).map(|call| call * 100) {
        client.rpc(ms..ms + 10, ms);
        server.request(ms + 1..ms + 9, ms, "a");
    }
    let tree = json_of(&["tree"], &[client.text() + &server.text()]);
    assert!(tree["notes"].to_string().contains("separate files"), "{tree}");
}

#[test]
fn a_compound_as_ganesha_writes_it_brings_its_children_and_its_second_try() {
    let (mut client, mut server) = (Host::new(1, 0), Host::new(2, 3000));
    client.call("nfs.v4.readdir", 0..100, 0x0a25_8ac4, "");
    let labels = r#"parent=none backdated=yes client="a" subop="readdir" xid="0x0a258ac4""#;
    let [whole, repeat, pass, send] = [5..90, 30..30, 10..60, 70..91].map(|ms| server.ns(ms));
    let log = &mut server.log;
    let request = log.start("nfsd.v4.compound", whole.start, &format!("{labels} wait_ns=900"));
    log.leaf("nfsd.v4.compound", repeat, labels);
    let child = format!("parent={request} backdated=yes");
    log.leaf("disk_list", pass, &child);
    let send_wait = log.start("send_wait", send.start, &child);
    log.stop(request, whole.end);
    log.stop(send_wait, send.end);
    let expected = [
        "nfs.v4.readdir 1",
        "nfs.v4.readdir;nfsd.v4.compound 2",
        "nfs.v4.readdir;nfsd.v4.compound;disk_list 1",
        "nfs.v4.readdir;nfsd.v4.compound;send_wait 1",
    ];
    assert_eq!(rows(&json(&["tree"], &[&client, &server]), &["path", "count"]), expected);
}
