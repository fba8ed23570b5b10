//! What `arm-report` and `arm-nfstrace` do alike. Its API is internal and may change in any release.

#![forbid(unsafe_code)]

mod destination;
mod moment;

pub use destination::{Destination, draft_of, is_draft};
pub use moment::Moment;
