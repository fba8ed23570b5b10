//! Tells the kinds of line apart, and reads the columns that every event has.
//! ```text
//!       my [app]-160   (  158) [001] ..s2.  13.878867: rpc_request: …     tracefs
//! nfs:  my [app]-160   [001]   13.878867123: rpc_request: …               trace-cmd report -t
//! ```

use memchr::memchr_iter;

use crate::event::{Event, What};

/// A thread's name is set to the right in a column this wide, after any name of an instance.
const COMMAND_COLUMN: usize = 16;

pub(super) enum Line<'a> {
    Event(Head<'a>),
    /// Events are missing before this line: from this CPU's buffer, if one is named.
    Loss {
        cpu: Option<u32>,
        events: Option<u64>,
    },
    /// `# tracer: NAME`
    Tracer(&'a [u8]),
    /// A part of the trace that tells nothing.
    Remark,
    /// No part of a trace, for this reason.
    Stray(&'static str),
}

pub(super) struct Head<'a> {
    pub(super) time_ns: u64,
    pub(super) cpu: u32,
    thread: u32,
    process: Option<u32>,
    command: &'a [u8],
    in_interrupt: bool,
    /// The event's name and fields.
    pub(super) rest: &'a [u8],
}

impl<'a> Head<'a> {
    pub(super) fn event(&self, what: What<'a>) -> Event<'a> {
        let &Self { time_ns, cpu, thread, process, command, in_interrupt, .. } = self;
        Event { time_ns, cpu, thread, process, command, in_interrupt, what }
    }
}

pub(super) fn classify(line: &[u8]) -> Line<'_> {
    if !line.starts_with(b"#")
        && let Some(head) =
            memchr_iter(b'[', line).find_map(|at| head(&line[..at], &line[at + 1..]))
    {
        return Line::Event(head);
    }
    let line = line.trim_ascii_start();
    let words: Vec<&[u8]> =
        line.split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()).collect();
    if let Some(loss) = loss(&words) {
        return loss;
    }
    match words[..] {
        [b"#", b"tracer:", name] => Line::Tracer(name),
        [] | [b"CPU", _, b"is", b"empty"] | [b"version", b"=", _] => Line::Remark,
        _ if line.starts_with(b"#") || line.starts_with(b"cpus=") => Line::Remark,
        _ => Line::Stray("not a trace event"),
    }
}

fn loss(words: &[&[u8]]) -> Option<Line<'static>> {
    let (cpu, events) = match *words {
        [b"#", b"entries-in-buffer/entries-written:", counts, ..] => {
            let (kept, rest) = leading_number(counts)?;
            let lost = number(rest.strip_prefix(b"/")?)?.checked_sub(kept).filter(|&it| it > 0)?;
            return Some(Line::Loss { cpu: None, events: Some(lost) });
        }
        // The header has counted what was overwritten before this.
        [b"#####", b"CPU", cpu, b"buffer", b"started", ..] => (cpu, Some(0)),
        [.., cpu, b"[LOST", count, b"EVENTS]"] => (cpu, number(count)),
        [.., cpu, b"[LOST", b"EVENTS]"] | [.., cpu, b"[EVENTS", b"DROPPED]"] => (cpu, None),
        [.., cpu, [b'[', count @ ..], b"EVENTS", b"DROPPED]"] => (cpu, number(count)),
        _ => return None,
    };
    let cpu = number(cpu.strip_prefix(b"CPU:").unwrap_or(cpu))?;
    Some(Line::Loss { cpu: Some(u16::try_from(cpu).ok()?.into()), events })
}

/// Reads the columns on both sides of what may be the CPU's `[`. A thread's name cannot pass for
/// them: with three digits for the CPU and six decimals they are longer than any name.
fn head<'a>(before: &'a [u8], after: &'a [u8]) -> Option<Head<'a>> {
    let (cpu, rest) = leading_number(after).filter(|(_, rest)| after.len() - rest.len() >= 3)?;
    let rest = rest.strip_prefix(b"]")?.trim_ascii_start();
    let (flags, (time_ns, rest)) = match time(rest) {
        Some(time) => (&[][..], time),
        None => {
            let (flags, rest) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace)?);
            (flags, time(rest.trim_ascii_start())?)
        }
    };

    let (mut before, mut process) = (before.trim_ascii_end(), None);
    if let Some(inside) = before.strip_suffix(b")") {
        let open = inside.iter().rposition(|&byte| byte == b'(')?;
        process = number(inside[open + 1..].trim_ascii()).and_then(|id| id.try_into().ok());
        before = inside[..open].trim_ascii_end();
    }
    let dash = before.iter().rposition(|byte| !byte.is_ascii_digit())?;
    let thread = number(before[dash..].strip_prefix(b"-")?)?;
    let command = before[dash.saturating_sub(COMMAND_COLUMN)..dash].trim_ascii_start();
    Some(Head {
        time_ns,
        cpu: u16::try_from(cpu).ok()?.into(),
        thread: thread.try_into().ok()?,
        process,
        command: if command == b"<...>" { b"" } else { command },
        in_interrupt: matches!(flags.get(2), Some(b's' | b'h' | b'H')),
        rest: rest.trim_ascii_start(),
    })
}

/// `13.878867:`, and what follows it.
#[inline(always)]
fn time(text: &[u8]) -> Option<(u64, &[u8])> {
    let (seconds, rest) = leading_number(text)?;
    let decimals = rest.strip_prefix(b".")?;
    let (fraction, rest) = leading_number(decimals)?;
    let fraction_ns = match decimals.len() - rest.len() {
        6 => fraction * 1000,
        9 => fraction,
        _ => return None,
    };
    let time_ns = seconds.checked_mul(1_000_000_000)?.checked_add(fraction_ns)?;
    // Sums of two times must not overflow.
    (time_ns < 1 << 62).then_some((time_ns, rest.strip_prefix(b":")?))
}

#[inline(always)]
fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut value, mut length) = (0u64, 0);
    while let Some(digit @ b'0'..=b'9') = text.get(length) {
        let digit = u64::from(digit - b'0');
        // No 19 digits can overflow.
        value = match length {
            ..19 => value * 10 + digit,
            _ => value.checked_mul(10)?.checked_add(digit)?,
        };
        length += 1;
    }
    (length > 0).then(|| (value, &text[length..]))
}

pub(super) fn number(text: &[u8]) -> Option<u64> {
    leading_number(text).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
}
