//! Writes one Parquet file, and reads one back.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::ensure;
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, View};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;

use super::batch::{BATCH_BYTES, Batch, SCHEMA};
use super::column::Column;

/// Few enough that rows with the longest labels still fit in memory.
const ROWS_IN_A_READ: usize = 2048;

/// Writes a row group whenever enough rows have come.
#[derive(Debug)]
pub struct ParquetFile<W: Write> {
    writer: SerializedFileWriter<W>,
    waiting: Batch,
}

impl<W: Write + Send> ParquetFile<W> {
    /// A file with no rows.
    pub fn new(out: W) -> anyhow::Result<Self> {
        // An index of pages would have to stay in memory until the end.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for (encoding, names) in [
            (Encoding::DELTA_BINARY_PACKED, &["id", "parent_id", "start_unix_ns"][..]),
            (Encoding::PLAIN, &["duration_ns", "self_ns"]),
        ] {
            for &name in names {
                properties = properties
                    .set_column_dictionary_enabled(name.into(), false)
                    .set_column_encoding(name.into(), encoding);
            }
        }
        let writer = SerializedFileWriter::new(out, SCHEMA.clone(), Arc::new(properties.build()))?;
        Ok(Self { writer, waiting: Batch::default() })
    }

    /// Adds those rows of `batch` that are true in `wanted`.
    pub(super) fn append(&mut self, batch: &Batch, wanted: &[bool]) -> anyhow::Result<()> {
        self.waiting.append(batch, wanted);
        self.write_if_at_least(BATCH_BYTES / 2)
    }

    /// Writes the rows that wait, if they take at least `bytes`.
    fn write_if_at_least(&mut self, bytes: usize) -> anyhow::Result<()> {
        if self.waiting.bytes() < bytes {
            return Ok(());
        }
        self.write_group().map_err(unwrapped)
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let mut group = self.writer.next_row_group()?;
        for column in std::mem::take(&mut self.waiting).columns {
            let mut writer = group.next_column()?.expect("a batch has the schema's columns");
            column.write(writer.untyped())?;
            writer.close()?;
        }
        group.close()?;
        Ok(())
    }

    /// Writes the last rows and the footer.
    pub fn finish(mut self) -> anyhow::Result<()> {
        self.write_if_at_least(1)?;
        self.writer.finish().map(drop).map_err(unwrapped)
    }
}

/// The writer's own error, where that is the cause.
fn unwrapped(error: ParquetError) -> anyhow::Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<io::Error>() {
            Ok(cause) => (*cause).into(),
            Err(cause) => anyhow::Error::from_boxed(cause),
        },
        other => other.into(),
    }
}

impl<W: Write + Send> View for ParquetFile<W> {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.waiting.push(item, catalog);
        self.write_if_at_least(BATCH_BYTES)
    }
}

/// Gives `take` all rows of a file that [`ParquetFile`] wrote.
pub(super) fn read(
    file: File,
    mut take: impl FnMut(&Batch) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let reader = SerializedFileReader::new(file)?;
    let schema = reader.metadata().file_metadata().schema();
    ensure!(schema == &**SCHEMA, "its columns are not those that arm-report writes");
    for group in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group)?;
        let readers = (0..group.num_columns()).map(|column| group.get_column_reader(column));
        let mut readers = readers.collect::<Result<Vec<_>, _>>()?;
        let rows = usize::try_from(group.metadata().num_rows())?;
        for done in (0..rows).step_by(ROWS_IN_A_READ) {
            let mut batch = Batch { rows: ROWS_IN_A_READ.min(rows - done), ..Batch::default() };
            for (column, reader) in batch.columns.iter_mut().zip(&mut readers) {
                *column = Column::read(reader, batch.rows)?;
            }
            take(&batch)?;
        }
    }
    Ok(())
}
