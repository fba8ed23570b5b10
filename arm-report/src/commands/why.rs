//! `why`: what makes one class's tail slower than its median.

use std::process::ExitCode;

use arm_read::pairing::Paired;
use clap::Args;

use super::reading::Logs;
use crate::analysis::why::{Findings, Why};
use crate::render::report::{Format, Report};
use crate::render::{notes, states, why};
use crate::selection::names::check_class;

#[derive(Clone, Debug, Args)]
pub(super) struct WhyArgs {
    /// The transaction to explain
    name: String,
    /// How to write the causes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    logs: Logs,
}

pub(super) fn why(args: &WhyArgs) -> anyhow::Result<ExitCode> {
    let Paired { view, catalog, health } = &args.logs.read(Why::of_class(&args.name))?;
    check_class(&args.name, catalog)?;
    let findings = view.findings(catalog, 1).pop();
    let findings = findings.unwrap_or(Findings { name: args.name.clone(), ..Findings::default() });
    let mut report = Report {
        tables: vec![("rows", why::causes(&findings))],
        notes: [states::notes(&view.states), notes::sentences(health, catalog)].concat(),
        fields: notes::json_fields(health),
        ..Report::default()
    };
    match args.format {
        Format::Table => {
            let patterns = [why::patterns(&findings), why::caveats(&findings)].concat();
            let paragraphs = [why::verdict(&findings).join("\n"), patterns.join("\n")];
            report.lead = Some(paragraphs.join("\n\n").trim_end().to_owned());
        }
        Format::Csv => report.notes = [why::sentences(&findings), report.notes].concat(),
        Format::Json => {
            report.tables.extend(why::pattern_tables(&findings));
            let tail = findings.tail;
            let fields = [
                ("findings", why::sentences(&findings).into()),
                ("count", findings.count.into()),
                ("median_ns", tail.map(|it| it.median_ns).into()),
                ("slow_count", tail.map(|it| it.count).into()),
                ("slow_from_ns", tail.map(|it| it.from_ns).into()),
                ("slow_mean_ns", tail.map(|it| it.mean_ns).into()),
            ];
            report.fields.extend(fields.map(|(key, value)| (key.to_owned(), value)));
        }
    }
    report.print(args.format)?;
    Ok(args.logs.exit_code(health))
}
