//! Makes a line fit a limit: the format's own, or that of one write to a pipe.

use crate::packed::{self, Attrs, Body, CUT_KEY, Record, Settler, Totals, Value, Word};
use crate::room::{Room, copy_of};
use crate::write::{ESCAPE_BYTES, Spell, write_record};

/// The same in every process, so that a class stays one row.
pub const NAME_BYTES: usize = 1500;

/// Appends `record` in at most `room` bytes, as far as cutting its strings can do that.
#[cold]
pub fn write_shortened(record: &Record<'_>, room: usize, out: &mut Vec<u8>) {
    let (mut short, mut kept) = (*record, Vec::new());
    let mut totals;
    let mut cut_attrs = |attrs, transactions: u64, bare: Body<'_>| {
        let mut count = Vec::new();
        packed::push(CUT_KEY, Value::Quantity(transactions as i64), &mut count);
        let mut line = Vec::new();
        write_record(&Record { body: bare, ..*record }, &mut line);
        let taken = line.len() + spelled_bytes(Attrs(&count));
        kept = attributes_within(attrs, room.saturating_sub(taken));
        kept.room(count.len()).extend(count);
    };
    let mut bare = record.body;
    if let Some(attrs) = bare.attrs_mut().map(std::mem::take) {
        cut_attrs(attrs, 1, bare);
        short.body.attrs_mut().into_iter().for_each(|attrs| *attrs = Attrs(&kept));
    } else if let Body::Totals(whole) = record.body {
        let (path, mut tally) = (copy_of(&whole.path), crate::Tally::default());
        tally.merge(&whole.tally);
        totals = Totals { path, tally, attrs: Attrs::default(), ..*whole };
        cut_attrs(whole.attrs, whole.tally.count, Body::Totals(&totals));
        totals.attrs = Attrs(&kept);
        short.body = Body::Totals(&totals);
    } else if let Body::Init { name, user: note, .. } | Body::GetId { name, detail: note, .. } =
        &mut short.body
    {
        (*name, *note) = (cut(name, NAME_BYTES), cut(note, NAME_BYTES));
    }
    write_record(&short, out);
}

fn spelled_bytes(part: impl Spell) -> usize {
    let mut text = Vec::new();
    part.spell(text.room(part.most_bytes()));
    text.len()
}

/// Quantities come first, and then labels from the shortest, so that the fewest are harmed.
fn attributes_within(attrs: Attrs<'_>, mut room: usize) -> Vec<Word> {
    let (mut settler, mut sorted, mut kept) = (Settler::default(), Vec::new(), Vec::new());
    settler.settle(attrs).filter(|attr| attr.0 != CUT_KEY).for_each(|it| sorted.room(1).push(it));
    sorted.sort_unstable_by_key(|&(key, value)| match value {
        Value::Quantity(_) => (None, key),
        Value::Label(label) => (Some(label.len()), key),
    });
    for (key, mut value) in sorted {
        if let Value::Label(label) = &mut value {
            *label = cut(label, room.saturating_sub(key.len() + r#" ="""#.len()));
        }
        let before = kept.len();
        packed::push(key, value, &mut kept);
        match room.checked_sub(spelled_bytes(Attrs(&kept[before..]))) {
            Some(left) => room = left,
            None => kept.truncate(before),
        }
    }
    kept
}

/// The beginning of `whole`, in at most `room` bytes once it is escaped.
fn cut(whole: &[u8], room: usize) -> &[u8] {
    let mut part = &whole[..whole.len().min(room)];
    while let excess @ 1.. = spelled_bytes(part).saturating_sub(room) {
        part = &part[..part.len().saturating_sub(excess.div_ceil(ESCAPE_BYTES))];
    }
    part
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::totals::Place;
    use crate::{Parent, Status, Tally, parse_line};

    fn shortened(body: Body<'_>) -> String {
        let mut short = Vec::new();
        write_shortened(&Record { pid: 7, thread: 7, time_ns: 5, body }, 4000, &mut short);
        assert!(short.len() <= 4000 && parse_line(&short).is_ok());
        String::from_utf8(short).unwrap()
    }

    fn attributes(long: &str) -> Vec<Word> {
        let mut words = Vec::new();
        packed::push(b"a", Value::Label(long.as_bytes()), &mut words);
        packed::push(b"user", Value::Label(b"ann"), &mut words);
        packed::push(b"n", Value::Quantity(3), &mut words);
        words
    }

    #[test]
    fn a_long_label_gives_way_to_the_other_attributes() {
        for (piece, spelled) in [("x", "x"), ("é", "é"), ("\x01", r"\x01"), ("\"", r#"\""#)] {
            let (attrs, parent) = (Attrs(&attributes(&piece.repeat(9000))), Parent::Local(1));
            let (link, backdated) = (false, false);
            let short =
                shortened(Body::Start { number: 2, class: 1, parent, link, backdated, attrs });
            let kept =
                format!("start 7 7 5 2 1 parent=1 n=3 user=\"ann\" a=\"{}", spelled.repeat(900));
            assert!(short.starts_with(&kept) && short.ends_with("\" arm.cut=1\n"), "{short}");
        }
    }

    #[test]
    fn totals_count_each_transaction_as_cut() {
        let (attrs, mut tally) = (Attrs(&attributes(&"x".repeat(9000))), Tally::default());
        (0..2).for_each(|_| tally.record(3, 3, Status::Good));
        let (path, place) = (vec![1], Place::Root);
        let totals = Totals { first_start_ns: 1, last_stop_ns: 8, path, tally, place, attrs };
        let short = shortened(Body::Totals(&totals));
        assert!(short.starts_with("totals 7 7 5 1 8 1 2 0 0 6 6 3 3 3:2 n=3"), "{short}");
        assert!(short.ends_with(" arm.cut=2\n"), "{short}");
    }

    #[test]
    fn a_long_detail_leaves_the_name_whole() {
        let (name, detail) = (&b"read"[..], &[b'x'; 9000][..]);
        let line = format!("getid 7 7 5 1 1 \"read\" \"{}\"\n", "x".repeat(NAME_BYTES));
        let body = Body::GetId { class: 1, application: 1, name, detail, lasting: false };
        assert_eq!(shortened(body), line);
    }
}
