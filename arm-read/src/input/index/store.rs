//! Indexes in the cache folder, each named after how its log begins, so that it outlasts rotation.

use std::fs::{self, DirBuilder};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Block;
use crate::input::discover::StoredFile;
use crate::input::head::Fingerprint;
use crate::input::text::FileStamp;

/// Raise it with every change to what an index holds, or to which trees count as whole.
const FORMAT: &[u8] = b"arm-report index 2\n";

/// An index that has not been written for this long is removed when another is saved.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Index {
    /// From the file's beginning, with no gaps.
    pub(super) blocks: Vec<Arc<Block>>,
    /// Set if they reach to its end.
    pub(super) text_end: Option<u64>,
    #[serde(skip)]
    is_saved: bool,
}

impl Index {
    pub(super) fn end(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.text.end)
    }

    pub(super) fn truncate(&mut self, blocks: usize) {
        self.blocks.truncate(blocks);
        (self.text_end, self.is_saved) = (None, false);
    }

    pub(super) fn extend(&mut self, block: Option<Block>) {
        self.is_saved &= block.is_none();
        self.blocks.extend(block.map(Arc::new));
    }

    pub(super) fn set_text_end(&mut self, text_end: Option<u64>) {
        self.text_end = text_end.filter(|&end| end == self.end());
    }
}

/// Where one file's index is kept.
pub(super) struct IndexFile {
    path: PathBuf,
    stamp: FileStamp,
}

impl IndexFile {
    pub(super) fn new(cache: &Path, fingerprint: Fingerprint, stamp: FileStamp) -> Self {
        Self { path: cache.join(format!("{:016x}.index", fingerprint.hash)), stamp }
    }

    /// As much of the index as is true of `file` now.
    pub(super) fn load(&self, file: &StoredFile) -> Index {
        let Some((stamp, mut index)) = self.read() else { return Index::default() };
        index.is_saved = true;
        if stamp != self.stamp {
            index.truncate(unchanged_blocks(&index.blocks, file).unwrap_or(0));
        }
        index
    }

    fn read(&self) -> Option<(FileStamp, Index)> {
        let bytes = fs::read(&self.path).ok()?;
        let (checksum, body) = bytes.strip_prefix(FORMAT)?.split_first_chunk()?;
        (crc32fast::hash(body).to_le_bytes() == *checksum).then_some(())?;
        postcard::from_bytes(body).ok()
    }

    pub(super) fn save(&self, index: &Index) {
        if !index.is_saved {
            // Without it, the next window only takes longer.
            let _ = self.write(index);
        }
    }

    fn write(&self, index: &Index) -> anyhow::Result<()> {
        let folder = self.path.with_file_name("");
        // An index holds lines of its log, which other users may not be allowed to read.
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let body = postcard::to_allocvec(&(self.stamp, index))?;
        let mut draft = tempfile::Builder::new().suffix(".index").tempfile_in(&folder)?;
        for part in [FORMAT, &crc32fast::hash(&body).to_le_bytes(), &body] {
            draft.write_all(part)?;
        }
        draft.persist(&self.path)?;
        for entry in fs::read_dir(folder)?.flatten() {
            let is_old = entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR);
            if is_old && entry.path().extension() == self.path.extension() {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

/// How many of `blocks` the file still begins with, after it has grown, or was renamed or packed.
fn unchanged_blocks(blocks: &[Arc<Block>], file: &StoredFile) -> io::Result<usize> {
    let (mut text, mut bytes) = (file.text()?, Vec::new());
    for (at, block) in blocks.iter().enumerate() {
        bytes.clear();
        text.by_ref().take(block.text.end - block.text.start).read_to_end(&mut bytes)?;
        if crc32fast::hash(&bytes) != block.checksum {
            return Ok(at);
        }
    }
    Ok(blocks.len())
}
