//! Compares the first finding with a saved run's answer.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use arm_read::filter::is_match;
use arm_tests::Launch;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Right,
    /// It names another cause or culprit, or anything in a healthy run.
    Wrong,
    /// It has no finding, cannot tell the cause, or names no culprit.
    Silent,
}

pub struct Score {
    pub scenario: String,
    pub is_healthy: bool,
    pub verdict: Verdict,
    run: PathBuf,
    answer: Value,
    finding: Value,
}

pub fn score(arm_report: &Path, run: &Path) -> Score {
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let answer = parse(&fs::read_to_string(run.join("answer.json")).unwrap());
    let logs = ["arm.log", "watch.log"].map(|log| run.join(log));
    let mut diagnose = Command::new(arm_report);
    diagnose.args(["diagnose", "--format", "json"]).args(logs.iter().filter(|log| log.exists()));
    let diagnosis = parse(&diagnose.succeed().stdout);
    let findings = diagnosis["findings"].as_array().expect("no list of findings");
    let (finding, expected) =
        (findings.first().cloned().unwrap_or_default(), text(&answer["expected"]));
    Score {
        scenario: text(&answer["scenario"]).into(),
        is_healthy: expected.is_empty(),
        verdict: judge(&finding, expected),
        run: run.into(),
        answer,
        finding,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn judge(finding: &Value, expected: &str) -> Verdict {
    if expected.is_empty() {
        return if finding.is_null() { Verdict::Right } else { Verdict::Wrong };
    }
    let verdicts: Vec<_> = expected.split(", ").map(|claim| check(finding, claim)).collect();
    let is_right = verdicts.iter().all(|&it| it == Verdict::Right);
    // A flood is told by its sender, whatever the cause.
    let is_flood = expected.starts_with("who=");
    match () {
        () if finding["kind"] == "self" && !(is_flood && is_right) => Verdict::Silent,
        () if is_right => Verdict::Right,
        () if verdicts.contains(&Verdict::Wrong) => Verdict::Wrong,
        () => Verdict::Silent,
    }
}

fn check(finding: &Value, claim: &str) -> Verdict {
    let (field, glob) = claim.split_once('=').unwrap();
    let named: Vec<_> = match &finding[field] {
        // Victims under other keys contradict nothing.
        Value::Array(victims) => {
            let key = glob.split_inclusive('=').next().unwrap();
            victims.iter().map(text).filter(|victim| victim.starts_with(key)).collect()
        }
        value => value.as_str().into_iter().collect(),
    };
    match named[..] {
        [] => Verdict::Silent,
        _ if named.iter().any(|it| is_match(glob, it)) => Verdict::Right,
        _ => Verdict::Wrong,
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { scenario, is_healthy, verdict, run, answer, finding } = self;
        writeln!(out, "{verdict:?} in {scenario}: {}", run.display())?;
        let expected = if *is_healthy { "no finding" } else { text(&answer["expected"]) };
        writeln!(out, "  planted:  {}\n  expected: {expected}", text(&answer["planted"]))?;
        if finding.is_null() {
            return write!(out, "  got:      no finding");
        }
        let fields =
            ["cause", "kind", "where", "who", "victims"].map(|it| format!("{it}={}", finding[it]));
        write!(out, "  got:      {}\n            {}", fields.join(", "), text(&finding["sentence"]))
    }
}
