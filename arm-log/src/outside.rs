//! The log of a source that runs outside the host: one run, thinned if that was asked for.

use std::io::{self, Write};

use crate::packed::{Attrs, Body, Record, Word};
use crate::thin::{Rules, Thinner};
use crate::write::write_record;
use crate::{RunId, label_rules};

const WRITE_BYTES: usize = 64 << 10;

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct ClockPair {
    /// The clock of the records' times.
    pub trace_ns: u64,
    /// The wall clock.
    pub unix_ns: u64,
}

/// What the `process` lines say.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Source {
    pub run: RunId,
    pub host: Vec<u8>,
    pub program: &'static [u8],
    pub clocks: ClockPair,
    pub rules: Option<Rules>,
}

/// The log. After a failed write it writes no more, and [`Self::check`] gives the error.
pub struct Log<W> {
    thinner: Option<Thinner>,
    lines: Lines<W>,
}

/// Whole lines, with the `process` line before each write, so that others may append as well.
struct Lines<W> {
    out: W,
    buffer: Vec<u8>,
    failure: Option<io::Error>,
    pid: u32,
    source: Source,
    label_rules: Vec<Word>,
}

impl<W: Write> Log<W> {
    /// A log with nothing written yet.
    pub fn new(out: W, source: Source) -> Self {
        let (pid, clocks) = (std::process::id(), source.clocks);
        let mut thinner = source.rules.clone().map(|it| Thinner::new(it, pid));
        thinner.iter_mut().for_each(|it| it.set_wall_clock(clocks.trace_ns, clocks.unix_ns));
        let label_rules =
            label_rules::pack(source.rules.as_ref().map_or(&[], |it| &it.kept_only), &[]);
        let lines = Lines { out, buffer: Vec::new(), failure: None, pid, source, label_rules };
        Self { thinner, lines }
    }

    /// For a source whose wall clock may be set while it runs.
    pub fn set_clocks(&mut self, clocks: ClockPair) {
        self.lines.source.clocks = clocks;
    }

    /// Takes a record of `thread`.
    pub fn write(&mut self, thread: u32, time_ns: u64, body: Body<'_>) {
        let record = Record { pid: self.lines.pid, thread, time_ns, body };
        match &mut self.thinner {
            Some(thinner) => thinner.push(&record, time_ns, &mut |record| self.lines.push(record)),
            None => self.lines.push(&record),
        }
    }

    /// Writes a record that belongs to no thread of the trace.
    pub fn write_own(&mut self, time_ns: u64, body: Body<'_>) {
        self.write(self.lines.pid, time_ns, body);
    }

    /// Says that all records up to `time_ns` were given, and hands on what can be.
    pub fn flush(&mut self, time_ns: u64) {
        if let Some(thinner) = &mut self.thinner {
            thinner.advance(time_ns, &mut |record| self.lines.push(record));
        }
        self.lines.write_out();
    }

    /// Fails if a write has.
    pub fn check(&self) -> io::Result<()> {
        match &self.lines.failure {
            None => Ok(()),
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }
}

impl<W: Write> Lines<W> {
    fn process(&self, time_ns: u64) -> Record<'_> {
        let ClockPair { trace_ns, unix_ns } = self.source.clocks;
        let body = Body::Process {
            run: self.source.run,
            unix_ns: unix_ns.saturating_add(time_ns).saturating_sub(trace_ns),
            host: &self.source.host[..],
            program: self.source.program,
            interval_ns: self.source.rules.as_ref().map(|rules| rules.interval_ns),
            attrs: Attrs(&self.label_rules),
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
