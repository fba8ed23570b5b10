//! A regular file that can be read on without holding a descriptor.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::{DirEntryExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{SeekFrom, seek};

/// Tells files apart, whatever they are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::input) struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub(in crate::input) fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// It differs once a file has changed, also in its name or its permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(in crate::input) struct FileStamp([i64; 7]);

impl FileStamp {
    pub(in crate::input) fn of(file: &Metadata) -> Self {
        let [device, inode, bytes] = [file.dev(), file.ino(), file.len()].map(u64::cast_signed);
        Self([
            device,
            inode,
            bytes,
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
        ])
    }
}

/// A position in a file. A clone reads on independently.
#[derive(Clone, Debug)]
pub(in crate::input) struct LogFile {
    path: PathBuf,
    id: FileId,
    /// The part of the file that is read.
    part: Range<u64>,
    position: u64,
    /// Without it, each read opens the file again.
    held: Option<Arc<File>>,
    skips_holes: bool,
    /// Gains what is read.
    pub(in crate::input) progress: Option<Arc<AtomicU64>>,
}

impl LogFile {
    pub(in crate::input) fn new(path: PathBuf, id: FileId) -> Self {
        let part = 0..u64::MAX;
        Self { path, id, part, position: 0, held: None, skips_holes: false, progress: None }
    }

    /// A file that is open already.
    pub(in crate::input) fn of(file: &Arc<File>) -> Self {
        let unnamed = Self::new(PathBuf::new(), FileId { device: 0, inode: 0 });
        Self { held: Some(Arc::clone(file)), ..unnamed }
    }

    /// The same file, from the beginning of `part` to its end.
    pub(in crate::input) fn part(&self, part: Range<u64>) -> Self {
        Self { position: part.start, part, ..self.clone() }
    }

    pub(super) fn offset(&self) -> u64 {
        self.position - self.part.start
    }

    pub(super) fn skip_to(&mut self, offset: u64) {
        self.position = self.position.max(self.part.start + offset);
    }

    /// Keeps a descriptor from now on.
    pub(in crate::input) fn hold(&mut self) -> io::Result<()> {
        self.held = Some(self.descriptor()?);
        Ok(())
    }

    /// Reads each sparse hole as a few NULs, however long it is.
    pub(super) fn skipping_holes(self) -> Self {
        Self { skips_holes: true, ..self }
    }

    fn descriptor(&mut self) -> io::Result<Arc<File>> {
        if let Some(file) = &self.held {
            return Ok(Arc::clone(file));
        }
        if let Some(file) = self.open_if_same(&self.path)? {
            return Ok(Arc::new(file));
        }
        // A live log may be rotated while we read: look for its new name.
        let folder = self.path.with_file_name(".");
        for entry in fs::read_dir(folder)?.flatten().filter(|entry| entry.ino() == self.id.inode) {
            if let Some(file) = self.open_if_same(&entry.path())? {
                self.path = entry.path();
                return Ok(Arc::new(file));
            }
        }
        Err(io::Error::new(io::ErrorKind::NotFound, "it was removed while the logs were read"))
    }

    fn open_if_same(&self, path: &Path) -> io::Result<Option<File>> {
        match File::open(path) {
            Ok(file) => Ok((FileId::of(&file.metadata()?) == self.id).then_some(file)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Read for LogFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = self.descriptor()?;
        let wanted = self.part.end.saturating_sub(self.position).min(buffer.len() as u64);
        let length = file.read_at(&mut buffer[..wanted as usize], self.position)?;
        self.position += length as u64;
        if let Some(progress) = &self.progress {
            progress.fetch_add(length as u64, Ordering::Relaxed);
        }
        if self.skips_holes && buffer[..length].ends_with(&[0]) {
            self.position = match seek(&*file, SeekFrom::Data(self.position)) {
                Ok(data) => data,
                Err(rustix::io::Errno::NXIO) => self.position.max(file.metadata()?.len()),
                Err(_) => self.position,
            }
            .min(self.part.end);
        }
        Ok(length)
    }
}
