//! Transactions that are open, or whose records are still held back.
//!
//! The kernel tells much too late for a `start` record: an RPC's name comes from another thread,
//! a v4 operation's at its end, and a request can be served before its RPC is logged as sent. So
//! records wait in one queue, in order, and until they leave it their drafts can be amended.

use std::collections::VecDeque;

use arm_log::thin::Thresholds;
use rustc_hash::FxHashMap;
use slab::Slab;

use super::Selection;
use super::classes::{Class, Classes};
use super::facts::Facts;

/// Names a draft, which may have been written and let go since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Id {
    slot: usize,
    /// The transaction's number in the log.
    pub(super) number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Stopped { thread: u32, time_ns: u64 },
    Withdrawn,
}

/// How far a draft's `start` has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Queued,
    /// Its turn came before its name did. It joins the queue again with the name.
    Postponed,
    Written,
}

#[derive(Debug)]
pub(super) struct Draft {
    number: u64,
    pub(super) class: Class,
    pub(super) parent: Option<Id>,
    pub(super) thread: u32,
    pub(super) start_ns: u64,
    pub(super) end: Option<End>,
    pub(super) facts: Facts,
    pub(super) progress: Progress,
    /// `class` is only a stand-in so far.
    pub(super) awaits_name: bool,
    /// It may outlive its parent: see [`Ledger::waiter`].
    pub(super) is_rpc: bool,
    pub(super) is_parent: bool,
    /// It still has to be given `link=1`, for a child whose start comes after its stop.
    pub(super) needs_link: bool,
    /// Its start was postponed or set aside, so thinning must not judge it by its age.
    pub(super) is_backdated: bool,
    was_slow: bool,
}

impl Draft {
    fn is_nameless_operation(&self) -> bool {
        self.awaits_name && !self.is_rpc
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Start(Id),
    End(Id),
    Lost(u64),
}

#[derive(Debug)]
pub(super) struct Ledger {
    pub(super) selection: Selection,
    pub(super) classes: Classes,
    /// The time of the latest event.
    pub(super) now_ns: u64,
    pub(super) missed_ends: u64,
    drafts: Slab<Draft>,
    /// Each step, and when it was queued.
    queue: VecDeque<(Step, u64)>,
    /// By thread: the steps that wait for a v4 operation's name. See [`Self::set_aside`].
    aside: FxHashMap<u32, Vec<(Step, u64)>>,
    numbers: u64,
    saw_slow: bool,
}

impl Ledger {
    pub(super) fn new(selection: Selection, slow: Option<Thresholds>) -> Self {
        Self {
            selection,
            classes: Classes::new(slow),
            now_ns: 0,
            missed_ends: 0,
            drafts: Slab::new(),
            queue: VecDeque::new(),
            aside: FxHashMap::default(),
            numbers: 0,
            saw_slow: false,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.drafts.len()
    }

    /// `None` for a transaction that is not selected, or no longer held.
    pub(super) fn get(&mut self, id: Option<Id>) -> Option<&mut Draft> {
        let id = id?;
        self.drafts.get_mut(id.slot).filter(|draft| draft.number == id.number)
    }

    pub(super) fn amend(&mut self, id: Option<Id>, change: impl FnOnce(&mut Facts)) {
        if let Some(draft) = self.get(id) {
            change(&mut draft.facts);
        }
    }

    pub(super) fn open(
        &mut self,
        class: Class,
        parent: Option<Id>,
        (thread, start_ns): (u32, u64),
        facts: Facts,
    ) -> Id {
        self.numbers += 1;
        let draft = Draft {
            number: self.numbers,
            class,
            parent: self.claim_as_parent(parent),
            thread,
            start_ns,
            end: None,
            facts,
            progress: Progress::Queued,
            awaits_name: class == Class::UNSENT || class == Class::SOME_OPERATION,
            is_rpc: false,
            is_parent: false,
            needs_link: false,
            is_backdated: false,
            was_slow: false,
        };
        let id = Id { slot: self.drafts.insert(draft), number: self.numbers };
        self.enqueue(Step::Start(id));
        id
    }

    fn claim_as_parent(&mut self, id: Option<Id>) -> Option<Id> {
        let parent = self.get(id).filter(|parent| parent.end != Some(End::Withdrawn))?;
        parent.is_parent = true;
        parent.needs_link |= parent.end.is_some();
        id
    }

    /// Gives `child` a parent that began before it, unless it is too late for that.
    pub(super) fn adopt(&mut self, child: Id, parent: Option<Id>) {
        let parent = self.claim_as_parent(parent);
        if let Some(child) = self.get(Some(child)).filter(|it| it.progress == Progress::Queued) {
            child.parent = parent;
        }
    }

    pub(super) fn name(&mut self, id: Option<Id>, class: Class) {
        if let Some(draft) = self.get(id).filter(|draft| draft.awaits_name) {
            draft.class = class;
        }
        self.stop_waiting_for_name(id);
    }

    fn stop_waiting_for_name(&mut self, id: Option<Id>) {
        let (Some(draft), Some(id)) = (self.get(id), id) else { return };
        let (was_nameless_operation, thread) = (draft.is_nameless_operation(), draft.thread);
        draft.awaits_name = false;
        if draft.progress == Progress::Postponed {
            draft.progress = Progress::Queued;
            self.enqueue(Step::Start(id));
        } else if was_nameless_operation && let Some(steps) = self.aside.remove(&thread) {
            steps.into_iter().rev().for_each(|step| self.queue.push_front(step));
        }
    }

    pub(super) fn stop_waiting_for_names(&mut self) {
        let nameless = self.drafts.iter().filter(|(_, draft)| draft.awaits_name);
        let ids: Vec<_> = nameless.map(|(slot, draft)| Id { slot, number: draft.number }).collect();
        ids.into_iter().for_each(|id| self.stop_waiting_for_name(Some(id)));
    }

    pub(super) fn stop(&mut self, id: Option<Id>, thread: u32, time_ns: u64) {
        let Some(&mut Draft { class, start_ns, was_slow, ref facts, .. }) = self.get(id) else {
            return;
        };
        let time_ns = time_ns.max(start_ns);
        let latency_ns = facts.with_wait(time_ns - start_ns);
        self.saw_slow |= !was_slow && self.classes.is_slow(class, latency_ns);
        self.end(id, End::Stopped { thread, time_ns });
    }

    /// Takes back what turned out to be no transaction.
    pub(super) fn withdraw(&mut self, id: Option<Id>) {
        self.end(id, End::Withdrawn);
    }

    /// Takes back a transaction whose end cannot be known.
    pub(super) fn lose(&mut self, id: Option<Id>) {
        self.withdraw(id);
        self.count_lost(id.is_some().into());
    }

    fn end(&mut self, id: Option<Id>, end: End) {
        self.stop_waiting_for_name(id);
        if let (Some(draft), Some(id)) = (self.get(id).filter(|draft| draft.end.is_none()), id) {
            draft.end = Some(end);
            self.enqueue(Step::End(id));
        }
    }

    pub(super) fn count_lost(&mut self, count: u64) {
        match self.queue.back_mut() {
            _ if count == 0 => {}
            Some((Step::Lost(sum), _)) => *sum = sum.saturating_add(count),
            _ => self.enqueue(Step::Lost(count)),
        }
    }

    fn enqueue(&mut self, step: Step) {
        self.queue.push_back((step, self.now_ns));
    }

    /// The parent for an RPC: of the calls that caused it, the innermost that lasts as long as it
    /// does. There its time explains the wait. If none does, it is the one that submitted it.
    /// ```text
    /// nfs.fop.read       |============|
    /// nfs.aop.readahead   ==              submits a and b
    /// a                    =========      under nfs.fop.read
    /// b                    =============  under nfs.aop.readahead
    /// ```
    pub(super) fn waiter(&mut self, submitter: Option<Id>, rpc_end: Option<End>) -> Option<Id> {
        let until_ns = |end| match end {
            Some(End::Stopped { time_ns, .. }) => time_ns,
            Some(End::Withdrawn) => 0,
            None => u64::MAX,
        };
        let mut id = submitter;
        while let Some(call) = self.get(id) {
            if until_ns(call.end) >= until_ns(rpc_end) {
                return id;
            }
            id = call.parent;
        }
        submitter
    }

    pub(super) fn look_for_slow(&mut self, now_ns: u64) {
        if !self.classes.have_thresholds() {
            return;
        }
        for (_, draft) in self.drafts.iter_mut().filter(|(_, it)| it.end.is_none() && !it.was_slow)
        {
            draft.was_slow = self
                .classes
                .is_slow(draft.class, draft.facts.with_wait(now_ns.saturating_sub(draft.start_ns)));
            self.saw_slow |= draft.was_slow;
        }
    }

    pub(super) fn take_slow(&mut self) -> bool {
        std::mem::take(&mut self.saw_slow)
    }

    pub(super) fn held_records(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn oldest_held_ns(&self) -> Option<u64> {
        self.queue.front().map(|queued| queued.1)
    }

    /// Takes a step off the queue. `None` if it has to wait elsewhere.
    pub(super) fn next_step(&mut self) -> Option<(Step, u64)> {
        let queued = self.queue.pop_front()?;
        (!self.classes.have_thresholds() || self.set_aside(queued).is_none()).then_some(queued)
    }

    /// Thinning would count a call as a root if it came before its parent. So when a v4 operation
    /// has no name at its turn, it waits with all that follows on its thread.
    fn set_aside(&mut self, queued: (Step, u64)) -> Option<()> {
        let (Step::Start(id) | Step::End(id)) = queued.0 else { return None };
        let draft = self.drafts.get_mut(id.slot)?;
        let steps = match draft.is_nameless_operation() {
            true => self.aside.entry(draft.thread).or_default(),
            false => self.aside.get_mut(&draft.thread)?,
        };
        draft.is_backdated = true;
        steps.push(queued);
        Some(())
    }

    pub(super) fn remove(&mut self, id: Id) -> Option<Draft> {
        self.drafts.try_remove(id.slot)
    }
}
