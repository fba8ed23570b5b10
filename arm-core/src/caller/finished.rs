//! Transactions that are recorded whole, after they have ended.

use arm_log::Status;

use super::hold::Nested;
use super::push::push;
use crate::shared::buffer::attribute::Attribute;
use crate::shared::buffer::event::{Draft, Header, Kind};
use crate::shared::lane::Lane;
use crate::shared::link::{Link, LinkParts};
use crate::shared::run::Run;
use crate::shared::store::Claim;

/// A name for a transaction that [`report`] will record, so that its children can come first.
pub fn reserve_link() -> Link {
    Run::current().map_or(Link::NONE, |run| Link::new(run.id.0, run.lessor.spare_number()))
}

/// Work that has already ended.
#[derive(Clone, Debug)]
pub struct Report<'a> {
    /// From [`reserve_link`], and not used before; or [`Link::NONE`].
    pub own: Link,
    /// Its parent, or [`Link::NONE`].
    pub parent: Link,
    /// Its start and its stop, by [`monotonic_ns`](crate::os::process::monotonic_ns).
    pub time_ns: std::ops::Range<u64>,
    /// How it ended.
    pub status: Status,
    /// Its attributes.
    pub attributes: &'a [Attribute<'a>],
}

/// Records a whole transaction, or counts it as lost.
pub fn report(class: u32, report: &Report<'_>) {
    let Some(run) = Run::current() else { return };
    let is_linked = report.own.run() == run.id.0;
    let number = if is_linked { report.own.number() } else { run.lessor.spare_number() };
    let start = Draft {
        flags: if is_linked { Header::LINK } else { 0 },
        parent: Some((report.parent.run(), report.parent.number())),
        at_ns: Some(report.time_ns.start),
        attributes: report.attributes,
        ..Draft::new(Kind::Start, class)
    };
    let stop =
        Draft { at_ns: Some(report.time_ns.end), ..Draft::new(Kind::Stop, report.status as u32) };
    let recorded = Lane::with(run, Nested::Refuse, |lane| {
        let ticks = run.setup.counter.read_ordered();
        push(run, lane, start, number, ticks, Claim::Start)?;
        push(run, lane, stop, number, ticks, Claim::Essential)
    });
    if recorded.is_none() {
        run.count_lost();
    }
}
