//! Writes attributes a word at a time, where their keys and labels need no other spelling.

use arm_log::packed::{Attr, Attrs, QUANTITY, Word};
use arm_log::room::Room;
use arm_log::write::Spell;

use super::decimal::put_number;
use super::line_buffer::LineBuffer;

/// Room for ` key="label"`, with a key of two words and the longest label that is written here.
const TEXT_BYTES: usize = 128;
const LABEL_WORDS: usize = 11;

/// The keys that are remembered.
const KEYS: usize = 64;

/// A key of at most two words, and its length.
type Key = ([u64; 2], u32);

pub(super) struct Speller {
    /// Keys that the log spells as they were given. No key has the length 0.
    plain_keys: [Key; KEYS],
}

impl Default for Speller {
    fn default() -> Self {
        Self { plain_keys: [Key::default(); _] }
    }
}

impl Speller {
    /// Appends exactly what [`Spell::spell`] does.
    #[inline(never)]
    pub(super) fn spell(&mut self, mut attrs: Attrs<'_>, out: &mut LineBuffer) {
        while let (words, Some(attr)) = (attrs.0, attrs.take_first()) {
            if out
                .put(
                    #[inline(always)]
                    |text| self.put_plain(attr, text),
                )
                .is_none()
            {
                self.spell_any(&words[..words.len() - attrs.0.len()], out);
            }
        }
    }

    #[inline(always)]
    fn put_plain(&self, attr: Attr<'_>, text: &mut [u8; TEXT_BYTES]) -> Option<usize> {
        let key = short_key(attr).filter(|&key| self.plain_keys[place(key)] == key)?;
        let at = 2 + key.1 as usize % 32; // Bounded, so that no store needs a check.
        text[0] = b' ';
        text[1..17].copy_from_slice(key.0.map(u64::to_le_bytes).as_flattened());
        text[at - 1..=at].copy_from_slice(b"=\"");
        if attr.value_bytes == QUANTITY {
            let quantity = i64::from_le_bytes(*attr.value.first()?);
            return Some(put_number(text, at, quantity.try_into().ok()?));
        }
        let label = text[at + 1..].first_chunk_mut::<{ 8 * LABEL_WORDS + 1 }>()?;
        let mut plain = 0;
        for (room, &word) in label.as_chunks_mut().0.iter_mut().zip(attr.value) {
            *room = word;
            plain += plain_bytes(word);
        }
        *label.get_mut(plain).filter(|_| plain == attr.value_bytes as usize)? = b'"';
        Some(at + plain + 2)
    }

    #[cold]
    fn spell_any(&mut self, attr: &[Word], out: &mut LineBuffer) {
        let (begin, mut alone) = (out.len(), Attrs(attr));
        out.write(|text| alone.spell(text.room(alone.most_bytes())));
        let spelled = out.as_bytes()[begin + 1..].split(|&byte| byte == b'=').next();
        let plain = alone.take_first().filter(|attr| spelled == Some(attr.unpack().0));
        if let Some(key) = plain.and_then(short_key) {
            self.plain_keys[place(key)] = key;
        }
    }
}

#[inline(always)]
fn short_key(attr: Attr<'_>) -> Option<Key> {
    let words = match *attr.key {
        [first] => [first, [0; 8]],
        [first, second] => [first, second],
        _ => return None,
    };
    Some((words.map(u64::from_le_bytes), attr.key_bytes))
}

#[inline(always)]
fn place(([first, second], _): Key) -> usize {
    ((first ^ second).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - KEYS.ilog2())) as usize
}

/// How many bytes come before the first that is not printable ASCII, or is `"` or `\`.
#[inline(always)]
fn plain_bytes(word: Word) -> usize {
    let (word, each) = (u64::from_le_bytes(word), |byte: u8| u64::from_le_bytes([byte; 8]));
    let equals = |byte| (word ^ each(byte)).wrapping_sub(each(1));
    let outside = word.wrapping_sub(each(b' ')) | word.wrapping_add(each(1)) | word;
    // A borrow or a carry marks only bytes after one that is rightly marked.
    ((outside | equals(b'"') | equals(b'\\')) & each(0x80)).trailing_zeros() as usize / 8
}

#[cfg(test)]
mod tests {
    use arm_log::packed::{self, Value};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Mostly plain, so that one odd byte meets each position.
    fn text() -> impl Strategy<Value = Vec<u8>> {
        let byte = prop_oneof![12 => b'a'..=b'c', 1 => any::<u8>(), 1 => prop::sample::select(b"\0\"\\ ~\x7f")];
        prop_oneof![9 => prop::collection::vec(byte, 0..26), 1 => (80..100).prop_map(|length| vec![b'a'; length as usize]), 1 => Just(b"pid".to_vec())]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn known_keys_give_the_text_of_new_ones(
            attrs in prop::collection::vec((text(), text(), any::<i64>(), 0..64), 0..20),
        ) {
            let (mut words, mut expected) = (Vec::new(), Vec::new());
            for (key, label, quantity, shift) in attrs.iter().chain(&attrs) {
                packed::push(key, Value::Label(label), &mut words);
                packed::push(key, Value::Quantity(quantity >> shift), &mut words);
            }
            let mut ours = LineBuffer::default();
            Attrs(&words).spell(&mut expected);
            Speller::default().spell(Attrs(&words), &mut ours);
            prop_assert_eq!(ours.as_bytes().escape_ascii().to_string(), expected.escape_ascii().to_string());
        }
    }
}
