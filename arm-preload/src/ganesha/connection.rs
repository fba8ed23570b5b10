//! One client's connection: its records in both directions, and the requests that they begin and end.

use std::hash::RandomState;
use std::net::IpAddr;
use std::os::fd::RawFd;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle};
use arrayvec::ArrayVec;

use crate::class::{LazyClass, count_unreadable_stream};
use crate::protocol::rpc::call::Call;
use crate::protocol::rpc::names::{self, PROCEDURES};
use crate::protocol::rpc::reply::Reply;
use crate::protocol::rpc::stream::{Reader, Stream};
use crate::protocol::{Unreadable, beginning};
use crate::server::{Pieces, Sent, Stamp};
use crate::tracking::{self, Requests, Waiter};

/// The server drops some requests without a word. After this long, one is taken to be dropped.
const PATIENCE_NS: u64 = 600_000_000_000;
const SWEEP_NS: u64 = PATIENCE_NS / 10;

/// What a connection speaks. The server has other ports than those for RPC, and may speak TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Speech {
    Unheard,
    Rpc,
    /// Its latest call asked to go on in TLS.
    AskedForTls,
    /// It began with something else. The server's answer, or the lack of one, will tell what.
    Strange,
    /// The server understands it, and we do not.
    Foreign,
}

pub(super) struct Connection {
    incoming: Stream,
    outgoing: Stream,
    exchange: Exchange,
}

impl Connection {
    pub(super) fn new(socket: RawFd, client: IpAddr) -> Self {
        let (incoming, outgoing) = Default::default();
        Self { incoming, outgoing, exchange: Exchange::new(socket, client) }
    }

    pub(super) fn received(
        &mut self,
        mut pieces: Pieces<'_, '_>,
        stamp: Option<Stamp>,
    ) -> Result<(), Unreadable> {
        let Self { incoming, exchange, .. } = self;
        if matches!(exchange.speech, Speech::Strange | Speech::Foreign) {
            return Ok(());
        }
        let mut reader = Arriving { exchange, stamp };
        let read = Iterator::try_for_each(&mut pieces, |piece| incoming.feed(piece, &mut reader));
        match (read, exchange.speech) {
            (Err(_), Speech::Unheard) => exchange.speech = Speech::Strange,
            (Err(_), Speech::AskedForTls) => exchange.speaks_tls(),
            _ => return read,
        }
        Ok(())
    }

    pub(super) fn sent(
        &mut self,
        mut pieces: Pieces<'_, '_>,
        sent: Sent,
    ) -> Result<(), Unreadable> {
        let Self { outgoing, exchange, .. } = self;
        match exchange.speech {
            Speech::Foreign => return Ok(()),
            Speech::Strange => return exchange.judge_answer(&beginning::<5>(pieces)),
            _ => exchange.requests.link.sent(sent.bytes),
        }
        Iterator::try_for_each(&mut pieces, |piece| outgoing.feed(piece, &mut Leaving(exchange)))?;
        if sent.is_short {
            exchange.requests.link.is_full(exchange.waiter());
        }
        Ok(())
    }
}

impl tracking::Connection for Connection {
    fn client(&self) -> &str {
        &self.exchange.requests.arrival.client
    }

    fn end(self, status: Status) {
        if self.exchange.speech == Speech::Strange {
            count_unreadable_stream(self.client());
        }
        self.exchange.requests.end_all(status);
    }
}

#[derive(Debug)]
struct Request {
    call: Call,
    handle: Handle,
    arrived_ns: u64,
}

impl tracking::Request for Request {
    fn end(self, status: Status) {
        raw::stop(self.handle, status);
    }
}

#[derive(Debug)]
struct Exchange {
    /// By xid, which clients choose, so the hash is a keyed one.
    requests: Requests<u32, Request, RandomState>,
    speech: Speech,
    swept_ns: u64,
    arriving: Option<Call>,
    leaving: Option<Reply>,
    /// Who got the latest reply.
    answered_uid: Option<u32>,
}

impl Exchange {
    fn new(socket: RawFd, client: IpAddr) -> Self {
        let (requests, speech) = (Requests::new(socket, client), Speech::Unheard);
        Self { requests, speech, swept_ns: 0, arriving: None, leaving: None, answered_uid: None }
    }

    fn speaks_tls(&mut self) {
        self.speech = Speech::Foreign;
        raw::blind_spot("requests over TLS");
    }

    #[cold]
    fn judge_answer(&mut self, answer: &[u8]) -> Result<(), Unreadable> {
        self.speech = Speech::Foreign;
        match answer {
            // A scrape of the server's own metrics.
            b"HTTP/" => {}
            [0x16, 3, ..] => self.speaks_tls(),
            _ => return Err(Unreadable),
        }
        Ok(())
    }

    /// Gives the request that the server will now work on.
    fn arrived(&mut self, call: Call, bytes: u64) -> Option<Handle> {
        self.sweep();
        if let Some(first) = self.requests.open.get(&call.xid) {
            // The client has waited since its first try, so that one gets the reply.
            abandon(self.start(call, bytes), "retransmitted");
            return Some(first.handle);
        }
        let handle = self.requests.admit().then(|| self.start(call, bytes))?;
        let arrived_ns = self.requests.arrival.at_ns;
        self.requests.open.insert(call.xid, Request { call, handle, arrived_ns });
        Some(handle)
    }

    fn sweep(&mut self) {
        let now_ns = self.requests.arrival.at_ns;
        if now_ns.saturating_sub(self.swept_ns) >= SWEEP_NS {
            self.swept_ns = now_ns;
            (self.requests.open)
                .extract_if(|_, it| now_ns.saturating_sub(it.arrived_ns) >= PATIENCE_NS)
                .for_each(|(_, request)| abandon(request.handle, "unanswered"));
        }
    }

    fn start(&self, call: Call, bytes: u64) -> Handle {
        static CLASSES: [LazyClass; PROCEDURES.len()] = [const { LazyClass::new() }; _];
        let (mut digits, xid) = (itoa::Buffer::new(), xid_label(call.xid));
        let labels: [(&[u8], _); 4] = [
            (b"user", call.uid.map(|uid| digits.format(uid).as_bytes())),
            (b"subop", call.operation.map(|it| names::operation(it).as_bytes())),
            (b"action", call.truncates.then_some(&b"truncate"[..])),
            (b"xid", Some(&xid[..])),
        ];
        let index = names::procedure_index(call.procedure);
        let name = || format!("nfsd.{}", PROCEDURES[index]);
        self.requests.arrival.start(&CLASSES[index], name, bytes, &labels)
    }

    fn waiter(&self) -> Option<Waiter> {
        let request = self.requests.open.get(&self.leaving?.xid)?;
        Some(Waiter { request: request.handle, arrived_ns: request.arrived_ns })
    }

    fn answered(&mut self, reply: Reply, bytes: u64) {
        let Some(Request { call, handle, .. }) = self.requests.open.remove(&reply.xid) else {
            return;
        };
        self.answered_uid = call.uid;
        let error = reply.outcome.error(call.procedure);
        let mut attributes = ArrayVec::<_, 3>::new();
        attributes.push(Attribute::Quantity(b"bytes_out", bytes as i64));
        attributes.extend(reply.payload.map(|it| Attribute::Quantity(b"bytes", it as i64)));
        attributes.extend(error.as_ref().map(|it| Attribute::Label(b"error", it.as_bytes())));
        raw::stop_with(handle, reply.outcome.judge(call), None, &attributes);
    }
}

/// As `arm-nfstrace` spells it, such as `0x6a258ac4`.
fn xid_label(xid: u32) -> [u8; 10] {
    std::array::from_fn(|at| match at {
        0 | 1 => b"0x"[at],
        _ => b"0123456789abcdef"[(xid >> (4 * (9 - at))) as usize % 16],
    })
}

fn abandon(request: Handle, why: &str) {
    raw::stop_with(request, Status::Aborted, None, &[Attribute::Label(b"error", why.as_bytes())]);
}

/// Reads what one call has received.
struct Arriving<'a> {
    exchange: &'a mut Exchange,
    stamp: Option<Stamp>,
}

impl Reader for Arriving<'_> {
    fn begins(&mut self) {
        let Exchange { requests, answered_uid, .. } = self.exchange;
        requests.message_begins(self.stamp);
        // While a request is open, another thread may have sent what the link has not heard of.
        if requests.open.is_empty()
            && let Some(journey) = requests.slow_delivery()
        {
            let user = answered_uid.map(|uid| uid.to_string());
            requests
                .arrival
                .record_delivery(journey, &[(b"user", user.as_deref().map(str::as_bytes))]);
        }
    }

    fn look(&mut self, window: &[u8]) -> Result<usize, Unreadable> {
        self.exchange.arriving = Call::parse(window)?;
        Ok(0)
    }

    /// The thread that reads a call's last byte goes on to run it.
    fn ends(&mut self, bytes: u64) {
        let call = self.exchange.arriving.take();
        let asks_for_tls = call.is_some_and(|call| call.asks_for_tls);
        self.exchange.speech = if asks_for_tls { Speech::AskedForTls } else { Speech::Rpc };
        super::turn_to(call.and_then(|call| self.exchange.arrived(call, bytes)));
    }
}

/// Reads what one call has sent.
struct Leaving<'a>(&'a mut Exchange);

impl Reader for Leaving<'_> {
    fn begins(&mut self) {}

    fn look(&mut self, window: &[u8]) -> Result<usize, Unreadable> {
        let Exchange { requests, leaving, .. } = self.0;
        Reply::look(leaving, window, |xid| Some(requests.open.get(&xid)?.call))
    }

    fn ends(&mut self, bytes: u64) {
        if self.0.requests.link.has_backlog() {
            self.0.requests.link.has_left(self.0.waiter());
        }
        if let Some(reply) = self.0.leaving.take() {
            self.0.answered(reply, bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn arrive(exchange: &mut Exchange, xid: u32, at_ns: u64) {
        let null = [xid, 0, 2, 100_003, 3, 0, 0, 0, 0, 0].map(u32::to_be_bytes);
        exchange.requests.arrival.at_ns = at_ns;
        exchange.arrived(Call::parse(null.as_flattened()).unwrap().unwrap(), 40);
    }

    #[test]
    fn a_retransmission_keeps_the_first_arrival() {
        let mut exchange = Exchange::new(9, Ipv4Addr::LOCALHOST.into());
        (1..4).for_each(|at_ns| arrive(&mut exchange, 7, at_ns));
        let open = exchange.requests.open;
        assert_eq!((open.len(), open[&7].arrived_ns), (1, 1));
    }

    #[test]
    fn dropped_requests_are_bounded_and_in_time_forgotten() {
        let mut exchange = Exchange::new(9, Ipv4Addr::LOCALHOST.into());
        (0..70_000).for_each(|xid| arrive(&mut exchange, xid, 0));
        arrive(&mut exchange, 70_000, PATIENCE_NS - SWEEP_NS);
        assert_eq!(exchange.requests.open.len(), 65_536);
        arrive(&mut exchange, 70_001, PATIENCE_NS);
        assert_eq!(Vec::from_iter(exchange.requests.open.into_keys()), [70_001]);
    }
}
