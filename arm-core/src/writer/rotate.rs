//! Moves a full log aside, when many processes may try to at once.

use std::io::{self, ErrorKind};
use std::thread::sleep;
use std::time::Duration;

use super::path::LogPath;
use crate::os::file_id::FileId;
use crate::os::place::Place;
use crate::os::refusal::Refusal;

/// Milliseconds to wait for another process's rotation before writing past the size instead.
const LOCK_TRIES: u32 = 200;

/// Renames the log to `LOG.1`, and so on, if it is still the file `full`.
pub(super) fn rotate(path: &LogPath, full: FileId, keep: u32) -> io::Result<()> {
    for _ in 0..LOCK_TRIES {
        match path.visit(|log| try_to_rotate(&log, full, keep)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => sleep(Duration::from_millis(1)),
            done => return done,
        }
    }
    Ok(())
}

fn try_to_rotate(log: &Place, full: FileId, keep: u32) -> io::Result<()> {
    if log.is_linked || log.descriptor().is_some() {
        return Err(Refusal::Linked.into());
    }
    // A lock on a descriptor that children share would exclude nobody, so this one is new.
    let file = unless_missing(log.open(libc::O_WRONLY, 0))?;
    let Some(file) = file.filter(|file| file.id() == full) else { return Ok(()) };
    file.get()?.try_lock()?;
    let shifted = unless_missing(log.metadata(0)).and_then(|found| match found {
        Some(found) if FileId::of(&found) == full => shift(log, keep),
        _ => Ok(()),
    });
    // Closing would not be enough if the host has forked meanwhile.
    file.get()?.unlock().and(shifted)
}

fn shift(log: &Place, keep: u32) -> io::Result<()> {
    if keep == 0 {
        return log.remove();
    }
    let mut first_gap = 1;
    while first_gap < keep && unless_missing(log.metadata(first_gap))?.is_some() {
        first_gap += 1;
    }
    (0..first_gap).rev().try_for_each(|age| log.rename(age, age + 1))
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
