//! Records as a writer holds them, before they become lines: strings are not escaped, and
//! attributes are the words in which the calling thread stored them.
//!
//! ```text
//! attribute: lengths  key…  value…
//! ```
//!
//! The lengths are the key's, and above it the label's or [`QUANTITY`]. Strings are padded with
//! zeros to whole words. A key is as the program gave it: see [`push_key`].

use crate::attrs::push_key;
use crate::limits::KEY_BYTES;
use crate::record::{Fields, Line};
use crate::room::Room;

/// Eight bytes of a string, or a little-endian number.
pub type Word = [u8; 8];

/// In an attribute's lengths, in place of a label's length.
pub const QUANTITY: u32 = u32::MAX;

/// The quantity that counts transactions whose attributes were shortened or left out.
pub const CUT_KEY: &[u8] = b"arm.cut";

/// A packed record's kind and fields.
pub type Body<'a> = Fields<&'a [u8], Attrs<'a>, &'a Totals<'a>>;

/// A packed record.
pub type Record<'a> = Line<Body<'a>>;

/// The fields of a packed `totals` record.
pub type Totals<'a> = crate::totals::TotalsFields<Attrs<'a>>;

/// An attribute's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    /// Reports add it up.
    Quantity(i64),
    /// Reports group by it, and children inherit it.
    Label(&'a [u8]),
}

/// Iterating gives them in order, repeats included, up to any that is cut short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attrs<'a>(pub &'a [Word]);

/// One attribute, in place.
#[derive(Clone, Copy, Debug)]
pub struct Attr<'a> {
    /// With its padding.
    pub key: &'a [Word],
    /// Without.
    pub key_bytes: u32,
    /// With its padding.
    pub value: &'a [Word],
    /// Without, or [`QUANTITY`].
    pub value_bytes: u32,
}

impl<'a> Attr<'a> {
    /// Its key and its value.
    #[inline(always)]
    pub fn unpack(self) -> (&'a [u8], Value<'a>) {
        (&self.key.as_flattened()[..self.key_bytes as usize], self.unpack_value())
    }

    #[inline(always)]
    fn unpack_value(self) -> Value<'a> {
        match self.value_bytes {
            QUANTITY => Value::Quantity(i64::from_le_bytes(self.value[0])),
            bytes => Value::Label(&self.value.as_flattened()[..bytes as usize]),
        }
    }

    /// The wait that it states, if its key is `wait_ns`. A label, or a negative number, is no wait.
    #[inline(always)]
    pub(crate) fn wait_ns(self) -> Option<u64> {
        let (7, &[[b'w', b'a', b'i', b't', gap, b'n', b's', _]]) = (self.key_bytes, self.key)
        else {
            return None;
        };
        // Any other byte becomes `_` in the log.
        (!gap.is_ascii_alphanumeric() && gap != b'.').then(|| match self.unpack_value() {
            Value::Quantity(ns) => ns.max(0) as u64,
            Value::Label(_) => 0,
        })
    }
}

impl<'a> Attrs<'a> {
    /// The same as `next`, with the words.
    #[inline(always)]
    pub fn take_first(&mut self) -> Option<Attr<'a>> {
        let (&lengths, rest) = self.0.split_first()?;
        let lengths = u64::from_le_bytes(lengths);
        let (key_bytes, value_bytes) = (lengths as u32, (lengths >> 32) as u32);
        let words_for = |bytes: u32| (bytes as usize + 7) >> 3;
        let (key, rest) = rest.split_at_checked(words_for(key_bytes))?;
        let (value, rest) = match value_bytes {
            QUANTITY => rest.split_at_checked(1)?,
            bytes => rest.split_at_checked(words_for(bytes))?,
        };
        self.0 = rest;
        Some(Attr { key, key_bytes, value, value_bytes })
    }

    /// The position of a quantity's value, given that of its attribute.
    #[inline(always)]
    pub(crate) fn quantity_at(self, attribute_at: usize) -> usize {
        let key_bytes = u64::from_le_bytes(self.0[attribute_at]) as u32;
        attribute_at + 1 + key_bytes.div_ceil(8) as usize
    }

    /// The last value of `wait_ns`, if there is one.
    #[inline(always)]
    pub(crate) fn wait_ns(mut self) -> Option<u64> {
        // Most have none, which shows sooner in the words than in the attributes.
        if !self.0.iter().any(|word| word.starts_with(b"wait")) {
            return None;
        }
        std::iter::from_fn(|| self.take_first()).filter_map(Attr::wait_ns).last()
    }

    /// The same without the labels of `keys`. They may be put in `room`.
    #[inline(always)]
    pub fn without(mut self, keys: &[&[u8]], room: &'a mut Vec<Word>) -> Self {
        if keys.is_empty() {
            return self;
        }
        room.clear();
        while let (words, Some(attr)) = (self.0, self.take_first()) {
            if attr.value_bytes == QUANTITY || !keys.contains(&attr.unpack().0) {
                room.room(words.len()).extend_from_slice(&words[..words.len() - self.0.len()]);
            }
        }
        Self(room)
    }
}

impl<'a> Iterator for Attrs<'a> {
    type Item = (&'a [u8], Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.take_first().map(Attr::unpack)
    }
}

/// An attribute's first word. `value_bytes` is a label's length, or [`QUANTITY`].
#[inline(always)]
pub fn lengths(key_bytes: usize, value_bytes: u32) -> u64 {
    key_bytes as u64 | u64::from(value_bytes) << 32
}

/// Appends an attribute.
#[inline]
pub fn push(key: &[u8], value: Value<'_>, out: &mut Vec<Word>) {
    let number;
    let (length, value) = match value {
        Value::Quantity(quantity) => {
            number = quantity.to_le_bytes();
            (QUANTITY, &number[..])
        }
        Value::Label(label) => (label.len() as u32, label),
    };
    let (begin, key_words) = (out.len(), key.len().div_ceil(8));
    let words = 1 + key_words + value.len().div_ceil(8);
    out.room(words).resize(begin + words, [0; 8]);
    out[begin] = lengths(key.len(), length).to_le_bytes();
    out[begin + 1..].as_flattened_mut()[..key.len()].copy_from_slice(key);
    out[begin + 1 + key_words..].as_flattened_mut()[..value.len()].copy_from_slice(value);
}

/// Works out what attributes come to in the end. It keeps its memory from one call to the next.
#[derive(Debug, Default)]
pub struct Settler {
    /// Each attribute's key as the log spells it, and where the attribute is.
    keys: Vec<u8>,
    order: Vec<(std::ops::Range<usize>, usize)>,
    settled: Vec<Word>,
}

impl Settler {
    /// Each key once, as the log spells it, with its last value, sorted by key.
    pub fn settle(&mut self, attrs: Attrs<'_>) -> Attrs<'_> {
        self.settle_in_place(attrs);
        self.settled.clear();
        for (key, at) in &self.order {
            if let Some((_, value)) = Attrs(&attrs.0[*at..]).next() {
                push(&self.keys[key.clone()], value, &mut self.settled);
            }
        }
        Attrs(&self.settled)
    }

    /// The keys that were last settled, each with the position of the attribute that counts.
    pub(crate) fn keys(&self) -> impl Iterator<Item = (&[u8], usize)> {
        self.order.iter().map(|(key, at)| (&self.keys[key.clone()], *at))
    }

    /// Only finds the [`keys`](Self::keys).
    pub(crate) fn settle_in_place(&mut self, attrs: Attrs<'_>) {
        let Self { keys, order, .. } = self;
        keys.clear();
        order.clear();
        let mut rest = attrs;
        while let (at, Some((key, _))) = (attrs.0.len() - rest.0.len(), rest.next()) {
            let begin = keys.len();
            push_key(key, keys.room(key.len().min(KEY_BYTES) + "attr.".len()));
            order.room(1).push((begin..keys.len(), at));
        }
        order
            .sort_unstable_by(|a, b| keys[a.0.clone()].cmp(&keys[b.0.clone()]).then(b.1.cmp(&a.1)));
        order.dedup_by(|a, b| keys[a.0.clone()] == keys[b.0.clone()]);
    }
}

#[cfg(test)]
mod tests {
    use super::Value::{Label, Quantity};
    use super::*;

    fn pack(attrs: &[(&str, Value<'_>)]) -> Vec<Word> {
        let mut words = Vec::new();
        attrs.iter().for_each(|(key, value)| push(key.as_bytes(), *value, &mut words));
        words
    }

    #[test]
    fn keys_that_the_log_spells_alike_are_one_key() {
        let given = [("a b", Quantity(1)), ("pid", Label(b"")), ("a_b", Label(b"12345678"))];
        let settled = pack(&[("a_b", Label(b"12345678")), ("attr.pid", Label(b""))]);
        assert_eq!(Settler::default().settle(Attrs(&pack(&given))), Attrs(&settled));
    }

    #[test]
    fn the_last_wait_counts_however_it_is_spelled() {
        let wait = |attrs: &[_]| Attrs(&pack(attrs)).wait_ns();
        assert_eq!(wait(&[("wait_ns", Quantity(5)), ("wait ns", Quantity(7))]), Some(7));
        assert_eq!(wait(&[("wait_ns", Quantity(-5))]), Some(0));
        assert_eq!(wait(&[("wait.ns", Quantity(5))]), None);
    }

    #[test]
    fn words_that_end_too_soon_give_only_whole_attributes() {
        let words = pack(&[("bytes", Quantity(1)), ("user", Label(b"a long name"))]);
        let counts: Vec<_> = (0..=words.len()).map(|end| Attrs(&words[..end]).count()).collect();
        assert_eq!(counts, [0, 0, 0, 1, 1, 1, 1, 2]);
    }
}
