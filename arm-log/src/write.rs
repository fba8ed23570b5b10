//! Turns records into lines.

use std::io::Write;

use crate::record::VERSION;
use crate::room::Room;
use crate::{Body, Parent, Record, Text};

/// More than a line takes, but for its strings and attributes.
const FIXED_BYTES: usize = 192;

/// Appends `record` as one line, with its line end.
pub fn write_record(record: &Record<'_>, out: &mut Vec<u8>) {
    out.room(FIXED_BYTES + text_bytes(&record.body)).extend_from_slice(kind(&record.body));
    push_number(record.pid, out);
    push_number(record.thread, out);
    push_number(record.time_ns, out);
    push_fields(&record.body, out);
    out.push(b'\n');
}

fn text_bytes(body: &Body<'_>) -> usize {
    match *body {
        Body::Process { host: name, program: note, .. }
        | Body::Init { name, user: note, .. }
        | Body::GetId { name, detail: note, .. } => name.escaped().len() + note.escaped().len(),
        Body::Start { attrs, .. } | Body::Update { attrs, .. } | Body::Stop { attrs, .. } => {
            attrs.text().len()
        }
        Body::Totals(totals) => totals.text().len(),
        Body::Discard { .. } | Body::Lost { .. } | Body::End { .. } | Body::Exit => 0,
    }
}

fn kind(body: &Body<'_>) -> &'static [u8] {
    match body {
        Body::Process { .. } => b"process",
        Body::Init { .. } => b"init",
        Body::GetId { .. } => b"getid",
        Body::Start { .. } => b"start",
        Body::Update { .. } => b"update",
        Body::Stop { .. } => b"stop",
        Body::Discard { .. } => b"discard",
        Body::Lost { .. } => b"lost",
        Body::Totals(_) => b"totals",
        Body::End { .. } => b"end",
        Body::Exit => b"exit",
    }
}

// Writing to a `Vec` cannot fail, so the results of `write!` are dropped.
fn push_fields(body: &Body<'_>, out: &mut Vec<u8>) {
    match *body {
        Body::Process { run, unix_ns, host, program, thinned } => {
            let _ = write!(out, " {VERSION} {run} {unix_ns}");
            push_text(host, out);
            push_text(program, out);
            push_flag(thinned, b" thinned=1", out);
        }
        Body::Init { application, name, user } => {
            push_number(application, out);
            push_text(name, out);
            push_text(user, out);
        }
        Body::GetId { class, application, name, detail } => {
            push_number(class, out);
            push_number(application, out);
            push_text(name, out);
            push_text(detail, out);
        }
        Body::Start { number, class, parent, link, backdated, attrs } => {
            push_number(number, out);
            push_number(class, out);
            push_parent(parent, out);
            push_flag(link, b" link=1", out);
            push_flag(backdated, b" backdated=yes", out);
            out.extend_from_slice(attrs.text());
        }
        Body::Update { number, link, attrs } => {
            push_number(number, out);
            push_flag(link, b" link=1", out);
            out.extend_from_slice(attrs.text());
        }
        Body::Stop { number, status, self_ns, attrs } => {
            push_number(number, out);
            push_number(status as u8, out);
            if let Some(self_ns) = self_ns {
                let _ = write!(out, " self={self_ns}ns");
            }
            out.extend_from_slice(attrs.text());
        }
        Body::Discard { number } => push_number(number, out),
        Body::Lost { count } => push_number(count, out),
        Body::Totals(totals) => out.extend_from_slice(totals.text()),
        Body::End { application } => push_number(application, out),
        Body::Exit => {}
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

pub(crate) fn push_number(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.push(b' ');
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn push_text(text: Text<'_>, out: &mut Vec<u8>) {
    out.extend_from_slice(b" \"");
    out.extend_from_slice(text.escaped());
    out.push(b'"');
}

fn push_flag(set: bool, flag: &[u8], out: &mut Vec<u8>) {
    if set {
        out.extend_from_slice(flag);
    }
}
