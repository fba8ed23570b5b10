//! Real traces, against the kernel's own counters.

use std::collections::BTreeMap;
use std::fs;

use crate::{import, rows, sample};

/// What was added to each line of counters that begins with a name, summed over the mounts of
/// that NFS version.
fn growth(name: &str, version: u32) -> BTreeMap<String, Vec<i64>> {
    let mut sums = BTreeMap::<_, Vec<i64>>::new();
    for (moment, sign) in [("before", -1), ("after", 1)] {
        let mut is_wanted = true;
        for line in sample(&format!("{name}.{moment}")).lines() {
            if line.contains("p/v: ") {
                is_wanted = line.contains(&format!("100003/{version}"));
            }
            let mut words = line.split_whitespace();
            let Some(key) = words.next().filter(|_| is_wanted) else { continue };
            let sum = sums.entry(key.to_owned()).or_insert_with(|| vec![0; 100]);
            sum.iter_mut().zip(words).for_each(|(sum, it)| *sum += sign * it.parse().unwrap_or(0));
        }
    }
    sums
}

#[test]
fn counts_errors_and_bytes_equal_the_kernels_thinned_or_not() {
    for (name, version) in [("v3-linux-6.1", 3), ("v42-linux-6.12", 4)] {
        let client = growth(&format!("{name}.mountstats"), version);
        let server = growth(&format!("{name}.nfsd"), version);
        let used = client.iter().filter(|(key, sums)| **key == key.to_uppercase() && sums[0] > 0);
        let mut wanted: Vec<_> = used
            .map(|(key, sums)| {
                let operation = key.trim_end_matches(':').to_lowercase();
                format!("nfs.v{version}.{operation} {} {}", sums[0], sums[8])
            })
            .collect();
        wanted.sort();
        assert!(wanted.len() >= 12, "{wanted:?}");

        for flags in [&[][..], &["--slow", "3ms"]] {
            let log = import(&sample(&format!("{name}.txt")), flags);
            let view = ["summary", "--transaction", "nfs.v*"];
            assert_eq!(rows(&log, &view, "transaction count failed"), wanted);
            let count =
                |glob| log.table(&["summary", "--transaction", glob, "arm.log"]).sum("count");
            assert_eq!(count("nfsd*.v?.*") as i64, server["rpc"][0]);
            let summary = log.summary();
            for (at, verb) in ["read", "write"].into_iter().enumerate() {
                let served = if version == 3 { "nfsd.v3" } else { "nfsd.op" };
                for layer in [&format!("nfs.v{version}"), served, "nfs.fop", "syscall"] {
                    // Newer kernels read with READ_PLUS.
                    let glob = format!("{layer}.{verb}*");
                    let table = log.table(&["summary", "--transaction", &glob, "arm.log"]);
                    let bytes: i64 =
                        table.rows().iter().filter_map(|it| it["bytes"].as_i64()).sum();
                    assert_eq!(bytes, server["io"][at], "{glob}");
                }
            }
            if version == 4 {
                assert_eq!(count("nfsd.op.*") as i64, server["proc4ops"].iter().sum::<i64>());
            }
            assert_eq!((summary.lost(), summary.sum("unfinished")), (0, 0));
        }
    }
}

#[test]
fn work_on_other_threads_belongs_to_the_process_that_caused_it() {
    let log = import(&sample("trace-cmd.txt"), &[]);
    let by_command = |name| {
        rows(&log, &["summary", "--by", "command", "--transaction", name], "command count bytes")
    };
    assert_eq!(by_command("nfs.v4.write"), ["writer 8 1048576"]);
    assert_eq!(by_command("nfsd.op.read"), ["reader 8 1048576"]);
    let paths = rows(&log, &["tree"], "path");
    assert!(paths.iter().all(|path| !path.starts_with("nfsd")), "{paths:#?}");
    let text = fs::read_to_string(log.path("arm.log")).unwrap();
    assert!(["moved", "/data", "ffffff", "130148179343880"].iter().all(|it| !text.contains(it)));
}

#[test]
fn thinning_keeps_the_tree_and_its_totals_have_no_xid() {
    let trace = sample("v42-linux-6.12.txt");
    let (full, thinned) = (import(&trace, &[]), import(&trace, &["--slow", "1s"]));
    let tree = |log| rows(log, &["tree"], "path count total_ns self_ns");
    assert_eq!(tree(&full), tree(&thinned));
    let text = fs::read_to_string(thinned.path("arm.log")).unwrap();
    let with_xid: Vec<_> = text.lines().filter(|line| line.contains("xid=")).collect();
    let is_kept = |line: &&str| line.starts_with("start") && line.contains("xid=\"0x");
    assert!(!with_xid.is_empty() && with_xid.iter().all(is_kept), "{with_xid:#?}");
}

#[test]
fn a_layer_that_is_left_out_passes_its_children_up() {
    let flags = ["--layers", "syscall,request", "--command", "writer"];
    let log = import(&sample("v3-linux-6.1.txt"), &flags);
    let paths = rows(&log, &["tree"], "path count");
    assert!(paths.contains(&"syscall.fsync;nfsd.v3.write 8".into()), "{paths:#?}");
    assert!(paths.contains(&"nfsd.v3.read 8".into()), "{paths:#?}");
    let log = import(&sample("v3-linux-6.1.txt"), &["--side", "server"]);
    assert!(rows(&log, &["summary"], "application").iter().all(|name| name == "nfsd"));
}

#[test]
fn several_processes_are_chosen_by_a_list() {
    let log = import(&sample("trace-cmd.txt"), &["--command", "reader,writer", "--layers", "RPC"]);
    let mut commands = rows(&log, &["summary", "--by", "command"], "command");
    commands.dedup();
    assert_eq!(commands, ["reader", "writer"]);
}

#[test]
fn why_names_a_stalled_server() {
    // The stalled read, and then 100 like it, most with the 7 seconds cut out.
    let stall = sample("stall.txt");
    let mut trace = stall.clone();
    for round in 0..100 {
        let now = 30 + 10 * round;
        let seconds = match round % 25 {
            0 => &[(" 13.", now), (" 19.", now + 6), (" 20.", now + 7)][..],
            _ => &[(" 13.", now), (" 20.", now)],
        };
        for line in stall.lines().filter(|line| !line.contains("sleep-")) {
            if let Some((was, is)) = seconds.iter().find(|second| line.contains(second.0)) {
                trace += &(line.replace(was, &format!(" {is}.")) + "\n");
            }
        }
    }
    let log = import(&trace, &[]);
    let why = log.table(&["why", "syscall.read", "arm.log"]);
    let cause = "queue wait of syscall.read;nfs.fop.read;nfs.v3.read;nfsd.v3.read";
    assert_eq!(why.rows()[0]["cause"], cause);

    let log = import(&stall, &[]);
    let view = ["summary", "--transaction", "nfsd.v3.read"];
    assert_eq!(rows(&log, &view, "count failed aborted wait_ns"), ["1 0 0 7004181000"]);
    assert_eq!(
        rows(&log, &["summary", "--transaction", "syscall.*"], "transaction count").len(),
        2
    );
}

#[test]
fn a_quick_request_that_waited_long_for_a_thread_is_kept() {
    let kept = ["nfsd.v3.read=5s,*=never", "nfsd.v3.read=8s,*=never"]
        .map(|slow| import(&sample("stall.txt"), &["--slow", slow]).log().count("nfsd.v3.read"));
    assert_eq!(kept, [1, 0]);
}
