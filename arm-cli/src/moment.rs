//! Points in time as people type them.

use std::str::FromStr;

use anyhow::{Context, anyhow};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, ZonedDateTime};

/// Nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub i64);

impl FromStr for Moment {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Self::parse(text, &ZonedDateTime::now())
    }
}

impl Moment {
    /// Reads `text`. What it leaves out, the date or the zone, is taken from `now`.
    pub fn parse(text: &str, now: &ZonedDateTime) -> anyhow::Result<Self> {
        let text = text.trim();
        let time = match ago(text) {
            Some(length) => now.timestamp().checked_sub(length)?,
            None => by_calendar(text, now)?,
        };
        i64::try_from(time.as_nanosecond())
            .map(Self)
            .ok()
            .context("it is outside the years 1678 to 2262")
    }
}

/// `2h`, `1h30m ago`, `-5m` or `now`.
fn ago(text: &str) -> Option<SignedDuration> {
    let length = text.strip_suffix("ago").or(text.strip_prefix('-')).unwrap_or(text).trim();
    match arm_log::duration::parse_ns(length) {
        Some(ns) => Some(SignedDuration::from_nanos(ns as i64)),
        None if text == "now" => Some(SignedDuration::ZERO),
        // With a colon it is a time of day.
        None if text.contains(':') => None,
        None => length.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok(),
    }
}

fn by_calendar(text: &str, now: &ZonedDateTime) -> anyhow::Result<Timestamp> {
    let mut words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
    let zone_name =
        words.pop_if(|word| text.contains(':') && word.starts_with(char::is_alphabetic));
    match words.first().map(String::as_str) {
        Some("today") => words[0] = now.date().to_string(),
        Some("yesterday") => words[0] = now.date().yesterday()?.to_string(),
        Some(time) if time.find(':').is_some_and(|at| at <= 2) => {
            words.insert(0, now.date().to_string())
        }
        _ => {}
    }
    if let Some(time) = words.get_mut(1) {
        time.insert_str(0, if time.find(':') == Some(1) { "T0" } else { "T" });
    }
    let iso = words.concat();
    let pieces = Pieces::parse(&iso).map_err(|_| {
        anyhow!(
            "expected a time such as 2026-12-25T09:00:00Z, \"2026-12-25 09:00+01:00\", 09:00 or 2h"
        )
    })?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    if let Some(offset) = pieces.to_numeric_offset() {
        return Ok(offset.to_timestamp(civil)?);
    }
    let local = now.time_zone();
    let zone = match zone_name {
        None => pieces.to_time_zone()?.unwrap_or_else(|| local.clone()),
        Some(name) if matches!(name.as_str(), "Z" | "UTC" | "utc") => TimeZone::UTC,
        // As our own tables print it. It also says which of two equal clock times is meant.
        Some(name) => {
            let readings = local.to_ambiguous_timestamp(civil);
            let mut readings = [readings.earlier()?, readings.later()?].into_iter();
            match readings.find(|&time| local.to_offset_info(time).abbreviation() == name) {
                Some(time) => return Ok(time),
                None => TimeZone::get(&name).map_err(|_| anyhow!("unknown time zone {name}"))?,
            }
        }
    };
    zone.to_ambiguous_timestamp(civil).unambiguous().map_err(|_| {
        anyhow!(
            "the clocks changed then, so {civil} came twice or never: add an offset such as +01:00"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2026-12-25T12:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(berlin);
        let moment = Moment::parse(text, &now).map_err(|error| error.to_string())?;
        Ok(Timestamp::from_nanosecond(moment.0.into()).unwrap().to_string())
    }

    #[test]
    fn all_these_are_nine_in_berlin() {
        for text in [
            "2026-12-25T08:00:00Z",
            "2026-12-25 09:00+01:00",
            "2026-12-25 09:00 +0100",
            "2026-12-25T09:00",
            "2026-12-25 09:00:00.000 CET",
            "2026-12-25 08:00 UTC",
            "09:00",
            " 9:00 ",
            "08:00Z",
            "today 9:00",
            "4h",
            "4h ago",
            "-240m",
            "3h60m",
            "4 hours ago",
        ] {
            assert_eq!(read(text).as_deref(), Ok("2026-12-25T08:00:00Z"), "{text}");
        }
    }

    #[test]
    fn a_day_begins_at_local_midnight() {
        assert_eq!(read("2026-07-01").as_deref(), Ok("2026-06-30T22:00:00Z"));
        assert_eq!(read("yesterday").as_deref(), Ok("2026-12-23T23:00:00Z"));
    }

    #[test]
    fn a_day_ago_is_24_hours_ago() {
        for text in ["7d", "7 days ago", "1w", "6d24h"] {
            assert_eq!(read(text).as_deref(), Ok("2026-12-18T12:00:00Z"), "{text}");
        }
    }

    #[test]
    fn what_is_ambiguous_is_refused_with_the_cause() {
        assert!(read("2026-10-25 02:30").unwrap_err().contains("came twice or never"));
        assert_eq!(read("2026-10-25 02:30 CEST").as_deref(), Ok("2026-10-25T00:30:00Z"));
        for text in ["01/02/2026", "9", "", "25:00", "soon", "1 month ago"] {
            assert!(read(text).unwrap_err().starts_with("expected a time"), "{text}");
        }
    }
}
