//! Writes the records of one run, thinned if that was asked for.

use std::io::{self, Write};

use arm_log::RunId;
use arm_log::limits::DEFAULT_INTERVAL_NS;
use arm_log::packed::{Body, Record};
use arm_log::thin::{Rules, Thinner, Thresholds};
use arm_log::write::write_record;

const WRITE_BYTES: usize = 64 << 10;

/// A label that differs for each RPC, and so would split the totals into single ones.
pub(crate) const XID_KEY: &[u8] = b"xid";

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct ClockPair {
    /// The trace's clock.
    pub trace_ns: u64,
    /// The wall clock.
    pub unix_ns: u64,
}

/// The log. After a failed write it writes no more, and [`Self::check`] gives the error.
pub(crate) struct Log<W> {
    thinner: Option<Thinner>,
    lines: Lines<W>,
}

/// Whole lines, with the `process` line before each write, so that others may append as well.
struct Lines<W> {
    out: W,
    buffer: Vec<u8>,
    failure: Option<io::Error>,
    pid: u32,
    run: RunId,
    host: Vec<u8>,
    clocks: ClockPair,
    rules: Option<Rules>,
}

impl<W: Write> Log<W> {
    pub(crate) fn new(out: W, host: &str, clocks: ClockPair, slow: Option<Thresholds>) -> Self {
        let (interval_ns, kept_only) = (DEFAULT_INTERVAL_NS, Some(XID_KEY));
        let rules = slow.map(|thresholds| Rules { thresholds, interval_ns, kept_only });
        let pid = std::process::id();
        let mut thinner = rules.clone().map(|it| Thinner::new(it, pid));
        thinner.iter_mut().for_each(|it| it.set_wall_clock(clocks.trace_ns, clocks.unix_ns));
        let (run, host) = (RunId(fastrand::u64(..)), host.into());
        let lines = Lines { out, buffer: Vec::new(), failure: None, pid, run, host, clocks, rules };
        Self { thinner, lines }
    }

    pub(crate) fn write(&mut self, thread: u32, time_ns: u64, body: Body<'_>) {
        let record = Record { pid: self.lines.pid, thread, time_ns, body };
        match &mut self.thinner {
            Some(thinner) => thinner.push(&record, time_ns, &mut |record| self.lines.push(record)),
            None => self.lines.push(&record),
        }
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
        let ClockPair { trace_ns, unix_ns } = self.clocks;
        let body = Body::Process {
            run: self.run,
            unix_ns: unix_ns.saturating_add(time_ns).saturating_sub(trace_ns),
            host: &self.host[..],
            program: b"arm-nfstrace",
            thinning: self.rules.as_ref().map(Rules::thinning),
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
