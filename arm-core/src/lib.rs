//! Measures the transactions of a server, cheaply enough to leave on.
//!
//! ```no_run
//! use arm_core::{Application, Status};
//!
//! let server = Application::new("file server");
//! let read = server.class("read", "end-to-end read operation");
//!
//! let transaction = read.start();
//! transaction.quantity("bytes", 4096);
//! transaction.stop(Status::Good);
//! ```
//!
//! Each thread records into its own buffer, and a background thread writes the log, `arm.log`
//! unless [`Settings`] or `ARM_LOG` says otherwise. `arm-report` reads it.
//!
//! | Feature | Effect |
//! |---|---|
//! | `async` | `Class::measure` and the module `task`, for futures |
//! | `tracing` | `TracingLayer`, which records spans; includes `async` |
//! | `disabled` | The same API with no recorder behind it |

#[cfg(not(feature = "disabled"))]
mod api;
#[cfg(not(feature = "disabled"))]
mod buffer;
#[cfg(not(feature = "disabled"))]
mod cached_class;
#[cfg(not(feature = "disabled"))]
mod clock;
#[cfg(feature = "disabled")]
mod disabled;
#[cfg(not(feature = "disabled"))]
mod doorbell;
#[cfg(not(feature = "disabled"))]
mod lane;
#[cfg(all(feature = "tracing", not(feature = "disabled")))]
mod layer;
#[cfg(not(feature = "disabled"))]
mod lifecycle;
#[cfg(not(feature = "disabled"))]
mod link;
mod macros;
pub mod module;
#[cfg(not(feature = "disabled"))]
mod os;
#[cfg(not(feature = "disabled"))]
#[doc(hidden)]
pub mod raw;
#[cfg(not(feature = "disabled"))]
mod registry;
#[cfg(not(feature = "disabled"))]
mod run;
#[cfg(all(feature = "async", not(feature = "disabled")))]
mod scope;
#[cfg(not(feature = "disabled"))]
mod settings;
#[cfg(not(feature = "disabled"))]
#[doc(hidden)]
pub mod spool;
#[cfg(not(feature = "disabled"))]
mod store;
#[cfg(all(feature = "async", not(feature = "disabled")))]
pub mod task;
#[cfg(not(feature = "disabled"))]
mod trouble;
#[cfg(not(feature = "disabled"))]
mod writer;

pub use arm_log::Status;
#[cfg(feature = "disabled")]
pub use disabled::*;
#[cfg(all(feature = "tracing", not(feature = "disabled")))]
pub use layer::TracingLayer;
#[cfg(not(feature = "disabled"))]
pub use {
    api::{Application, Class, StartBuilder, Transaction, flush},
    cached_class::CachedClass,
    link::{Link, ParseLinkError},
    settings::{Overflow, Settings, SettingsError},
};

// The buffers name their atomics through the crate root, so that `tests/loom` can supply its own.
#[cfg(not(feature = "disabled"))]
use std::sync::atomic;

#[cfg(all(doctest, feature = "tracing"))]
#[doc = include_str!("../../docs/rust-api.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/modules.md")]
struct ModulesManual;
