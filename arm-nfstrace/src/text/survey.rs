//! The first reading: is this a trace, when was it, and where do its losses begin?

use std::io::{BufRead, Write};

use anyhow::{Context, bail};
use rustc_hash::FxHashMap;

use super::line::Line;
use super::lines::Lines;

/// Text that has no event within so many bytes is no trace.
const PREAMBLE_BYTES: u64 = 2 << 20;

/// Further gaps lengthen the last one.
const MOST_GAPS: usize = 100_000;

/// Lines with events of some CPUs, while another's are missing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gap {
    pub(super) after_line: u64,
    marker_line: u64,
    pub(super) until_ns: u64,
}

/// What has to be known of a trace before its events are paired.
#[derive(Debug, Default)]
pub struct Survey {
    /// The time of the last event.
    pub last_ns: Option<u64>,
    pub(super) first_ns: Option<u64>,
    pub(super) bytes: u64,
    /// In order, and apart.
    pub(super) gaps: Vec<Gap>,
}

impl Survey {
    /// Reads all of `text`, and writes it to `copy`. Fails with the cause if it is no trace.
    pub fn of(text: impl BufRead, mut copy: impl Write) -> anyhow::Result<Self> {
        const COPYING: &str = "cannot keep a copy in TMPDIR";
        let (mut survey, mut lines) = (Self::default(), Lines::new(text));
        let mut last_line_by_cpu = FxHashMap::default();
        let (mut last_event_line, mut has_header, mut has_strays) = (0, false, false);
        while (last_event_line > 0 || survey.bytes < PREAMBLE_BYTES) && lines.advance()? {
            survey.bytes += lines.raw.len() as u64;
            copy.write_all(&lines.raw).context(COPYING)?;
            match lines.classify() {
                Line::Event(head) => {
                    let unended =
                        survey.gaps.last_mut().filter(|it| it.marker_line > last_event_line);
                    unended.into_iter().for_each(|gap| gap.until_ns = head.time_ns);
                    last_event_line = lines.number;
                    last_line_by_cpu.insert(head.cpu, lines.number);
                    survey.first_ns.get_or_insert(head.time_ns);
                    survey.last_ns = Some(head.time_ns);
                }
                Line::Loss { cpu: Some(cpu), .. } => {
                    let after_line = last_line_by_cpu.get(&cpu).copied().unwrap_or(0);
                    if after_line < last_event_line {
                        survey.add_gap(after_line, lines.number);
                    }
                }
                Line::Tracer(b"function_graph") => {
                    bail!("this is the output of the function_graph tracer, not a list of events")
                }
                Line::Tracer(_) => has_header = true,
                Line::Stray(_) => has_strays = true,
                Line::Loss { cpu: None, .. } | Line::Remark => {}
            }
        }
        copy.flush().context(COPYING)?;
        match survey.bytes {
            0 => bail!("it is empty"),
            _ if last_event_line > 0 => Ok(survey),
            ..PREAMBLE_BYTES if has_header && !has_strays => Ok(survey),
            _ => bail!(
                "not a trace: no line reads like `NAME-PID [CPU] SECONDS: EVENT`. Give the text of \
                 tracefs or of `trace-cmd report` in UTF-8, uncompressed, with the default \
                 options and a clock such as mono"
            ),
        }
    }

    fn add_gap(&mut self, mut after_line: u64, marker_line: u64) {
        while let Some(&last) = self.gaps.last()
            && (last.marker_line > after_line || self.gaps.len() == MOST_GAPS)
        {
            after_line = after_line.min(last.after_line);
            self.gaps.pop();
        }
        self.gaps.push(Gap { after_line, marker_line, until_ns: u64::MAX });
    }
}
