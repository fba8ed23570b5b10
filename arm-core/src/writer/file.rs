//! The log file, which others may rename, truncate, delete, close or fill at any time.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, IoSlice, Seek, Write};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::time::{Duration, Instant};

use arrayvec::ArrayVec;

use super::behind::{self, Gauge};
use super::path::{IfMissing, LogPath};
use super::rotate::rotate;
use crate::os::descriptor;
use crate::os::file_id::FileId;
use crate::os::place::is_unread_fifo;
use crate::os::refusal::{Cause, Refusal};
use crate::shared::run::Run;
use crate::shared::trouble::{Trouble, warn_once};

/// Enough of a file's beginning to hold the run and the time on its first line.
const OPENING_BYTES: usize = 96;

/// A file that holds this run's definitions, as it last looked.
struct Known {
    identity: FileId,
    bytes: u64,
    /// Shows a truncation even when other processes have made the file grow back.
    opening: ArrayVec<u8, OPENING_BYTES>,
}

pub(super) struct LogFile {
    run: &'static Run,
    pub(super) path: LogPath,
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
        Self {
            run,
            path: LogPath::new(run),
            known: None,
            gauge: Gauge::new(0, Instant::now()),
            is_fifo: false,
            is_regular: false,
            is_torn: false,
            line_begun: 0,
        }
    }

    /// Opens what is at the path now, and notes its type.
    fn follow(&mut self, if_missing: IfMissing) -> io::Result<Metadata> {
        let found = self.path.follow(if_missing);
        (self.is_fifo, self.is_regular) = match &found {
            Ok(found) => (found.file_type().is_fifo(), found.is_file()),
            Err(error) => (is_unread_fifo(error), false),
        };
        found
    }

    /// Looks again each time, since a FIFO may be made after recording has begun.
    pub(super) fn is_fifo(&mut self) -> bool {
        let _ = self.follow(IfMissing::Leave);
        self.is_fifo
    }

    /// Gets ready to append `bytes`. Returns whether the file lacks the definitions so far.
    pub(super) fn prepare(&mut self, bytes: usize) -> io::Result<bool> {
        let settings = &self.run.setup.settings;
        let mut current = self.follow(IfMissing::Create)?;
        if let Some(max_bytes) = settings.log_max_bytes
            && current.is_file()
            && current.len() > 0
            && current.len() + bytes as u64 > max_bytes
        {
            if let Err(error) = rotate(&self.path, FileId::of(&current), settings.log_keep) {
                let (path, cause) = (self.path.get(), Cause(&error));
                warn_once(Trouble::Rotate, format_args!("cannot rotate {path:?}: {cause}"));
            }
            current = self.follow(IfMissing::Create)?;
        }
        let now =
            Known { identity: FileId::of(&current), bytes: current.len(), opening: self.opening() };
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

    fn opening(&self) -> ArrayVec<u8, OPENING_BYTES> {
        let mut opening = ArrayVec::from([0; OPENING_BYTES]);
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
                (header, lines_within(text, libc::PIPE_BUF.saturating_sub(header.len())))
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
                return Err(Refusal::NoSpace.into());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_gets_whole_lines_and_at_least_one() {
        assert_eq!(lines_within(b"one\ntwo\nthree\n", 8), b"one\ntwo\n");
        assert_eq!(lines_within(b"one\ntwo\nthree\n", 7), b"one\n");
        assert_eq!(lines_within(b"one\ntwo\nthree\n", 2), b"one\n");
    }
}
