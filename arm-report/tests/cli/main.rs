//! The `arm-report` command, run on logs with literal times.

mod busiest;
mod declarations;
mod diagnose;
mod filters;
mod folded;
mod gates;
mod history;
mod html;
mod intervals;
mod joins;
mod keys;
mod lasting;
mod limits;
mod log;
mod many_labels;
mod order;
#[cfg(feature = "parquet")]
mod parquet;
mod reading;
mod slowest;
mod states;
mod text;
mod thinned;
#[cfg(all(feature = "otlp", feature = "perfetto"))]
mod traces;
mod usage;
mod views;
mod why;
mod why_patterns;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

/// The program in the README.
const CLASSIC: &str = r#"process 4711 4711 8123000000000 1 9f3c5a7e12d04b68 1798195111000000000 "fs1" "smbd"
init 4711 4711 8123000001200 1 "Samba file i/o stats" ""
getid 4711 4711 8123000002100 1 1 "e2e_read" "end-to-end read operation"
getid 4711 4711 8123000002900 2 1 "disk_read" "local disk read operation"
start 4711 4711 8123000010000 1 1 client="10.0.0.7"
start 4711 4711 8123000020000 2 2
stop 4711 4711 8123997279000 2 0 bytes=4096
stop 4711 4711 8130000111000 1 0
end 4711 4711 8130000120000 1
exit 4711 4711 8130000150000
"#;

#[derive(Debug)]
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arm-report"));
    command.args(args).env("TZ", "UTC").env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

fn saved(log: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::with_suffix(".log").unwrap();
    file.write_all(log.as_ref()).unwrap();
    file
}

/// Runs `arm-report ARGS… LOG`.
fn report(args: &[&str], log: impl AsRef<[u8]>) -> Ran {
    run(command(args).arg(saved(log).path()))
}

/// What a command prints, where it succeeds.
fn text(args: &[&str], log: impl AsRef<[u8]>) -> String {
    let ran = report(args, log);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    ran.stdout
}

fn json(args: &[&str], log: impl AsRef<[u8]>) -> Value {
    serde_json::from_str(&text(&[args, &["--format", "json"]].concat(), log)).unwrap()
}

/// The `columns` of each row, with a space between them.
fn rows(report: &Value, columns: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |row: &Value| columns.iter().map(|&it| cell(&row[it])).collect::<Vec<_>>().join(" ");
    report["rows"].as_array().unwrap().iter().map(line).collect()
}
