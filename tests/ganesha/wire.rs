//! Requests made by hand.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};
use std::{fs, thread};

use arm_tests::nfs_client::{Client, UID, compound, read, write};
use arm_tests::{Ganesha, wait_until};

use crate::rows;

fn export(server: &Ganesha, name: &str, content: &[u8]) {
    let path = server.scratch.path("export").join(name);
    fs::write(&path, content).unwrap();
    fs::set_permissions(path, PermissionsExt::from_mode(0o666)).unwrap();
}

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn every_write_and_read_of_a_compound_counts_what_it_moved() {
    let server = Ganesha::start();
    export(&server, "file", b"");
    let mut client = Client::connect(&server);
    let mut exchange = |xid, operations: &[Vec<u8>]| {
        (client.send(xid, 4, 1, &compound("file", operations)), client.receive().len())
    };
    let wrote = exchange(1, &[write(0, &[1; 70_001]), write(70_001, &[2; 5000])]);
    // The second read asks for more than there is.
    let got = exchange(2, &[read(0, 50_001), read(50_001, 50_000)]);
    let scratch = server.stop();

    let content = fs::read(scratch.path("export/file")).unwrap();
    assert!(content == [&[1; 70_001][..], &[2; 5000]].concat());
    assert_eq!(
        rows(&scratch, "nfsd.*", "subop,user", &["failed", "bytes", "bytes_in", "bytes_out"]),
        [("read", got), ("write", wrote)]
            .map(|(subop, sizes)| format!("{subop} {UID} 0 75001 {} {}", sizes.0, sizes.1))
    );
    let tree = scratch.table(&["tree", "arm.log"]);
    for call in ["disk_read", "disk_write", "disk_sync"] {
        assert_eq!(tree.cell(&format!("nfsd.v4.compound;{call}"), "count"), 2, "{call}");
    }
}

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn requests_that_overlap_keep_their_own_disk_calls() {
    let server = Ganesha::start();
    export(&server, "file", &[7; 100_000]);
    thread::scope(|scope| {
        for number in 0..4 {
            let mut client = Client::connect(&server);
            scope.spawn(move || {
                let call = compound("file", &[read(0, 100_000)]);
                // No reply is read until all are asked for, so the server has to queue them.
                (0..200).for_each(|xid| _ = client.send(1000 * number + xid, 4, 1, &call));
                (0..200).for_each(|_| assert!(client.receive().len() > 100_000));
            });
        }
    });
    let scratch = server.stop();
    let summary = scratch.summary();
    assert_eq!(summary.cell("nfsd.v4.compound", "count"), 800);
    assert_eq!(summary.cell("nfsd.v4.compound", "bytes"), 800 * 100_000);
    let tree = scratch.table(&["tree", "arm.log"]);
    assert_eq!(tree.cell("nfsd.v4.compound;disk_read", "count"), 800);
}

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn a_first_request_to_a_paused_server_shows_its_wait() {
    const PAUSE: Duration = Duration::from_millis(200);
    let mut server = Ganesha::start();
    let began = Instant::now();
    server.order("pause");
    let mut client = Client::connect(&server);
    client.send(1, 4, 0, &[]);
    thread::sleep(PAUSE);
    server.order("resume");
    client.receive();
    let whole = began.elapsed();
    let wait = Duration::from_nanos(server.stop().summary().cell("nfsd.v4.null", "wait_ns"));
    assert!((PAUSE..whole).contains(&wait), "{wait:?} of {whole:?}");
}

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn garbage_is_counted_and_repeats_and_dropped_connections_leave_nothing_open() {
    let server = Ganesha::start();
    export(&server, "file", &[7; 1 << 20]);
    let too_long = b"\x89\0\0\0 and then some";
    for garbage in [&too_long[..], b"\x80\0\0\x10sixteen bytes..."] {
        Client::connect(&server).0.write_all(garbage).unwrap();
    }
    // These replies are never read, so most are still queued at the end.
    let (mut leaves, mut stays) = (Client::connect(&server), Client::connect(&server));
    for xid in 0..40 {
        leaves.send(xid / 2, 4, 1, &compound("file", &[read(0, 1 << 20)]));
        stays.send(100 + xid / 2, 4, 1, &compound("file", &[read(0, 1 << 20)]));
    }
    let mut orderly = Client::connect(&server);
    orderly.send(1, 3, 0, &[]);
    orderly.receive();
    wait_until("all is received", || {
        let log = server.scratch.log();
        let open: usize = log.runs.values().map(|run| run.open.len()).sum();
        let started = log.count("nfsd.v4.compound") + open as u64;
        log.count("unreadable_stream") == 2 && started >= 80 && log.count("nfsd.v3.null") == 1
    });
    drop(leaves);
    let scratch = server.stop();
    let errors = rows(&scratch, "nfsd.v4.compound", "error", &[]);
    assert_eq!(errors, ["-", "retransmitted"]);
    assert_eq!(rows(&scratch, "unreadable_stream", "client", &["failed"]), ["127.0.0.1 2"]);
}
