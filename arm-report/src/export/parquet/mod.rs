//! Parquet: one file, or a folder with a file for each day and host.
//!
//! Every file has the same schema, so attributes are maps. What `ARM_SLOW` left out becomes rows of
//! totals, which keeps sums exact.

mod batch;
mod column;
mod file;
mod folder;
mod merge;
mod partition;
mod staging;

pub use file::ParquetFile;
pub use folder::ParquetFolder;
