//! What happens at a fork: the child drops its parent's run, and begins its own.
//!
//! The child's writer starts during the fork, so it never takes on the identity of a client that a
//! thread serves later. If no thread can be started then, the next definition, flush or exit tries
//! again.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use super::launch::begin_run;
use crate::os::brief::NoFork;
use crate::os::thread::{KeepErrno, Undisturbed};
use crate::shared::doorbell::Request;
use crate::shared::lane::Lane;
use crate::shared::registry;
use crate::shared::run::Run;
use std::mem::ManuallyDrop;

/// The longest that a fork waits for the forking thread's records to be written.
const FORK_WAIT: Duration = Duration::from_millis(100);

pub(super) fn watch_forks() {
    // Threads that race here register the handlers twice, which they allow for; a `Once` could be
    // inherited half done.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Acquire) {
        let _errno = KeepErrno::new();
        // Ours allocate, so the allocator's must be closer still. It registers them at first use.
        drop(std::hint::black_box(Box::new(0u8)));
        // SAFETY: the handlers are fit to run at any fork, and unloading removes them.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child)) };
        WATCHING.store(true, Release);
    }
}

/// What the forking thread holds from before the fork until after it.
struct Forking {
    no_fork: NoFork,
    _undisturbed: Undisturbed,
    lane: Option<&'static Lane>,
    /// The fork is made by a signal handler that has interrupted one of our calls.
    in_call: bool,
}

thread_local!(static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) });

extern "C" fn before_fork() {
    let forking = FORKING.take().unwrap_or_else(|| {
        // A parent that is becoming a daemon leaves by `_exit`, which would lose its records.
        if let (Some(run), Some(lane)) = (Run::current(), Lane::own())
            && !lane.ring.is_written()
            && !run.doorbell.is_slow()
            && !run.store.is_failing()
        {
            run.doorbell.request(Request::Drain, Some(FORK_WAIT));
        }
        let in_call = Lane::own().is_some_and(Lane::is_busy);
        let _undisturbed = Undisturbed::new();
        registry::hold_for_fork();
        // Handlers from before we were loaded may call us in the child before ours has run.
        ManuallyDrop::new(Forking {
            no_fork: NoFork::new(),
            _undisturbed,
            lane: Lane::set_aside(),
            in_call,
        })
    });
    FORKING.set(Some(forking));
}

extern "C" fn after_fork() {
    let _errno_of_fork = KeepErrno::new();
    if let Some(forking) = FORKING.take().map(ManuallyDrop::into_inner) {
        registry::release_after_fork();
        Lane::take_back(forking.lane);
    }
}

extern "C" fn in_child() {
    let Some(forking) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    let Forking { no_fork, lane, in_call, _undisturbed } = forking;
    no_fork.end_in_child();
    registry::release_after_fork();
    if let Some(parent) = Run::current() {
        Run::set_current(None);
        abandon(parent, lane.is_some(), in_call);
        let is_private = parent.board.as_ref().is_none_or(|it| it.abandon(parent.slots.region()));
        begin_run(parent.setup, Some(parent), (is_private && !in_call).then_some(&parent.slots));
        if let Some(run) = Run::current() {
            (0..parent.lost_in_child.load(Relaxed)).for_each(|_| run.count_lost());
        }
    }
    Lane::take_back(None);
}

/// Lets go of the parent's buffers. If the fork was made by a signal handler, the call that it
/// interrupted will go on writing to them, so that must stay possible and reach nobody.
fn abandon(parent: &Run, had_lane: bool, in_call: bool) {
    if let Some(spool) = parent.spool() {
        // SAFETY: definitions are copied with signals blocked, and to the current run's spool.
        unsafe { spool.abandon() };
    }
    if parent.lanes.is_in_file() {
        parent.lanes.detach(had_lane);
    }
    if !in_call {
        // SAFETY: the run is no longer current, is never dropped, and no call on it is under way.
        unsafe { parent.store.words.unmap() };
    } else if parent.store.words.is_in_file() {
        parent.store.words.detach(true);
    }
}
