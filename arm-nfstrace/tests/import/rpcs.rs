//! What the samples lack: restarts, retransmissions and late links.

use crate::{import, rows, trace};

#[test]
fn a_restart_is_another_rpc_and_a_retransmission_is_not() {
    let script = "
        0 cp-7 0 nfs3_proc_getattr_in: (0)
        10 cp-7 0 rpc_task_begin: task:1@3
        11 cp-7 0 rpc_request: task:1@3 nfsv3 GETATTR (sync)
        12 cp-7 0 xprt_transmit: task:1@3 xid=0x1 status=0
        20 cp-7 0 rpc_task_end: task:1@3 status=-528
        20 cp-7 0 rpc_stats_latency: task:1@3 xid=0x1 nfsv3 GETATTR backlog=2
        50 cp-7 1 rpc_request: task:1@3 nfsv3 GETATTR (sync)
        51 cp-7 1 xprt_transmit: task:1@3 xid=0x2 status=0
        60 cp-7 1 xprt_retransmit: task:1@3 xid=0x2
        61 cp-7 1 xprt_transmit: task:1@3 xid=0x2 status=0
        70 cp-7 1 rpc_task_end: task:1@3 status=0
        70 cp-7 1 rpc_stats_latency: task:1@3 xid=0x2 nfsv3 GETATTR backlog=41
        80 cp-7 1 nfs3_proc_getattr_out: (0) ret=0";
    let log = import(&trace(script), &[]);
    let view = ["summary", "--transaction", "nfs.v3.*", "--by", "error,command"];
    assert_eq!(
        rows(&log, &view, "error command failed total_ns retransmits"),
        ["- cp 0 50000 1", "EJUKEBOX cp 1 10000 -"]
    );
    assert_eq!(log.summary().cell("nfs.proc.getattr", "self_ns"), 20_000);
}

#[test]
fn a_task_without_a_slot_is_not_counted_as_an_rpc() {
    let script = "
        10 cp-7 0 rpc_task_begin: task:1@3
        11 cp-7 0 rpc_task_end: task:1@3 status=0
        20 cp-7 0 rpc_task_begin: task:2@3
        21 cp-7 0 rpc_request: task:2@3 nfsv4 OPEN (sync)
        25 cp-7 0 rpc_task_end: task:2@3 status=-512";
    let log = import(&trace(script), &[]);
    let view = ["summary", "--by", "subop,error"];
    assert_eq!(
        rows(&log, &view, "transaction subop error count aborted total_ns"),
        ["nfs.unsent open ERESTARTSYS 1 1 5000"]
    );
}

#[test]
fn a_request_that_overtakes_its_transmit_and_is_deferred_hangs_under_its_rpc() {
    let script = "
        0 cp-7 0 nfs_readahead_in: (0)
        1 cp-7 0 rpc_task_begin: task:1@3
        2 cp-7 0 nfs_readahead_out: (0)
        3 kworker-9 0 rpc_request: task:1@3 nfsv3 READ (async)
        4 nfsd-20 1 svc_process: addr=[::1]:700 xid=0x5 service=nfsd vers=3 proc=READ
        5 kworker-9 0 xprt_transmit: task:1@3 xid=0x5 status=0
        6 nfsd-20 1 svc_defer: xid=0x5 client=[::1]:700
        7 nfsd-20 1 svc_drop: xid=0x5
        26 nfsd-21 1 svc_process: addr=[::1]:700 xid=0x5 service=nfsd vers=3 proc=READ
        30 nfsd-21 1 svc_stats_latency: xid=0x5
        41 kworker-9 0 rpc_task_end: task:1@3 status=9
        41 kworker-9 0 rpc_stats_latency: task:1@3 xid=0x5 nfsv3 READ backlog=2
        42 kworker-9 0 nfs_readpage_done: error=9 res=9";
    let log = import(&trace(script), &[]);
    assert_eq!(
        rows(&log, &["tree"], "path count self_ns"),
        [
            "nfs.aop.readahead 1 1000",
            "nfs.aop.readahead;nfs.v3.read 1 33000",
            "nfs.aop.readahead;nfs.v3.read;nfsd.v3.read 2 7000"
        ]
    );
    let view = ["summary", "--transaction", "nfsd.*", "--by", "client,error"];
    assert_eq!(
        rows(&log, &view, "client error aborted wait_ns"),
        ["::1 - 0 20000", "::1 deferred 1 -"]
    );
}

#[test]
fn a_task_that_finds_nothing_to_do_leaves_nothing_open() {
    let script = "
        0 cp-7 0 nfs4_atomic_open_in: (0)
        1 cp-7 0 rpc_task_begin: task:1@3
        2 kworker-9 0 rpc_task_complete: task:1@ffffffff status=0
        3 cp-7 0 nfs4_atomic_open_out: (0) ret=0";
    let log = import(&trace(script), &[]);
    assert_eq!(rows(&log, &["summary"], "transaction unfinished"), ["nfs.proc.atomic_open 0"]);
}

#[test]
fn a_waiting_task_outlives_another_clients_task_of_its_number() {
    let script = "
        0 cp-7 0 rpc_task_begin: task:1@3
        1 kworker-9 0 rpc_task_complete: task:1@ffffffff status=0
        8 kworker-9 0 rpc_task_end: task:1@3 status=0
        9 kworker-9 0 rpc_stats_latency: task:1@3 xid=0x1 nfsv4 OPEN backlog=1";
    let log = import(&trace(script), &[]);
    assert_eq!(rows(&log, &["summary"], "transaction count total_ns"), ["nfs.v4.open 1 9000"]);
}

#[test]
fn a_callback_ends_where_the_task_for_its_reply_begins() {
    let script = "
        0 callback-5 0 svc_process: addr=10.0.0.1:2049 xid=0x1 service=NFSv4 callback vers=1 proc=COMPOUND
        4 callback-5 0 rpc_task_begin: task:0@ffffffff
        5 callback-5 0 rpc_task_end: task:0@ffffffff status=0";
    let log = import(&trace(script), &[]);
    assert_eq!(
        rows(&log, &["summary"], "transaction total_ns unfinished"),
        ["nfsd.nfsv4_callback.v1.compound 4000 0"]
    );
}
