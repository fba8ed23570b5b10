//! What a source says about its own recording: what it cannot see, and how its labels behave.

use std::sync::atomic::Ordering::Relaxed;

use super::define::announce;
use crate::os::thread::Undisturbed;
use crate::shared::memory::with_memory;
use crate::shared::registry::{self, Definitions, LabelRules};
use crate::shared::run::Run;
use crate::shared::store::Claim;

/// Says that there is something that the source cannot see, such as `connections over QUIC`.
///
/// Every file that this process or a later child writes then says so. It may be called at any
/// time, and again, but takes a lock and so is not for a signal handler.
pub fn blind_spot(what: &str) {
    let _undisturbed = Undisturbed::new();
    with_memory(|| {
        let is_new = registry::lock().registry.add_blind_spot(what);
        let run = Run::current()?;
        // A child that meets its parent's blind spot may have nothing else to write.
        if !run.has_told_blind_spot.swap(true, Relaxed) || is_new {
            announce(run, Definitions::made(), Claim::Essential);
        }
        Some(())
    });
}

/// Sets the rules for the labels. It has no effect once recording has begun.
pub fn label_rules(rules: LabelRules) {
    registry::lock().registry.label_rules = rules;
}
