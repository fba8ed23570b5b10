//! The end of a transaction: its stop, or its discard.

use std::sync::atomic::Ordering::Relaxed;

use arm_log::Status;

use super::hold::Nested;
use super::open::Target;
use super::push::push;
use crate::os::process::monotonic_ns;
use crate::shared::buffer::event::{Attribute, Draft, Header, Kind, PLAIN_WORDS};
use crate::shared::buffer::handles::{CUT, Handle};
use crate::shared::clock::Counter;
use crate::shared::lane::Lane;
use crate::shared::run::Run;
use crate::shared::store::Claim;

/// Stops a transaction, from any thread. False if `handle` is not open.
#[inline(always)]
pub fn stop(handle: Handle, status: Status) -> bool {
    stop_quickly(handle, status).is_some() || stop_slowly(handle, status)
}

/// The usual case of [`stop`], which calls nothing and cannot panic. `None` if it does not apply.
#[inline(always)]
pub fn stop_quickly(handle: Handle, status: Status) -> Option<()> {
    if handle == Handle::UNRECORDED {
        return Some(());
    }
    let run = Run::current()?;
    let entered = Lane::enter_quickly()?;
    let Lane { ring, lease, .. } = entered.lane;
    let slot = &run.slots[handle.index()];
    let number = slot.plain_number(handle, lease)?;
    let at = ring.room(PLAIN_WORDS)?;
    let room = run.store.words.get(at..at + PLAIN_WORDS)?;
    room[2].store(number, Relaxed);
    room[0].store(Header::new(Kind::Stop, PLAIN_WORDS, status as u32).0, Relaxed);
    room[1].store(Counter::Tsc.read(), Relaxed);
    ring.publish(at + PLAIN_WORDS);
    slot.close(handle);
    Some(())
}

#[cold]
#[inline(never)]
fn stop_slowly(handle: Handle, status: Status) -> bool {
    stop_with(handle, status, None, &[])
}

/// Like [`stop`], with attributes, and with its time if that was before this call.
#[inline]
pub fn stop_with(
    handle: Handle,
    status: Status,
    at_ns: Option<u64>,
    attributes: &[Attribute<'_>],
) -> bool {
    close(handle, Draft { at_ns, attributes, ..Draft::new(Kind::Stop, status as u32) })
}

/// Forgets a transaction: it is neither counted nor unfinished. False if `handle` is not open.
pub fn discard(handle: Handle) -> bool {
    close(handle, Draft::new(Kind::Discard, 0))
}

#[unsafe(link_section = ".text.hot")]
fn close(handle: Handle, mut draft: Draft) -> bool {
    let found = Run::current().and_then(|run| Some((run, Target::find(run, handle)?)));
    let Some((run, target)) = found.filter(|(_, target)| target.slot.try_close(handle)) else {
        return handle == Handle::UNRECORDED;
    };
    if target.open.has(CUT) {
        draft.flags |= Header::CUT;
    }
    let recorded = Lane::with(run, Nested::Borrow, |lane| {
        let (number, ticks) = (target.open.number, target.timestamp(run, lane));
        if ticks == target.open.ticks + 1 && run.setup.counter.is_behind(target.open.ticks) {
            // It is sorted after its start, but keeps its own time, so that reports see the fault.
            draft.at_ns.get_or_insert_with(monotonic_ns);
        }
        if !draft.attributes.is_empty() {
            if push(run, lane, draft, number, ticks, Claim::Update).is_some() {
                return Some(());
            }
            draft = Draft { flags: Header::CUT, attributes: &[], ..draft };
        }
        push(run, lane, draft, number, ticks, Claim::Essential)
    });
    if recorded.is_none() {
        run.count_lost();
    }
    true
}
