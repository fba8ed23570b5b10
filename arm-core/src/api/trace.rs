//! W3C Trace Context.

use std::fmt;

use super::raw::{self, Handle, TraceHeader};
use super::transaction::Transaction;

/// The value of a `traceparent` header to send, which is empty if there is none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TraceParent(Option<[u8; TraceHeader::BYTES]>);

impl TraceParent {
    pub(super) fn of(handle: Handle, incoming: &[u8]) -> Self {
        let mut header = TraceHeader::parse(incoming);
        raw::join_trace(handle, &mut header);
        Self(header.map(TraceHeader::text))
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        self.0.as_ref().and_then(|text| str::from_utf8(text).ok()).unwrap_or_default()
    }
}

impl AsRef<[u8]> for TraceParent {
    fn as_ref(&self) -> &[u8] {
        self.as_str().as_bytes()
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TraceParent").field(&self.as_str()).finish()
    }
}

impl Transaction {
    /// Puts it, with its descendants, into the trace that the `traceparent` header `incoming`
    /// names, and gives the header for its own callees. An empty or invalid one begins a trace.
    ///
    /// Call it once and keep the result. For a descendant's header, give that result as its
    /// `incoming`. A transaction that is not recorded passes a valid `incoming` on.
    pub fn traceparent(&self, incoming: impl AsRef<[u8]>) -> TraceParent {
        TraceParent::of(self.handle, incoming.as_ref())
    }
}
