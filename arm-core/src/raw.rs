//! The recorder's calls, with plain ids and handles, for the libraries built on this crate.
//! Internal: it may change in any release.
//!
//! Nothing here changes `errno`. Calls on transactions take no lock and allocate nothing.

use std::sync::atomic::Ordering::Relaxed;

use arm_log::Status;

use crate::Settings;
pub use crate::buffer::event::Attribute;
use crate::buffer::event::{Draft, Header, Kind, PLAIN_WORDS};
pub use crate::buffer::handles::Handle;
use crate::buffer::handles::{CUT, LINKED, Open, SHARED, Slot};
use crate::clock::Counter;
use crate::lane::{Lane, Nested};
pub use crate::os::process::{monotonic_ns, unix_ns};
use crate::os::thread::{KeepErrno, Undisturbed};
use crate::registry::{self, Definitions, Registry};
use crate::run::Run;
use crate::store::Claim;
use crate::{Link, lifecycle, os};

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
    /// Writes `link=1` at once, which saves the update that [`link`] would write.
    pub linked: bool,
    /// When it began, by [`monotonic_ns`], if that was before this call.
    pub at_ns: Option<u64>,
    /// Its first attributes.
    pub attributes: &'a [Attribute<'a>],
}

/// Defines an application, and begins recording if that is still to do. User `*` is the login name.
pub fn init(name: &[u8], user: &[u8]) -> Option<u32> {
    let _undisturbed = Undisturbed::new();
    lifecycle::begin(Settings::from_env);
    let login = (user == b"*").then(os::process::user_name);
    define(|registry| registry.add_application(name, login.as_deref().unwrap_or(user)))
}

/// Defines a class. `None` if the application is unknown or has ended, or there are too many.
pub fn class(application: u32, name: &[u8], detail: &[u8]) -> Option<u32> {
    class_variant(application, 0, name, detail)
}

/// Like [`class`], but each `variant` gets an id of its own. Reports show them as one class.
pub fn class_variant(application: u32, variant: u32, name: &[u8], detail: &[u8]) -> Option<u32> {
    lifecycle::has_begun()
        .then(|| define(|registry| registry.add_class(application, variant, name, detail)))?
}

/// Runs `call` while no thread can fork, so that a child never inherits a lock that `call` takes.
/// It must not define anything.
pub fn between_forks<T>(call: impl FnOnce() -> T) -> T {
    let _locked = registry::lock();
    call()
}

fn define(add: impl FnOnce(&mut Registry) -> Option<u32>) -> Option<u32> {
    let mut locked = registry::lock();
    let before = Definitions::made();
    let id = add(&mut locked.registry)?;
    let made = Definitions::made();
    drop(locked);
    if let Some(run) = Run::current().filter(|_| made != before) {
        // This only places the line. Without it the writer still defines a class before its use.
        note(run, Kind::Define, made, Claim::Update);
        if let Some(spool) = run.spool() {
            spool.copy_definitions(run);
        }
    }
    Some(id)
}

/// Ends an application. Its open transactions can still be stopped. False if it is not live.
pub fn end(application: u32) -> bool {
    let last =
        lifecycle::has_begun().then(|| registry::lock().registry.end_application(application));
    if let (Some(Some(true)), Some(run)) = (last, Run::current()) {
        note(run, Kind::End, application, Claim::Essential);
    }
    last.flatten().is_some()
}

/// Records something that is not about a transaction.
fn note(run: &'static Run, kind: Kind, value: u32, claim: Claim) {
    Lane::with(run, Nested::Borrow, |lane| {
        push(run, lane, Draft::new(kind, value), 0, run.setup.counter.read_ordered(), claim)
    });
}

#[unsafe(link_section = ".text.hot")]
fn push(
    run: &Run,
    lane: &Lane,
    mut draft: Draft,
    number: u64,
    ticks: u64,
    claim: Claim,
) -> Option<()> {
    let length = draft.fit();
    let at = lane.reserve(run, length, claim)?;
    draft.encode(ticks, number, run.store.words.get(at..at + length)?);
    lane.ring.publish(at + length);
    Some(())
}

/// Whether `class` is defined and its application has not ended. A start requires this.
#[inline]
pub fn is_startable(class: u32) -> bool {
    registry::is_startable(class)
}

/// Starts a transaction. One that is lost, or not recorded at all, gets [`Handle::UNRECORDED`].
#[inline(always)]
pub fn start(class: u32) -> Handle {
    start_quickly(class).unwrap_or_else(|| start_slowly(class))
}

/// The usual case of [`start`], which calls nothing and cannot panic. `None` if it does not apply.
#[inline(always)]
pub fn start_quickly(class: u32) -> Option<Handle> {
    let Some(run) = Run::current() else { return Some(Handle::UNRECORDED) };
    let entered = Lane::enter_quickly()?;
    let Lane { ring, lease, .. } = entered.lane;
    let ticks = Counter::Tsc.read();
    let at = ring.room(PLAIN_WORDS)?;
    // The record counts only once it is published. Storing it early frees registers.
    let room = run.store.words.get(at..at + PLAIN_WORDS)?;
    room[0].store(Header::new(Kind::Start, PLAIN_WORDS, class).0, Relaxed);
    room[1].store(ticks, Relaxed);
    let number = lease.next_number();
    room[2].store(number, Relaxed);
    let (slot, handle) = lease.vacancy(&run.slots)?;
    ring.publish(at + PLAIN_WORDS);
    lease.open(slot, handle, number, ticks, 0);
    Some(handle)
}

#[cold]
#[inline(never)]
fn start_slowly(class: u32) -> Handle {
    start_with(class, &Start::default())
}

/// Counts a transaction that cannot be started as lost.
#[cold]
pub fn refuse() -> Handle {
    if let Some(run) = Run::current() {
        run.count_lost();
    }
    Handle::UNRECORDED
}

/// Like [`start`], with more to say.
#[unsafe(link_section = ".text.hot")]
pub fn start_with(class: u32, start: &Start<'_>) -> Handle {
    let Some(run) = Run::current() else { return Handle::UNRECORDED };
    Lane::with(run, Nested::Refuse, |lane| start_in(run, lane, class, start)).unwrap_or_else(refuse)
}

fn start_in(run: &Run, lane: &Lane, class: u32, start: &Start<'_>) -> Option<Handle> {
    let (slot, handle) = run.lessor.find(&lane.lease, &run.slots, |slots| {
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
    let (flags, slot_flags) = if start.linked { (Header::LINK, LINKED) } else { (0, 0) };
    let (at_ns, attributes) = (start.at_ns, start.attributes);
    let mut draft = Draft { kind: Kind::Start, value: class, flags, parent, at_ns, attributes };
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
    lane.lease.open(slot, handle, number, ticks, slot_flags);
    if let Some(parent) = open_parent {
        parent.precede_stop(lane, ticks);
    }
    Some(handle)
}

/// An open transaction that a call is about.
struct Target<'a> {
    slot: &'a Slot,
    handle: Handle,
    open: Open,
}

impl<'a> Target<'a> {
    #[inline]
    fn find(run: &'a Run, handle: Handle) -> Option<Self> {
        let slot = run.slots.get(handle.index())?;
        Some(Self { slot, handle, open: slot.get(handle)? })
    }

    /// A timestamp that the writer will sort after the transaction's records so far.
    #[inline]
    fn timestamp(&self, run: &Run, lane: &Lane) -> u64 {
        if self.open.is_private_to(&lane.lease) {
            run.setup.counter.read()
        } else {
            run.setup.counter.read_ordered().max(self.open.ticks + 1)
        }
    }

    /// Makes its stop sort after a record that `lane` made at `ticks`.
    #[inline]
    fn precede_stop(&self, lane: &Lane, ticks: u64) {
        if !self.open.is_private_to(&lane.lease) {
            self.slot.mark(self.handle, SHARED, ticks);
        }
    }

    /// Records an update. One that finds no room shows as a cut on the stop.
    fn update(&self, run: &'static Run, draft: Draft, claim: Claim) {
        let recorded = Lane::with(run, Nested::Borrow, |lane| {
            let ticks = self.timestamp(run, lane);
            push(run, lane, draft, self.open.number, ticks, claim)?;
            self.precede_stop(lane, ticks);
            Some(())
        });
        if recorded.is_none() {
            self.slot.mark(self.handle, CUT, 0);
        }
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
    with_target(handle, |run, target| target.update(run, draft, Claim::Update))
}

/// Like [`update`], but the attributes may share the line of the transaction's next record.
pub fn attach(handle: Handle, attributes: &[Attribute<'_>]) -> bool {
    let draft = Draft { attributes, ..Draft::new(Kind::Attach, 0) };
    with_target(handle, |run, target| target.update(run, draft, Claim::Update))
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
    let at = ring.room(PLAIN_WORDS)?;
    let room = run.store.words.get(at..at + PLAIN_WORDS)?;
    room[0].store(Header::new(Kind::Stop, PLAIN_WORDS, status as u32).0, Relaxed);
    room[1].store(Counter::Tsc.read(), Relaxed);
    let slot = run.slots.get(handle.index())?;
    room[2].store(slot.plain_number(handle, lease)?, Relaxed);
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

/// Whether `handle` is a transaction that is being recorded.
#[inline]
pub fn is_open(handle: Handle) -> bool {
    Run::current().is_some_and(|run| Target::find(run, handle).is_some())
}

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
    /// Its start and its stop, by [`monotonic_ns`].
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

/// Whether transactions go anywhere: to a log or to a module.
pub fn is_recording() -> bool {
    Run::current().is_some()
}

/// Writes one line on stderr, without waiting for its reader or raising a signal.
pub fn warn(message: std::fmt::Arguments<'_>) {
    crate::trouble::warn(message);
}
