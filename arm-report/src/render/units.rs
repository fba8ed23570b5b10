//! Numbers as people read them: three digits and a unit, or a bar.

use arm_read::intervals::Intervals;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// `1234567` as `1,234,567`.
pub fn count(number: impl Into<i128>) -> String {
    let number: i128 = number.into();
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (at, digit) in digits.char_indices() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 run`, `2 runs`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `997 ms`, `7.00 s`, `2.50 h`.
pub fn duration(ns: f64) -> String {
    match ns.abs() {
        ..999.5 => format!("{ns:.0} ns"),
        ..999.5e9 => scaled(ns / 1e3, &[" µs", " ms", " s"]),
        ..6e12 => format!("{} min", three_digits(ns / 60e9)),
        _ => format!("{} h", three_digits(ns / 3600e9)),
    }
}

/// A length that somebody chose, with every digit: `250 ms`, `1.5 s`, `5 min`.
pub fn length(ns: i64) -> String {
    const MINUTE_NS: i64 = 60_000_000_000;
    match ns {
        ..1_000_000_000 => format!("{} ms", ns as f64 / 1e6),
        _ if ns % (60 * MINUTE_NS) == 0 => format!("{} h", ns / (60 * MINUTE_NS)),
        _ if ns % MINUTE_NS == 0 => format!("{} min", ns / MINUTE_NS),
        _ => format!("{} s", ns as f64 / 1e9),
    }
}

/// `10 s`, or `10 s to 5 min`.
pub fn intervals(Intervals { shortest_ns, longest_ns, .. }: Intervals) -> String {
    match shortest_ns == longest_ns {
        true => length(longest_ns),
        false => format!("{} to {}", length(shortest_ns), length(longest_ns)),
    }
}

/// `512 B`, `4.10 kB`, in powers of 1,000.
pub fn bytes(bytes: f64) -> String {
    match bytes.abs() {
        ..999.5 => format!("{bytes:.0} B"),
        _ => scaled(bytes / 1e3, &[" kB", " MB", " GB", " TB", " PB"]),
    }
}

/// `0.143`, `27.0`, `12.5k`.
pub fn rate(per_second: f64) -> String {
    match per_second {
        0.0 => "0".to_owned(),
        ..0.001 => "<0.001".to_owned(),
        ..0.9995 => format!("{per_second:.3}"),
        _ => scaled(per_second, &["", "k", "M", "G"]),
    }
}

/// `0.142` as `14.2%`.
pub fn share(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// A date and time in the user's time zone, which it names.
pub fn wall_time(unix_ns: i64) -> String {
    match Timestamp::from_nanosecond(unix_ns.into()) {
        Ok(time) => time.to_zoned_datetime(TimeZone::system()).strftime("%F %T%.3f %Z").to_string(),
        Err(_) => unix_ns.to_string(),
    }
}

/// A bar for each value, from 0 to the highest, and a blank where there is none.
pub fn sparkline(values: &[Option<f64>]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let highest =
        values.iter().flatten().fold(f64::MIN_POSITIVE, |highest, &value| highest.max(value));
    let bar = |value: f64| BARS[(value / highest * 7.0).round() as usize];
    values.iter().map(|value| value.map_or(' ', bar)).collect()
}

fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1e3, unit + 1);
    }
    three_digits(value) + units[unit]
}

fn three_digits(value: f64) -> String {
    match value.abs() {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_gives_a_fourth_digit() {
        let times = [0.0, 999.0, 999.6, 9_996.0, 999_600.0, 7_000_101_000.0, 1.2e12, 9e12, -1500.0];
        let expected = [
            "0 ns",
            "999 ns",
            "1.00 µs",
            "10.0 µs",
            "1.00 ms",
            "7.00 s",
            "20.0 min",
            "2.50 h",
            "-1.50 µs",
        ];
        assert_eq!(times.map(duration), expected);
        assert_eq!([512.0, 4096.0, 999_999.0].map(bytes), ["512 B", "4.10 kB", "1.00 MB"]);
        assert_eq!([0.1428, 27.0, 12_500.0].map(rate), ["0.143", "27.0", "12.5k"]);
        assert_eq!([0, 999, 1000, -1_234_567].map(count), ["0", "999", "1,000", "-1,234,567"]);
    }
}
