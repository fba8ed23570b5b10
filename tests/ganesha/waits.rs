//! What a request waits for, and what it is about.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use arm_tests::nfs_client::{Client, compound, opaque, read, words};
use arm_tests::{Ganesha, Launch, release, wait_until};

use crate::rows;

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn slow_metadata_is_a_child_with_its_file_in_a_thinned_log() {
    let server = Ganesha::start_with(|scratch| {
        vec![
            ("PRELOAD", scratch.preload_with_faults(&[]).into()),
            ("SLOW_CALLS", "stat rename unlink truncate".into()),
            ("SLOW_WHILE", scratch.path("slow").into()),
            ("ARM_SLOW", "20ms".into()),
            ("ARM_FILE_NAMES", "slow".into()),
        ]
    });
    let folder = server.scratch.path("export/docs");
    fs::create_dir(&folder).unwrap();
    let paths = ["a", "b", "c"].map(|name| folder.join(name));
    paths.iter().for_each(|path| fs::write(path, "text").unwrap());
    for path in paths.iter().chain([&folder]) {
        fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    }
    File::create(server.scratch.path("slow")).unwrap();

    let with_name = |operation, name: &str| [words(&[operation]), opaque(name.as_bytes())].concat();
    let requests = [
        vec![words(&[26, 0, 0, 0, 0, 4096, 4096, 0])],
        vec![with_name(15, "a"), words(&[34, 0, 0, 0, 0, 1, 1 << 4, 8, 0, 0])],
        vec![words(&[32]), [with_name(29, "b"), opaque(b"d")].concat()],
        vec![with_name(28, "c")],
    ];
    let mut client = Client::connect(&server);
    for (xid, operations) in (1..).zip(requests) {
        client.send(xid, 4, 1, &compound("docs", &operations));
        assert_eq!(client.receive()[24..28], [0; 4], "the status of request {xid}");
    }
    let scratch = server.stop();

    assert_eq!(rows(&scratch, "disk_list", "subop,file", &["entries"]), ["readdir docs 3"]);
    assert_eq!(rows(&scratch, "disk_change", "action,file", &[]), ["truncate docs/a"]);
    assert_eq!(rows(&scratch, "disk_unlink", "subop,file", &[]), ["remove docs/c"]);
    assert_eq!(rows(&scratch, "disk_rename", "subop", &["calls"]), ["rename 1"]);
    assert_eq!(rows(&scratch, "disk_unlink", "xid", &[]), ["0x00000004"]);
    let tree = scratch.table(&["tree", "arm.log"]);
    assert!(tree.cell("nfsd.v4.compound;disk_list;disk_stat", "total_ns") >= 90_000_000);
}

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn totals_have_the_export_and_no_xid() {
    let server = Ganesha::start_with(|_| {
        vec![("PRELOAD", release("libarm_preload.so").into()), ("ARM_SLOW", "1h".into())]
    });
    fs::write(server.scratch.path("export/file"), "text").unwrap();
    let mut client = Client::connect(&server);
    for xid in 0..50 {
        client.send(xid, 4, 1, &compound("file", &[read(0, 4)]));
        client.receive();
    }
    let scratch = server.stop();
    let expected = format!("{} - 50", scratch.path("export").display());
    assert_eq!(rows(&scratch, "nfsd.*", "export,xid", &["count"]), [expected]);
}

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn replies_to_a_client_that_does_not_read_wait_for_room() {
    let server = Ganesha::start();
    fs::write(server.scratch.path("export/file"), vec![7; 1 << 20]).unwrap();
    let mut client = Client::connect(&server);
    (0..30).for_each(|xid| _ = client.send(xid, 4, 1, &compound("file", &[read(0, 1 << 20)])));
    wait_until("all is read from the disk, and a reply waits", || {
        let open = server.scratch.arm_report(&["unfinished", "arm.log"]).launch().finish().stdout;
        server.scratch.log().count("disk_read") == 30 && open.contains("send_wait")
    });
    (0..30).for_each(|_| drop(client.receive()));
    let tree = server.stop().table(&["tree", "arm.log"]);
    // Those that queued behind the first have waited too.
    assert!(tree.cell("nfsd.v4.compound;send_wait", "count") >= 2);
}

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind and iproute2"]
fn file_names_can_be_set_while_it_runs() {
    let server = Ganesha::start();
    let mut client = Client::connect(&server);
    for (xid, (names, file)) in (1..).zip([("0", "before"), ("1", "named"), ("0", "after")]) {
        fs::write(server.scratch.path(&format!("export/{file}")), "text").unwrap();
        server.scratch.arm_report(&["set", "arm.log", "--file-names", names]).succeed();
        // The time that is promised. A name that is no longer wanted is dropped at once.
        std::thread::sleep(std::time::Duration::from_secs(u64::from(names == "1")));
        client.send(xid, 4, 1, &compound(file, &[read(0, 4)]));
        client.receive();
        // Its stop is recorded after its reply is sent.
        wait_until("it is logged", || server.scratch.log().count("disk_read") == u64::from(xid));
    }
    let log = fs::read_to_string(server.stop().path("arm.log")).unwrap();
    let named = ["before", "named", "after"].map(|name| log.contains(&format!("file={name:?}")));
    assert_eq!(named, [false, true, false]);
}
