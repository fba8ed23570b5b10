//! Parsed records on their way from the reading thread to the sink's.
//!
//! Starts, updates and stops travel as 32 bytes and their attributes. Little memory then moves between the
//! processors' caches, and no batch holds on to a file's buffer.

use std::fmt::Display;
use std::io::Write;

use arm_log::write::write_record;
use arm_log::{Body, Parent, Record, RunId, Status};

const ITEMS: usize = 16 << 10;
const TEXT_BYTES: usize = 256 << 10;

/// Where a record comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    /// An index into the names of [`Inventory`].
    pub(super) log: u32,
    pub(super) line: u64,
    pub(super) run: RunId,
    pub(super) pid: u32,
}

/// `text` is the number of bytes that an item takes from [`Batch::text`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    /// The next record's origin. Those after it come from the lines that follow.
    From {
        log: u32,
        line: u64,
        run: RunId,
        pid: u32,
    },
    /// With `has_parent`, it takes one of [`Batch::parents`].
    Start {
        thread: u32,
        time_ns: u64,
        number: u64,
        class: u32,
        has_parent: bool,
        link: bool,
        backdated: bool,
        text: u32,
    },
    Update {
        thread: u32,
        time_ns: u64,
        number: u64,
        link: bool,
        text: u32,
    },
    Stop {
        thread: u32,
        time_ns: u64,
        number: u64,
        status: Status,
        text: u32,
    },
    /// A rarer record, as its line.
    Line {
        text: u32,
    },
    /// A warning, or with `skipped` unset a note that costs no line.
    Warning {
        skipped: bool,
        text: u32,
    },
}

const _: () = assert!(size_of::<Item>() == 32, "two items must fit a cache line");

/// The logs that are being read.
#[derive(Debug, Default)]
pub(super) struct Inventory {
    pub(super) names: Vec<String>,
    /// Their size on disk; `None` with a pipe among them.
    pub(super) bytes: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Batch {
    /// Comes with the first batch.
    pub(super) inventory: Option<Inventory>,
    pub(super) items: Vec<Item>,
    pub(super) parents: Vec<Parent>,
    pub(super) text: Vec<u8>,
    /// How much of [`Inventory::bytes`] has been read.
    pub(super) progress_bytes: u64,
}

/// Fills batches, and swaps each full one for an empty one.
pub(super) struct Outbox<'a> {
    pub(super) batch: Batch,
    exchange: &'a mut dyn FnMut(Batch) -> anyhow::Result<Batch>,
}

impl<'a> Outbox<'a> {
    pub(super) fn new(exchange: &'a mut dyn FnMut(Batch) -> anyhow::Result<Batch>) -> Self {
        Self { batch: Batch::default(), exchange }
    }

    pub(super) fn send(&mut self, progress_bytes: u64) -> anyhow::Result<()> {
        self.batch.progress_bytes = progress_bytes;
        self.batch = (self.exchange)(std::mem::take(&mut self.batch))?;
        Ok(())
    }
}

impl Batch {
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        // Short of the capacity, as one line can add several items.
        self.items.len() >= ITEMS - 8 || self.text.len() >= TEXT_BYTES
    }

    pub(super) fn clear(&mut self) {
        self.items.clear();
        self.parents.clear();
        self.text.clear();
    }

    pub(super) fn origin(&mut self, Origin { log, line, run, pid }: Origin) {
        self.items.push(Item::From { log, line, run, pid });
    }

    pub(super) fn record(&mut self, record: Record<'_>) {
        if !self.usual_record(record) {
            let begin = self.text.len();
            write_record(&record, &mut self.text);
            self.items.push(Item::Line { text: (self.text.len() - begin) as u32 });
        }
    }

    /// Takes a record that has an item of its own. Apart from [`Self::record`], so that the hot
    /// loop's records stay in registers.
    #[inline(always)]
    pub(super) fn usual_record(&mut self, record: Record<'_>) -> bool {
        let Record { thread, time_ns, .. } = record;
        match record.body {
            Body::Start { number, class, parent, link, backdated, attrs } => {
                let (has_parent, text) = (parent != Parent::Inferred, self.copy(attrs.text()));
                if has_parent {
                    self.parents.push(parent);
                }
                self.items.push(Item::Start {
                    thread,
                    time_ns,
                    number,
                    class,
                    has_parent,
                    link,
                    backdated,
                    text,
                });
            }
            Body::Stop { number, status, self_ns: None, attrs } => {
                let text = self.copy(attrs.text());
                self.items.push(Item::Stop { thread, time_ns, number, status, text });
            }
            Body::Update { number, link, attrs } => {
                let text = self.copy(attrs.text());
                self.items.push(Item::Update { thread, time_ns, number, link, text });
            }
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn copy(&mut self, text: &[u8]) -> u32 {
        if !text.is_empty() {
            self.text.extend_from_slice(text);
        }
        text.len() as u32
    }

    pub(super) fn warn(&mut self, skipped: bool, message: impl Display) {
        let begin = self.text.len();
        // Writing to a `Vec` cannot fail.
        let _ = write!(self.text, "{message}");
        self.items.push(Item::Warning { skipped, text: (self.text.len() - begin) as u32 });
    }
}
