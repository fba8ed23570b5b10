//! `send_wait`: the time that replies lose between the server and its client.
//!
//! A reply that finds no room in the socket waits inside its request. One that does find room ends
//! its request at once, however slow the link, so its journey is a transaction of its own.

use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::Status;
use arm_core::raw::{self, Handle, Parent};

use super::requests::{Arrival, Labels};
use crate::class::NamedClass;
use crate::os::tcp::{self, Sending};

static SEND_WAIT: NamedClass = NamedClass::new("send_wait");

/// A reply that leaves this soon after one that had to wait may have been queued behind it.
const FOLLOWS_NS: u64 = 5_000_000;

/// The kernel's times go in ticks of up to 10 ms, so a shorter journey cannot be told from none.
const SLOW_DELIVERY_NS: u64 = 12_000_000;

/// A healthy client may hold an acknowledgement back for 40 ms, which counts as a round trip too.
const SLOW_ROUND_TRIP_NS: u64 = 50_000_000;

/// Of this much, a client acknowledges most at once.
const SEVERAL_SEGMENTS_BYTES: u64 = 8192;

/// When a child of a request last ended, by the request's slot. Two requests that share an entry
/// only make a wait look shorter.
static CHILD_ENDED_NS: [AtomicU64; 512] = [const { AtomicU64::new(0) }; _];

fn child_ended_ns(request: Handle) -> &'static AtomicU64 {
    &CHILD_ENDED_NS[request.index() % CHILD_ENDED_NS.len()]
}

/// Notes that the reply to `request` was not ready before `at_ns`. Any thread may call it.
#[inline]
pub(crate) fn child_ended(request: Handle, at_ns: u64) {
    child_ended_ns(request).fetch_max(at_ns, Relaxed);
}

/// The request whose reply is being sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiter {
    pub(crate) request: Handle,
    pub(crate) arrived_ns: u64,
}

/// Replies that queue up in the server.
#[derive(Clone, Copy, Debug)]
struct Backlog {
    since_ns: u64,
    /// When the latest of them left. `None` while the socket is full.
    moved_ns: Option<u64>,
}

impl Backlog {
    fn lasts(self, now_ns: u64) -> bool {
        self.moved_ns.is_none_or(|moved_ns| now_ns.saturating_sub(moved_ns) < FOLLOWS_NS)
    }

    /// When the reply that is leaving now joined it, if it did.
    fn joined_ns(self, waiter: Waiter, now_ns: u64) -> Option<u64> {
        let ready_ns = waiter.arrived_ns.max(child_ended_ns(waiter.request).load(Relaxed));
        let was_behind = self.moved_ns.is_none_or(|moved_ns| ready_ns < moved_ns);
        (was_behind && self.lasts(now_ns)).then_some(ready_ns.max(self.since_ns).min(now_ns))
    }
}

#[derive(Debug)]
pub(crate) struct Link {
    socket: RawFd,
    /// What was sent since the latest message arrived, and when the kernel took the last of it.
    bytes: u64,
    sent_ns: u64,
    /// The kernel's figure at the last look.
    busy_ns: u64,
    backlog: Option<Backlog>,
    wait: Option<Handle>,
}

impl Link {
    pub(super) fn new(socket: RawFd) -> Self {
        Self { socket, bytes: 0, sent_ns: 0, busy_ns: 0, backlog: None, wait: None }
    }

    /// A call has sent `bytes`. This comes before what those bytes end.
    #[inline]
    pub(crate) fn sent(&mut self, bytes: usize) {
        (self.bytes, self.sent_ns) = (self.bytes + bytes as u64, raw::monotonic_ns());
    }

    /// That call found too little room for the reply to `waiter`, or for one that has not begun.
    #[cold]
    pub(crate) fn is_full(&mut self, waiter: Option<Waiter>) {
        let now_ns = self.sent_ns;
        let backlog = self.backlog.filter(|backlog| backlog.lasts(now_ns));
        let mut since_ns = backlog.map_or(now_ns, |backlog| backlog.since_ns);
        if let Some(waiter) = waiter.filter(|_| self.wait.is_none()) {
            let joined_ns = backlog.and_then(|backlog| backlog.joined_ns(waiter, now_ns));
            since_ns = joined_ns.map_or(now_ns, |_| since_ns);
            let parent = Parent::Open(waiter.request);
            self.wait = Some(SEND_WAIT.start(parent, Some(joined_ns.unwrap_or(now_ns)), &[]));
        }
        self.backlog = Some(Backlog { since_ns, moved_ns: None });
    }

    #[inline]
    pub(crate) fn has_backlog(&self) -> bool {
        self.backlog.is_some()
    }

    /// That call has sent the last byte of the reply to `waiter`, which is about to end.
    #[cold]
    pub(crate) fn has_left(&mut self, waiter: Option<Waiter>) {
        let (Some(backlog), now_ns) = (self.backlog, self.sent_ns) else { return };
        let goes_on = match waiter.filter(|_| self.wait.is_none()) {
            Some(waiter) => (backlog.joined_ns(waiter, now_ns))
                .map(|at_ns| SEND_WAIT.record(Parent::Open(waiter.request), at_ns..now_ns, &[]))
                .is_some(),
            None => backlog.lasts(now_ns),
        };
        self.end_wait(Status::Good);
        self.backlog = goes_on.then_some(Backlog { moved_ns: Some(now_ns), ..backlog });
    }

    pub(super) fn end_wait(&mut self, status: Status) {
        self.wait.take().map(|wait| raw::stop(wait, status));
    }

    /// The client's next message reached this host at `heard_ns`. A busy connection costs no call.
    #[inline]
    pub(super) fn slow_delivery(&mut self, heard_ns: u64) -> Option<Range<u64>> {
        let (bytes, silence_ns) =
            (std::mem::take(&mut self.bytes), heard_ns.saturating_sub(self.sent_ns));
        if bytes == 0 || silence_ns < SLOW_DELIVERY_NS || self.wait.is_some() {
            return None;
        }
        let age_ns = raw::monotonic_ns() - self.sent_ns;
        let sending = tcp::sending(self.socket)?;
        let busy_ns = sending.busy_ns.saturating_sub(self.busy_ns);
        self.busy_ns = sending.busy_ns;
        let journey_ns = journey_ns(Sending { busy_ns, ..sending }, bytes, age_ns).min(silence_ns);
        (journey_ns >= SLOW_DELIVERY_NS).then(|| self.sent_ns..self.sent_ns + journey_ns)
    }
}

/// How long `bytes`, which the kernel took `age_ns` ago, were on their way: in this host until the
/// last of them went out, or in the network's queues.
///
/// Delayed acknowledgements keep a healthy connection busy too. So that time counts only if the
/// round trips were long, which in a queue grow from segment to segment.
fn journey_ns(sending: Sending, bytes: u64, age_ns: u64) -> u64 {
    let has_queued = bytes >= SEVERAL_SEGMENTS_BYTES && sending.round_trip_ns >= SLOW_ROUND_TRIP_NS;
    let in_network_ns = if has_queued { sending.busy_ns.min(2 * sending.round_trip_ns) } else { 0 };
    age_ns.saturating_sub(sending.quiet_ns).max(in_network_ns)
}

impl Arrival {
    /// Records what [`super::Requests::slow_delivery`] gave.
    #[cold]
    pub(crate) fn record_delivery(&self, journey: Range<u64>, labels: Labels<'_>) {
        SEND_WAIT.record(Parent::Root, journey, &self.attributes(labels));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    fn journey_ms(bytes: u64, quiet_round_trip_and_busy_ms: [u64; 3]) -> u64 {
        let [quiet_ns, round_trip_ns, busy_ns] = quiet_round_trip_and_busy_ms.map(|ms| ms * MS);
        journey_ns(Sending { quiet_ns, round_trip_ns, busy_ns }, bytes, 500 * MS) / MS
    }

    #[test]
    fn a_journey_is_the_time_unsent_or_the_time_in_queues() {
        assert_eq!(journey_ms(100, [300, 1, 200]), 200);
        assert_eq!(journey_ms(32_768, [500, 84, 132]), 132);
    }

    #[test]
    fn delayed_acknowledgements_and_a_client_that_thinks_are_no_journey() {
        assert_eq!(journey_ms(32_768, [500, 6, 44]), 0);
        assert_eq!(journey_ms(32_768, [500, 150, 0]), 0);
        assert_eq!(journey_ms(100, [500, 200, 200]), 0);
    }

    #[test]
    fn only_a_reply_that_was_ready_and_follows_at_once_has_queued() {
        let backlog = Backlog { since_ns: 10 * MS, moved_ns: Some(100 * MS) };
        let waiter = |arrived_ms| Waiter { request: Handle(7), arrived_ns: arrived_ms * MS };
        assert_eq!(backlog.joined_ns(waiter(1), 101 * MS), Some(10 * MS));
        assert_eq!(backlog.joined_ns(waiter(1), 900 * MS), None);
        assert_eq!(backlog.joined_ns(waiter(101), 102 * MS), None);
        child_ended(Handle(7), 60 * MS);
        assert_eq!(backlog.joined_ns(waiter(1), 101 * MS), Some(60 * MS));
    }
}
