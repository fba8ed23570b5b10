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
