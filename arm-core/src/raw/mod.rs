//! The recorder's calls, with plain ids and handles, for the libraries built on this crate.
//! Internal: it may change in any release.
//!
//! Nothing here changes `errno`. Calls on transactions take no lock and allocate nothing.

mod define;
mod finished;
mod open;
mod start;
mod stop;

pub use define::{between_forks, class, class_variant, end, init, is_plain, is_startable};
pub use finished::{Report, report, reserve_link};
pub use open::{attach, is_open, link, update};
pub(crate) use start::start_with_quickly;
pub use start::{Parent, Start, refuse, start, start_quickly, start_with};
pub use stop::{discard, stop, stop_quickly, stop_with};

pub use crate::buffer::event::Attribute;
use crate::buffer::event::Draft;
pub use crate::buffer::handles::Handle;
use crate::lane::Lane;
pub use crate::link::LinkParts;
pub use crate::os::process::{monotonic_ns, unix_ns};
use crate::run::Run;
use crate::store::Claim;

/// Whether transactions go anywhere: to a log or to a module.
pub fn is_recording() -> bool {
    Run::current().is_some()
}

/// Writes one line on stderr, without waiting for its reader or raising a signal.
pub fn warn(message: std::fmt::Arguments<'_>) {
    crate::trouble::warn(message);
}

/// Puts one record in `lane`. `None` if there is no room for it.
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
