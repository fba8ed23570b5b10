//! Keeps users' text harmless wherever it is shown.

use std::borrow::Cow;

use arm_log::text::{escape_hex, is_control};

/// For a terminal: on one line, with nothing that moves the cursor or reorders what follows.
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| {
        is_control(c) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    })
}

/// For a CSV cell: what a spreadsheet would run as a formula gains a leading `'`.
pub fn spreadsheet_safe(text: &str) -> Cow<'_, str> {
    let text = spell_out(text, |c| c.is_control() && !matches!(c, '\t' | '\n' | '\r'));
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}").into() } else { text }
}

/// For a shell: as one word.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=,@+".contains(c);
    match word.chars().all(is_plain) && !word.is_empty() {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

fn spell_out(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_unsafe) {
        return text.into();
    }
    let mut spelled = Vec::new();
    for (at, character) in text.char_indices() {
        let bytes = &text.as_bytes()[at..at + character.len_utf8()];
        match is_unsafe(character) {
            true => escape_hex(bytes, &mut spelled),
            false => spelled.extend_from_slice(bytes),
        }
    }
    String::from_utf8(spelled).unwrap_or_default().into()
}
