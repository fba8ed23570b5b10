//! Ordinary work on two CPUs, against the kernel's own counters.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::counters;
use crate::guest::{Guest, column, sum};

pub static GUEST: LazyLock<Guest> = LazyLock::new(|| Guest::run("workload", 2));

const ODD_NAME: &str = "a-b: [c] d";
const MIB: u64 = 1 << 20;

#[test]
#[ignore = "needs QEMU and apt"]
fn rpc_counts_errors_and_bytes_equal_mountstats() {
    let summary = GUEST.table("summary all.log");
    for version in ["v3", "v4"] {
        let prefix = format!("nfs.{version}.");
        let kernel = counters::client(&GUEST, &format!("/mnt/{version}"));
        let expected: BTreeMap<_, _> = (kernel.iter())
            .filter(|(name, counts)| **name == name.to_uppercase() && counts[0] > 0)
            .map(|(name, counts)| (prefix.clone() + &name.to_lowercase(), [counts[0], counts[8]]))
            .collect();
        let recorded: BTreeMap<_, _> = (column(&summary, "transaction").into_iter())
            .filter(|name| name.starts_with(&prefix))
            .map(|name| (name.to_owned(), ["count", "failed"].map(|it| summary.cell(name, it))))
            .collect();
        assert_eq!(recorded, expected);
        assert!(expected[&format!("{prefix}lookup")][1] > 0, "no RPC failed: {expected:?}");

        // Newer kernels read with READ_PLUS.
        let bytes = |name| sum(&summary, "transaction", &format!("{prefix}{name}"), "bytes");
        let moved = ["read", "write"].map(bytes);
        assert_eq!(moved, kernel["bytes"][4..6]);
        assert!(moved.iter().all(|&bytes| bytes >= 2 * MIB), "{moved:?}");
    }
}

#[test]
#[ignore = "needs QEMU and apt"]
fn server_requests_and_bytes_equal_its_counters() {
    let (summary, kernel) = (GUEST.table("summary all.log"), counters::server(&GUEST));
    let mut expected = counters::v3_calls(&GUEST);
    expected.retain(|_, count| *count > 0);
    let recorded: BTreeMap<_, _> = (column(&summary, "transaction").into_iter())
        .filter_map(|name| {
            Some((name.strip_prefix("nfsd.v3.")?.into(), summary.cell(name, "count")))
        })
        .collect();
    assert_eq!(recorded, expected);
    assert_eq!(summary.cell("nfsd.v4.compound", "count"), kernel["proc4"][2]);
    assert_eq!(summary.cell("nfsd.dispatch", "count"), kernel["rpc"][0]);
    let operations: u64 = kernel["proc4ops"][1..].iter().sum();
    assert_eq!(sum(&summary, "transaction", "nfsd.op.", "count"), operations);
    assert_eq!(["nfsd.read", "nfsd.write"].map(|it| summary.cell(it, "bytes")), kernel["io"][..]);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn the_run_is_whole_and_leaves_nothing_behind() {
    GUEST.log("all.log").assert_complete(1);
    assert_eq!(GUEST.words("all.status"), ["7"], "{}", GUEST.text("all.err"));
    assert_eq!(GUEST.text("all.instances") + &GUEST.text("all.groups"), "");
}

#[test]
#[ignore = "needs QEMU and apt"]
fn one_tree_reaches_from_the_system_call_to_the_servers_file_system() {
    let tree = GUEST.table("tree all.log");
    let start = "syscall.mkdir;nfs.iop.mkdir;nfs.proc.mkdir";
    for rest in [
        "nfs.v3.mkdir;nfsd.v3.mkdir;nfsd.dispatch;nfsd.proc.mkdir",
        "nfs.v4.create;nfsd.v4.compound;nfsd.dispatch;nfsd.proc.compound;nfsd.op.create",
    ] {
        assert_eq!(tree.cell(&format!("{start};{rest};nfsd.create"), "count"), 1);
    }
    let paths = column(&tree, "path");
    for part in [";nfs.aop.readahead", ";nfs.v3.read;nfsd.v3.read", ";nfs.aop.write_begin"] {
        assert!(paths.iter().any(|path| path.contains(part)), "no path has {part}");
    }
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_short_lived_process_has_its_name_and_id() {
    let writes = GUEST.table("summary all.log --by command,process --transaction nfs.fop.write");
    let row = writes.rows().iter().find(|row| row["command"] == ODD_NAME).expect("no row");
    assert_eq!(row["bytes"], "text\n".len());
    assert_eq!(row["process"], GUEST.words("all.pid")[0]);
    assert_eq!(sum(&writes, "command", "dd", "bytes"), 4 * MIB);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn only_the_chosen_layers_side_and_process_are_recorded() {
    let summary = GUEST.table("summary chosen.log --by command");
    assert!(column(&summary, "command").iter().all(|&it| it == ODD_NAME), "{summary:#?}");
    let names = column(&summary, "transaction");
    assert!(names.contains(&"syscall.openat") && names.contains(&"nfs.v4.open"), "{names:?}");
    assert!(names.iter().all(|it| it.starts_with("syscall.") || it.starts_with("nfs.v4.")));
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_missing_probe_is_named_and_every_other_is_used() {
    let (listing, messages) = (GUEST.text("probes.txt"), GUEST.text("all.err"));
    let absent = listing.lines().filter(|line| line.ends_with("not in this kernel"));
    let mut absent: Vec<_> =
        absent.map(|line| line.split_whitespace().nth(3).unwrap().trim_end_matches("()")).collect();
    let skipped = messages.lines().filter(|line| line.contains("skipped"));
    let mut skipped: Vec<_> =
        skipped.flat_map(|line| line.rsplit(": ").next().unwrap().split(", ")).collect();
    for names in [&mut absent, &mut skipped] {
        names.sort_unstable();
        names.dedup();
    }
    assert_eq!(skipped, absent);
    // No kernel has both the old and the new function for reading.
    assert!((1..8).contains(&skipped.len()), "{skipped:?}");
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_perl_client_of_the_exporter_gets_the_kernels_counts() {
    let reply = GUEST.words("reply.txt");
    let served: BTreeMap<_, _> = (reply.chunks(4))
        .map(|entry| (entry[0].trim_matches('_').to_owned(), entry[1].parse().unwrap()))
        .collect();
    assert_eq!(served, counters::v3_calls(&GUEST), "{reply:?}");
    assert!(served["read"] > 0);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn the_server_fails_the_v3_requests_that_the_client_sees_fail() {
    let failures = |side: &str| {
        let rows =
            GUEST.rows(&format!("summary all.log --transaction {side}.v3.*"), "transaction failed");
        Vec::from_iter(rows.iter().map(|row| row.replace(side, "")))
    };
    assert_eq!(failures("nfsd"), failures("nfs"));
    let stale = GUEST.rows("summary all.log --where error=NFS3ERR_STALE", "transaction failed");
    assert_eq!(stale, ["nfsd.dispatch|1", "nfsd.proc.getattr|1", "nfsd.v3.getattr|1"]);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_callback_ends_and_its_reply_is_no_rpc() {
    let summary = GUEST.table("summary all.log");
    let calls = sum(&summary, "transaction", "nfs4_cb.", "count");
    assert!(calls > 0);
    assert_eq!(summary.cell("nfsd.nfsv4_callback.v1.compound", "count"), calls);
    assert!(!column(&summary, "transaction").contains(&"nfs.unsent"));
}
