//! Turns records into lines.

use std::io::Write;

use crate::attrs::{push_label, push_quantity};
use crate::limits::DEFAULT_INTERVAL_NS;
use crate::record::{Fields, Line, VERSION};
use crate::room::Room;
use crate::totals::TotalsText;
use crate::{Attrs, Parent, Text, duration, packed, text};

/// More than a line takes, but for its strings and attributes.
const FIXED_BYTES: usize = 256;

/// A string, the attributes or the totals of a record, in either of their forms.
pub trait Spell: Copy {
    /// At least the bytes that [`spell`](Self::spell) appends.
    fn most_bytes(self) -> usize;

    /// Appends it as it stands in the log. A string has no quotes.
    fn spell(self, out: &mut Vec<u8>);
}

macro_rules! already_spelled {
    ($($type:ident.$bytes:ident),*) => {$(
        impl Spell for $type<'_> {
            fn most_bytes(self) -> usize {
                self.$bytes().len()
            }

            fn spell(self, out: &mut Vec<u8>) {
                out.extend_from_slice(self.$bytes());
            }
        }
    )*};
}

already_spelled!(Text.escaped, Attrs.text, TotalsText.text);

/// The longest spelling of one byte.
pub(crate) const ESCAPE_BYTES: usize = r"\xHH".len();

impl Spell for &[u8] {
    fn most_bytes(self) -> usize {
        ESCAPE_BYTES * self.len()
    }

    fn spell(self, out: &mut Vec<u8>) {
        text::escape(self, out);
    }
}

impl Spell for packed::Attrs<'_> {
    #[inline]
    fn most_bytes(self) -> usize {
        self.0.as_flattened().most_bytes()
    }

    #[inline]
    fn spell(self, out: &mut Vec<u8>) {
        for (key, value) in self {
            match value {
                packed::Value::Quantity(quantity) => push_quantity(key, quantity, out),
                packed::Value::Label(label) => push_label(key, label, out),
            }
        }
    }
}

/// Appends `record` as one line, with its line end.
pub fn write_record(record: &Line<Fields<impl Spell, impl Spell, impl Spell>>, out: &mut Vec<u8>) {
    out.room(FIXED_BYTES).extend_from_slice(kind(&record.body));
    push_number(record.pid, out);
    push_number(record.thread, out);
    push_number(record.time_ns, out);
    write_fields(&record.body, out);
}

fn kind<S, A, T>(body: &Fields<S, A, T>) -> &'static [u8] {
    match body {
        Fields::Process { .. } => b"process",
        Fields::Init { .. } => b"init",
        Fields::GetId { .. } => b"getid",
        Fields::Blind { .. } => b"blind",
        Fields::Start { .. } => b"start",
        Fields::Update { .. } => b"update",
        Fields::Stop { .. } => b"stop",
        Fields::Discard { .. } => b"discard",
        Fields::Lost { .. } => b"lost",
        Fields::Paused { .. } => b"paused",
        Fields::Totals(_) => b"totals",
        Fields::End { .. } => b"end",
        Fields::Exit => b"exit",
        Fields::State { .. } => b"state",
        Fields::Watch { .. } => b"watch",
    }
}

/// Appends all of a line that follows its time.
// Writing to a `Vec` cannot fail, so the results of `write!` are dropped.
fn write_fields(body: &Fields<impl Spell, impl Spell, impl Spell>, out: &mut Vec<u8>) {
    match *body {
        Fields::Process { run, unix_ns, host, program, interval_ns, attrs } => {
            let _ = write!(out, " {VERSION} {run} {unix_ns}");
            push_text(host, out);
            push_text(program, out);
            if let Some(interval_ns) = interval_ns {
                out.extend_from_slice(b" thinned=1");
                if interval_ns != DEFAULT_INTERVAL_NS {
                    let _ = write!(out, " interval={}", duration::exact(interval_ns));
                }
            }
            push_part(attrs, out);
        }
        Fields::Init { application, name, user } => {
            push_number(application, out);
            push_text(name, out);
            push_text(user, out);
        }
        Fields::GetId { class, application, name, detail, lasting } => {
            push_number(class, out);
            push_number(application, out);
            push_text(name, out);
            push_text(detail, out);
            push_flag(lasting, b" lasting=1", out);
        }
        Fields::Blind { what } => push_text(what, out),
        Fields::Start { number, class, attrs, .. } => {
            push_number(number, out);
            push_number(class, out);
            write_structure(body, out);
            push_part(attrs, out);
        }
        Fields::Update { number, attrs, .. } => {
            push_number(number, out);
            write_structure(body, out);
            push_part(attrs, out);
        }
        Fields::Stop { number, status, attrs, .. } => {
            push_number(number, out);
            push_number(status as u8, out);
            write_structure(body, out);
            push_part(attrs, out);
        }
        Fields::Discard { number } => push_number(number, out),
        Fields::Lost { count } | Fields::Paused { count } => push_number(count, out),
        Fields::Totals(totals) => push_part(totals, out),
        Fields::End { application } => push_number(application, out),
        Fields::Exit => {}
        Fields::State { run, number, from_ns, spent_ns, kind, attrs } => {
            let _ = write!(out, " {} {run} {number} {from_ns} {spent_ns}", kind.name());
            push_part(attrs, out);
        }
        Fields::Watch { from_ns, attrs } => {
            push_number(from_ns, out);
            push_part(attrs, out);
        }
    }
    out.push(b'\n');
}

/// Whether [`write_structure`] appends anything.
#[inline(always)]
pub fn has_structure<S, A, T>(body: &Fields<S, A, T>) -> bool {
    match *body {
        Fields::Start { parent, link, backdated, .. } => {
            parent != Parent::Inferred || link || backdated
        }
        Fields::Update { link, .. } => link,
        Fields::Stop { self_ns, .. } => self_ns.is_some(),
        _ => false,
    }
}

/// Appends the reserved keys, which come between a record's fixed fields and its attributes.
#[inline(always)]
pub fn write_structure<S, A, T>(body: &Fields<S, A, T>, out: &mut Vec<u8>) {
    match *body {
        Fields::Start { parent, link, backdated, .. } => {
            if parent != Parent::Inferred {
                push_parent(parent, out.room(FIXED_BYTES));
            }
            push_flag(link, b" link=1", out);
            push_flag(backdated, b" backdated=yes", out);
        }
        Fields::Update { link, .. } => push_flag(link, b" link=1", out),
        Fields::Stop { self_ns: Some(self_ns), .. } => {
            let _ = write!(out.room(FIXED_BYTES), " self={self_ns}ns");
        }
        _ => {}
    }
}

fn push_parent(parent: Parent, out: &mut Vec<u8>) {
    match parent {
        Parent::Inferred => {}
        Parent::None => out.extend_from_slice(b" parent=none"),
        Parent::Local(number) => {
            out.extend_from_slice(b" parent=");
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
        Parent::Remote(run, number) => {
            let _ = write!(out, " parent={run}:{number}");
        }
    }
}

#[inline]
pub(crate) fn push_number(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.push(b' ');
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Leaves room for what follows it.
#[inline]
fn push_part(part: impl Spell, out: &mut Vec<u8>) {
    part.spell(out.room(part.most_bytes() + FIXED_BYTES));
}

fn push_text(text: impl Spell, out: &mut Vec<u8>) {
    out.extend_from_slice(b" \"");
    push_part(text, out);
    out.push(b'"');
}

#[inline(always)]
fn push_flag(set: bool, flag: &[u8], out: &mut Vec<u8>) {
    if set {
        out.room(flag.len()).extend_from_slice(flag);
    }
}
