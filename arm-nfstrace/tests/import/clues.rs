//! What a live recording reads from the kernel's structures, given here beside literal events.

use std::fs::{self, File};
use std::io;

use arm_nfstrace::event::{Event, Task};
use arm_nfstrace::pairing::{Clue, Reply};
use arm_nfstrace::text::{self, Survey};
use arm_tests::Scratch;

use crate::{import, pairing, rows, trace};

/// Pairs `script` as a recording would. Each clue follows the event at its microsecond.
fn record(script: &str, slow: Option<&str>, clues: &[(u64, Clue)]) -> Scratch {
    let (scratch, trace) = (Scratch::default(), trace(script));
    let mut pairing = pairing(slow, File::create(scratch.path("arm.log")).unwrap());
    let take = |event: &Event<'_>| {
        pairing.tick(event.time_ns)?;
        pairing.push(event)?;
        for (_, clue) in clues.iter().filter(|it| (10_000_000 + it.0) * 1000 == event.time_ns) {
            pairing.push_clue(event.thread, event.time_ns, clue.clone());
        }
        Ok(())
    };
    let survey = Survey::of(trace.as_bytes(), io::sink()).unwrap();
    text::read(trace.as_bytes(), &survey, take, |_, fault| panic!("{fault}")).unwrap();
    pairing.finish().unwrap();
    scratch
}

/// A reply to the xid 1, from its `reply_stat` on.
fn reply(words: &[u32]) -> Clue {
    let bytes = Vec::from_iter([1, 1].iter().chain(words).flat_map(|word| word.to_be_bytes()));
    Clue::Reply(Reply::parse(&bytes).unwrap())
}

fn request(procedure: &str, inside: &str, end: &str) -> String {
    format!(
        "0 nfsd-5 0 svc_process: addr=10.0.0.1:700 xid=0x1 service=nfsd vers=3 proc={procedure}
        {inside}
        9 nfsd-5 0 {end}: xid=0x1"
    )
}

fn outcome(log: &Scratch) -> Vec<String> {
    // A report refuses a label that the log lacks.
    let has_error = fs::read_to_string(log.path("arm.log")).unwrap().contains(" error=");
    let by = if has_error { "error" } else { "client" };
    rows(log, &["summary", "--transaction", "nfsd.v3.*", "--by", by], "error failed")
}

#[test]
fn the_reply_decides_how_a_v3_request_went() {
    let failed_call = "1 nfsd-5 0 nfsd_lookup_in: (0)
        2 nfsd-5 0 nfsd_lookup_out: (0) ret=0x2000000";
    let good_call = &failed_call.replace("0x2000000", "0x0");
    for (procedure, inside, words, expected) in [
        ("SETATTR", good_call.as_str(), &[0, 0, 0, 0, 10002][..], "NFS3ERR_NOT_SYNC 1"),
        ("LOOKUP", good_call, &[0, 0, 0, 4], "GARBAGE_ARGS 1"),
        ("LOOKUP", good_call, &[1, 1, 5], "AUTH_TOOWEAK 1"),
        ("CREATE", failed_call, &[0, 0, 0, 0, 0], "- 0"),
        // What follows the header of a reply to NULL is left over from an earlier one.
        ("NULL", good_call, &[0, 0, 0, 0, 70], "- 0"),
    ] {
        let script = request(procedure, inside, "svc_stats_latency");
        assert_eq!(outcome(&record(&script, None, &[(2, reply(words))])), [expected]);
    }
}

#[test]
fn the_half_made_reply_to_a_dropped_request_says_nothing() {
    let log = record(&request("READ", "", "svc_drop"), None, &[(0, reply(&[0, 0, 0, 0, 70]))]);
    assert_eq!(outcome(&log), ["dropped 0"]);
}

#[test]
fn a_refused_call_has_the_time_for_which_it_was_deferred() {
    let script = "
        0 nfsd-5 0 svc_xprt_dequeue: server=10.0.0.2:2049 client=10.0.0.1:700
        1 nfsd-5 0 svc_defer: xid=0x1 client=10.0.0.1:700
        2 nfsd-5 0 svc_drop: xid=0x1
        70 nfsd-6 0 svc_xprt_dequeue: server=10.0.0.2:2049 client=10.0.0.1:700
        71 nfsd-6 0 svc_stats_latency: xid=0x1";
    let log = record(script, None, &[(70, reply(&[1, 1, 1]))]);
    assert_eq!(
        rows(&log, &["summary", "--by", "client,error"], "transaction client error wait_ns"),
        ["nfsd.refused 10.0.0.1 AUTH_BADCRED 71000"]
    );
}

#[test]
fn clues_whose_calls_are_never_seen_cost_no_open_transaction() {
    let trace = trace(&request("READ", "", "svc_drop"));
    let mut pairing = pairing(None, io::sink());
    let take = |event: &Event<'_>| {
        for thread in 100..100_200 {
            pairing.push_clue(thread, event.time_ns, Clue::NextSetattr { truncates: true });
        }
        pairing.push(event)
    };
    let survey = Survey::of(trace.as_bytes(), io::sink()).unwrap();
    text::read(trace.as_bytes(), &survey, take, |_, fault| panic!("{fault}")).unwrap();
    let outcome = pairing.finish().unwrap();
    assert_eq!((outcome.transactions, outcome.lost_transactions), (1, 0));
}

#[test]
fn a_saved_trace_shows_a_stale_handle() {
    let stale = "1 nfsd-5 0 nfsd_fh_verify_err: xid=0x1 fh_hash=0x2 type= access= error=70";
    let log = import(&trace(&request("GETATTR", stale, "svc_stats_latency")), &[]);
    assert_eq!(outcome(&log), ["NFS3ERR_STALE 1"]);
}

#[test]
fn a_label_that_comes_after_the_start_was_written_reaches_the_totals() {
    let script = "
        0 nfsd-5 0 svc_process: addr=10.0.0.1:700 xid=0x1 service=nfsd vers=3 proc=READ
        900000 nfsd-5 0 nfsd_read_io_done: len=5
        900001 nfsd-5 0 svc_stats_latency: xid=0x1";
    let clues = [(0, Clue::Sender { uid: 7 }), (900_000, Clue::Export(b"/srv"[..].into()))];
    let log = record(script, Some("1s"), &clues);
    assert_eq!(log.log().count("nfsd.v3.read"), 0);
    assert_eq!(rows(&log, &["summary", "--by", "user,export"], "user export count"), ["7 /srv 1"]);
}

#[test]
fn a_call_has_only_the_labels_that_its_rpcs_agree_on() {
    let script = "
        0 sync-7 0 sys_sync()
        1 sync-7 0 rpc_task_begin: task:1@3
        2 sync-7 0 rpc_task_begin: task:2@4
        3 kworker-9 0 rpc_task_end: task:1@3 status=0
        4 kworker-9 0 rpc_stats_latency: task:1@3 xid=0x1 nfsv3 COMMIT backlog=1
        5 kworker-9 0 rpc_task_end: task:2@4 status=0
        6 kworker-9 0 rpc_stats_latency: task:2@4 xid=0x2 nfsv3 COMMIT backlog=1
        7 sync-7 0 sys_sync -> 0x0";
    let of = |id, client, mount: &str| {
        let (task, mount) = (Task { id, client }, mount.as_bytes().into());
        [(2, Clue::RpcUser { task, uid: 7 }), (2, Clue::RpcMount { task, mount })]
    };
    let log = record(script, None, &[of(1, 3, "/a"), of(2, 4, "/b")].concat());
    assert_eq!(
        rows(&log, &["summary", "--by", "user,mount"], "transaction user mount"),
        ["nfs.v3.commit 7 /a", "nfs.v3.commit 7 /b", "syscall.sync 7 -"]
    );
}
