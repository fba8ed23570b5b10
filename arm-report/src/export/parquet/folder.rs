//! A folder in Hive's layout, which any number of exports add to.
//!
//! A partition is one file, which is replaced as a whole. So a reader never sees a row twice.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use arm_cli::{draft_of, is_draft};
use arm_core::raw::Pinned;
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, View};
use rustix::fs::{Mode, OFlags};

use super::file::{self, ParquetFile};
use super::merge::Merge;
use super::staging::{Chunk, Staging};

const DATA: &str = "transactions.parquet";
/// Engines pass over names that begin with a dot.
const LOCK: &str = ".lock";

/// Adds rows to a folder. No file in it changes before [`Self::finish`].
#[derive(Debug)]
pub struct ParquetFolder {
    path: PathBuf,
    staging: Staging,
}

fn cannot_write(path: impl AsRef<Path>) -> String {
    format!("cannot write {}", path.as_ref().display())
}

/// Under the lock, any draft is one that a killed export left, and may be as large as the partition.
fn remove_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if is_draft(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

impl ParquetFolder {
    /// Makes the folder if need be.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let staging = Pinned::new(&path.join(LOCK), true)
            .and_then(|inside| Staging::new(inside.path.parent().unwrap_or(path)));
        Ok(Self { path: path.into(), staging: staging.with_context(|| cannot_write(path))? })
    }

    /// Writes each partition, and says how many of the rows the folder had already.
    pub fn finish(mut self, catalog: &Catalog) -> anyhow::Result<u64> {
        let mut partitions = Vec::new();
        for (it, chunks) in self.staging.partitions().with_context(|| cannot_write(&self.path))? {
            partitions.push((self.path.join(it.folder(catalog)?), chunks));
        }
        partitions.sort_by(|a, b| a.0.cmp(&b.0));
        let mut repeated = 0;
        for (done, (folder, chunks)) in partitions.iter().enumerate() {
            repeated += self.write(folder, chunks).with_context(|| {
                format!("{} (after {done} of {} partitions)", folder.display(), partitions.len())
            })?;
        }
        Ok(repeated)
    }

    fn write(&self, folder: &Path, chunks: &[Chunk]) -> anyhow::Result<u64> {
        let pinned = Pinned::new(&folder.join(LOCK), true)?;
        let folder = pinned.path.parent().unwrap_or(folder);
        let flags =
            OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut lock = File::from(rustix::fs::open(&pinned.path, flags, Mode::from(0o666))?);
        lock.lock()?;
        // An empty file would pass for an empty log, were the folder given to a report.
        lock.write_all(b"Exports take turns by locking this file.\n")?;
        remove_drafts(folder)?;
        let path = folder.join(DATA);
        let old = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            old => Some(old?),
        };
        let draft = draft_of(&path)?;
        let mut out = ParquetFile::new(draft.as_file())?;
        let mut merge = Merge::default();
        if let Some(old) = old {
            for &chunk in chunks {
                merge.see_new(&self.staging.load(chunk)?);
            }
            file::read(old, |batch| out.append(batch, &merge.choose_old(batch)))
                .with_context(|| format!("cannot carry over the rows of {DATA}"))?;
        }
        for &chunk in chunks {
            let batch = self.staging.load(chunk)?;
            out.append(&batch, &merge.choose_new(&batch)).with_context(|| cannot_write(DATA))?;
        }
        out.finish().with_context(|| cannot_write(DATA))?;
        // After a power cut, a file that has its name but not its rows would fail every query.
        draft.as_file().sync_all()?;
        draft.persist(path).map_err(|failure| failure.error)?;
        Ok(merge.repeated)
    }
}

impl View for ParquetFolder {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.staging.push(item, catalog).with_context(|| cannot_write(&self.path))
    }
}
