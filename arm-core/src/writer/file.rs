//! The log file, which others may rename, truncate, delete, close or fill at any time.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, IoSlice, Seek, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::behind::{self, Gauge};
use super::rotate::rotate;
use super::shorten::shorten;
use crate::os::descriptor::{self, identity};
use crate::shared::run::Run;
use crate::shared::trouble::{Trouble, warn_once};

/// Enough of a file's beginning to hold the run and the time on its first line.
const OPENING_BYTES: usize = 96;

/// Opens the log while the host still has the privileges and the root folder that it began with.
pub(crate) fn open_log(run: &'static Run) {
    let file = LogFile::new(run);
    match file.reopen() {
        // A FIFO whose reader is still to come.
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => {}
        Err(error) => file.report(&error),
        Ok(()) => {}
    }
}

/// A file that holds this run's definitions, as it last looked.
struct Known {
    identity: (u64, u64),
    bytes: u64,
    /// Shows a truncation even when other processes have made the file grow back.
    opening: Vec<u8>,
}

pub(super) struct LogFile {
    run: &'static Run,
    path: PathBuf,
    known: Option<Known>,
    gauge: Gauge,
    is_fifo: bool,
    is_regular: bool,
    /// The file ends in the middle of a line.
    is_torn: bool,
    /// How much of a line a pipe or terminal has taken, when it would not take all.
    line_begun: usize,
}

impl LogFile {
    pub(super) fn new(run: &'static Run) -> Self {
        let pattern = run.setup.settings.log.as_deref().unwrap_or(Path::new(""));
        let path = expand(pattern, run.pid, &run.setup.host);
        Self {
            run,
            path,
            known: None,
            gauge: Gauge::new(0, Instant::now()),
            is_fifo: false,
            is_regular: false,
            is_torn: false,
            line_begun: 0,
        }
    }

    pub(super) fn report(&self, error: &io::Error) {
        self.run.store.set_failing(true);
        warn_once(Trouble::Log, format_args!("cannot write {:?}: {error}", self.path));
    }

    fn reopen(&self) -> io::Result<()> {
        let open = |read| {
            let mut options = OpenOptions::new();
            options.read(read).append(true).create(true).mode(0o640);
            options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(&self.path)
        };
        // Reading our own FIFO would hide that its reader has gone.
        let read = fs::metadata(&self.path).map_or(true, |found| found.is_file());
        self.run.setup.log.set(&open(read).or_else(|_| open(false))?)
    }

    /// Makes sure that the open file is the one at the path. One that cannot be replaced is kept.
    fn follow_path(&self) -> io::Result<Metadata> {
        let open = || self.run.setup.log.get().ok_or(ErrorKind::NotFound)?.metadata();
        let Ok(current) = open() else { return self.reopen().and_then(|()| open()) };
        if fs::metadata(&self.path).is_ok_and(|found| identity(&found) == identity(&current))
            || !self.run.setup.paths_hold()
        {
            return Ok(current);
        }
        if let Err(error) = self.reopen() {
            if current.nlink() == 0 {
                return Err(error);
            }
            // Only a file that was renamed is news: after a drop of privileges it is still there.
            if fs::metadata(&self.path)
                .map_or_else(|why| why.kind() == ErrorKind::NotFound, |_| true)
            {
                let complaint =
                    format_args!("cannot reopen {:?}, so keeping the old file: {error}", self.path);
                warn_once(Trouble::Reopen, complaint);
            }
        }
        open()
    }

    /// Gets ready to append `bytes`. Returns whether the file lacks the definitions so far.
    pub(super) fn prepare(&mut self, bytes: usize) -> io::Result<bool> {
        let settings = &self.run.setup.settings;
        let mut current = self.follow_path()?;
        if let Some(max_bytes) = settings.log_max_bytes
            && current.is_file()
            && current.len() > 0
            && current.len() + bytes as u64 > max_bytes
        {
            let rotated = match self.run.setup.paths_hold() {
                true => rotate(&self.path, identity(&current), settings.log_keep),
                false => Err(io::Error::other("the root folder has changed")),
            };
            if let Err(error) = rotated {
                warn_once(Trouble::Rotate, format_args!("cannot rotate {:?}: {error}", self.path));
            }
            current = self.follow_path()?;
        }
        (self.is_fifo, self.is_regular) = (current.file_type().is_fifo(), current.is_file());
        let now =
            Known { identity: identity(&current), bytes: current.len(), opening: self.opening() };
        let is_new = self.known.as_ref().is_none_or(|known| {
            known.identity != now.identity
                || known.bytes > now.bytes
                || !now.opening.starts_with(&known.opening)
        });
        if is_new {
            self.line_begun = 0;
            self.is_torn =
                self.is_regular && self.run.setup.log.get().is_some_and(|file| ends_torn(&file));
            self.gauge = Gauge::new(now.bytes, Instant::now());
        }
        self.known = Some(now);
        Ok(is_new)
    }

    fn opening(&self) -> Vec<u8> {
        let mut opening = vec![0; OPENING_BYTES];
        let file = self.run.setup.log.get().filter(|_| self.is_regular);
        let length = file.and_then(|file| file.read_at(&mut opening, 0).ok());
        opening.truncate(length.unwrap_or(0));
        opening
    }

    /// Writes `header` and whole lines of `text` in one piece. Returns how much of `text` that was.
    pub(super) fn append(&mut self, header: &[u8], text: &[u8]) -> io::Result<usize> {
        let file =
            self.run.setup.log.get().ok_or_else(|| io::Error::from_raw_os_error(libc::EBADF))?;
        let line_end: &[u8] = if self.is_torn { b"\n" } else { b"" };
        let (header, text) = match self.line_begun {
            0 if self.is_fifo => {
                let room = libc::PIPE_BUF.saturating_sub(header.len());
                let lines = lines_within(text, room);
                if lines.len() > room
                    && let Some(short) = shorten(lines, room)
                {
                    // A pipe takes all of such a write, or none.
                    return self.append(header, &short).map(|_| lines.len());
                }
                (header, lines)
            }
            0 => (header, text),
            _ => (&[][..], lines_within(text, 0)),
        };
        let parts = [line_end, header, &text[self.line_begun..]].map(IoSlice::new);
        let written = (&*file).write_vectored(&parts).inspect_err(|error| {
            if error.kind() == ErrorKind::BrokenPipe {
                // The next reader will not have seen the definitions.
                self.known = None;
            }
        })?;
        if written == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        let of_header = written.saturating_sub(line_end.len()).min(header.len());
        let of_text = self.line_begun + written.saturating_sub(line_end.len() + header.len());
        let whole = text[..of_text].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let torn = if of_header < header.len() { of_header } else { of_text - whole };
        (self.is_torn, self.line_begun) = (false, 0);
        if self.is_regular {
            // Where the disk is full, a header with nothing after it goes too.
            let excess = if whole == 0 { of_header + of_text } else { torn };
            self.is_torn = excess > 0 && !cut_off(&file, excess as u64) && torn > 0;
            self.remember(whole);
            if whole == 0 {
                // Asking for more is the only way to learn the cause, and would tear again.
                return Err(io::Error::new(
                    ErrorKind::StorageFull,
                    "no space, or at its size limit",
                ));
            }
        } else if of_header < header.len() {
            self.is_torn = true;
        } else {
            self.line_begun = torn;
        }
        Ok(whole)
    }

    fn remember(&mut self, appended: usize) {
        let short = self.known.as_ref().is_some_and(|known| known.opening.len() < OPENING_BYTES);
        let opening = short.then(|| self.opening());
        if let Some(known) = &mut self.known {
            known.bytes += appended as u64;
            known.opening = opening.unwrap_or(std::mem::take(&mut known.opening));
            if let Some(flood) = self.gauge.flood(known.bytes, Instant::now()) {
                behind::ask(self.run, flood);
            }
        }
    }

    pub(super) fn wait_for_room(&self, timeout: Duration) {
        if let Some(file) = self.run.setup.log.get() {
            descriptor::wait_for_room(&file, timeout);
        }
    }
}

/// Whether a process that died left half a line.
fn ends_torn(file: &File) -> bool {
    let length = || file.metadata().map_or(0, |metadata| metadata.len());
    let (before, mut last) = (length(), [b'\n']);
    let _ = file.read_at(&mut last, before.saturating_sub(1));
    // A file that is growing is only in the middle of another process's write.
    last != [b'\n'] && length() == before
}

/// Takes back the last `bytes` that were written, unless another process has written since.
fn cut_off(mut file: &File, bytes: u64) -> bool {
    let Ok(end) = file.stream_position() else { return false };
    file.metadata().is_ok_and(|metadata| metadata.len() == end)
        && end.checked_sub(bytes).is_some_and(|end| file.set_len(end).is_ok())
}

/// As many lines as fit in `bytes`, and at least one.
fn lines_within(text: &[u8], bytes: usize) -> &[u8] {
    let is_end = |&byte: &u8| byte == b'\n';
    let last = text[..bytes.min(text.len())].iter().rposition(is_end);
    last.or_else(|| text.iter().position(is_end)).map_or(text, |at| &text[..=at])
}

fn expand(pattern: &Path, pid: u32, host: &[u8]) -> PathBuf {
    let (mut path, mut rest) = (Vec::new(), pattern.as_os_str().as_bytes());
    let pid = pid.to_string();
    while !rest.is_empty() {
        let (text, length) = match rest {
            [b'%', b'p', ..] => (pid.as_bytes(), 2),
            [b'%', b'h', ..] => (host, 2),
            [b'%', b'%', ..] => (&rest[..1], 2),
            _ => (&rest[..1], 1),
        };
        path.extend_from_slice(text);
        rest = &rest[length..];
    }
    OsString::from_vec(path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_takes_the_pid_and_the_host() {
        let path = expand(Path::new("/logs/%h/arm-%p.%%p.%x%"), 17, b"fs1");
        assert_eq!(path, Path::new("/logs/fs1/arm-17.%p.%x%"));
    }

    #[test]
    fn a_pipe_gets_whole_lines_and_at_least_one() {
        assert_eq!(lines_within(b"one\ntwo\nthree\n", 8), b"one\ntwo\n");
        assert_eq!(lines_within(b"one\ntwo\nthree\n", 7), b"one\n");
        assert_eq!(lines_within(b"one\ntwo\nthree\n", 2), b"one\n");
    }
}
