//! All that one frame shows, apart from the logs so that it can be paused.

use arm_read::catalog::Class;

use crate::analysis::recent;

/// The logs at one moment. Users' text in it is as they wrote it.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Whether the logs are growing, and what the figures cover.
    pub(super) status: String,
    pub(super) is_live: bool,
    /// What the rates are over.
    pub(super) seconds: f64,
    /// Whether the time that they are over has several bars.
    pub(super) has_sparklines: bool,
    /// The keys that are grouped by, and those that could be.
    pub(super) keys: Vec<String>,
    pub(super) choices: Vec<String>,
    pub(super) rows: Vec<Row>,
    /// The oldest of the `open_count` that are in flight.
    pub(super) open: Vec<Open>,
    pub(super) open_count: usize,
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Row {
    pub(super) class: Class,
    pub(super) group: Vec<Option<String>>,
    pub(super) figures: recent::Row,
    pub(super) open: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Open {
    pub(super) name: String,
    pub(super) age_ns: u64,
    /// Since the last record of its process, if that is so long that it may have been killed.
    pub(super) silent_ns: Option<u64>,
    pub(super) host: String,
    pub(super) pid: u32,
    pub(super) labels: String,
    /// What `arm-watch` last saw it do.
    pub(super) doing: String,
}
