//! The stat exporter over the server's growing log.

use std::fs;

use arm_tests::nfs_client::{Client, compound, read};
use arm_tests::{Exporter, Ganesha, Launch, wait_until};

#[test]
#[ignore = "needs root, nfs-ganesha-vfs, rpcbind, iproute2, libnfs-utils and perl"]
fn the_perl_client_gets_the_counts_of_a_running_server() {
    let server = Ganesha::start();
    let exporter = Exporter::start(&server.scratch, &["arm.log"]);
    fs::write(server.scratch.path("export/file"), [7; 100]).unwrap();
    let mut client = Client::connect(&server);
    for round in 1..=2 {
        for xid in (0..25).map(|xid| 1000 * round + xid) {
            client.send(xid, 3, 0, &[]);
            client.send(100 + xid, 4, 1, &compound("file", &[read(0, 100)]));
            (0..2).for_each(|_| drop(client.receive()));
        }
        wait_until("the requests are served", || {
            [exporter.ask(3)["null"].count, exporter.ask(4)["compound"].count]
                == [25 * u64::from(round); 2]
        });
    }
    server.scratch.command("nfs-cp").args(["export/file", &server.url(3, "copy")]).succeed();
    let scratch = server.stop();

    let (summary, v3) = (scratch.summary(), exporter.ask(3));
    assert_eq!((v3.len(), v3["create"].count, v3["write"].count, v3["read"].count), (22, 1, 1, 0));
    for (name, served) in v3.iter().filter(|(_, served)| served.count > 0) {
        let cell = |column| summary.cell(&format!("nfsd.v3.{name}"), column);
        assert_eq!(served.count, cell("count"), "{name}");
        assert!((served.process_ms - cell("total_ns") as f64 / 1e6).abs() < 0.006, "{name}");
    }
    assert!(
        (v3["null"].await_ms - summary.cell("nfsd.v3.null", "wait_ns") as f64 / 1e6).abs() < 0.006
    );
    let logged = scratch.table(&["summary", "arm.log", "--transaction", "nfsd.v3.*"]).sum("count");
    assert_eq!(v3.values().map(|served| served.count).sum::<u64>(), logged);
    assert_eq!(exporter.stop(), "");
}
