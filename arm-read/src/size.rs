//! Amounts of bytes: their bands, and how people type them.

/// Each band's least number of bytes, and its name.
pub const BANDS: [(i64, &str); 6] = [
    (i64::MIN, "0"),
    (1, "1B-4KiB"),
    (4 << 10, "4KiB-64KiB"),
    (64 << 10, "64KiB-1MiB"),
    (1 << 20, "1MiB-16MiB"),
    (16 << 20, "16MiB+"),
];

/// The one of [`BANDS`] that holds `bytes`.
pub fn band(bytes: i64) -> (i64, &'static str) {
    BANDS[BANDS.partition_point(|band| band.0 <= bytes) - 1]
}

/// `4096`, `1.5MB` or `64KiB`.
pub(crate) fn parse(text: &str) -> Option<f64> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (prefix, base) = match unit.strip_suffix('i') {
        Some(prefix) if !prefix.is_empty() => (prefix, 1024f64),
        _ => (unit, 1000f64),
    };
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix)?;
    Some(number.trim().parse::<f64>().ok()? * base.powi(power as i32))
}
