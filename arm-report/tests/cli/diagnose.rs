//! `diagnose`, on offices whose faults are known.

use serde_json::Value;

use crate::log::{EPOCH_NS, Log};
use crate::thinned::thin;
use crate::{json, report, text};

const MS: u64 = 1_000_000;
const USERS: [&str; 4] = ["ann", "bob", "eve", "joe"];

/// One request with one child, which a test may change.
#[derive(Clone)]
struct Request {
    /// Its place in the log, and when it starts.
    number: u64,
    at_ms: u64,
    user: &'static str,
    class: &'static str,
    attrs: String,
    own_us: u64,
    call: &'static str,
    call_attrs: &'static str,
    call_us: u64,
    calls: u64,
    status: u8,
}

/// A request every `gap_us`, from four users in turn. Two share `data`, and two `plans`.
fn office(count: u64, gap_us: u64, mut change: impl FnMut(&mut Request)) -> Log {
    let (mut log, mut random) = (Log::new(), fastrand::Rng::with_seed(count));
    for number in 0..count {
        let (at, start_ns) = (number as usize % 4, number * gap_us * 1000);
        let mut it = Request {
            number,
            at_ms: start_ns / MS,
            user: USERS[at],
            class: ["open", "close", "look"][number as usize / 4 % 3],
            attrs: String::new(),
            own_us: random.u64(100..200),
            call: "load",
            call_attrs: "",
            call_us: random.u64(100..200),
            calls: 1,
            status: 0,
        };
        change(&mut it);
        let share = ["data", "plans"][at / 2];
        let labels = format!(r#"user="{}" client="10.0.0.{at}" share="{share}""#, it.user);
        let id = log.start(it.class, start_ns, &format!("parent=none {labels} {}", it.attrs));
        let ends = |call: u64| start_ns + call * it.call_us * 1000;
        for call in 0..it.calls {
            let attrs = format!("parent={id} {}", it.call_attrs);
            log.leaf(it.call, ends(call)..ends(call + 1), &attrs);
        }
        log.record("stop", ends(it.calls) + it.own_us * 1000, &format!("{id} {}", it.status));
    }
    log
}

fn findings(log: &str) -> Vec<Value> {
    json(&["diagnose"], log)["findings"].as_array().unwrap().clone()
}

/// Each finding's pattern, cause, kind, where, who and victims.
fn briefly(log: &str) -> Vec<String> {
    let keys = ["pattern", "cause", "kind", "where", "who", "victims"];
    let brief = |it: &Value| keys.map(|key| it[key].to_string().replace('"', "")).join(" | ");
    findings(log).iter().map(brief).collect()
}

/// The same in the full log and in a thinned one.
#[track_caller]
fn assert_found(log: Log, expected: &[&str]) {
    let full = log.close();
    assert_eq!(briefly(&full), expected, "in the full log");
    assert_eq!(briefly(&thin(&full, "20ms", 0)), expected, "in the thinned log");
}

#[test]
fn a_slow_call_on_one_share_is_one_finding_for_all_its_classes() {
    let log = office(1200, 50_000, |it| {
        (it.call, it.call_attrs) = ("disk_stat", r#"file="plans/2027/a.xls""#);
        it.call_us += if it.user > "bob" { 30_000 } else { 0 };
    });
    let said = text(&["diagnose"], log.clone().close());
    let sentence = "1. 600 transactions on share plans, chiefly ";
    assert!(said.starts_with(sentence) && said.contains("Cost:     18.0 s, in the "), "{said}");
    let found = briefly(&log.close());
    assert!(
        matches!(&found[..], [it] if it.starts_with("peer") && it.ends_with(
            ";disk_stat | slower_calls | plans/2027/a.xls | null | [share=plans]"
        )),
        "{found:?}"
    );
}

#[test]
fn a_tail_and_a_period_name_their_child_and_come_in_the_order_of_their_cost() {
    let log = office(2400, 50_000, |it| match it.class {
        "open" if it.number % 49 == 0 => (it.call, it.call_us) = ("lock", 40_000),
        "close" if (30_000..45_000).contains(&it.at_ms) => it.calls = 200,
        _ => {}
    });
    let found = findings(&log.clone().close());
    let [from, until] = ["from_unix_ns", "until_unix_ns"].map(|it| found[0][it].as_u64().unwrap());
    assert_eq!([from, until].map(|ns| (ns - EPOCH_NS + 500 * MS) / 1000 / MS), [30, 45]);
    let expected = [
        "period | close;load | more_calls | null | null | []",
        "tail | open;lock | slower_calls | null | null | []",
    ];
    assert_found(log, &expected);
}

#[test]
fn a_user_who_is_slow_below_the_threshold_is_found_in_the_totals() {
    let log = office(2400, 20_000, |it| {
        it.class = "open";
        it.call_us += if it.user == "eve" { 6000 } else { 0 };
    });
    let advice = &findings(&thin(&log.clone().close(), "20ms", 0))[0]["advice"];
    assert!(advice.as_str().unwrap().contains("lower ARM_SLOW"), "{advice}");
    let eve = "[user=eve,client=10.0.0.2,share=plans]";
    assert_found(log, &[&format!("peer | open;load | slower_calls | null | null | {eve}")]);
}

#[test]
fn names_that_were_switched_on_late_still_name_the_folder() {
    let log = office(400, 50_000, |it| {
        if it.user == "ann" {
            (it.class, it.call, it.call_us) = ("open", "disk_list", 40_000);
            it.call_attrs = if it.at_ms > 15_000 { r#"file="scans""# } else { "" };
        }
    });
    assert_eq!(findings(&log.close())[0]["where"], "scans");
}

#[test]
fn a_peer_shows_what_is_usual_though_most_are_slow() {
    let log = office(400, 50_000, |it| {
        it.class = "open";
        it.call_us += if it.user == "ann" { 0 } else { 30_000 };
    });
    assert_found(log, &["tail | open;load | slower_calls | null | null | []"]);
}

#[test]
fn a_known_call_may_be_always_far_too_slow() {
    let log = office(5, 3_000_000, |it| {
        (it.class, it.call, it.call_us) = ("smb.connect", "name_lookup", 2_000_000);
    });
    assert_found(log, &["always | smb.connect;name_lookup | slower_calls | null | null | []"]);
}

const HELD: &str = r#"holder_user="backup" holder_client="10.0.0.9" file="a.xls""#;
const WAITED: &str = "open;lease_break | lock | a.xls | user=backup, client=10.0.0.9 | \
                      [user=ann,client=10.0.0.0,share=data]";

#[test]
fn one_hang_among_many_requests_is_exact_and_names_its_holder() {
    let log = office(30_000, 2000, |it| {
        if it.number == 12 {
            (it.call, it.call_attrs, it.call_us) = ("lease_break", HELD, 35_000_000);
        }
    });
    let log = log.close();
    assert_eq!(briefly(&log), [format!("hang | {WAITED}")]);
    assert!(text(&["diagnose"], &log).starts_with("1. One open of user ann hung for 35.0 s, "));
}

#[test]
fn a_busy_log_that_is_only_sampled_has_no_chance_flood() {
    let mut random = fastrand::Rng::with_seed(3);
    let log = office(60_000, 4000, |it| {
        (it.calls, it.own_us) = (0, if random.u32(..200) == 0 { 40_000 } else { 2000 });
        it.class = ["open", "close", "look"][random.usize(..3)];
    });
    assert_eq!(briefly(&log.close()), [""; 0]);
}

#[test]
fn a_hang_that_is_still_open_has_its_open_child_as_the_cause() {
    let mut log = office(200, 50_000, |_| {});
    let ann = r#"parent=none user="ann" client="10.0.0.0" share="data""#;
    let open = log.start("open", 2000 * MS, ann);
    log.start("watch", 2000 * MS + 1, r#"parent=none user="bob""#);
    log.start("lease_break", 2001 * MS, &format!("parent={open} {HELD}"));
    assert_eq!(briefly(&log.unclosed()), [format!("open | {WAITED}")]);
}

#[test]
fn a_flood_is_a_finding_only_if_the_others_suffer() {
    for wait_ms in [0, 8] {
        let is_flood = |at_ms| (20_000..24_000).contains(&at_ms);
        let mut log = office(2000, 20_000, |it| {
            it.attrs = format!("wait_ns={}", u64::from(is_flood(it.at_ms)) * wait_ms * MS);
        });
        for at_ms in 20_000..24_000 {
            log.leaf("list", at_ms * MS..at_ms * MS + 900_000, r#"parent=none user="backup""#);
        }
        let flood = "flood | queue wait | wait | null | user=backup, transaction=list | []";
        assert_eq!(briefly(&log.close()), &[flood][..usize::from(wait_ms > 0)]);
    }
}

#[test]
fn failures_are_a_finding_when_they_rise_and_not_while_they_are_routine() {
    let log = office(2400, 20_000, |it| {
        let error = match it.class {
            "look" if it.number % 2 == 0 => "NT_STATUS_OBJECT_NAME_NOT_FOUND",
            "close" if it.at_ms > 36_000 => "ENOSPC",
            _ => return,
        };
        (it.status, it.attrs) = (2, format!("error=\"{error}\""));
    });
    assert_found(log, &["failures | close | failures | ENOSPC | null | []"]);
}

#[test]
fn a_user_who_is_always_refused_is_a_finding_and_so_are_errors_with_many_texts() {
    let fail = |error: fn(&Request) -> Option<String>| {
        office(600, 20_000, |it| {
            if let Some(error) = error(it) {
                (it.class, it.status, it.attrs) = ("open", 2, format!("error=\"{error}\""));
            }
        })
    };
    let ann = "failures | open | failures | EACCES | null | [user=ann,client=10.0.0.0,share=data]";
    assert_found(fail(|it| (it.user == "ann").then(|| "EACCES".into())), &[ann]);
    let unnamed = "failures | open | failures | null | null | []";
    assert_found(fail(|it| (it.at_ms > 9000).then(|| format!("bad {}", it.number))), &[unnamed]);
}

#[test]
fn faults_of_two_shares_at_two_times_stay_apart() {
    let log = office(2400, 50_000, |it| match (it.user > "bob", it.at_ms / 10_000) {
        (false, 2) => (it.class, it.call, it.call_us) = ("open", "disk_stat", 45_000),
        (true, 9) => (it.class, it.call, it.call_us) = ("close", "disk_sync", 30_000),
        _ => {}
    });
    let expected = [
        "period | open;disk_stat | slower_calls | null | null | [share=data]",
        "period | close;disk_sync | slower_calls | null | null | [share=plans]",
    ];
    assert_found(log, &expected);
}

#[test]
fn a_rare_class_shows_its_hang_or_says_that_it_cannot_be_judged() {
    let with_saves = |count: u64| {
        office(200, 50_000, |it| {
            it.class = if it.number < count { "save" } else { "open" };
            it.own_us += if it.number == 0 { 35_000_000 } else { 0 };
        })
    };
    assert!(briefly(&with_saves(5).close())[0].starts_with("hang | self time | self"));
    let said = text(&["diagnose"], with_saves(1).close());
    assert!(said.contains("One save took 35.0 s, and the log has too few like it"), "{said}");
}

#[test]
fn misses_of_a_cache_and_large_reads_among_the_totals_are_no_finding() {
    let log = office(1500, 20_000, |it| {
        (it.class, it.call, it.attrs) = ("read", "disk_read", "bytes=4096".into());
        match it.number % 35 {
            0 => (it.call_us, it.attrs) = (12_500, "bytes=8388608".into()),
            1..7 => it.call_us = 6000,
            _ => {}
        }
    });
    assert_found(log, &[]);
}

#[test]
fn natural_variation_is_no_finding() {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..12 {
        let mean_us = [300.0, 3000.0, 15_000.0][round % 3];
        let log = office(random.u64(100..1500), 50_000, |it| {
            let normal: f64 = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
            let factor = if round < 6 { -random.f64().ln() } else { (0.8 * normal).exp() };
            it.call_us = (mean_us * factor) as u64;
            it.own_us += if random.u32(..300) == 0 { random.u64(1000..9000) } else { 0 };
        });
        assert_eq!(briefly(&log.close()), [""; 0], "round {round}");
    }
}

#[test]
fn large_transactions_are_judged_by_their_size() {
    let log = office(1200, 100_000, |it| {
        let bytes = if it.number % 7 == 0 { 8 << 20 } else { 4096 };
        (it.attrs, it.call_us) = (format!("bytes={bytes}"), it.call_us + bytes / 200);
    });
    let said = text(&["diagnose"], log.close());
    assert!(
        said.starts_with("Nothing is wrong") && said.contains("large ones, by bytes"),
        "{said}"
    );
}

#[test]
fn the_requests_inside_one_long_transaction_are_judged() {
    let mut log = Log::new();
    log.span("main", 0..30_000 * MS, "", |log| {
        for at in 0..500 {
            let length_ns = if at % 40 == 39 { 45 * MS } else { MS };
            log.leaf("request", at * 50 * MS..at * 50 * MS + length_ns, "");
        }
    });
    let log = log.close();
    assert_eq!(briefly(&log), ["tail | self time | self | null | null | []"]);
    assert!(text(&["diagnose"], &log).contains("Advice:   Run `arm-watch`"));
}

#[test]
fn classes_of_one_name_in_two_applications_are_not_compared() {
    let of_length = |run, application, length_ms| {
        let mut log = Log::of_run(run);
        (0..100 / run.pow(3))
            .for_each(|at| _ = log.leaf("job", at * 90 * MS..(at * 90 + length_ms) * MS, ""));
        log.close().replace("\"app\"", application)
    };
    assert_eq!(briefly(&(of_length(1, "\"web\"", 1) + &of_length(2, "\"batch\"", 80))), [""; 0]);
}

#[test]
fn too_short_a_log_cannot_tell() {
    let ran = report(&["diagnose"], office(3, 1000, |_| {}).close());
    assert!(ran.code == 0 && ran.stdout.starts_with("The log cannot tell"), "{ran:?}");
}

#[test]
fn the_evidence_runs_in_a_shell_whatever_a_user_is_called() {
    let log = office(400, 50_000, |it| {
        if it.user == "bob" {
            (it.user, it.call_us) = (r"=o'b $(exit 3)\x1b", 30_000);
        }
    });
    let file = crate::saved(log.close());
    let diagnose =
        |format| crate::run(crate::command(&["diagnose", format]).arg(file.path())).stdout;
    assert!(!diagnose("--format=table").contains('\x1b'));
    assert!(diagnose("--format=csv").starts_with("sentence,pattern,cause,kind,where,who,victims,"));
    let found: Value = serde_json::from_str(&diagnose("--format=json")).unwrap();
    let command = found["findings"][0]["command"].as_str().unwrap();
    let command = command.replacen("arm-report", env!("CARGO_BIN_EXE_arm-report"), 1);
    let shown = crate::run(std::process::Command::new("sh").args(["-c", &command]));
    assert!(shown.stdout.contains("1. 30.") && shown.stdout.contains("$(exit 3)"), "{shown:?}");
}
