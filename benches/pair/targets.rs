//! What recording should cost, and whether it does.

use super::entrant::{CPU_NS, MEAN_NS, MEDIAN_NS};
use super::{CALLS, Costs, FLOOR, KEYS, OFF, RUST, RUST_KEYS, SHARED, THINNED_CALLS, TWO_THREADS};
use super::{FPRINTF, LOCAL_SPAN, LTTNG, OPENTELEMETRY, SPAN, TRACING};

const PEERS: [&str; 6] = [FPRINTF, LTTNG, LOCAL_SPAN, SPAN, TRACING, OPENTELEMETRY];

/// A contender's name and its costs.
type Side<'a> = (&'a str, [f64; 5]);

/// `rate_ratio` is our highest rate without loss, over that of `fprintf`.
pub fn judge(bare: &Costs, labelled: &Costs, rate_ratio: f64) {
    let [plain, with_two] = [bare, labelled].map(|costs| move |name| (name, costs[name]));
    println!("| Ratio, for a bare pair | Target | Measured | |\n|---|---|---|---|");
    caller(plain(SHARED), plain(FLOOR), "at most 1.4", |it| it <= 1.4);
    caller(plain(FPRINTF), plain(SHARED), "at least 15", |it| it >= 15.0);
    caller(plain(LTTNG), plain(SHARED), "at least 7", |it| it >= 7.0);
    beats_every_peer(RUST, bare);
    caller(plain(TWO_THREADS), plain(SHARED), "at most 1.15", |it| it <= 1.15);
    caller(plain(OFF), plain(FLOOR), "under 0.25", |it| it < 0.25);
    total_cpu(plain(SHARED), plain(LTTNG), "at most 2/3", 2.0 / 3.0);
    let what = format!("Rate without loss: {SHARED} / {FPRINTF}");
    row(&what, "at least 5", format!("{rate_ratio:.2}"), rate_ratio >= 5.0);

    println!("\n| Ratio, with two attributes | Target | Measured | |\n|---|---|---|---|");
    caller(with_two(CALLS), plain(FLOOR), "at most 2.5", |it| it <= 2.5);
    for keys in [KEYS, RUST_KEYS] {
        caller(with_two(keys), plain(FLOOR), "at most 2", |it| it <= 2.0);
        beats_every_peer(keys, labelled);
    }
    let bare_pair = ("a bare pair in a full log", bare[SHARED]);
    total_cpu(with_two(CALLS), bare_pair, "at most 2", 2.0);
    total_cpu(with_two(THINNED_CALLS), bare_pair, "at most 1.5", 1.5);
    println!();
}

fn beats_every_peer(ours: &str, costs: &Costs) {
    let peers = PEERS.into_iter().map(|name| (name, costs[name]));
    let cheapest = peers.min_by(|a, b| a.1[MEDIAN_NS].total_cmp(&b.1[MEDIAN_NS])).unwrap();
    caller((ours, costs[ours]), cheapest, "under 1, for the cheapest peer", |it| it < 1.0);
}

fn caller(over: Side<'_>, under: Side<'_>, target: &str, meets: fn(f64) -> bool) {
    let [median, mean] = [MEDIAN_NS, MEAN_NS].map(|at| over.1[at] / under.1[at]);
    let measured = format!("{median:.2} (by the means, {mean:.2})");
    row(&format!("Caller: {} / {}", over.0, under.0), target, measured, meets(median));
}

fn total_cpu(over: Side<'_>, under: Side<'_>, target: &str, most: f64) {
    let ratio = over.1[CPU_NS] / under.1[CPU_NS];
    let what = format!("Total CPU: {} / {}", over.0, under.0);
    row(&what, target, format!("{ratio:.2}"), ratio <= most);
}

fn row(what: &str, target: &str, measured: String, is_met: bool) {
    println!("| {what} | {target} | {measured} | {} |", if is_met { "met" } else { "missed" });
}
