//! The ARM log format and the nesting rule, shared by everything that writes or reads a log.
//!
//! The format is stable and described in `docs/log-format.md`. This crate's Rust API is internal
//! and may change in any release, but for [`Status`], which is part of `arm-core`'s.

#![forbid(unsafe_code)]

pub mod attrs;
pub mod control;
pub mod duration;
pub mod histogram;
pub mod label_rules;
pub mod limits;
pub mod nest;
pub mod nfs;
pub mod outside;
pub mod packed;
pub mod parse;
mod record;
pub mod room;
pub mod samba;
pub mod shorten;
pub mod state;
mod tally;
pub mod text;
pub mod thin;
pub mod totals;
pub mod trace;
pub mod write;

pub use attrs::{Attrs, Value};
pub use parse::{ParseError, parse_line};
pub use record::{Body, Fields, Line, Parent, Record, RunId, Status};
pub use tally::Tally;
pub use text::Text;
