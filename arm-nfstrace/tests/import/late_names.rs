//! RPCs and v4 operations that the kernel names only after their start was due in the log.

use std::fs::File;
use std::io;

use arm_nfstrace::event::Event;
use arm_nfstrace::text::{self, Survey};
use arm_tests::Scratch;

use crate::{import, pairing, rows, trace};

const COMMIT: &str = "
    0 cp-7 0 sys_fsync(fd: 3)
    1 cp-7 0 rpc_task_begin: task:1@3
    1000000 kworker-9 0 rpc_request: task:1@3 nfsv4 COMMIT (async)
    1000001 kworker-9 0 xprt_transmit: task:1@3 xid=0x5 status=0
    1000002 nfsd-20 1 svc_process: addr=10.0.0.1:700 xid=0x5 service=nfsd vers=4 proc=COMPOUND
    1000003 nfsd-20 1 nfsd_compound: xid=0x5
    1000004 nfsd-20 1 nfsd_file_do_acquire_in: (0)
    1000005 nfsd-20 1 nfsd_open_verified_in: (0)
    1000007 nfsd-20 1 nfsd_open_verified_out: (0)
    1000009 nfsd-20 1 nfsd_file_do_acquire_out: (0) ret=0x0
    1000010 nfsd-20 1 nfsd_commit_in: (0)
    2999990 nfsd-20 1 nfsd_commit_out: (0) ret=0x0
    2999991 nfsd-20 1 nfsd_file_put_in: (0)
    2999994 nfsd-20 1 nfsd_file_put_out: (0)
    3000001 nfsd-20 1 nfsd_compound_status: op=1/1 OP_COMMIT status=0
    3000002 nfsd-20 1 svc_stats_latency: xid=0x5
    3000003 kworker-9 0 rpc_task_end: task:1@3 status=0
    3000003 kworker-9 0 rpc_stats_latency: task:1@3 xid=0x5 nfsv4 COMMIT backlog=2
    3000004 cp-7 0 sys_fsync -> 0x0";

/// Pairs `text` as `record` would, with a tick every 50 ms. Gives whether anything was slow.
fn live(text: &str, slow: Option<&str>) -> (Scratch, bool) {
    let scratch = Scratch::default();
    let mut pairing = pairing(slow, File::create(scratch.path("arm.log")).unwrap());
    let mut ticks = (0..).step_by(50_000_000).peekable();
    let take = |event: &Event<'_>| {
        while let Some(tick_ns) = ticks.next_if(|&tick_ns| tick_ns < event.time_ns) {
            pairing.tick(tick_ns)?;
        }
        pairing.push(event)
    };
    let survey = Survey::of(text.as_bytes(), io::sink()).unwrap();
    text::read(text.as_bytes(), &survey, take, |_, fault| panic!("{fault}")).unwrap();
    let was_slow = pairing.take_slow();
    assert!(!pairing.take_slow());
    pairing.finish().unwrap();
    (scratch, was_slow)
}

fn tree(log: &Scratch) -> Vec<String> {
    rows(log, &["tree"], "path count total_ns self_ns")
}

#[test]
fn a_live_recording_gives_the_same_tree_thinned_or_not() {
    let text = trace(COMMIT);
    let whole = tree(&import(&text, &[]));
    let operation = "syscall.fsync;nfs.v4.commit;nfsd.v4.compound;nfsd.op.commit";
    assert!(whole.contains(&format!("{operation};nfsd.open 1 5000 3000")), "{whole:#?}");
    assert_eq!(whole.len(), 8);
    for (slow, is_slow) in
        [(None, false), (Some("100ms"), true), (Some("nfsd.commit=1s"), true), (Some("1h"), false)]
    {
        let (log, was_slow) = live(&text, slow);
        assert_eq!((&tree(&log), was_slow), (&whole, is_slow), "{slow:?}");
    }
}

#[test]
fn a_thinned_import_of_a_busy_server_gives_the_same_tree() {
    // More records than are held back.
    let others = "2000000 ls-8 0 nfs_readdir_in: (0)\n2000000 ls-8 0 nfs_readdir_out: (0) ret=0\n";
    let text = trace(&COMMIT.replace("2999990", &(others.repeat(17_000) + "2999990")));
    assert_eq!(tree(&import(&text, &["--slow", "100ms"])), tree(&import(&text, &[])));
}

#[test]
fn an_operation_that_never_ends_shows_the_call_that_hangs() {
    let (hanging, _) = COMMIT.split_once("2999990").unwrap();
    let text = trace(&format!("{hanging} 9000000 ls-8 0 sys_fsync -> 0x0"));
    for slow in [None, Some("100ms")] {
        let view = ["summary", "--transaction", "nfsd.*"];
        assert_eq!(
            rows(&live(&text, slow).0, &view, "transaction count unfinished"),
            [
                "nfsd.commit 0 1",
                "nfsd.op.unknown 0 1",
                "nfsd.open 1 0",
                "nfsd.open_verified 1 0",
                "nfsd.v4.compound 0 1"
            ]
        );
    }
}
