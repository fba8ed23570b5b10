//! The attributes on a chunk's lines, with small ids for their keys and their sets of labels.
//!
//! A process repeats the same few keys, and the same labels on line after line. So a key is found
//! by its bytes as one number, and the latest labels are compared before anything is parsed.

use arm_log::attrs::is_plain_key;
use memchr::memchr;

use super::Span;
use super::digits::{ONES, digits};

/// A chunk's first keys get an id, and a bit each. Lines with others take the general parser.
pub(crate) const KEYS: usize = 64;

/// Keys by their ids.
pub(crate) type KeySet = u64;

/// An index into [`Attributes::label_sets`]. 0 stands for no labels.
pub(crate) type LabelSetId = u32;

/// A key, with one kind of value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    pub(crate) name: Span,
    pub(crate) is_label: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum LabelSet {
    Empty,
    /// Labels that stand side by side on a line.
    Written(Span),
    /// The first set, overridden by the second.
    Joined(LabelSetId, LabelSetId),
}

/// What one line has. Its quantities are the last of [`Attributes::unowned`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LineAttributes {
    pub(super) keys: KeySet,
    pub(super) labels: LabelSetId,
}

/// ` key=` in up to 16 bytes.
#[derive(Clone, Copy, Debug, Default)]
struct KnownKey {
    spelling: u128,
    id: u8,
}

#[derive(Debug)]
pub(crate) struct Attributes {
    pub(crate) keys: Vec<Key>,
    pub(crate) label_sets: Vec<LabelSet>,
    /// Those of whole transactions, each with its key's id.
    pub(crate) quantities: Vec<(u8, i64)>,
    /// The quantities of the transactions that are open, from the outermost to the latest line.
    pub(super) unowned: Vec<(u8, i64)>,
    known_keys: [KnownKey; 32],
    label_keys: KeySet,
    /// The labels that the next transaction most likely begins with.
    usual: Option<(Span, LineAttributes)>,
}

impl Default for Attributes {
    fn default() -> Self {
        let (keys, quantities, unowned, known_keys) = Default::default();
        let label_sets = vec![LabelSet::Empty];
        Self { keys, label_sets, quantities, unowned, known_keys, label_keys: 0, usual: None }
    }
}

impl Attributes {
    pub(super) fn clear(&mut self) {
        self.keys.clear();
        self.label_sets.truncate(1);
        self.quantities.clear();
        self.unowned.clear();
        (self.known_keys, self.label_keys, self.usual) = Default::default();
    }

    /// Reads from `begin` to the line's end, if each key comes once and has a quantity or a label.
    /// Also gives their text, and the position of the next line.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        text: &[u8],
        begin: usize,
        sets_usual: bool,
    ) -> Option<(LineAttributes, Span, usize)> {
        let (mut line, mut at) = (LineAttributes::default(), begin);
        loop {
            match *text[at..].first_chunk()? {
                [b' ', _] => {}
                [b'\n', _] => return Some((line, Span::new(begin, at), at + 1)),
                [b'\r', b'\n'] => return Some((line, Span::new(begin, at), at + 2)),
                _ => return None,
            }
            let (key, value_at) = self.key(text, at)?;
            let mut keys = 1 << key;
            if self.label_keys & keys == 0 {
                let is_negative = text[value_at] == b'-';
                let (size, end) = digits(text, value_at + usize::from(is_negative))?;
                let size = i64::try_from(size).ok()?;
                self.unowned.push((key, if is_negative { -size } else { size }));
                at = end;
            } else {
                let labels;
                (labels, at) = self.labels(text, at, sets_usual && line.labels == 0)?;
                (keys, line.labels) = (labels.keys, self.join(line.labels, labels.labels));
            }
            if line.keys & keys != 0 {
                return None;
            }
            line.keys |= keys;
        }
    }

    #[inline(always)]
    pub(super) fn label_keys(&self) -> KeySet {
        self.label_keys
    }

    /// `outer`, overridden by `inner`.
    #[inline(always)]
    pub(super) fn join(&mut self, outer: LabelSetId, inner: LabelSetId) -> LabelSetId {
        if outer == 0 || inner == 0 {
            outer | inner
        } else {
            self.add(LabelSet::Joined(outer, inner))
        }
    }

    fn add(&mut self, set: LabelSet) -> LabelSetId {
        self.label_sets.push(set);
        self.label_sets.len() as LabelSetId - 1
    }

    /// One or more labels from `begin` on, and the position after them.
    #[inline(always)]
    fn labels(
        &mut self,
        text: &[u8],
        begin: usize,
        sets_usual: bool,
    ) -> Option<(LineAttributes, usize)> {
        if let Some((usual, labels)) = self.usual
            && text[begin..].starts_with(usual.of(text))
        {
            return Some((labels, begin + usual.range().len()));
        }
        let (keys, end) = self.new_labels(text, begin)?;
        let written = Span::new(begin, end);
        let labels = LineAttributes { keys, labels: self.add(LabelSet::Written(written)) };
        if sets_usual {
            self.usual = Some((written, labels));
        }
        Some((labels, end))
    }

    fn new_labels(&mut self, text: &[u8], mut at: usize) -> Option<(KeySet, usize)> {
        let mut keys = 0;
        while text[at] == b' ' {
            let (key, value_at) = self.key(text, at)?;
            if self.label_keys >> key & 1 == 0 {
                break;
            }
            (text[value_at] == b'"').then_some(())?;
            (keys, at) = (keys | 1 << key, after_label(text, value_at + 1)?);
        }
        Some((keys, at))
    }

    /// The id of the key after the space at `at`, and the position of its value.
    #[inline(always)]
    fn key(&mut self, text: &[u8], at: usize) -> Option<(u8, usize)> {
        let bytes = u128::from_le_bytes(*text[at..].first_chunk()?);
        let (low, high) = (bytes as u64, (bytes >> 64) as u64);
        // The bits up to the first `=`, or all.
        let up_to_equals = |word: u64| equal(word, b'=') ^ equal(word, b'=').wrapping_sub(1);
        let (low, high, length) = match equal(low, b'=') {
            0 => (low, high & up_to_equals(high), 9 + equal(high, b'=').trailing_zeros() / 8),
            found => (low & up_to_equals(low), 0, 1 + found.trailing_zeros() / 8),
        };
        let spelling = u128::from(high) << 64 | u128::from(low);
        let place = ((low ^ high).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize;
        // Two places each, so that two keys that are both in use hardly ever drive each other out.
        for known in [&self.known_keys[place], &self.known_keys[place ^ 1]] {
            if known.spelling == spelling {
                return Some((known.id, at + length as usize));
            }
        }
        let (id, value_at) = self.find_key(text, at + 1)?;
        if value_at - at <= 16 {
            self.known_keys[place ^ 1] = self.known_keys[place];
            self.known_keys[place] = KnownKey { spelling, id };
        }
        Some((id, value_at))
    }

    #[cold]
    fn find_key(&mut self, text: &[u8], begin: usize) -> Option<(u8, usize)> {
        let end = begin + text[begin..].iter().position(|&byte| byte == b'=' || byte <= b' ')?;
        let (name, is_label) = (Span::new(begin, end), text[end + 1] == b'"');
        (text[end] == b'=').then_some(())?;
        let known = self.keys.iter().position(|key| key.name.of(text) == name.of(text));
        let id = known.unwrap_or(self.keys.len());
        if known.is_none() {
            let is_ordinary = is_plain_key(name.of(text)) && name.of(text) != arm_log::trace::KEY;
            (id < KEYS && is_ordinary).then_some(())?;
            self.keys.push(Key { name, is_label });
            self.label_keys |= KeySet::from(is_label) << id;
        }
        Some((id as u8, end + 1))
    }
}

/// The top bit of the first byte that is below `limit`, and perhaps of some after it.
#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & ONES << 7
}

#[inline(always)]
fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// The position after the closing quote of the label whose text begins at `begin`.
#[inline(always)]
pub(super) fn after_label(text: &[u8], begin: usize) -> Option<usize> {
    let mut at = begin;
    loop {
        let word = u64::from_le_bytes(*text[at..].first_chunk()?);
        let stops = word & ONES << 7 | below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if stops != 0 {
            at += stops.trailing_zeros() as usize / 8;
            return if text[at] == b'"' { Some(at + 1) } else { after_rare_label(text, begin) };
        }
        at += 8;
    }
}

/// The same for a label with escapes, or with more than ASCII.
fn after_rare_label(text: &[u8], begin: usize) -> Option<usize> {
    let line = &text[begin - 1..begin + memchr(b'\n', &text[begin..])?];
    Some(begin + arm_log::parse::leading_string(line)?.escaped().len() + 1)
}
