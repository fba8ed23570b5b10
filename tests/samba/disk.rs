//! Payloads, and the disk calls that move them.

use arm_tests::{Launch, Smbd};

use crate::rows::{Row, Rows};
use crate::{round_trip, smbclient, torture};

/// More than one request holds.
const BYTES: u64 = 9_000_001;

fn after_round_trip(settings: &[&str]) -> Rows {
    let mut server = settings.iter().fold(Smbd::measured(), |it, line| it.setting(line)).start();
    round_trip(&server, "off", BYTES);
    let rows = Rows::of(&mut server);
    assert_eq!((rows.bytes("smb2.read"), rows.bytes("smb2.write")), (BYTES, BYTES));
    rows
}

fn is_on_main_thread(row: &Row) -> bool {
    row.text("thread") == row.text("pid")
}

#[test]
#[ignore = "needs Samba"]
fn twenty_megabytes_are_exact_in_each_protection_mode() {
    const BYTES: u64 = 20_000_000;
    for protection in ["off", "sign", "encrypt"] {
        let mut server = Smbd::measured().start();
        round_trip(&server, protection, BYTES);
        let mut intruder = server.client("smbclient");
        intruder.arg(format!("--user={}%wrong", server.user())).args(["-c", "ls"]);
        let refused = intruder.arg(format!("--client-protection={protection}")).launch().finish();
        assert!(refused.stdout.contains("NT_STATUS_LOGON_FAILURE"), "{refused:?}");

        let rows = Rows::of(&mut server);
        for name in ["smb2.read", "smb2.write", "disk_read", "disk_write"] {
            assert_eq!(rows.bytes(name), BYTES, "{name}, with protection {protection}");
        }
        rows.assert_disk_calls_match();
        assert!(!rows.named("disk_read").into_iter().any(is_on_main_thread));
        let failures = rows.0.iter().filter(|row| row.text("status") != "good");
        let failures: Vec<_> =
            failures.map(|it| ["transaction", "status", "error"].map(|key| it.text(key))).collect();
        assert_eq!(failures, [["smb2.session_setup", "failed", "NT_STATUS_LOGON_FAILURE"]]);
    }
}

#[test]
#[ignore = "needs Samba"]
fn sendfile_moves_bytes_with_no_disk_read() {
    let rows = after_round_trip(&["use sendfile = yes", "aio read size = 0"]);
    assert_eq!((rows.named("disk_read").len(), rows.bytes("disk_write")), (0, BYTES));
}

#[test]
#[ignore = "needs Samba"]
fn a_write_that_is_received_straight_into_its_file_is_whole() {
    let rows = after_round_trip(&["min receivefile size = 16384"]);
    assert_eq!((rows.named("disk_write").len(), rows.bytes("disk_read")), (0, BYTES));
}

#[test]
#[ignore = "needs Samba"]
fn disk_calls_on_the_main_thread_are_inside_their_request() {
    let rows = after_round_trip(&["aio read size = 0", "aio write size = 0"]);
    rows.assert_disk_calls_match();
    assert!(rows.0.iter().all(is_on_main_thread));
}

#[test]
#[ignore = "needs Samba"]
fn sync_always_puts_a_sync_inside_each_write() {
    for aio in ["aio write size = 1", "aio write size = 0"] {
        let rows = after_round_trip(&["sync always = yes", aio]);
        for write in rows.named("smb2.write") {
            assert_eq!(rows.transfers(write), ["disk_write", "disk_sync"], "{aio}");
        }
    }
}

#[test]
#[ignore = "needs Samba"]
fn a_flush_holds_its_sync() {
    let mut server = Smbd::measured().start();
    torture(&server, &["smb2.compound_async.flush_flush"]);
    let rows = Rows::of(&mut server);
    let flushes = rows.named("smb2.flush");
    assert_eq!(flushes.iter().map(|it| rows.transfers(it).len()).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(rows.columns("disk_sync", &["path"]), ["smb2.flush;disk_sync"; 2]);
}

#[test]
#[ignore = "needs Samba"]
fn a_compounds_disk_calls_are_inside_the_right_member() {
    for encryption in ["off", "required"] {
        let mut server = Smbd::measured()
            .setting(&format!("server smb encrypt = {encryption}"))
            .setting("vfs objects = streams_depot")
            .start();
        torture(&server, &["smb2.compound.create-write-close", "smb2.compound.compound-padding"]);
        let rows = Rows::of(&mut server);
        // A compound's members begin together.
        let frame_of = |row: &Row| {
            let members = rows.0.iter().filter(|it| {
                ["run", "start_unix_ns"].iter().all(|key| it.text(key) == row.text(key))
            });
            members.map(|it| it.text("transaction")).collect::<Vec<_>>()
        };
        let frames = |name| {
            let on_disk = rows.named(name).into_iter().filter(|it| !rows.transfers(it).is_empty());
            on_disk.map(frame_of).collect::<Vec<_>>()
        };
        let (writes, reads) = (frames("smb2.write"), frames("smb2.read"));
        assert!(writes.contains(&vec!["smb2.create", "smb2.write", "smb2.close"]), "{writes:?}");
        assert!(reads.iter().any(|frame| frame.len() > 1), "{reads:?}");
        rows.assert_disk_calls_match();
        assert_eq!(rows.distinct("smb2.close", &["user", "share"]), [server.user() + " data"]);
    }
}

#[test]
#[ignore = "needs Samba"]
fn the_servers_own_files_are_no_disk_calls() {
    let mut server = Smbd::measured().setting("use mmap = no").setting("aio read size = 0").start();
    round_trip(&server, "off", 5000);
    smbclient(&server, "off", "ls; mkdir folder; rename payroll.xls folder/old; deltree folder");
    let rows = Rows::of(&mut server);
    assert_eq!(rows.columns("disk_read", &["bytes"]), ["5000"]);
    assert_eq!(rows.columns("disk_write", &["bytes"]), ["5000"]);
}
