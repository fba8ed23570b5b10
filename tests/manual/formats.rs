//! The samples of what is read and written.

use std::fs;

use arm_tests::{Launch, Scratch, example};
use serde_json::{Map, Value};

fn with_the_sample_log() -> Scratch {
    let scratch = Scratch::default();
    fs::write(scratch.path("arm.log"), example("docs/log-format.md", "", "exit ")).unwrap();
    scratch
}

#[test]
fn the_sample_records_can_be_read() {
    assert_eq!(with_the_sample_log().summary().cell("e2e_read", "total_ns"), 2_000_000);
    let totals = example("docs/log-format.md", "", "totals ");
    assert!(matches!(arm_log::parse_line(totals.as_bytes()), Ok(Some(_))), "{totals}");
}

#[test]
fn the_sample_of_json_has_the_real_keys() {
    let keys = |json: &str| {
        let object: Map<String, Value> = serde_json::from_str(json).unwrap();
        Vec::from_iter(object.into_iter().map(|entry| entry.0))
    };
    let scratch = with_the_sample_log();
    let printed = scratch.arm_report(&["summary", "--format=json", "arm.log"]).succeed().stdout;
    assert_eq!(keys(&example("docs/reports.md", "json", "skipped_lines")), keys(&printed));
}
