//! How far one log has been read, and the rules by which its lines become records of runs, or
//! warnings. They are the same for a file, a pipe and a log that is followed.

use std::fmt::Display;

use anyhow::bail;
use arm_log::limits::LINE_BYTES;
use arm_log::parse::{Excerpt, Fault};
use arm_log::{Body, Record, parse_line};

use super::decode::{Chunk, Content};
use super::head::Head;
use super::runs::{Binding, Recent, Runs};
use super::sink::{ChunkIds, Listener, RecordSink, Refusal, WholeTrees};
use super::text::{Ending, Packing};
use super::torn::{self, LargestNumbers};

/// A log reads past its time limit by at most this many lines and this much time. Logs that
/// interleave line by line then need no switch for each line.
const GRACE_LINES: u64 = 64;
const GRACE_NS: i64 = 100_000_000;

/// All that the lines of any log act on.
pub(super) struct Output<'a> {
    pub(super) sink: &'a mut dyn RecordSink,
    pub(super) listener: &'a mut dyn Listener,
    pub(super) runs: &'a mut Runs,
}

/// Why a chunk was not read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    /// The next record is of this Unix time, which is past the limit.
    Until(i64),
    /// The next record's run is still coming from that log.
    Behind(usize),
}

/// How much of a chunk has been read.
#[derive(Default)]
pub(super) struct Position {
    step: usize,
    group: usize,
    ids: ChunkIds,
}

pub(super) struct Cursor {
    /// For messages.
    pub(super) name: String,
    /// Tells it from the other logs that it may have to wait for.
    index: usize,
    /// The number of the next line.
    line: u64,
    until_ns: i64,
    /// The line on which the grace ends.
    grace_line: u64,
    pids: Recent<u32, Binding>,
    /// The entry of `pids` that the next line most often needs.
    latest_pid: Option<(u32, Binding)>,
    host: Option<u64>,
    late_process_lines: Vec<Vec<u8>>,
    largest: LargestNumbers,
    /// Whether the next text follows a hole or begins the file, and so may be half a line.
    after_cut: bool,
    /// Set where logs wait for each other in a circle.
    waits_for_none: bool,
    has_process_line: bool,
    has_strays: bool,
}

impl Cursor {
    pub(super) fn new(index: usize, name: String, first_line: u64, head: &Head) -> Self {
        Self {
            name,
            index,
            line: first_line,
            until_ns: i64::MAX,
            grace_line: 0,
            pids: Recent::default(),
            latest_pid: None,
            host: head.runs.iter().find_map(|run| Some(run.binding?.host)),
            late_process_lines: head.late_process_lines.clone(),
            largest: LargestNumbers::default(),
            after_cut: true,
            waits_for_none: false,
            has_process_line: false,
            has_strays: false,
        }
    }

    /// Lets it pause at a record after this Unix time.
    pub(super) fn set_time_limit(&mut self, until_ns: i64) {
        (self.until_ns, self.grace_line) = (until_ns, self.line + GRACE_LINES);
    }

    /// Lets the next `process` line through, whichever log gives its run.
    pub(super) fn stop_waiting(&mut self) {
        self.waits_for_none = true;
    }

    /// Whether any of its records belonged to a run.
    pub(super) fn knows_a_run(&self) -> bool {
        self.has_process_line
    }

    /// Whether any did not.
    pub(super) fn has_strays(&self) -> bool {
        self.has_strays
    }

    /// Leaves its pids to a successor whose `process` lines were cut off.
    pub(super) fn bequeath(&self, runs: &mut Runs) {
        runs.bequeathed.absorb(&self.pids);
    }

    /// Frees all but the position. Each write begins with a `process` line anyway.
    pub(super) fn shrink(&mut self) {
        self.pids = Recent::default();
    }

    /// Reads `chunk` from `position` on, until it ends or there is a reason to pause.
    pub(super) fn read(
        &mut self,
        chunk: &mut Chunk,
        position: &mut Position,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Option<Pause>> {
        while position.step < chunk.steps.len() {
            let next_group = chunk.groups().get(position.group).map(|it| it.steps.start as usize);
            if next_group.is_some_and(|first_step| first_step <= position.step) {
                position.group += 1;
                if next_group == Some(position.step) && self.whole_trees(chunk, position, out)? {
                    chunk.mark_taken(position.group - 1);
                }
                continue;
            }
            for step in position.step..next_group.unwrap_or(chunk.steps.len()) {
                if let Some(pause) = self.step(chunk, step, out)? {
                    return Ok(Some(pause));
                }
                position.step += 1;
            }
        }
        Ok(None)
    }

    /// Passes on only the definitions and exits of the lines that end by `offset`, and no warning.
    pub(super) fn read_history(
        &mut self,
        chunk: &Chunk,
        offset: u64,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Position> {
        let later_bytes = chunk.lines.end_offset.saturating_sub(offset);
        let end = (chunk.lines.text().len() as u64).saturating_sub(later_bytes);
        let steps = chunk.steps.partition_point(|step| u64::from(step.end) <= end);
        let mut unheard = super::ReadOutcome::default();
        let out = &mut Output { sink: &mut *out.sink, listener: &mut unheard, runs: out.runs };
        for step in 0..steps {
            use arm_log::Fields::{Exit, Process};
            match chunk.steps[step].content {
                Content::Record(it)
                    if !matches!(it.body, Process { .. } | Exit) && !it.body.is_definition() =>
                {
                    self.line += 1;
                }
                _ => drop(self.step(chunk, step, out)?),
            }
        }
        Ok(Position { step: steps, ..Position::default() })
    }

    /// Offers the sink the group before `position.group`.
    #[inline(always)]
    fn whole_trees(
        &mut self,
        chunk: &Chunk,
        position: &mut Position,
        out: &mut Output<'_>,
    ) -> anyhow::Result<bool> {
        let group = &chunk.groups()[position.group - 1];
        let Some(binding) = self.binding(group.pid) else { return Ok(false) };
        let mut trees = WholeTrees {
            group,
            members: chunk.members(group),
            totals: chunk.totals(group),
            attributes: &chunk.attributes,
            text: chunk.lines.text(),
            ids: &mut position.ids,
        };
        if self.is_past_limit(binding.unix_ns(group.latest_ns))
            || !out.sink.whole_trees(binding.run, &mut trees)?
        {
            return Ok(false);
        }
        position.step = group.steps.end as usize;
        self.line += group.steps.len() as u64;
        (self.largest.time_ns, self.after_cut) = (group.latest_ns, false);
        Ok(true)
    }

    #[inline(always)]
    fn step(
        &mut self,
        chunk: &Chunk,
        step: usize,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Option<Pause>> {
        let Content::Record(record) = chunk.steps[step].content else {
            return self.rare_step(chunk.steps[step].content, chunk.text_of(step..step + 1), out);
        };
        let pause = self.record(&chunk.record(record), out)?;
        if pause.is_none() {
            (self.line, self.after_cut) = (self.line + 1, false);
        }
        Ok(pause)
    }

    #[inline(never)]
    fn rare_step(
        &mut self,
        content: Content,
        text: &[u8],
        out: &mut Output<'_>,
    ) -> anyhow::Result<Option<Pause>> {
        let is_whole = text.ends_with(b"\n");
        let line = text.strip_suffix(b"\n").or(text.strip_suffix(b"\0")).unwrap_or(text);
        match content {
            Content::EmptyLines => self.line += line.len() as u64,
            Content::Torn => self
                .skip(format_args!("the line is cut short: {}", Excerpt::new(line)), out.listener),
            Content::TooLong => {
                let cause = format_args!("the line is longer than {} MiB", LINE_BYTES >> 20);
                self.skip(cause, out.listener);
            }
            Content::Record(_) | Content::Doubtful => {
                if let Some(pause) = self.doubtful_line(line, is_whole, out)? {
                    return Ok(Some(pause));
                }
            }
        }
        (self.line, self.after_cut) = (self.line + u64::from(is_whole), !is_whole);
        Ok(None)
    }

    fn doubtful_line(
        &mut self,
        line: &[u8],
        is_whole: bool,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Option<Pause>> {
        let excerpt = Excerpt::new(line);
        match parse_line(line) {
            Ok(Some(record)) if self.largest.vouch_for(line, &record) => {
                let pause = self.record(&record, out)?;
                if pause.is_none() && torn::takes_attributes(&record) {
                    let note = "no line end; the record is read, but may have lost attributes";
                    out.listener.note(self.placed(note));
                }
                return Ok(pause);
            }
            Ok(None) if self.after_cut && torn::lost_its_beginning(line) => {
                self.skip(format_args!("the line's beginning is cut off: {excerpt}"), out.listener);
            }
            Ok(None) => {}
            Err(error) if matches!(error.fault, Fault::LaterVersion(_)) => {
                bail!(self.placed(error))
            }
            // After a hole, such bytes are more likely a part of the damage.
            Err(_) if !self.after_cut && Packing::of(line) != Packing::Plain => {
                bail!(
                    self.placed("packed data follows plain text; name the files, or their folder")
                )
            }
            Err(error) if is_whole || error.fault == Fault::NoRecord => {
                self.skip(error, out.listener)
            }
            _ => {
                let cause = format_args!("no line end, so it may be cut short: {excerpt}");
                self.skip(cause, out.listener);
            }
        }
        Ok(None)
    }

    /// Passes `record` on or skips it, unless it has to wait.
    #[inline(always)]
    fn record(
        &mut self,
        record: &Record<'_>,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Option<Pause>> {
        let pid = record.pid;
        let binding = if let Some(binding) = Binding::of(record) {
            match out.runs.other_giver(binding.run, self.index) {
                Some(giver) if !self.waits_for_none => return Ok(Some(Pause::Behind(giver))),
                _ => self.waits_for_none = false,
            }
            self.bind(pid, binding, out.runs)
        } else if let Some(binding) = self.binding(pid) {
            binding
        } else if let Some(binding) = self.adopt(pid, out)? {
            binding
        } else {
            self.has_strays = true;
            self.skip(format_args!("no `process` line says which run pid {pid} is"), out.listener);
            return Ok(None);
        };
        let unix_ns = binding.unix_ns(record.time_ns);
        if self.is_past_limit(unix_ns)
            && !matches!(record.body, Body::Process { .. })
            && !record.body.is_definition()
        {
            return Ok(Some(Pause::Until(unix_ns)));
        }
        self.largest.note(record);
        self.pass_on(binding, record, out).map(|()| None)
    }

    #[inline(always)]
    fn pass_on(
        &self,
        binding: Binding,
        record: &Record<'_>,
        out: &mut Output<'_>,
    ) -> anyhow::Result<()> {
        match out.sink.record(binding.run, record) {
            Ok(()) => {}
            Err(Refusal::BadLine(cause)) => self.skip(cause, out.listener),
            Err(Refusal::Fatal(error)) => return Err(error),
        }
        Ok(())
    }

    #[inline(always)]
    fn is_past_limit(&self, unix_ns: i64) -> bool {
        unix_ns > self.until_ns
            && (self.line >= self.grace_line || unix_ns > self.until_ns.saturating_add(GRACE_NS))
    }

    #[inline(always)]
    fn binding(&mut self, pid: u32) -> Option<Binding> {
        match self.latest_pid {
            Some((latest, binding)) if latest == pid => Some(binding),
            _ => Some(self.latest_pid.insert((pid, self.pids.get(pid)?)).1),
        }
    }

    fn bind(&mut self, pid: u32, binding: Binding, runs: &mut Runs) -> Binding {
        (self.has_process_line, self.latest_pid) = (true, Some((pid, binding)));
        self.pids.insert(pid, binding);
        runs.givers.insert(binding.run, self.index);
        binding
    }

    /// The run of a pid whose `process` line was cut off: the one that it had at the end of an
    /// earlier log of this host, or else the one that it has further on in this log.
    #[cold]
    fn adopt(&mut self, pid: u32, out: &mut Output<'_>) -> anyhow::Result<Option<Binding>> {
        let same_host = |binding: &Binding| self.host.is_none_or(|host| host == binding.host);
        let mut binding = out.runs.bequeathed.get(pid).filter(same_host);
        let mut late = self.late_process_lines.iter().filter_map(|line| parse_line(line).ok()?);
        if binding.is_none()
            && let Some(record) = late.find(|record| record.pid == pid)
            && let Some(late) = Binding::of(&record)
        {
            self.pass_on(late, &record, out)?;
            binding = Some(late);
        }
        Ok(binding.map(|binding| self.bind(pid, binding, out.runs)))
    }

    /// Whether the log ends there. Damage gets a warning.
    pub(super) fn ends_with(&self, ending: &Ending, listener: &mut dyn Listener) -> bool {
        if let Ending::Damage(damage) = ending {
            self.skip(format_args!("the rest cannot be unpacked: {damage}"), listener);
        }
        !matches!(ending, Ending::More)
    }

    /// Warns of the line that comes next.
    #[cold]
    pub(super) fn skip(&self, cause: impl Display, listener: &mut dyn Listener) {
        listener.skip(self.placed(cause));
    }

    fn placed(&self, message: impl Display) -> String {
        format!("{}:{}: {message}", self.name, self.line)
    }
}
