//! The pieces that lines are made of: words, numbers, strings and attributes.

use super::{Fault, ParseError};
use crate::text::first_byte;
use crate::{Attrs, Text};

/// The part of a line that is still to be read.
pub(crate) struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self(text)
    }

    pub(crate) fn take_rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a [u8] {
        let end = self.0.iter().position(|&byte| !keep(byte)).unwrap_or(self.0.len());
        let taken;
        (taken, self.0) = self.0.split_at(end);
        taken
    }

    /// The next run of bytes between blanks; empty at the end of the line.
    pub(crate) fn word(&mut self) -> &'a [u8] {
        self.take_while(is_blank);
        self.take_while(|byte| !is_blank(byte))
    }

    /// The next word as `convert` reads it. `wanted` tells the user what it accepts.
    pub(crate) fn field<T>(
        &mut self,
        field: &'static str,
        wanted: &'static str,
        convert: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<T, ParseError> {
        match self.word() {
            [] => Err(ParseError::new(Fault::Missing(field), b"")),
            word => {
                convert(word).ok_or_else(|| ParseError::new(Fault::Bad { field, wanted }, word))
            }
        }
    }

    pub(crate) fn number<T: TryFrom<u64>>(&mut self, field: &'static str) -> Result<T, ParseError> {
        let wanted = match size_of::<T>() {
            4 => "a whole number below 2^32",
            _ => "a whole number below 2^64",
        };
        self.field(field, wanted, |word| decimal(word)?.try_into().ok())
    }

    pub(crate) fn string(&mut self, field: &'static str) -> Result<Text<'a>, ParseError> {
        self.take_while(is_blank);
        let bad = |wanted, found| Err(ParseError::new(Fault::Bad { field, wanted }, found));
        let quoted = match self.0 {
            [] => return Err(ParseError::new(Fault::Missing(field), b"")),
            [b'"', quoted @ ..] => quoted,
            other => return bad("a string in double quotes", other),
        };
        let mut end = 0;
        loop {
            match quoted.get(end) {
                Some(b'"') => break,
                Some(b'\\') => match first_byte(&quoted[end..]) {
                    Some((_, length)) => end += length,
                    None => return bad(r#"a string that escapes only \", \\ and \xHH"#, self.0),
                },
                Some(..b' ') => return bad(r"a string with control bytes written \xHH", self.0),
                Some(_) => end += 1,
                None => return bad("a string with a closing quote", self.0),
            }
        }
        let (escaped, rest) = (&quoted[..end], &quoted[end + 1..]);
        if !escaped.is_ascii() && str::from_utf8(escaped).is_err() {
            return bad("UTF-8", escaped);
        }
        if rest.first().is_some_and(|&byte| !is_blank(byte)) {
            return bad("a string with a space after its closing quote", self.0);
        }
        self.0 = rest;
        Ok(Text::from_escaped(escaped))
    }

    /// Checks the rest of the line as attributes, and shows `reserved` each key and value as
    /// written. Those that it takes are cut from the front of the result, which is where a writer
    /// puts them; [`Attrs`] skips any later ones.
    pub(crate) fn attributes(
        &mut self,
        mut reserved: impl FnMut(&'a [u8], &'a [u8]) -> Result<bool, ParseError>,
    ) -> Result<Attrs<'a>, ParseError> {
        let mut kept = self.0;
        while !self.0.is_empty() {
            let at_front = kept.len() == self.0.len();
            self.take_while(is_blank);
            let attribute = self.0;
            let key = self.take_while(is_key_byte);
            let (Some(&first), [b'=', rest @ ..]) = (key.first(), self.0) else {
                return Err(bad_attribute(attribute));
            };
            if !begins_key(first) {
                return Err(bad_attribute(attribute));
            }
            self.0 = rest;
            if rest.starts_with(b"\"") {
                self.string("label")?;
            } else {
                self.take_while(|byte| byte > b' ');
            }
            if self.0.first().is_some_and(|&byte| !is_blank(byte)) {
                return Err(bad_attribute(attribute));
            }
            if reserved(key, &rest[..rest.len() - self.0.len()])? && at_front {
                kept = self.0;
            }
        }
        Ok(Attrs::from_text(kept))
    }
}

#[cold]
fn bad_attribute(found: &[u8]) -> ParseError {
    let wanted = "key=value, with a key of letters, digits, `_` and `.`";
    ParseError::new(Fault::Bad { field: "attribute", wanted }, found)
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

#[inline]
fn begins_key(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

#[inline]
fn is_key_byte(byte: u8) -> bool {
    static KEY_BYTES: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.';
            byte += 1;
        }
        table
    };
    KEY_BYTES[usize::from(byte)]
}

/// The number that `word` spells in digits alone.
#[inline]
pub(crate) fn decimal(word: &[u8]) -> Option<u64> {
    if word.is_empty() {
        return None;
    }
    word.iter().try_fold(0u64, |number, &byte| {
        let digit = byte.is_ascii_digit().then(|| u64::from(byte - b'0'))?;
        number.checked_mul(10)?.checked_add(digit)
    })
}
