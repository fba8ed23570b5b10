//! Answers queries about growing logs.
//!
//! One thread follows the logs into the [`Figures`] (`feed`). Each port has a thread of its own
//! (`listener`), which lets clients in by their address (`access`), speaks one protocol with them
//! (`stat`, `metrics`), and asks the first thread for current figures (`board`).

pub mod access;
pub mod board;
pub mod endpoint;
pub(crate) mod feed;
pub mod listener;
pub mod metrics;
pub mod stat;

use std::fmt::Display;
use std::io::{self, Write};

use arm_read::catalog::Catalog;
use arm_read::stream::{Item, View};

use crate::render::text::printable;

/// Why a client gets no figures, in either protocol.
const STILL_READING: &str = "the logs are still being read; ask again later";

/// All that the listeners answer from.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// For the stat exporter.
    pub requests: stat::Requests,
    /// For Prometheus, if that is served.
    pub metrics: Option<metrics::Metrics>,
}

impl View for Figures {
    fn wants_labels(&self) -> bool {
        self.metrics.as_ref().is_some_and(View::wants_labels)
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.requests.item(item, catalog)?;
        self.metrics.as_mut().map_or(Ok(()), |metrics| metrics.item(item, catalog))
    }
}

/// Tells the operator, in one line on standard error.
pub(crate) fn tell(message: impl Display) {
    let line = format!("arm-report: {}\n", printable(&message.to_string()));
    // With standard error closed there is nobody to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}
