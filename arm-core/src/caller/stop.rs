//! The end of a transaction: its stop, or its discard.

use std::sync::atomic::AtomicU64;

use arm_log::Status;

use super::hold::Nested;
use super::open::{Target, with_own};
use super::push::push;
use crate::os::process::monotonic_ns;
use crate::shared::buffer::attribute::{Attribute, Pen, put_all};
use crate::shared::buffer::event::{Draft, Header, Kind};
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
    stop_short(handle, status, |[]| Some(0))
}

/// The same, where `attributes` stores at most `N` words and says how many.
#[inline(always)]
pub fn stop_short<const N: usize>(
    handle: Handle,
    status: Status,
    attributes: impl FnOnce(&[AtomicU64; N]) -> Option<usize>,
) -> Option<()> {
    with_own(
        handle,
        #[inline(always)]
        |run, lane, slot, number| {
            let record = lane.short_record::<N>(run)?;
            record.set_number(number);
            let end = record.fill(Kind::Stop, status as u32, attributes)?;
            record.set_ticks(Counter::Tsc.read());
            lane.ring.publish(end);
            slot.close(handle);
            Some(())
        },
    )
}

#[cold]
#[inline(never)]
fn stop_slowly(handle: Handle, status: Status) -> bool {
    stop_with(handle, status, None, &[])
}

/// The usual case of [`stop_with`]. `None` if it does not apply.
#[inline(always)]
pub fn stop_with_quickly(
    handle: Handle,
    status: Status,
    attributes: impl FnOnce(&mut Pen<'_>) -> Option<()>,
) -> Option<()> {
    with_own(
        handle,
        #[inline(always)]
        |run, lane, slot, number| {
            let draft = Draft::new(Kind::Stop, status as u32);
            lane.push_quickly(run, draft, Counter::Tsc.read(), number, attributes)?;
            slot.close(handle);
            Some(())
        },
    )
}

/// Like [`stop`], with attributes, and with its time if that was before this call.
#[unsafe(link_section = ".text.hot")]
pub fn stop_with(
    handle: Handle,
    status: Status,
    at_ns: Option<u64>,
    attributes: &[Attribute<'_>],
) -> bool {
    at_ns.is_none() && stop_with_quickly(handle, status, |pen| put_all(attributes, pen)).is_some()
        || close(handle, Draft { at_ns, attributes, ..Draft::new(Kind::Stop, status as u32) })
}

/// Forgets a transaction: it is neither counted nor unfinished. False if `handle` is not open.
pub fn discard(handle: Handle) -> bool {
    close(handle, Draft::new(Kind::Discard, 0))
}

#[inline(never)]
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
