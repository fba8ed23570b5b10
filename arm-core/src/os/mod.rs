//! The system calls that the recorder makes, and with them nearly all of its `unsafe`.

pub(crate) mod brief;
pub(crate) mod control_file;
pub(crate) mod descriptor;
pub(crate) mod file_id;
pub(crate) mod memory;
pub(crate) mod place;
pub(crate) mod process;
pub(crate) mod refusal;
pub(crate) mod reserve;
pub(crate) mod thread;
pub(crate) mod tls;
pub(crate) mod user;

// The buffers name their atomics through here, so that `tests/loom` can supply its own.
pub(crate) use std::sync::atomic;
