//! Writes the records of one run, thinned if that was asked for.

use std::io::{self, Write};

use arm_log::text::escape;
use arm_log::thin::{Thinner, Thresholds};
use arm_log::write::write_record;
use arm_log::{Body, Record, RunId, Text};

const WRITE_BYTES: usize = 64 << 10;

const XID_KEY: &[u8] = b" xid=";
const XID_BYTES: usize = "0x12345678".len();

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    /// The trace's clock.
    pub trace_ns: u64,
    /// The wall clock.
    pub unix_ns: u64,
}

/// Appends an xid, which must be a record's last attribute.
///
/// It stays without quotes until it is written. Thinning skips such a value, so totals are not
/// split by it, and yet each transaction that is kept has it as a label.
pub(crate) fn push_xid(xid: u32, attrs: &mut Vec<u8>) {
    attrs.extend_from_slice(XID_KEY);
    attrs.extend_from_slice(b"0x");
    let digit = |place: u32| b"0123456789abcdef"[(xid >> (4 * place) & 15) as usize];
    attrs.extend((0..8).rev().map(digit));
}

fn quote_xid(lines: &mut Vec<u8>) {
    let end = lines.len() - 1;
    let begin = end.saturating_sub(XID_BYTES);
    if lines[end - 1] != b'"' && lines[..begin].ends_with(XID_KEY) {
        lines.insert(end, b'"');
        lines.insert(begin, b'"');
    }
}

/// The log. After a failed write it writes no more, and [`Self::check`] gives the error.
pub(crate) struct Log<W> {
    thinner: Option<Thinner>,
    lines: Lines<W>,
    is_begun: bool,
}

/// Whole lines, with the `process` line before each write, so that others may append as well.
struct Lines<W> {
    out: W,
    buffer: Vec<u8>,
    failure: Option<io::Error>,
    pid: u32,
    run: RunId,
    host: Vec<u8>,
    anchor: Anchor,
    thinned: bool,
}

impl<W: Write> Log<W> {
    pub(crate) fn new(out: W, host: &str, anchor: Anchor, slow: Option<Thresholds>) -> Self {
        let mut lines = Lines {
            out,
            buffer: Vec::new(),
            failure: None,
            pid: std::process::id(),
            run: RunId(fastrand::u64(..)),
            host: Vec::new(),
            anchor,
            thinned: slow.is_some(),
        };
        escape(host.as_bytes(), &mut lines.host);
        Self { thinner: slow.map(Thinner::new), lines, is_begun: false }
    }

    pub(crate) fn write(&mut self, thread: u32, time_ns: u64, body: Body<'_>) {
        let record = Record { pid: self.lines.pid, thread, time_ns, body };
        let Some(thinner) = &mut self.thinner else { return self.lines.push(&record) };
        if !std::mem::replace(&mut self.is_begun, true) {
            // It aligns its intervals to the wall clock that this record gives.
            thinner.push(&self.lines.process(time_ns), &mut |_| {});
        }
        thinner.push(&record, &mut |record| self.lines.push(record));
    }

    /// Writes a record that belongs to no thread of the trace.
    pub(crate) fn write_own(&mut self, time_ns: u64, body: Body<'_>) {
        self.write(self.lines.pid, time_ns, body);
    }

    /// Says that all records up to `time_ns` were given, and hands on what can be.
    pub(crate) fn flush(&mut self, time_ns: u64) {
        if let Some(thinner) = &mut self.thinner {
            thinner.advance(time_ns, &mut |record| self.lines.push(record));
        }
        self.lines.write_out();
    }

    pub(crate) fn check(&self) -> io::Result<()> {
        match &self.lines.failure {
            None => Ok(()),
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }
}

impl<W: Write> Lines<W> {
    fn process(&self, time_ns: u64) -> Record<'_> {
        let Anchor { trace_ns, unix_ns } = self.anchor;
        let body = Body::Process {
            run: self.run,
            unix_ns: unix_ns.saturating_add(time_ns).saturating_sub(trace_ns),
            host: Text::from_escaped(&self.host),
            program: Text::from_escaped(b"arm-nfstrace"),
            thinned: self.thinned,
        };
        Record { pid: self.pid, thread: self.pid, time_ns, body }
    }

    fn push(&mut self, record: &Record<'_>) {
        if self.buffer.is_empty() {
            let mut buffer = std::mem::take(&mut self.buffer);
            write_record(&self.process(record.time_ns), &mut buffer);
            self.buffer = buffer;
        }
        write_record(record, &mut self.buffer);
        quote_xid(&mut self.buffer);
        if self.buffer.len() >= WRITE_BYTES {
            self.write_out();
        }
    }

    fn write_out(&mut self) {
        if self.failure.is_none() && !self.buffer.is_empty() {
            self.failure = self.out.write_all(&self.buffer).and_then(|()| self.out.flush()).err();
        }
        self.buffer.clear();
    }
}
