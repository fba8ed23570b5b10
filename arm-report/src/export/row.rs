//! The columns that CSV and Parquet share.

use std::borrow::Cow;

use arm_log::RunId;
use arm_read::catalog::Catalog;
use arm_read::stream::{Item, Measure};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// [`Cell::Text`] or [`Cell::Run`].
    Text,
    /// Any other cell.
    Integer,
}

/// The names and kinds of the [`cells`].
pub const COLUMNS: [(&str, Kind); 14] = [
    ("host", Kind::Text),
    ("run", Kind::Text),
    ("pid", Kind::Integer),
    ("thread", Kind::Integer),
    ("application", Kind::Text),
    ("transaction", Kind::Text),
    ("id", Kind::Integer),
    ("parent_run", Kind::Text),
    ("parent_id", Kind::Integer),
    ("start_unix_ns", Kind::Integer),
    ("duration_ns", Kind::Integer),
    ("self_ns", Kind::Integer),
    ("status", Kind::Text),
    ("path", Kind::Text),
];

/// The `status` of a start with no stop.
pub const UNFINISHED: &str = "unfinished";

/// What every export gives as `status`.
pub fn status(measure: Measure<'_>) -> &'static str {
    match measure {
        Measure::Finished(finished) => finished.status.name(),
        Measure::Unfinished { .. } => UNFINISHED,
        Measure::Thinned { .. } => "thinned",
    }
}

/// One value of a row.
#[derive(Clone, Debug)]
pub enum Cell<'a> {
    /// A name.
    Text(Cow<'a, str>),
    /// A run's id.
    Run(RunId),
    /// A number that names something, so that all its bits matter.
    Id(u64),
    /// A count or a length of time.
    Amount(u64),
    /// The wall clock, or a quantity.
    Signed(i64),
}

/// The value of `item` in each of the [`COLUMNS`], or `None` where it has none.
pub fn cells<'a>(item: &Item<'_>, catalog: &'a Catalog) -> [Option<Cell<'a>>; COLUMNS.len()] {
    let text = |text: &'a str| Some(Cell::Text(text.into()));
    let (number, class) = (Some(item.id.number), catalog.class(item.class));
    let (id, duration_ns, self_ns) = match item.measure {
        Measure::Finished(it) => (number, Some(it.duration_ns), Some(it.self_ns)),
        Measure::Unfinished { .. } => (number, None, None),
        Measure::Thinned { tally, .. } => (None, None, Some(tally.self_ns)),
    };
    [
        text(catalog.host(item.origin.host)),
        Some(Cell::Run(item.id.run)),
        Some(Cell::Id(item.origin.pid.into())),
        item.origin.thread.map(|thread| Cell::Id(thread.into())),
        text(&class.application),
        text(&class.name),
        id.map(Cell::Id),
        item.parent.map(|parent| Cell::Run(parent.run)),
        item.parent.map(|parent| Cell::Id(parent.number)),
        Some(Cell::Signed(item.start_unix_ns)),
        duration_ns.map(Cell::Amount),
        self_ns.map(Cell::Amount),
        text(status(item.measure)),
        Some(Cell::Text(catalog.path_text(item.path).into())),
    ]
}
