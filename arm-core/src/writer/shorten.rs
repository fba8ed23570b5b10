//! Makes a line fit one write to a pipe. The lines of other processes could split a longer one.

use arm_log::attrs::{push_escaped_label, push_quantity};
use arm_log::parse::parse_line;
use arm_log::totals::Totals;
use arm_log::write::write_record;
use arm_log::{Attrs, Body, Text, Value, text};

use crate::shared::trouble::{Trouble, warn_once};

/// The same in every process, so that a class stays one row.
const NAME_BYTES: usize = 1500;

const CUT_KEY: &[u8] = b"arm.cut";

/// Room for ` arm.cut=COUNT`.
const CUT_BYTES: usize = 32;

/// `line` in at most `room` bytes, if cutting its strings can do that.
#[cold]
pub(super) fn shorten(line: &[u8], room: usize) -> Option<Vec<u8>> {
    let mut record = parse_line(line).ok()??;
    let cut_attrs = |attrs: Attrs<'_>, transactions: u64| {
        let fields = line.len() - attrs.text().len();
        let mut kept = attributes_within(attrs, room.checked_sub(fields + CUT_BYTES)?);
        push_quantity(CUT_KEY, transactions as i64, &mut kept);
        Some(kept)
    };
    let (first, second, mut encoded);
    match &mut record.body {
        Body::Init { name, user: note, .. } | Body::GetId { name, detail: note, .. } => {
            let complaint = format_args!("cutting a name to {NAME_BYTES} bytes, to fit the pipe");
            warn_once(Trouble::Name, complaint);
            (first, second) = (cut(*name, NAME_BYTES), cut(*note, NAME_BYTES));
            (*name, *note) = (Text::from_escaped(&first), Text::from_escaped(&second));
        }
        Body::Start { attrs, .. } | Body::Update { attrs, .. } | Body::Stop { attrs, .. } => {
            first = cut_attrs(*attrs, 1)?;
            *attrs = Attrs::from_text(&first);
        }
        Body::Totals(text) => {
            let totals = text.decode()?;
            (first, encoded) = (cut_attrs(totals.attrs, totals.tally.count)?, Vec::new());
            *text = Totals { attrs: Attrs::from_text(&first), ..totals }.encode(&mut encoded);
        }
        _ => return None,
    }
    let mut short = Vec::new();
    write_record(&record, &mut short);
    (short.len() <= room).then_some(short)
}

/// Quantities come first, and then labels from the shortest, so that the fewest are harmed.
fn attributes_within(attrs: Attrs<'_>, room: usize) -> Vec<u8> {
    let mut attrs = attrs.latest();
    attrs.retain(|attr| attr.0 != CUT_KEY);
    attrs.sort_by_key(|attr| match attr.1 {
        Value::Quantity(_) => None,
        Value::Label(label) => Some(label.escaped().len()),
    });
    let mut kept = Vec::new();
    for (key, value) in attrs {
        let before = kept.len();
        match value {
            Value::Quantity(quantity) => push_quantity(key, quantity, &mut kept),
            Value::Label(label) => {
                let left = room.saturating_sub(before + key.len() + r#" ="""#.len());
                push_escaped_label(key, Text::from_escaped(&cut(label, left)), &mut kept);
            }
        }
        if kept.len() > room {
            kept.truncate(before);
        }
    }
    kept
}

/// The beginning of `whole`, in at most `room` bytes once it is escaped.
fn cut(whole: Text<'_>, room: usize) -> Vec<u8> {
    let (bytes, mut escaped) = (whole.unescape(), Vec::new());
    let mut length = bytes.len().min(room);
    loop {
        escaped.clear();
        text::escape(&bytes[..length], &mut escaped);
        match escaped.len().saturating_sub(room) {
            0 => return escaped,
            excess => length = length.saturating_sub(excess.div_ceil(r"\xHH".len())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shortened(line: &str) -> String {
        let short = shorten(line.as_bytes(), 4000).unwrap();
        assert!(short.len() <= 4000 && parse_line(&short).is_ok());
        String::from_utf8(short).unwrap()
    }

    #[test]
    fn a_long_label_gives_way_to_the_other_attributes() {
        for piece in ["x", "é", r"\x01", r#"\""#] {
            let long = piece.repeat(9000);
            let short =
                shortened(&format!("start 7 7 5 2 1 parent=1 a=\"{long}\" user=\"ann\" n=3\n"));
            let kept = format!("start 7 7 5 2 1 parent=1 n=3 user=\"ann\" a=\"{}", &long[..3000]);
            assert!(short.starts_with(&kept) && short.ends_with("\" arm.cut=1\n"), "{short}");
        }
    }

    #[test]
    fn totals_count_each_transaction_as_cut() {
        let fields = "totals 7 7 9 1 8 1 2 0 0 6 6 3 3 3:2";
        let short = shortened(&format!("{fields} a=\"{}\"\n", "x".repeat(9000)));
        assert!(short.starts_with(fields) && short.ends_with(" arm.cut=2\n"), "{short}");
    }

    #[test]
    fn a_long_detail_leaves_the_name_whole() {
        let line = |length| format!("getid 7 7 5 1 1 \"read\" \"{}\"\n", "x".repeat(length));
        assert_eq!(shortened(&line(9000)), line(NAME_BYTES));
    }
}
