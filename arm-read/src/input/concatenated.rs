//! Finds the files that were joined into a pipe or a file: `cat arm.log*` gives the newest first.
//!
//! A run defines its application once in each file. Where it does so again, another file has begun
//! since its previous line, most likely where the time jumps furthest. Two files that share no run
//! are told apart only where a third belongs between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Read, Write};
use std::ops::Range;

use arm_log::{Body, RunId, parse_line};
use memchr::{memchr, memchr_iter, memmem};

use super::runs::Recent;
use super::text::{Cutter, Ending, Lines, LogFile, LogText};

/// Further files stay joined to the last.
const FILES: usize = 4096;

/// Of the places where the next file may turn out to have begun, the likeliest are remembered.
const JUMPS: usize = 4096;

/// A file is looked at in so many places, for so long.
const PROBES: u64 = 16;
const PROBE_BYTES: u64 = 8 << 10;

/// One of the files that were joined.
pub(super) struct Piece {
    pub(super) text: Range<u64>,
    pub(super) first_line: u64,
    /// The time of its first `process` line.
    pub(super) unix_ns: u64,
}

/// The beginning of a `process` line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Mark {
    offset: u64,
    line: u64,
    unix_ns: u64,
    /// The time of the one before it.
    previous_ns: u64,
}

impl Mark {
    fn jump_ns(self) -> u64 {
        self.unix_ns.abs_diff(self.previous_ns)
    }

    fn jumps_over(self, unix_ns: u64) -> bool {
        self.previous_ns.min(self.unix_ns) < unix_ns && unix_ns < self.previous_ns.max(self.unix_ns)
    }
}

#[derive(Default)]
struct Splitter {
    beginnings: Vec<Mark>,
    /// Since the last beginning, each further than all that follow it.
    jumps: Vec<Mark>,
    furthest_jumps: BinaryHeap<Reverse<(u64, Mark)>>,
    /// The latest `process` line, with the offset of the one that its run had before.
    latest: Option<(RunId, Mark, Option<u64>)>,
    last_heard: Recent<RunId, u64>,
    defined_at: Recent<(RunId, u32), u64>,
    has_just_defined: bool,
    /// For each run: the `TIME` of its first record, and of the last `init`'s `process` line.
    began_ns: Recent<RunId, u64>,
    defined_ns: Recent<RunId, u64>,
    process_ns: u64,
    /// Whether a run has gone back before either. Until then, the text is best read as it is.
    is_out_of_order: bool,
}

/// Whether time falls between some places in the plain `file`, which has `bytes`.
pub(super) fn seems_out_of_order(file: &LogFile, bytes: u64) -> io::Result<bool> {
    let (mut text, mut latest_ns) = (Vec::new(), 0);
    for probe in 0..=PROBES {
        let begin = (bytes / PROBES * probe).min(bytes - PROBE_BYTES.min(bytes / PROBES));
        text.clear();
        file.part(begin..begin + PROBE_BYTES).read_to_end(&mut text)?;
        let record_at = |at: usize| parse_line(&text[at..at + memchr(b'\n', &text[at..])?]).ok()?;
        let first = memmem::find_iter(&text, b"process ").find_map(record_at);
        if let Some(Body::Process { unix_ns, .. }) = first.map(|record| record.body)
            && std::mem::replace(&mut latest_ns, unix_ns) > unix_ns
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Reads all of `text` into `copy`. Also gives how it ended, and on which line.
pub(super) fn split(text: LogText, mut copy: impl Write) -> io::Result<(Vec<Piece>, Ending, u64)> {
    let mut cutter = Cutter::new(text);
    let (mut splitter, mut lines) = (Splitter::default(), Lines::default());
    let (mut offset, mut line) = (0, 1);
    while matches!(lines.ending, Ending::More) {
        cutter.cut(256 << 10, u64::MAX, &mut lines)?;
        let (text, mut begin) = (lines.text(), 0);
        copy.write_all(text)?;
        for end in memchr_iter(b'\n', text) {
            if matches!(text[begin], b'p' | b'i' | 0xef) || splitter.has_just_defined {
                splitter.note(&text[begin..end], offset + begin as u64, line);
            }
            (begin, line) = (end + 1, line + 1);
        }
        offset += text.len() as u64;
    }
    Ok((splitter.pieces(offset), lines.ending, line))
}

impl Splitter {
    fn note(&mut self, text: &[u8], offset: u64, line: u64) {
        let Ok(Some(record)) = parse_line(text) else { return };
        match record.body {
            Body::Process { run, unix_ns, .. } => {
                self.has_just_defined &= self.latest.is_some_and(|latest| latest.0 == run);
                let previous_ns = self.latest.map_or(unix_ns, |latest| latest.1.unix_ns);
                let mark = Mark { offset, line, unix_ns, previous_ns };
                match self.latest {
                    Some(_) => self.note_jump(mark),
                    None => self.beginnings.push(Mark { offset: 0, line: 1, ..mark }),
                }
                self.latest = Some((run, mark, self.last_heard.get(run)));
                self.last_heard.insert(run, offset);
                self.process_ns = record.time_ns;
            }
            Body::Init { application, .. } => {
                self.has_just_defined = true;
                let (Some((run, _, heard_at)), Some(file)) = (self.latest, self.beginnings.last())
                else {
                    return;
                };
                if self.defined_at.get((run, application)).is_some_and(|at| at >= file.offset)
                    && let Some(at) = self.jumps.iter().position(|it| Some(it.offset) > heard_at)
                    && self.beginnings.len() < FILES
                {
                    self.beginnings.extend(self.jumps.drain(..=at).next_back());
                }
                self.defined_at.insert((run, application), offset);
                self.is_out_of_order |= self.defined_ns.get(run) > Some(self.process_ns);
                self.defined_ns.insert(run, self.process_ns);
            }
            Body::GetId { .. } | Body::Blind { .. } | Body::Start { backdated: true, .. } => {}
            _ => {
                if let (true, Some((run, ..))) =
                    (std::mem::take(&mut self.has_just_defined), self.latest)
                {
                    match self.began_ns.get(run) {
                        Some(began_ns) => self.is_out_of_order |= record.time_ns < began_ns,
                        None => self.began_ns.insert(run, record.time_ns),
                    }
                }
            }
        }
    }

    fn note_jump(&mut self, mark: Mark) {
        while self.jumps.pop_if(|earlier| earlier.jump_ns() <= mark.jump_ns()).is_some() {}
        self.jumps.truncate(JUMPS - 1);
        self.jumps.push(mark);
        self.furthest_jumps.push(Reverse((mark.jump_ns(), mark)));
        if self.furthest_jumps.len() > JUMPS {
            self.furthest_jumps.pop();
        }
    }

    fn pieces(self, bytes: u64) -> Vec<Piece> {
        if !self.is_out_of_order {
            return vec![Piece { text: 0..bytes, first_line: 1, unix_ns: 0 }];
        }
        let mut beginnings = self.beginnings;
        let last_ns = self.latest.map(|latest| latest.1.unix_ns);
        let ends_ns = beginnings.iter().skip(1).map(|next| next.previous_ns).chain(last_ns);
        let times: Vec<_> = beginnings.iter().map(|mark| mark.unix_ns).zip(ends_ns).collect();
        let jumps = self.furthest_jumps.into_iter().map(|Reverse((_, mark))| mark);
        beginnings.extend(jumps.filter(|mark| {
            times
                .iter()
                .any(|&(first_ns, last_ns)| mark.jumps_over(first_ns) && mark.jumps_over(last_ns))
        }));
        beginnings.sort();
        beginnings.dedup_by_key(|mark| mark.offset);
        let ends = beginnings.iter().skip(1).map(|next| next.offset).chain([bytes]);
        let piece = |(mark, end): (&Mark, u64)| Piece {
            text: mark.offset..end,
            first_line: mark.line,
            unix_ns: mark.unix_ns,
        };
        beginnings.iter().zip(ends).map(piece).collect()
    }
}
