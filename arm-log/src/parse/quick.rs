//! The fast path for the `start`, `update` and `stop` lines that make up nearly all of a log.

use super::cursor::{begins_key, is_key_byte};
use crate::{Attrs, Body, Parent, Record, Status};

/// Holds any line's fields with room to spare, so that reading them needs no look at the length.
type Window = [u8; 96];

/// Reads those lines as writers spell them, straight from a buffer of many lines.
///
/// Whatever it gives, [`parse_line`](super::parse_line) gives too. It declines everything else.
#[derive(Clone, Debug)]
pub struct QuickParser {
    /// The latest `PID THREAD `, which the next line most often repeats.
    ids_text: u128,
    ids_mask: u128,
    ids_length: u8,
    pid: u32,
    thread: u32,
}

impl Default for QuickParser {
    fn default() -> Self {
        // No text matches under an empty mask.
        Self { ids_text: 1, ids_mask: 0, ids_length: 0, pid: 0, thread: 0 }
    }
}

impl QuickParser {
    /// The record that `lines` begins with, and the length of its line with the line end.
    #[inline(always)]
    pub fn parse<'a>(&mut self, lines: &'a [u8]) -> Option<(Record<'a>, usize)> {
        let window: &Window = lines.first_chunk()?;
        let is_start = window.starts_with(b"start ");
        if !is_start && !window.starts_with(b"stop ") {
            return self.update(lines, window);
        }
        let (time_ns, at) = self.time(window, 5 + usize::from(is_start))?;
        let (number, at) = spaced(window, at)?;
        // The class id or the status.
        let (last, mut at) = match *window.get(at..at + 2)? {
            [digit @ b'0'..=b'9', b'\n' | b' '] => (u64::from(digit - b'0'), at + 1),
            _ => digits(window, at)?,
        };
        if number == 0 {
            return None;
        }

        let (mut parent, mut link) = (Parent::Inferred, false);
        let mut attrs: &[u8] = &[];
        if *lines.get(at)? != b'\n' {
            if is_start {
                (parent, link, at) = relations(lines, at)?;
            }
            (attrs, at) = attributes_to_line_end(lines, at)?;
        }
        let attrs = Attrs::from_text(attrs);
        let body = if is_start {
            let class = last.try_into().ok()?;
            Body::Start { number, class, parent, link, backdated: false, attrs }
        } else {
            Body::Stop { number, status: Status::from_code(last)?, self_ns: None, attrs }
        };
        Some((Record { pid: self.pid, thread: self.thread, time_ns, body }, at + 1))
    }

    #[inline(always)]
    fn update<'a>(&mut self, lines: &'a [u8], window: &Window) -> Option<(Record<'a>, usize)> {
        window.starts_with(b"update ").then_some(())?;
        let (time_ns, at) = self.time(window, 7)?;
        let (number, at) = digits(window, at).filter(|&(number, _)| number > 0)?;
        let (link, at) = link(lines, at);
        let (attrs, at) = attributes_to_line_end(lines, at)?;
        let body = Body::Update { number, link, attrs: Attrs::from_text(attrs) };
        Some((Record { pid: self.pid, thread: self.thread, time_ns, body }, at + 1))
    }

    /// Notes the pid and thread at `at`. Gives the time, and the position of the next field.
    #[inline(always)]
    fn time(&mut self, window: &Window, at: usize) -> Option<(u64, usize)> {
        let ids = u128::from_le_bytes(*window[at..].first_chunk()?);
        if ids & self.ids_mask != self.ids_text {
            self.read_ids(window, at, ids)?;
        }
        spaced(window, at + usize::from(self.ids_length & 31))
    }

    fn read_ids(&mut self, window: &Window, begin: usize, text: u128) -> Option<()> {
        let (pid, at) = spaced(window, begin)?;
        let (thread, at) = spaced(window, at)?;
        let (pid, thread) = (pid.try_into().ok()?, thread.try_into().ok()?);
        let length = at - begin;
        let ids_mask = u128::MAX >> (128usize.checked_sub(8 * length)?);
        *self = Self { ids_text: text & ids_mask, ids_mask, ids_length: length as u8, pid, thread };
        Some(())
    }
}

/// The number at `at`, and the position after the space that follows it.
#[inline(always)]
fn spaced(bytes: &[u8], at: usize) -> Option<(u64, usize)> {
    let (number, end) = digits(bytes, at)?;
    (*bytes.get(end)? == b' ').then_some((number, end + 1))
}

/// The number of 1 to 19 digits at `at`, and the position after it.
#[inline(always)]
fn digits(bytes: &[u8], at: usize) -> Option<(u64, usize)> {
    const POWERS: [u64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
    let (first, count) = eight(bytes, at)?;
    if count < 8 {
        return (count > 0).then(|| (value(first, count), at + count));
    }
    let (second, count) = eight(bytes, at + 8)?;
    if count < 8 {
        return Some((value(first, 8) * POWERS[count] + value(second, count), at + 8 + count));
    }
    let (third, count) = eight(bytes, at + 16)?;
    let high = value(first, 8) * 100_000_000 + value(second, 8);
    (count < 4).then(|| (high * POWERS[count] + value(third, count), at + 16 + count))
}

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Eight bytes with each digit turned into its value, and how many digits they begin with.
#[inline(always)]
fn eight(bytes: &[u8], at: usize) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(bytes.get(at..at + 8)?.try_into().ok()?) ^ (ONES * 0x30);
    // A carry can spoil only the bytes after the first that is no digit.
    let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80);
    Some((word, others.trailing_zeros() as usize / 8))
}

/// The number in the first `count` bytes of a word from [`eight`]: pairs, then fours, then all.
#[inline(always)]
fn value(word: u64, count: usize) -> u64 {
    let word = word.unbounded_shl(64 - 8 * count as u32);
    let pairs = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// A start's leading `parent=` and `link=1`, and the position after them.
#[inline(always)]
fn relations(lines: &[u8], mut at: usize) -> Option<(Parent, bool, usize)> {
    let mut parent = Parent::Inferred;
    if lines[at..].starts_with(b" parent=none") {
        (parent, at) = (Parent::None, at + 12);
    } else if lines[at..].starts_with(b" parent=") {
        let (number, end) = digits(lines, at + 8)?;
        (parent, at) = (Parent::Local(number), end);
    }
    let (link, at) = link(lines, at);
    Some((parent, link, at))
}

#[inline(always)]
fn link(lines: &[u8], at: usize) -> (bool, usize) {
    let link = lines[at..].starts_with(b" link=1");
    (link, at + if link { 7 } else { 0 })
}

/// The [`plain_attributes`] at `at`, and the position of the line feed.
#[inline(always)]
fn attributes_to_line_end(lines: &[u8], at: usize) -> Option<(&[u8], usize)> {
    let attrs = plain_attributes(&lines[at..])?;
    let end = at + attrs.len();
    Some((attrs, end + usize::from(lines[end] == b'\r')))
}

/// The attributes up to the line end, if they are quantities and plain ASCII labels whose keys
/// mean nothing to the parser.
#[inline(always)]
fn plain_attributes(text: &[u8]) -> Option<&[u8]> {
    let mut rest = text;
    loop {
        let attribute = match rest {
            [b'\n', ..] | [b'\r', b'\n', ..] => return Some(&text[..text.len() - rest.len()]),
            [b' ', first, ..] if begins_key(*first) => &rest[1..],
            _ => return None,
        };
        let (key, value) = attribute.split_at(attribute.iter().position(|&b| !is_key_byte(b))?);
        if matches!(key, b"parent" | b"link" | b"backdated" | b"self") {
            return None;
        }
        rest = match value {
            [b'=', b'"', label @ ..] => &label[closing_quote(label)? + 1..],
            [b'=', b'-', number @ ..] | [b'=', number @ ..] => &number[digits(number, 0)?.1..],
            _ => return None,
        };
    }
}

/// Where a label ends, if only printable ASCII without escapes comes before.
#[inline(always)]
fn closing_quote(label: &[u8]) -> Option<usize> {
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let mut at = 0;
    loop {
        let word = u64::from_le_bytes(*label.get(at..)?.first_chunk()?);
        let stops =
            (word | below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (ONES << 7);
        if stops != 0 {
            at += stops.trailing_zeros() as usize / 8;
            return (label[at] == b'"').then_some(at);
        }
        at += 8;
    }
}
