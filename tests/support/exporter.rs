//! `arm-report serve --stat-exporter`, and a Perl client of it.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::process::Command;

use crate::{Child, Launch, Scratch, repository};

/// A running exporter. Dropping it ends it.
pub struct Exporter {
    server: Child,
    /// Where it listens, on loopback.
    pub address: SocketAddr,
}

/// One procedure in a detailed reply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Procedure {
    /// Its requests.
    pub count: u64,
    /// Their time in a queue.
    pub await_ms: f64,
    /// Their time from start to stop.
    pub process_ms: f64,
}

impl Procedure {
    /// Each procedure in what `stat_client.pl` printed, by its name without underscores.
    #[track_caller]
    pub fn parse_all(reply: &str) -> BTreeMap<String, Self> {
        let parse = |words: &[&str]| {
            let [name, count, wait, process] = words else { return None };
            let (await_ms, process_ms) = (wait.parse().ok()?, process.parse().ok()?);
            let procedure = Self { count: count.parse().ok()?, await_ms, process_ms };
            Some((name.trim_matches('_').to_owned(), procedure))
        };
        let words = Vec::from_iter(reply.split_whitespace());
        let all = words.chunks(4).map(parse).collect::<Option<BTreeMap<_, _>>>();
        all.filter(|all| !all.is_empty()).unwrap_or_else(|| panic!("no detailed reply: {reply:?}"))
    }
}

impl Exporter {
    /// Runs `arm-report serve ARGUMENTS…` on a free port.
    #[track_caller]
    pub fn start(scratch: &Scratch, arguments: &[&str]) -> Self {
        let (server, address) = scratch.serve("--stat-exporter", arguments);
        Self { server, address }
    }

    /// What the Perl client is told about this version of NFS: all that the logs hold by now.
    #[track_caller]
    pub fn ask(&self, version: u32) -> BTreeMap<String, Procedure> {
        let mut perl = Command::new("perl");
        perl.arg(repository().join("tests/support/stat_client.pl"));
        Procedure::parse_all(
            &perl.arg(self.address.to_string()).arg(version.to_string()).succeed().stdout,
        )
    }

    /// Ends it, and gives what else it wrote to standard error.
    #[track_caller]
    pub fn stop(self) -> String {
        self.server.signal(libc::SIGTERM);
        self.server.finish().stderr
    }
}
