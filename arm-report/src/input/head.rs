//! A look at how a log begins: whether it is one, and where it belongs among the others.

use std::io;

use arm_log::limits::LINE_BYTES;
use arm_log::parse::Fault;
use arm_log::{Body, ParseError, Record, parse_line};

use super::lines::Lines;
use super::runs::Binding;
use super::torn::appended_process;

/// The least that is looked at, and the most while only definitions or stray text come.
const LEAST_BYTES: usize = 32 << 10;
const MOST_BYTES: usize = 2 * LINE_BYTES;

/// The most runs that are noted, and the most threads and transactions of each.
const RUNS: usize = 64;
const CLUES: usize = 16;

pub(super) enum Verdict {
    Log(Head),
    /// Nothing but blank lines, if that.
    Empty,
    /// No ARM log, for this reason.
    Other(String),
    /// A log in a later version.
    Unreadable {
        line: u64,
        error: ParseError,
    },
}

/// What the beginning of a log shows of one run.
#[derive(Debug, Default)]
pub(super) struct Glimpse {
    pub(super) pid: u32,
    /// `None` where the `process` line was cut off and no later one makes up for it.
    pub(super) binding: Option<Binding>,
    /// The `TIME` of the `process` line.
    pub(super) process_ns: Option<u64>,
    /// The `TIME` of the first record that is no definition and was not dated back.
    pub(super) first_ns: Option<u64>,
    /// The same for each thread.
    pub(super) threads: Vec<(u32, u64)>,
    /// Transactions that start here and do not stop.
    pub(super) open: Vec<u64>,
    /// Transactions that stop here and did not start.
    pub(super) continued: Vec<u64>,
    pub(super) exits: bool,
    thinned: bool,
}

#[derive(Debug, Default)]
pub(super) struct Head {
    pub(super) glimpses: Vec<Glimpse>,
    /// The `process` lines that come only after records of their pid.
    pub(super) late_process_lines: Vec<Vec<u8>>,
}

/// Reads the beginning of `lines`, and consumes none of it.
pub(super) fn examine(lines: &mut Lines) -> io::Result<Verdict> {
    let mut size = LEAST_BYTES;
    loop {
        while lines.unread().len() < size && !lines.ended() {
            lines.fill(size)?;
        }
        let text = &lines.unread()[..size.min(lines.unread().len())];
        let is_all = lines.ended() && text.len() == lines.unread().len();
        let verdict = judge(text, is_all);
        let dated = |head: &Head| head.glimpses.iter().any(|glimpse| glimpse.first_ns.is_some());
        match &verdict {
            Verdict::Log(head) if dated(head) => return Ok(verdict),
            _ if is_all || size >= MOST_BYTES => return Ok(verdict),
            _ => size *= 4,
        }
    }
}

fn judge(text: &[u8], is_all: bool) -> Verdict {
    if let Some(cause) = foreign_format(text) {
        return Verdict::Other(cause.into());
    }
    let mut head = Head::default();
    let mut first_error = None;
    let mut number = 1;
    for piece in text.split_inclusive(|&byte| byte == b'\n' || byte == 0) {
        let line = piece.strip_suffix(&[0]).unwrap_or(piece);
        let whole = line.ends_with(b"\n");
        match appended_process(line).map_or_else(|| parse_line(line), |found| Ok(Some(found.1))) {
            Ok(Some(record)) if whole || is_all && head.glimpses.is_empty() => head.note(&record),
            Ok(_) => {}
            Err(error) if matches!(error.fault, Fault::LaterVersion(_)) => {
                return Verdict::Unreadable { line: number, error };
            }
            Err(error) => first_error = first_error.or(Some((number, error))),
        }
        number += u64::from(whole);
    }
    match first_error {
        _ if !head.glimpses.is_empty() => Verdict::Log(head.trimmed()),
        Some((number, error)) => Verdict::Other(format!("line {number}: {error}")),
        None if text == [0] => Verdict::Other("it holds only NUL bytes".into()),
        None if is_all && is_blank(text) => Verdict::Empty,
        None => Verdict::Other("it does not begin with records of any known kind".into()),
    }
}

fn is_blank(text: &[u8]) -> bool {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii().is_empty()
}

fn foreign_format(text: &[u8]) -> Option<&'static str> {
    match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'p', 0, b'r', 0, ..] | [0, b'p', 0, b'r', ..] => {
            Some("it is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`")
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Some("it is packed with xz; pipe it through `xzcat`"),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
            Some("it is packed with bzip2; pipe it through `bzcat`")
        }
        // It holds its run's definitions as text.
        _ if text.starts_with(b"ARMSPOO") => {
            Some("it is a spool; make a log of it with `arm-report recover`")
        }
        _ if text.starts_with(b"process ")
            && !text.contains(&b'\n')
            && text.trim_ascii_end().contains(&b'\r') =>
        {
            Some("its lines end in CR alone; convert it with `tr '\\r' '\\n'`")
        }
        _ => None,
    }
}

impl Head {
    fn note(&mut self, record: &Record<'_>) {
        let of_pid = self.glimpses.iter().rposition(|glimpse| glimpse.pid == record.pid);
        let Some(binding) = Binding::of(record) else {
            if let Some(glimpse) = self.glimpse_at(of_pid, record.pid) {
                glimpse.note(record);
            }
            return;
        };
        let is_run = |glimpse: &Glimpse| glimpse.binding.is_some_and(|b| b.run == binding.run);
        let unbound = of_pid.filter(|&at| self.glimpses[at].binding.is_none());
        let unbound = unbound.filter(|&at| !self.glimpses[at].exits);
        if unbound.is_some() {
            let mut line = Vec::new();
            arm_log::write::write_record(record, &mut line);
            self.late_process_lines.push(line);
        }
        let mut at = self.glimpses.iter().position(is_run).or(unbound);
        if let (Some(known), Some(latest)) = (at, of_pid) {
            // Where containers share a pid, the last glimpse with it is the current one.
            self.glimpses.swap(known, latest.max(known));
            at = Some(latest.max(known));
        }
        if let Some(glimpse) = self.glimpse_at(at, record.pid) {
            glimpse.binding.get_or_insert(binding);
            glimpse.process_ns.get_or_insert(record.time_ns);
            glimpse.thinned = matches!(record.body, Body::Process { thinning: Some(_), .. });
        }
    }

    fn glimpse_at(&mut self, at: Option<usize>, pid: u32) -> Option<&mut Glimpse> {
        let at = at.unwrap_or(self.glimpses.len());
        if at == self.glimpses.len() && at < RUNS {
            self.glimpses.push(Glimpse { pid, ..Glimpse::default() });
        }
        self.glimpses.get_mut(at)
    }

    fn trimmed(mut self) -> Self {
        for glimpse in &mut self.glimpses {
            glimpse.open.truncate(CLUES);
            glimpse.open.shrink_to_fit();
        }
        self.glimpses.shrink_to_fit();
        self
    }
}

impl Glimpse {
    fn note(&mut self, record: &Record<'_>) {
        match record.body {
            Body::Init { .. } | Body::GetId { .. } => return,
            Body::Start { number, backdated, .. } => {
                self.open.push(number);
                // A thinned log gets a start only once it has turned out slow.
                if backdated || self.thinned {
                    return;
                }
            }
            Body::Stop { number, .. } | Body::Discard { number } => {
                match self.open.iter().rposition(|&open| open == number) {
                    Some(at) => drop(self.open.remove(at)),
                    None if self.continued.len() < CLUES => self.continued.push(number),
                    None => {}
                }
            }
            Body::Exit => self.exits = true,
            _ => {}
        }
        self.first_ns.get_or_insert(record.time_ns);
        if self.threads.len() < CLUES && self.threads.iter().all(|seen| seen.0 != record.thread) {
            self.threads.push((record.thread, record.time_ns));
        }
    }
}
