//! Keeps the log's descriptor on the file that its path names, as far as that is safe.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use arm_log::room;

use crate::os::identity::{FileId, has_replaced_stream};
use crate::os::place::{LOG_MODE, PathBytes, Place, is_unread_fifo, too_long};
use crate::shared::run::{Run, Setup};
use crate::shared::trouble::{Trouble, warn_once};

/// More than the standard library allocates for a path, or for an error and its text.
const ERROR_BYTES: usize = 16 << 10;

/// Opens the log while the host still has the privileges and the root folder that it began with.
pub(crate) fn open_log(run: &'static Run) {
    let path = LogPath::new(run);
    match path.follow(IfMissing::Create) {
        // Its reader may be still to come.
        Err(error) if is_unread_fifo(&error) => {}
        Err(error) => path.report(&error),
        Ok(_) => {}
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfMissing {
    Create,
    Leave,
}

pub(super) struct LogPath {
    run: &'static Run,
    /// `None` if it is too long.
    bytes: Option<PathBytes>,
}

impl LogPath {
    pub(super) fn new(run: &'static Run) -> Self {
        let pattern = run.setup.settings.log.as_deref().unwrap_or(Path::new(""));
        Self { run, bytes: expand(pattern, run.pid, &run.setup.host).ok() }
    }

    pub(super) fn get(&self) -> &Path {
        let expanded = self.bytes.as_ref().map(|bytes| OsStr::from_bytes(bytes).as_ref());
        expanded.or(self.run.setup.settings.log.as_deref()).unwrap_or(Path::new(""))
    }

    pub(super) fn find(&self) -> io::Result<Place> {
        room::expect(ERROR_BYTES);
        self.bytes.as_ref().ok_or_else(too_long)?;
        self.run.setup.root.find(self.get(), None)
    }

    pub(super) fn report(&self, error: &io::Error) {
        room::expect(ERROR_BYTES);
        self.run.store.set_failing(true);
        let path = self.get();
        let complaint =
            format_args!("cannot write {path:?}: {error}; records are lost if that lasts");
        warn_once(Trouble::Log, complaint);
    }

    fn current(&self) -> io::Result<Metadata> {
        let file = self.run.setup.log.get();
        file.ok_or_else(|| io::Error::from_raw_os_error(libc::EBADF))?.metadata()
    }

    /// Whether the open file takes space on a disk, which deleting it should free.
    pub(super) fn can_be_rotated(&self) -> bool {
        self.run.setup.lent_log.get().is_none() && self.current().is_ok_and(|file| file.is_file())
    }

    /// Makes sure that the open file is the one at the path, and describes it. One that cannot be
    /// replaced is kept, unless it has been deleted.
    pub(super) fn follow(&self, if_missing: IfMissing) -> io::Result<Metadata> {
        let Setup { log, lent_log, root, .. } = self.run.setup;
        let Ok(current) = self.current() else { return self.reopen(if_missing) };
        let is_current = |found: Metadata| FileId::of(&found) == FileId::of(&current);
        if lent_log.get().is_some()
            || fs::metadata(self.get()).is_ok_and(is_current)
            || current.nlink() > 0 && !root.is_current()
        {
            return Ok(current);
        }
        self.reopen(if_missing).or_else(|error| {
            if current.nlink() == 0 {
                log.close();
                return Err(error);
            }
            // Only a file that was renamed is news: after a drop of privileges it is still there.
            let found = fs::symlink_metadata(self.get()).map_err(|why| why.kind());
            if if_missing == IfMissing::Create && matches!(found, Ok(_) | Err(ErrorKind::NotFound))
            {
                let path = self.get();
                let complaint =
                    format_args!("cannot reopen {path:?}, so keeping the old file: {error}");
                warn_once(Trouble::Reopen, complaint);
            }
            self.current()
        })
    }

    fn reopen(&self, if_missing: IfMissing) -> io::Result<Metadata> {
        let place = self.find()?;
        let found = place.metadata(0);
        // Before the file is opened too: closing it again would drop the host's locks on it.
        self.check_lent(&place, found.as_ref().ok())?;
        let create = if if_missing == IfMissing::Create { libc::O_CREAT } else { 0 };
        let open = |access| place.open(access | create, LOG_MODE);
        // Reading our own FIFO would hide that its reader has gone.
        let file = match found.map_or(true, |found| found.is_file()) {
            true => open(libc::O_RDWR).or_else(|_| open(libc::O_WRONLY))?,
            false => open(libc::O_WRONLY)?,
        };
        self.check_lent(&place, Some(&file.metadata()?))?;
        self.run.setup.log.set(file)?;
        self.current()
    }

    /// A path such as `/dev/stdout` stands for the file that the descriptor had at first, and for
    /// none that the host opens there later.
    fn check_lent(&self, place: &Place, found: Option<&Metadata>) -> io::Result<()> {
        let Some(number) = place.descriptor() else { return Ok(()) };
        let found = found.map(FileId::of).filter(|&found| !has_replaced_stream(number, found));
        match found.is_some() && *self.run.setup.lent_log.get_or_init(|| found) == found {
            true => Ok(()),
            false => {
                self.run.setup.lent_log.get_or_init(|| None);
                Err(io::Error::other("the program has closed or replaced that descriptor"))
            }
        }
    }
}

fn expand(pattern: &Path, pid: u32, host: &[u8]) -> io::Result<PathBytes> {
    let (mut path, mut rest) = (PathBytes::new(), pattern.as_os_str().as_bytes());
    while !rest.is_empty() {
        let length = match rest {
            [b'%', b'p', ..] => write!(path, "{pid}").map(|()| 2),
            [b'%', b'h', ..] => path.write_all(host).map(|()| 2),
            [b'%', b'%', ..] => path.write_all(b"%").map(|()| 2),
            _ => path.write_all(&rest[..1]).map(|()| 1),
        };
        rest = &rest[length?..];
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_takes_the_pid_and_the_host() {
        let path = expand(Path::new("/logs/%h/arm-%p.%%p.%x%"), 17, b"fs1").unwrap();
        assert_eq!(&path[..], b"/logs/fs1/arm-17.%p.%x%");
    }
}
