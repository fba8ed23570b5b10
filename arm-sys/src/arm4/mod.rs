//! The 21 functions of ARM 4.0.
//!
//! # Safety
//! For every function here: each pointer is NULL or points to what `arm4.h` says, and so do the
//! pointers within sub-buffers. Nothing that they point to is kept after the call.

mod aliases;
mod applications;
mod binding;
mod buffer;
mod definitions;
mod queries;
mod registration;
mod transactions;
