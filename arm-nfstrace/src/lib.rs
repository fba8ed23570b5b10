//! Turns the kernel's NFS trace events into an ARM log.
//!
//! This library serves the `arm-nfstrace` command. Its API is internal and may change in any
//! release.

mod capture;
pub mod commands;
pub mod event;
pub mod output;
pub mod pages;
pub mod pairing;
pub mod probes;
pub mod text;
