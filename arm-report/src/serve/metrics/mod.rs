//! Prometheus metrics: the `series` that transactions are counted in, their `labels`, what is
//! known of the logs themselves (`status`), the `text` format, and its way over `http`.

pub mod http;
mod labels;
mod series;
mod status;
mod text;

use arm_read::catalog::Catalog;
use arm_read::stream::{Item, View};

use crate::live::Live;
use crate::serve::Figures;
use series::{InFlight, Open, Table};
use status::LogStatus;

/// The port, unless another is given.
pub(crate) const PORT: u16 = 10402;

/// All that one scrape shows.
#[derive(Clone, Debug)]
pub struct Metrics {
    /// What has ended so far.
    table: Table,
    /// By the index of their series.
    open: Vec<Open>,
    status: LogStatus,
    /// When counting began, if that was with a backlog.
    ///
    /// Such counters do not begin at 0. If they went on in the series that were scraped before a
    /// restart, Prometheus would take the whole backlog for the work of one scrape interval.
    pub(super) serving_since: Option<String>,
}

impl Metrics {
    /// With nothing counted yet. Classes are split `by` these keys, into at most `label_sets`.
    pub fn new(by: &[String], label_sets: usize) -> anyhow::Result<Self> {
        let table = Table::new(by, label_sets)?;
        Ok(Self { table, open: Vec::new(), status: LogStatus::default(), serving_since: None })
    }

    /// Whether a series depends on labels, which a transaction may have to inherit.
    pub(super) fn is_split_by_labels(&self) -> bool {
        self.table.is_split_by_labels()
    }

    /// Brings the gauges in `live`'s metrics, if it has any, up to the wall clock `now_ns`.
    pub(super) fn refresh(live: &mut Live<Figures>, now_ns: i64) -> anyhow::Result<()> {
        let Some(mut metrics) = live.pairing.so_far().0.view.metrics.take() else { return Ok(()) };
        let mut in_flight = live.selection.apply(InFlight::new(&mut metrics.table, now_ns))?;
        live.pairing.list_open(&mut in_flight)?;
        metrics.open = in_flight.view.open;
        let (figures, _, health) = live.pairing.so_far();
        metrics.status = LogStatus::new(health, &live.follower, now_ns);
        figures.view.metrics = Some(metrics);
        Ok(())
    }
}

impl View for Metrics {
    fn wants_labels(&self) -> bool {
        self.table.wants_labels()
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.table.item(item, catalog)
    }
}
