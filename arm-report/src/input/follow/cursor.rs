//! How far one log has been read, and the step from its text to records.

use std::fmt::Display;

use anyhow::bail;
use arm_log::limits::LINE_BYTES;
use arm_log::parse::{Excerpt, Fault, QuickParser};
use arm_log::{Record, parse_line};
use memchr::{memchr, memchr2};

use super::Warnings;
use crate::input::runs::{Binding, Recent};
use crate::input::torn::{self, Magnitudes};
use crate::input::{RecordSink, Refusal};

#[derive(Default)]
pub(super) struct Cursor {
    /// For messages: where the log was last found.
    pub(super) name: String,
    /// How much of its text has been taken.
    pub(super) offset: u64,
    /// Of the lines that end by this offset, only the definitions are wanted.
    pub(super) history_bytes: u64,
    lines: u64,
    in_long_line: bool,
    pids: Recent<u32, Binding>,
    magnitudes: Magnitudes,
}

impl Cursor {
    /// Whether it has passed on a `process` line.
    pub(super) fn knows_a_run(&self) -> bool {
        !self.pids.is_empty()
    }

    /// Frees all but the position. Each write begins with a `process` line anyway.
    pub(super) fn shrink(&mut self) {
        self.pids = Recent::default();
    }

    /// Takes the whole lines of `text`, which begins at [`Self::offset`]. Gives their length.
    pub(super) fn take(
        &mut self,
        text: &[u8],
        sink: &mut impl RecordSink,
        warnings: &mut Warnings,
    ) -> anyhow::Result<usize> {
        let (mut rest, mut quick) = (text, QuickParser::default());
        loop {
            let is_plain = self.offset >= self.history_bytes && !self.in_long_line;
            let length = if is_plain && let Some((record, length)) = quick.parse(rest) {
                self.pass_on(&record, sink, warnings)?;
                self.lines += 1;
                length
            } else if let Some(end) = memchr2(b'\n', 0, rest) {
                self.any_line(&rest[..=end], sink, warnings)?;
                end + 1
            } else if rest.len() > LINE_BYTES + 1 {
                self.in_long_line = true;
                rest.len()
            } else {
                return Ok(text.len() - rest.len());
            };
            rest = &rest[length..];
            self.offset += length as u64;
        }
    }

    /// `line` ends in a line end, or in the NUL with which a hole begins.
    fn any_line(
        &mut self,
        line: &[u8],
        sink: &mut impl RecordSink,
        warnings: &mut Warnings,
    ) -> anyhow::Result<()> {
        let is_history = self.offset + line.len() as u64 <= self.history_bytes;
        let is_whole = memchr(0, line).is_none();
        let line = &line[..line.len() - 1];
        let is_long = std::mem::take(&mut self.in_long_line) || line.len() > LINE_BYTES + 1;
        if is_history {
            if !line.starts_with(b"st")
                && let Ok(Some(record)) = parse_line(line)
                && is_definition(&record)
            {
                self.pass_on(&record, sink, &mut Warnings::default())?;
            }
        } else if is_long {
            self.skip(format_args!("the line is longer than {} MiB", LINE_BYTES >> 20), warnings);
        } else if is_whole {
            self.whole_line(line, sink, warnings)?;
        } else {
            self.unended_line(line, sink, warnings)?;
        }
        self.lines += u64::from(is_whole);
        Ok(())
    }

    /// Takes a line that a hole or the end of a pipe cuts off, unless its last value may be cut.
    pub(super) fn unended_line(
        &mut self,
        line: &[u8],
        sink: &mut impl RecordSink,
        warnings: &mut Warnings,
    ) -> anyhow::Result<()> {
        match parse_line(line) {
            Ok(Some(record)) if self.magnitudes.vouch_for(line, &record) => {
                self.pass_on(&record, sink, warnings)?;
                if torn::takes_attributes(&record) {
                    let note = "no line end; the record is read, but may have lost attributes";
                    warnings.note(self.placed(note));
                }
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => {
                let excerpt = Excerpt::new(line);
                self.skip(format_args!("no line end, so it may be cut short: {excerpt}"), warnings);
            }
        }
        Ok(())
    }

    fn whole_line(
        &mut self,
        line: &[u8],
        sink: &mut impl RecordSink,
        warnings: &mut Warnings,
    ) -> anyhow::Result<()> {
        match parse_line(line) {
            Ok(Some(record)) => self.pass_on(&record, sink, warnings)?,
            _ if let Some((torn, record)) = torn::appended_process(line) => {
                let excerpt = Excerpt::new(&line[..torn]);
                self.skip(format_args!("the line is cut short: {excerpt}"), warnings);
                self.pass_on(&record, sink, warnings)?;
            }
            Ok(None) => {}
            Err(error) if matches!(error.fault, Fault::LaterVersion(_)) => {
                bail!(self.placed(error))
            }
            Err(error) => self.skip(error, warnings),
        }
        Ok(())
    }

    #[inline]
    fn pass_on(
        &mut self,
        record: &Record<'_>,
        sink: &mut impl RecordSink,
        warnings: &mut Warnings,
    ) -> anyhow::Result<()> {
        let pid = record.pid;
        self.magnitudes.note(record);
        if let Some(binding) = Binding::of(record) {
            self.pids.insert(pid, binding);
        }
        match self.pids.get(pid).map(|binding| sink.record(binding.run, record)) {
            Some(Ok(())) => {}
            Some(Err(Refusal::BadLine(cause))) => self.skip(cause, warnings),
            Some(Err(Refusal::Fatal(error))) => return Err(error),
            None => {
                self.skip(format_args!("no `process` line says which run pid {pid} is"), warnings)
            }
        }
        Ok(())
    }

    /// Warns of the line that comes next.
    #[cold]
    pub(super) fn skip(&self, cause: impl Display, warnings: &mut Warnings) {
        warnings.skip(self.placed(cause));
    }

    fn placed(&self, message: impl Display) -> String {
        format!("{}:{}: {message}", self.name, self.lines + 1)
    }
}

/// With `exit`, without which a run would seem to go on.
fn is_definition(record: &Record<'_>) -> bool {
    use arm_log::Fields::{Exit, GetId, Init, Process};
    matches!(record.body, Process { .. } | Init { .. } | GetId { .. } | Exit)
}
