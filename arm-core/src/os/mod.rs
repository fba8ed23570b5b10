//! The system calls that the recorder makes, and with them nearly all of its `unsafe`.

pub(crate) mod descriptor;
pub(crate) mod identity;
pub(crate) mod memory;
pub(crate) mod passing;
pub(crate) mod place;
pub(crate) mod process;
pub(crate) mod reserve;
pub(crate) mod thread;
pub(crate) mod tls;

// The buffers name their atomics through here, so that `tests/loom` can supply its own.
pub(crate) use std::sync::atomic;
