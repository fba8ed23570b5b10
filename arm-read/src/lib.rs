//! From logs to one stream of paired transactions. It prints nothing.
//!
//! This library serves the `arm-report` command. Its API is internal and may change in any release.

#![forbid(unsafe_code)]

pub mod catalog;
pub mod condition;
pub mod dimension;
pub mod filter;
pub mod input;
pub mod intervals;
mod label_rules;
pub mod pairing;
pub mod size;
pub mod stream;
