//! The kernel's binary trace pages, which unlike its text keep nanoseconds.
//!
//! [`Merge`] turns every CPU's pages into one run of records in order of time, and [`Decoder`]
//! says what a record means. Both learn their layouts from tracefs's format files.

mod decode;
mod format;
mod merge;
mod page;

pub use decode::{Decoded, Decoder, Meaning, THREAD_EVENTS, ThreadChange};
pub(crate) use format::{Field, Format};
pub use merge::{Item, Merge};
pub use page::PageLayout;
