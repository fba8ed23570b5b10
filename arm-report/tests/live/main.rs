//! Growing logs, polled by hand with literal times.

mod following;
mod frames;
mod intervals;
mod pairing;

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

/// The wall clock at `TIME` 0: 2026-12-25 10:40:00 UTC.
const EPOCH_NS: i64 = 1_798_195_200_000_000_000;
const MS: u64 = 1_000_000;

/// The wall clock at `ms` on the logs' clock.
fn at(ms: u64) -> i64 {
    EPOCH_NS + (ms * MS) as i64
}

/// How each file of the run with this pid begins.
fn header(pid: u32) -> String {
    format!(
        "process {pid} {pid} 0 1 {pid:016x} {EPOCH_NS} \"fs1\" \"smbd\"\n\
         init {pid} {pid} 0 1 \"files\" \"\"\n\
         getid {pid} {pid} 0 1 1 \"read\" \"\"\n\
         getid {pid} {pid} 0 2 1 \"session\" \"\"\n"
    )
}

fn start(ms: u64, number: u64, class_and_attrs: &str) -> String {
    format!("start 1 1 {} {number} {class_and_attrs}\n", ms * MS)
}

fn stop(ms: u64, number: u64, status_and_attrs: &str) -> String {
    format!("stop 1 1 {} {number} {status_and_attrs}\n", ms * MS)
}

/// Reads of 1 ms with these numbers, one every 100 ms.
fn reads(numbers: Range<u64>) -> String {
    numbers.map(|n| start(n * 100, n, "1") + &stop(n * 100 + 1, n, "0")).collect()
}

fn append(path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
    let mut file = File::options().append(true).create(true).open(path).unwrap();
    file.write_all(text.as_ref()).unwrap();
}
