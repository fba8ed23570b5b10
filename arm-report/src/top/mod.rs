//! The live view. `monitor` follows the logs and gives a `snapshot` of them, `screen` draws that
//! and takes the keys, and `terminal` runs the two.

mod grid;
mod monitor;
mod panes;
mod screen;
mod snapshot;
pub(crate) mod terminal;
mod window;

pub use monitor::Monitor;
pub use screen::{Reaction, Screen};
pub use snapshot::Snapshot;
