//! Messages on standard error.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use arm_log::text::is_control;

/// What keeps the watcher from seeing something.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lack {
    Memory,
    Board,
    Clock,
    KernelSamples,
    DiskUse,
}

pub(crate) fn say(message: impl Display) {
    let message = message.to_string().replace(is_control, "\u{fffd}");
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "arm-watch: {message}");
}

pub(crate) fn say_once(lack: Lack, message: impl Display) {
    static SAID: Mutex<BTreeSet<Lack>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(lack) {
        say(message);
    }
}
