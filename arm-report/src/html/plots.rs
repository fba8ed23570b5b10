//! The data of the plots: one timeline, and each class's figures along it.

use arm_log::{Tally, histogram};
use arm_read::catalog::Catalog;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::analysis::history::{History, Series};
use crate::analysis::summary::Figures;

const HEAT_ROWS: u16 = 36;

/// The heat map spans a factor of 4 at least, so that like durations look alike.
const LEAST_BUCKETS: u16 = 128;

const SECOND_NS: i64 = 1_000_000_000;
const DAY_NS: i64 = 86_400 * SECOND_NS;

/// The intervals, with their wall times as text.
pub(super) fn timeline(history: &History) -> Value {
    let (zone, interval_ns) = (TimeZone::system(), history.interval_ns());
    let time = |index| {
        let time = Timestamp::from_nanosecond(history.start_unix_ns(index).into());
        time.unwrap_or_default().to_zoned_datetime(zone.clone())
    };
    let texts = |format: &str| -> Vec<String> {
        (0..history.intervals()).map(|index| time(index).strftime(format).to_string()).collect()
    };
    let span_ns = interval_ns.saturating_mul(history.intervals() as i64);
    let tick = match interval_ns {
        _ if interval_ns % DAY_NS == 0 => "%F",
        _ if span_ns > DAY_NS => "%b %-d %H:%M",
        _ if interval_ns % (60 * SECOND_NS) == 0 => "%H:%M",
        _ if interval_ns % SECOND_NS == 0 || span_ns > 20 * SECOND_NS => "%T",
        _ => "%T%.f",
    };
    let offset_ns = i64::from(time(0).offset().seconds()) * SECOND_NS;
    json!({
        "intervalNs": interval_ns,
        "phase": history.start_unix_ns(0).saturating_add(offset_ns).rem_euclid(DAY_NS) / interval_ns,
        "starts": texts(if interval_ns % SECOND_NS != 0 { "%F %T%.3f %Z" } else { "%F %T %Z" }),
        "ticks": texts(tick),
    })
}

/// The plots of `series`, whose figures over all time are `whole`. Null where nothing stopped.
pub(super) fn history(
    history: &History,
    series: &Series<'_>,
    whole: &Tally,
    catalog: &Catalog,
    span: Option<(i64, i64)>,
) -> Value {
    if whole.count == 0 {
        return Value::Null;
    }
    let idle = Figures::default();
    let mut intervals = vec![&idle; history.intervals() as usize];
    for &(index, figures) in &series.points {
        intervals[index as usize] = figures;
    }
    // A sliver of an interval at either end would give a rate that dwarfs the real ones.
    let least = if intervals.len() > 2 { history.interval_ns() as f64 / 4e9 } else { 0.0 };
    let seconds = |index| history.seconds(index, span).filter(|&seconds| seconds >= least);
    // An `f32` has digits enough, and half as many to write.
    let rates = |amount: &dyn Fn(&Figures) -> Option<f64>| -> Vec<Option<f32>> {
        let rate = |(index, it)| Some((amount(it)? / seconds(index)?) as f32);
        (0..).zip(intervals.iter().copied()).map(rate).collect()
    };
    let percentiles = |per_mille| -> Vec<Option<u64>> {
        intervals.iter().map(|it| it.tally.percentile_ns(per_mille)).collect()
    };
    let bytes_key = catalog.find_key("bytes");
    let bytes_key = bytes_key.filter(|&key| intervals.iter().any(|it| it.quantity(key).is_some()));
    let edges_ns = edges_ns(whole);
    json!({
        "rate": rates(&|it| Some(it.tally.count as f64)),
        "failures": rates(&|it| Some(it.tally.failed as f64 + it.tally.aborted as f64)),
        "throughput": rates(&|it| Some(it.quantity(bytes_key?).unwrap_or(0) as f64)),
        "p50": percentiles(500),
        "p90": percentiles(900),
        "p99": percentiles(990),
        "heat": intervals.iter().map(|it| heat(&it.tally, &edges_ns)).collect::<Vec<_>>(),
        "edgesNs": edges_ns,
    })
}

/// Edges that are about evenly spaced on a logarithmic axis, and that split no histogram bucket.
fn edges_ns(whole: &Tally) -> Vec<u64> {
    let [low, high] = [whole.min_ns, whole.max_ns].map(histogram::bucket_of);
    let margin = (LEAST_BUCKETS.saturating_sub(high.abs_diff(low)) / 2).max(1);
    let lowest = histogram::bounds(low.saturating_sub(margin)).0.max(1) as f64;
    let highest = histogram::bounds((high + margin).min(histogram::BUCKETS - 1)).1 as f64 + 1.0;
    let edge = |row: u16| {
        let ns = lowest * (highest / lowest).powf(f64::from(row) / f64::from(HEAT_ROWS));
        histogram::bounds(histogram::bucket_of(ns.round() as u64)).0
    };
    let mut edges: Vec<u64> = (0..=HEAT_ROWS).map(edge).collect();
    edges.dedup();
    edges
}

/// The count between each pair of edges, up to the last that is not 0.
fn heat(tally: &Tally, edges_ns: &[u64]) -> Vec<u64> {
    let inner_edges = &edges_ns[1..edges_ns.len() - 1];
    let mut rows = Vec::new();
    for (bucket, count) in tally.histogram.buckets() {
        let row = inner_edges.partition_point(|&edge| edge <= histogram::bounds(bucket).0);
        rows.resize(row + 1, 0u64);
        rows[row] = rows[row].saturating_add(count);
    }
    rows
}
