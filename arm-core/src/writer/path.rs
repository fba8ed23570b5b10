//! Keeps the log's descriptor on the file that its path names, as far as that is safe.

use std::cell::Cell;
use std::ffi::{CStr, OsStr};
use std::fs::Metadata;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::os::file_id::{FileId, has_replaced_stream};
use crate::os::place::{LOG_MODE, PathBytes, Place, is_unread_fifo, too_long};
use crate::os::refusal::{Cause, Refusal};
use crate::shared::run::{Run, Setup};
use crate::shared::trouble::{Trouble, warn_once};

/// How often a path is walked that this thread's present user may not look at.
const HIDDEN_PATH_CHECK: Duration = Duration::from_secs(1);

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

pub(crate) struct LogPath {
    run: &'static Run,
    /// With a NUL at its end. Empty if it is too long.
    bytes: PathBytes,
    reopened_at: Cell<Option<Instant>>,
}

impl LogPath {
    pub(crate) fn new(run: &'static Run) -> Self {
        let pattern = run.setup.settings.log.as_deref().unwrap_or(Path::new(""));
        let bytes = expand_log_path(pattern, run.pid, &run.setup.host).unwrap_or_default();
        Self { run, bytes, reopened_at: Cell::new(None) }
    }

    fn c_path(&self) -> io::Result<&CStr> {
        CStr::from_bytes_with_nul(&self.bytes).map_err(|_| too_long())
    }

    pub(crate) fn get(&self) -> &Path {
        let expanded = self.c_path().ok().map(|path| OsStr::from_bytes(path.to_bytes()).as_ref());
        expanded.or(self.run.setup.settings.log.as_deref()).unwrap_or(Path::new(""))
    }

    pub(super) fn visit<T>(&self, call: impl FnOnce(Place) -> io::Result<T>) -> io::Result<T> {
        self.c_path()?;
        self.run.setup.root.visit(self.get(), None, call)
    }

    pub(super) fn report(&self, error: &io::Error) {
        self.run.store.set_failing(true);
        let (path, cause) = (self.get(), Cause(error));
        let complaint =
            format_args!("cannot write {path:?}: {cause}; records are lost if that lasts");
        warn_once(Trouble::Log, complaint);
    }

    fn current(&self) -> io::Result<Metadata> {
        let file = self.run.setup.log.get();
        file.ok_or_else(|| io::Error::from_raw_os_error(libc::EBADF))?.metadata()
    }

    /// Whether the open file takes space on a disk, which deleting it should free.
    pub(super) fn can_be_rotated(&self) -> bool {
        self.run.setup.stream_log.get().is_none() && self.current().is_ok_and(|file| file.is_file())
    }

    /// Makes sure that the open file is the one at the path, and describes it. One that cannot be
    /// replaced is kept, unless it has been deleted.
    pub(super) fn follow(&self, if_missing: IfMissing) -> io::Result<Metadata> {
        let Setup { log, stream_log, root, .. } = self.run.setup;
        let Ok(current) = self.current() else { return self.reopen(if_missing) };
        let (path, is_deleted) = (self.get(), current.nlink() == 0);
        if let Some(first) = stream_log.get() {
            // Whoever gave us the stream may still be reading it, so it is written all the same.
            if is_deleted && first.as_ref().is_some_and(|first| first.nlink() > 0) {
                let complaint = format_args!("the file at {path:?} was deleted; records are lost");
                warn_once(Trouble::Reopen, complaint);
            }
            return Ok(current);
        }
        let found = self.c_path().and_then(FileId::at_path).map_err(|error| error.kind());
        let is_settled = match found {
            Ok(found) => found == FileId::of(&current),
            Err(ErrorKind::NotFound) => if_missing == IfMissing::Leave,
            Err(_) => self.reopened_at.get().is_some_and(|at| at.elapsed() < HIDDEN_PATH_CHECK),
        };
        if !is_deleted && (is_settled || !root.is_current()) {
            return Ok(current);
        }
        self.reopen(if_missing).or_else(|error| {
            if is_deleted {
                log.close();
                return Err(error);
            }
            // Only a file that was renamed is news: after a drop of privileges it is still there.
            if matches!(found, Ok(_) | Err(ErrorKind::NotFound)) {
                let cause = Cause(&error);
                let complaint =
                    format_args!("cannot reopen {path:?}, so keeping the old file: {cause}");
                warn_once(Trouble::Reopen, complaint);
            }
            self.current()
        })
    }

    fn reopen(&self, if_missing: IfMissing) -> io::Result<Metadata> {
        self.reopened_at.set(Some(Instant::now()));
        self.visit(|place| {
            let found = place.metadata(0).ok();
            // Before the file is opened too: closing it again would drop the host's locks on it.
            self.check_stream(&place, found.as_ref())?;
            let create = if if_missing == IfMissing::Create { libc::O_CREAT } else { 0 };
            let open = |access| place.open(access | create, LOG_MODE);
            // Reading our own FIFO would hide that its reader has gone.
            let file = match found.is_none_or(|found| found.is_file()) {
                true => open(libc::O_RDWR).or_else(|_| open(libc::O_WRONLY))?,
                false => open(libc::O_WRONLY)?,
            };
            self.check_stream(&place, Some(&file.found))?;
            self.run.setup.log.set(file)
        })?;
        self.current()
    }

    /// A path such as `/dev/stdout` stands for the file that the descriptor had at first, and for
    /// none that the host opens there later.
    fn check_stream(&self, place: &Place, found: Option<&Metadata>) -> io::Result<()> {
        let Some(number) = place.descriptor() else { return Ok(()) };
        let found = found.filter(|found| !has_replaced_stream(number, FileId::of(found)));
        let first = self.run.setup.stream_log.get_or_init(|| found.cloned()).as_ref();
        match found.is_some() && found.map(FileId::of) == first.map(FileId::of) {
            true => Ok(()),
            false => Err(Refusal::StreamReplaced.into()),
        }
    }
}

/// Fills in `%p`, `%h` and `%%`, and ends it with a NUL.
pub fn expand_log_path(pattern: &Path, pid: u32, host: &[u8]) -> io::Result<PathBytes> {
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
    path.write_all(&[0]).map(|()| path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_takes_the_pid_and_the_host() {
        let path = expand_log_path(Path::new("/logs/%h/arm-%p.%%p.%x%"), 17, b"fs1").unwrap();
        assert_eq!(&path[..], b"/logs/fs1/arm-17.%p.%x%\0");
    }
}
