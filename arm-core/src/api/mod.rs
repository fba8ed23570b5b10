//! What programs see. The crate's root exports all that is public here.

mod cached_class;
mod install;
mod key;
#[cfg(feature = "tracing")]
mod layer;
mod outputs;
#[doc(hidden)]
pub mod raw;
#[cfg(feature = "async")]
mod scope;
#[cfg(feature = "async")]
pub mod task;
mod trace;
mod transaction;

pub use cached_class::CachedClass;
pub use key::{Attribute, Key};
#[cfg(feature = "tracing")]
pub use layer::TracingLayer;
pub use trace::TraceParent;
pub use transaction::{Application, Class, StartBuilder, Transaction, flush};

pub use crate::shared::link::{Link, ParseLinkError};
pub use crate::shared::settings::{Overflow, Settings, SettingsError};

/// Reads the spool of a dead process. Internal.
#[doc(hidden)]
pub mod spool {
    pub use crate::shared::spool::EXTENSION;
    pub use crate::writer::recover::{NotASpool, read, recover};
}
