//! Hangs a server's requests under the RPCs in its clients' logs.
//!
//! The two ends of a call share an id, but their logs take turns by clocks that differ. So each end
//! waits until all others with its id must have come, and `choice` then says which belong together.
//! An RPC waits as any parent does for a child in another process.

mod choice;
mod end;
mod routes;
mod sides;

use std::collections::BTreeSet;

use arm_log::RunId;
use arm_log::nest::Forest;
use arm_log::nfs::{Call, Side};
use rustc_hash::FxHashMap;

use super::nodes::{Kind, List, NodeId};
use super::trees::Trees;
use crate::catalog::ClassId;
use crate::stream::{TransactionId, View};
use choice::Outcome;
use end::{End, Progress};
use routes::Routes;
use sides::Sides;

/// The most by which the wall clocks of a client and its server may differ.
pub const JOINED_CLOCKS_NS: i64 = 10_000_000_000;

/// A thinned log's lines may come 3 seconds late.
const WAIT_NS: i64 = JOINED_CLOCKS_NS + 3_000_000_000;

/// Past either, the ids that have waited longest wait no more.
const WAITING_IDS: usize = 100_000;
const WAITING_BYTES: usize = 48 << 20;

/// With more ends than this, an id tells nothing.
const ENDS_OF_ONE_ID: usize = 32;

/// What became of the requests and RPCs that no `parent=` ties together.
#[derive(Clone, Copy, Debug, Default)]
pub struct JoinCounts {
    /// Requests that hang under their RPCs.
    pub joined: u64,
    /// Requests that do not, as their ids left a doubt.
    pub ambiguous: u64,
    /// Requests that do not, as they last longer than the RPCs with their ids.
    pub too_long: u64,
    /// Whether some could not wait for their other ends, for lack of room.
    pub hurried: bool,
    /// Whether there were any RPCs, and any requests.
    had_ends: [bool; 2],
}

impl JoinCounts {
    /// Whether there were RPCs and requests, but no id that they shared.
    pub fn found_no_match(&self) -> bool {
        self.had_ends == [true; 2] && self.joined + self.ambiguous + self.too_long == 0
    }
}

/// The ends that have one id, and came close together.
#[derive(Debug, Default)]
struct Namesakes {
    ends: Vec<End>,
    /// Set while none of them is open.
    due_ns: Option<i64>,
    is_crowded: bool,
}

#[derive(Debug, Default)]
pub(super) struct Joins {
    /// `None` for logs that are followed, whose views cannot wait and show no trees.
    sides: Option<Sides>,
    is_on: bool,
    calls: FxHashMap<ClassId, Call>,
    by_xid: FxHashMap<u32, Namesakes>,
    due: BTreeSet<(i64, u32)>,
    open: FxHashMap<TransactionId, u32>,
    routes: Routes,
}

impl Joins {
    /// Whether one run has RPCs and another has requests. Until then nothing waits.
    #[inline(always)]
    pub(super) fn is_on(&self) -> bool {
        self.is_on
    }

    /// Which end a transaction of `class` is, if it may be joined.
    #[inline(always)]
    pub(super) fn side(&self, class: ClassId) -> Option<Side> {
        self.is_on.then(|| self.calls.get(&class))?.map(|call| call.side)
    }

    /// False if there is no room for it.
    fn add(&mut self, xid: u32, end: End) -> bool {
        let namesakes = self.by_xid.entry(xid).or_default();
        namesakes.is_crowded |= namesakes.ends.len() >= ENDS_OF_ONE_ID;
        let (has_room, time_ns) = (!namesakes.is_crowded, end.last_unix_ns());
        if has_room {
            namesakes.ends.reserve_exact(1);
            namesakes.ends.push(end);
            if end.progress == Progress::Open {
                self.open.insert(end.id, xid);
            }
        }
        self.schedule(xid, time_ns);
        has_room
    }

    /// Comes after each change to the ends with this id.
    fn schedule(&mut self, xid: u32, time_ns: i64) {
        let Some(namesakes) = self.by_xid.get_mut(&xid) else { return };
        let former_ns = namesakes.due_ns.take();
        former_ns.inspect(|&due_ns| _ = self.due.remove(&(due_ns, xid)));
        if namesakes.ends.is_empty() {
            self.by_xid.remove(&xid);
        } else if namesakes.ends.iter().all(|end| end.progress != Progress::Open) {
            let last_ns = namesakes.ends.iter().map(End::last_unix_ns).fold(time_ns, i64::max);
            let due_ns = *namesakes.due_ns.insert(last_ns.saturating_add(WAIT_NS));
            self.due.insert((due_ns, xid));
        }
    }

    /// Forgets that `id` is open. Gives its xid, and what was known of it.
    fn withdraw(&mut self, id: TransactionId) -> Option<(u32, End)> {
        let xid = self.open.remove(&id)?;
        let ends = &mut self.by_xid.get_mut(&xid)?.ends;
        let end = ends.remove(ends.iter().position(|end| end.id == id)?);
        self.schedule(xid, end.last_unix_ns());
        Some((xid, end))
    }

    pub(super) fn discarded(&mut self, id: TransactionId) {
        self.withdraw(id);
    }

    /// One that never stops is joined to nothing, but still casts doubt on others.
    pub(super) fn unfinished(&mut self, id: TransactionId) {
        if let Some((xid, end)) = self.withdraw(id) {
            self.add(xid, End { progress: Progress::Unfinished, ..end });
        }
    }
}

impl Trees {
    /// Allows joins, and takes what the logs' beginnings show of their runs.
    pub(super) fn expect_sides(&mut self, sides: &[(RunId, Side)]) {
        self.joins.sides.get_or_insert_default();
        sides.iter().for_each(|&(run, side)| self.note_side(run, side));
    }

    /// Takes a class that `run` has defined.
    pub(super) fn note_class(&mut self, run: RunId, class: ClassId) {
        let Some(call) = Call::of(&self.catalog.class(class).name) else { return };
        let side = call.side;
        self.joins.calls.insert(class, call);
        let was_on = self.joins.is_on;
        self.note_side(run, side);
        if self.joins.is_on && !was_on {
            // The other side's may all have gone by, as in logs that were put end to end.
            self.health.joins.had_ends[1 - side as usize] = true;
        }
        if self.joins.side(class) == Some(Side::Server) {
            self.catalog.joinable.insert(class);
        }
    }

    fn note_side(&mut self, run: RunId, side: Side) {
        let Joins { sides: Some(sides), is_on: is_on @ false, calls, .. } = &mut self.joins else {
            return;
        };
        *is_on = sides.add(run, side);
        let requests = calls.iter().filter(|call| *is_on && call.1.side == Side::Server);
        self.catalog.joinable.extend(requests.map(|call| call.0));
    }

    /// Notes the start of an RPC, or of a request with no parent.
    #[inline(never)]
    pub(super) fn end_started(&mut self, node: NodeId, side: Side) {
        if let Some((xid, end)) = End::of(&self.nodes[node], side, Progress::Open) {
            self.joins.add(xid, end);
        }
    }

    /// Notes its stop, before its tree is put together. True for a request that now waits here.
    #[inline(never)]
    pub(super) fn end_stopped(&mut self, node: NodeId, side: Side) -> bool {
        let facts = self.nodes[node].facts;
        self.joins.withdraw(facts.id());
        // An RPC that has been named as a parent has its request already.
        let end = End::of(&self.nodes[node], side, Progress::Stopped(node));
        let Some((xid, end)) = end.filter(|_| side == Side::Server || !facts.is_named) else {
            return false;
        };
        self.health.joins.had_ends[side as usize] = true;
        let waits = self.joins.add(xid, end);
        match (side, waits) {
            (Side::Client, true) => {
                self.nodes[node].facts.is_named = true;
                self.parents.child_started(end.id, true, None, &mut self.health);
            }
            (Side::Client, false) | (Side::Server, true) => {}
            (Side::Server, false) => self.health.joins.ambiguous += 1,
        }
        side == Side::Server && waits
    }

    /// Lets go of all that has waited long enough by the wall clock `now_ns`, or has no room.
    #[inline(never)]
    pub(super) fn join_due(&mut self, now_ns: i64, view: &mut dyn View) -> anyhow::Result<()> {
        let is_full = |trees: &Self| trees.nodes.bytes() > WAITING_BYTES;
        while let Some(&(due_ns, xid)) = self.joins.due.first() {
            // An RPC's tree can go first: its request then follows as a late child.
            self.emit_held_while(is_full, view)?;
            if due_ns > now_ns && self.joins.due.len() <= WAITING_IDS && !is_full(self) {
                break;
            }
            self.joins.due.pop_first();
            let namesakes = self.joins.by_xid.remove(&xid).unwrap_or_default();
            let is_hurried = due_ns > now_ns;
            let Joins { calls, routes, .. } = &mut self.joins;
            let outcomes = match namesakes.is_crowded {
                true => vec![Outcome::Ambiguous; namesakes.ends.len()],
                false => choice::choose(&namesakes.ends, calls, routes, is_hurried),
            };
            let is_joined = |outcome: &Outcome| matches!(outcome, Outcome::Joined { .. });
            self.health.joins.hurried |= is_hurried && !outcomes.iter().any(is_joined);
            self.let_go(&namesakes.ends, &outcomes, view)?;
            self.release_roots(view)?;
        }
        Ok(())
    }

    fn let_go(
        &mut self,
        ends: &[End],
        outcomes: &[Outcome],
        view: &mut dyn View,
    ) -> anyhow::Result<()> {
        let mut children = Vec::from_iter(ends.iter().map(|_| List::default()));
        for (end, &outcome) in ends.iter().zip(outcomes) {
            let (Side::Server, Progress::Stopped(node)) = (end.side, end.progress) else {
                continue;
            };
            let (counts, tree) = (&mut self.health.joins, self.nodes.only(node));
            counts.ambiguous += u64::from(outcome == Outcome::Ambiguous);
            counts.too_long += u64::from(outcome == Outcome::TooLong);
            let Outcome::Joined { rpc, shift_ns } = outcome else {
                self.nodes.roots(tree);
                continue;
            };
            counts.joined += 1;
            if let Kind::Finished { joined_shift_ns, .. } = &mut self.nodes[node].facts.kind {
                *joined_shift_ns = Some(shift_ns);
            }
            self.nodes.join(&mut children[rpc], tree);
        }
        for (end, requests) in ends.iter().zip(children) {
            if let (Side::Client, Progress::Stopped(_)) = (end.side, end.progress) {
                self.place(requests, Some(end.id), view)?;
            }
        }
        Ok(())
    }
}
