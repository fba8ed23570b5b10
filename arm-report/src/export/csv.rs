//! A CSV row for each transaction.

use std::fmt::Display;
use std::fs::File;
use std::io::{Seek, Write};

use anyhow::Context;
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, Measure, View};
use csv::ByteRecord;

use super::row::{COLUMNS, Cell, cells};
use crate::render::text::spreadsheet_safe;

/// The header names every attribute, so rows wait in a temporary file until the last is known.
#[derive(Debug)]
pub struct CsvExport {
    rows: csv::Writer<File>,
    row: ByteRecord,
    field: Vec<u8>,
}

impl CsvExport {
    /// An export with no rows.
    pub fn new() -> anyhow::Result<Self> {
        let file = tempfile::tempfile().context("cannot make a temporary file (set TMPDIR)")?;
        let rows = csv::WriterBuilder::new().flexible(true).from_writer(file);
        Ok(Self { rows, row: ByteRecord::new(), field: Vec::new() })
    }

    fn text(&mut self, text: &str) {
        self.row.push_field(spreadsheet_safe(text).as_bytes());
    }

    fn value(&mut self, value: Option<impl Display>) {
        self.field.clear();
        if let Some(value) = value {
            // Writing to a `Vec` cannot fail.
            let _ = write!(self.field, "{value}");
        }
        self.row.push_field(&self.field);
    }

    /// Writes the header and all rows.
    pub fn finish(self, catalog: &Catalog, out: impl Write) -> anyhow::Result<()> {
        let mut file = self.rows.into_inner()?;
        file.rewind()?;
        let mut rows =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(file);
        let mut out = csv::Writer::from_writer(out);
        let keys = catalog.keys().map(|key| key.1.name.as_str());
        let header: Vec<&str> = COLUMNS.iter().map(|column| column.0).chain(keys).collect();
        out.write_record(&header)?;
        let mut row = self.row;
        while rows.read_byte_record(&mut row)? {
            (row.len()..header.len()).for_each(|_| row.push_field(b""));
            out.write_byte_record(&row)?;
        }
        Ok(out.flush()?)
    }
}

impl View for CsvExport {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        if matches!(item.measure, Measure::Thinned { .. }) {
            return Ok(());
        }
        self.row.clear();
        for cell in cells(item, catalog) {
            match cell {
                None => self.row.push_field(b""),
                Some(Cell::Text(text)) => self.text(&text),
                Some(Cell::Run(run)) => self.value(Some(run)),
                Some(Cell::Id(number) | Cell::Amount(number)) => self.value(Some(number)),
                Some(Cell::Signed(number)) => self.value(Some(number)),
            }
        }
        for (key, _) in catalog.keys() {
            match (item.quantity(key), item.labels.get(key)) {
                (None, Some(label)) => self.text(label),
                (quantity, _) => self.value(quantity),
            }
        }
        self.rows.write_byte_record(&self.row).context("cannot write a temporary file (set TMPDIR)")
    }
}
