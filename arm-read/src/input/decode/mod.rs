//! From a chunk of lines to its records and its whole trees. It needs nothing but that chunk, so
//! many are decoded side by side.

mod attributes;
mod digits;
mod quick;
mod trees;

use std::ops::Range;

use arm_log::limits::LINE_BYTES;
use arm_log::totals::TotalsText;
use arm_log::{Attrs, Fields, Line, Record, Text, parse_line};
use memchr::memchr2;

use super::text::Lines;
use super::torn;
pub(crate) use attributes::{Attributes, KEYS, KeySet, LabelSet, LabelSetId};
use quick::QuickParser;
pub(crate) use quick::RootTotals;
use trees::TreeFinder;
pub(crate) use trees::{Member, OwnedAttributes, TreeGroup};

/// A part of a chunk's text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(u32, u32);

impl Span {
    #[inline(always)]
    fn new(begin: usize, end: usize) -> Self {
        Self(begin as u32, end as u32)
    }

    /// Where `part` lies in `text`.
    fn within(text: &[u8], part: &[u8]) -> Self {
        let begin = if part.is_empty() { 0 } else { part.as_ptr().addr() - text.as_ptr().addr() };
        Self::new(begin, begin + part.len())
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }

    #[inline(always)]
    pub(crate) fn of(self, text: &[u8]) -> &[u8] {
        &text[self.range()]
    }
}

/// A record that does not borrow from its chunk.
pub(super) type SpanRecord = Line<Fields<Span, Span, Span>>;

/// What stands in a chunk from the previous step's end to this one's.
#[derive(Clone, Copy, Debug)]
pub(super) enum Content {
    /// A whole line.
    Record(SpanRecord),
    /// One for each byte.
    EmptyLines,
    /// The part of a line that was written before a crash, with the next write right after it.
    Torn,
    TooLong,
    /// A line that is no record that we know, or that lacks its line end.
    Doubtful,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) content: Content,
    pub(super) end: u32,
}

/// Some lines of a log, decoded.
#[derive(Debug, Default)]
pub(super) struct Chunk {
    pub(super) lines: Lines,
    pub(super) steps: Vec<Step>,
    pub(super) attributes: Attributes,
    trees: TreeFinder,
}

impl Chunk {
    /// Works out all else from [`Self::lines`].
    pub(super) fn decode(&mut self) {
        let Self { lines, steps, attributes, trees } = self;
        steps.clear();
        attributes.clear();
        trees.clear();
        let (text, length) = (lines.padded_text(), lines.text().len());
        let (mut quick, mut at) = (QuickParser::default(), 0);
        while at < length {
            let step = steps.len() as u32;
            // Each kind has its own copy, in which its record stays in registers.
            macro_rules! take {
                ($line:expr, $pair:expr) => {{
                    $pair;
                    at = $line.end;
                    steps.push(Step { content: Content::Record($line.record), end: at as u32 });
                    continue;
                }};
            }
            let fits = |line: &quick::QuickLine| line.end - at <= LINE_BYTES;
            match &text[at..] {
                [b's', b't', b'a', b'r', b't', b' ', ..] => {
                    if let Some(line) = quick.start(text, at, attributes).filter(fits) {
                        take!(line, trees.line(&line, step, attributes));
                    }
                }
                [b's', b't', b'o', b'p', b' ', ..] => {
                    if let Some(line) = quick.stop(text, at, attributes).filter(fits) {
                        take!(line, trees.line(&line, step, attributes));
                    }
                }
                [b'u', b'p', b'd', b'a', b't', b'e', b' ', ..] => {
                    if let Some(line) = quick.update(text, at, attributes).filter(fits) {
                        take!(line, trees.line(&line, step, attributes));
                    }
                }
                [b't', b'o', b't', b'a', b'l', b's', b' ', ..] => {
                    let totals = quick.totals(text, at, attributes);
                    if let Some((line, totals)) = totals.filter(|it| fits(&it.0)) {
                        take!(line, trees.totals((&line, totals), step, attributes));
                    }
                }
                _ => {}
            }
            trees.give_up(attributes);
            let step = match quick.definition(text, at).filter(|line| line.1 - at <= LINE_BYTES) {
                Some((record, end)) => Step { content: Content::Record(record), end: end as u32 },
                None => any_line(&text[..length], at, &mut quick),
            };
            at = step.end as usize;
            steps.push(step);
        }
        trees.give_up(attributes);
    }

    /// The text of the steps in `range`.
    pub(super) fn text_of(&self, range: Range<usize>) -> &[u8] {
        let begin_of =
            |step: usize| step.checked_sub(1).map_or(0, |it| self.steps[it].end as usize);
        &self.lines.text()[begin_of(range.start)..begin_of(range.end)]
    }

    #[inline(always)]
    pub(super) fn record(&self, record: SpanRecord) -> Record<'_> {
        let text = self.lines.text();
        record.map(
            |span| Text::from_escaped(span.of(text)),
            |span| Attrs::from_text(span.of(text)),
            |span| TotalsText::from_text(span.of(text)),
        )
    }

    pub(super) fn groups(&self) -> &[TreeGroup] {
        &self.trees.groups
    }

    pub(super) fn mark_taken(&mut self, group: usize) {
        self.trees.groups[group].was_taken = true;
    }

    #[inline]
    pub(super) fn members(&self, group: &TreeGroup) -> &[Member] {
        &self.trees.members[group.members.start as usize..group.members.end as usize]
    }

    #[inline]
    pub(super) fn totals(&self, group: &TreeGroup) -> &[(RootTotals, OwnedAttributes)] {
        &self.trees.totals[group.totals.start as usize..group.totals.end as usize]
    }
}

/// The step at `begin`, by the general parser.
#[inline(never)]
fn any_line(text: &[u8], begin: usize, quick: &mut QuickParser) -> Step {
    let rest = &text[begin..];
    let step = |content, length: usize| Step { content, end: (begin + length) as u32 };
    if rest[0] == b'\n' {
        return step(Content::EmptyLines, super::text::leading(b'\n', rest));
    }
    let line = &rest[..memchr2(b'\n', 0, rest).unwrap_or(rest.len())];
    let (length, is_whole) = (rest.len().min(line.len() + 1), rest.get(line.len()) == Some(&b'\n'));
    if line.strip_suffix(b"\r").unwrap_or(line).len() > LINE_BYTES {
        return step(Content::TooLong, length);
    }
    match parse_line(line) {
        Ok(Some(record)) if is_whole => {
            let record = record.map(
                |string| Span::within(text, string.escaped()),
                |attrs| Span::within(text, attrs.text()),
                |totals| Span::within(text, totals.text()),
            );
            quick.learn(record, begin + length);
            step(Content::Record(record), length)
        }
        Ok(None) | Err(_) if let Some((torn, _)) = torn::appended_process(line) => {
            step(Content::Torn, torn)
        }
        _ => step(Content::Doubtful, length),
    }
}

/// Shows `check` each line of `text` that the decoder takes for a record, with that record.
pub fn for_each_record(text: &[u8], mut check: impl FnMut(&[u8], Record<'_>)) {
    let mut chunk = Chunk::default();
    chunk.lines.resize(text.len()).copy_from_slice(text);
    chunk.decode();
    for (at, step) in chunk.steps.iter().enumerate() {
        if let Content::Record(record) = step.content {
            check(chunk.text_of(at..at + 1), chunk.record(record));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines in each group.
    fn groups(log: &str) -> Vec<usize> {
        let mut chunk = Chunk::default();
        chunk.lines.resize(log.len()).copy_from_slice(log.as_bytes());
        chunk.decode();
        chunk.groups().iter().map(|group| group.steps.len()).collect()
    }

    #[test]
    fn definitions_with_any_byte_changed_are_read_as_the_general_parser_reads_them() {
        let first = "process 7 7 5 1 00000000000000aa 99 \"fs1\" \"smbd\" thinned=1 interval=5s\n";
        let lines = [&first.replace("7 7 5", "18 19 20"), "getid 7 7 6 12 1 \"zoë\" \"\"\n"];
        for (line, byte) in lines.iter().flat_map(|line| b" 0f+\"\\\n\xff".map(|it| (line, it))) {
            for at in 0..line.len() {
                let mut log = [first, line].concat().into_bytes();
                log[first.len() + at] = byte;
                for_each_record(&log, |line, record| {
                    assert_eq!(parse_line(line), Ok(Some(record)))
                });
            }
        }
    }

    #[test]
    fn labelled_back_dated_and_thinned_lines_are_paired_as_they_are_decoded() {
        let log = r#"start 7 7 10 1 1 parent=none backdated=yes user="zoë \"z\"" wait_ns=5
start 7 8 11 2 2 parent=1 a_key_of_more_than_16_bytes=-1
update 7 8 12 2 share="s"
stop 7 8 13 2 0 bytes=4096
stop 7 7 14 1 2 self=1ns error="denied"
start 7 7 15 3 1
start 7 7 16 4 2
stop 7 7 17 4 0
stop 7 7 18 3 0
totals 7 0 30 20 29 1;2 4 1 0 500 500 100 200 100:3,64:1 bytes=16384 user="zoë"
"#;
        assert_eq!(groups(log), [9, 1]);
        assert_eq!(groups(&log.replace('\n', "\r\n")), [9, 1]);
    }
}
