//! The default view, `summary`, `tree` and `unfinished`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::ensure;
use arm_read::pairing::Paired;
use arm_read::stream::View;
use clap::Args;

use super::reading::Logs;
use crate::analysis::groups::{GROUPS, Groups};
use crate::analysis::summary::Summary;
use crate::analysis::tree::Tree;
use crate::analysis::unfinished::Unfinished;
use crate::render::order::Order;
use crate::render::report::{Format, Report};
use crate::render::summary::Detail;
use crate::render::table::Table;
use crate::render::text::printable;
use crate::render::{self, notes, units};
use crate::selection::names::check_label;

#[derive(Clone, Debug, Args)]
pub(super) struct TableArgs {
    #[command(flatten)]
    pub(super) layout: Layout,
    #[command(flatten)]
    pub(super) logs: Logs,
}

/// How a table is split and written.
#[derive(Clone, Debug, Args)]
pub(super) struct Layout {
    /// Split the rows by labels, or by host, pid, thread, run, status, folder or size
    #[arg(long, value_name = "KEY,…", value_delimiter = ',', value_parser = by_key)]
    pub(super) by: Vec<String>,
    #[command(flatten)]
    pub(super) order: Order,
    /// How to write the table
    #[arg(long, value_enum, default_value_t)]
    pub(super) format: Format,
}

pub(super) fn by_key(text: &str) -> anyhow::Result<String> {
    ensure!(!text.trim().is_empty(), "expected keys with only commas between them: user,share");
    Ok(text.trim().to_owned())
}

/// Fails unless the logs have the keys of `groups`, and gives what there is to say about those.
pub(super) fn notes_on_groups<V>(
    groups: &Groups,
    paired: &Paired<V>,
) -> anyhow::Result<Vec<String>> {
    let Paired { catalog, health, .. } = paired;
    groups.keys().try_for_each(|key| check_label(key, catalog))?;
    let overflow = groups.overflowed().then(|| {
        let limit = units::count(groups.limit() as u64);
        format!("Groups past the limit of {limit} are all called \"other\".")
    });
    Ok(overflow
        .into_iter()
        .chain(notes::on_keys(health, catalog, groups.dimensions().iter()))
        .collect())
}

const NO_TRANSACTIONS: &str = "No transactions were recorded.";

impl TableArgs {
    pub(super) fn groups(&self) -> Groups {
        Groups::new(&self.layout.by, GROUPS)
    }

    pub(super) fn for_people(&self) -> bool {
        self.layout.format == Format::Table
    }

    /// Feeds `view`. For people, the classes that are open by design are set apart.
    pub(super) fn read<V: View>(&self, view: V) -> anyhow::Result<Paired<V>> {
        self.logs.read_with_lasting(self.for_people(), view)
    }

    /// A [report](Self::report) whose rows are those of `table`, as `--sort` and `-n` say.
    pub(super) fn ordered_report<V>(
        &self,
        paired: &Paired<V>,
        groups: &Groups,
        mut table: Table,
    ) -> anyhow::Result<Report> {
        let note = self.layout.order.apply(&mut table)?;
        let mut report = self.report(paired, groups, vec![("rows", table)])?;
        report.notes.extend(note);
        Ok(report)
    }

    /// A report of `tables`, with all that there is to say about the log and the groups.
    pub(super) fn report<V>(
        &self,
        paired: &Paired<V>,
        groups: &Groups,
        tables: Vec<(&'static str, Table)>,
    ) -> anyhow::Result<Report> {
        let Paired { catalog, health, .. } = paired;
        let notes = [notes::sentences(health, catalog), notes_on_groups(groups, paired)?].concat();
        let if_empty =
            if health.nothing_selected { "Nothing is selected." } else { NO_TRANSACTIONS };
        let (if_empty, fields) = (if_empty.to_owned(), notes::json_fields(health));
        Ok(Report { tables, if_empty, notes, fields, ..Report::default() })
    }

    pub(super) fn print<V>(&self, report: Report, paired: &Paired<V>) -> anyhow::Result<ExitCode> {
        let has_failed = report.verdict.as_ref().is_some_and(|it| !it.failures.is_empty());
        report.print(self.layout.format)?;
        Ok(match self.logs.exit_code(&paired.health) {
            ExitCode::SUCCESS if has_failed => ExitCode::FAILURE,
            code => code,
        })
    }
}

pub(super) fn overview(args: &TableArgs) -> anyhow::Result<ExitCode> {
    let paired = args.read((Summary::new(args.groups()), Tree::new(args.groups())))?;
    let Paired { view: (summary, tree), catalog, health } = &paired;
    let paths = |order| render::tree::table(tree, catalog, args.for_people(), order);
    // The summary has columns that the tree lacks.
    let unsorted = Order { sort: None, ..args.layout.order };
    let (paths, note) = paths(&args.layout.order).or_else(|_| paths(&unsorted))?;
    let classes = render::summary::table(summary, catalog, health.span_seconds(), Detail::Brief);
    let mut report = args.ordered_report(&paired, &summary.groups, classes)?;
    report.tables.push(("tree", paths));
    report.notes.extend(note.filter(|_| args.layout.format != Format::Csv));
    args.print(Report { lead: title(summary, &paired), ..report }, &paired)
}

/// `Samba file i/o stats: 2 transactions in 7.00 s, from 2026-12-25 10:38:31.000 UTC`
fn title<V>(summary: &Summary, paired: &Paired<V>) -> Option<String> {
    let rows = summary.rows(&paired.catalog);
    let applications: BTreeSet<&str> =
        rows.iter().map(|row| paired.catalog.class(row.class).application.as_str()).collect();
    let subject = match (applications.len(), *applications.first()?) {
        (1, "") => String::new(),
        (1, name) => format!("{}: ", printable(name)),
        (several, _) => format!("{several} applications: "),
    };
    let count = rows.iter().fold(0, |sum: u64, row| sum.saturating_add(row.figures.tally.count));
    let (first_ns, last_ns) = paired.health.span_unix_ns?;
    Some(format!(
        "{subject}{} in {}, from {}",
        units::counted(count, "transaction"),
        units::duration(last_ns.abs_diff(first_ns) as f64),
        units::wall_time(first_ns),
    ))
}

pub(super) fn summary(args: &TableArgs) -> anyhow::Result<ExitCode> {
    let paired = args.read(Summary::new(args.groups()))?;
    let Paired { view, catalog, health } = &paired;
    let table = render::summary::table(view, catalog, health.span_seconds(), Detail::Full);
    args.print(args.ordered_report(&paired, &view.groups, table)?, &paired)
}

pub(super) fn tree(args: &TableArgs) -> anyhow::Result<ExitCode> {
    let paired = args.read(Tree::new(args.groups()))?;
    let (table, note) =
        render::tree::table(&paired.view, &paired.catalog, args.for_people(), &args.layout.order)?;
    let mut report = args.report(&paired, &paired.view.groups, vec![("rows", table)])?;
    report.notes.extend(note);
    args.print(report, &paired)
}

pub(super) fn unfinished(args: &TableArgs) -> anyhow::Result<ExitCode> {
    let mut paired = args.logs.read(Unfinished::new(args.groups()))?;
    // The table says it; a note would only point back here.
    paired.health.unfinished = 0;
    let Paired { view, catalog, .. } = &paired;
    let (rows, lasting) = match args.for_people() {
        true => view.rows_and_lasting(&args.logs.reading.selection, catalog),
        false => (view.rows(), Vec::new()),
    };
    let table = render::unfinished::table(&rows, &view.groups, catalog);
    let mut report = args.ordered_report(&paired, &view.groups, table)?;
    report.notes.extend(notes::on_lasting(&lasting, catalog));
    args.print(Report { if_empty: "Nothing was left unfinished.".to_owned(), ..report }, &paired)
}
