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

#[cfg(feature = "disabled")]
mod disabled;
mod macros;
pub mod module;

/// All that `disabled` leaves out. Its files lie beside this one, and its items go by `crate::`.
#[cfg(not(feature = "disabled"))]
#[path = ""]
mod enabled {
    pub(crate) mod api;
    pub(crate) mod buffer;
    pub(crate) mod cached_class;
    pub(crate) mod clock;
    pub(crate) mod doorbell;
    pub(crate) mod lane;
    #[cfg(feature = "tracing")]
    pub(crate) mod layer;
    pub(crate) mod lifecycle;
    pub(crate) mod link;
    pub(crate) mod os;
    #[doc(hidden)]
    pub mod raw;
    pub(crate) mod registry;
    pub(crate) mod run;
    #[cfg(feature = "async")]
    pub(crate) mod scope;
    pub(crate) mod settings;
    #[doc(hidden)]
    pub mod spool;
    pub(crate) mod store;
    #[cfg(feature = "async")]
    pub mod task;
    pub(crate) mod trouble;
    pub(crate) mod writer;

    // The buffers name their atomics through the crate root, so that `tests/loom` can supply its own.
    pub(crate) use std::sync::atomic;

    pub use api::{Application, Class, StartBuilder, Transaction, flush};
    pub use cached_class::CachedClass;
    #[cfg(feature = "tracing")]
    pub use layer::TracingLayer;
    pub use link::{Link, ParseLinkError};
    pub use settings::{Overflow, Settings, SettingsError};
}

pub use arm_log::Status;
#[cfg(feature = "disabled")]
pub use disabled::*;
#[cfg(not(feature = "disabled"))]
pub use enabled::*;

#[cfg(all(doctest, feature = "tracing"))]
#[doc = include_str!("../../docs/rust-api.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/modules.md")]
struct ModulesManual;
