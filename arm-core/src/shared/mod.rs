//! What the calling threads and the writer both use: buffers, the clock, settings and definitions.

pub mod board;
pub(crate) mod buffer;
pub(crate) mod clock;
pub(crate) mod doorbell;
pub(crate) mod file_names;
pub(crate) mod lane;
pub(crate) mod link;
pub(crate) mod memory;
pub(crate) mod registry;
pub(crate) mod run;
pub(crate) mod settings;
pub(crate) mod spool;
pub(crate) mod store;
pub(crate) mod trouble;
