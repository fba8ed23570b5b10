//! The lock-free structures between the recording threads and the writer.
//!
//! They are made of atomics alone, so they need no `unsafe`, run under `loom`, and can live in a
//! file that outlasts the process.

pub(crate) mod attribute;
pub(crate) mod event;
pub(crate) mod handles;
pub(crate) mod merge;
pub(crate) mod pool;
pub(crate) mod ring;

#[cfg(all(test, not(loom)))]
mod tests;
