//! Calls on a transaction between its start and its stop.

use arm_log::trace::{self, Membership};

use super::hold::Nested;
use super::push::push;
use crate::shared::board::Board;
use crate::shared::buffer::attribute::{Attribute, SHORT_WORDS, ShortRoom};
use crate::shared::buffer::event::{Draft, Header, Kind};
use crate::shared::buffer::handles::{CUT, Handle, LINKED, Open, SHARED, Slot};
use crate::shared::lane::Lane;
use crate::shared::link::{Link, LinkParts};
use crate::shared::run::Run;
use crate::shared::store::Claim;

/// An open transaction that a call is about.
pub(super) struct Target<'a> {
    pub(super) slot: &'a Slot,
    handle: Handle,
    pub(super) open: Open,
}

impl<'a> Target<'a> {
    #[inline]
    pub(super) fn find(run: &'a Run, handle: Handle) -> Option<Self> {
        if run.board.as_ref().is_some_and(Board::is_inherited) {
            return None;
        }
        let slot = &run.slots[handle.index()];
        Some(Self { slot, handle, open: slot.get(handle)? })
    }

    /// A timestamp that the writer will sort after the transaction's records so far.
    #[inline]
    pub(super) fn timestamp(&self, run: &Run, lane: &Lane) -> u64 {
        if self.open.is_private_to(&lane.lease) {
            run.setup.counter.read()
        } else {
            run.setup.counter.read_ordered().max(self.open.ticks + 1)
        }
    }

    /// Makes its stop sort after a record that `lane` made at `ticks`.
    #[inline]
    pub(super) fn precede_stop(&self, lane: &Lane, ticks: u64) {
        if !self.open.is_private_to(&lane.lease) {
            self.slot.mark(self.handle, SHARED, ticks);
        }
    }

    /// Records an update. One that finds no room shows as a cut on the stop, and gives false.
    fn update(&self, run: &'static Run, draft: Draft, claim: Claim) -> bool {
        let recorded = Lane::with(run, Nested::Borrow, |lane| {
            let ticks = self.timestamp(run, lane);
            push(run, lane, draft, self.open.number, ticks, claim)?;
            self.precede_stop(lane, ticks);
            Some(())
        });
        if recorded.is_none() {
            self.slot.mark(self.handle, CUT, 0);
        }
        recorded.is_some()
    }
}

/// Runs `call` if `handle` is open. Returns whether the handle is valid.
#[inline]
fn with_target(handle: Handle, call: impl FnOnce(&'static Run, Target)) -> bool {
    let found = Run::current().and_then(|run| Some((run, Target::find(run, handle)?)));
    found.map(|(run, target)| call(run, target)).is_some() || handle == Handle::UNRECORDED
}

/// Records a heartbeat, with any new attributes. False if `handle` is not open.
pub fn update(handle: Handle, attributes: &[Attribute<'_>]) -> bool {
    let draft = Draft { attributes, ..Draft::new(Kind::Update, 0) };
    with_target(handle, |run, target| _ = target.update(run, draft, Claim::Update))
}

/// Holds this thread's lane for `call`, with the slot and number of `handle`, in the usual case:
/// this thread started it, and no other has touched it. `None` if that or `call` does not apply.
#[inline(always)]
pub(super) fn with_own(
    handle: Handle,
    call: impl FnOnce(&Run, &Lane, &Slot, u64) -> Option<()>,
) -> Option<()> {
    let Some(run) = Run::current() else { return (handle == Handle::UNRECORDED).then_some(()) };
    let entered = Lane::enter_quickly()?;
    let slot = &run.slots[handle.index()];
    call(run, entered.lane, slot, slot.plain_number(handle, &entered.lane.lease)?)
}

/// Like [`update`], but the attribute may share the line of the transaction's next record.
///
/// Reading the clock would cost more than all the rest. Its place in the ring gives its order.
#[inline(always)]
pub fn attach(handle: Handle, attribute: Attribute<'_>) -> bool {
    with_own(
        handle,
        #[inline(always)]
        |run, lane, slot, number| {
            let draft = Draft::new(Kind::Attach, 0);
            lane.push_quickly(
                run,
                draft,
                slot.ticks(),
                number,
                #[inline(always)]
                |pen| attribute.put(pen),
            )
        },
    )
    .is_some()
        || attach_slowly(handle, attribute)
}

/// The usual case of [`attach`], for a short attribute. It calls nothing and cannot panic. `None`
/// if it does not apply.
#[inline(always)]
pub fn attach_short(
    handle: Handle,
    attribute: impl FnOnce(&ShortRoom) -> Option<usize>,
) -> Option<()> {
    with_own(
        handle,
        #[inline(always)]
        |run, lane, slot, number| {
            let record = lane.short_record::<SHORT_WORDS>(run)?;
            record.set_ticks(slot.ticks());
            record.set_number(number);
            lane.ring.publish(record.fill(Kind::Attach, 0, attribute)?);
            Some(())
        },
    )
}

#[inline(never)]
fn attach_slowly(handle: Handle, attribute: Attribute<'_>) -> bool {
    let draft = Draft { attributes: &[attribute], ..Draft::new(Kind::Attach, 0) };
    with_target(handle, |run, target| _ = target.update(run, draft, Claim::Update))
}

/// A name for the transaction that outlasts its stop. `None` if `handle` is not open.
pub fn link(handle: Handle) -> Option<Link> {
    let mut link = Link::NONE;
    let valid = with_target(handle, |run, target| {
        if !target.open.has(LINKED) {
            let draft = Draft { flags: Header::LINK, ..Draft::new(Kind::Update, 0) };
            target.update(run, draft, Claim::Essential);
            target.slot.mark(handle, LINKED, 0);
        }
        link = Link::new(run.id.0, target.open.number);
    });
    valid.then_some(link)
}

/// Puts the transaction into the trace of `header`, or into a new one, and makes `header` its own.
/// Where that cannot be recorded, `header` stays, so that the caller's trace goes on without us.
/// False if `handle` is not open.
pub fn join_trace(handle: Handle, header: &mut Option<trace::Header>) -> bool {
    with_target(handle, |run, target| {
        let (membership, own) = Membership::of(run.id, target.open.number, *header);
        // Given its own header, it would become its own parent.
        if membership.caller == membership.span {
            return;
        }
        let label = membership.text();
        let attributes = &[Attribute::Label(trace::KEY, &label)];
        if target.update(run, Draft { attributes, ..Draft::new(Kind::Attach, 0) }, Claim::Update) {
            *header = Some(own);
        }
    })
}

/// Whether `handle` is a transaction that is being recorded.
#[inline]
pub fn is_open(handle: Handle) -> bool {
    Run::current().is_some_and(|run| Target::find(run, handle).is_some())
}
