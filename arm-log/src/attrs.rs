//! Attributes: the quantities and labels that follow a record's fields.

use crate::limits::KEY_BYTES;
use crate::parse::decimal;
use crate::text::{self, Text};

/// An attribute's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// Reports add it up.
    Quantity(i64),
    /// Reports group by it, and children inherit it.
    Label(Text<'a>),
}

/// Attributes as they stand in the log: ` key=value`, each with its leading space.
///
/// Iterating gives them in order, repeats included, and skips reserved keys and values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attrs<'a>(&'a [u8]);

impl<'a> Attrs<'a> {
    /// Wraps bytes that came from [`push_quantity`] and [`push_label`] or that the parser checked.
    pub const fn from_text(text: &'a [u8]) -> Self {
        Self(text)
    }

    /// The bytes as they stand in the log.
    pub fn text(self) -> &'a [u8] {
        self.0
    }
}

impl<'a> Attrs<'a> {
    /// Each key once, with its last value, sorted by key.
    pub fn latest(self) -> Vec<(&'a [u8], Value<'a>)> {
        let mut attrs: Vec<_> = self.collect();
        attrs.reverse();
        attrs.sort_by_key(|attr| attr.0);
        attrs.dedup_by_key(|attr| attr.0);
        attrs
    }
}

impl<'a> Iterator for Attrs<'a> {
    type Item = (&'a [u8], Value<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let equals = self.0.iter().position(|&byte| byte == b'=')?;
            let key = self.0[..equals].trim_ascii_start();
            let rest = &self.0[equals + 1..];
            let (value, length) = match rest {
                [b'"', quoted @ ..] => {
                    let end = closing_quote(quoted)?;
                    let label = Text::from_escaped(&quoted[..end]);
                    (Some(Value::Label(label)), end + 2)
                }
                _ => {
                    let end = rest.iter().position(|&byte| byte <= b' ');
                    let word = &rest[..end.unwrap_or(rest.len())];
                    (quantity(word).map(Value::Quantity), word.len())
                }
            };
            self.0 = &rest[length..];
            match value {
                Some(value) if !is_reserved(key) => return Some((key, value)),
                _ => {}
            }
        }
    }
}

#[inline]
fn closing_quote(quoted: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        match quoted.get(at)? {
            b'"' => return Some(at),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

#[inline]
fn quantity(word: &[u8]) -> Option<i64> {
    match word {
        [b'-', digits @ ..] => 0i64.checked_sub_unsigned(decimal(digits)?),
        digits => decimal(digits)?.try_into().ok(),
    }
}

/// Whether `key` carries the log's own structure.
#[inline]
fn is_reserved(key: &[u8]) -> bool {
    matches!(key, b"parent" | b"link" | b"backdated" | b"self" | b"within")
}

/// Whether `key` stands in reports as it does in the log.
pub fn is_plain_key(key: &[u8]) -> bool {
    let mut name = Vec::new();
    push_key(key, &mut name);
    name == key
}

/// Whether `key` would be mistaken for one of a report's own columns.
fn is_column(key: &[u8]) -> bool {
    matches!(
        key,
        b"aborted"
            | b"application"
            | b"bytes_per_second"
            | b"count"
            | b"day"
            | b"duration_ns"
            | b"failed"
            | b"host"
            | b"id"
            | b"max_ns"
            | b"mean_ns"
            | b"min_ns"
            | b"open_ns"
            | b"p50_ns"
            | b"p90_ns"
            | b"p999_ns"
            | b"p99_ns"
            | b"parent_id"
            | b"parent_run"
            | b"path"
            | b"per_second"
            | b"pid"
            | b"run"
            | b"self_ns"
            | b"start_unix_ns"
            | b"status"
            | b"thread"
            | b"total_ns"
            | b"transaction"
            | b"unfinished"
    )
}

/// What each byte becomes, after a key's first.
const IN_A_KEY: [u8; 256] = {
    let (mut table, mut byte) = ([b'_'; 256], 0u8);
    while byte.is_ascii() {
        if byte.is_ascii_alphanumeric() || byte == b'.' {
            table[byte as usize] = byte;
        }
        byte += 1;
    }
    table
};

/// Appends a user's key in the form that logs and reports use: bytes outside
/// `[A-Za-z_][A-Za-z0-9_.]*` become `_`, and a name that is taken gains the prefix `attr.`.
pub fn push_key(key: &[u8], out: &mut Vec<u8>) {
    let begin = out.len();
    out.extend(key[..key.len().min(KEY_BYTES)].iter().map(|&byte| IN_A_KEY[usize::from(byte)]));
    match &mut out[begin..] {
        [] => out.push(b'_'),
        [first @ (b'0'..=b'9' | b'.'), ..] => *first = b'_',
        key if is_reserved(key) || is_column(key) => drop(out.splice(begin..begin, *b"attr.")),
        _ => {}
    }
}

/// Appends ` key=value`.
pub fn push_quantity(key: &[u8], value: i64, out: &mut Vec<u8>) {
    out.push(b' ');
    push_key(key, out);
    out.push(b'=');
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends ` key="value"`.
pub fn push_label(key: &[u8], value: &[u8], out: &mut Vec<u8>) {
    out.push(b' ');
    push_key(key, out);
    out.extend_from_slice(b"=\"");
    text::escape(value, out);
    out.push(b'"');
}

/// Appends ` key="value"` for a label that came from a log.
pub fn push_escaped_label(key: &[u8], value: Text<'_>, out: &mut Vec<u8>) {
    for part in [b" ", key, b"=\"", value.escaped(), b"\""] {
        out.extend_from_slice(part);
    }
}

/// Bounds the attribute text of an open transaction, whose heartbeat may set the same keys for
/// weeks. The text may double between two passes, so their cost is linear in what is appended.
#[derive(Clone, Copy, Debug)]
pub struct Tidier {
    due_past_bytes: u32,
}

impl Tidier {
    const SLACK_BYTES: u32 = 4096;

    /// For a transaction that has just started.
    pub const NEW: Self = Self { due_past_bytes: Self::SLACK_BYTES };

    /// `text` with only the last value of each key, if it has grown enough for that to be due.
    #[inline]
    pub fn tidied(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        (text.len() > self.due_past_bytes as usize).then(|| {
            let kept = without_overridden(text);
            let due_past_bytes = Self::SLACK_BYTES as usize + 2 * kept.len();
            self.due_past_bytes = due_past_bytes.try_into().unwrap_or(u32::MAX);
            kept
        })
    }
}

fn without_overridden(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    for (key, value) in Attrs::from_text(text).latest() {
        match value {
            Value::Quantity(quantity) => push_quantity(key, quantity, &mut kept),
            Value::Label(label) => push_escaped_label(key, label, &mut kept),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text after setting each key to its position, and the number of passes over it.
    fn after_updates(keys: impl Iterator<Item = String>) -> (Vec<u8>, usize) {
        let (mut text, mut tidier, mut passes) = (b" user=\"ann\"".to_vec(), Tidier::NEW, 0);
        for (value, key) in (0..).zip(keys) {
            push_quantity(key.as_bytes(), value, &mut text);
            if let Some(tidied) = tidier.tidied(&text) {
                (text, passes) = (tidied, passes + 1);
            }
        }
        (text, passes)
    }

    #[test]
    fn a_heartbeat_stays_short_and_keeps_its_last_values() {
        let (text, _) = after_updates(std::iter::repeat_n("bytes".into(), 10_000));
        assert!(text.len() < 5000, "{}", text.len());
        let values = Attrs::from_text(&text).latest().into_iter().map(|attr| attr.1);
        assert!(values.eq([Value::Quantity(9999), Value::Label(Text::from_escaped(b"ann"))]));
    }

    #[test]
    fn text_that_cannot_shrink_is_passed_over_ever_more_rarely() {
        let (text, passes) = after_updates((0..10_000).map(|at| format!("key{at}")));
        assert_eq!((Attrs::from_text(&text).count(), passes), (10_001, 5));
    }
}
