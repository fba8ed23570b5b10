//! Who did what, to which file of which mount and export. Both boots give these their logs.

use crate::trouble::GUEST as TROUBLE;
use crate::workload::GUEST as WORKLOAD;

const DEEP: &str = ".../2/3/4/5/6/7/deep";

#[track_caller]
fn assert_has(rows: &[String], expected: &str) {
    assert!(rows.iter().any(|row| row == expected), "no {expected} in {rows:#?}");
}

/// What alice's transactions of these classes have for `labels`, and how many there are.
fn alices(classes: &str, labels: &str) -> Vec<String> {
    let words = format!("summary all.log --where user=1000 --transaction {classes} --by {labels}");
    WORKLOAD.rows(&words, &format!("transaction {} count", labels.replace(',', " ")))
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_system_call_has_its_user_mount_and_file() {
    let calls = alices("syscall.*", "mount,file,action");
    for mount in ["/mnt/v3", "/mnt/v4"] {
        for (call, file, action) in [
            ("write", "home/a note", "-"),
            ("ftruncate", "home/a note", "truncate"),
            ("rename", "home/a note", "-"),
            ("unlink", "home/memo", "-"),
            ("openat", DEEP, "-"),
        ] {
            assert_has(&calls, &format!("syscall.{call}|{mount}|{file}|{action}|1"));
        }
    }
}

/// Newer kernels have another function for it, with other parameters.
#[test]
#[ignore = "needs QEMU and apt"]
fn a_mapping_has_its_file() {
    let words = "summary all.log --transaction nfs.fop.mmap --by mount,file";
    assert_eq!(WORKLOAD.rows(words, "mount file count"), ["/mnt/v3|home/lent|1"]);
}

#[test]
#[ignore = "needs QEMU and apt"]
fn every_rpc_has_its_mount_and_user_though_a_worker_sends_it() {
    for version in ["v3", "v4"] {
        let words = format!("summary all.log --by mount,user --transaction nfs.{version}.*");
        // A lease is renewed for the whole client, whenever the kernel sees fit.
        let words = words + " --where transaction!=nfs.v4.sequence";
        let mut rows = WORKLOAD.rows(&words, "mount user");
        rows.dedup();
        assert_eq!(rows, [format!("/mnt/{version}|0"), format!("/mnt/{version}|1000")]);
    }
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_request_has_its_export_and_file_and_tells_a_truncation_from_a_change_of_mode() {
    let v3 = alices("nfsd.v3.*", "export,file,action");
    let v4 = alices("nfsd.v4.*", "subop,export,file,action");
    for (operation, file, action) in [
        ("write", "a note", "-"),
        ("setattr", "a note", "truncate"),
        ("setattr", "a note", "-"),
        ("rename", "a note", "-"),
        ("remove", "memo", "-"),
    ] {
        assert_has(&v3, &format!("nfsd.v3.{operation}|/export/v3|home/{file}|{action}|1"));
        let compound = format!("nfsd.v4.compound|{operation}|/export|v4/home/{file}|{action}|1");
        assert_has(&v4, &compound);
    }
    let listings = "summary all.log --transaction nfsd.v4.* --where subop=readdir --by file";
    assert_eq!(WORKLOAD.rows(listings, "file"), ["v4/d"]);
    let stale = "summary all.log --transaction nfsd.v3.* --where error=NFS3ERR_STALE --by export";
    assert_eq!(WORKLOAD.rows(stale, "export"), ["/export/v3"]);
}

/// In one kernel a request would inherit the client's labels, so this reads its own lines.
#[test]
#[ignore = "needs QEMU and apt"]
fn the_server_has_its_own_labels() {
    let log = WORKLOAD.text("all.log");
    let requests = |labels: &[&str]| {
        let has_all = |line: &&str| labels.iter().all(|label| line.contains(label));
        log.lines().filter(|line| line.contains(" export=")).filter(has_all).count()
    };
    assert_eq!(requests(&["user=\"1000\"", "action=\"truncate\""]), 2);
    assert!(requests(&["user=\"1000\"", "file=\"home/memo\""]) > 0);
    assert_eq!(requests(&[]), requests(&["user=\"0\""]) + requests(&["user=\"1000\""]));
}

#[test]
#[ignore = "needs QEMU and apt"]
fn no_name_is_logged_unless_names_are_asked_for() {
    for log in [WORKLOAD.text("chosen.log"), TROUBLE.text("stall.log")] {
        assert!(log.contains(" mount=") && !log.contains(" file="));
    }
}

#[test]
#[ignore = "needs QEMU and apt"]
fn totals_keep_the_labels_and_only_a_slow_tree_has_a_name() {
    let words = "summary deepen.log --transaction nfsd.v3.read --by user,mount,export,file";
    assert_eq!(
        TROUBLE.rows(words, "user mount export file count"),
        ["0|/mnt/v3|/export/v3|-|45", "0|/mnt/v3|/export/v3|page|1"]
    );
    let log = TROUBLE.text("deepen.log");
    assert!(log.contains("kept_only=\"xid\" kept_only=\"file\""));
    assert!(!log.lines().any(|line| line.starts_with("totals ") && line.contains(" xid=")));
}

#[test]
#[ignore = "needs QEMU and apt"]
fn a_mount_that_is_made_during_the_recording_is_named() {
    let words = "summary refusals.log --transaction nfsd.v3.fsstat --by mount,export";
    assert_eq!(TROUBLE.rows(words, "mount export"), ["/mnt/a b|/export"]);
}
