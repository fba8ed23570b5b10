//! Reads ARM logs and says where the time went.
//!
//! This library serves the `arm-report` command. Its API is internal and may change in any release.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod catalog;
pub mod commands;
pub mod export;
mod html;
pub mod input;
pub mod intervals;
mod live;
pub mod pairing;
pub mod render;
pub mod selection;
pub mod serve;
pub mod stream;
pub mod top;
