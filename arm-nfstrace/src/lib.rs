//! Turns the kernel's NFS trace events into an ARM log.
//!
//! This library serves the `arm-nfstrace` command. Its API is internal and may change in any
//! release. What is `pub` is what the command, the tests and the fuzz targets call.

mod capture;
pub mod clues;
pub mod commands;
pub mod event;
pub mod pages;
pub mod pairing;
pub mod probes;
pub mod text;
