//! Budgets: absolute limits on a class's figures, such as `e2e_read:p99<5ms`.

use std::str::FromStr;

use anyhow::{Context, anyhow};
use clap::ValueEnum;

use super::stat::Stat;
use super::summary::Figures;

/// What a budget limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Figure {
    Stat(Stat),
    Min,
    Max,
    Count,
    Unfinished,
    PerSecond,
    Failed,
    Aborted,
    FailedShare,
    AbortedShare,
}

impl Figure {
    /// Its value, where `figures` has one. Counts have one even if nothing has stopped.
    pub fn of(self, figures: &Figures, span_seconds: Option<f64>) -> Option<f64> {
        let tally = &figures.tally;
        Some(match self {
            Self::Count => tally.count as f64,
            Self::Unfinished => figures.unfinished as f64,
            Self::PerSecond => tally.count as f64 / span_seconds?,
            Self::Failed => tally.failed as f64,
            Self::Aborted => tally.aborted as f64,
            _ if tally.count == 0 => return None,
            Self::Stat(stat) => stat.of(tally)? as f64,
            Self::Min => tally.min_ns as f64,
            Self::Max => tally.max_ns as f64,
            Self::FailedShare => tally.failed as f64 / tally.count as f64,
            Self::AbortedShare => tally.aborted as f64 / tally.count as f64,
        })
    }

    /// Whether its value is nanoseconds.
    pub fn is_time(self) -> bool {
        matches!(self, Self::Stat(_) | Self::Min | Self::Max)
    }
}

/// `NAME:FIGURE<LIMIT`
#[derive(Clone, Debug)]
pub struct Budget {
    /// As the user gave it.
    pub text: String,
    /// A class's name, or a glob.
    pub class: String,
    /// What is limited.
    pub figure: Figure,
    limit: f64,
    is_ceiling: bool,
    may_equal: bool,
}

impl Budget {
    /// Whether `value` keeps to it.
    pub fn allows(&self, value: f64) -> bool {
        if value == self.limit { self.may_equal } else { (value < self.limit) == self.is_ceiling }
    }
}

/// `10%` as 0.1.
pub fn parse_percent(text: &str) -> Option<f64> {
    // Dividing by 100 would round twice, and put 0.7% below 7 in 1,000.
    parse_amount(&format!("{}e-2", text.trim().strip_suffix('%')?.trim_end()))
}

fn parse_amount(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
}

impl FromStr for Budget {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        const SHAPE: &str =
            "expected NAME:FIGURE<LIMIT, such as 'e2e_read:p99<5ms' (in quotes, for the shell)";
        let (class, rule) = text.rsplit_once(':').context(SHAPE)?;
        let (name, limit) = rule.split_once(['<', '>']).context(SHAPE)?;
        let (limit, may_equal) =
            limit.strip_prefix('=').map_or((limit, false), |limit| (limit, true));
        let name = name.trim().to_lowercase();
        let share = parse_percent(limit);
        let figure = match name.as_str() {
            "min" => Figure::Min,
            "max" => Figure::Max,
            "count" => Figure::Count,
            "unfinished" => Figure::Unfinished,
            "per_second" => Figure::PerSecond,
            "failed" => share.map_or(Figure::Failed, |_| Figure::FailedShare),
            "aborted" => share.map_or(Figure::Aborted, |_| Figure::AbortedShare),
            stat => Figure::Stat(Stat::from_str(stat, false).map_err(|_| {
                anyhow!(
                    "\"{stat}\" is none of min, mean, p50, p90, p95, p99, p999, max, count, \
                     per_second, failed, aborted and unfinished"
                )
            })?),
        };
        let limit = match figure {
            Figure::FailedShare | Figure::AbortedShare => share,
            _ if figure.is_time() => arm_log::duration::parse_ns(limit).map(|ns| ns as f64),
            _ => parse_amount(limit),
        };
        let example =
            if figure.is_time() { "a time with its unit, such as 5ms" } else { "a number" };
        let limit = limit.with_context(|| format!("the limit of {name} must be {example}"))?;
        let (text, class) = (text.trim().to_owned(), class.trim().to_owned());
        Ok(Self { text, class, figure, limit, is_ceiling: rule.contains('<'), may_equal })
    }
}
