//! The background thread that turns the rings into the log.
//!
//! ```text
//! rings ─ merge ─ translate ─ stages (module, thinning) ─ output (batches) ─ log file
//! ```

mod attributes;
mod behind;
pub(crate) mod c_module;
mod control;
mod decimal;
mod feed;
mod file;
mod forward;
mod line_buffer;
mod lines;
mod output;
pub(crate) mod path;
mod plan;
pub(crate) mod recover;
mod rotate;
mod spooling;
mod stages;
mod stretch;
mod translate;
pub(crate) mod work;
