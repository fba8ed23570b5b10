//! The logs of 50 simulated hosts, the same on every run.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use arm_log::histogram::bucket_of;

pub const HOSTS: u64 = 50;
const REQUESTS: u64 = 120;
const MINUTE_NS: u64 = 60_000_000_000;
/// The wall clock at time 0: 2026-12-25 23:00 UTC, so that each log spans midnight.
const EPOCH_NS: u64 = 1_798_239_600_000_000_000;

/// Names that an engine might take for a number, a null, a path or an escape.
const ODD_HOSTS: [&str; 6] = ["007", "NULL", "../up", "a=b%41 'c'", "zürich", "FS10"];
const CLASSES: [&str; 6] = ["read", "write", "disk", "lock; \\\"x\\\", y", "notify", "replicate"];
const DISK: u64 = 3;
const LOCK: u64 = 4;
const NOTIFY: u64 = 5;
const REPLICATE: u64 = 6;

/// Writes `0.log` to `49.log`. Each host has a file server, and a replicator that works for the
/// next host's server. Every tenth server is thinned.
pub fn write_logs(folder: &Path) {
    fs::create_dir(folder).unwrap();
    for host in 0..HOSTS {
        let log = server(host) + &replicator(host);
        fs::write(folder.join(format!("{host}.log")), log).unwrap();
    }
}

fn server(host: u64) -> String {
    let is_thinned = host % 10 == 9;
    let mut log = Run::new(host, 100, "file server", is_thinned);
    for request in 0..REQUESTS {
        log.time_ns = request * MINUTE_NS;
        let (number, user) = (10 * request + 1, log.random(30));
        let labels = format!("user=\"user{user}\" share=\"data\"");
        let class = 1 + log.random(2);
        log.record("start", format!("{number} {class} link=1 {labels}"));
        log.record("start", format!("{} {DISK}", number + 1));
        log.record("start", format!("{} {LOCK}", number + 2));
        log.record("stop", format!("{} 0", number + 2));
        let (status, bytes) = (log.random(40).saturating_sub(36), log.random(65_536));
        log.record("stop", format!("{} {status} bytes={bytes}", number + 1));
        if log.random(50) > 0 {
            log.record("stop", format!("{number} {status}"));
        }
        if is_thinned {
            log.totals(class, &labels);
        }
    }
    log.record("start", format!("{} {NOTIFY} bytes=1", 10 * REQUESTS + 1));
    log.record("exit", String::new());
    log.text
}

fn replicator(host: u64) -> String {
    let mut log = Run::new(host, 200, "replicator", false);
    let served = run_id((host + 1) % HOSTS, 100);
    for request in (0..REQUESTS).step_by(4) {
        log.time_ns = request * MINUTE_NS + 1_000_000;
        let number = 10 * request + 1;
        log.record("start", format!("{number} {REPLICATE} parent={served}:{number}"));
        log.record("start", format!("{} {DISK}", number + 1));
        log.record("stop", format!("{} 0", number + 1));
        log.record("stop", format!("{number} 0"));
    }
    log.record("exit", String::new());
    log.text
}

fn run_id(host: u64, pid: u64) -> String {
    format!("{:016x}", host << 58 | pid)
}

struct Run {
    text: String,
    pid: u64,
    time_ns: u64,
    seed: u64,
}

impl Run {
    fn new(host: u64, pid: u64, application: &str, is_thinned: bool) -> Self {
        let name = ODD_HOSTS.get(host as usize).map_or(format!("fs{host}"), |&it| it.into());
        let (run, thinned) = (run_id(host, pid), if is_thinned { " thinned=1" } else { "" });
        let text =
            format!("process {pid} {pid} 0 1 {run} {EPOCH_NS} \"{name}\" \"test\"{thinned}\n");
        let mut log = Self { text, pid, time_ns: 0, seed: host * 1000 + pid };
        writeln!(log.text, "init {pid} {pid} 0 1 \"{application}\" \"\"").unwrap();
        for (class, name) in (1..).zip(CLASSES) {
            writeln!(log.text, "getid {pid} {pid} 0 {class} 1 \"{name}\" \"\"").unwrap();
        }
        log
    }

    fn random(&mut self, below: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.seed >> 33) % below
    }

    /// Lets up to 16 ms pass first.
    fn record(&mut self, kind: &str, fields: String) {
        self.time_ns += 1 + (self.random(1 << 24) >> self.random(16));
        let Self { pid, time_ns, .. } = *self;
        writeln!(self.text, "{kind} {pid} {pid} {time_ns} {fields}").unwrap();
    }

    /// Nine quick requests and a slower one that failed, with half of their time on the disk.
    fn totals(&mut self, class: u64, labels: &str) {
        let (start_ns, unit_ns) = (self.time_ns + 1, 200 + self.random(100_000));
        self.time_ns += 100 * unit_ns;
        for (path, scale) in [(class.to_string(), 2), (format!("{class};{DISK}"), 1)] {
            let (quick, slow) = (scale * unit_ns, 3 * scale * unit_ns);
            let times = format!("{} {} {quick} {slow}", 9 * quick + slow, 12 * unit_ns);
            let histogram =
                format!("{}:9,{}:1", bucket_of(quick), bucket_of(slow) - bucket_of(quick));
            let span = format!("{start_ns} {}", self.time_ns);
            self.record(
                "totals",
                format!("{span} {path} 10 1 0 {times} {histogram} {labels} bytes=10"),
            );
        }
    }
}
