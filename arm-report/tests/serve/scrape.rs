//! A client of `/metrics`.

use std::net::SocketAddr;

use arm_tests::wait_until;

use crate::{Server, ask};

pub const COUNT: &str = "arm_transaction_duration_seconds_count";
pub const SUM: &str = "arm_transaction_duration_seconds_sum";
pub const BUCKET: &str = "arm_transaction_duration_seconds_bucket";

/// Serves the metrics of `log` as `arm.log`, on a free port.
pub fn serve(log: &str, args: &[&str]) -> Server {
    Server::start(&[("arm.log", log)], &[&["arm.log", "--metrics", "127.0.0.1:0"], args].concat())
}

pub struct Page(pub String);

impl Page {
    #[track_caller]
    pub fn at(address: SocketAddr) -> Self {
        let reply = ask(address, "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n");
        let (head, body) = reply.split_once("\r\n\r\n").expect(&reply);
        assert!(head.starts_with("HTTP/1.1 200 OK\r\n"), "{reply}");
        assert!(head.contains(&format!("Content-Length: {}\r\n", body.len())), "{head}");
        Self(body.to_owned())
    }

    /// The page, once the samples of `name` add up to `total`.
    #[track_caller]
    pub fn once(address: SocketAddr, name: &str, total: f64) -> Self {
        wait_until(&format!("{name} is {total}"), || Self::at(address).total(name) == total);
        Self::at(address)
    }

    /// The values of the samples of `name` whose line contains `labels`.
    pub fn values(&self, name: &str, labels: &str) -> Vec<&str> {
        let lines = self.0.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
        lines.filter(|line| line.contains(labels)).filter_map(|it| it.rsplit(' ').next()).collect()
    }

    pub fn total(&self, name: &str) -> f64 {
        self.values(name, "").iter().map(|value| value.parse::<f64>().unwrap()).sum()
    }
}
