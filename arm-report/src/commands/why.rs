//! `why`: what makes one class's tail slower than its median.

use std::process::ExitCode;
use std::slice;

use anyhow::ensure;
use arm_read::pairing::Paired;
use clap::Args;

use super::reading::Logs;
use super::tables::{by_key, notes_on_groups};
use crate::analysis::why::{Findings, Why};
use crate::render::report::{Format, Report};
use crate::render::units::count;
use crate::render::{notes, states, why};
use crate::selection::names::check_class;

#[derive(Clone, Debug, Args)]
pub(super) struct WhyArgs {
    /// The transaction to explain
    name: String,
    /// Give an answer for each value of these labels, or of host, pid, status, folder or size
    #[arg(long, value_name = "KEY,…", value_delimiter = ',', value_parser = by_key)]
    by: Vec<String>,
    /// The most answers: those for the most time
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    count: std::num::NonZeroUsize,
    /// How to write the causes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn why(args: &WhyArgs) -> anyhow::Result<ExitCode> {
    let keys = &args.by;
    ensure!(
        keys.iter().all(|key| key != "transaction"),
        "why explains one transaction: group by another key"
    );
    let paired = args.logs.read(Why::of_class(&args.name).by(keys))?;
    let Paired { view, catalog, health } = &paired;
    check_class(&args.name, catalog)?;
    let mut answers = view.findings(catalog, args.count.get());
    let mut notes = [states::notes(&view.states), notes::sentences(health, catalog)].concat();
    notes.extend(notes_on_groups(&view.groups, &paired)?);
    if answers.len() < view.answers() {
        let (shown, all) = (count(answers.len() as u64), count(view.answers() as u64));
        notes.push(format!(
            "These are the {shown} of {all} answers for the most time; -n shows more."
        ));
    }
    if answers.is_empty() {
        answers.push(Findings {
            name: args.name.clone(),
            group: vec![None; keys.len()],
            ..Findings::default()
        });
    }
    let several = answers.iter().any(|it| it.application != answers[0].application);
    let headings = Vec::from_iter(answers.iter().map(|it| why::heading(it, keys, several)));
    match args.format {
        Format::Table => print_text(&answers, &headings, notes)?,
        Format::Csv | Format::Json => {
            let mut report = Report {
                tables: vec![("rows", why::causes(&answers, keys))],
                notes,
                fields: notes::json_fields(health),
                ..Report::default()
            };
            add_for_programs(&mut report, &answers, &headings, args);
            report.print(args.format)?;
        }
    }
    Ok(args.logs.exit_code(health))
}

/// Each answer has its own table. The notes follow the last.
fn print_text(
    answers: &[Findings],
    headings: &[String],
    mut notes: Vec<String>,
) -> std::io::Result<()> {
    for (at, (findings, heading)) in answers.iter().zip(headings).enumerate() {
        let heading = match (at, heading.as_str()) {
            (_, "") => String::new(),
            (0, _) => format!("For {heading}:\n"),
            _ => format!("\nFor {heading}:\n"),
        };
        let patterns = [why::patterns(findings), why::caveats(findings)].concat();
        let paragraphs = [why::verdict(findings).join("\n"), patterns.join("\n")];
        let report = Report {
            lead: Some(heading + paragraphs.join("\n\n").trim_end()),
            tables: vec![("rows", why::causes(slice::from_ref(findings), &[]))],
            notes: if at + 1 == answers.len() { std::mem::take(&mut notes) } else { Vec::new() },
            ..Report::default()
        };
        report.print(Format::Table)?;
    }
    Ok(())
}

fn add_for_programs(
    report: &mut Report,
    answers: &[Findings],
    headings: &[String],
    args: &WhyArgs,
) {
    let mut sentences = Vec::new();
    for (findings, heading) in answers.iter().zip(headings) {
        let prefix = if heading.is_empty() { String::new() } else { format!("For {heading}: ") };
        sentences.extend(why::sentences(findings).iter().map(|it| format!("{prefix}{it}")));
    }
    if args.format == Format::Csv {
        report.notes.splice(..0, sentences);
        return;
    }
    report.tables.extend(why::pattern_tables(answers, &args.by));
    report.fields.insert("findings".to_owned(), sentences.into());
    let count = answers.iter().map(|it| it.count).fold(0, u64::saturating_add);
    report.fields.insert("count".to_owned(), count.into());
    // Several answers have no one tail.
    let tail = answers[0].tail.filter(|_| answers.len() == 1);
    let figures = why::TAIL_FIGURES.map(|(key, of)| (key.to_owned(), tail.as_ref().map(of).into()));
    report.fields.extend(figures);
}
