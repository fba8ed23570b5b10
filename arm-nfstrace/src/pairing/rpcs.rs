//! The client's RPC tasks.
//!
//! A transaction is one attempt, which is what `mountstats` counts: a task that the kernel
//! restarts ends several times, and a retransmission stays within its attempt.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::classes::Class;
use super::errors::Error;
use super::facts::{Caller, Facts};
use super::labels::Spot;
use super::ledger::{Id, Ledger};
use crate::event::{Event, Procedure, Task, What};
use crate::probes::{Layer, Side};

/// At least so many ended tasks are remembered, in case they are restarted.
const ENDED_TASKS: usize = 16_384;

/// So many requests are remembered, in case their RPC is logged as sent after them.
const EARLY_REQUESTS: usize = 1024;

/// What every attempt of a task has from its beginning.
#[derive(Clone, Copy, Debug)]
struct Origin {
    parent: Option<Id>,
    caller: Caller,
    thread: u32,
    is_selected: bool,
    /// When the task began, or its last attempt ended.
    since_ns: u64,
}

#[derive(Clone, Copy, Debug)]
struct Attempt {
    origin: Origin,
    id: Option<Id>,
    procedure: Option<(Class, u32)>,
    xid: Option<u32>,
    /// The status, thread and time of `rpc_task_end`.
    end: Option<(i32, u32, u64)>,
}

#[derive(Clone, Copy, Debug)]
struct EarlyRequest {
    id: Id,
    xid: u32,
    version: u32,
    seen_ns: u64,
}

#[derive(Debug, Default)]
pub(super) struct Rpcs {
    open: FxHashMap<Task, Attempt>,
    by_xid: FxHashMap<u32, Task>,
    /// Each client numbers its own tasks, so this is only the last to begin with that number.
    by_number: FxHashMap<u32, Task>,
    /// By thread: a task that has ended, and is counted next if it had a request slot.
    ending: FxHashMap<u32, Task>,
    /// By thread: the RPC that was counted last, to which a payload belongs.
    counted: FxHashMap<u32, Id>,
    /// The newer and the older generation.
    ended: [FxHashMap<Task, Origin>; 2],
    forgot_ended: bool,
    early_requests: VecDeque<EarlyRequest>,
}

impl Rpcs {
    pub(super) fn len(&self) -> usize {
        self.open.len().max(self.ending.len()).max(self.counted.len())
    }

    pub(super) fn begin(
        &mut self,
        event: &Event<'_>,
        task: Task,
        parent: Option<Id>,
        ledger: &mut Ledger,
    ) {
        self.settle(task, ledger);
        if let Some(stale) = self.take(task) {
            ledger.missed_ends += u64::from(stale.id.is_some());
            ledger.lose(stale.id);
        }
        let origin = Origin {
            parent,
            caller: if event.in_interrupt { Caller::default() } else { Caller::of(event) },
            thread: event.thread,
            is_selected: ledger.selection.keeps(Layer::Rpc, event),
            since_ns: event.time_ns,
        };
        self.open.insert(task, Attempt::open(origin, ledger));
        self.by_number.insert(task.id, task);
    }

    /// The task's open attempt, or a new one if it has ended and now goes on.
    fn attempt(&mut self, task: Task, ledger: &mut Ledger) -> Option<&mut Attempt> {
        if !self.open.contains_key(&task) {
            let origin = self.ended.iter_mut().find_map(|ended| ended.remove(&task))?;
            self.open.insert(task, Attempt::open(origin, ledger));
        }
        self.open.get_mut(&task)
    }

    pub(super) fn request(&mut self, task: Task, procedure: Procedure<'_>, ledger: &mut Ledger) {
        if let Some(attempt) = self.attempt(task, ledger).filter(|it| it.procedure.is_none()) {
            let class = ledger.classes.of_procedure(Side::Client, procedure);
            attempt.procedure = Some((class, procedure.version));
            ledger.name(attempt.id, class);
        }
    }

    pub(super) fn transmit(&mut self, task: Task, xid: u32, ledger: &mut Ledger) {
        let Some(attempt) = self.open.get_mut(&task).filter(|it| it.xid != Some(xid)) else {
            return;
        };
        if let Some(former) = attempt.xid.replace(xid) {
            self.by_xid.remove(&former);
        }
        self.by_xid.insert(xid, task);
        ledger.amend(attempt.id, |facts| facts.xid = Some(xid));
        let since_begin = |early: &&EarlyRequest| early.seen_ns >= attempt.origin.since_ns;
        for early in self.early_requests.iter().rev().take_while(since_begin) {
            if early.xid == xid {
                attempt.adopt(early.id, early.version, ledger);
            }
        }
    }

    /// Puts a request of this kernel's server under the RPC that it serves, now or later.
    pub(super) fn link(&mut self, id: Id, xid: u32, version: u32, ledger: &mut Ledger) {
        if let Some(attempt) = self.by_xid.get(&xid).and_then(|task| self.open.get(task)) {
            return attempt.adopt(id, version, ledger);
        }
        if self.early_requests.len() == EARLY_REQUESTS {
            self.early_requests.pop_front();
        }
        self.early_requests.push_back(EarlyRequest { id, xid, version, seen_ns: ledger.now_ns });
    }

    pub(super) fn spot(&self, task: Task) -> Spot {
        let spot = |attempt: &Attempt| Spot { own: attempt.id, around: attempt.origin.parent };
        self.open.get(&task).map(spot).unwrap_or_default()
    }

    pub(super) fn retransmit(&mut self, task: Task, ledger: &mut Ledger) {
        let id = self.open.get(&task).and_then(|attempt| attempt.id);
        ledger.amend(id, |facts| *facts.retransmits.get_or_insert(0) += 1);
    }

    pub(super) fn end(&mut self, event: &Event<'_>, task: Task, status: i32, ledger: &mut Ledger) {
        self.counted.remove(&event.thread);
        let Some(attempt) = self.attempt(task, ledger) else { return };
        attempt.end = Some((status, event.thread, event.time_ns));
        if let Some(earlier) = self.ending.insert(event.thread, task).filter(|&it| it != task) {
            self.settle(earlier, ledger);
        }
    }

    /// A task that finds nothing to do, such as an OPEN that a delegation covers, has no end.
    pub(super) fn complete(&mut self, number: u32, ledger: &mut Ledger) {
        let Some(&task) = self.by_number.get(&number) else { return };
        if self.open.get(&task).is_some_and(|it| it.procedure.is_none() && it.end.is_none())
            && let Some(attempt) = self.take(task)
        {
            ledger.withdraw(attempt.id);
            // If it was another client's task that completed, this one will go on.
            self.remember(task, attempt.origin);
        }
    }

    /// The kernel has added the attempt to `mountstats`.
    pub(super) fn counted(
        &mut self,
        event: &Event<'_>,
        task: Task,
        backlog_us: u64,
        ledger: &mut Ledger,
    ) {
        self.ending.remove(&event.thread);
        self.counted.remove(&event.thread);
        let Some(attempt) = self.take(task) else {
            // It began before the trace did, or it is a restart of a task that was forgotten.
            return ledger.count_lost(self.forgot_ended.into());
        };
        // An RPC that was never sent has no time of sending, and the kernel prints a negative one.
        let duration_ns = event.time_ns.saturating_sub(attempt.origin.since_ns);
        let backlog_ns = backlog_us.checked_mul(1000).filter(|&ns| ns / 2 <= duration_ns);
        ledger.amend(attempt.id, |facts| facts.backlog_ns = backlog_ns);
        self.stop(task, attempt, event.thread, event.time_ns, ledger);
        let moves_data = |(class, _)| {
            matches!(ledger.classes.last_word(class), b"read" | b"write" | b"read_plus")
        };
        if let Some(id) = attempt.id.filter(|_| attempt.procedure.is_some_and(moves_data)) {
            self.counted.insert(event.thread, id);
        }
    }

    pub(super) fn payload(&mut self, event: &Event<'_>, bytes: u64, ledger: &mut Ledger) {
        ledger.amend(self.counted.remove(&event.thread), |facts| facts.bytes = Some(bytes));
    }

    fn stop(
        &mut self,
        task: Task,
        attempt: Attempt,
        thread: u32,
        time_ns: u64,
        ledger: &mut Ledger,
    ) {
        if let Some((status @ ..0, ..)) = attempt.end {
            let error = Error::Errno(status.unsigned_abs());
            ledger.amend(attempt.id, |facts| facts.error = facts.error.or(Some(error)));
        }
        ledger.stop(attempt.id, thread, time_ns);
        let parent = ledger.get(attempt.id).map_or(attempt.origin.parent, |draft| draft.parent);
        self.remember(task, Origin { parent, since_ns: time_ns, ..attempt.origin });
    }

    fn remember(&mut self, task: Task, origin: Origin) {
        if self.ended[0].len() == ENDED_TASKS {
            self.forgot_ended |= !self.ended[1].is_empty();
            self.ended.swap(0, 1);
            self.ended[0].clear();
        }
        self.ended[0].insert(task, origin);
    }

    fn take(&mut self, task: Task) -> Option<Attempt> {
        let attempt = self.open.remove(&task)?;
        if let Some(xid) = attempt.xid.filter(|xid| self.by_xid.get(xid) == Some(&task)) {
            self.by_xid.remove(&xid);
        }
        if self.by_number.get(&task.id) == Some(&task) {
            self.by_number.remove(&task.id);
        }
        Some(attempt)
    }

    /// Settles the task that has ended on this thread, if the thread goes on without counting it.
    pub(super) fn settle_before(&mut self, event: &Event<'_>, ledger: &mut Ledger) {
        if self.ending.is_empty() || event.in_interrupt {
            return;
        }
        // Where the trace has no flags, an enqueue is the one event that may be an interrupt's.
        if !matches!(event.what, What::RpcStats { .. } | What::Enqueue { .. })
            && let Some(task) = self.ending.remove(&event.thread)
        {
            self.settle(task, ledger);
        }
    }

    /// Settles the tasks that had ended by `time_ns`.
    pub(super) fn settle_until(&mut self, time_ns: u64, ledger: &mut Ledger) {
        let is_recent = |task: &Task| {
            self.open.get(task).and_then(|attempt| attempt.end).is_some_and(|end| end.2 > time_ns)
        };
        let due: Vec<_> = self.ending.extract_if(|_, task| !is_recent(task)).collect();
        due.into_iter().for_each(|(_, task)| self.settle(task, ledger));
    }

    /// Closes an attempt that has ended, and was not seen to be counted.
    fn settle(&mut self, task: Task, ledger: &mut Ledger) {
        let Some((status, thread, time_ns)) = self.open.get(&task).and_then(|it| it.end) else {
            return;
        };
        let Some(mut attempt) = self.take(task) else { return };
        // With no slot it is not in `mountstats`. If it also succeeded, it had nothing to send.
        if attempt.xid.is_none() {
            ledger.withdraw(attempt.id.take());
            if status < 0 {
                attempt.id = Attempt::open(attempt.origin, ledger).id;
                ledger.amend(attempt.id, |facts| {
                    facts.error = Some(Error::Unsent(status.unsigned_abs()));
                    facts.subop = attempt.procedure.map(|(class, _)| class);
                });
            }
        }
        self.stop(task, attempt, thread, time_ns, ledger);
    }

    pub(super) fn lose_all(&mut self, ledger: &mut Ledger) {
        std::mem::take(self).open.into_values().for_each(|attempt| ledger.lose(attempt.id));
    }
}

impl Attempt {
    fn open(origin: Origin, ledger: &mut Ledger) -> Self {
        let id = origin.is_selected.then(|| {
            let facts = Facts { caller: origin.caller, ..Facts::default() };
            ledger.open(Class::UNSENT, origin.parent, (origin.thread, origin.since_ns), facts)
        });
        if let Some(draft) = ledger.get(id) {
            draft.is_rpc = true;
        }
        Self { origin, id, procedure: None, xid: None, end: None }
    }

    fn adopt(&self, request: Id, version: u32, ledger: &mut Ledger) {
        if self.procedure.is_none_or(|procedure| procedure.1 == version) {
            ledger.adopt(request, self.id.or(self.origin.parent));
        }
    }
}
