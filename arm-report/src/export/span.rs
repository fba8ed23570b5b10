//! One transaction as the trace formats give it.

use std::borrow::Cow;

use arm_read::catalog::Catalog;
use arm_read::stream::{Item, Measure};

use super::row::status;
use crate::render::text::printable;

/// An attribute's value.
pub(super) enum Value<'a> {
    Number(i64),
    Text(Cow<'a, str>),
}

impl Value<'_> {
    /// Both formats have a field for each kind of value, and set one.
    pub(super) fn into_fields(self) -> (Option<i64>, Option<String>) {
        match self {
            Self::Number(number) => (Some(number), None),
            Self::Text(text) => (None, Some(text.into_owned())),
        }
    }
}

impl From<u64> for Value<'_> {
    /// The readers of both formats have only signed integers.
    fn from(number: u64) -> Self {
        number.try_into().map_or_else(|_| Self::Text(number.to_string().into()), Self::Number)
    }
}

/// Wall times in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Time {
    pub(super) start: u64,
    /// `None` if it never stopped.
    pub(super) stop: Option<u64>,
}

impl Time {
    /// `None` for totals. Neither format has times before 1970.
    pub(super) fn of(item: &Item<'_>) -> Option<Self> {
        let start = item.start_unix_ns.max(0);
        let stop = match item.measure {
            Measure::Finished(it) => Some(start.saturating_add_unsigned(it.duration_ns) as u64),
            Measure::Unfinished { .. } => None,
            Measure::Thinned { .. } => return None,
        };
        Some(Self { start: start as u64, stop })
    }
}

/// Each key once. Ours are named as report columns, which no user's key can be.
pub(super) fn attributes<'a>(
    item: &'a Item<'_>,
    catalog: &'a Catalog,
) -> impl Iterator<Item = (&'a str, Value<'a>)> {
    let time = match item.measure {
        Measure::Finished(it) => Some(("self_ns", it.self_ns.into())),
        Measure::Unfinished { open_ns } => Some(("open_ns", open_ns.into())),
        Measure::Thinned { .. } => None,
    };
    let thread = item.origin.thread.map(|thread| ("thread", Value::Number(thread.into())));
    let name = |key| catalog.key(key).name.as_str();
    let quantities = item.quantities.iter().map(move |it| (name(it.0), Value::Number(it.1)));
    let labels = item.labels.as_slice().iter().filter(|it| item.quantity(it.0).is_none());
    [("id", item.id.number.into()), ("status", Value::Text(status(item.measure).into()))]
        .into_iter()
        .chain(thread)
        .chain(time)
        .chain(quantities)
        .chain(labels.map(move |it| (name(it.0), Value::Text(printable(&it.1)))))
}
