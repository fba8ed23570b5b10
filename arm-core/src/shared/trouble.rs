//! Tells the operator what went wrong: one line on stderr for each kind of trouble.

use std::fmt;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::os::file_id::has_inherited_stderr;
use crate::os::thread::Undisturbed;

#[derive(Clone, Copy)]
pub(crate) enum Trouble {
    Setup,
    Log,
    Reopen,
    Rotate,
    Spool,
    Lost,
    Name,
    Definitions,
    Memory,
    Exit,
    Module,
    Control,
}

/// A child inherits it, and so does not repeat its parent's warnings.
static TOLD: AtomicU32 = AtomicU32::new(0);

/// Warns the first time that `trouble` occurs.
#[cold]
pub(crate) fn warn_once(trouble: Trouble, message: fmt::Arguments<'_>) {
    let bit = 1 << trouble as u32;
    if !was_told(trouble) && TOLD.fetch_or(bit, Relaxed) & bit == 0 {
        warn(message);
    }
}

pub(crate) fn was_told(trouble: Trouble) -> bool {
    TOLD.load(Relaxed) & 1 << trouble as u32 != 0
}

static FOLLOWS_STDERR: AtomicBool = AtomicBool::new(false);

/// Lets warnings go to whatever is at descriptor 2, in a host that is known to keep its log there.
pub fn follow_stderr() {
    FOLLOWS_STDERR.store(true, Relaxed);
}

/// Writes one line on stderr, unless the host has put a file of its own there. It takes no lock,
/// never waits for the reader, and raises no signal.
pub fn warn(message: fmt::Arguments<'_>) {
    let undisturbed = Undisturbed::new();
    const ROOM: usize = 1023;
    let mut line = [b'\n'; ROOM + 1];
    let mut rest = &mut line[..ROOM];
    let _ = write!(rest, "arm: {message}");
    let length = ROOM - rest.len();
    if FOLLOWS_STDERR.load(Relaxed) || has_inherited_stderr() {
        undisturbed.write_to_stderr(&line[..=length]);
    }
}
