//! Moves a full log aside, when many processes may try to at once.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use crate::os::descriptor::identity;

/// Milliseconds to wait for another process's rotation before writing past the size instead.
const LOCK_TRIES: u32 = 200;

/// Renames `path` to `path.1`, and so on, if it is still the file `full`.
pub(super) fn rotate(path: &Path, full: (u64, u64), keep: u32) -> io::Result<()> {
    // A lock on a descriptor that children share would exclude nobody, so this one is new.
    let Some(file) = unless_missing(File::options().append(true).open(path))? else {
        return Ok(());
    };
    if identity(&file.metadata()?) != full || !lock(&file)? {
        return Ok(());
    }
    let shifted = unless_missing(fs::symlink_metadata(path)).and_then(|found| match found {
        Some(found) if found.is_symlink() => Err(io::Error::other("it is a symbolic link")),
        Some(found) if identity(&found) == full => shift(path, keep),
        _ => Ok(()),
    });
    // Closing would not be enough if the host has forked meanwhile.
    file.unlock().and(shifted)
}

fn lock(file: &File) -> io::Result<bool> {
    for _ in 0..LOCK_TRIES {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(1)),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(false)
}

fn shift(path: &Path, keep: u32) -> io::Result<()> {
    if keep == 0 {
        return fs::remove_file(path);
    }
    let numbered = |number: u32| -> PathBuf {
        if number == 0 { path.into() } else { path.with_added_extension(number.to_string()) }
    };
    let first_gap = (1..keep).find(|&number| !numbered(number).exists()).unwrap_or(keep);
    (0..first_gap).rev().try_for_each(|number| fs::rename(numbered(number), numbered(number + 1)))
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
