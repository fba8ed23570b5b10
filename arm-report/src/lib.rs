//! Reads ARM logs and says where the time went.
//!
//! This library serves the `arm-report` command. Its API is internal and may change in any release.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod commands;
mod control;
mod doctor;
pub mod export;
mod html;
mod live;
pub mod render;
pub mod selection;
pub mod serve;
pub mod top;
