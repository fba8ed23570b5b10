//! Pairs events into nested transactions, and writes them as one run of a log.
//!
//! `calls` follows each thread's stack, `rpcs` the client's tasks and `server` its requests. They
//! enter what they find in the `ledger`, which holds records back until late facts are in. Every
//! start names its parent, since much of the work changes threads. A live recording also gives
//! `clues`, which become `labels`.

mod calls;
mod classes;
mod clues;
mod errors;
mod facts;
mod labels;
mod ledger;
mod outcome;
mod replies;
mod rpcs;
mod selection;
mod server;
mod transcript;

use std::io::{self, Write};

use arm_log::RunId;
use arm_log::limits::DEFAULT_INTERVAL_NS;
pub use arm_log::outside::ClockPair;
use arm_log::outside::{Log, Source};
use arm_log::packed::Body;
use arm_log::thin::Rules;
use arm_log::thin::Thresholds;

use crate::event::{Event, Task, What};
use calls::Calls;
pub use clues::Clue;
use clues::Pending;
pub use labels::Text;
use ledger::Ledger;
pub use outcome::Outcome;
pub use replies::Reply;
use rpcs::Rpcs;
pub use selection::Selection;
use server::Server;
use transcript::Transcript;

/// The most threads in calls, open RPCs, or connections and requests that wait.
const MOST_OPEN: usize = 100_000;

/// The most records that are held back, and for how long in live use.
const HELD_RECORDS: usize = 32_768;
const HOLD_NS: u64 = 500_000_000;

/// Time that falls by more belongs to another trace.
const DISORDER_NS: u64 = 1_000_000_000;

/// What to write.
#[derive(Clone, Debug)]
pub struct Options {
    /// Which transactions.
    pub selection: Selection,
    /// Thins the log.
    pub slow: Option<Thresholds>,
    /// Totals leave out the names of files.
    pub names_on_kept_trees_only: bool,
    /// The traced machine.
    pub host: String,
    /// Ties the trace's clock to the wall clock.
    pub clocks: ClockPair,
}

/// Takes events, and writes a log.
pub struct Pairing<W> {
    calls: Calls,
    rpcs: Rpcs,
    server: Server,
    pending: Pending,
    ledger: Ledger,
    transcript: Transcript<W>,
    outcome: Outcome,
    /// Before this time some CPU's events are missing.
    gap_until_ns: u64,
}

impl<W: Write> Pairing<W> {
    /// Each write to `out` is whole lines and begins with the `process` line, so it needs no buffer.
    pub fn new(options: Options, out: W) -> Self {
        let Options { selection, slow, names_on_kept_trees_only, host, clocks } = options;
        let (interval_ns, mut kept_only) = (DEFAULT_INTERVAL_NS, vec![facts::XID_KEY]);
        kept_only.extend(names_on_kept_trees_only.then_some(labels::FILE_KEY));
        let rules = slow.clone().map(|thresholds| Rules { thresholds, interval_ns, kept_only });
        let run = RunId(fastrand::u64(..));
        let source = Source { run, host: host.into(), program: b"arm-nfstrace", clocks, rules };
        Self {
            calls: Calls::default(),
            rpcs: Rpcs::default(),
            server: Server::default(),
            pending: Pending::default(),
            ledger: Ledger::new(selection, slow.clone()),
            transcript: Transcript::new(Log::new(out, source), clocks.trace_ns),
            outcome: Outcome::default(),
            gap_until_ns: 0,
        }
    }

    /// Takes the next event, in order of time.
    pub fn push(&mut self, event: &Event<'_>) -> io::Result<()> {
        if let What::Lost { events, until_ns } = event.what {
            self.ledger.now_ns = self.ledger.now_ns.max(event.time_ns);
            self.gap_until_ns = self.gap_until_ns.max(until_ns);
            self.outcome.lost_events = self.outcome.lost_events.saturating_add(events.unwrap_or(0));
            self.outcome.uncounted_gaps += u64::from(events.is_none());
            // Each of them may have begun a transaction.
            self.ledger.count_lost(events.unwrap_or(1));
            self.lose_all_open();
        } else {
            self.outcome.events += 1;
            self.follow_time(event.time_ns);
            match event.time_ns < self.gap_until_ns {
                true => self.ledger.count_lost(may_begin_transaction(&event.what).into()),
                false => self.pair(event),
            }
        }
        let drafts = self.ledger.len().saturating_sub(HELD_RECORDS);
        let open =
            [drafts, self.calls.len(), self.rpcs.len(), self.server.len(), self.pending.len()];
        if open.into_iter().any(|count| count > MOST_OPEN) {
            self.outcome.overflows += 1;
            self.lose_all_open();
        }
        while self.ledger.held_records() > HELD_RECORDS {
            self.transcript.write_next(&mut self.ledger);
        }
        self.transcript.log.check()
    }

    fn follow_time(&mut self, time_ns: u64) {
        if self.ledger.now_ns.saturating_sub(time_ns) > DISORDER_NS {
            self.outcome.time_falls += 1;
            self.lose_all_open();
            (self.ledger.now_ns, self.gap_until_ns) = (time_ns, 0);
        }
        self.ledger.now_ns = self.ledger.now_ns.max(time_ns);
    }

    fn pair(&mut self, event: &Event<'_>) {
        let Self { calls, rpcs, server, ledger, .. } = self;
        rpcs.settle_before(event, ledger);
        match event.what {
            What::Enter { probe } => calls.enter(event, probe, ledger),
            What::Exit { probe, value } => calls.exit(event, probe, value, ledger),

            What::RpcBegin { task: Task { client: Task::NO_CLIENT, .. } } => {
                server::callback_answered(event, calls, ledger);
            }
            What::RpcBegin { task } => rpcs.begin(event, task, calls.cause(event, ledger), ledger),
            What::RpcRequest { task, procedure } => rpcs.request(task, procedure, ledger),
            What::RpcTransmit { task, xid } => rpcs.transmit(task, xid, ledger),
            What::RpcRetransmit { task } => rpcs.retransmit(task, ledger),
            What::RpcEnd { task, status } => rpcs.end(event, task, status, ledger),
            What::RpcComplete { number } => rpcs.complete(number, ledger),
            What::RpcStats { task, xid, procedure, backlog_us } => {
                rpcs.request(task, procedure, ledger);
                rpcs.transmit(task, xid, ledger);
                rpcs.counted(event, task, backlog_us, ledger);
            }
            What::RpcPayload { bytes } => rpcs.payload(event, bytes, ledger),

            What::Enqueue { connection } => server.enqueue(event, connection),
            What::Dequeue { connection } => server.dequeue(event, connection),
            What::Request { client, xid, procedure } => {
                let request = server.request(event, client, xid, procedure, calls, ledger);
                request.into_iter().for_each(|id| rpcs.link(id, xid, procedure.version, ledger));
            }
            What::Answered { xid } => server.answered(event, xid, calls, ledger),
            What::Defer { client, xid } => server.defer(event, client, xid, calls, ledger),
            What::Drop { xid } => server::dropped(event, xid, calls, ledger),
            What::Compound => server::compound(event, calls, ledger),
            What::Operation { name, status } => {
                server::operation(event, name, status, calls, ledger);
            }
            What::BadHandle { status } => server::bad_handle(event, status, calls, ledger),
            What::ServerPayload { bytes } => server::payload(event, bytes, calls, ledger),
            What::Lost { .. } => {}
        }
        self.follow_up(event);
    }

    /// The next end that comes might belong to a start that was not seen.
    fn lose_all_open(&mut self) {
        self.calls.lose_all(&mut self.ledger);
        self.rpcs.lose_all(&mut self.ledger);
        (self.server, self.pending) = Default::default();
    }

    /// Says that all events up to `now_ns` were pushed, and writes what is due. For live use.
    pub fn tick(&mut self, now_ns: u64) -> io::Result<()> {
        let due_ns = now_ns.saturating_sub(HOLD_NS);
        self.rpcs.settle_until(due_ns, &mut self.ledger);
        self.ledger.look_for_slow(now_ns);
        while self.ledger.oldest_held_ns().is_some_and(|held_ns| held_ns <= due_ns) {
            self.transcript.write_next(&mut self.ledger);
        }
        self.transcript.log.flush(due_ns);
        self.transcript.log.check()
    }

    /// Whether a transaction has passed its threshold since the last call: at its stop, or while
    /// it was open at a tick.
    pub fn take_slow(&mut self) -> bool {
        self.ledger.take_slow()
    }

    /// For when probes were switched off. Open calls will never see their return, so they are
    /// withdrawn, and do not count as lost.
    pub(crate) fn forget_calls(&mut self) {
        self.calls.forget(&mut self.ledger);
    }

    /// Says in the log that the recording cannot see `what`.
    pub(crate) fn blind(&mut self, time_ns: u64, what: &str) {
        self.transcript.log.write_own(time_ns, Body::Blind { what: what.as_bytes() });
    }

    /// Writes the rest, and `exit`. What is still open stays unfinished.
    pub fn finish(mut self) -> io::Result<Outcome> {
        self.rpcs.settle_until(u64::MAX, &mut self.ledger);
        self.ledger.stop_waiting_for_names();
        while self.ledger.held_records() > 0 {
            self.transcript.write_next(&mut self.ledger);
        }
        self.transcript.exit(self.ledger.now_ns);
        self.transcript.log.check()?;
        Ok(Outcome {
            transactions: self.transcript.stops,
            lost_transactions: self.transcript.lost,
            missed_ends: self.ledger.missed_ends,
            unnamed: self.ledger.classes.refused,
            ..self.outcome
        })
    }
}

fn may_begin_transaction(what: &What<'_>) -> bool {
    matches!(
        what,
        What::Enter { .. }
            | What::RpcBegin { .. }
            | What::Request { .. }
            | What::Compound
            | What::Operation { .. }
    )
}
