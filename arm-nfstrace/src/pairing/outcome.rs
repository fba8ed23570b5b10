//! What a pairing did, and what it could not do.

use std::fmt;

use super::MOST_OPEN;
use super::classes::MOST_CLASSES;

/// Counts for a person. `Display` gives them in one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub(super) events: u64,
    /// The transactions that finished, thinned or not.
    pub transactions: u64,
    /// The events that the kernel says it lost.
    pub(crate) lost_events: u64,
    /// The sum of the `lost` records: the most transactions that can be missing.
    pub lost_transactions: u64,
    pub(super) uncounted_gaps: u64,
    pub(super) missed_ends: u64,
    pub(super) overflows: u64,
    pub(super) time_falls: u64,
    pub(super) unnamed: u64,
}

impl Outcome {
    /// A line for each kind of loss that there was.
    pub fn notes(&self) -> Vec<String> {
        let notes = [
            (self.lost_events, "events missing from the trace (a larger buffer may help)".into()),
            (self.uncounted_gaps, "gaps of unknown size in the trace".into()),
            (self.missed_ends, "calls whose end was not traced".into()),
            (self.time_falls, "places where time ran backwards, and pairing began anew".into()),
            (self.overflows, format!("times that over {MOST_OPEN} were open, and all given up")),
            (self.unnamed, format!("names past the first {MOST_CLASSES}, written as nfs.other")),
        ];
        let happened = notes.into_iter().filter(|note| note.0 > 0);
        happened.map(|(count, what): (u64, String)| format!("{what}: {count}")).collect()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} events gave {} transactions", self.events, self.transactions)?;
        match self.lost_transactions {
            0 => Ok(()),
            lost => write!(f, "; up to {lost} more are lost"),
        }
    }
}
