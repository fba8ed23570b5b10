//! `arm-nfstrace import`, read back through `arm-report`.
//!
//! `samples/` has traces of Debian kernels that were their own NFS servers, and their counters
//! before and after. `writer` writes and syncs 1 MiB; `reader` reads, renames and removes it. In
//! `stall.txt` mountd keeps the server waiting for 7 seconds.

mod clues;
mod input;
mod late_names;
mod losses;
mod rpcs;
mod samples;

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Command;

use arm_nfstrace::pairing::{ClockPair, Options, Pairing, Selection};
use arm_tests::{Launch, Scratch};
use flate2::read::GzDecoder;

fn sample(name: &str) -> String {
    let path = format!("{}/tests/import/samples/{name}.gz", env!("CARGO_MANIFEST_DIR"));
    io::read_to_string(GzDecoder::new(File::open(path).unwrap())).unwrap()
}

/// The command that makes `arm.log` of `trace`.
fn importer(scratch: &Scratch, trace: impl AsRef<[u8]>) -> Command {
    fs::write(scratch.path("trace.txt"), trace).unwrap();
    let mut command = scratch.command(env!("CARGO_BIN_EXE_arm-nfstrace"));
    command.args(["import", "trace.txt", "-o", "arm.log"]);
    command
}

fn import(trace: &str, flags: &[&str]) -> Scratch {
    let scratch = Scratch::default();
    importer(&scratch, trace).arg("--strict").args(flags).succeed();
    scratch
}

/// The pairing alone, of everything.
fn pairing<W: Write>(slow: Option<&str>, log: W) -> Pairing<W> {
    let (selection, clocks) = (Selection::default(), ClockPair { trace_ns: 0, unix_ns: 0 });
    let slow = slow.map(|thresholds| thresholds.parse().unwrap());
    Pairing::new(
        Options { selection, slow, names_on_kept_trees_only: false, host: "h".into(), clocks },
        log,
    )
}

/// These columns of a view, a sorted line for each row, with `-` for nothing.
fn rows(scratch: &Scratch, view: &[&str], columns: &str) -> Vec<String> {
    let table = scratch.table(&[view, &["--strict", "arm.log"]].concat());
    let mut rows = Vec::new();
    for row in table.rows() {
        let cells = columns.split(' ').map(|column| match &row[column] {
            cell if cell.is_null() || cell == "" => "-".to_owned(),
            cell => cell.as_str().map_or_else(|| cell.to_string(), str::to_owned),
        });
        rows.push(cells.collect::<Vec<_>>().join(" "));
    }
    rows.sort();
    rows
}

/// A trace from lines of `MICROSECONDS NAME-THREAD CPU EVENT`. Other lines stay as they are.
fn trace(script: &str) -> String {
    let line = |line: &str| match line.trim().splitn(4, ' ').collect::<Vec<_>>()[..] {
        [us, thread, cpu, event] if let Ok(us) = us.parse::<u64>() => {
            let (seconds, us) = (10 + us / 1_000_000, us % 1_000_000);
            format!("{thread:>20} [00{cpu}] ..... {seconds}.{us:06}: {event}\n")
        }
        _ => format!("{}\n", line.trim()),
    };
    script.lines().map(line).collect()
}
