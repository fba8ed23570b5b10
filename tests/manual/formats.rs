//! The samples of what is read and written.

use std::fs;
use std::path::PathBuf;

use arm_tests::{Launch, Scratch, example, repository};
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

#[test]
fn the_samples_have_every_key_that_the_format_names() {
    let read = |path: PathBuf| fs::read_to_string(path).unwrap();
    let samples = fs::read_dir(repository().join("tests/logs")).unwrap();
    let samples: String = samples.map(|entry| read(entry.unwrap().path())).collect();
    let page = read(repository().join("docs/log-format.md"));
    let (records, _) = page.split_once("## What a writer keeps to").unwrap();
    let code = records.split('`').skip(1).step_by(2);
    let keys = Vec::from_iter(code.filter_map(|code| code.split_once('=')).map(|it| it.0));
    assert!(keys.contains(&"kept_only"), "{keys:?}");
    for key in keys.into_iter().filter(|key| *key != "key" && !key.contains(' ')) {
        assert!(samples.contains(&format!(" {key}=")), "{key}");
    }
}
