use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;

use arm_log::label_rules::{CASELESS, KEPT_ONLY, keys};
use arm_log::totals::Place;
use arm_log::write::write_record;
use arm_log::{Body, Parent, Record, parse_line};

const SAMPLES: &str = concat!(
    include_str!("v1.log"),
    include_str!("v1-intervals.log"),
    include_str!("v1-declarations.log"),
    include_str!("v1-set.log")
);

fn records() -> impl Iterator<Item = Record<'static>> {
    SAMPLES.lines().map(|line| parse_line(line.as_bytes()).unwrap().unwrap())
}

#[test]
fn the_samples_hold_every_kind_and_are_written_back_the_same() {
    let (mut written, mut kinds) = (Vec::new(), HashSet::new());
    for record in records() {
        kinds.insert(discriminant(&record.body));
        write_record(&record, &mut written);
    }
    assert_eq!(String::from_utf8(written).unwrap(), SAMPLES);
    assert_eq!(kinds.len(), 13);
}

/// The patterns have no `..`, so a new kind, field or place stops this from compiling.
fn structure(body: Body<'_>) -> Vec<Option<&'static str>> {
    match body {
        Body::Process { interval_ns, attrs, run: _, unix_ns: _, host: _, program: _ } => vec![
            interval_ns.and(Some("process thinned=1")),
            (interval_ns == Some(300_000_000_000)).then_some("process interval=300s"),
            keys(attrs, KEPT_ONLY).next().and(Some("process kept_only=KEY")),
            keys(attrs, CASELESS).next().and(Some("process caseless=KEY")),
        ],
        Body::GetId { lasting, class: _, application: _, name: _, detail: _ } => {
            vec![lasting.then_some("getid lasting=1")]
        }
        Body::Start { parent, link, backdated, number: _, class: _, attrs: _ } => {
            let parent = match parent {
                Parent::Inferred => "start",
                Parent::None => "start parent=none",
                Parent::Local(_) => "start parent=N",
                Parent::Remote(_, _) => "start parent=RUN:N",
            };
            let backdated = backdated.then_some("start backdated=yes");
            vec![Some(parent), link.then_some("start link=1"), backdated]
        }
        Body::Update { link, number: _, attrs: _ } => vec![link.then_some("update link=1")],
        Body::Stop { status, self_ns, number: _, attrs: _ } => {
            vec![Some(status.name()), self_ns.and(Some("stop self=Nns"))]
        }
        Body::Totals(totals) => vec![Some(match totals.decode().unwrap().place {
            Place::Root => "totals",
            Place::Parent(_) => "totals parent=N",
            Place::Within(_) => "totals within=N",
            Place::Orphan => "totals parent=unknown",
        })],
        Body::Init { application: _, name: _, user: _ }
        | Body::Blind { what: _ }
        | Body::Discard { number: _ }
        | Body::Lost { count: _ }
        | Body::Paused { count: _ }
        | Body::End { application: _ }
        | Body::State { .. }
        | Body::Watch { .. }
        | Body::Exit => vec![],
    }
}

#[test]
fn the_samples_hold_every_status_and_every_key_that_gives_structure() {
    let found: BTreeSet<_> =
        records().flat_map(|record| structure(record.body)).flatten().collect();
    let expected = [
        &["good", "aborted", "failed", "unknown"][..],
        &["process thinned=1", "process interval=300s", "process kept_only=KEY"],
        &["process caseless=KEY", "getid lasting=1"],
        &["update link=1", "stop self=Nns"],
        &["start", "start parent=none", "start parent=N", "start parent=RUN:N"],
        &["start link=1", "start backdated=yes"],
        &["totals", "totals parent=N", "totals within=N", "totals parent=unknown"],
    ];
    assert_eq!(found, BTreeSet::from_iter(expected.concat()));
}

#[test]
fn the_samples_hold_every_shared_key() {
    let attrs = records().filter_map(|record| match record.body {
        Body::Start { attrs, .. } | Body::Stop { attrs, .. } => Some(attrs),
        Body::Totals(totals) => Some(totals.decode()?.attrs),
        _ => None,
    });
    let found: BTreeSet<_> = attrs.flatten().map(|attr| str::from_utf8(attr.0).unwrap()).collect();
    let quantities = ["bytes", "bytes_in", "bytes_out", "wait_ns", "blocked_ns", "arm.cut"];
    let labels = ["client", "user", "share", "subop", "ioctl", "error", "command", "file", "xid"];
    assert_eq!(found, quantities.into_iter().chain(labels).collect());
}
