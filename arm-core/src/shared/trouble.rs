//! Tells the operator what went wrong: one line on stderr for each kind of trouble.

use std::fmt;
use std::io::Write;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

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
    Exit,
    Module,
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

/// Takes no lock, never waits for stderr's reader, and raises no signal.
pub(crate) fn warn(message: fmt::Arguments<'_>) {
    const ROOM: usize = 1023;
    let mut line = [b'\n'; ROOM + 1];
    let mut rest = &mut line[..ROOM];
    let _ = write!(rest, "arm: {message}");
    let length = ROOM - rest.len();
    Undisturbed::new().write_to_stderr(&line[..=length]);
}
