//! What recording should cost, and whether it does.

use super::entrant::{CPU_NS, MEAN_NS, MEDIAN_NS};
use super::{Costs, FLOOR, OFF, RUST, SHARED, TWO_THREADS};
use super::{FPRINTF, LOCAL_SPAN, LTTNG, OPENTELEMETRY, SPAN, TRACING};

const PEERS: [&str; 6] = [FPRINTF, LTTNG, LOCAL_SPAN, SPAN, TRACING, OPENTELEMETRY];

/// `rate_ratio` is our highest rate without loss, over that of `fprintf`.
pub fn judge(costs: &Costs, rate_ratio: f64) {
    let ratio = |over: &str, under: &str, at: usize| costs[over][at] / costs[under][at];
    let row = |what: &str, target: &str, measured: String, is_met: bool| {
        println!("| {what} | {target} | {measured} | {} |", if is_met { "met" } else { "missed" });
    };
    let caller = |over: &str, under: &str, target: &str, meets: fn(f64) -> bool| {
        let [median, mean] = [MEDIAN_NS, MEAN_NS].map(|at| ratio(over, under, at));
        let measured = format!("{median:.2} (by the means, {mean:.2})");
        row(&format!("Caller: {over} / {under}"), target, measured, meets(median));
    };
    let by_cost = |a: &&str, b: &&str| costs[a][MEDIAN_NS].total_cmp(&costs[b][MEDIAN_NS]);
    let cheapest_peer = PEERS.into_iter().min_by(by_cost).unwrap();
    let cpu = ratio(SHARED, LTTNG, CPU_NS);

    println!("| Ratio | Target | Measured | |\n|---|---|---|---|");
    caller(SHARED, FLOOR, "at most 1.5", |it| it <= 1.5);
    caller(FPRINTF, SHARED, "at least 15", |it| it >= 15.0);
    caller(LTTNG, SHARED, "at least 7", |it| it >= 7.0);
    caller(RUST, cheapest_peer, "under 1, for the cheapest peer", |it| it < 1.0);
    caller(TWO_THREADS, SHARED, "at most 1.15", |it| it <= 1.15);
    caller(OFF, FLOOR, "under 0.25", |it| it < 0.25);
    let what = format!("Total CPU: {SHARED} / {LTTNG}");
    row(&what, "at most 2/3", format!("{cpu:.2}"), cpu <= 2.0 / 3.0);
    let what = format!("Rate without loss: {SHARED} / {FPRINTF}");
    row(&what, "at least 5", format!("{rate_ratio:.2}"), rate_ratio >= 5.0);
    println!();
}
