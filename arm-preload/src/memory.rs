//! Keeps the trackers within the memory that there is. What finds none goes unmeasured.

use std::collections::TryReserveError;

use arm_core::raw;

#[global_allocator]
static ALLOCATOR: raw::Allocator = raw::Allocator;

/// Whether a table can take another entry, and whatever small things come with it. `reserve` is
/// the table's `try_reserve`.
#[inline]
pub(crate) fn fits(reserve: impl FnOnce(usize) -> Result<(), TryReserveError>) -> bool {
    raw::has_headroom() && reserve(1).is_ok()
}
