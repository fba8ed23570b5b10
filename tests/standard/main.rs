//! Both ARM standards and our extensions, as C programs see them.

mod arm2;
mod arm4;
mod bad_input;
mod headers;
mod keys;
mod languages;
mod processes;
mod switched_off;
mod traces;

use std::collections::BTreeMap;
use std::fs;

use arm_log::parse::parse_line;
use arm_log::{Body, Value};
use arm_tests::{Launch, Output, Scratch};

/// Runs one scenario of a program in `tests/c/`, which must be silent and leave a complete log.
#[track_caller]
fn scenario(program: &str, name: &str) -> (Scratch, Output) {
    let scratch = Scratch::default();
    let output = scratch.host(program).arg(name).succeed();
    assert_eq!(output.stderr, "");
    scratch.log().assert_complete(1);
    (scratch, output)
}

/// For each stop in a log of one run, the last value of each attribute, as `key=1 other="text"`.
fn attributes(scratch: &Scratch) -> Vec<String> {
    let text = fs::read_to_string(scratch.path("arm.log")).unwrap();
    let mut open = BTreeMap::<u64, BTreeMap<&[u8], String>>::new();
    let mut stopped = Vec::new();
    for record in text.lines().filter_map(|line| parse_line(line.as_bytes()).unwrap()) {
        let (Body::Start { number, attrs, .. }
        | Body::Update { number, attrs, .. }
        | Body::Stop { number, attrs, .. }) = record.body
        else {
            continue;
        };
        let latest = open.entry(number).or_default();
        for (key, value) in attrs {
            let value = match value {
                Value::Quantity(quantity) => quantity.to_string(),
                Value::Label(label) => format!("\"{}\"", label.unescape().escape_ascii()),
            };
            latest.insert(key, format!("{}={value}", key.escape_ascii()));
        }
        if let Body::Stop { .. } = record.body {
            stopped.push(latest.values().cloned().collect::<Vec<_>>().join(" "));
        }
    }
    stopped
}

/// The sorted rows of `tree`, as `path count`.
fn tree(scratch: &Scratch, logs: &[&str]) -> Vec<String> {
    let table = scratch.table(&[&["tree", "--strict"], logs].concat());
    let rows = table.rows().iter();
    let mut rows: Vec<_> =
        rows.map(|row| format!("{} {}", row["path"].as_str().unwrap(), row["count"])).collect();
    rows.sort();
    rows
}

#[test]
#[ignore = "needs Valgrind"]
fn clients_of_both_standards_are_clean_under_valgrind() {
    for program in ["arm2_buffers", "arm4", "arm4_bad_input"] {
        let scratch = Scratch::default();
        let mut valgrind = scratch.command("valgrind");
        valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full"]);
        // The writer thread's stack is still in use at exit, and counts as possibly lost.
        valgrind.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
        let output = valgrind.arg(scratch.host(program).get_program()).arg("all").succeed();
        assert_eq!(output.stderr, "");
        scratch.log().assert_complete(1);
    }
}
