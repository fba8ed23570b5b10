//! A command's whole answer: tables and notes, in the format that was asked for.

use std::io::{self, BufWriter, Write};

use anstyle::AnsiColor;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Map, Value};

use super::table::Table;

/// How tables are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned, with readable units
    #[default]
    Table,
    /// Times in nanoseconds; notes go to stderr
    Csv,
    /// Times in nanoseconds, with the log's losses beside the rows
    Json,
}

/// The outcome of a gate.
#[derive(Debug)]
pub struct Verdict {
    /// A sentence for each reason why it failed.
    pub failures: Vec<String>,
    /// What to say where there is none.
    pub passed: String,
}

impl Verdict {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if self.failures.is_empty() {
            return writeln!(out, "{}", self.passed);
        }
        let style = AnsiColor::Red.on_default().bold();
        self.failures
            .iter()
            .try_for_each(|failure| writeln!(out, "{style}FAILED:{style:#} {failure}"))
    }
}

/// What a command has to say.
#[derive(Debug, Default)]
pub struct Report {
    /// What people read before any tables.
    pub lead: Option<String>,
    /// Each table, with its key in JSON. CSV has room for the first only.
    pub tables: Vec<(&'static str, Table)>,
    /// What people are told when there is no lead, and no table has a row.
    pub if_empty: String,
    /// Sentences about the log.
    pub notes: Vec<String>,
    /// The last word of a command that can fail a build.
    pub verdict: Option<Verdict>,
    /// More fields for JSON.
    pub fields: Map<String, Value>,
}

impl Report {
    /// Writes it to standard output. A closed pipe is no error, so the exit status still tells.
    pub fn print(&self, format: Format) -> io::Result<()> {
        let written = match format {
            Format::Table => self.write_text(BufWriter::new(anstream::stdout().lock())),
            Format::Csv => self.tables.first().map_or(Ok(()), |it| it.1.write_csv(io::stdout())),
            Format::Json => self.write_json(BufWriter::new(io::stdout().lock())),
        };
        if format != Format::Table {
            print_notes(&self.notes);
            // With standard error closed there is nobody to tell.
            let _ = self.verdict.as_ref().map(|verdict| verdict.write(&mut anstream::stderr()));
        }
        match written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(error) => Err(io::Error::other(format!("cannot write stdout: {error}"))),
            Ok(()) => Ok(()),
        }
    }

    fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        let mut json = serde_json::Serializer::pretty(&mut out);
        let mut object = json.serialize_map(None)?;
        self.tables.iter().try_for_each(|(key, table)| object.serialize_entry(key, table))?;
        self.fields.iter().try_for_each(|(key, value)| object.serialize_entry(key, value))?;
        object.serialize_entry("notes", &self.notes)?;
        if let Some(verdict) = &self.verdict {
            object.serialize_entry("failures", &verdict.failures)?;
        }
        object.end()?;
        writeln!(out)?;
        out.flush()
    }

    fn write_text(&self, mut out: impl Write) -> io::Result<()> {
        let tables: Vec<_> = self.tables.iter().filter(|table| !table.1.is_empty()).collect();
        let lead = self.lead.as_ref().or(tables.is_empty().then_some(&self.if_empty));
        if let Some(lead) = lead {
            writeln!(out, "{lead}")?;
        }
        for (at, (_, table)) in tables.into_iter().enumerate() {
            if at > 0 || lead.is_some() {
                writeln!(out)?;
            }
            table.write_text(&mut out)?;
        }
        if !self.notes.is_empty() {
            writeln!(out)?;
            write_notes(&self.notes, &mut out)?;
        }
        if let Some(verdict) = &self.verdict {
            writeln!(out)?;
            verdict.write(&mut out)?;
        }
        out.flush()
    }
}

/// Writes notes to standard error, for output that has no place for them.
pub fn print_notes(notes: &[String]) {
    // With standard error closed there is nobody to tell.
    let _ = write_notes(notes, &mut anstream::stderr());
}

fn write_notes(notes: &[String], out: &mut impl Write) -> io::Result<()> {
    let style = AnsiColor::Yellow.on_default();
    notes.iter().try_for_each(|note| writeln!(out, "{style}note:{style:#} {note}"))
}
