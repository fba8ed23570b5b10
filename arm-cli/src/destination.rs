//! Where output goes: standard output, or a file that gets its name only once it is whole.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::TempPath;

/// An open output. Dropping it without [`Self::finish`] leaves no file.
pub struct Destination {
    writer: BufWriter<Box<dyn Write + Send>>,
    rename: Option<(TempPath, PathBuf)>,
}

impl Destination {
    /// Opens `path`, or standard output for `None` and `-`.
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let (writer, rename): (Box<dyn Write + Send>, _) = match path.filter(|&path| path != "-") {
            None => (Box::new(io::stdout()), None),
            Some(path) => {
                open_file(path).with_context(|| format!("cannot write {}", path.display()))?
            }
        };
        Ok(Self { writer: BufWriter::with_capacity(1 << 16, writer), rename })
    }

    /// The same for bytes that a terminal must not get.
    pub fn open_binary(path: Option<&Path>) -> anyhow::Result<Self> {
        let is_shown = path.is_none_or(|path| path == "-") && io::stdout().is_terminal();
        ensure!(!is_shown, "this format is binary: give -o FILE, or redirect the output");
        Self::open(path)
    }

    /// Flushes, and gives the file its name.
    pub fn finish(mut self) -> anyhow::Result<()> {
        self.writer.flush()?;
        let Some((draft, path)) = self.rename else { return Ok(()) };
        draft.persist(&path).with_context(|| format!("cannot write {}", path.display()))
    }
}

type Opened = (Box<dyn Write + Send>, Option<(TempPath, PathBuf)>);

fn open_file(path: &Path) -> io::Result<Opened> {
    // A pipe or a device must be written to, not replaced.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Ok((Box::new(File::create(path)?), None));
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut builder = tempfile::Builder::new();
    let (file, draft) =
        builder.permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?.into_parts();
    Ok((Box::new(file), Some((draft, path))))
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
