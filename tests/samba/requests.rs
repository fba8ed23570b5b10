//! Requests that take unusual courses.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};

use arm_tests::{Launch, Smbd, wait_until};

use crate::rows::Rows;
use crate::{round_trip, torture};

#[test]
#[ignore = "needs Samba"]
fn a_pending_request_stays_open_until_it_is_cancelled() {
    for encryption in ["off", "required"] {
        let mut server =
            Smbd::measured().setting(&format!("server smb encrypt = {encryption}")).start();
        torture(&server, &["smb2.compound.interim1"]);
        let rows = Rows::of(&mut server);
        let ending = rows.columns("smb2.change_notify", &["status", "error"]);
        assert_eq!(ending, ["aborted NT_STATUS_CANCELLED"]);
        assert_eq!(rows.columns("smb2.cancel", &["status"]), ["good"]);
        let (notify, cancel) = (rows.named("smb2.change_notify")[0], rows.named("smb2.cancel")[0]);
        let stop_ns = notify.number("start_unix_ns") + notify.number("duration_ns");
        assert!(stop_ns > cancel.number("start_unix_ns"));
    }
}

#[test]
#[ignore = "needs Samba"]
fn a_request_that_is_open_when_either_side_ends_is_aborted() {
    for client_ends_first in [true, false] {
        let mut server = Smbd::measured().start();
        let watcher = server.client("smbclient").args(["-c", "notify /"]).launch();
        wait_until("the watch is open", || {
            server.scratch.log().runs.values().any(|run| {
                run.open.values().any(|(class, _)| run.classes[class].0 == b"smb2.change_notify")
            })
        });
        if client_ends_first {
            drop(watcher);
            wait_until("it has ended", || server.scratch.log().count("smb2.change_notify") > 0);
        }
        let rows = Rows::of(&mut server);
        assert_eq!(rows.columns("smb2.change_notify", &["status", "share"]), ["aborted data"]);
        let log = std::fs::read_to_string(server.scratch.path("arm.log")).unwrap();
        let lasting = Vec::from_iter(log.lines().filter(|line| line.ends_with(" lasting=1")));
        assert!(lasting.len() == 1 && lasting[0].contains("smb2.change_notify"), "{lasting:?}");
    }
}

#[test]
#[ignore = "needs Samba"]
fn a_second_channel_is_followed_into_the_process_that_takes_it_over() {
    let mut server = Smbd::measured().setting("server multi channel support = yes").start();
    torture(&server, &["smb2.session.bind1"]);
    let rows = Rows::of(&mut server);
    // Each process reads a negotiate, and one serves all that follows.
    assert_eq!(rows.distinct("smb2.negotiate", &["pid"]).len(), 2);
    assert_eq!(rows.distinct("smb2.negotiate", &["status"]), ["good"]);
    assert_eq!(rows.distinct("smb2.session_setup", &["pid"]).len(), 1);
    // The test asks once on each channel.
    let asked = format!("good 127.0.0.1 {} data", server.user());
    let columns = ["status", "client", "user", "share"];
    assert_eq!(rows.columns("smb2.query_info", &columns), [&*asked; 2]);
}

#[test]
#[ignore = "needs Samba"]
fn smb1_is_recorded_by_command_and_sub_command() {
    const BYTES: u64 = 300_001;
    for sendfile in ["no", "yes"] {
        let old = ["server min protocol = NT1", "client min protocol = NT1"];
        let mut server = (old.iter().fold(Smbd::measured(), |it, line| it.setting(line)))
            .setting("client max protocol = NT1")
            .setting(&format!("use sendfile = {sendfile}"))
            .start();
        round_trip(&server, "off", BYTES);
        server.client("smbclient").args(["-c", "ls; get absent"]).launch().finish();
        let rows = Rows::of(&mut server);
        assert!(!rows.0.iter().any(|row| row.text("transaction").starts_with("smb2.")));
        assert_eq!((rows.bytes("smb1.read_andx"), rows.bytes("smb1.write_andx")), (BYTES, BYTES));
        assert_eq!(rows.distinct("smb1.read_andx", &["user"]), [server.user()]);
        assert_eq!(rows.columns("smb1.negotiate", &["status"]), ["good"; 2]);
        let subops = rows.distinct("smb1.trans2", &["subop", "status"]);
        for subop in ["find_first2 good", "get_dfs_referral good", "query_file_information good"] {
            assert!(subops.contains(&subop.into()), "{subop} in {subops:?}");
        }
        let errors = rows.distinct("smb1.nt_create_andx", &["error"]);
        assert_eq!(errors, ["", "NT_STATUS_OBJECT_NAME_NOT_FOUND"]);
    }
}

#[test]
#[ignore = "needs Samba"]
fn garbage_is_counted_and_the_server_goes_on() {
    let framed = |body: &[u8]| [&(body.len() as u32).to_be_bytes(), body].concat();
    let mut endless_compound = [&b"\xfeSMB"[..], &[0; 96]].concat();
    endless_compound[20] = 8;
    let garbage =
        [b"GET / HTTP/1.1\r\n\r\n".to_vec(), framed(&[0xa5; 500]), framed(&endless_compound)];

    let mut server = Smbd::measured().start();
    for bytes in &garbage {
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, server.port)).unwrap();
        socket.write_all(bytes).unwrap();
        // The server may already have reset the connection.
        let _ = socket.shutdown(Shutdown::Write);
        let _ = socket.read_to_end(&mut Vec::new());
    }
    round_trip(&server, "off", 5000);
    let rows = Rows::of(&mut server);
    assert_eq!(rows.columns("unreadable_stream", &["status", "client"]), ["failed 127.0.0.1"; 3]);
    assert_eq!(rows.bytes("smb2.read"), 5000);
}
