//! Sorts rows into any number of partitions, with one open file and a fixed amount of memory.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use arm_read::catalog::Catalog;
use arm_read::stream::Item;
use rustc_hash::FxHashMap;

use super::batch::{BATCH_BYTES, Batch};
use super::partition::Partition;

/// What a batch takes with next to nothing in it.
const EMPTY_BATCH_BYTES: usize = 2 * size_of::<Batch>();

/// Where a compressed batch lies in the temporary file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chunk {
    offset: u64,
    length: usize,
    plain_length: usize,
}

/// The rows of an export, until all have been read.
#[derive(Debug)]
pub(super) struct Staging {
    waiting: FxHashMap<Partition, Box<Batch>>,
    waiting_bytes: usize,
    file: File,
    file_bytes: u64,
    chunks: FxHashMap<Partition, Vec<Chunk>>,
}

impl Staging {
    /// Its file is in `folder` but has no name, so that nothing can leave it behind.
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        let (waiting, chunks) = Default::default();
        let file = tempfile::tempfile_in(folder)?;
        Ok(Self { waiting, waiting_bytes: 0, file, file_bytes: 0, chunks })
    }

    pub(super) fn push(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let batch = self.waiting.entry(Partition::of(item)).or_insert_with(|| {
            self.waiting_bytes += EMPTY_BATCH_BYTES;
            Box::default()
        });
        let before = batch.bytes();
        batch.push(item, catalog);
        self.waiting_bytes += batch.bytes() - before;
        if self.waiting_bytes >= BATCH_BYTES {
            self.spill()?;
        }
        Ok(())
    }

    fn spill(&mut self) -> anyhow::Result<()> {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        for (partition, batch) in self.waiting.drain() {
            let plain = postcard::to_allocvec(&*batch)?;
            let bytes = compressor.compress(&plain)?;
            self.file.write_all(&bytes)?;
            let chunk =
                Chunk { offset: self.file_bytes, length: bytes.len(), plain_length: plain.len() };
            self.chunks.entry(partition).or_default().push(chunk);
            self.file_bytes += bytes.len() as u64;
        }
        self.waiting_bytes = 0;
        Ok(())
    }

    /// Takes every partition, with what to [`Self::load`] for its rows.
    pub(super) fn partitions(&mut self) -> anyhow::Result<FxHashMap<Partition, Vec<Chunk>>> {
        self.spill()?;
        Ok(std::mem::take(&mut self.chunks))
    }

    pub(super) fn load(&self, chunk: Chunk) -> anyhow::Result<Batch> {
        let mut bytes = vec![0; chunk.length];
        self.file.read_exact_at(&mut bytes, chunk.offset)?;
        Ok(postcard::from_bytes(&zstd::bulk::decompress(&bytes, chunk.plain_length)?)?)
    }
}
