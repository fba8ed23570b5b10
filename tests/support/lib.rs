//! Builds the product, runs real programs against it, and reads what they leave.
//!
//! This is for tests and benchmarks: whatever goes wrong is a panic that names the cause.

mod build;
mod child;
mod exporter;
mod ganesha;
mod log;
mod manual;
mod metrics;
pub mod nfs_client;
mod python;
mod report;
mod scratch;
mod smbd;
mod thin;
mod watcher;

pub use build::{Link, builder, c_program, compiler, release, repository};
pub use child::{Child, Launch, Output, kill, wait_until};
pub use exporter::{Exporter, Procedure};
pub use ganesha::Ganesha;
pub use log::{Definition, Log, Run, Transaction};
pub use manual::{blocks, example};
pub use metrics::{Metrics, http_get};
pub use python::python;
pub use report::Table;
pub use scratch::Scratch;
pub use smbd::{Smbd, SmbdSetup};
pub use thin::{Thinning, slow};
pub use watcher::{stop_watcher, watcher};
