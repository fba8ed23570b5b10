//! Tells a watcher which async transactions are being polled, and which have been woken.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::open::Target;
use crate::os::thread;
use crate::shared::board::TaskWord;
use crate::shared::buffer::handles::{Handle, TASK};
use crate::shared::lane::Lane;
use crate::shared::run::Run;

/// The word and the number of an open transaction, once there has been a watcher.
#[inline]
fn watched(handle: Handle) -> Option<(&'static AtomicU64, u64)> {
    Some((Run::current()?.board.as_ref()?.task_word(handle)?, number(handle)?))
}

/// Its number, if a watcher wants to hear of its wakes.
#[inline]
pub(crate) fn watched_number(handle: Handle) -> Option<u64> {
    watched(handle).map(|(_, number)| number)
}

/// Its number, if it is open.
#[inline]
pub(crate) fn number(handle: Handle) -> Option<u64> {
    Some(Target::find(Run::current()?, handle)?.open.number)
}

/// From now on it runs only while it is polled.
#[inline]
pub(crate) fn begin(handle: Handle) {
    if let Some(target) = Run::current().and_then(|run| Target::find(run, handle)) {
        target.slot.flag(handle, TASK);
    }
}

/// The `guard` runs whenever `task` does.
#[inline]
pub(crate) fn follow(guard: Handle, task: Handle) -> Option<()> {
    let ((word, number), (_, task_number)) = (watched(guard)?, watched(task)?);
    let place = Run::current()?.board.as_ref()?.place_of(task)?;
    word.store(TaskWord::new(number, task_number, place as u32, TaskWord::FOLLOWS).0, Release);
    Some(())
}

/// This thread begins to run it.
#[inline]
pub(crate) fn enter(handle: Handle, hears_wakes: bool) {
    if let Some((word, number)) = watched(handle) {
        let thread = Lane::own().map_or_else(thread::id, |lane| lane.thread.load(Relaxed));
        let flags = TaskWord::POLLED | if hears_wakes { TaskWord::HEARS_WAKES } else { 0 };
        let count = TaskWord(word.load(Relaxed)).count() + 1;
        word.store(TaskWord::new(number, count, thread, flags).0, Release);
    }
}

/// This thread stops running it.
#[inline]
pub(crate) fn leave(handle: Handle) {
    if let Some((word, _)) = watched(handle) {
        word.fetch_and(!TaskWord::POLLED, Release);
    }
}

/// The waker of transaction `number` has been called, perhaps long after its stop.
pub(crate) fn wake(handle: Handle, number: u64) {
    if let Some((word, _)) = watched(handle).filter(|open| open.1 == number) {
        word.fetch_or(TaskWord::WOKEN, Release);
    }
}
