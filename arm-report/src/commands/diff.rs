//! `diff`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use arm_cli::Moment;
use arm_read::catalog::KNOWN_LASTING;
use arm_read::pairing::Paired;
use clap::Args;

use super::reading::{Logs, Reading};
use super::tables::{Layout, TableArgs};
use crate::analysis::baseline::{Baseline, tallies};
use crate::analysis::budget::parse_percent;
use crate::analysis::diff::{Row, Trend, compare};
use crate::analysis::stat::Stat;
use crate::analysis::summary::Summary;
use crate::render::report::Verdict;
use crate::render::text::printable;
use crate::render::{self, notes, units};
use crate::selection::names::check_glob_among;
use crate::selection::{Selection, conclude, conclude_one};

#[derive(Debug, Args)]
pub(super) struct DiffArgs {
    /// The earlier log or folder, or a saved `summary --format json`
    #[arg(value_name = "BEFORE")]
    earlier: PathBuf,
    /// The later log or folder. Leave it out to compare two times of one
    #[arg(value_name = "AFTER", required_unless_present_any = ["at", "before"])]
    later: Option<PathBuf>,
    /// Exit 1 if a figure really rose by more than this (10%), a class vanished or records were lost
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_over: Option<f64>,
    /// The figures to compare
    #[arg(long, value_enum, value_delimiter = ',', default_value = "p50,p99", ignore_case = true)]
    stat: Vec<Stat>,
    /// Compare what started before this time with the rest
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, conflicts_with_all = ["before", "after"])]
    at: Option<Moment>,
    /// The earlier window, such as 09:00..10:00; either end may be left out
    #[arg(long, value_name = "FROM..TO", value_parser = window, allow_hyphen_values = true, requires = "after")]
    before: Option<Window>,
    /// The later window
    #[arg(long, value_name = "FROM..TO", value_parser = window, allow_hyphen_values = true, requires = "before")]
    after: Option<Window>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    reading: Reading,
}

type Window = (Option<Moment>, Option<Moment>);

fn percent(text: &str) -> anyhow::Result<f64> {
    parse_percent(text).context("expected a percentage with its sign, such as 10%")
}

fn window(text: &str) -> anyhow::Result<Window> {
    let (from, to) = text.split_once("..").context("expected FROM..TO, such as 09:00..10:00")?;
    let end = |text: &str| (!text.trim().is_empty()).then(|| text.parse()).transpose();
    let (from, to) = (end(from)?, end(to)?);
    ensure!(from.zip(to).is_none_or(|(from, to)| from < to), "FROM must be before TO");
    Ok((from, to))
}

/// The text of `path` if it is a saved summary. No line of a log begins with `{`.
fn saved_summary(path: &Path) -> anyhow::Result<Option<String>> {
    let mut head = Vec::new();
    if path.is_file() {
        std::fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut head))?;
    }
    let is_json =
        head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head).trim_ascii().starts_with(b"{");
    Ok(is_json.then(|| std::fs::read_to_string(path)).transpose()?)
}

impl DiffArgs {
    /// How to read one side. A class may be missing from it, so `--transaction` comes later.
    fn side(&self, path: &Path) -> TableArgs {
        let mut reading = self.reading.clone();
        reading.selection.globs.clear();
        TableArgs {
            layout: self.layout.clone(),
            logs: Logs { paths: vec![path.to_owned()], reading },
        }
    }

    fn windows(&self) -> [Selection; 2] {
        let windows =
            [self.before.unwrap_or((None, self.at)), self.after.unwrap_or((self.at, None))];
        windows.map(|(since, until)| Selection { since, until, ..Selection::default() })
    }

    /// The baseline, what there is to say about it, and the later side.
    fn read(&self, later: &TableArgs) -> anyhow::Result<(Baseline, Vec<String>, Paired<Summary>)> {
        let [before, after] =
            self.windows().map(|window| window.apply(Summary::new(later.groups())));
        let (before, after, file) = (before?, after?, self.earlier.display());
        let saved = saved_summary(&self.earlier).with_context(|| file.to_string())?;
        let Some(later_path) = &self.later else {
            ensure!(saved.is_none(), "{file} is a saved summary, which has no times to compare");
            let Paired { view: (before, after), catalog, health } =
                later.logs.read((before, after))?;
            let mut earlier = health.clone();
            let baseline =
                Baseline::of_summary(&conclude_one(before, &catalog, &mut earlier)?, &catalog, 0);
            let remarks = earlier.remarks.split_off(health.remarks.len());
            return Ok((baseline, remarks, conclude(Paired { view: after, catalog, health })?));
        };
        ensure!(self.earlier != *"-" || *later_path != *"-", "stdin can only be one of the sides");
        if saved_summary(later_path).is_ok_and(|saved| saved.is_some()) {
            bail!(
                "{} is a saved summary, which can only be the earlier side",
                later_path.display()
            );
        }
        let (baseline, notes) = match saved {
            Some(text) => {
                let baseline = Baseline::from_json(&text, &self.layout.by);
                let baseline = baseline
                    .with_context(|| format!("{file} is no saved `summary --format json`"))?;
                let lost = (baseline.lost > 0)
                    .then(|| units::counted(baseline.lost, "transaction") + " lost.");
                (baseline, lost.into_iter().collect())
            }
            None => {
                let Paired { view, catalog, health } =
                    conclude(self.side(&self.earlier).logs.read(before)?)?;
                // As a failed `summary > baseline.json` leaves it. Every gate would pass.
                ensure!(health.runs > 0, "{file} is empty, so there is nothing to compare with");
                ensure!(
                    later.logs.exit_code(&health) == ExitCode::SUCCESS,
                    "{file} has lines that were skipped"
                );
                let mut notes = notes::sentences(&health, &catalog);
                notes.extend(notes::on_keys(&health, &catalog, view.groups.dimensions().iter()));
                (Baseline::of_summary(&view, &catalog, health.lost), notes)
            }
        };
        Ok((baseline, notes, conclude(later.logs.read(after)?)?))
    }
}

pub(super) fn diff(args: &DiffArgs) -> anyhow::Result<ExitCode> {
    let later = args.side(args.later.as_ref().unwrap_or(&args.earlier));
    let (mut baseline, earlier_notes, paired) = args.read(&later)?;
    let (mut after, filter) =
        (tallies(&paired.view, &paired.catalog), args.reading.selection.filter());
    let names = baseline.subjects.keys().chain(after.keys()).map(|it| it.0.name.as_str());
    filter.globs.iter().try_for_each(|glob| check_glob_among(glob, names.clone()))?;
    baseline.subjects.retain(|subject, _| filter.has_class(&subject.0.name));
    after.retain(|subject, _| filter.has_class(&subject.0.name));
    let mut stats = args.stat.clone();
    stats.sort_by_key(|&stat| stat as u8);
    stats.dedup();
    if let Some(stat) =
        stats.iter().find(|&&stat| baseline.subjects.values().any(|it| !it.has(stat)))
    {
        bail!("{} has no {}; save the summary again", args.earlier.display(), stat.name());
    }
    let all = compare(&baseline, &after, &stats);
    let lasting = paired.catalog.classes().filter(|class| paired.catalog.is_lasting(class.0));
    let lasting = Vec::from_iter(lasting.map(|class| &*class.1.name).chain(KNOWN_LASTING));
    let (apart, rows): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|row| {
        let name = row.subject.0.name.as_str();
        lasting.contains(&name) && !filter.names(name)
    });

    let shown = if later.for_people() { &rows } else { &all };
    let table = render::diff::table(shown, &args.layout.by, &stats);
    let mut report = later.ordered_report(&paired, &paired.view.groups, table)?;
    if let Some(row) = apart.first() {
        report.notes.push(format!(
            "Classes that are open by design are not {}; see --transaction {}.",
            if later.for_people() { "listed or gated" } else { "gated" },
            printable(&row.subject.0.name)
        ));
    }
    // The gate tells of those over its limit.
    let is_gated = |row: &&Row| {
        args.fail_over.zip(row.stalls).is_some_and(|(limit, it)| it.mean.is_worse_by(limit))
    };
    let stalls = rows.iter().filter(|row| !is_gated(row));
    report.notes.extend(stalls.filter_map(|row| render::diff::on_stalls(row, 0.0)));
    report.notes.extend(rows.iter().filter_map(render::diff::on_mixed));
    report.notes.splice(..0, earlier_notes.iter().map(|note| format!("Before: {note}")));
    let has = |trend| rows.iter().flat_map(|row| &row.stats).any(|it| it.1.trend == trend);
    if has(Trend::Same) && later.for_people() {
        report.notes.push("A change in brackets is within sampling noise.".to_owned());
    }
    if has(Trend::TooFew) {
        let needs: Vec<_> =
            stats.iter().map(|it| format!("{} for {}", it.least_count(), it.name())).collect();
        report
            .notes
            .push(format!("Too few samples get no verdict: each side needs {}.", needs.join(", ")));
    }
    if let Some(limit) = args.fail_over {
        let failures = render::diff::regressions(&rows, limit, paired.health.lost);
        let is_judged = |row: &Row| row.stats.iter().any(|it| it.1.trend != Trend::TooFew);
        let passed = match rows.iter().filter(|row| is_judged(row)).count() {
            0 => "Nothing could be compared: no class has enough samples on both sides.".to_owned(),
            judged => format!(
                "No regression over {} in {judged} of {} compared.",
                units::share(limit),
                rows.len()
            ),
        };
        report.verdict = Some(Verdict { failures, passed });
    }
    later.print(report, &paired)
}
