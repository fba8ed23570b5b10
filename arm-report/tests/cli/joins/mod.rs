//! NFS requests under the RPCs of another host's log.

mod choosing;
mod showing;

use std::ops::Range;

use serde_json::Value;

use crate::log::{EPOCH_NS, Log};
use crate::{command, rows, run, saved};

const MS: u64 = 1_000_000;

/// One machine's log. Its methods take true times in milliseconds, whatever its clocks say.
struct Host {
    log: Log,
    /// Its monotonic clock at the true time 0.
    uptime_ms: u64,
    wall_lead_ms: i64,
}

impl Host {
    fn new(run: u64, wall_lead_ms: i64) -> Self {
        Self { log: Log::of_run(run), uptime_ms: run * 100_000, wall_lead_ms }
    }

    fn ns(&self, ms: Range<u64>) -> Range<u64> {
        (self.uptime_ms + ms.start) * MS..(self.uptime_ms + ms.end) * MS
    }

    fn call(&mut self, name: &str, ms: Range<u64>, xid: u64, attrs: &str) {
        self.log.leaf(name, self.ns(ms), &format!("parent=none xid=\"{xid:#010x}\" {attrs}"));
    }

    fn rpc(&mut self, ms: Range<u64>, xid: u64) {
        self.call("nfs.v3.read", ms, xid, "");
    }

    /// As Ganesha's: back-dated, and with a disk call for its second half.
    fn request(&mut self, ms: Range<u64>, xid: u64, client: &str) {
        let attrs = format!("parent=none backdated=yes client=\"{client}\" xid=\"{xid:#010x}\"");
        let Range { start, end } = self.ns(ms);
        let request = self.log.start("nfsd.v3.read", start, &attrs);
        let parent = format!("parent={request} backdated=yes");
        self.log.leaf("disk_read", start.midpoint(end)..end, &parent);
        self.log.stop(request, end);
    }

    fn text(&self) -> String {
        let boot_ns = EPOCH_NS as i64 + (self.wall_lead_ms - self.uptime_ms as i64) * MS as i64;
        self.log.clone().close().replace(&EPOCH_NS.to_string(), &boot_ns.to_string())
    }
}

fn json_of(args: &[&str], logs: &[String]) -> Value {
    let files = Vec::from_iter(logs.iter().map(saved));
    let ran = run(command(args).arg("--format=json").args(files.iter().map(|it| it.path())));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

/// The same with the files in either order.
fn json(args: &[&str], hosts: &[&Host]) -> Value {
    let mut logs = Vec::from_iter(hosts.iter().map(|host| host.text()));
    let forwards = json_of(args, &logs);
    logs.reverse();
    assert_eq!(json_of(args, &logs), forwards);
    forwards
}
