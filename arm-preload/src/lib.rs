//! `libarm_preload.so`: measures a stock smbd or NFS-Ganesha, loaded with `LD_PRELOAD`.
//!
//! ```text
//! hooks (unsafe; watch calls, change nothing) ─ server ─ samba, ganesha ─ tracking ─ arm-core
//!   └─ disk, metadata (a request's children)               └─ protocol (safe parsers)
//! ```
//!
//! Its Rust API is internal.
//!
//! A server's own work empties the processor's caches between two requests, so what a hook costs
//! is the pages that it touches. What every request runs and reads is kept together in `.text.hot`
//! and `.data.hot`, and what few do is kept out as `#[cold]`. A closure has no section of its own,
//! so it is inlined.

// A test program must not take over its own `read` and `write`, so tests leave the hooks out.
#![cfg_attr(test, allow(dead_code))]

mod class;
mod disk;
mod ganesha;
#[cfg(not(test))]
mod hooks;
mod memory;
mod metadata;
mod os;
mod protocol;
mod samba;
mod server;
mod tracking;
