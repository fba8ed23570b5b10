//! The shipped dashboard and alerts, over a file server's log and the shipped unit's flags.

use std::fs::{self, File};
use std::io::Write;
use std::time::SystemTime;

use arm_tests::{Metrics, Scratch, repository, wait_until};
use serde_json::Value;

use crate::{COUNT, Prometheus};

const HEAD: &str = "init 7 7 0 1 \"smbd\" \"\"\ngetid 7 7 0 1 1 \"smb2.create\" \"\"\n\
                    getid 7 7 0 2 1 \"smb2.write\" \"\"\ngetid 7 7 0 3 1 \"disk_write\" \"\"\n";

/// A look for a `desktop.ini`, a write that fails, and one that works, with its disk call.
fn round(at: u64) -> String {
    let who = r#"parent=none user="ann" share="data""#;
    let [a, b, c, d, ns] = [4 * at + 1, 4 * at + 2, 4 * at + 3, 4 * at + 4, at * 1000];
    let end = ns + 500;
    format!(
        "start 7 7 {ns} {a} 1 {who}\nstop 7 7 {end} {a} 2 error=\"NT_STATUS_OBJECT_NAME_NOT_FOUND\"\n\
         start 7 7 {ns} {b} 2 {who}\nstop 7 7 {end} {b} 2 error=\"NT_STATUS_DISK_FULL\"\n\
         start 7 7 {ns} {c} 2 {who}\nstart 7 7 {ns} {d} 3 parent={c}\n\
         stop 7 7 {end} {d} 0 bytes=4096\nstop 7 7 {end} {c} 0 bytes=4096\nlost 7 7 {end} 1\n"
    )
}

fn packaged(name: &str) -> String {
    fs::read_to_string(repository().join("packaging").join(name)).unwrap()
}

#[test]
#[ignore = "needs prometheus"]
fn every_query_has_an_answer_and_only_the_real_failures_would_alert() {
    let scratch = Scratch::default();
    let mut log = File::create(scratch.path("arm.log")).unwrap();
    let now_ns = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    write!(log, "process 7 7 0 1 0000000000000007 {now_ns} \"fs1\" \"smbd\"\n{HEAD}").unwrap();
    let unit = packaged("arm-metrics.service.in");
    let flags = unit.lines().find(|line| line.contains("--by ")).unwrap().split_whitespace();
    let metrics = Metrics::start(&scratch, &Vec::from_iter(flags.chain(["arm.log"])));
    let prometheus = Prometheus::scraping(metrics.address, &scratch);
    let mut rounds = 0..;
    wait_until("Prometheus has seen the counts rise", || {
        log.write_all(String::from_iter(rounds.by_ref().take(20).map(round)).as_bytes()).unwrap();
        let rising = format!("count(increase({COUNT}[15m]) >= 40)");
        prometheus.value(&rising) == Some(3.0)
    });

    let dashboard: Value = serde_json::from_str(&packaged("grafana-dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = Vec::from_iter(panels.iter().flat_map(|it| it["targets"].as_array().unwrap()));
    assert!(targets.len() >= 20);
    let idle = ["in_flight", "aborted", "gaps", "skipped", "overflow"];
    for query in targets.iter().map(|target| target["expr"].as_str().unwrap()) {
        let most = prometheus.value(&format!("max({query})")).expect(query);
        assert!(most > 0.0 || idle.iter().any(|it| query.contains(it)), "{query} is {most}");
    }

    let alerts = packaged("arm-alerts.yml");
    let rule = alerts.split_once("alert: ArmTransactionsFailing").unwrap().1;
    let failing = rule.split_once("expr: |").unwrap().1.split_once("for:").unwrap().0;
    let of = |class| format!("({failing}) and on (transaction) {COUNT}{{transaction=\"{class}\"}}");
    assert_eq!(prometheus.value(&of("smb2.create")), None);
    assert!(prometheus.value(&of("smb2.write")).is_some());
}
