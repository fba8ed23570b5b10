//! What goes wrong: an unready machine, killed runs, lost events and a stalled server.

use std::sync::LazyLock;

use crate::guest::{Guest, column};

pub static GUEST: LazyLock<Guest> = LazyLock::new(|| Guest::run("trouble", 1));

const SECOND_NS: u64 = 1_000_000_000;

#[test]
#[ignore = "needs QEMU and apt"]
fn an_unready_machine_gets_the_remedy() {
    for (case, remedy) in [
        ("no-tracefs", "mount -t tracefs tracefs /sys/kernel/tracing"),
        ("no-module", "modprobe -a nfs nfsd"),
        ("no-root", "sudo"),
        ("next", "cannot run no-such-program"),
    ] {
        let message = GUEST.text(&format!("{case}.err"));
        assert!(message.contains(remedy), "{case}: {message}");
        assert_eq!(GUEST.words(&format!("{case}.status")), ["2"], "{case}");
    }
    assert!(!GUEST.has("refused.log"));
}

#[test]
#[ignore = "needs QEMU and apt"]
fn probes_needs_no_root() {
    let listing = GUEST.text("probes.txt");
    let row = |old| listing.lines().find(|line| line.split(' ').next() == Some(old)).unwrap();
    assert!(row("nfs.fop.aio_read").ends_with("needs modprobe nfs"), "{listing}");
    assert!(row("sys_sync").ends_with("yes, for chosen processes"), "{listing}");
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_start_clears_a_killed_run_and_spares_a_live_one() {
    let pids = GUEST.words("pids.txt");
    let [live, killed] = [0, 1].map(|index| format!("arm_nfstrace_{}", pids[index]));
    assert!(GUEST.words("killed.groups").contains(&killed));
    assert!(GUEST.words("killed.instances").contains(&format!("{killed}_processes")));
    assert!(GUEST.text("next.err").contains(&killed));
    for left in ["next.groups", "next.instances"] {
        assert_eq!(GUEST.words(left), [&live, "theirs"]);
    }
    assert_eq!(GUEST.table("tree live.log").cell("nfsd.v3.read;nfsd.dispatch", "count"), 10);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_signal_removes_our_probes_and_no_one_elses() {
    for moment in ["interrupted", "terminated"] {
        for kind in ["groups", "instances"] {
            assert_eq!(GUEST.words(&format!("{moment}.{kind}")), ["theirs"], "{moment} {kind}");
        }
    }
    GUEST.log("live.log").assert_complete(1);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_running_process_is_chosen_by_its_id() {
    let (summary, shell) =
        (GUEST.table("summary shell.log --by process"), GUEST.words("shell.pid"));
    assert!(column(&summary, "process").iter().all(|&it| it == shell[0]), "{summary:#?}");
    assert_eq!(["syscall.openat", "nfs.v3.create"].map(|it| summary.cell(it, "count")), [1, 1]);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn an_overflow_is_counted_and_pairs_nothing_wrongly() {
    let summary = GUEST.table("summary loss.log");
    let reads = summary.cell("nfs.v3.read", "count");
    assert!((10..160).contains(&reads), "{reads} of 160 reads");
    assert!(summary.lost() > 0);
    assert!(GUEST.text("loss.err").contains("--buffer-kib"));
    // A read's size comes just after its end, and the gap may begin between the two.
    let bytes = summary.cell("nfs.v3.read", "bytes");
    assert!([reads - 1, reads].map(|reads| 4096 * reads).contains(&bytes), "{bytes} in {reads}");
    assert_eq!(summary.sum("unfinished"), 0);
    let tree = GUEST.table("tree loss.log --transaction nfsd.dispatch");
    for path in column(&tree, "path") {
        assert!(path.matches("nfsd.").count() <= 2, "{path}");
    }
    assert!(tree.cell("nfs.v3.read;nfsd.v3.read;nfsd.dispatch", "count") <= reads);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn why_names_the_stalled_server() {
    let why = GUEST.table("why syscall.read stall.log");
    let cause = column(&why, "cause")[0];
    assert!(cause.contains("nfs.v3.read;nfsd.v3.read"), "{why:#?}");
    assert!(GUEST.table("summary stall.log").cell("syscall.read", "max_ns") > SECOND_NS);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_slow_rpc_switches_the_deeper_layers_on_for_a_while() {
    let tree = GUEST.table("tree deepen.log");
    // 20 before the slow one, 5 while the layers are on, and 20 after. They may come on in time
    // for the end of the slow one too.
    assert_eq!(tree.cell("nfs.v3.read", "count"), 46);
    let deep = tree.cell("nfs.v3.read;nfsd.v3.read;nfsd.dispatch", "count");
    assert!((5..=6).contains(&deep), "{deep}");
    let log = GUEST.log("deepen.log");
    assert_eq!(log.lost(), 0);
    assert!(log.only_run().thinned && log.count("nfs.v3.read") < 10);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn tracepoints_alone_show_a_stale_handle_and_a_callbacks_end() {
    let summary = GUEST.table("summary live.log");
    assert_eq!(summary.cell("nfsd.v3.getattr", "failed"), 1);
    assert!(summary.cell("nfsd.nfsv4_callback.v1.compound", "count") > 0);
    assert!(!GUEST.text("live.log").contains(" user="));
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_server_that_refuses_its_client_does_not_pass_for_a_quiet_one() {
    let words = "summary refusals.log --transaction nfsd.refused --by client,error";
    assert_eq!(GUEST.rows(words, "client error"), ["127.0.0.1|AUTH_BADCRED"]);
    let refused = GUEST.table(words);
    assert_eq!(refused.sum("failed"), refused.sum("count"));
}

#[test]
#[ignore = "needs QEMU and apt"]
fn the_log_says_what_the_recording_could_not_see() {
    let blind = |log| {
        let text = GUEST.text(log);
        Vec::from_iter(text.lines().filter(|it| it.starts_with("blind ")).map(String::from))
    };
    let says = |log, what| blind(log).iter().any(|line| line.contains(what));
    assert!(says("late.log", "the NFS server, whose module was loaded after"));
    assert!(says("live.log", "refuses") && !says("refusals.log", "refuses"));
    assert!(!says("refusals.log", "module"));
}
