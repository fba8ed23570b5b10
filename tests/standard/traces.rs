//! `arm_traceparent`.

use std::fs;

use arm_tests::{Launch, Scratch};

use crate::scenario;

const CALLER: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00";

#[test]
fn the_ids_that_go_out_are_those_of_the_export() {
    let (scratch, output) = scenario("traced", "headers");
    scratch.arm_report(&["export", "--to", "otlp", "-o", "spans", "arm.log"]).succeed();
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let export = hex(&fs::read(scratch.path("spans")).unwrap());
    // A span's first fields are its trace, its id, any parent and its name.
    let has = |header: &str, parent: Option<&str>, name: &str| {
        let (trace, span) = (&header[3..35], &header[36..52]);
        let parent = parent.map(|id| format!("2208{id}")).unwrap_or_default();
        let name = format!("2a{:02x}{}", name.len(), hex(name.as_bytes()));
        export.contains(&format!("0a10{trace}1208{span}{parent}{name}"))
    };
    let [request, call, apart, callee, restarted] = output.stdout.lines().collect::<Vec<_>>()[..]
    else {
        panic!("{}", output.stdout)
    };
    let query = export.split_once(&format!("2208{}2a05{}", &request[36..52], hex(b"query")));
    let query = query.map(|(before, _)| &before[before.len() - 16..]).unwrap();
    assert!(has(request, Some(&CALLER[36..52]), "request"));
    assert!(has(call, Some(query), "call"));
    assert!(has(apart, None, "apart") && has(restarted, None, "restarted"));
    assert!(has(callee, Some(&apart[36..52]), "callee"));
    assert_eq!(
        [&request[..35], &call[..35], &callee[..35]],
        [&CALLER[..35], &CALLER[..35], &apart[..35]]
    );
    assert_eq!([&call[53..], &apart[53..]], ["00", "01"]);
}

#[test]
fn thinning_keeps_a_trace_only_on_the_trees_that_it_keeps() {
    let scratch = Scratch::default();
    scratch.host("traced").arg("many").env("ARM_SLOW", "1h").succeed();
    let log = fs::read_to_string(scratch.path("arm.log")).unwrap();
    let totals = Vec::from_iter(log.lines().filter(|line| line.starts_with("totals ")));
    assert!(
        totals.len() <= 6 && totals.iter().all(|line| line.ends_with(" user=\"ann\"")),
        "{log}"
    );
    assert!(!totals.concat().contains("arm.trace") && log.contains(" arm.trace=\"4bf92f"), "{log}");
    assert_eq!(scratch.summary().cell("request", "count"), 3000);
}

#[test]
fn with_the_log_off_the_callers_header_passes_through() {
    let scratch = Scratch::default();
    let output = scratch.host("traced").arg("recording_off").env("ARM_LOG", "off").succeed();
    assert_eq!(output.stdout, format!("{CALLER}\n\n"));
}
