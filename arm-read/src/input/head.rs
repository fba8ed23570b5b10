//! A look at how a log begins: whether it is one, and where it belongs among the others.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};

use arm_log::limits::LINE_BYTES;
use arm_log::nfs::{CLIENT_APPLICATION, Call, Side};
use arm_log::parse::Fault;
use arm_log::{Body, ParseError, Record, RunId, parse_line};

use super::foreign::{self, Foreign};
use super::runs::Binding;
use super::text::LogText;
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
    /// A log in a form that we do not read, for this reason. To pass it over would leave it out.
    Disguised(&'static str),
    /// A log in a later version.
    Unreadable {
        line: u64,
        error: ParseError,
    },
}

/// What the beginning of a log shows of one run.
#[derive(Debug, Default)]
pub(super) struct RunClues {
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
    /// Whether it has defined RPCs, and requests.
    sides: [bool; 2],
    /// That of its first start.
    first_number: Option<u64>,
}

/// Tells a log from all others, whatever file it is in and however far it has grown. It covers the
/// first record that is no definition: two files of one run may agree up to there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Fingerprint {
    /// The time of that record, if it is known. First, so that older logs sort before newer ones.
    unix_ns: Option<i64>,
    pub(super) hash: u64,
    /// It is known to go on from an earlier file. A recorder begins such a file with a write of
    /// nothing but definitions, which bear the time of its next write.
    pub(super) is_sequel: bool,
}

#[derive(Debug, Default)]
pub(super) struct Head {
    pub(super) runs: Vec<RunClues>,
    /// The `process` lines that come only after records of their pid.
    pub(super) late_process_lines: Vec<Vec<u8>>,
    /// `None` while it has only definitions.
    pub(super) fingerprint: Option<Fingerprint>,
}

/// Reads the beginning of `text`, and gives that back to it.
pub(super) fn examine(text: &mut LogText) -> io::Result<Verdict> {
    let (mut bytes, mut size) = (Vec::new(), LEAST_BYTES);
    loop {
        bytes.reserve(size - bytes.len());
        text.take((size - bytes.len()) as u64).read_to_end(&mut bytes)?;
        let is_all = bytes.len() < size;
        let verdict = judge(&bytes, is_all);
        let is_sure = match &verdict {
            Verdict::Log(head) => head.runs.iter().any(|clues| clues.first_ns.is_some()),
            Verdict::Disguised(_) | Verdict::Unreadable { .. } => true,
            Verdict::Empty | Verdict::Other(_) => false,
        };
        if is_sure || is_all || size >= MOST_BYTES {
            text.unread(bytes);
            return Ok(verdict);
        }
        size *= 4;
    }
}

pub(super) fn judge(text: &[u8], is_all: bool) -> Verdict {
    match foreign::format_of(text) {
        Some(Foreign { cause, holds_log: true }) => return Verdict::Disguised(cause),
        Some(Foreign { cause, .. }) => return Verdict::Other(cause.into()),
        None => {}
    }
    let (mut head, mut fingerprinter) = (Head::default(), Fingerprinter::default());
    let (mut first_error, mut number, mut clean, mut prefixed) = (None, 1, 0, 0);
    for piece in text.split_inclusive(|&byte| byte == b'\n' || byte == 0) {
        let line = piece.strip_suffix(&[0]).unwrap_or(piece);
        let whole = line.ends_with(b"\n");
        let mut parsed = parse_line(line);
        if let Ok(Some(_)) = parsed {
            clean += 1;
        } else {
            prefixed += usize::from(foreign::has_prefixed_record(line));
            parsed = appended_process(line).map_or(parsed, |found| Ok(Some(found.1)));
        }
        if whole && head.fingerprint.is_none() {
            head.fingerprint = fingerprinter.add(line, parsed.unwrap_or(None));
        }
        match parsed {
            Ok(Some(record)) if whole || is_all && head.runs.is_empty() => head.note(&record),
            Ok(_) => {}
            Err(error) if matches!(error.fault, Fault::LaterVersion(_)) => {
                return Verdict::Unreadable { line: number, error };
            }
            Err(error) => first_error = first_error.or(Some((number, error))),
        }
        number += u64::from(whole);
    }
    match first_error {
        _ if prefixed > clean.max(1) => Verdict::Disguised(foreign::PREFIXED),
        _ if !head.runs.is_empty() => Verdict::Log(head.trimmed()),
        Some((number, error)) => Verdict::Other(format!("line {number}: {error}")),
        None if text == [0] => Verdict::Other("it holds only NUL bytes".into()),
        None if is_all && is_blank(text) => Verdict::Empty,
        None => Verdict::Other("it does not begin with records of any known kind".into()),
    }
}

#[derive(Default)]
struct Fingerprinter {
    hasher: DefaultHasher,
    binding: Option<Binding>,
    /// Its pid and time.
    first_init: Option<(u32, u64)>,
    is_sequel: bool,
}

impl Fingerprinter {
    /// Takes a whole line, and gives the fingerprint if that line completes it.
    fn add(&mut self, line: &[u8], record: Option<Record<'_>>) -> Option<Fingerprint> {
        line.hash(&mut self.hasher);
        let record = record?;
        let writer_and_time = Some((record.pid, record.time_ns));
        match record.body {
            Body::Process { .. } => {
                self.binding = Binding::of(&record);
                self.is_sequel |= self.first_init == writer_and_time;
            }
            Body::Init { .. } => self.first_init = self.first_init.or(writer_and_time),
            body if body.is_definition() => {}
            _ => {
                let unix_ns = self.binding.map(|binding| binding.unix_ns(record.time_ns));
                let (hash, is_sequel) = (self.hasher.finish(), self.is_sequel);
                return Some(Fingerprint { unix_ns, hash, is_sequel });
            }
        }
        None
    }
}

fn is_blank(text: &[u8]) -> bool {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii().is_empty()
}

impl Head {
    /// Whether each of its runs plainly begins here, so that no earlier file can exist.
    pub(super) fn is_first_file(&self) -> bool {
        let begins = |clues: &RunClues| {
            clues.process_ns.is_some()
                && clues.continued.is_empty()
                && clues.first_number.map_or(!clues.thinned, |number| number == 1)
        };
        self.runs.iter().all(begins) && !self.fingerprint.is_some_and(|it| it.is_sequel)
    }

    /// The runs that have RPCs or requests.
    pub(super) fn sides(&self) -> impl Iterator<Item = (RunId, Side)> {
        self.runs.iter().flat_map(|clues| {
            let sides =
                [Side::Client, Side::Server].into_iter().filter(|&it| clues.sides[it as usize]);
            sides.filter_map(|side| Some((clues.binding?.run, side)))
        })
    }

    fn note(&mut self, record: &Record<'_>) {
        let of_pid = self.runs.iter().rposition(|clues| clues.pid == record.pid);
        let Some(binding) = Binding::of(record) else {
            if let Some(clues) = self.clues_at(of_pid, record.pid) {
                clues.note(record);
            }
            return;
        };
        let is_run = |clues: &RunClues| clues.binding.is_some_and(|b| b.run == binding.run);
        let unbound = of_pid.filter(|&at| self.runs[at].binding.is_none());
        let unbound = unbound.filter(|&at| !self.runs[at].exits);
        if unbound.is_some() {
            let mut line = Vec::new();
            arm_log::write::write_record(record, &mut line);
            self.late_process_lines.push(line);
        }
        let mut at = self.runs.iter().position(is_run).or(unbound);
        if let (Some(known), Some(latest)) = (at, of_pid) {
            // Where containers share a pid, the last entry with it is the current one.
            self.runs.swap(known, latest.max(known));
            at = Some(latest.max(known));
        }
        if let Some(clues) = self.clues_at(at, record.pid) {
            clues.binding.get_or_insert(binding);
            clues.process_ns.get_or_insert(record.time_ns);
            clues.thinned = matches!(record.body, Body::Process { interval_ns: Some(_), .. });
        }
    }

    fn clues_at(&mut self, at: Option<usize>, pid: u32) -> Option<&mut RunClues> {
        let at = at.unwrap_or(self.runs.len());
        if at == self.runs.len() && at < RUNS {
            self.runs.push(RunClues { pid, ..RunClues::default() });
        }
        self.runs.get_mut(at)
    }

    fn trimmed(mut self) -> Self {
        for clues in &mut self.runs {
            clues.open.truncate(CLUES);
            clues.open.shrink_to_fit();
        }
        self.runs.shrink_to_fit();
        self
    }
}

impl RunClues {
    fn note(&mut self, record: &Record<'_>) {
        match record.body {
            Body::Init { name, .. } => {
                return self.sides[Side::Client as usize] |= name.escaped() == CLIENT_APPLICATION;
            }
            Body::GetId { name, .. } => {
                let call = str::from_utf8(name.escaped()).ok().and_then(Call::of);
                return call.into_iter().for_each(|call| self.sides[call.side as usize] = true);
            }
            Body::Blind { .. } => return,
            Body::Start { number, backdated, .. } => {
                self.open.push(number);
                self.first_number.get_or_insert(number);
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
