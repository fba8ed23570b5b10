//! The fast path for the lines that make up nearly all of a log, as writers spell them.
//!
//! Whatever it gives, [`parse_line`](arm_log::parse_line) gives too. It declines everything else.

use arm_log::parse::run_id;
use arm_log::totals::contradiction;
use arm_log::{Fields, Parent, Status, Tally, histogram};

use super::attributes::{Attributes, LineAttributes, after_label};
use super::digits::{digits, spaced};
use super::{Span, SpanRecord};

/// Holds any line's fields with room to spare, so that reading them needs no look at the length.
type LineStart = [u8; 96];

/// A line about a transaction.
pub(super) struct QuickLine {
    pub(super) record: SpanRecord,
    pub(super) attributes: LineAttributes,
    /// The position of the next line.
    pub(super) end: usize,
}

/// The figures on a `totals` line whose path begins at a root.
#[derive(Debug)]
pub(crate) struct RootTotals {
    pub(crate) time_ns: u64,
    pub(crate) first_start_ns: u64,
    pub(crate) last_stop_ns: u64,
    pub(crate) path: Vec<u32>,
    pub(crate) tally: Tally,
}

#[derive(Clone, Debug)]
pub(super) struct QuickParser {
    /// The latest `PID THREAD `, which the next line most often repeats.
    ids_text: u128,
    ids_mask: u128,
    ids_length: u8,
    pid: u32,
    thread: u32,
    /// The latest `process` line from its host on, which a server's processes all share.
    process: Option<(Span, SpanRecord)>,
}

impl Default for QuickParser {
    fn default() -> Self {
        // No text matches under an empty mask.
        Self { ids_text: 1, ids_mask: 0, ids_length: 0, pid: 0, thread: 0, process: None }
    }
}

impl QuickParser {
    /// The `start` line at `begin`.
    #[inline(always)]
    pub(super) fn start(
        &mut self,
        text: &[u8],
        begin: usize,
        attributes: &mut Attributes,
    ) -> Option<QuickLine> {
        let (time_ns, number, class, at) = self.fields(text, begin, "start ".len())?;
        let (mut parent, mut link, mut backdated, mut at) = (Parent::Inferred, false, false, at);
        if text[at] == b' ' {
            if take(text, &mut at, b" parent=none") {
                parent = Parent::None;
            } else if take(text, &mut at, b" parent=") {
                let (number, end) = digits(text, at)?;
                (parent, at) = (Parent::Local(number), end);
            }
            link = take(text, &mut at, b" link=1");
            backdated = take(text, &mut at, b" backdated=yes");
        }
        let (attributes, attrs, end) = attributes.read(text, at, true)?;
        let class = class.try_into().ok()?;
        let body = Fields::Start { number, class, parent, link, backdated, attrs };
        Some(QuickLine { record: self.record(time_ns, body), attributes, end })
    }

    /// The `stop` line at `begin`.
    #[inline(always)]
    pub(super) fn stop(
        &mut self,
        text: &[u8],
        begin: usize,
        attributes: &mut Attributes,
    ) -> Option<QuickLine> {
        let (time_ns, number, status, mut at) = self.fields(text, begin, "stop ".len())?;
        let mut self_ns = None;
        if take(text, &mut at, b" self=") {
            let (ns, end) = digits(text, at)?;
            (self_ns, at) = (Some(ns), end);
            take(text, &mut at, b"ns").then_some(())?;
        }
        let (attributes, attrs, end) = attributes.read(text, at, false)?;
        let body = Fields::Stop { number, status: Status::from_code(status)?, self_ns, attrs };
        Some(QuickLine { record: self.record(time_ns, body), attributes, end })
    }

    /// The `update` line at `begin`.
    #[inline(always)]
    pub(super) fn update(
        &mut self,
        text: &[u8],
        begin: usize,
        attributes: &mut Attributes,
    ) -> Option<QuickLine> {
        let window = text[begin..].first_chunk()?;
        let (time_ns, at) = self.time(window, "update ".len())?;
        let (number, at) = digits(window, at).filter(|&(number, _)| number > 0)?;
        let mut at = begin + at;
        let link = take(text, &mut at, b" link=1");
        let (attributes, attrs, end) = attributes.read(text, at, true)?;
        let body = Fields::Update { number, link, attrs };
        Some(QuickLine { record: self.record(time_ns, body), attributes, end })
    }

    /// The `totals` line at `begin`, unless it names a place.
    pub(super) fn totals(
        &mut self,
        text: &[u8],
        begin: usize,
        attributes: &mut Attributes,
    ) -> Option<(QuickLine, RootTotals)> {
        let (time_ns, at) = self.time(text[begin..].first_chunk()?, "totals ".len())?;
        let fields_at = begin + at - 1;
        let mut at = fields_at;
        let mut after = |separator: u8| {
            (text[at] == separator).then_some(())?;
            let (number, end) = digits(text, at + 1)?;
            at = end;
            Some(number)
        };
        let (first_start_ns, last_stop_ns) = (after(b' ')?, after(b' ')?);
        let mut path = vec![after(b' ')?.try_into().ok()?];
        while let Some(class) = after(b';') {
            path.push(class.try_into().ok()?);
        }
        let mut tally = Tally::default();
        let Tally { count, failed, aborted, total_ns, self_ns, min_ns, max_ns, .. } = &mut tally;
        for figure in [count, failed, aborted, total_ns, self_ns, min_ns, max_ns] {
            *figure = after(b' ')?;
        }
        let (mut step, mut bucket, mut counted) = (Some(after(b' ')?), 0u64, 0u64);
        while let Some(distance) = step {
            let count = after(b':')?;
            bucket = bucket.checked_add(distance).filter(|&it| it < histogram::BUCKETS.into())?;
            counted = counted.checked_add(count)?;
            tally.histogram.add(bucket as u16, count);
            step = after(b',');
        }
        contradiction(&tally, counted).is_none().then_some(())?;
        let (attributes, attrs, end) = attributes.read(text, at, true)?;
        let record = self.record(time_ns, Fields::Totals(Span::new(fields_at, attrs.range().end)));
        let totals = RootTotals { time_ns, first_start_ns, last_stop_ns, path, tally };
        Some((QuickLine { record, attributes, end }, totals))
    }

    /// The `process` or `getid` line at `begin`, and the position of the next line.
    pub(super) fn definition(&mut self, text: &[u8], begin: usize) -> Option<(SpanRecord, usize)> {
        if text[begin..].starts_with(b"getid ") {
            let (time_ns, class, application, mut at) = self.fields(text, begin, "getid ".len())?;
            let (name, detail) = (string(text, &mut at)?, string(text, &mut at)?);
            let (class, application) = (class.try_into().ok()?, application.try_into().ok()?);
            let lasting = take(text, &mut at, b" lasting=1");
            let body = Fields::GetId { class, application, name, detail, lasting };
            return take(text, &mut at, b"\n").then(|| (self.record(time_ns, body), at));
        }
        let (ending, SpanRecord { mut body, .. }) = self.process?;
        let Fields::Process { run, unix_ns, .. } = &mut body else { return None };
        let window = text[begin..].first_chunk().filter(|it| it.starts_with(b"process "))?;
        let (time_ns, at) = self.time(window, "process ".len())?;
        let [b'1', b' ', hex @ .., b' '] = window.get(at..at + 19)? else { return None };
        let ending_at;
        (*run, (*unix_ns, ending_at)) = (run_id(hex)?, spaced(text, begin + at + 19)?);
        let is_same = text[ending_at..].starts_with(ending.of(text));
        is_same.then(|| (self.record(time_ns, body), ending_at + ending.range().len()))
    }

    /// Takes a record that the general parser has read, and the position of the next line.
    pub(super) fn learn(&mut self, record: SpanRecord, end: usize) {
        if let Fields::Process { host, .. } = record.body
            && !host.range().is_empty()
        {
            self.process = Some((Span::new(host.range().start - 1, end), record));
        }
    }

    #[inline(always)]
    fn record(&self, time_ns: u64, body: Fields<Span, Span, Span>) -> SpanRecord {
        SpanRecord { pid: self.pid, thread: self.thread, time_ns, body }
    }

    /// The time, the transaction's number, its class id or status, and the position after that.
    #[inline(always)]
    fn fields(&mut self, text: &[u8], begin: usize, kind: usize) -> Option<(u64, u64, u64, usize)> {
        let window: &LineStart = text[begin..].first_chunk()?;
        let (time_ns, at) = self.time(window, kind)?;
        let (number, at) = spaced(window, at).filter(|&(number, _)| number > 0)?;
        let (last, at) = match *window.get(at..at + 2)? {
            [digit @ b'0'..=b'9', b'\n' | b' '] => (u64::from(digit - b'0'), at + 1),
            _ => digits(window, at)?,
        };
        Some((time_ns, number, last, begin + at))
    }

    /// Notes the pid and thread at `at`. Gives the time, and the position of the next field.
    #[inline(always)]
    fn time(&mut self, window: &LineStart, at: usize) -> Option<(u64, usize)> {
        let ids = u128::from_le_bytes(*window[at..].first_chunk()?);
        if ids & self.ids_mask != self.ids_text {
            self.read_ids(window, at, ids)?;
        }
        spaced(window, at + usize::from(self.ids_length & 31))
    }

    #[inline(always)]
    fn read_ids(&mut self, window: &LineStart, begin: usize, text: u128) -> Option<()> {
        let (pid, at) = spaced(window, begin)?;
        let (thread, at) = spaced(window, at)?;
        let (pid, thread) = (pid.try_into().ok()?, thread.try_into().ok()?);
        let length = at - begin;
        self.ids_mask = u128::MAX >> (128usize.checked_sub(8 * length)?);
        (self.ids_text, self.ids_length) = (text & self.ids_mask, length as u8);
        (self.pid, self.thread) = (pid, thread);
        Some(())
    }
}

/// Passes over `word` if it stands at `at`.
#[inline(always)]
fn take<const N: usize>(text: &[u8], at: &mut usize, word: &[u8; N]) -> bool {
    let is_there = text[*at..].first_chunk() == Some(word);
    *at += if is_there { N } else { 0 };
    is_there
}

/// The text of the string after the space at `at`.
fn string(text: &[u8], at: &mut usize) -> Option<Span> {
    let begin = take(text, at, b" \"").then_some(*at)?;
    *at = after_label(text, begin)?;
    Some(Span::new(begin, *at - 1))
}
