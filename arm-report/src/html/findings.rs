//! The findings of `diagnose`, each with the selection that shows it, and those of `why`.

use std::path::PathBuf;

use arm_read::catalog::Class;
use serde_json::{Value, json};

use super::document::{Data, name, sentence};
use super::labels::Label;
use super::{Index, heading};
use crate::analysis::diagnose::{Diagnosis, Finding, Name};
use crate::analysis::knowledge::PEERS;
use crate::analysis::why::{Cause, Findings, Why};
use crate::render::diagnose::{self, Told};
use crate::render::units::{count, duration, wall_time};
use crate::render::why;

const FINDING_BYTES: usize = 100_000;
const WHY_BYTES: usize = 150_000;

/// The most classes that `why` studies, and the most causes shown for each.
const STUDIED: usize = 40;
const CAUSES: usize = 4;

/// The class, the labels and the intervals that choosing a finding selects.
#[derive(serde::Serialize)]
pub(super) struct Choice {
    pub(super) class: Option<usize>,
    pub(super) labels: Vec<Label>,
    pub(super) period: [u64; 2],
}

impl Choice {
    pub(super) fn of(finding: &Finding, index: &Index<'_>) -> Self {
        let peers = finding.victims.iter().filter(|it| PEERS.iter().any(|peer| peer.0 == it.0));
        let others = peers.filter(|&it| Some(it) != finding.mark.as_ref());
        Self::new(
            |class| *class == finding.classes[0],
            finding.mark.iter().chain(others),
            finding,
            index,
        )
    }

    fn of_rival(finding: &Finding, index: &Index<'_>) -> Option<Self> {
        let is_named = |class: &Class| {
            class.application == finding.classes[0].application
                && finding.rival.iter().any(|it| it.0 == "transaction" && it.1 == class.name)
        };
        Some(Self::new(is_named, finding.rival.iter(), finding, index))
            .filter(|it| it.class.is_some() || !it.labels.is_empty())
    }

    fn new<'a>(
        is_class: impl Fn(&Class) -> bool,
        names: impl Iterator<Item = &'a Name>,
        finding: &Finding,
        Index { paths, labels, timeline, catalog }: &Index<'_>,
    ) -> Self {
        let [first, last] = finding.unix_ns.map(|ns| timeline.index_of(ns));
        Self {
            class: catalog.classes().find(|it| is_class(it.1)).and_then(|it| paths.class(it.0)),
            labels: names.filter_map(|name| labels.find(name, catalog)).collect(),
            period: [first, last + 1],
        }
    }
}

pub(super) fn write(diagnosis: &Diagnosis, logs: &[PathBuf], index: &Index<'_>, data: &mut Data) {
    let logs = &heading::named(logs);
    let pairs = |names: &[Name]| sentence(&diagnose::pairs(names).join(", "));
    let findings = diagnosis.findings.iter().map(|finding| {
        let (told, [from, until]) = (Told { finding, logs }, finding.unix_ns);
        json!({
            "sentence": sentence(&told.sentence()),
            "advice": told.advice(),
            "command": sentence(&told.command()),
            "cost": duration(finding.extra_ns),
            "when": format!("{} from {}", duration(until.abs_diff(from) as f64), wall_time(from)),
            "victims": pairs(&finding.victims),
            "choice": Choice::of(finding, index),
            "rival": pairs(&finding.rival),
            "rivalChoice": Choice::of_rival(finding, index),
        })
    });
    let listed = data.list("findings", FINDING_BYTES, findings);
    if listed < diagnosis.findings.len() {
        let all = count(diagnosis.findings.len() as u64);
        data.notes.push(format!("The page has the worst {listed} of {all} findings."));
    }
    let remarks = Vec::from_iter(diagnose::notes(diagnosis).iter().take(10).map(|it| sentence(it)));
    let verdict = json!({"allClear": diagnose::all_clear(diagnosis), "canTell": diagnosis.can_tell, "remarks": remarks});
    data.set("diagnosis", &verdict);
}

pub(super) fn write_why(why: &Why, index: &Index<'_>, data: &mut Data) {
    let studied = why.findings(index.catalog, STUDIED);
    let answers =
        studied.iter().filter_map(|it| Some(explanation(index.paths.class(it.class)?, it)));
    data.list("why", WHY_BYTES, answers);
}

fn explanation(class: usize, findings: &Findings) -> Value {
    let sentences = |all: Vec<String>| all.iter().map(|it| sentence(it)).collect::<Vec<_>>();
    let cause = |cause: &Cause| {
        let (slow, usual) = (duration(cause.slow_ns), duration(cause.usual_ns));
        let kind = cause.state.as_ref().map(|it| format!(" [{}]", it.kind.name()));
        json!({
            "cause": name(&cause.part.cause(&cause.path)) + &kind.unwrap_or_default(),
            "detail": format!("{slow} in a slow one, {usual} in a usual one"),
            "share": cause.share as f32,
            "standsOut": cause.stands_out,
        })
    };
    json!({
        "class": class,
        "verdict": sentences(why::verdict(findings)),
        "causes": findings.causes.iter().take(CAUSES).map(cause).collect::<Vec<_>>(),
        "patterns": sentences(why::patterns(findings)),
        "caveats": sentences(why::caveats(findings)),
    })
}
