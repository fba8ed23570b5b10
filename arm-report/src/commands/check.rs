//! `check`.

use std::process::ExitCode;

use arm_read::filter::is_match;
use arm_read::pairing::Paired;
use clap::Args;

use super::tables::TableArgs;
use crate::analysis::budget::{Budget, Figure};
use crate::analysis::summary::{Row, Summary};
use crate::render::columns::{class_columns, group_columns};
use crate::render::report::Verdict;
use crate::render::table::{Cell, Column, Table};
use crate::render::text::printable;
use crate::render::units::counted;
use crate::selection::names::check_glob;

#[derive(Debug, Args)]
pub(super) struct CheckArgs {
    /// A limit, such as 'e2e_read:p99<5ms', 'smb2.*:failed<1%' or 'job:count>=100' (repeatable)
    #[arg(long = "budget", value_name = "NAME:FIGURE<LIMIT", required = true)]
    budgets: Vec<Budget>,
    #[command(flatten)]
    table: TableArgs,
}

/// One budget, held against one class in one group.
struct Outcome<'a> {
    budget: &'a Budget,
    row: &'a Row,
    value: f64,
}

impl Outcome<'_> {
    fn is_kept(&self) -> bool {
        self.budget.allows(self.value)
    }

    fn cell(&self) -> Cell {
        match self.budget.figure {
            figure if figure.is_time() => Cell::Duration(self.value as i128),
            Figure::PerSecond => Cell::Rate(self.value),
            Figure::FailedShare | Figure::AbortedShare => Cell::Share(self.value),
            _ => Cell::Count(self.value as i128),
        }
    }
}

pub(super) fn check(args: &CheckArgs) -> anyhow::Result<ExitCode> {
    let paired = args.table.logs.read(Summary::new(args.table.groups()))?;
    let Paired { view, catalog, health } = &paired;
    let (rows, name) = (view.rows(catalog), |row: &Row| &catalog.class(row.class).name);
    let (mut outcomes, mut failures, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for budget in &args.budgets {
        let named = || rows.iter().filter(|row| is_match(&budget.class, name(row)));
        let earlier = outcomes.len();
        outcomes.extend(named().filter_map(|&row| {
            let value = budget.figure.of(&row.figures, health.span_seconds())?;
            Some(Outcome { budget, row, value })
        }));
        let cause = match check_glob(&budget.class, catalog) {
            Err(unknown) => format!("its class is absent: {unknown}"),
            _ if named().all(|row| row.figures.tally.count == 0) => {
                "its class is absent: no such transaction has stopped".to_owned()
            }
            _ if outcomes.len() == earlier => "the logs span no time".to_owned(),
            _ => continue,
        };
        failures.push(format!("{} cannot be checked, as {cause}.", budget.text));
    }
    for outcome in &outcomes {
        let (name, count) = (name(outcome.row), outcome.row.figures.tally.count);
        if !outcome.is_kept() {
            let values = view.groups.values(outcome.row.group).iter().flatten();
            let group: String = values.map(|value| format!(" [{value}]")).collect();
            failures.push(format!(
                "{} is broken: {name}{group} has {}.",
                outcome.budget.text,
                outcome.cell().for_people()
            ));
        }
        if let Figure::Stat(stat) = outcome.budget.figure
            && count < stat.least_count()
        {
            notes.push(format!(
                "Too few samples for a firm {}: {name} has {}.",
                stat.name(),
                counted(count, "transaction")
            ));
        }
    }

    let mut table = Table::default();
    table.column(Column::new("budget", "budget"), &outcomes, |it| Cell::text(&it.budget.text));
    class_columns(&mut table, &outcomes, |it| catalog.class(it.row.class));
    group_columns(&mut table, &outcomes, view.groups.keys(), |it| view.groups.values(it.row.group));
    table.column(Column::new("count", "count"), &outcomes, |it| {
        Cell::Count(it.row.figures.tally.count.into())
    });
    table.column(Column::new("measured", "measured"), &outcomes, Outcome::cell);
    table.column(Column::new("verdict", "verdict"), &outcomes, |it| {
        Cell::text(if it.is_kept() { "kept" } else { "broken" })
    });

    let mut report = args.table.ordered_report(&paired, &view.groups, table)?;
    let harmless = |sentence: &String| printable(sentence).into_owned();
    report.if_empty = "No budget could be checked.".to_owned();
    report.notes.extend(notes.iter().map(harmless));
    let passed = format!("{} kept.", counted(args.budgets.len() as u64, "budget"));
    report.verdict = Some(Verdict { failures: failures.iter().map(harmless).collect(), passed });
    args.table.print(report, &paired)
}
