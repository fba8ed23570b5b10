//! Turns lines into records, without allocating.

mod cursor;
mod error;

pub(crate) use cursor::{Cursor, decimal};
pub use error::{Excerpt, Fault, ParseError};

use crate::limits::{DEFAULT_INTERVAL_NS, INTERVALS_NS};
use crate::record::VERSION;
use crate::state::StateKind;
use crate::totals::TotalsText;
use crate::{Body, Parent, Record, RunId, Status, Text, duration};

/// The record on one line. `None` for a blank line, and for a record of an unknown kind.
///
/// A byte order mark, leading NULs, and blanks or a line end around the record are ignored.
pub fn parse_line(line: &[u8]) -> Result<Option<Record<'_>>, ParseError> {
    let line = trim(line);
    if line.is_empty() {
        return Ok(None);
    }
    let mut cursor = Cursor::new(line);
    let kind = cursor.word();
    let fields: for<'a> fn(&mut Cursor<'a>) -> Result<Body<'a>, ParseError> = match kind {
        b"start" => start,
        b"stop" => stop,
        b"update" => update,
        b"process" => process,
        b"init" => init,
        b"getid" => getid,
        b"blind" => |cursor| Ok(Body::Blind { what: cursor.string("blind spot")? }),
        b"totals" => totals,
        b"discard" => |cursor| Ok(Body::Discard { number: transaction_number(cursor)? }),
        b"paused" => |cursor| Ok(Body::Paused { count: cursor.number("count")? }),
        b"lost" => |cursor| Ok(Body::Lost { count: cursor.number("count")? }),
        b"end" => |cursor| Ok(Body::End { application: cursor.number("application id")? }),
        b"exit" => |_| Ok(Body::Exit),
        b"state" => state,
        b"watch" => watch,
        _ if is_kind(kind) && head(&mut cursor).is_ok() => return Ok(None),
        _ => return Err(ParseError::new(Fault::NoRecord, line)),
    };
    let (pid, thread, time_ns) = head(&mut cursor)?;
    let body = fields(&mut cursor)?;
    // Any kind may gain keys.
    cursor.attributes(|_, _| Ok(false))?;
    Ok(Some(Record { pid, thread, time_ns, body }))
}

/// The string in double quotes that `text` begins with, if it is a good one.
pub fn leading_string(text: &[u8]) -> Option<Text<'_>> {
    Cursor::new(text.trim_ascii_end()).string("label").ok()
}

fn trim(mut line: &[u8]) -> &[u8] {
    while let [0 | b' ' | b'\t' | b'\r', rest @ ..] | [0xef, 0xbb, 0xbf, rest @ ..] = line {
        line = rest;
    }
    line.trim_ascii_end()
}

fn is_kind(word: &[u8]) -> bool {
    word.first().is_some_and(u8::is_ascii_lowercase)
        && word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.' | b'-'))
}

fn head(cursor: &mut Cursor<'_>) -> Result<(u32, u32, u64), ParseError> {
    Ok((cursor.number("pid")?, cursor.number("thread")?, cursor.number("time")?))
}

fn process<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    let version = cursor.field("version", "1 or more", |word| decimal(word).filter(|&v| v > 0))?;
    if version > u64::from(VERSION) {
        return Err(ParseError::new(Fault::LaterVersion(version), b""));
    }
    let run = cursor.field("run", "16 hex digits", run_id)?;
    let unix_ns = cursor.number("Unix time")?;
    let (host, program) = (cursor.string("host")?, cursor.string("program")?);
    let (mut thinned, mut interval_ns) = (false, DEFAULT_INTERVAL_NS);
    let attrs = cursor.attributes(|key, value| {
        match key {
            b"thinned" => thinned = value == b"1",
            b"interval" => {
                let length = str::from_utf8(value).ok().and_then(duration::parse_ns);
                let fault = Fault::Bad { field: "interval", wanted: "a time from 1ms to 24h" };
                let length = length.filter(|length| INTERVALS_NS.contains(length));
                interval_ns = length.ok_or_else(|| ParseError::new(fault, value))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    let interval_ns = thinned.then_some(interval_ns);
    Ok(Body::Process { run, unix_ns, host, program, interval_ns, attrs })
}

fn init<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    Ok(Body::Init {
        application: cursor.number("application id")?,
        name: cursor.string("name")?,
        user: cursor.string("user")?,
    })
}

fn getid<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    let (class, application) = (cursor.number("class id")?, cursor.number("application id")?);
    let (name, detail) = (cursor.string("name")?, cursor.string("detail")?);
    let mut lasting = false;
    cursor.attributes(|key, value| {
        if key == b"lasting" {
            lasting = value == b"1";
        }
        Ok(false)
    })?;
    Ok(Body::GetId { class, application, name, detail, lasting })
}

fn start<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    let (number, class) = (transaction_number(cursor)?, cursor.number("class id")?);
    let (mut parent, mut link, mut backdated) = (Parent::Inferred, false, false);
    let attrs = cursor.attributes(|key, value| {
        match key {
            b"parent" => {
                let fault = Fault::Bad { field: "parent", wanted: "NUMBER, RUN:NUMBER or none" };
                parent = parent_of(value).ok_or_else(|| ParseError::new(fault, value))?;
            }
            b"link" => link = value == b"1",
            b"backdated" => backdated = value == b"yes",
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    Ok(Body::Start { number, class, parent, link, backdated, attrs })
}

fn update<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    let number = transaction_number(cursor)?;
    let mut link = false;
    let attrs = cursor.attributes(|key, value| {
        if key == b"link" {
            link = value == b"1";
        }
        Ok(key == b"link")
    })?;
    Ok(Body::Update { number, link, attrs })
}

fn stop<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    let number = transaction_number(cursor)?;
    let status =
        cursor.field("status", "0, 1, 2 or 3", |word| Status::from_code(decimal(word)?))?;
    let mut self_ns = None;
    let attrs = cursor.attributes(|key, value| {
        if key == b"self" {
            self_ns = value.strip_suffix(b"ns").and_then(decimal);
        }
        Ok(key == b"self")
    })?;
    Ok(Body::Stop { number, status, self_ns, attrs })
}

fn totals<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    let totals = TotalsText::from_text(cursor.take_rest());
    totals.check()?;
    Ok(Body::Totals(totals))
}

fn state<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    Ok(Body::State {
        kind: cursor.field("state", "a kind of state, such as lock", StateKind::from_name)?,
        run: cursor.field("run", "16 hex digits", run_id)?,
        number: transaction_number(cursor)?,
        from_ns: cursor.number("beginning")?,
        spent_ns: cursor.number("time spent")?,
        attrs: cursor.attributes(|_, _| Ok(false))?,
    })
}

fn watch<'a>(cursor: &mut Cursor<'a>) -> Result<Body<'a>, ParseError> {
    let from_ns = cursor.number("beginning")?;
    Ok(Body::Watch { from_ns, attrs: cursor.attributes(|_, _| Ok(false))? })
}

fn transaction_number(cursor: &mut Cursor<'_>) -> Result<u64, ParseError> {
    cursor.field("transaction number", "a number above 0", |word| decimal(word).filter(|&n| n > 0))
}

/// The run that 16 hex digits spell.
#[inline]
pub fn run_id(word: &[u8]) -> Option<RunId> {
    let digits: &[u8; 16] = word.try_into().ok()?;
    let push = |run: u64, &digit| Some(run << 4 | u64::from(char::from(digit).to_digit(16)?));
    digits.iter().try_fold(0, push).map(RunId)
}

fn parent_of(value: &[u8]) -> Option<Parent> {
    match value.split_at_checked(16) {
        Some((run, [b':', number @ ..])) => Some(Parent::Remote(run_id(run)?, decimal(number)?)),
        _ if value == b"none" => Some(Parent::None),
        _ => decimal(value).map(Parent::Local),
    }
}
