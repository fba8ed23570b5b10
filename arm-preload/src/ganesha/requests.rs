//! The open requests of one client connection.

use std::collections::HashMap;
use std::fmt::Write;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent, Start};
use arrayvec::{ArrayString, ArrayVec};

use crate::class::LazyClass;
use crate::disk::{self, Owner};
use crate::memory::fits;
use crate::protocol::Unreadable;
use crate::protocol::rpc::call::Call;
use crate::protocol::rpc::names::{self, PROCEDURES};
use crate::protocol::rpc::reply::Reply;
use crate::protocol::rpc::stream::Reader;
use crate::server::Stamp;

/// Requests past this many are counted as lost.
const OPEN_REQUESTS: usize = 16_384;

/// The server drops some requests without a word. After this long, one is taken to be dropped.
const PATIENCE_NS: u64 = 600_000_000_000;
const SWEEP_NS: u64 = PATIENCE_NS / 10;

#[derive(Debug)]
struct Request {
    call: Call,
    handle: Handle,
    arrived_ns: u64,
}

#[derive(Debug, Default)]
pub(super) struct Requests {
    pub(super) client: String,
    /// By xid, which clients choose, so the hash is a keyed one.
    open: HashMap<u32, Request>,
    swept_ns: u64,
    /// The record that is arriving: when it began to, how long it had waited, and its call.
    arrived_ns: u64,
    wait_ns: Option<u64>,
    arriving: Option<Call>,
    leaving: Option<Reply>,
}

impl Requests {
    pub(super) fn new(client: String) -> Self {
        Self { client, ..Self::default() }
    }

    /// Gives the request that the server will now work on.
    fn arrived(&mut self, call: Call, bytes: u64) -> Handle {
        self.sweep();
        if let Some(first) = self.open.get(&call.xid) {
            // The client has waited since its first try, so that one gets the reply.
            abandon(self.start(call, bytes), "retransmitted");
            return first.handle;
        }
        if self.open.len() >= OPEN_REQUESTS || !fits(|more| self.open.try_reserve(more)) {
            return raw::refuse();
        }
        let handle = self.start(call, bytes);
        self.open.insert(call.xid, Request { call, handle, arrived_ns: self.arrived_ns });
        handle
    }

    fn sweep(&mut self) {
        let now_ns = self.arrived_ns;
        if now_ns.saturating_sub(self.swept_ns) >= SWEEP_NS {
            self.swept_ns = now_ns;
            self.open
                .extract_if(|_, it| now_ns.saturating_sub(it.arrived_ns) >= PATIENCE_NS)
                .for_each(|(_, request)| abandon(request.handle, "unanswered"));
        }
    }

    fn start(&self, call: Call, bytes: u64) -> Handle {
        static CLASSES: [LazyClass; PROCEDURES.len()] = [const { LazyClass::new() }; _];
        let mut user = ArrayString::<10>::new();
        let mut attributes = ArrayVec::<_, 5>::new();
        attributes.push(Attribute::Label(b"client", self.client.as_bytes()));
        if call.uid.is_some_and(|uid| write!(user, "{uid}").is_ok()) {
            attributes.push(Attribute::Label(b"user", user.as_bytes()));
        }
        let subop = call.operation.map(names::operation);
        attributes.extend(subop.map(|name| Attribute::Label(b"subop", name.as_bytes())));
        attributes.push(Attribute::Quantity(b"bytes_in", bytes as i64));
        attributes.extend(self.wait_ns.map(|ns| Attribute::Quantity(b"wait_ns", ns as i64)));
        let start = Start {
            parent: Parent::Root,
            at_ns: Some(self.arrived_ns),
            attributes: &attributes,
            ..Start::default()
        };
        let index = names::procedure_index(call.procedure);
        CLASSES[index].start(|| format!("nfsd.{}", PROCEDURES[index]), &start)
    }

    fn answered(&mut self, reply: Reply, bytes: u64) {
        let Some(Request { call, handle, .. }) = self.open.remove(&reply.xid) else { return };
        let error = reply.outcome.error(call.procedure);
        let mut attributes = ArrayVec::<_, 3>::new();
        attributes.push(Attribute::Quantity(b"bytes_out", bytes as i64));
        attributes.extend(reply.payload.map(|it| Attribute::Quantity(b"bytes", it as i64)));
        attributes.extend(error.as_ref().map(|it| Attribute::Label(b"error", it.as_bytes())));
        raw::stop_with(handle, reply.outcome.judge(call), None, &attributes);
    }

    pub(super) fn end_all(self, status: Status) {
        self.open.into_values().for_each(|request| _ = raw::stop(request.handle, status));
    }
}

fn abandon(request: Handle, why: &str) {
    raw::stop_with(request, Status::Aborted, None, &[Attribute::Label(b"error", why.as_bytes())]);
}

/// Reads what one call has received.
pub(super) struct Arriving<'a> {
    pub(super) requests: &'a mut Requests,
    pub(super) stamp: Option<Stamp>,
}

impl Reader for Arriving<'_> {
    fn begins(&mut self) {
        self.requests.wait_ns = self.stamp.and_then(Stamp::wait_ns);
        self.requests.arrived_ns = raw::monotonic_ns();
    }

    fn look(&mut self, window: &[u8]) -> Result<usize, Unreadable> {
        self.requests.arriving = Call::parse(window)?;
        Ok(0)
    }

    /// The thread that reads a call's last byte goes on to run it.
    fn ends(&mut self, bytes: u64) {
        disk::set_owner(self.requests.arriving.take().map(|call| Owner {
            request: self.requests.arrived(call, bytes),
            operations: [true; 3],
            end_offset: None,
            queued_ns: None,
        }));
    }
}

/// Reads what one call has sent.
pub(super) struct Leaving<'a>(pub(super) &'a mut Requests);

impl Reader for Leaving<'_> {
    fn begins(&mut self) {}

    fn look(&mut self, window: &[u8]) -> Result<usize, Unreadable> {
        let Requests { open, leaving, .. } = self.0;
        Reply::look(leaving, window, |xid| Some(open.get(&xid)?.call))
    }

    fn ends(&mut self, bytes: u64) {
        if let Some(reply) = self.0.leaving.take() {
            self.0.answered(reply, bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arrive(requests: &mut Requests, xid: u32, at_ns: u64) {
        let null = [xid, 0, 2, 100_003, 3, 0, 0, 0, 0, 0].map(u32::to_be_bytes);
        requests.arrived_ns = at_ns;
        requests.arrived(Call::parse(null.as_flattened()).unwrap().unwrap(), 40);
    }

    #[test]
    fn a_retransmission_keeps_the_first_arrival() {
        let mut requests = Requests::default();
        (1..4).for_each(|at_ns| arrive(&mut requests, 7, at_ns));
        assert_eq!((requests.open.len(), requests.open[&7].arrived_ns), (1, 1));
    }

    #[test]
    fn dropped_requests_are_bounded_and_in_time_forgotten() {
        let mut requests = Requests::default();
        (0..20_000).for_each(|xid| arrive(&mut requests, xid, 0));
        arrive(&mut requests, 20_000, PATIENCE_NS - SWEEP_NS);
        assert_eq!(requests.open.len(), OPEN_REQUESTS);
        arrive(&mut requests, 20_001, PATIENCE_NS);
        assert_eq!(Vec::from_iter(requests.open.into_keys()), [20_001]);
    }
}
