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

// The folders are layers, and imports only go down. `tests/layers.rs` holds them to it.
#[cfg(not(feature = "disabled"))]
mod api;
#[cfg(not(feature = "disabled"))]
mod caller;
#[cfg(not(feature = "disabled"))]
mod life;
#[cfg(not(feature = "disabled"))]
mod os;
#[cfg(not(feature = "disabled"))]
mod shared;
#[cfg(not(feature = "disabled"))]
mod writer;

#[cfg(feature = "disabled")]
mod disabled;
mod macros;
pub mod module;

#[cfg(not(feature = "disabled"))]
pub use api::*;
pub use arm_log::Status;
#[cfg(feature = "disabled")]
pub use disabled::*;

#[cfg(all(doctest, feature = "tracing"))]
#[doc = include_str!("../../docs/rust-api.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/modules.md")]
struct ModulesManual;
