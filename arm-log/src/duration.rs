//! Lengths of time as people type them, for settings and flags alike.

/// `250us`, `1.5 s` or `2h` in nanoseconds. Only 0 needs no unit.
pub fn parse_ns(text: &str) -> Option<u64> {
    let text = text.trim();
    let unit_at = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let number: f64 = text[..unit_at].parse().ok()?;
    let unit_ns = match text[unit_at..].trim_start().to_lowercase().as_str() {
        "" if number == 0.0 => 0.0,
        "ns" => 1.0,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1e3,
        "ms" => 1e6,
        "s" | "sec" => 1e9,
        "m" | "min" => 60e9,
        "h" => 3600e9,
        "d" => 86400e9,
        _ => return None,
    };
    let ns = (number * unit_ns).round();
    (ns < i64::MAX as f64).then_some(ns as u64)
}

/// A length of time in a form that [`parse_ns`] reads back exactly.
pub(crate) fn exact(ns: u64) -> impl std::fmt::Display {
    let units = [(1_000_000_000, "s"), (1_000_000, "ms")];
    let (size, unit) = units.into_iter().find(|it| ns.is_multiple_of(it.0)).unwrap_or((1, "ns"));
    std::fmt::from_fn(move |f| write!(f, "{}{unit}", ns / size))
}

#[cfg(test)]
mod tests {
    use super::parse_ns;

    #[test]
    fn units_and_fractions() {
        assert_eq!(parse_ns("250µs"), Some(250_000));
        assert_eq!(parse_ns(" 1.5 S "), Some(1_500_000_000));
        assert_eq!(parse_ns("2h"), Some(7_200_000_000_000));
        assert_eq!(parse_ns("0"), Some(0));
    }

    #[test]
    fn what_is_ambiguous_or_too_long_is_refused() {
        for text in ["10", "", "ms", "-1s", "1,5s", "1e3s", "99999999999d"] {
            assert_eq!(parse_ns(text), None, "{text}");
        }
    }
}
