//! The general way to make a record, which the quickest paths spell out for themselves.

use crate::shared::buffer::event::Draft;
use crate::shared::lane::Lane;
use crate::shared::run::Run;
use crate::shared::store::Claim;

/// Puts one record in `lane`. `None` if there is no room for it.
#[unsafe(link_section = ".text.hot")]
pub(crate) fn push(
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
