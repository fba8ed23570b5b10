//! The intervals that thinned runs write their totals for. Each begins at a multiple of its length
//! in Unix time.

/// That of a thinned run which states none.
pub const DEFAULT_NS: i64 = arm_log::limits::DEFAULT_INTERVAL_NS as i64;

/// The intervals of one or more runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intervals {
    /// The shortest.
    pub shortest_ns: i64,
    /// The longest.
    pub longest_ns: i64,
    /// The shortest time that holds a whole number of each. `None` if that is centuries.
    pub common_ns: Option<i64>,
}

impl Intervals {
    /// Those that are `known`, and one of `ns`.
    pub fn with(known: Option<Self>, ns: i64) -> Option<Self> {
        let known = known.unwrap_or(Self { shortest_ns: ns, longest_ns: ns, common_ns: Some(ns) });
        Some(Self {
            shortest_ns: known.shortest_ns.min(ns),
            longest_ns: known.longest_ns.max(ns),
            common_ns: known.common_ns.and_then(|common_ns| common_multiple(common_ns, ns)),
        })
    }

    /// Whether `ns` is a whole number of each.
    pub fn divide(&self, ns: i64) -> bool {
        self.common_ns.is_some_and(|common_ns| ns % common_ns == 0)
    }
}

/// The least one, of two numbers above 0.
pub fn common_multiple(a: i64, b: i64) -> Option<i64> {
    let (mut divisor, mut rest) = (a, b);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (a / divisor).checked_mul(b)
}

/// The latest multiple of `length_ns` up to `ns`.
pub fn round_down(ns: i64, length_ns: i64) -> i64 {
    ns.saturating_sub(ns.rem_euclid(length_ns))
}

/// The earliest multiple of `length_ns` from `ns` on.
pub fn round_up(ns: i64, length_ns: i64) -> i64 {
    round_down(ns.saturating_add(length_ns - 1), length_ns)
}
