//! Every buffer's records, in order of time.
//!
//! Only one page of each buffer is held here. The rest waits in the kernel until its turn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use rustix::io::Errno;

use super::page::{Cursor, Damaged, Missed, PageLayout};

/// What a buffer holds next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// An event's bytes.
    Record(&'a [u8]),
    /// Events were overwritten, or a page made no sense. This comes where the gap begins.
    Gap {
        /// How many, if the kernel said.
        events: Option<u64>,
        /// The time of the buffer's next record.
        until_ns: u64,
    },
}

struct Buffer<R> {
    source: R,
    page: Vec<u8>,
    cursor: Cursor,
    /// The record that waits for its turn.
    next: Option<Range<usize>>,
}

impl<R: Read> Buffer<R> {
    /// Finds the next record, if there is one by now, and returns the gap before it.
    fn advance(&mut self, layout: &PageLayout) -> io::Result<Option<Missed>> {
        let mut gap = None;
        self.next = None;
        loop {
            match self.cursor.next(&self.page) {
                Ok(None) => {}
                Ok(record) => {
                    self.next = record;
                    return Ok(gap);
                }
                Err(Damaged) => gap = Some(Missed(None)),
            }
            self.cursor = Cursor::default();
            let length = self.read_page()?;
            if length == 0 {
                return Ok(gap);
            }
            let (cursor, missed) = (layout.open(&self.page[..length]))
                .unwrap_or_else(|Damaged| (Cursor::default(), Some(Missed(None))));
            self.cursor = cursor;
            gap = match (gap, missed) {
                (Some(_), Some(_)) => Some(Missed(None)),
                (gap, missed) => gap.or(missed),
            };
        }
    }

    fn read_page(&mut self) -> io::Result<usize> {
        match self.source.read(&mut self.page) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            // A CPU that has never been online has no buffer yet.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NODEV) => Ok(0),
            read => read,
        }
    }
}

/// Merges buffers that are still being written.
pub struct Merge<R> {
    layout: PageLayout,
    buffers: Vec<Buffer<R>>,
    /// The time and index of each buffer that has a record waiting.
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
    /// Nothing is given an earlier time than this.
    reached_ns: u64,
}

impl<R: Read> Merge<R> {
    /// Each read of a source gives one page, as `trace_pipe_raw` does, and does not wait.
    pub fn new(layout: PageLayout, sources: impl IntoIterator<Item = R>) -> Self {
        let buffer = |source| {
            let page = vec![0; layout.page_bytes()];
            Buffer { source, page, cursor: Cursor::default(), next: None }
        };
        let buffers = sources.into_iter().map(buffer).collect();
        Self { layout, buffers, waiting: BinaryHeap::new(), reached_ns: 0 }
    }

    /// Visits everything up to `horizon_ns` with its source's index and its time, which never
    /// falls. The sources must already hold all that they will ever have up to then.
    pub fn drain(
        &mut self,
        horizon_ns: u64,
        mut visit: impl FnMut(usize, u64, Item<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        for index in 0..self.buffers.len() {
            if self.buffers[index].next.is_none() {
                self.advance(index, horizon_ns, &mut visit)?;
            }
        }
        while let Some(&Reverse((time_ns, index))) = self.waiting.peek()
            && time_ns <= horizon_ns
        {
            self.waiting.pop();
            self.reached_ns = self.reached_ns.max(time_ns);
            let buffer = &mut self.buffers[index];
            if let Some(record) = buffer.next.take() {
                visit(index, self.reached_ns, Item::Record(&buffer.page[record]))?;
            }
            self.advance(index, horizon_ns, &mut visit)?;
        }
        self.reached_ns = self.reached_ns.max(horizon_ns);
        Ok(())
    }

    fn advance(
        &mut self,
        index: usize,
        horizon_ns: u64,
        visit: &mut impl FnMut(usize, u64, Item<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let buffer = &mut self.buffers[index];
        let gap = buffer.advance(&self.layout)?;
        let next_ns = buffer.next.is_some().then_some(buffer.cursor.time_ns);
        self.waiting.extend(next_ns.map(|time_ns| Reverse((time_ns, index))));
        let Some(Missed(events)) = gap else { return Ok(()) };
        let until_ns = next_ns.unwrap_or(horizon_ns).max(self.reached_ns);
        visit(index, self.reached_ns, Item::Gap { events, until_ns })
    }
}
