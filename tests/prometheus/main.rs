//! `arm-report serve --metrics` behind real recorders, and in front of a real Prometheus.

mod dashboard;

use std::net::SocketAddr;
use std::{fs, iter};

use arm_tests::{
    Child, Launch, Link, Metrics, Scratch, c_program, example, http_get, repository, wait_until,
};
use serde_json::Value;

const COUNT: &str = "arm_transaction_duration_seconds_count";
const SUM: &str = "arm_transaction_duration_seconds_sum";
const GAPS: &str = "arm_log_gaps_total";

struct Prometheus {
    _server: Child,
    address: SocketAddr,
}

impl Prometheus {
    fn scraping(target: SocketAddr, scratch: &Scratch) -> Self {
        let config = example("docs/prometheus.md", "yaml", "scrape_configs")
            .replace("/usr/local/share/arm", repository().join("packaging").to_str().unwrap())
            .replace("127.0.0.1:10402", &target.to_string())
            + "global: {scrape_interval: 1s}\n";
        assert!(config.contains(&target.to_string()), "{config}");
        fs::write(scratch.path("prometheus.yml"), config).unwrap();
        let mut command = scratch.command("prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        let mut server = command.arg("--web.listen-address=127.0.0.1:0").launch();
        let line = iter::repeat_with(|| server.read_error_line())
            .find(|line| line.contains("msg=\"Listening on\""))
            .unwrap();
        let address = line.split([' ', '=']).find_map(|word| word.parse().ok()).expect(&line);
        Self { _server: server, address }
    }

    /// The one value that `query` gives, if any.
    fn value(&self, query: &str) -> Option<f64> {
        let encoded = String::from_iter(query.bytes().map(|byte| format!("%{byte:02x}")));
        let reply = http_get(self.address, &format!("/api/v1/query?query={encoded}"))?;
        let reply: Value = serde_json::from_str(&reply).unwrap();
        reply["data"]["result"][0]["value"][1].as_str()?.parse().ok()
    }
}

#[test]
#[ignore = "needs prometheus"]
fn prometheus_scrapes_the_demo_through_rotation_and_agrees_with_the_summary() {
    let scratch = Scratch::default();
    for folder in ["files", "logs"] {
        fs::create_dir(scratch.path(folder)).unwrap();
    }
    fs::write(scratch.path("files/large"), vec![0; 1 << 20]).unwrap();
    let [server, client] = ["file_server", "file_client"]
        .map(|name| c_program(&format!("examples/{name}.c"), Link::Shared));
    let metrics = Metrics::start(&scratch, &["logs"]);
    let prometheus = Prometheus::scraping(metrics.address, &scratch);
    let settings = [("ARM_LOG", "logs/arm.log"), ("ARM_LOG_MAX", "64K"), ("ARM_LOG_KEEP", "10000")];
    let mut server = scratch.command(server).arg("files").envs(settings).launch();
    let port = server.read_line();
    let load = || scratch.command(&client).args([&port, "2", "1", "large", "missing"]).succeed();
    let scraped = || prometheus.value(&format!("sum({COUNT})"));

    load();
    wait_until("Prometheus has scraped the first load", || scraped() > Some(0.0));
    let files = scratch.list("logs").len();
    wait_until("the log is rotated after that", || {
        load();
        scratch.list("logs").len() > files
    });
    server.signal(libc::SIGTERM);
    server.succeed();

    let summary = scratch.table(&["summary", "--strict", "logs"]);
    let count = summary.sum("count") as f64;
    wait_until("Prometheus has it all", || scraped() >= Some(count));
    assert!(summary.rows().len() >= 5 && summary.sum("failed") > 0);
    for name in summary.rows().iter().map(|row| row["transaction"].as_str().unwrap()) {
        let of = |metric| prometheus.value(&format!("{metric}{{transaction=\"{name}\"}}")).unwrap();
        let seen = [of(COUNT), (of(SUM) * 1e9).round(), of("arm_transactions_failed_total")];
        let expected = ["count", "total_ns", "failed"].map(|it| summary.cell(name, it) as f64);
        assert_eq!(seen, expected, "{name}");
    }
    assert_eq!(prometheus.value(&format!("sum(resets({COUNT}[5m])) + sum({GAPS})")), Some(0.0));

    // The demo has no quantities.
    fs::write(scratch.path("logs/bytes.log"), example("docs/log-format.md", "", "exit ")).unwrap();
    for query in example("docs/prometheus.md", "promql", "rate(").lines() {
        let series = format!("count({query})");
        wait_until(&format!("{query} has a value"), || prometheus.value(&series).is_some());
    }
}

/// The count and the gaps after each of two bursts, during which `serve` cannot look.
fn after_bursts(keep: &str) -> [[u64; 2]; 2] {
    let scratch = Scratch::default();
    let metrics = Metrics::start(&scratch, &["arm.log"]);
    assert_eq!(metrics.totals([COUNT, GAPS]), [0, 0]);
    [(); 2].map(|()| {
        metrics.server.signal(libc::SIGSTOP);
        let mut host = scratch.host("puppet");
        let mut host = host.envs([("ARM_LOG_MAX", "64K"), ("ARM_LOG_KEEP", keep)]).launch();
        host.tell("nfs_reads 10000");
        host.succeed();
        metrics.server.signal(libc::SIGCONT);
        metrics.totals([COUNT, GAPS])
    })
}

#[test]
fn each_burst_that_rotates_files_away_unread_shows_as_a_gap() {
    let [[first, first_gaps], [second, second_gaps]] = after_bursts("5");
    assert!(first < 10_000 && second - first < 10_000, "{first} and {second}");
    assert_eq!([first_gaps, second_gaps], [1, 2]);
}

#[test]
fn a_burst_whose_files_are_all_kept_shows_no_gap() {
    assert_eq!(after_bursts("100"), [[10_000, 0], [20_000, 0]]);
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit() {
    let scratch = Scratch::default();
    fs::create_dir(scratch.path("bin")).unwrap();
    std::os::unix::fs::symlink(arm_tests::release("arm-report"), scratch.path("bin/arm-report"))
        .unwrap();
    let unit = fs::read_to_string(repository().join("packaging/arm-metrics.service.in")).unwrap();
    let unit = unit.replace("@PREFIX@/", scratch.path("").to_str().unwrap());
    fs::write(scratch.path("arm-metrics.service"), unit).unwrap();
    let mut verify = scratch.command("systemd-analyze");
    let output = verify.args(["verify", "--man=no", "./arm-metrics.service"]).succeed();
    assert!(!output.stderr.contains("arm-metrics"), "{}", output.stderr);
}
