//! The server's requests: their wait, their v4 operations and their ends.

use std::net::SocketAddr;

use rustc_hash::FxHashMap;

use super::calls::{Calls, Frame, Kind, Stack};
use super::classes::Class;
use super::errors::Error;
use super::facts::Facts;
use super::ledger::{Id, Ledger};
use super::replies::{Reply, Verdict};
use crate::event::{Connection, Event, Procedure};
use crate::probes::{Layer, Side};

/// An enqueue is logged after it has woken a thread, which on another CPU can be this much quicker.
const OVERTAKING_NS: u64 = 50_000;

/// Past so many deferred requests, those that the kernel has long given up are forgotten.
const DEFERRED_REQUESTS: usize = 4096;
const DEFERRAL_NS: u64 = 120_000_000_000;

#[derive(Clone, Copy, Debug)]
enum Queueing {
    Since(u64),
    /// It was dequeued with no enqueue before.
    Overtaken {
        cpu: u32,
        time_ns: u64,
    },
}

/// When work arrived that has not begun yet.
#[derive(Debug, Default)]
pub(super) struct Server {
    connections: FxHashMap<Connection, Queueing>,
    /// By thread: the arrival and the client of what it dequeued last.
    receiving: FxHashMap<u32, (u64, Option<SocketAddr>)>,
    /// By thread: the reply that it is about to send, unless it drops the request after all.
    replies: FxHashMap<u32, Reply>,
    /// By client and xid.
    deferred: FxHashMap<(Option<SocketAddr>, u32), u64>,
}

impl Server {
    pub(super) fn len(&self) -> usize {
        self.connections.len() + self.receiving.len() + self.replies.len() + self.deferred.len()
    }

    pub(super) fn enqueue(&mut self, event: &Event<'_>, connection: Connection) {
        if let Some(Queueing::Overtaken { cpu, time_ns }) =
            self.connections.insert(connection, Queueing::Since(event.time_ns))
            && cpu != event.cpu
            && event.time_ns.saturating_sub(time_ns) <= OVERTAKING_NS
        {
            self.connections.remove(&connection);
        }
    }

    pub(super) fn dequeue(&mut self, event: &Event<'_>, connection: Connection) {
        let &Event { cpu, time_ns, thread, .. } = event;
        let arrival_ns = match self.connections.remove(&connection) {
            Some(Queueing::Since(enqueued_ns)) => enqueued_ns,
            _ => {
                self.connections.insert(connection, Queueing::Overtaken { cpu, time_ns });
                time_ns
            }
        };
        self.receiving.insert(thread, (arrival_ns, connection.client));
    }

    /// The wait reaches up to `event`, so that it holds a stall in receiving or authenticating the
    /// call, and the time for which it was deferred.
    fn arrival(&mut self, event: &Event<'_>, client: Option<SocketAddr>, xid: u32) -> Facts {
        let received_ns = self.receiving.remove(&event.thread).map(|received| received.0);
        let arrival_ns = self.deferred.remove(&(client, xid)).or(received_ns);
        Facts {
            client: client.map(|client| client.ip().to_canonical()),
            wait_ns: arrival_ns.map(|arrival_ns| event.time_ns.saturating_sub(arrival_ns)),
            xid: Some(xid),
            ..Facts::default()
        }
    }

    /// Opens a request.
    pub(super) fn request(
        &mut self,
        event: &Event<'_>,
        client: Option<SocketAddr>,
        xid: u32,
        procedure: Procedure<'_>,
        calls: &mut Calls,
        ledger: &mut Ledger,
    ) -> Option<Id> {
        self.replies.remove(&event.thread);
        let facts = self.arrival(event, client, xid);
        calls.on_stack(event.thread, |stack| {
            stack.unwind(0, ledger);
            let id = ledger.selection.keeps(Layer::Request, event).then(|| {
                let class = ledger.classes.of_procedure(Side::Server, procedure);
                ledger.open(class, None, (event.thread, event.time_ns), facts)
            });
            let kind = Kind::Request {
                xid,
                version: procedure.version,
                subop_weight: 0,
                has_status: matches!(procedure.program, "nfsd" | "nfsacl")
                    && procedure.name != "NULL",
                returned: [None; 2],
            };
            stack.0.push(Frame { kind, id, dormant_since_ns: None });
            id
        })
    }

    /// One that is deferred after it began is counted twice by the kernel, and so it is here.
    pub(super) fn defer(
        &mut self,
        event: &Event<'_>,
        client: Option<SocketAddr>,
        xid: u32,
        calls: &mut Calls,
        ledger: &mut Ledger,
    ) {
        if self.deferred.len() == DEFERRED_REQUESTS {
            self.deferred
                .retain(|_, since_ns| event.time_ns.saturating_sub(*since_ns) < DEFERRAL_NS);
        }
        let arrival_ns = self.receiving.remove(&event.thread).map_or(event.time_ns, |it| it.0);
        self.deferred.entry((client, xid)).or_insert(arrival_ns);
        calls.on_stack(event.thread, |stack| stack.fail(Error::Deferred, ledger));
    }

    pub(super) fn reply(&mut self, thread: u32, reply: Reply) {
        self.replies.insert(thread, reply);
    }

    pub(super) fn answered(
        &mut self,
        event: &Event<'_>,
        xid: u32,
        calls: &mut Calls,
        ledger: &mut Ledger,
    ) {
        let reply = self.replies.remove(&event.thread).filter(|reply| reply.xid == xid);
        calls.on_stack(event.thread, |stack| {
            match (reply.map(|reply| reply.verdict), stack.0.first()) {
                (Some(verdict), Some(request)) => judge(request, xid, verdict, ledger),
                (Some(Verdict::Refused(error)), None) => self.refused(event, xid, error, ledger),
                _ => {}
            }
            end_request(event, xid, stack, ledger);
        });
    }

    /// The kernel begins no request for a call that it turns down, so a server that refused every
    /// client would pass for an idle one.
    fn refused(&mut self, event: &Event<'_>, xid: u32, error: Error, ledger: &mut Ledger) {
        let client = self.receiving.get(&event.thread).and_then(|received| received.1);
        let facts = Facts { error: Some(error), ..self.arrival(event, client, xid) };
        if ledger.selection.keeps(Layer::Request, event) {
            let class = ledger.classes.named(b"nfsd.refused");
            let id = ledger.open(class, None, (event.thread, event.time_ns), facts);
            ledger.stop(Some(id), event.thread, event.time_ns);
        }
    }
}

/// The reply overrules what the calls inside a request suggested.
fn judge(request: &Frame, answered: u32, verdict: Verdict, ledger: &mut Ledger) {
    let Kind::Request { xid, version, has_status, returned, .. } = request.kind else { return };
    let error = match verdict {
        _ if xid != answered => return,
        Verdict::Refused(error) => Some(error),
        Verdict::Ran(Some(status)) if has_status => {
            (status != 0).then_some(Error::Nfs { version, status })
        }
        Verdict::Ran(_) => return,
    };
    for id in returned.into_iter().chain([request.id]) {
        ledger.amend(id, |facts| {
            if facts.error != Some(Error::Deferred) {
                facts.error = error;
            }
        });
    }
}

/// A v4 request has its operations' statuses instead.
pub(super) fn bad_handle(event: &Event<'_>, status: u32, calls: &mut Calls, ledger: &mut Ledger) {
    calls.on_stack(event.thread, |stack| {
        if let Some(Kind::Request { version: version @ ..4, has_status: true, .. }) =
            stack.0.first().map(|frame| frame.kind)
        {
            stack.fail(Error::Nfs { version, status }, ledger);
        }
    });
}

/// An NFSv4.1 callback is answered by an RPC task, and no event of the server's marks its end.
pub(super) fn callback_answered(event: &Event<'_>, calls: &mut Calls, ledger: &mut Ledger) {
    calls.on_stack(event.thread, |stack| {
        if let Some(Kind::Request { xid, .. }) = stack.0.first().map(|frame| frame.kind) {
            end_request(event, xid, stack, ledger);
        }
    });
}

pub(super) fn dropped(event: &Event<'_>, xid: u32, calls: &mut Calls, ledger: &mut Ledger) {
    calls.on_stack(event.thread, |stack| {
        stack.fail(Error::Dropped, ledger);
        end_request(event, xid, stack, ledger);
    });
}

fn end_request(event: &Event<'_>, xid: u32, stack: &mut Stack, ledger: &mut Ledger) {
    match stack.0.first() {
        Some(&Frame { kind: Kind::Request { xid: own, .. }, .. }) if own == xid => {
            let id = stack.pop(0, ledger);
            ledger.stop(id, event.thread, event.time_ns);
        }
        _ => stack.unwind(0, ledger),
    }
}

pub(super) fn compound(event: &Event<'_>, calls: &mut Calls, ledger: &mut Ledger) {
    calls.on_stack(event.thread, |stack| {
        if let Some(depth) = operation_depth(stack) {
            stack.unwind(depth, ledger);
        }
        begin_operation(event, stack, ledger);
    });
}

/// The kernel marks only an operation's end, which is also the start of the next.
pub(super) fn operation(
    event: &Event<'_>,
    name: &str,
    status: u32,
    calls: &mut Calls,
    ledger: &mut Ledger,
) {
    let class = ledger.classes.of_operation(name);
    calls.on_stack(event.thread, |stack| {
        if status != 0 {
            stack.fail(Error::Nfs { version: 4, status }, ledger);
        }
        let id = operation_depth(stack).and_then(|depth| stack.pop(depth, ledger));
        ledger.name(id, class);
        ledger.stop(id, event.thread, event.time_ns);
        if let Some(Frame { kind: Kind::Request { subop_weight, .. }, id, .. }) =
            stack.0.first_mut()
            && weight(name) > *subop_weight
        {
            *subop_weight = weight(name);
            ledger.amend(*id, |facts| facts.subop = Some(class));
        }
        begin_operation(event, stack, ledger);
    });
}

/// A compound is labelled with the first of its heaviest operations.
fn weight(operation: &str) -> u8 {
    match operation.trim_start_matches("OP_") {
        "SEQUENCE" => 1,
        "PUTFH" | "PUTPUBFH" | "PUTROOTFH" | "GETFH" | "SAVEFH" | "RESTOREFH" => 2,
        "GETATTR" | "VERIFY" | "NVERIFY" => 3,
        "ACCESS" => 4,
        "LOOKUP" | "LOOKUPP" => 5,
        _ => 6,
    }
}

fn operation_depth(stack: &Stack) -> Option<usize> {
    stack.0.iter().rposition(|frame| matches!(frame.kind, Kind::Operation))
}

fn begin_operation(event: &Event<'_>, stack: &mut Stack, ledger: &mut Ledger) {
    let id = ledger.selection.keeps(Layer::Operation, event).then(|| {
        let start = (event.thread, event.time_ns);
        ledger.open(Class::SOME_OPERATION, stack.innermost(), start, Facts::default())
    });
    stack.0.push(Frame { kind: Kind::Operation, id, dormant_since_ns: None });
}

/// Every layer that is open has moved these bytes.
pub(super) fn payload(event: &Event<'_>, bytes: u64, calls: &mut Calls, ledger: &mut Ledger) {
    let add =
        |facts: &mut Facts| facts.bytes = Some(bytes.saturating_add(facts.bytes.unwrap_or(0)));
    calls.on_stack(event.thread, |stack| stack.0.iter().for_each(|it| ledger.amend(it.id, add)));
}
