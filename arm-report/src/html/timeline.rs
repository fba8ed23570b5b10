//! The intervals that plots and periods are made of.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::analysis::history::History;

const SECOND_NS: i64 = 1_000_000_000;
const DAY_NS: i64 = 86_400 * SECOND_NS;

/// The edges of the intervals, with their wall times as text. Rates are over `span_unix_ns`.
pub(super) fn of(history: &History, span_unix_ns: Option<(i64, i64)>) -> Value {
    let (zone, interval_ns) = (TimeZone::system(), history.interval_ns());
    let instant =
        |index| Timestamp::from_nanosecond(history.start_unix_ns(index).into()).unwrap_or_default();
    let time = |index| instant(index).to_zoned_datetime(zone.clone());
    let texts = |format: &str| -> Vec<String> {
        (0..=history.intervals()).map(|index| time(index).strftime(format).to_string()).collect()
    };
    let span_ns = interval_ns.saturating_mul(history.intervals() as i64);
    let tick = match interval_ns {
        _ if interval_ns % DAY_NS == 0 => "%F",
        _ if span_ns > DAY_NS => "%b %-d %H:%M",
        _ if interval_ns % (60 * SECOND_NS) == 0 => "%H:%M",
        _ => "%T%.f",
    };
    let (origin_ns, offset_ns) =
        (history.start_unix_ns(0), i64::from(time(0).offset().seconds()) * SECOND_NS);
    let (first, last) = span_unix_ns.unwrap_or_default();
    json!({
        "intervalNs": interval_ns,
        "phase": origin_ns.saturating_add(offset_ns).rem_euclid(DAY_NS) / interval_ns,
        "spanNs": ([first, last].map(|ns| ns.saturating_sub(origin_ns))),
        "instants": Vec::from_iter((0..=history.intervals()).map(|at| instant(at).to_string())),
        "times": texts(if interval_ns % SECOND_NS != 0 { "%F %T%.3f %Z" } else { "%F %T %Z" }),
        "ticks": texts(tick),
    })
}
