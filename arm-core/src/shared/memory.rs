//! What a call from the host does about a lack of memory: it is refused before it begins.

use arm_log::room;

use super::trouble::{Trouble, warn_once};
use crate::os::reserve;

/// Runs a call that allocates, unless memory is too short for it to finish.
pub fn with_memory<T>(call: impl FnOnce() -> Option<T>) -> Option<T> {
    if !reserve::has_headroom() {
        return refuse();
    }
    // A module may call from the writer's thread, which must not wait with a lock held.
    let was_patient = room::set_patient(false);
    let result = call();
    room::set_patient(was_patient);
    result
}

pub(super) fn refuse<T>() -> Option<T> {
    warn_once(Trouble::Memory, format_args!("refusing a definition for lack of memory"));
    None
}
