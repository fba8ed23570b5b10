//! Each class before and after, with change told from sampling noise.
//!
//! A percentile is tested by counting: if nothing changed, about 1% of the later transactions lie
//! above the earlier p99. That assumes no shape of distribution, and needs only the earlier figure.

use std::collections::{BTreeMap, BTreeSet};

use arm_log::Tally;
use arm_log::histogram::{bucket_of, middle};

use super::baseline::{Baseline, Saved, Subject};
use super::likelihood::divergence_between;
use super::stat::Stat;

/// How often two equal runs may show any rise at all, however many figures are compared.
const FALSE_ALARMS: f64 = 0.005;

/// Percentiles are known to within 1% on each side, so less than this is no change.
const RESOLUTION: f64 = 0.02;

/// A second test of one figure needs evidence this much stronger, so it adds few false alarms.
const SECOND_TEST: f64 = 4.0;

/// A transaction stalls if it takes this many times the earlier p999.
const STALL: u64 = 10;

/// A wait that a person notices, and that no scheduler's hiccup explains.
const HANG_NS: u64 = 1_000_000_000;

/// What the evidence says about one figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trend {
    /// One side has too few transactions to say.
    TooFew,
    /// Any difference is within sampling noise.
    Same,
    /// It fell.
    Better,
    /// It rose.
    Worse,
}

/// One figure, before and after.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    /// The earlier value.
    pub before: f64,
    /// The later value.
    pub after: f64,
    /// Whether the difference is real.
    pub trend: Trend,
}

impl Change {
    /// The rise as a fraction of the earlier value: infinite from 0.
    pub fn rise(self) -> f64 {
        if self.after == self.before { 0.0 } else { self.after / self.before - 1.0 }
    }

    /// Whether it really rose, and by more than `limit`.
    pub fn is_worse_by(self, limit: f64) -> bool {
        self.trend == Trend::Worse && self.rise() > limit
    }
}

/// One subject, before and after.
#[derive(Clone, Debug)]
pub struct Row {
    /// The class and group.
    pub subject: Subject,
    /// Its earlier figures, unless it is new.
    pub before: Option<Saved>,
    /// Its later figures, unless it has vanished.
    pub after: Option<Saved>,
    /// A change for each stat asked for, where both sides have figures.
    pub stats: Vec<(Stat, Change)>,
    /// The share that failed or was aborted, likewise.
    pub failures: Option<Change>,
    /// Set where a few transactions, too few to move a percentile, made it really slower.
    pub stalls: Option<Stalls>,
}

/// Later transactions that took far longer than the earlier ones.
#[derive(Clone, Copy, Debug)]
pub struct Stalls {
    /// How many there are.
    pub count: u64,
    /// What each took longer than.
    pub over_ns: u64,
    /// The rise of the mean, of all transactions.
    pub mean: Change,
}

/// A row for every subject of either side, those that got slower first.
pub fn compare(before: &Baseline, after: &BTreeMap<Subject, &Tally>, stats: &[Stat]) -> Vec<Row> {
    let shared = after.keys().filter(|subject| before.subjects.contains_key(subject)).count();
    let chance = FALSE_ALARMS / (shared * (stats.len() + 1)).max(1) as f64;
    let subjects: BTreeSet<&Subject> = before.subjects.keys().chain(after.keys()).collect();
    let has_tail = stats.iter().any(|stat| matches!(stat, Stat::Mean | Stat::P99 | Stat::P999));
    let row = |subject: &Subject| {
        let (before, after) = (before.subjects.get(subject), after.get(subject).copied());
        let both = before.zip(after);
        let changes = |(before, after)| {
            stats.iter().map(move |&it| (it, duration_change(it, before, after, chance)))
        };
        Row {
            subject: subject.clone(),
            before: before.cloned(),
            after: after.and_then(Saved::of),
            stats: both.into_iter().flat_map(changes).collect(),
            failures: both.map(|(before, after)| failure_change(before, after, chance)),
            stalls: both
                .filter(|_| has_tail)
                .and_then(|(before, after)| stalls(before, after, chance)),
        }
    };
    let mut rows: Vec<Row> = subjects.into_iter().map(row).collect();
    let worst = |row: &Row| {
        let worse = row.stats.iter().map(|it| it.1).filter(|change| change.trend == Trend::Worse);
        worse.chain(row.stalls.map(|it| it.mean)).map(Change::rise).fold(0.0, f64::max)
    };
    rows.sort_by(|a, b| worst(b).total_cmp(&worst(a)));
    rows
}

fn duration_change(stat: Stat, before: &Saved, after: &Tally, chance: f64) -> Change {
    let before_ns = before.stat_ns(stat);
    let after_ns = stat.of(after).unwrap_or(0);
    let mut change =
        Change { before: before_ns as f64, after: after_ns as f64, trend: Trend::TooFew };
    if before.count.min(after.count) < stat.least_count() {
        return change;
    }
    let rose = after_ns > before_ns;
    let by_chance = match stat.per_mille() {
        None => chance_of_mean(before, after),
        Some(per_mille) => chance_beyond(before_ns, per_mille, rose, before, after),
    };
    // A few far slower ones barely add to the count beyond p99, but stand out beyond p999.
    let by_chance = if stat == Stat::P99 && rose {
        let far = chance_beyond(before.stat_ns(Stat::P999), 999, rose, before, after);
        by_chance.min(far * SECOND_TEST)
    } else {
        by_chance
    };
    change.trend = trend(by_chance < chance && change.rise().abs() > RESOLUTION, rose);
    change
}

/// How often chance alone puts so many later ones past `ns`, the earlier percentile `per_mille`.
fn chance_beyond(ns: u64, per_mille: u32, rose: bool, before: &Saved, after: &Tally) -> f64 {
    // Equal durations count on neither side, which can only hide a change.
    let is_beyond = |bucket| if rose { bucket > bucket_of(ns) } else { bucket < bucket_of(ns) };
    let beyond = after.histogram.buckets().filter(|it| is_beyond(it.0)).map(|it| it.1 as f64).sum();
    let share = f64::from(if rose { 1000 - per_mille } else { per_mille }) / 1000.0;
    let earlier = before.count as f64;
    chance_of_rise([(share * earlier).max(1.0), earlier], [beyond, after.count as f64])
}

fn stalls(before: &Saved, after: &Tally, chance: f64) -> Option<Stalls> {
    let [before_ns, after_ns] = [before.stat_ns(Stat::Mean), after.mean_ns()?].map(|ns| ns as f64);
    let mean = Change { before: before_ns, after: after_ns, trend: Trend::Worse };
    if before.count.min(after.count) < Stat::Mean.least_count() || mean.rise() <= RESOLUTION {
        return None;
    }
    let over_ns = before.stat_ns(Stat::P999).saturating_mul(STALL);
    let beyond = after.histogram.buckets().filter(|it| it.0 > bucket_of(over_ns));
    let count = beyond.map(|it| it.1).fold(0, u64::saturating_add);
    // Of the earlier ones it is only known that a thousandth at most lay beyond their p999.
    let earlier = if before.max_ns > over_ns { before.count as f64 / 1000.0 } else { 0.0 };
    let by_chance =
        chance_of_rise([earlier.max(1.0), before.count as f64], [count as f64, after.count as f64]);
    // No count makes one hang significant, so its length must. A heavy tail breaks its own record
    // by more than a light one does.
    let margin = (before.max_ns / before.stat_ns(Stat::P50).max(1)).clamp(STALL, STALL * STALL);
    let has_hang = after.max_ns > before.max_ns.saturating_mul(margin)
        && (after.max_ns >= HANG_NS || after_ns > before_ns * STALL as f64);
    let is_real = count > 0 && (has_hang || by_chance * SECOND_TEST < chance);
    is_real.then_some(Stalls { count, over_ns, mean })
}

fn failure_change(before: &Saved, after: &Tally, chance: f64) -> Change {
    let earlier = [before.bad as f64, before.count as f64];
    let later = [after.failed as f64 + after.aborted as f64, after.count as f64];
    let (before_share, after_share) = (earlier[0] / earlier[1], later[0] / later[1]);
    let rose = after_share > before_share;
    let by_chance =
        if rose { chance_of_rise(earlier, later) } else { chance_of_rise(later, earlier) };
    Change { before: before_share, after: after_share, trend: trend(by_chance < chance, rose) }
}

fn trend(is_real: bool, rose: bool) -> Trend {
    match (is_real, rose) {
        (false, _) => Trend::Same,
        (true, true) => Trend::Worse,
        (true, false) => Trend::Better,
    }
}

/// How often chance alone puts `later`'s share this far above `earlier`'s. Each is `[hits, all]`.
///
/// It is the likelihood-ratio test, which holds for rare hits and for sides of unequal size.
fn chance_of_rise(earlier: [f64; 2], later: [f64; 2]) -> f64 {
    if later[0] * earlier[1] <= earlier[0] * later[1] {
        return 1.0;
    }
    normal_tail((2.0 * divergence_between(earlier, later)).max(0.0).sqrt())
}

/// A saved summary has no spread, so the earlier side is taken to vary as the later one does.
fn chance_of_mean(before: &Saved, after: &Tally) -> f64 {
    let mean = after.total_ns as f64 / after.count as f64;
    let squares = after
        .histogram
        .buckets()
        .map(|(it, count)| (middle(it) as f64 / mean - 1.0).powi(2) * count as f64);
    let variance = squares.sum::<f64>() / after.count as f64;
    let error = (variance * (1.0 / before.count as f64 + 1.0 / after.count as f64)).sqrt();
    normal_tail((mean / before.stat_ns(Stat::Mean) as f64).ln().abs() / error)
}

fn normal_tail(deviations: f64) -> f64 {
    libm::erfc(deviations / std::f64::consts::SQRT_2) / 2.0
}
