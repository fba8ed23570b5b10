//! Clients that are silent, slow, oversized or many.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use arm_report::serve::Figures;
use arm_report::serve::access::entry::parse_list;
use arm_report::serve::access::{Gate, Resolver};
use arm_report::serve::board::Board;
use arm_report::serve::listener::{Limits, Listener, Service};
use arm_report::serve::stat::Exporter;
use arm_report::serve::stat::reply::Order;
use rustix::net::{AddressFamily, SocketType};

use crate::{SHORT, Server, TIMEOUT, ask, connect, requests, rest};

const BRIEF: Duration = Duration::from_millis(300);
const FOREVER: Duration = Duration::from_secs(3600);
const IDLE: &str = "_null_ 0 0.00 _compound_ 0 0.00\n";

fn listen(gate: Gate, limits: Limits, has_figures: bool) -> SocketAddr {
    let board = Arc::<Board>::default();
    if has_figures {
        board.post(Figures::default(), Instant::now() + FOREVER);
    }
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    let protocol = Box::new(Exporter { order: Order::WaitFirst });
    let listener = Listener::new(socket, Service { protocol, gate, board, limits }).unwrap();
    thread::spawn(|| listener.run());
    address
}

fn is_open(mut socket: &TcpStream) -> bool {
    socket.set_nonblocking(true).unwrap();
    socket.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

#[test]
fn silent_and_trickling_clients_are_closed() {
    let limits = Limits { transfer: BRIEF, wait: FOREVER };
    let address = listen(Gate::new(Resolver::SYSTEM), limits, true);
    let (silent, mut trickling) = (connect(address), connect(address));
    let mut sent = 0;
    while trickling.write_all(b"x").is_ok() {
        thread::sleep(Duration::from_millis(20));
        sent += 1;
    }
    assert!(sent < 1000, "{sent} bytes were taken");
    assert_eq!(rest(silent), "");
}

#[test]
fn hundreds_of_silent_clients_give_way_oldest_first() {
    let limits = Limits { transfer: FOREVER, wait: FOREVER };
    let address = listen(Gate::new(Resolver::SYSTEM), limits, true);
    let mut silent = Vec::new();
    for _ in 0..9 {
        silent.extend((0..50).map(|_| connect(address)));
        assert_eq!(ask(address, "version=4\n"), IDLE);
    }
    assert!(is_open(&silent[449]));
    assert_eq!(rest(silent.remove(0)), "");
}

#[test]
fn an_oversized_request_is_closed() {
    let server = Server::of(&requests().close(), &[]);
    let padded = |bytes: usize| format!("{:>bytes$}", ",version=4\n");
    assert_eq!(server.ask(&padded(4097)), "");
    assert_eq!(server.ask(&"x".repeat(10 << 20)), "");
    assert_eq!(server.ask(&padded(4096)), SHORT);
}

#[test]
fn logs_that_take_too_long_give_an_error_and_no_figures() {
    let limits = Limits { transfer: TIMEOUT, wait: BRIEF };
    let address = listen(Gate::new(Resolver::SYSTEM), limits, false);
    let reply = ask(address, "version=4\n");
    assert_eq!(reply, "error: the logs are still being read; ask again later\n");
}

#[test]
fn a_look_up_that_hangs_delays_no_other() {
    let mut gate = Gate::new(Resolver {
        addresses: |_| Ok(vec![[127, 0, 0, 1].into()]),
        name: |address| {
            if address == std::net::Ipv4Addr::new(127, 0, 0, 2) {
                thread::sleep(FOREVER);
            }
            Some("localhost".into())
        },
    });
    gate.allow(&parse_list("local*").unwrap()[0]).unwrap();
    let address = listen(gate, Limits { transfer: FOREVER, wait: FOREVER }, true);
    let from_second_address = |_| {
        let socket = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
        rustix::net::bind(&socket, &SocketAddr::from(([127, 0, 0, 2], 0))).unwrap();
        rustix::net::connect(&socket, &address).unwrap();
        let mut socket = TcpStream::from(socket);
        socket.write_all(b"version=4\n").unwrap();
        socket
    };
    // More than there are threads for look-ups.
    let waiting = Vec::from_iter((0..70).map(from_second_address));
    assert_eq!(ask(address, "version=4\n"), IDLE);
    assert!(waiting.iter().all(is_open));
}
