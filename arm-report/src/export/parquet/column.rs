//! The values of one column, in the form that Parquet takes and gives them.

use std::io::Write;

use parquet::column::reader::ColumnReader;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use serde::{Deserialize, Serialize};

use crate::export::row::{Cell, Kind};

/// A column of single values, or the keys or the values of a column of maps.
///
/// It has an entry for each value, each null and each empty map.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Column {
    /// For each entry, 1 if it has a value: the definition level.
    present: Vec<i16>,
    /// For each entry of a map, 1 if it is in the same row as the one before: the repetition level.
    continues: Vec<i16>,
    /// The values, or where each ends in `text`.
    integers: Vec<i64>,
    text: Vec<u8>,
}

impl Column {
    /// The memory that its entries take.
    pub(super) fn bytes(&self) -> usize {
        2 * (self.present.len() + self.continues.len()) + 8 * self.integers.len() + self.text.len()
    }

    pub(super) fn push(&mut self, cell: Option<Cell<'_>>) {
        self.present.push(cell.is_some().into());
        match cell {
            None => {}
            Some(Cell::Text(text)) => self.push_text(text.as_bytes()),
            Some(Cell::Run(run)) => {
                // Writing to a `Vec` cannot fail.
                let _ = write!(self.text, "{run}");
                self.integers.push(self.text.len() as i64);
            }
            Some(Cell::Id(id)) => self.integers.push(id.cast_signed()),
            Some(Cell::Amount(amount)) => self.integers.push(amount.try_into().unwrap_or(i64::MAX)),
            Some(Cell::Signed(value)) => self.integers.push(value),
        }
    }

    /// Adds one row's keys, or its values.
    pub(super) fn push_all<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) {
        let mut cells = cells.fuse();
        self.continues.push(0);
        self.push(cells.next());
        for cell in cells {
            self.continues.push(1);
            self.push(Some(cell));
        }
    }

    fn push_text(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
        self.integers.push(self.text.len() as i64);
    }

    fn text_range(&self, value: usize) -> std::ops::Range<usize> {
        let start = value.checked_sub(1).map_or(0, |before| self.integers[before]);
        start as usize..self.integers[value] as usize
    }

    /// For each entry, the place of its value.
    fn places(&self) -> impl Iterator<Item = Option<usize>> {
        let mut places = 0..;
        self.present.iter().map(move |&present| if present == 1 { places.next() } else { None })
    }

    /// Each entry of a column of integers.
    pub(super) fn integers(&self) -> impl Iterator<Item = Option<i64>> {
        self.places().map(|place| Some(self.integers[place?]))
    }

    /// Each entry of a column of text.
    pub(super) fn texts(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.places().map(|place| Some(&self.text[self.text_range(place?)]))
    }

    /// Adds those rows of `other` that are true in `wanted`.
    pub(super) fn append(&mut self, other: &Self, kind: Kind, wanted: &[bool]) {
        let (mut rows, mut is_wanted) = (wanted.iter(), false);
        for (entry, place) in other.places().enumerate() {
            let continues = other.continues.get(entry);
            if continues != Some(&1) {
                is_wanted = rows.next() == Some(&true);
            }
            if !is_wanted {
                continue;
            }
            self.present.push(other.present[entry]);
            self.continues.extend(continues);
            match (place, kind) {
                (None, _) => {}
                (Some(place), Kind::Integer) => self.integers.push(other.integers[place]),
                (Some(place), Kind::Text) => self.push_text(&other.text[other.text_range(place)]),
            }
        }
    }

    pub(super) fn write(mut self, writer: &mut ColumnWriter<'_>) -> Result<(), ParquetError> {
        let text = ByteArray::from(std::mem::take(&mut self.text));
        let (present, continues) = (Some(&self.present[..]), Some(&self.continues[..]));
        let continues = continues.filter(|levels| !levels.is_empty());
        match writer {
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(&self.integers, present, continues)?
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                let ranges = (0..self.integers.len()).map(|value| self.text_range(value));
                let values: Vec<_> = ranges.map(|it| text.slice(it.start, it.len())).collect();
                writer.write_batch(&values, present, continues)?
            }
            _ => unreachable!("the schema has only text and integers"),
        };
        Ok(())
    }

    /// The next `rows` rows.
    pub(super) fn read(reader: &mut ColumnReader, rows: usize) -> anyhow::Result<Self> {
        let mut column = Self::default();
        let (present, continues) = (Some(&mut column.present), Some(&mut column.continues));
        let mut texts = Vec::new();
        let (rows_read, ..) = match reader {
            ColumnReader::Int64ColumnReader(reader) => {
                reader.read_records(rows, present, continues, &mut column.integers)?
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                reader.read_records(rows, present, continues, &mut texts)?
            }
            _ => unreachable!("the schema has only text and integers"),
        };
        anyhow::ensure!(rows_read == rows, "a column is cut short");
        texts.iter().for_each(|text| column.push_text(text.data()));
        Ok(column)
    }
}
