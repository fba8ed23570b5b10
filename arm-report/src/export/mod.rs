//! The stream in other tools' formats.

pub(crate) mod csv;
pub mod folded;
#[cfg(feature = "otlp")]
pub mod otlp;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
#[cfg(feature = "perfetto")]
pub mod perfetto;
mod row;
#[cfg(any(feature = "otlp", feature = "perfetto"))]
mod span;
