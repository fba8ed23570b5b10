//! Requests, and the replies to them.

use std::io::Write;
use std::net::Shutdown;
use std::thread;
use std::time::Duration;

use arm_report::serve::stat::request::final_silence;

use crate::{DETAILED, SHORT, Server, connect, requests, rest};

#[test]
fn a_reply_has_every_procedure_in_order() {
    let server = Server::of(&requests().close(), &[]);
    let reply = |names: &str, busy: &str, figures: &str| {
        let entry = |name| format!("_{name}_ {}", if name == busy { figures } else { "0 0.00" });
        Vec::from_iter(names.split_whitespace().map(entry)).join(" ") + "\n"
    };
    let v2 = "null getattr setattr root lookup readlink read writecache write create remove rename
        link symlink mkdir rmdir readdir statfs";
    let v3 = "null getattr setattr lookup access readlink read write create mkdir symlink mknod
        remove rmdir rename link readdir readdirplus fsstat fsinfo pathconf commit";
    assert_eq!(server.ask("version=2\n"), reply(v2, "statfs", "1 1.00"));
    assert_eq!(server.ask("version=3\n"), reply(v3, "read", "1 2.00"));
    assert_eq!(server.stop(), "");
}

#[test]
fn the_type_stands_on_either_side_with_any_line_end_or_none() {
    let server = Server::of(&requests().close(), &[]);
    for end in ["", "\n", "\r\n", "\0"] {
        for request in ["type=all_detail,version=4", "version=4,type=all_detail"] {
            assert_eq!(server.ask(&format!("{request}{end}")), DETAILED, "{request}{end:?}");
        }
        assert_eq!(server.ask(&format!("version=4{end}")), SHORT, "{end:?}");
    }
    assert_eq!(server.ask("\r\n version = 4.1 , type = all_detail \r\n"), DETAILED);
    assert_eq!(server.ask("version=3,x,y=1,version=4,version=9,type=all_detail,type=all\n"), SHORT);
    assert_eq!(server.ask("type=all_detail,type=other,version=4\n"), DETAILED);
}

#[test]
fn the_old_order_puts_process_time_first() {
    let server = Server::of(&requests().close(), &["--old-order"]);
    assert_eq!(server.reads(), "1 2.00 1.00");
    assert_eq!(server.ask("version=4\n"), SHORT);
}

#[test]
fn a_request_that_cannot_be_answered_is_told_why() {
    let server = Server::of(&requests().close(), &[]);
    for request in ["version=5\n", "type=all\n", "GET / HTTP/1.0\r\n\r\n"] {
        assert_eq!(server.ask(request), "error: expected version=2, version=3 or version=4\n");
    }
    let reply = server.ask("type=share,version=3,path=/export\n");
    assert!(reply.starts_with("error: figures for one share are not supported"), "{reply}");
}

#[test]
fn a_request_may_come_in_pieces() {
    let server = Server::of(&requests().close(), &[]);
    let splits: [&[&str]; 3] = [
        &["type=all", "_detail,vers", "ion=4"],
        &["version=4,", "type=all_d", "etail", "\r", "\n"],
        &["ver", "sion=", "4,type=all_detail\r\n"],
    ];
    for pieces in splits {
        let mut socket = connect(server.address);
        for piece in pieces {
            socket.write_all(piece.as_bytes()).unwrap();
            thread::sleep(Duration::from_millis(30));
        }
        assert_eq!(rest(socket), DETAILED, "{pieces:?}");
    }
    let mut socket = connect(server.address);
    socket.write_all(b"version=4,").unwrap();
    socket.shutdown(Shutdown::Write).unwrap();
    assert_eq!(rest(socket), SHORT);
}

#[test]
fn no_beginning_of_a_request_is_answered_at_once() {
    for request in ["type=all_detail,version=3", "version=3,type=all_detail"] {
        let is_over =
            |end: &usize| final_silence(&request.as_bytes()[..*end]) == Some(Duration::ZERO);
        assert_eq!((0..=request.len()).find(is_over), Some(request.len()));
    }
}
