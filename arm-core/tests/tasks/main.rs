//! Measured futures and the `tracing` layer, each scenario in a child process.

#![cfg(not(feature = "disabled"))]

#[allow(dead_code)]
#[path = "../api/child.rs"]
mod child;
mod futures;
mod spans;
mod tree;
