//! What is counted, and by when.

use crate::log::Log;
use crate::{MS, Server, complaint, folder, requests};

#[test]
fn a_reply_covers_what_was_written_before_the_request() {
    let mut log = requests();
    let server = Server::of(&log.clone().unclosed(), &[]);
    for count in 2..20 {
        let written = log.clone().unclosed().len();
        log.leaf("nfsd.v3.read", count * 10 * MS..(count * 10 + 2) * MS, "wait_ns=1000000");
        server.append(&log.clone().unclosed()[written..]);
        assert_eq!(server.reads(), format!("{count} {count}.00 {}.00", 2 * count));
    }
}

#[test]
fn the_first_reply_waits_for_the_whole_backlog() {
    let mut log = Log::new();
    (0..100_000).for_each(|at| _ = log.leaf("nfsd.v3.read", at * MS..(at + 1) * MS, ""));
    assert_eq!(Server::of(&log.close(), &[]).reads(), "100000 0.00 100000.00");
}

#[test]
fn a_pipes_figures_are_served_after_its_end() {
    let mut server = Server::start(&[], &["-", "--stat-exporter", "127.0.0.1:0"]);
    server.process.tell(requests().close().trim_end());
    server.process.close_input();
    assert_eq!(server.reads(), "1 1.00 2.00");
}

#[test]
fn from_end_leaves_out_what_is_there() {
    let mut log = requests();
    let written = log.clone().unclosed();
    let server = Server::of(&written, &["--from-end"]);
    log.leaf("nfsd.v3.read", 20 * MS..27 * MS, "");
    server.append(&log.close()[written.len()..]);
    assert_eq!(server.reads(), "1 0.00 7.00");
}

#[test]
fn only_requests_that_have_ended_count_and_totals_do() {
    let mut log = requests();
    for other in ["nfs.v3.read", "nfsd.read", "nfsd.proc.read", "nfsd.v3.read2"] {
        log.leaf(other, 20 * MS..21 * MS, "wait_ns=5000000");
    }
    let failed = log.start("nfsd.v3.read", 30 * MS, "wait_ns=-7000000");
    log.record("stop", 31 * MS, &format!("{failed} 2"));
    log.record(
        "totals",
        50 * MS,
        "0 40000000 2 4 1 0 8000000 8000000 100 200 100:3,64:1 wait_ns=500000",
    );
    log.record("lost", 50 * MS, "3");
    log.start("nfsd.v3.read", 60 * MS, "");
    let server = Server::of(&log.close(), &[]);
    assert_eq!(server.reads(), "6 1.50 11.00");
    let told = "arm-report: 3 transactions lost by the recorder so far, and in no figure\n";
    assert_eq!(server.stop(), told);
}

#[test]
fn a_request_counts_once_and_at_once_whatever_becomes_of_its_parent() {
    // The log's clock is years ahead, so nothing here is counted for having waited.
    let at = |ms: u64| (400_000_000_000 + ms) * MS;
    let mut log = Log::new();
    let server = Server::of("", &[]);
    assert_eq!(server.reads(), "0 0.00 0.00");
    let open = log.start("nfs.v3.read", at(0), "link=1");
    let (local, unseen) = (format!("parent={open}"), "link=1 parent=0000000000000002:1");
    for (ms, attrs) in [(1, ""), (3, &local), (5, unseen), (7, "link=1 parent=none")] {
        log.leaf("nfsd.v3.read", at(ms)..at(ms + 1), attrs);
    }
    let written = log.clone().unclosed();
    server.append(&written);
    assert_eq!(server.reads(), "4 0.00 4.00");

    log.stop(open, at(9));
    let mut client = Log::of_run(2);
    client.leaf("nfs.v3.read", at(4)..at(7), "link=1");
    server.append(&(log.close()[written.len()..].to_owned() + &client.close()));
    assert_eq!(server.reads(), "4 0.00 4.00");
}

#[test]
fn filters_see_inherited_labels_and_unknown_names_are_told() {
    let mut log = requests();
    log.start("nfs.v3.read", 20 * MS, "client=\"b\"");
    log.leaf("nfsd.v3.read", 21 * MS..26 * MS, "");
    let log = log.unclosed();
    assert_eq!(Server::of(&log, &["--where", "client=b"]).reads(), "1 0.00 5.00");
    let server = Server::of(&log, &["--where", "clint=b"]);
    assert_eq!(server.reads(), "0 0.00 0.00");
    assert!(server.stop().contains("no label is called \"clint\"; near matches: client"));
}

#[test]
fn a_name_is_not_called_unknown_before_it_could_have_been_read() {
    let told = |log: &str, flags: &str| {
        let server = Server::of(log, &Vec::from_iter(flags.split(' ')));
        // By the first reply it has said what there is to say.
        assert_eq!(server.reads(), "0 0.00 0.00");
        server.stop()
    };
    let log = requests().unclosed();
    assert_eq!(told("", "--where client=a --transaction nfsd.*"), "");
    assert_eq!(told(&log, "--from-end --where client=a --transaction nfsd.*"), "");
    assert!(told(&log, "--transaction smb*").contains("no transaction is called"));
}

#[test]
fn a_bad_line_is_told_and_ends_a_strict_server() {
    let log = requests().unclosed() + "stop 7 7 x\n";
    let server = Server::of(&log, &[]);
    assert_eq!(server.reads(), "1 1.00 2.00");
    assert!(server.stop().starts_with("arm-report: arm.log:14: "));
    let mut strict = crate::command(&["serve", "arm.log", "--strict", "--stat-exporter", "0"]);
    let folder = folder(&[("arm.log", &log)]);
    assert!(complaint(strict.current_dir(&folder)).contains("arm.log:14: "));
}

#[test]
fn a_label_that_totals_lack_is_told_once_whenever_its_run_comes() {
    let log = requests().unclosed().replace("\"test\"", "\"test\" thinned=1 kept_only=\"xid\"");
    for flags in [&["--where", "xid!=7"][..], &["--metrics", "127.0.0.1:0", "--by", "xid"]] {
        let server = Server::of("", flags);
        assert_eq!(server.reads(), "0 0.00 0.00");
        server.append(&log);
        (0..2).for_each(|_| drop(server.reads()));
        assert_eq!(server.stop().matches("its totals have no xid").count(), 1);
    }
}
