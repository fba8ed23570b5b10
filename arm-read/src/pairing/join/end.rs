//! One end of a call, and what two ends say about their hosts' clocks.

use std::hash::BuildHasher;

use arm_log::nfs::{self, Side};
use arm_log::{Attrs, Value};
use rustc_hash::FxBuildHasher;

use crate::catalog::ClassId;
use crate::pairing::nodes::{Node, NodeId};
use crate::stream::TransactionId;

/// Two clocks drift apart by at most one part in so many: the most that NTP corrects.
const DRIFT: i128 = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Open,
    Unfinished,
    /// The node of an RPC may have been given out since.
    Stopped(NodeId),
}

/// An RPC or a request.
#[derive(Clone, Copy, Debug)]
pub(super) struct End {
    pub(super) id: TransactionId,
    pub(super) class: ClassId,
    pub(super) side: Side,
    pub(super) progress: Progress,
    /// A hash of the client's address, as the server saw it.
    pub(super) address: u64,
    pub(super) operation: Option<&'static str>,
    pub(super) start_ns: u64,
    pub(super) start_unix_ns: i64,
    pub(super) duration_ns: u64,
    pub(super) wait_ns: u64,
}

impl End {
    /// With its xid. `None` if it has none so far.
    pub(super) fn of(node: &Node, side: Side, progress: Progress) -> Option<(u32, Self)> {
        let (mut xid, mut address, mut operation, mut wait_ns) = (None, 0, None, 0);
        for attr in Attrs::from_text(&node.text) {
            match attr {
                (nfs::XID_KEY, Value::Label(label)) => xid = nfs::xid(label.escaped()),
                (nfs::OPERATION_KEY, Value::Label(label)) => {
                    operation = nfs::main_operation(label.escaped());
                }
                (key, Value::Label(label)) if key == nfs::CLIENT_KEY.as_bytes() => {
                    address = FxBuildHasher.hash_one(label.escaped());
                }
                (b"wait_ns", Value::Quantity(ns)) => wait_ns = ns.max(0) as u64,
                _ => {}
            }
        }
        let facts = &node.facts;
        let end = Self {
            id: facts.id(),
            class: facts.class,
            side,
            progress,
            address,
            operation,
            start_ns: facts.start_ns,
            start_unix_ns: facts.start_unix_ns,
            duration_ns: facts.length_ns,
            wait_ns,
        };
        Some((xid?, end))
    }

    pub(super) fn has_stopped(&self) -> bool {
        matches!(self.progress, Progress::Stopped(_))
    }

    /// The wall clock at its stop, or else at its start.
    pub(super) fn last_unix_ns(&self) -> i64 {
        self.start_unix_ns.saturating_add_unsigned(self.duration_ns)
    }
}

/// The least and the most by which the server's monotonic clock can be ahead of the client's.
/// Unlike their wall clocks, those are never set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lead {
    pub(super) least_ns: i128,
    pub(super) most_ns: i128,
}

impl Lead {
    /// The leads that put `request` inside `rpc`. If it is the longer one, the least is above the most.
    pub(super) fn of(rpc: &End, request: &End) -> Self {
        let most_ns = i128::from(request.start_ns) - i128::from(rpc.start_ns);
        let rpc_ns = if rpc.has_stopped() { rpc.duration_ns } else { u64::MAX };
        Self { least_ns: most_ns + i128::from(request.duration_ns) - i128::from(rpc_ns), most_ns }
    }

    /// The lead that the two would have if their wall clocks agreed.
    pub(super) fn by_wall_clocks(rpc: &End, request: &End) -> Self {
        let boot_ns = |end: &End| i128::from(end.start_unix_ns) - i128::from(end.start_ns);
        let ns = boot_ns(rpc) - boot_ns(request);
        Self { least_ns: ns, most_ns: ns }
    }

    /// By how much a request is too long for its RPC, beyond what drift explains.
    pub(super) fn excess_ns(self, request: &End) -> i128 {
        self.least_ns - self.most_ns - i128::from(request.duration_ns) / DRIFT
    }

    /// How far it is from `other`. 0 if they overlap.
    pub(super) fn distance_ns(self, other: Self) -> i128 {
        (self.least_ns - other.most_ns).max(other.least_ns - self.most_ns).max(0)
    }

    /// What it can have become in so much time.
    pub(super) fn after(self, elapsed_ns: u64) -> Self {
        let drift_ns = i128::from(elapsed_ns) / DRIFT;
        Self { least_ns: self.least_ns - drift_ns, most_ns: self.most_ns + drift_ns }
    }

    /// The part of it that is within `other`, or else its nearest point.
    pub(super) fn narrowed(self, other: Self) -> Self {
        let within = |ns: i128| ns.max(self.least_ns).min(self.most_ns);
        Self { least_ns: within(other.least_ns), most_ns: within(other.most_ns) }
    }
}
