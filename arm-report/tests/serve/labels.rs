//! Users' names, keys and values as Prometheus labels, and the limits on them.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::log::Log;
use crate::scrape::{COUNT, Page, serve};
use crate::{command, complaint, folder};

const AWKWARD_KEYS: &str = "le,job,instance,a.b,__name__,quantity,application,transaction,le";

fn awkward_page() -> Page {
    let mut log = Log::new();
    let keys = r#"le="1" job="2" instance="3" a.b="4" __name__="5" quantity="6" x.y=-7"#;
    log.leaf("keys", 0..1, keys);
    log.leaf(r#"a\"} 1\x0aup{x=\"\\\x00\x0d é"#, 2..3, r#"le="\x1b[2J\xff""#);
    // Prometheus cannot tell either pair apart.
    log.leaf("empty", 4..5, r#"job="""#);
    log.leaf("empty", 6..7, "");
    log.leaf(r"\xff", 8..9, "");
    log.leaf(r"\\xff", 10..11, "");
    log.leaf("long", 12..13, &format!("job=\"x{}1\"", "é".repeat(5000)));
    log.leaf("long", 14..15, &format!("job=\"x{}2\"", "é".repeat(5000)));
    log.start("open", 16, "");
    let server = serve(&log.unclosed(), &["--by", AWKWARD_KEYS]);
    Page::at(server.address)
}

#[test]
fn any_key_gets_a_free_name_and_any_value_stays_text() {
    let page = awkward_page();
    for (labels, count) in [
        (r#""keys",attr_le="1",attr_job="2",attr_instance="3",a_b="4",attr___name__="5","#, "1"),
        (r#"attr_quantity="6""#, "1"),
        (r#"transaction="a\"} 1\nup{x=\"\\\\x00\\x0d é",attr_le="\\x1b[2J\\xff","#, "1"),
        (r#"transaction="empty""#, "2"),
        (r#"transaction="\\xff""#, "2"),
        (&format!("attr_job=\"x{}…\"", "é".repeat(255)), "2"),
    ] {
        assert_eq!(page.values(COUNT, labels), [count], "{labels}");
    }
    assert!(page.0.lines().all(|line| line.starts_with("arm_") || line.starts_with("# ")));
}

#[test]
fn keys_that_cannot_be_served_are_refused() {
    let folder = folder(&[]);
    let refusal = |args: &[&str]| {
        let mut serve = command(&["serve", "arm.log", "--stat-exporter", "127.0.0.1:0"]);
        complaint(serve.args(args).current_dir(&folder))
    };
    let by = |keys| refusal(&["--metrics", "127.0.0.1:0", "--by", keys]);
    assert!(by("a.b,a_b").contains("--by a.b and a_b would both be the label a_b"));
    assert!(by("user,").contains("empty key"));
    assert!(refusal(&["--by", "user"]).contains("--metrics"));
}

#[test]
fn label_sets_past_the_limit_are_counted_as_other() {
    let mut log = Log::new();
    for (at, user) in (0..).zip(["other", "ann", "bob", "eve", "ann"]) {
        log.leaf("read", at..at + 1, &format!("user=\"{user}\""));
    }
    log.leaf("write", 9..10, "user=\"ann\"");
    log.start("write", 11, "user=\"joe\"");
    let server = serve(&log.unclosed(), &["--by", "user", "--max-label-sets", "2"]);
    let page = Page::at(server.address);
    assert_eq!(page.values(COUNT, r#""read",user="ann""#), ["2"]);
    assert_eq!(page.values(COUNT, r#""read",user="other""#), ["3"]);
    assert_eq!(page.values(COUNT, r#""write",user="other""#), ["1"]);
    assert_eq!(page.values("arm_transactions_in_flight", r#""write",user="other""#), ["1"]);
    assert_eq!(page.values("arm_overflow_transactions_total", ""), ["3"]);
}

#[test]
fn classes_and_quantities_have_limits_too() {
    let mut log = Log::new();
    log.leaf("wide", 0..1, &String::from_iter((0..35).map(|key| format!("q{key}=1 "))));
    (1..1010).for_each(|at| _ = log.leaf(&format!("class{at}"), at..at + 1, ""));
    let server = serve(&log.close(), &["--max-label-sets", "3"]);
    let page = Page::at(server.address);
    assert_eq!((page.values(COUNT, "").len(), page.total(COUNT)), (1004, 1010.0));
    assert_eq!(page.values(COUNT, r#"application="other",transaction="other""#), ["7"]);
    assert_eq!(page.values("arm_overflow_transactions_total", ""), ["7"]);
    assert_eq!(page.total("arm_transaction_quantity_total"), 32.0);
    assert_eq!(page.values("arm_overflow_quantities_total", ""), ["3"]);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let mut check = Command::new("promtool");
    let mut check = check.args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    check.stdin.take().unwrap().write_all(awkward_page().0.as_bytes()).unwrap();
    assert!(check.wait().unwrap().success());
}

#[test]
#[ignore = "needs promtool"]
fn the_alerts_pass_their_tests_and_use_only_metrics_that_exist() {
    let mut test = Command::new("promtool");
    test.args(["test", "rules", "tests/serve/alerts.yml", "tests/serve/alerts_in_steps.yml"]);
    let output = test.output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let (rules, page) = (std::fs::read_to_string("../packaging/arm-alerts.yml"), awkward_page());
    let rules = rules.unwrap();
    let words = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    let names = Vec::from_iter(words.filter(|word| word.starts_with("arm_")));
    assert!(names.len() > 10 && names.iter().all(|name| !page.values(name, "").is_empty()));
}
