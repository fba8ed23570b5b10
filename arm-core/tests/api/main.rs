//! The Rust API. A process has one recorder, so each scenario runs in a child of its own.

#![cfg(not(feature = "disabled"))]

mod attributes;
mod child;
mod costs;
mod declarations;
mod macros;
mod modules;
mod parents;
mod recording;
mod spool;
