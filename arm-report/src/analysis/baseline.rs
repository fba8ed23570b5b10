//! One side of a comparison: what a saved summary holds, and so all that a log must give.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use arm_log::Tally;
use arm_read::catalog::{Catalog, Class};
use clap::ValueEnum;
use serde_json::Value;

use super::stat::Stat;
use super::summary::Summary;

/// A class, and the values of the `--by` keys.
pub type Subject = (Class, Vec<Option<String>>);

/// The figures of one subject that has at least one stopped transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    /// How many stopped.
    pub count: u64,
    /// How many of those failed or were aborted.
    pub bad: u64,
    /// The longest duration.
    pub max_ns: u64,
    /// By [`Stat`], in its order. A summary that the first release saved has no p95.
    stats_ns: Vec<Option<u64>>,
}

impl Saved {
    /// The figures of `tally`, unless it is empty.
    pub fn of(tally: &Tally) -> Option<Self> {
        let stats_ns = Stat::value_variants().iter().map(|stat| stat.of(tally)).collect();
        let (count, bad) = (tally.count, tally.failed.saturating_add(tally.aborted));
        (count > 0).then_some(Self { count, bad, max_ns: tally.max_ns, stats_ns })
    }

    /// Whether it has a value for `stat`.
    pub fn has(&self, stat: Stat) -> bool {
        self.stats_ns[stat as usize].is_some()
    }

    /// The value of `stat`, where it [has](Self::has) one.
    pub fn stat_ns(&self, stat: Stat) -> u64 {
        self.stats_ns[stat as usize].unwrap_or(0)
    }
}

/// Each subject of `summary` that has stopped transactions, with their figures.
pub fn tallies<'a>(summary: &'a Summary, catalog: &Catalog) -> BTreeMap<Subject, &'a Tally> {
    let rows = summary.rows(catalog).into_iter().filter(|row| row.figures.tally.count > 0);
    let subject =
        |class, group| (catalog.class(class).clone(), summary.groups.values(group).to_vec());
    rows.map(|row| (subject(row.class, row.group), &row.figures.tally)).collect()
}

/// The earlier side of a comparison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// Each subject's figures.
    pub subjects: BTreeMap<Subject, Saved>,
    /// Transactions that its recorder lost.
    pub lost: u64,
}

impl Baseline {
    /// From a log's summary.
    pub fn of_summary(summary: &Summary, catalog: &Catalog, lost: u64) -> Self {
        let saved = |(subject, tally)| Some((subject, Saved::of(tally)?));
        Self { subjects: tallies(summary, catalog).into_iter().filter_map(saved).collect(), lost }
    }

    /// From the output of `summary --format json`, which must have been split by `keys`.
    pub fn from_json(text: &str, keys: &[String]) -> anyhow::Result<Self> {
        let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let rows = json["rows"].as_array().context("it has no \"rows\"")?;
        let mut baseline = Self { lost: json["lost"].as_u64().unwrap_or(0), ..Self::default() };
        for (number, row) in (1..).zip(rows) {
            baseline.add_row(row, keys).with_context(|| format!("row {number}"))?;
        }
        Ok(baseline)
    }

    fn add_row(&mut self, row: &Value, keys: &[String]) -> anyhow::Result<()> {
        let missing = |column: &str| format!("it has no \"{column}\"");
        let wrong = |column: &str, kind: &str| match row.get(column) {
            Some(value) => format!("its \"{column}\" is {value}, which is no {kind}"),
            None => missing(column),
        };
        let text = |column| {
            row[column].as_str().map(str::to_owned).with_context(|| wrong(column, "string"))
        };
        let number = |column: &str| row[column].as_u64().with_context(|| wrong(column, "integer"));
        let class = Class { application: text("application")?, name: text("transaction")? };
        let value = |key: &String| match row.get(key) {
            None => bail!("{}: save the summary with --by {key}", missing(key)),
            Some(Value::Null) => Ok(None),
            Some(value) => {
                Ok(Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
            }
        };
        let values = keys.iter().map(value).collect::<Result<_, _>>()?;
        let (count, bad) = (number("count")?, number("failed")?.saturating_add(number("aborted")?));
        ensure!(bad <= count, "it has more failures than transactions");
        if count > 0 {
            let stats =
                Stat::value_variants().iter().map(|&stat| match format!("{}_ns", stat.name()) {
                    column if stat == Stat::P95 && row.get(&column).is_none() => Ok(None),
                    column => number(&column).map(Some),
                });
            let stats_ns = stats.collect::<Result<_, _>>()?;
            let max_ns = number("max_ns").or_else(|_| number("p999_ns"))?;
            let saved = Saved { count, bad, max_ns, stats_ns };
            let is_new = self.subjects.insert((class, values), saved).is_none();
            ensure!(is_new, "it repeats a class: give the --by that the summary was saved with");
        }
        Ok(())
    }
}
