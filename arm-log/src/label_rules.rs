//! What a `process` line says about its run's labels: an attribute `RULE="key"` for each.

use crate::packed::{self, Word};
use crate::{Attrs, Text, Value};

/// Totals leave this label out, so only the trees that were kept have it.
pub const KEPT_ONLY: &[u8] = b"kept_only";

/// This label's values mean the same in any case.
pub const CASELESS: &[u8] = b"caseless";

/// The attributes of a `process` record. The first release's readers heed only the last of
/// `kept_only`.
pub fn pack(kept_only: &[&[u8]], caseless: &[&[u8]]) -> Vec<Word> {
    let mut words = Vec::new();
    for (rule, keys) in [(KEPT_ONLY, kept_only), (CASELESS, caseless)] {
        keys.iter().for_each(|key| packed::push(rule, packed::Value::Label(key), &mut words));
    }
    words
}

/// The keys that `rule` holds for, by the attributes of a `process` record.
pub fn keys<'a>(attrs: Attrs<'a>, rule: &'a [u8]) -> impl Iterator<Item = Text<'a>> {
    attrs.filter_map(move |attr| match attr {
        (name, Value::Label(key)) if name == rule => Some(key),
        _ => None,
    })
}

/// Compares letter by letter, as file servers do: `ς` is `Σ`, but `ß` is not `SS`.
pub fn are_same_in_any_case(a: &str, b: &str) -> bool {
    in_one_case(a).eq(in_one_case(b))
}

/// The letters of `text`, such that those which differ only in case are equal.
pub fn in_one_case(text: &str) -> impl Iterator<Item = char> {
    fn single(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
        letters.next().filter(|_| letters.len() == 0)
    }
    let fold = |letter: char| {
        let upper = single(letter.to_uppercase()).unwrap_or(letter);
        single(upper.to_lowercase()).unwrap_or(upper)
    };
    text.chars().map(fold)
}
