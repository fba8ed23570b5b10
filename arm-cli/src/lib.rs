//! What the commands do alike. Its API is internal and may change in any release.

#![forbid(unsafe_code)]

mod destination;
mod moment;
pub mod processes;
mod running;

pub use destination::{Destination, draft_of, is_draft};
pub use moment::Moment;
pub use running::{exit_code, slow_ns};
