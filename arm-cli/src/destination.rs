//! Where output goes: standard output, or a file that gets its name only once it is whole.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use arm_core::raw::Pinned;
use tempfile::{NamedTempFile, TempPath};

/// How the name of an output begins until it is whole.
const DRAFT_PREFIX: &str = ".arm-draft-";

/// An open output. Dropping it without [`Self::finish`] leaves no file.
pub struct Destination {
    writer: BufWriter<Box<dyn Write + Send>>,
    rename: Option<Draft>,
    /// How each error's message begins.
    failure: String,
}

impl Destination {
    /// Opens `path`, or standard output for `None` and `-`.
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let path = path.filter(|&path| path != "-");
        let failure = format!("cannot write {}", path.unwrap_or("stdout".as_ref()).display());
        let (writer, rename): Opened = match path {
            None => (Box::new(io::stdout()), None),
            Some(path) => open_file(path).with_context(|| failure.clone())?,
        };
        Ok(Self { writer: BufWriter::with_capacity(1 << 16, writer), rename, failure })
    }

    /// The same for bytes that a terminal must not get.
    pub fn open_binary(path: Option<&Path>) -> anyhow::Result<Self> {
        let is_shown = path.is_none_or(|path| path == "-") && io::stdout().is_terminal();
        ensure!(!is_shown, "this format is binary: give -o FILE, or redirect the output");
        Self::open(path)
    }

    /// Flushes, and gives the file its name.
    pub fn finish(mut self) -> anyhow::Result<()> {
        self.flush()?;
        let Some(it) = self.rename else { return Ok(()) };
        it.draft.persist(&it.target).map_err(|failure| failure.error).context(self.failure)
    }

    /// The kind stays, since a broken pipe is no failure.
    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.failure))
    }
}

/// A file that is still to get its name.
struct Draft {
    // Removed first, while its path still holds.
    draft: TempPath,
    target: PathBuf,
    _folder: Pinned,
}

type Opened = (Box<dyn Write + Send>, Option<Draft>);

fn open_file(path: &Path) -> io::Result<Opened> {
    if names_a_folder(path) {
        return Err(io::Error::from_raw_os_error(libc::EISDIR));
    }
    let pinned = Pinned::new(path, false)?;
    // A pipe or a device must be written to, not replaced. A folder is refused here too.
    if pinned.path.metadata().is_ok_and(|found| !found.is_file()) {
        let flags = if pinned.is_descriptor { 0 } else { libc::O_NOFOLLOW };
        return Ok((
            Box::new(File::options().write(true).custom_flags(flags).open(&pinned.path)?),
            None,
        ));
    }
    let target =
        if pinned.is_descriptor { pinned.path.canonicalize()? } else { pinned.path.clone() };
    let (file, draft) = draft_of(&target)?.into_parts();
    Ok((Box::new(file), Some(Draft { draft, target, _folder: pinned })))
}

/// `Path` itself overlooks a final `/` or `/.`.
fn names_a_folder(path: &Path) -> bool {
    matches!(path.to_string_lossy().rsplit('/').next(), Some("" | "." | ".."))
}

/// A hidden file that is to become `path`, with the permissions of any file that is there now.
pub fn draft_of(path: &Path) -> io::Result<NamedTempFile> {
    let old = path.symlink_metadata().ok().filter(|old| old.is_file()).map(|old| old.permissions());
    let mode = old.as_ref().map_or(0o666, PermissionsExt::mode);
    // Opened here, as `tempfile_in` would put the draft's name into the user's error.
    let create = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
    let folder = path.parent().unwrap_or(path);
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, create)?;
    if let Some(old) = old {
        // The umask may have taken some of them.
        draft.as_file().set_permissions(old)?;
    }
    Ok(draft)
}

/// Whether `path` is an output that is still being written, or that a killed command left.
pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX))
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| self.named(error))
    }
}
