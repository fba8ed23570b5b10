//! Real traces of a kernel that is both NFS client and server, imported as if from two hosts.

use std::collections::BTreeSet;
use std::fs;

use arm_tests::{Launch, Scratch, Table, release, repository};

/// Leaves `both.log`, `client.log` and `server.log`. The server's clock is 3 seconds ahead or behind.
fn imported(sample: &str, server_ended: &str) -> Scratch {
    let scratch = Scratch::default();
    let packed = repository().join(format!("arm-nfstrace/tests/import/samples/{sample}.txt.gz"));
    let trace = scratch.command("gzip").arg("-dc").arg(packed).succeed().stdout;
    fs::write(scratch.path("trace.txt"), trace).unwrap();
    for (host, ended) in [("both", "10:00:03"), ("client", "10:00:03"), ("server", server_ended)] {
        let mut import = scratch.command(release("arm-nfstrace"));
        import.args(["import", "trace.txt", "-o", &format!("{host}.log"), "--host", host]);
        import.arg(format!("--ended=2026-12-25T{ended}Z"));
        import.args((host != "both").then(|| format!("--side={host}"))).succeed();
    }
    scratch
}

fn lines(table: &Table, columns: &[&str]) -> BTreeSet<String> {
    let cells =
        |row: &serde_json::Value| Vec::from_iter(columns.iter().map(|&it| row[it].to_string()));
    table.rows().iter().map(|row| cells(row).join(" ")).collect()
}

#[test]
fn two_logs_with_clocks_3_seconds_apart_give_the_tree_of_one_kernel() {
    for (sample, server_ended, logs) in [
        ("v3-linux-6.1", "10:00:00", ["client.log", "server.log"]),
        ("v3-linux-6.1", "10:00:06", ["server.log", "client.log"]),
        ("v42-linux-6.12", "10:00:06", ["client.log", "server.log"]),
        ("trace-cmd", "10:00:00", ["server.log", "client.log"]),
        ("stall", "10:00:00", ["client.log", "server.log"]),
    ] {
        let scratch = imported(sample, server_ended);
        for (view, columns) in [
            (["tree", "--by=xid,command"], ["path", "xid", "command", "count", "total_ns"]),
            (["summary", "--by=status"], ["transaction", "status", "count", "total_ns", "bytes"]),
        ] {
            let [one, two] =
                [&["both.log"][..], &logs].map(|logs| scratch.table(&[&view, logs].concat()));
            let one = lines(&one, &columns);
            assert!(one.iter().any(|line| line.contains("nfsd.v")), "{one:?}");
            assert_eq!(lines(&two, &columns), one, "{sample}");
        }
    }
}

#[test]
fn a_request_is_drawn_where_one_kernel_saw_it_and_lowers_no_self_time() {
    let scratch = imported("stall", "10:00:00");
    let [one, two] = [&["both.log"][..], &["client.log", "server.log"]]
        .map(|logs| scratch.table(&[&["slowest", "-n1"], logs].concat()));
    let rpc = "syscall.read;nfs.fop.read;nfs.v3.read";
    let request = &format!("{rpc};nfsd.v3.read");
    assert_eq!(two.cell(rpc, "self_ns"), two.cell(rpc, "duration_ns"));
    // What its RPC leaves open: the way there and back.
    let doubt_ns = one.cell(rpc, "self_ns") - one.cell(request, "wait_ns");
    for path in [request, &format!("{request};nfsd.dispatch")] {
        assert!(two.cell(path, "offset_ns").abs_diff(one.cell(path, "offset_ns")) <= doubt_ns);
    }
}
