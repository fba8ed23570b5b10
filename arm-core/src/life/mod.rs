//! The process's life: set-up, definitions, fork and exit.
//!
//! This runs on the host's threads. It may lock, allocate and start the writer, so it is not for
//! signal handlers.

pub(crate) mod begin;
pub(crate) mod declare;
pub(crate) mod define;
mod exit;
mod fork;
pub(crate) mod launch;
