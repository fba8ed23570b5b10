//! `arm-report serve --metrics`, and a client of it.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use crate::{Child, Scratch};

/// The body of the reply to a GET request, if its status is 200.
pub fn http_get(address: SocketAddr, target: &str) -> Option<String> {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    socket.write_all(format!("GET {target} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    let reply = io::read_to_string(socket).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n")?;
    (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
}

/// A running server. Dropping it ends it.
pub struct Metrics {
    /// Its process.
    pub server: Child,
    /// Where it listens, on loopback.
    pub address: SocketAddr,
}

impl Metrics {
    /// Runs `arm-report serve ARGUMENTS…` on a free port.
    #[track_caller]
    pub fn start(scratch: &Scratch, arguments: &[&str]) -> Self {
        let (server, address) = scratch.serve("--metrics", arguments);
        Self { server, address }
    }

    /// The sum of the samples of each of these counters, in one scrape.
    #[track_caller]
    pub fn totals<const N: usize>(&self, names: [&str; N]) -> [u64; N] {
        let page = http_get(self.address, "/metrics").expect("the scrape was refused");
        names.map(|name| {
            let lines = page.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
            lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
        })
    }
}
