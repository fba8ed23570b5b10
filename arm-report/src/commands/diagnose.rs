//! `diagnose`: what is wrong, over all classes.

use std::process::ExitCode;

use arm_read::pairing::Paired;
use clap::Args;

use super::reading::Logs;
use crate::analysis::diagnose::Diagnose;
use crate::render::diagnose::{self, Told};
use crate::render::report::{Format, Report};
use crate::render::{notes, states};

/// People read no more findings than this.
const SHOWN: usize = 10;

#[derive(Clone, Debug, Args)]
pub(super) struct DiagnoseArgs {
    /// How to write the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn diagnose(args: &DiagnoseArgs) -> anyhow::Result<ExitCode> {
    let Paired { view, catalog, health } = &mut args.logs.read(Diagnose::default())?;
    let (diagnosis, logs) = (view.diagnosis(catalog), &args.logs.paths);
    let told = Vec::from_iter(diagnosis.findings.iter().map(|finding| Told { finding, logs }));
    let notes = [
        diagnose::notes(&diagnosis),
        states::notes(&view.states),
        notes::sentences(health, catalog),
    ];
    let mut report = Report {
        if_empty: diagnose::all_clear(&diagnosis).to_owned(),
        notes: notes.concat(),
        fields: notes::json_fields(health),
        ..Report::default()
    };
    match args.format {
        Format::Table => {
            let paragraphs = told.iter().zip(1..=SHOWN).map(|(it, rank)| it.paragraph(rank));
            let more = (told.len() > SHOWN)
                .then(|| format!("CSV and JSON have all {} findings.", told.len()));
            report.notes.extend(more);
            report.lead = paragraphs.reduce(|all, next| format!("{all}\n\n{next}"));
        }
        Format::Csv => report.tables.push(("findings", diagnose::table(&told))),
        Format::Json => {
            report.fields.shift_insert(0, "findings".into(), told.iter().map(Told::json).collect());
        }
    }
    if args.format != Format::Table && told.is_empty() && !diagnosis.can_tell {
        report.notes.insert(0, report.if_empty.clone());
    }
    report.print(args.format)?;
    Ok(args.logs.exit_code(health))
}
