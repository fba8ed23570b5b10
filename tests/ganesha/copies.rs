//! Files copied by libnfs.

use std::fs;

use arm_tests::{Ganesha, Launch};

use crate::rows;

const SIZE: u64 = 20_000_003;

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind, iproute2 and libnfs-utils"]
fn copies_are_intact_and_counted_exactly() {
    let server = Ganesha::start();
    let content = Vec::from_iter((0..SIZE).map(|at| (at % 251) as u8));
    fs::write(server.scratch.path("sent"), &content).unwrap();
    let copy = |from: &str, to: &str| server.scratch.command("nfs-cp").args([from, to]).launch();
    copy("sent", &server.url(3, "file")).succeed();
    for reader in [copy(&server.url(3, "file"), "v3"), copy(&server.url(4, "file"), "v4")] {
        reader.succeed();
    }
    for version in [3, 4] {
        assert!(!copy(&server.url(version, "missing"), "none").finish().status.success());
    }
    let scratch = server.stop();
    for file in ["export/file", "v3", "v4"] {
        assert!(fs::read(scratch.path(file)).unwrap() == content, "{file} differs");
    }

    let summary = scratch.summary();
    for class in ["nfsd.v3.write", "nfsd.v3.read", "nfsd.v4.compound", "disk_write"] {
        assert_eq!(summary.cell(class, "bytes"), SIZE, "{class}");
    }
    assert_eq!(summary.cell("disk_read", "bytes"), 2 * SIZE);
    assert_eq!(rows(&scratch, "nfsd.v3.write", "client,user", &[]), ["127.0.0.1 0"]);
    assert!(rows(&scratch, "nfsd.v4.*", "subop", &["bytes"]).contains(&format!("read {SIZE}")));
    let export = scratch.path("export").display().to_string();
    for class in ["nfsd.v3.read", "nfsd.v3.getattr", "nfsd.v3.lookup", "disk_read"] {
        assert_eq!(rows(&scratch, class, "export", &[]), [&*export], "{class}");
    }
    assert!(
        rows(&scratch, "nfsd.v4.*", "subop,export", &[]).contains(&format!("getattr {export}"))
    );

    assert!(!fs::read_to_string(scratch.path("arm.log")).unwrap().contains(" file="));

    let tree = scratch.table(&["tree", "arm.log"]);
    let paths = tree.rows().iter().map(|row| row["path"].as_str().unwrap());
    let is_transfer =
        |path: &&str| ["_read", "_write", "_sync"].iter().any(|it| path.ends_with(it));
    let mut with_disk = Vec::from_iter(paths.filter(is_transfer));
    with_disk.sort();
    let expected = [
        "nfsd.v3.commit;disk_sync",
        "nfsd.v3.read;disk_read",
        "nfsd.v3.write;disk_write",
        "nfsd.v4.compound;disk_read",
    ];
    assert_eq!(with_disk, expected);

    // MOUNT's calls would show as v3.getattr, and as v3.readlink for its procedure 5.
    assert!(!summary.rows().iter().any(|row| row["transaction"] == "nfsd.v3.readlink"));
    let mut errors = rows(&scratch, "*", "error", &["transaction", "count", "failed"]);
    errors.retain(|row| !row.starts_with('-'));
    assert_eq!(errors, ["NFS3ERR_NOENT nfsd.v3.lookup 1 0", "NFS4ERR_NOENT nfsd.v4.compound 1 1"]);
}
