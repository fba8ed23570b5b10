//! The start of a transaction.

use std::sync::atomic::AtomicU64;

use super::hold::Nested;
use super::open::Target;
use crate::os::thread::KeepErrno;
use crate::shared::buffer::attribute::{Attribute, Pen, put_all};
use crate::shared::buffer::event::{Draft, Header, Kind};
use crate::shared::buffer::handles::{Handle, LASTING, LINKED};
use crate::shared::clock::Counter;
use crate::shared::lane::Lane;
use crate::shared::link::{Link, LinkParts};
use crate::shared::registry;
use crate::shared::run::Run;
use crate::shared::store::Claim;

/// A start's parent.
#[derive(Clone, Copy, Debug, Default)]
pub enum Parent {
    /// Whatever encloses it on its thread.
    #[default]
    Inferred,
    /// None.
    Root,
    /// A transaction that stays open during this call. If it is not open, there is none.
    Open(Handle),
    /// Any transaction, of any process.
    Link(Link),
}

/// What a start can say beyond its class.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start<'a> {
    /// Its parent.
    pub parent: Parent,
    /// Writes `link=1` at once, which saves the update that [`link`](super::open::link) would write.
    pub linked: bool,
    /// When it began, by [`monotonic_ns`](crate::os::process::monotonic_ns), if that was before this call.
    pub at_ns: Option<u64>,
    /// Its first attributes.
    pub attributes: &'a [Attribute<'a>],
}

impl<'a> Start<'a> {
    /// Its record, and the flags of its slot.
    #[inline(always)]
    fn draft(&self, class: u32, parent: Option<(u64, u64)>) -> (Draft<'a>, u64) {
        let (flags, slot_flags) = if self.linked { (Header::LINK, LINKED) } else { (0, 0) };
        let Self { at_ns, attributes, .. } = *self;
        (Draft { kind: Kind::Start, value: class, flags, parent, at_ns, attributes }, slot_flags)
    }
}

/// Starts a transaction. One that is lost, or not recorded at all, gets [`Handle::UNRECORDED`].
#[inline(always)]
pub fn start(class: u32) -> Handle {
    start_quickly(class).unwrap_or_else(|| start_slowly(class))
}

/// The usual case of [`start`], which calls nothing and cannot panic. `None` if it does not apply.
#[inline(always)]
pub fn start_quickly(class: u32) -> Option<Handle> {
    start_short(class, |[]| Some(0))
}

/// The same, where `attributes` stores at most `N` words and says how many.
#[inline(always)]
pub fn start_short<const N: usize>(
    class: u32,
    attributes: impl FnOnce(&[AtomicU64; N]) -> Option<usize>,
) -> Option<Handle> {
    let Some(run) = Run::current() else { return Some(Handle::UNRECORDED) };
    let entered = Lane::enter_quickly()?;
    let Lane { ring, lease, .. } = entered.lane;
    let record = entered.lane.short_record::<N>(run)?;
    let end = record.fill(Kind::Start, class, attributes)?;
    let (ticks, number) = (Counter::Tsc.read(), lease.next_number());
    record.set_ticks(ticks);
    record.set_number(number);
    let (slot, handle) = lease.vacancy(&run.slots[..])?;
    ring.publish(end);
    lease.open(slot, handle, number, ticks, 0);
    Some(handle)
}

#[cold]
#[inline(never)]
fn start_slowly(class: u32) -> Handle {
    start_with_slowly(class, &Start::default())
}

/// Counts a transaction that cannot be started as lost.
#[cold]
pub fn refuse() -> Handle {
    if let Some(run) = Run::current() {
        run.count_lost();
    }
    Handle::UNRECORDED
}

/// The usual case of [`start_with`], with these `attributes` in place of those in `start`. `None`
/// if it does not apply.
#[inline(always)]
pub fn start_with_quickly(
    class: u32,
    start: &Start<'_>,
    attributes: impl FnOnce(&mut Pen<'_>) -> Option<()>,
) -> Option<Handle> {
    let Some(run) = Run::current() else { return Some(Handle::UNRECORDED) };
    let entered = Lane::enter_quickly()?;
    let lease = &entered.lane.lease;
    let parent = match start.parent {
        Parent::Inferred if start.at_ns.is_none() => None,
        Parent::Inferred | Parent::Root => Some(0),
        Parent::Open(parent) => Some(run.slots[parent.index()].plain_number(parent, lease)?),
        Parent::Link(_) => return None,
    };
    let (draft, slot_flags) = start.draft(class, parent.map(|number| (run.id.0, number)));
    let (slot, handle) = lease.vacancy(&run.slots[..])?;
    let (ticks, number) = (Counter::Tsc.read(), lease.next_number());
    entered.lane.push_quickly(run, draft, ticks, number, attributes)?;
    lease.open(slot, handle, number, ticks, slot_flags);
    Some(handle)
}

/// Like [`start`], with more to say.
#[unsafe(link_section = ".text.hot")]
pub fn start_with(class: u32, start: &Start<'_>) -> Handle {
    if registry::state(class) == registry::LASTING {
        return start_with_slowly(class, start);
    }
    start_with_quickly(class, start, |pen| put_all(start.attributes, pen))
        .unwrap_or_else(|| start_with_slowly(class, start))
}

#[inline(never)]
fn start_with_slowly(class: u32, start: &Start<'_>) -> Handle {
    let Some(run) = Run::current() else { return Handle::UNRECORDED };
    Lane::with(run, Nested::Refuse, |lane| start_in(run, lane, class, start)).unwrap_or_else(refuse)
}

fn start_in(run: &Run, lane: &Lane, class: u32, start: &Start<'_>) -> Option<Handle> {
    let (slot, handle) = run.lessor.find(&lane.lease, &run.slots[..], |slots| {
        let _errno = KeepErrno::new();
        run.slots.commit(slots)
    })?;
    let open_parent = match start.parent {
        Parent::Open(handle) => Target::find(run, handle),
        _ => None,
    };
    let parent = match start.parent {
        Parent::Inferred if start.at_ns.is_none() => None,
        Parent::Link(link) => Some((link.run(), link.number())),
        _ => Some((run.id.0, open_parent.as_ref().map_or(0, |parent| parent.open.number))),
    };
    let (mut draft, slot_flags) = start.draft(class, parent);
    let slot_flags =
        slot_flags | if registry::state(class) == registry::LASTING { LASTING } else { 0 };
    let length = draft.fit();
    let at = lane.reserve(run, length, Claim::Start)?;
    // The clock comes last, so that a wait for room is not part of the transaction.
    let ticks = match (&open_parent, start.parent) {
        (Some(parent), _) => parent.timestamp(run, lane),
        (None, Parent::Link(_)) => run.setup.counter.read_ordered(),
        (None, _) => run.setup.counter.read(),
    };
    let number = lane.lease.next_number();
    draft.encode(ticks, number, run.store.words.get(at..at + length)?);
    lane.ring.publish(at + length);
    lane.show_owner(run, handle, ticks);
    lane.lease.open(slot, handle, number, ticks, slot_flags);
    if let Some(parent) = open_parent {
        parent.precede_stop(lane, ticks);
    }
    Some(handle)
}
