//! What reading gives its caller: records for the sink, and words for the listener.

use arm_log::nfs::Side;
use arm_log::{Record, RunId};

use super::decode::{Attributes, KEYS, KeySet, Member, OwnedAttributes, RootTotals, TreeGroup};
use crate::catalog::KeyId;
use crate::stream::{Labels, Window};

/// Why a [`RecordSink`] did not take a record.
#[derive(Debug)]
pub enum Refusal {
    /// The line makes no sense. It gets a warning with its file and line, and reading goes on.
    BadLine(String),
    /// Reading must end with this error.
    Fatal(anyhow::Error),
}

/// Takes the records of all logs. Each run's records come in their order, `process` first.
pub trait RecordSink {
    /// Takes one record of `run`.
    fn record(&mut self, run: RunId, record: &Record<'_>) -> Result<(), Refusal>;

    /// Comes first if the logs have stopped growing, with the runs that have RPCs or requests, as
    /// far as the logs' beginnings show.
    fn expect_sides(&mut self, _sides: &[(RunId, Side)]) {}

    /// May take several records in one step. If it says false, they come one by one.
    fn whole_trees(&mut self, _run: RunId, _trees: &mut WholeTrees<'_>) -> anyhow::Result<bool> {
        Ok(false)
    }

    /// It can do without the whole trees that lie outside this time.
    fn window(&self) -> Window {
        Window::default()
    }

    /// Takes the place of those.
    fn skipped_trees(&mut self, _skipped: &SkippedTrees) {}

    /// A hash of the transactions that `run` has open, which decide whether a tree is whole.
    /// 0 for none.
    fn open_hash(&self, _run: RunId) -> u64 {
        0
    }

    /// How many records have come a second time.
    fn repeated_records(&self) -> u64 {
        0
    }
}

/// Lines in a row that were paired as they were decoded, as if no other line mattered to them.
pub struct WholeTrees<'a> {
    pub(crate) group: &'a TreeGroup,
    pub(crate) members: &'a [Member],
    pub(crate) totals: &'a [(RootTotals, OwnedAttributes)],
    /// Those of the whole chunk.
    pub(crate) attributes: &'a Attributes,
    pub(crate) text: &'a [u8],
    pub(crate) ids: &'a mut ChunkIds,
}

/// What the sink has found for a chunk's keys and sets of labels.
pub(crate) struct ChunkIds {
    pub(crate) found_keys: KeySet,
    pub(crate) keys: [KeyId; KEYS],
    pub(crate) labels: Vec<Option<Labels>>,
}

impl ChunkIds {
    #[inline(always)]
    pub(crate) fn key(&self, id: u8) -> KeyId {
        self.keys[usize::from(id) % KEYS]
    }
}

impl Default for ChunkIds {
    fn default() -> Self {
        Self { found_keys: 0, keys: [KeyId(0); KEYS], labels: Vec::new() }
    }
}

/// What trees outside the window add to the figures of the whole log.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct SkippedTrees {
    /// The earliest and the latest time of each host's clock, each after the run that had it.
    pub(crate) times: Vec<[(u64, u64); 2]>,
    pub(crate) thinned_transactions: u64,
}

/// Hears what reading finds besides records.
pub trait Listener {
    /// Takes the warning for a line that was left out.
    fn skip(&mut self, warning: String);

    /// Takes a remark that costs no line.
    fn note(&mut self, note: String);

    /// Hears how many bytes have been read, and of how many if that is known.
    fn progress(&mut self, _bytes: u64, _total_bytes: Option<u64>) {}
}

/// A [`Listener`] that keeps the first of what it hears.
#[derive(Clone, Debug, Default)]
pub struct ReadOutcome {
    /// Lines that got a warning and were left out.
    pub skipped_lines: u64,
    /// The first 20 warnings and notes.
    pub warnings: Vec<String>,
    /// How many more there were.
    pub further_warnings: u64,
}

impl Listener for ReadOutcome {
    fn skip(&mut self, warning: String) {
        self.skipped_lines += 1;
        self.note(warning);
    }

    fn note(&mut self, note: String) {
        match self.warnings.len() {
            ..20 => self.warnings.push(note),
            _ => self.further_warnings += 1,
        }
    }
}
