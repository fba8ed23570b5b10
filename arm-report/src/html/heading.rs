//! What the page is about: its title, its filters and a few figures.

use std::collections::BTreeSet;
use std::path::PathBuf;

use arm_read::catalog::Catalog;
use arm_read::pairing::Health;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::document::{Data, name, sentence};
use crate::analysis::summary::Row;
use crate::render::units::{count, duration, wall_time};

const FLAG_BYTES: usize = 50_000;

/// With more logs than this, a command on the page has `LOG…` for them.
const LOGS: usize = 8;

pub(super) fn write(
    rows: &[&Row],
    (logs, flags): (&[PathBuf], &[[String; 2]]),
    catalog: &Catalog,
    health: &Health,
    data: &mut Data,
) {
    let applications: BTreeSet<&str> =
        rows.iter().map(|row| catalog.class(row.class).application.as_str()).collect();
    let logs = named(logs).into_iter().map(|log| sentence(&log.to_string_lossy()));
    let heading = json!({
        "title": match (applications.len(), applications.first()) {
            (_, None) | (1, Some(&"")) => "Transactions".to_owned(),
            (1, Some(application)) => name(application),
            (several, _) => format!("{several} applications"),
        },
        "period": period(health),
        "facts": facts(rows, health),
        "logs": Vec::from_iter(logs),
        "incomplete": health.lost > 0 || health.skipped_lines > 0 || health.stops_without_start > 0,
        "isThinned": health.thinned.is_some(),
        "ifEmpty": if health.nothing_selected { "Nothing is selected." } else { "No transactions were recorded." },
    });
    data.set("heading", &heading);
    data.list(
        "flags",
        FLAG_BYTES,
        flags.iter().map(|[flag, value]| json!([flag, sentence(value)])),
    );
}

/// The logs, as the page's commands name them.
pub(super) fn named(logs: &[PathBuf]) -> Vec<PathBuf> {
    if logs.len() > LOGS { vec!["LOG…".into()] } else { logs.to_vec() }
}

/// What was read, and the time zone of every wall time on the page.
fn period(health: &Health) -> String {
    let span = health.span_unix_ns.map(|(first, last)| [first, last].map(wall_time).join(" to "));
    let zone = TimeZone::system().iana_name().map(|zone| format!("Times are in {zone}"));
    [span, zone].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn facts(rows: &[&Row], health: &Health) -> Vec<Value> {
    let sum = |of: fn(&Row) -> u64| rows.iter().map(|row| i128::from(of(row))).sum::<i128>();
    let plain = |label, value: String| json!({"label": label, "value": value, "bad": false});
    let trouble = |label, n: i128| json!({"label": label, "value": count(n), "bad": n > 0});
    vec![
        plain("Transactions", count(sum(|row| row.figures.tally.count))),
        plain("Wall time", health.span_seconds().map_or("-".into(), |it| duration(it * 1e9))),
        trouble("Failed", sum(|row| row.figures.tally.failed)),
        trouble("Unfinished", sum(|row| row.figures.unfinished)),
        trouble("Lost", health.lost.into()),
    ]
}
