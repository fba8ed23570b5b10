//! The stream in other tools' formats.

pub mod csv;
pub mod folded;
#[cfg(feature = "otlp")]
pub mod otlp;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "perfetto")]
pub mod perfetto;
mod row;
#[cfg(any(feature = "otlp", feature = "perfetto"))]
mod span;
