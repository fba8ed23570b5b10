//! Which transactions the calling thread works for.

use std::cell::Cell;

use arm_core::raw::{self, Handle};

use crate::ffi::Error;

const BINDINGS: usize = 8;
const NONE: Handle = Handle(0);

/// The latest first. A stop on any thread ends a binding, so each is checked when it is used.
fn bound() -> [Handle; BINDINGS] {
    raw::with_spare_words(Cell::get).map(Handle)
}

fn set_bound(bound: [Handle; BINDINGS]) {
    raw::with_spare_words(|words| words.set(bound.map(|handle| handle.0)));
}

/// The open transaction that was bound last.
pub(super) fn current() -> Option<Handle> {
    bound().into_iter().take_while(|&handle| handle != NONE).find(|&handle| raw::is_open(handle))
}

pub(super) fn bind(handle: Handle) -> Result<(), Error> {
    let mut bound = without(handle);
    if bound[BINDINGS - 1] != NONE {
        return Err(Error::TooMany);
    }
    bound.rotate_right(1);
    bound[0] = handle;
    set_bound(bound);
    Ok(())
}

/// Also comes before this thread's own stops, so that no old handle lingers until it is reused.
pub(super) fn unbind(handle: Handle) {
    if bound()[0] != NONE {
        set_bound(without(handle));
    }
}

fn without(handle: Handle) -> [Handle; BINDINGS] {
    let mut others = bound().into_iter().filter(|&other| other != handle && raw::is_open(other));
    std::array::from_fn(|_| others.next().unwrap_or(NONE))
}
