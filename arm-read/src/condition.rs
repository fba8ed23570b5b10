//! One condition of `--where`.

use std::cmp::Ordering;
use std::str::FromStr;

use anyhow::{Context, ensure};
use arm_log::duration::parse_ns;
use arm_log::label_rules::{are_same_in_any_case, in_one_case};
use wildmatch::WildMatch;

use crate::catalog::Catalog;
use crate::dimension::{DURATION, Dimension, SIZE};
use crate::size;
use crate::stream::{Item, Measure};

/// `KEY=VALUE`, `KEY~GLOB`, either with `!` before its operator, or a comparison.
#[derive(Clone, Debug)]
pub struct Condition {
    pub(crate) key: Dimension,
    test: Test,
    pub(crate) negated: bool,
}

#[derive(Clone, Debug)]
enum Test {
    Equals(String),
    Glob { exact: WildMatch, caseless: WildMatch },
    Limit { limit: f64, side: Ordering, may_equal: bool },
}

impl FromStr for Condition {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let at = text.find(['=', '~', '<', '>']).context(
            "expected KEY=VALUE, KEY~GLOB, KEY<LIMIT or KEY>LIMIT, such as user=ann or \
             'duration>10ms' (in quotes, for the shell)",
        )?;
        let (key, operator, value) = (&text[..at], &text[at..=at], &text[at + 1..]);
        let (key, negated) = key.strip_suffix('!').map_or((key, false), |key| (key, true));
        let key = key.trim();
        let test = match operator {
            "=" => Test::Equals(value.to_owned()),
            "~" => Test::Glob {
                exact: WildMatch::new(value),
                caseless: WildMatch::new(&String::from_iter(in_one_case(value))),
            },
            _ => {
                ensure!(!negated, "a comparison takes no !; use <= or >=");
                let (value, may_equal) =
                    value.strip_prefix('=').map_or((value, false), |value| (value, true));
                let side = if operator == "<" { Ordering::Less } else { Ordering::Greater };
                Test::Limit { limit: parse_limit(key, value)?, side, may_equal }
            }
        };
        Ok(Self { key: Dimension::new(key), test, negated })
    }
}

fn parse_limit(key: &str, text: &str) -> anyhow::Result<f64> {
    if key == DURATION || key.ends_with("_ns") {
        let bare = text.trim().parse::<i64>().ok().filter(|_| key != DURATION);
        let ns = bare.or_else(|| Some(parse_ns(text)? as i64)).map(|ns| ns as f64);
        return ns.with_context(|| {
            format!("the limit of {key} must be a time with its unit, such as 5ms")
        });
    }
    size::parse(text).with_context(|| {
        format!(
            "the limit of {key} must be a number, such as 4096, 1.5MB or 64KiB; \
             only {DURATION} and keys that end in _ns take a time"
        )
    })
}

impl Condition {
    /// Its key.
    pub fn key(&self) -> &str {
        self.key.name()
    }

    /// Its key, with what that has met so far.
    pub fn dimension(&self) -> &Dimension {
        &self.key
    }

    /// Whether it compares a number with a limit.
    pub fn is_comparison(&self) -> bool {
        matches!(self.test, Test::Limit { .. })
    }

    /// The value after `=` or `!=`.
    pub fn value(&self) -> Option<&str> {
        if let Test::Equals(value) = &self.test { Some(value) } else { None }
    }

    /// Whether `value` is the one that it names, or fits its glob.
    pub(crate) fn matches(&self, value: Option<&str>, is_caseless: bool) -> bool {
        match (&self.test, value) {
            (Test::Equals(wanted), None) => wanted.is_empty(),
            (Test::Equals(wanted), Some(value)) if is_caseless => {
                are_same_in_any_case(wanted, value)
            }
            (Test::Equals(wanted), Some(value)) => wanted == value,
            (Test::Glob { caseless, .. }, Some(value)) if is_caseless => {
                caseless.matches(&String::from_iter(in_one_case(value)))
            }
            (Test::Glob { exact, .. }, Some(value)) => exact.matches(value),
            (Test::Glob { .. }, None) | (Test::Limit { .. }, _) => false,
        }
    }

    /// Whether `item` keeps to its limit. `None` for totals that cannot tell.
    pub(crate) fn compare(&self, item: &Item<'_>, catalog: &Catalog) -> Option<bool> {
        let Test::Limit { limit, side, may_equal } = self.test else { return Some(true) };
        let holds =
            |value: f64| value.partial_cmp(&limit) == Some(side) || may_equal && value == limit;
        if self.key() == DURATION {
            return match item.measure {
                Measure::Finished(finished) => Some(holds(finished.duration_ns as f64)),
                // It will take at least this long.
                Measure::Unfinished { open_ns } => Some(side.is_gt() && holds(open_ns as f64)),
                Measure::Thinned { tally, .. } => {
                    let [shortest, longest] =
                        [tally.min_ns, tally.max_ns].map(|ns| holds(ns as f64));
                    (shortest == longest).then_some(longest)
                }
            };
        }
        let bytes = || catalog.find_key("bytes").filter(|_| self.key() == SIZE);
        let key = catalog.find_key(self.key()).or_else(bytes);
        match (key.and_then(|key| item.quantity(key)), item.measure) {
            (None, _) => Some(false),
            (Some(_), Measure::Thinned { tally, .. }) if tally.count > 1 => None,
            (Some(value), _) => Some(holds(value as f64)),
        }
    }
}
