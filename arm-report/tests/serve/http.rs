//! Requests to the metrics port.

use std::io::Write;
use std::net::Shutdown;
use std::sync::Arc;

use arm_report::serve::Figures;
use arm_report::serve::listener::Protocol;
use arm_report::serve::metrics::Metrics;
use arm_report::serve::metrics::http::Http;

use crate::scrape::serve;
use crate::{connect, requests, rest};

fn status(reply: &str) -> &str {
    reply.get(9..12).unwrap_or(reply)
}

fn with_cookie(bytes: usize) -> String {
    format!("GET /metrics HTTP/1.1\r\nHost: localhost\r\nCookie: a={}\r\n\r\n", "x".repeat(bytes))
}

#[test]
fn each_request_gets_its_status() {
    let server = serve(&requests().close(), &[]);
    for (request, expected) in [
        ("GET /metrics?x=1 HTTP/1.0\n\n", "200"),
        (&with_cookie(30_000), "200"),
        (&with_cookie(200_000), "431"),
        (&format!("GET /metrics HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(200)), "431"),
        ("GET / HTTP/1.1\r\n\r\n", "404"),
        ("POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", "405"),
        ("version=3\r\n", "400"),
        ("\x16\x03\x01\x02\x00", "400"),
    ] {
        assert_eq!(status(&server.ask(request)), expected, "{request:.40}");
    }
    let head = server.ask("HEAD /metrics HTTP/1.1\r\n\r\n");
    assert!(head.contains("text/plain; version=0.0.4") && head.ends_with("\r\n\r\n"), "{head}");

    let mut socket = connect(server.address);
    socket.write_all(b"GET /metrics HT").unwrap();
    socket.shutdown(Shutdown::Write).unwrap();
    assert!(rest(socket).ends_with("the request is cut short\n"));
}

#[test]
fn a_request_ends_only_with_its_head() {
    let request = with_cookie(5);
    let ends =
        |length: &usize| Http::default().final_silence(&request.as_bytes()[..*length]).is_some();
    assert_eq!((0..=request.len()).find(ends), Some(request.len()));
}

#[test]
fn a_backlog_that_is_still_being_read_gives_no_figures() {
    let reply = Http::default().reply(with_cookie(5).as_bytes(), None).head;
    assert!(status(&reply) == "503" && !reply.contains("arm_"), "{reply}");
}

#[test]
fn slow_clients_hold_two_pages_between_them_and_a_later_one_gets_its_own() {
    let metrics = Some(Metrics::new(&[], 10).unwrap());
    let (mut http, figures) = (Http::default(), Figures { metrics, ..Figures::default() });
    let mut ask = || http.reply(with_cookie(5).as_bytes(), Some(&figures)).body;
    let mut held: Vec<_> = (0..30).map(|_| ask()).collect();
    assert_eq!((Arc::strong_count(&held[0]), Arc::strong_count(&held[1])), (1, 29));
    held.remove(0);
    assert_eq!(Arc::strong_count(&ask()), 1);
}

#[test]
fn it_listens_on_loopback_when_given_only_a_port() {
    let server = crate::Server::start(&[], &[".", "--metrics", "0"]);
    assert_eq!(server.address.ip().to_string(), "127.0.0.1");
    assert!(!server.stop().contains("stat exporter"));
}

#[test]
fn a_list_does_not_shut_out_loopback() {
    let server = serve(&requests().close(), &["--allow", "192.0.2.7"]);
    assert_eq!(status(&server.ask(&with_cookie(5))), "200");
}
