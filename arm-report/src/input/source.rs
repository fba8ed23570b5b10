//! One open log: its lines become records of runs, or warnings.

use std::fmt::Display;

use anyhow::{Context, bail};
use arm_log::limits::LINE_BYTES;
use arm_log::parse::{Excerpt, Fault, QuickParser};
use arm_log::{Body, Record, parse_line};

use super::batch::{Batch, Origin};
use super::head::Head;
use super::lines::{Lines, Next};
use super::runs::{Binding, Recent, Runs};
use super::torn::{self, Magnitudes};

/// A turn runs past its end by at most this many lines and this much time. Logs that interleave
/// line by line then need no switch for each line.
const GRACE_LINES: u64 = 64;
const GRACE_NS: i64 = 100_000_000;

/// The terms of a log's turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    /// The Unix time of the next record in any other log.
    pub(super) until_ns: i64,
    pub(super) read_bytes: usize,
}

/// Why a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    BatchFull,
    /// The next record is of this Unix time.
    Until(i64),
    /// The next record's run is still coming from that log.
    Behind(usize),
    End,
}

pub(super) struct Source {
    lines: Lines,
    quick: QuickParser,
    state: State,
}

/// Apart from the text, so that it can change while a record borrows from that.
struct State {
    index: usize,
    name: String,
    /// The number of the next line.
    line: u64,
    /// The line on which this turn's grace ends.
    grace_line: u64,
    pids: Recent<u32, Binding>,
    host: Option<u64>,
    late_process_lines: Vec<Vec<u8>>,
    magnitudes: Magnitudes,
    /// Whether the next text follows a hole or begins the file, and so may be half a line.
    after_cut: bool,
    /// Set where logs wait for each other in a circle.
    waits_for_none: bool,
    has_records: bool,
    has_strays: bool,
}

impl Source {
    pub(super) fn new(index: usize, name: String, head: Head, lines: Lines) -> Self {
        let state = State {
            index,
            name,
            line: 1,
            grace_line: 0,
            pids: Recent::default(),
            host: head.glimpses.iter().find_map(|glimpse| Some(glimpse.binding?.host)),
            late_process_lines: head.late_process_lines,
            magnitudes: Magnitudes::default(),
            after_cut: true,
            waits_for_none: false,
            has_records: false,
            has_strays: false,
        };
        Self { lines, quick: QuickParser::default(), state }
    }

    /// Lets the next `process` line through, whichever log gives its run.
    pub(super) fn stop_waiting(&mut self) {
        self.state.waits_for_none = true;
    }

    /// Adds records to `batch` until there is a reason to pause.
    pub(super) fn take_turn(
        &mut self,
        turn: Turn,
        runs: &mut Runs,
        batch: &mut Batch,
    ) -> anyhow::Result<Pause> {
        self.state.grace_line = self.state.line + GRACE_LINES;
        loop {
            self.usual_lines(turn, batch);
            if batch.is_full() {
                return Ok(Pause::BatchFull);
            }
            let next = self.lines.peek(turn.read_bytes).with_context(|| self.state.name.clone())?;
            let (length, whole) = match next {
                Next::Whole(length) => (length, true),
                Next::Unended(length) => (length, false),
                Next::TooLong => {
                    let limit = LINE_BYTES >> 20;
                    self.state.skip(format_args!("the line is longer than {limit} MiB"), batch);
                    self.state.line += 1;
                    continue;
                }
                Next::End => return Ok(Pause::End),
            };
            let line = &self.lines.unread()[..length];
            let parsed = parse_line(line);
            if !matches!(parsed, Ok(Some(_)))
                && let Some((torn, _)) = torn::appended_process(line)
            {
                let excerpt = Excerpt::new(&line[..torn]);
                self.state.skip(format_args!("the line is cut short: {excerpt}"), batch);
                self.lines.consume(torn);
                continue;
            }
            match parsed {
                Ok(Some(record)) if whole || self.state.magnitudes.vouch_for(line, &record) => {
                    if let Some(pause) = self.state.any_record(record, turn, runs, batch) {
                        return Ok(pause);
                    }
                    if !whole && torn::takes_attributes(&record) {
                        let note = "no line end; the record is read, but may have lost attributes";
                        self.state.warn(false, note, batch);
                    }
                }
                Ok(None) if self.state.after_cut && torn::lost_its_beginning(line) => {
                    let excerpt = Excerpt::new(line);
                    self.state
                        .skip(format_args!("the line's beginning is cut off: {excerpt}"), batch);
                }
                Ok(None) => {}
                Err(error) if matches!(error.fault, Fault::LaterVersion(_)) => {
                    bail!("{}:{}: {error}", self.state.name, self.state.line);
                }
                Err(error) if whole || error.fault == Fault::NoRecord => {
                    self.state.skip(error, batch)
                }
                _ => {
                    let excerpt = Excerpt::new(line);
                    let cause = format_args!("no line end, so it may be cut short: {excerpt}");
                    self.state.skip(cause, batch);
                }
            }
            self.lines.consume(length + 1);
            self.state.line += u64::from(whole);
            self.state.after_cut = !whole;
        }
    }

    /// The hot loop: plain starts, updates and stops of known pids. It leaves every other case, and the
    /// decision to pause, to its caller.
    #[inline(never)]
    fn usual_lines(&mut self, turn: Turn, batch: &mut Batch) {
        let Self { lines, quick, state } = self;
        let mut rest = lines.unread();
        let mut current: Option<(u32, Binding)> = None;
        let (mut line, mut latest_ns) = (state.line, state.magnitudes.time_ns);
        while !batch.is_full() {
            let Some((record, length)) = quick.parse(rest) else { break };
            let binding = match current {
                Some((pid, binding)) if pid == record.pid => binding,
                _ => {
                    let (pid, log) = (record.pid, state.index as u32);
                    let Some(binding) = state.pids.get(pid) else { break };
                    batch.origin(Origin { log, line, run: binding.run, pid });
                    current.insert((pid, binding)).1
                }
            };
            if turn.is_over(binding.unix_ns(record.time_ns), line >= state.grace_line)
                || !batch.usual_record(record)
            {
                break;
            }
            (rest, line, latest_ns) = (&rest[length..], line + 1, record.time_ns);
        }
        state.after_cut &= line == state.line;
        (state.line, state.magnitudes.time_ns) = (line, latest_ns);
        lines.consume(lines.unread().len() - rest.len());
    }

    /// Ends a log that has been read to its end.
    pub(super) fn finish(self, runs: &mut Runs, batch: &mut Batch) -> anyhow::Result<()> {
        let state = self.state;
        if let Some(damage) = self.lines.damage {
            state.skip(format_args!("the rest cannot be unpacked: {damage}"), batch);
        }
        if state.has_strays && !state.has_records && runs.ended.len() == 1 {
            bail!("{}: not a whole ARM log: it has records, but no `process` line", state.name);
        }
        runs.ended[state.index] = true;
        runs.bequeathed.absorb(state.pids);
        Ok(())
    }
}

impl Turn {
    #[inline]
    fn is_over(self, unix_ns: i64, grace_is_used: bool) -> bool {
        unix_ns > self.until_ns
            && (grace_is_used || unix_ns > self.until_ns.saturating_add(GRACE_NS))
    }
}

impl State {
    /// Passes `record` on or skips it, unless it has to wait.
    fn any_record(
        &mut self,
        record: Record<'_>,
        turn: Turn,
        runs: &mut Runs,
        batch: &mut Batch,
    ) -> Option<Pause> {
        let pid = record.pid;
        let binding = if let Some(binding) = Binding::of(&record) {
            match runs.other_giver(binding.run, self.index) {
                Some(giver) if !self.waits_for_none => return Some(Pause::Behind(giver)),
                _ => self.waits_for_none = false,
            }
            self.bind(pid, binding, runs)
        } else if let Some(binding) = self.pids.get(pid).or_else(|| self.adopt(pid, runs, batch)) {
            let unix_ns = binding.unix_ns(record.time_ns);
            let is_definition = matches!(record.body, Body::Init { .. } | Body::GetId { .. });
            if !is_definition && turn.is_over(unix_ns, self.line >= self.grace_line) {
                return Some(Pause::Until(unix_ns));
            }
            binding
        } else {
            self.has_strays = true;
            self.skip(format_args!("no `process` line says which run pid {pid} is"), batch);
            return None;
        };
        self.magnitudes.note(&record);
        self.pass_on(binding, record, batch);
        None
    }

    fn pass_on(&self, Binding { run, .. }: Binding, record: Record<'_>, batch: &mut Batch) {
        batch.origin(Origin { log: self.index as u32, line: self.line, run, pid: record.pid });
        batch.record(record);
    }

    fn bind(&mut self, pid: u32, binding: Binding, runs: &mut Runs) -> Binding {
        self.has_records = true;
        self.pids.insert(pid, binding);
        runs.givers.insert(binding.run, self.index);
        binding
    }

    /// The run of a pid whose `process` line was cut off: the one that it had at the end of an
    /// earlier log of this host, or else the one that it has further on in this log.
    fn adopt(&mut self, pid: u32, runs: &mut Runs, batch: &mut Batch) -> Option<Binding> {
        let same_host = |binding: &Binding| self.host.is_none_or(|host| host == binding.host);
        let binding = runs.bequeathed.get(pid).filter(same_host).or_else(|| {
            let mut late =
                self.late_process_lines.iter().filter_map(|line| parse_line(line).ok()?);
            let record = late.find(|record| record.pid == pid)?;
            let binding = Binding::of(&record)?;
            self.pass_on(binding, record, batch);
            Some(binding)
        })?;
        Some(self.bind(pid, binding, runs))
    }

    fn skip(&self, cause: impl Display, batch: &mut Batch) {
        self.warn(true, cause, batch);
    }

    fn warn(&self, skipped: bool, cause: impl Display, batch: &mut Batch) {
        batch.warn(skipped, format_args!("{}:{}: {cause}", self.name, self.line));
    }
}
