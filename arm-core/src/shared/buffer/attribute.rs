//! Attributes on their way into a ring, where they are those of [`arm_log::packed`].

use std::num::NonZeroUsize;

use arm_log::limits::{KEY_BYTES, STRING_BYTES};
use arm_log::packed::{QUANTITY, lengths};

use crate::os::atomic::{AtomicU64, Ordering::Relaxed};

/// Stores a record, word after word. Nothing counts until the ring publishes it.
pub struct Pen<'a> {
    /// They end where the room does.
    words: &'a [AtomicU64],
    at: usize,
}

impl<'a> Pen<'a> {
    /// It may fill `words` from `at` on.
    #[inline(always)]
    pub(crate) fn new(words: &'a [AtomicU64], at: usize) -> Self {
        Self { words, at }
    }

    #[inline(always)]
    pub(crate) fn position(&self) -> usize {
        self.at
    }

    #[inline(always)]
    pub(crate) fn put(&mut self, word: u64) -> Option<()> {
        self.words.get(self.at)?.store(word, Relaxed);
        self.at += 1;
        Some(())
    }

    #[inline(always)]
    fn put_text(&mut self, mut text: &[u8]) -> Option<()> {
        while let Some((word, rest)) = text.split_first_chunk() {
            self.put(u64::from_le_bytes(*word))?;
            text = rest;
        }
        if text.is_empty() { Some(()) } else { self.put(word_of(text)) }
    }
}

/// The most words that an attribute with a [`Short`] key and value takes.
pub(crate) const SHORT_WORDS: usize = 5;

/// Room for such an attribute.
pub type ShortRoom = [AtomicU64; SHORT_WORDS];

/// A short key that has been stored, and waits for its value.
pub struct ShortKey<'a> {
    room: &'a ShortRoom,
    length: usize,
    value_at: usize,
}

impl<'a> ShortKey<'a> {
    /// Begins an attribute.
    #[inline(always)]
    pub fn put(room: &'a ShortRoom, key: Short) -> Self {
        Self { room, length: key.length.get(), value_at: 1 + key.store(&room[1..]) }
    }

    /// Ends it, and gives its words.
    #[inline(always)]
    pub fn quantity(self, value: i64) -> usize {
        self.room[0].store(lengths(self.length, QUANTITY), Relaxed);
        self.room[self.value_at].store(value as u64, Relaxed);
        self.value_at + 1
    }

    /// Likewise.
    #[inline(always)]
    pub fn label(self, value: Short) -> usize {
        self.room[0].store(lengths(self.length, value.length.get() as u32), Relaxed);
        self.value_at + value.store(&self.room[self.value_at..])
    }
}

/// A key and its value.
#[derive(Clone, Copy, Debug)]
pub enum Attribute<'a> {
    /// Reports add it up.
    Quantity(&'a [u8], i64),
    /// Reports group by it, and children inherit it.
    Label(&'a [u8], &'a [u8]),
}

impl<'a> Attribute<'a> {
    /// Its size once it is within the limits, and whether that shortens it.
    #[inline]
    pub(super) fn measure(&self) -> (usize, bool) {
        let (key, value) = match *self {
            Self::Quantity(key, _) => (key.len(), 8),
            Self::Label(key, value) => (key.len(), value.len()),
        };
        let words = 1 + key.min(KEY_BYTES).div_ceil(8) + value.min(STRING_BYTES).div_ceil(8);
        (words, key > KEY_BYTES || value > STRING_BYTES)
    }

    pub(super) fn within_limits(self) -> Self {
        let cut = |text: &'a [u8], most: usize| &text[..text.len().min(most)];
        match self {
            Self::Quantity(key, value) => Self::Quantity(cut(key, KEY_BYTES), value),
            Self::Label(key, value) => Self::Label(cut(key, KEY_BYTES), cut(value, STRING_BYTES)),
        }
    }

    /// `None` if it does not fit, or is past a limit.
    #[inline(always)]
    pub fn put(self, pen: &mut Pen<'_>) -> Option<()> {
        match self {
            Self::Quantity(key, value) if key.len() <= KEY_BYTES => {
                pen.put(lengths(key.len(), QUANTITY))?;
                pen.put_text(key)?;
                pen.put(value as u64)
            }
            Self::Label(key, value) if key.len() <= KEY_BYTES && value.len() <= STRING_BYTES => {
                pen.put(lengths(key.len(), value.len() as u32))?;
                pen.put_text(key)?;
                pen.put_text(value)
            }
            _ => None,
        }
    }
}

/// Stores each of them. `None` if one does not fit, or is past a limit.
#[inline(always)]
pub(crate) fn put_all(attributes: &[Attribute<'_>], pen: &mut Pen<'_>) -> Option<()> {
    for attribute in attributes {
        attribute.put(pen)?;
    }
    Some(())
}

/// A string of 1 to 16 bytes, as the words that it is stored in. It takes no loop to store.
#[derive(Clone, Copy, Debug)]
pub struct Short {
    words: [u64; 2],
    length: NonZeroUsize,
}

impl Short {
    /// Where the length of `text` is a constant, this is a load or two.
    #[inline(always)]
    pub fn new(text: &[u8]) -> Option<Self> {
        let words = match text.len() {
            1..=8 => [word_of(text), 0],
            9..=16 => [word_of(&text[..8]), word_of(&text[8..])],
            _ => return None,
        };
        Some(Self { words, length: NonZeroUsize::new(text.len())? })
    }

    /// Gives the number of words.
    #[inline(always)]
    fn store(self, room: &[AtomicU64]) -> usize {
        room[0].store(self.words[0], Relaxed);
        if self.length.get() <= 8 {
            return 1;
        }
        room[1].store(self.words[1], Relaxed);
        2
    }
}

/// One to eight bytes as a little-endian word. Loads that overlap need no loop.
#[inline(always)]
fn word_of(text: &[u8]) -> u64 {
    if let Some(&word) = text.first_chunk() {
        return u64::from_le_bytes(word);
    }
    if let (Some(&low), Some(&high)) = (text.first_chunk(), text.last_chunk()) {
        let (low, high) = (u32::from_le_bytes(low), u32::from_le_bytes(high));
        return u64::from(low) | u64::from(high) << (8 * (text.len() - 4));
    }
    if let (Some(&low), Some(&high)) = (text.first_chunk(), text.last_chunk()) {
        let (low, high) = (u16::from_le_bytes(low), u16::from_le_bytes(high));
        return u64::from(low) | u64::from(high) << (8 * (text.len() - 2));
    }
    text.first().map_or(0, |&byte| byte.into())
}
