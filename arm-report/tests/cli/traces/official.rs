//! The formats' own definitions find in our output what the CSV export has.

use std::collections::BTreeMap;

use super::{client_and_server, exported, requests, tangle};
use crate::log::Log;
use crate::{run, saved, text};

type Row = BTreeMap<String, String>;

fn log() -> String {
    let mut awkward = Log::of_run(3);
    awkward.span(r#"a;\"b\" é\x00\xff"#, 0..1, r#"user="x\xfe y" size="large" id=9"#, |log| {
        log.leaf("", 0..0, "size=-5");
    });
    let many = requests(8000).replace("0000000000000001", "ffffffffffffffff");
    client_and_server() + &awkward.close() + &tangle(4) + &many
}

fn assert_decoded(format: &str) {
    let (log, file) = (log(), saved(exported(format, &[], &log())));
    let ran =
        run(arm_tests::python().args(["tests/python/trace_rows.py", format]).arg(file.path()));
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    let mut found: Vec<Row> = serde_json::from_str(&ran.stdout).unwrap();
    let csv = text(&["export", "--to", "csv"], log);
    let mut expected: Vec<Row> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    for rows in [&mut found, &mut expected] {
        for row in rows.iter_mut() {
            row.retain(|key, value| !value.is_empty() && key != "path" && key != "open_ns");
        }
        rows.sort();
    }
    assert!(found.len() == expected.len() && found.len() > 9000);
    found.iter().zip(&expected).for_each(|(found, expected)| assert_eq!(found, expected));
}

#[test]
#[ignore = "needs Python's packages: make python"]
fn perfetto_s_definitions_find_every_transaction_and_parent() {
    assert_decoded("perfetto");
}

#[test]
#[ignore = "needs Python's packages: make python"]
fn opentelemetry_s_definitions_find_every_transaction_and_parent() {
    assert_decoded("otlp");
}
