//! The syntax of `ARM_SLOW`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// How long each class may take before it counts as slow.
///
/// `10ms`, or `disk_read=5ms,smb2.change_notify=never,nfsd.*=20ms,*=50ms`. An exact name beats a
/// prefix, and a longer prefix a shorter one. A class that nothing names is never slow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thresholds(Arc<[Rule]>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Rule {
    name: String,
    is_prefix: bool,
    slow_ns: Option<u64>,
}

impl Thresholds {
    /// The threshold of the class called `name`, or `None` for never.
    pub fn slow_ns(&self, name: &[u8]) -> Option<u64> {
        let matches = |rule: &&Rule| match rule.is_prefix {
            true => name.starts_with(rule.name.as_bytes()),
            false => name == rule.name.as_bytes(),
        };
        self.0.iter().filter(matches).max_by_key(|rule| (!rule.is_prefix, rule.name.len()))?.slow_ns
    }

    /// The same for a class that is open by design, which only its exact name makes slow.
    pub(super) fn lasting_slow_ns(&self, name: &[u8]) -> Option<u64> {
        self.0.iter().rfind(|rule| !rule.is_prefix && name == rule.name.as_bytes())?.slow_ns
    }
}

impl Default for Thresholds {
    /// Nothing is slow.
    fn default() -> Self {
        Self([Rule { name: String::new(), is_prefix: true, slow_ns: None }].into())
    }
}

impl fmt::Display for Thresholds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, Rule { name, is_prefix, slow_ns }) in self.0.iter().enumerate() {
            f.write_str(if at > 0 { "," } else { "" })?;
            if self.0.len() > 1 || !is_prefix || !name.is_empty() {
                write!(f, "{name}{}=", if *is_prefix { "*" } else { "" })?;
            }
            match slow_ns {
                Some(ns) => write!(f, "{}", crate::duration::exact(*ns))?,
                None => f.write_str("never")?,
            }
        }
        Ok(())
    }
}

/// The part of a threshold list that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadThreshold(String);

impl fmt::Display for BadThreshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not a threshold like 10ms, disk_read=5ms or notify=never", self.0)
    }
}

impl std::error::Error for BadThreshold {}

impl FromStr for Thresholds {
    type Err = BadThreshold;

    fn from_str(list: &str) -> Result<Self, BadThreshold> {
        let items = list.trim().trim_end_matches(',').split(',');
        let rules = items.map(|item| parse_rule(item).ok_or_else(|| BadThreshold(item.into())));
        rules.collect::<Result<_, _>>().map(Self)
    }
}

fn parse_rule(item: &str) -> Option<Rule> {
    let (name, time) = item.rsplit_once('=').unwrap_or(("*", item));
    let (name, time) = (name.trim(), time.trim());
    let prefix = name.strip_suffix('*');
    let slow_ns = match time.eq_ignore_ascii_case("never") {
        true => None,
        false => Some(crate::duration::parse_ns(time)?),
    };
    Some(Rule { name: prefix.unwrap_or(name).into(), is_prefix: prefix.is_some(), slow_ns })
}

/// A transaction is judged by its wait plus its duration. With no threshold it is never slow.
#[inline(always)]
pub(super) fn is_slow(duration_ns: u64, wait_ns: u64, slow_ns: Option<u64>) -> bool {
    slow_ns.is_some_and(|slow_ns| duration_ns.saturating_add(wait_ns) >= slow_ns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_particular_rule_wins_in_any_order() {
        let list = "*=50ms, disk_*=1.5s, disk_read = 5ms, notify=never,";
        let thresholds: Thresholds = list.parse().unwrap();
        assert_eq!(thresholds.slow_ns(b"disk_read"), Some(5_000_000));
        assert_eq!(thresholds.slow_ns(b"disk_write"), Some(1_500_000_000));
        assert_eq!(thresholds.slow_ns(b"notify"), None);
        assert_eq!(thresholds.slow_ns(b"open"), Some(50_000_000));
    }

    #[test]
    fn a_bare_time_is_for_all_and_an_unnamed_class_is_never_slow() {
        assert_eq!("10us".parse::<Thresholds>().unwrap().slow_ns(b"any"), Some(10_000));
        assert_eq!("read=1ms".parse::<Thresholds>().unwrap().slow_ns(b"any"), None);
    }

    #[test]
    fn the_error_quotes_the_bad_item() {
        let error = "read=5ms,write=7".parse::<Thresholds>().unwrap_err();
        assert!(error.to_string().starts_with("\"write=7\" is not"), "{error}");
    }
}
