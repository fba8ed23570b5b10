//! The client, against our server and against stand-ins for others.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use arm_tests::{Launch, example};

use crate::{Server, command, complaint, requests};

/// `stat` for version 4 of a server that reads once, sends `reply` and closes.
fn stat_of(reply: impl Into<Vec<u8>>) -> Command {
    let (socket, reply) = (TcpListener::bind("127.0.0.1:0").unwrap(), reply.into());
    let stat = command(&["stat", &socket.local_addr().unwrap().to_string(), "--nfs-version", "4"]);
    thread::spawn(move || {
        let (mut client, mut request) = (socket.accept().unwrap().0, [0; 4096]);
        let length = client.read(&mut request).unwrap();
        assert_eq!(&request[..length], b"type=all_detail,version=4\r\n");
        client.write_all(&reply)
    });
    stat
}

fn padded(text: &str) -> String {
    format!("{text:\0<4096}")
}

#[test]
fn people_see_what_was_requested_and_programs_every_procedure() {
    for order in [&[][..], &["--old-order"]] {
        let server = Server::of(&requests().close(), order);
        let host = format!("localhost:{}", server.address.port());
        let stat =
            |args: &[&str]| command(&["stat", &host]).args(order).args(args).succeed().stdout;
        let table = "\
transaction       count  process     mean     wait  mean wait
nfsd.v2.statfs        1  1.00 ms  1.00 ms     0 ns       0 ns
nfsd.v3.read          1  2.00 ms  2.00 ms  1.00 ms    1.00 ms
nfsd.v4.compound      2  4.50 ms  2.25 ms   250 µs     125 µs
";
        assert_eq!(stat(&[]), table);
        let csv = "transaction,count,total_ns,mean_ns,wait_ns,mean_wait_ns\n\
            nfsd.v4.null,0,0,,0,\nnfsd.v4.compound,2,4500000,2250000,250000,125000\n";
        assert_eq!(stat(&["--format", "csv", "--nfs-version", "4"]), csv);
        let json: serde_json::Value = serde_json::from_str(&stat(&["--format", "json"])).unwrap();
        assert_eq!(json["rows"].as_array().unwrap().len(), 18 + 22 + 2);
    }
}

#[test]
fn the_manuals_session_is_what_a_server_and_its_clients_print() {
    let server = Server::of(
        &requests().close(),
        &["--transaction", "nfsd.v3.*", "--transaction", "nfsd.v4.*"],
    );
    let table = command(&["stat", &server.address.to_string()]).succeed().stdout;
    let session = example("docs/stat-exporter.md", "console", "arm-report stat");
    let request = "type=all_detail,version=4";
    let reply = server.ask(&format!("{request}\n"));
    let printed = format!(
        "$ arm-report stat localhost\n{table}$ echo {request} | nc localhost 10401\n{reply}"
    );
    assert!(session.ends_with(&printed), "{printed}");
}

#[test]
fn the_old_servers_replies_are_read_in_its_order() {
    for (reply, row) in [
        (
            "_null_ 1 0.00 0.00\0\0\0 _compound_ 2 4.50 6.10\0\0",
            "2,4500000,2250000,6100000,3050000",
        ),
        ("_null_ 1 0 _compound_ 2 4", "2,4000000,2000000,,"),
    ] {
        let csv = stat_of(padded(reply)).args(["--format", "csv"]).succeed().stdout;
        assert_eq!(csv.lines().last().unwrap(), format!("nfsd.v4.compound,{row}"));
    }
}

#[test]
fn a_reply_with_no_figures_names_its_cause() {
    for (reply, cause) in [
        ("", "closed with no reply; is this machine on its access list?"),
        (&padded(""), "the reply has no figures"),
        ("error: not \x1b[2Jnow\n", "the server says: not \\x1b[2Jnow"),
        ("HTTP/1.1 400 Bad Request\r\n", "found `HTTP/1.1 400 Bad Request`"),
        ("_null_ 0 0.00 0.00", "the reply is cut short"),
        ("_null_ 0 0.00 0.00 _compound_ 2 0.25", "found `_compound_ 2 0.25`"),
        ("_null_ 0 0.00 0.00 _compound_ 2 0.25 4.", "the reply is cut short"),
        (&"_null_ 0 0 ".repeat(10_000), "the reply is over 64 KiB"),
    ] {
        let stderr = complaint(&mut stat_of(reply));
        assert!(stderr.contains(cause), "{cause}: {stderr}");
    }
}

#[test]
fn a_silent_server_times_out() {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let stderr = complaint(&mut command(&["stat", &address, "--timeout", "200ms"]));
    assert_eq!(stderr, format!("arm-report: {address}: no answer within 200 ms\n"));
}
