//! A transaction's place in a distributed trace. Nothing here allocates.

mod header;
mod ids;

pub use header::Header;
pub use ids::{span_id, trace_id};

use crate::RunId;

/// The label that holds a [`Membership`]. Totals and reports leave it out.
pub const KEY: &[u8] = b"arm.trace";

/// Says that a transaction, with its descendants, is in a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Membership {
    /// The trace.
    pub trace: u128,
    /// The transaction's own span.
    pub span: u64,
    /// The span that called it, or 0 where the trace begins.
    pub caller: u64,
}

impl Membership {
    /// The place of a transaction that got `incoming`, and the header that it sends on.
    pub fn of(run: RunId, number: u64, incoming: Option<Header>) -> (Self, Header) {
        let Header { trace, span: caller, flags } = incoming.unwrap_or(Header {
            trace: trace_id(run, number),
            span: 0,
            flags: header::SAMPLED,
        });
        let span = span_id(run, number);
        (Self { trace, span, caller }, Header { trace, span, flags })
    }

    /// Reads the label's value.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = text.split(|&byte| byte == b'-');
        let mut field = |digits| hex(fields.next()?, digits);
        let (trace, span, caller) = (field(32)?, field(16)? as u64, field(16)? as u64);
        (trace != 0).then_some(Self { trace, span, caller })
    }

    /// The label's value.
    pub fn text(self) -> [u8; 66] {
        spelled([(self.trace, 32), (self.span.into(), 16), (self.caller.into(), 16)])
    }
}

/// A field of exactly so many lowercase hex digits.
fn hex(field: &[u8], digits: usize) -> Option<u128> {
    (field.len() == digits).then_some(())?;
    field.iter().try_fold(0, |value: u128, &byte| match byte {
        b'0'..=b'9' => Some(value << 4 | u128::from(byte - b'0')),
        b'a'..=b'f' => Some(value << 4 | u128::from(byte - b'a' + 10)),
        _ => None,
    })
}

/// Values, each with its number of hex digits, and dashes between them.
fn spelled<const BYTES: usize, const FIELDS: usize>(
    fields: [(u128, usize); FIELDS],
) -> [u8; BYTES] {
    let (mut text, mut at) = ([b'-'; BYTES], 0);
    for (mut value, digits) in fields {
        for digit in text[at..at + digits].iter_mut().rev() {
            *digit = b"0123456789abcdef"[value as usize % 16];
            value >>= 4;
        }
        at += digits + 1;
    }
    text
}
