//! One transaction that is late: when to look at it, and when to say what was seen.

use std::sync::Arc;

use arm_core::raw::monotonic_ns;
use arm_log::RunId;
use arm_log::state::StateKind;

use crate::host::Host;
use crate::host::board::{Opened, Phase};
use crate::look::{Cause, Instruments, Look, Seen};
use crate::machine::Throttling;
use crate::scribe::Account;
use crate::timeline::{self, Moment, Piece};

/// A transaction is looked at each time its age has grown by this part.
const GROWTH: u64 = 32;
const LONGEST_GAP_NS: u64 = 5_000_000_000;

/// What is still open is told of after this long, and then whenever it waits for something else.
/// While nothing changes, the time doubles up to the second figure.
const TELL_NS: [u64; 2] = [500_000_000, 600_000_000_000];

/// The times that follow from `--slow`.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub(crate) slow_ns: u64,
    pub(crate) look_ns: u64,
    pub(crate) tick_ns: u64,
}

pub(crate) struct Late {
    pub(crate) run: RunId,
    pub(crate) opened: Opened,
    /// Set once a look has been left out for lack of time.
    pub(crate) was_neglected: bool,
    moments: Vec<Moment>,
    phase: Phase,
    is_task: bool,
    /// From the first look at which it could run.
    throttling: Option<Throttling>,
    tell_after_ns: u64,
}

impl Late {
    pub(crate) fn new(run: RunId, opened: Opened) -> Self {
        let (moments, phase, tell_after_ns) = (Vec::new(), Phase::Unknown, TELL_NS[0]);
        Self {
            run,
            opened,
            was_neglected: false,
            moments,
            phase,
            is_task: false,
            throttling: None,
            tell_after_ns,
        }
    }

    pub(crate) fn age_ns(&self) -> u64 {
        monotonic_ns().saturating_sub(self.opened.start_ns)
    }

    pub(crate) fn gap_ns(&self, pace: Pace) -> u64 {
        (self.age_ns() / GROWTH).clamp(pace.look_ns, LONGEST_GAP_NS)
    }

    /// False if its thread has gone.
    pub(crate) fn look(
        &mut self,
        phase: Phase,
        host: &mut Host,
        with: &mut Instruments,
        pace: Pace,
    ) -> bool {
        let look = match phase {
            Phase::OnThread(thread) => {
                let Some(look) = look_at(thread, host, with) else { return false };
                look
            }
            Phase::Polled(word) => look_at(word.thread_or_slot(), host, with)
                // Meanwhile the thread may have gone on to another task.
                .filter(|_| host.board.phase(&self.opened) == Some(phase))
                .unwrap_or_else(|| Look::now(Seen::Unknown)),
            Phase::NotWoken => {
                self.waiting(phase, Cause::new(StateKind::Sleep, "an await that nothing has woken"))
            }
            Phase::Ready => self.waiting(
                phase,
                Cause::new(StateKind::Runnable, "a task that is ready but not polled"),
            ),
            Phase::Unknown => Look::now(Seen::Unknown),
        };
        if self.throttling.is_none() && matches!(look.seen, Seen::Running) {
            self.throttling = Some(with.machine.quotas.of(&host.target.process));
        }
        self.is_task |= !matches!(phase, Phase::OnThread(_));
        self.phase = phase;
        self.add(look, pace);
        true
    }

    fn waiting(&self, phase: Phase, cause: Cause) -> Look {
        let same = self.moments.last().map(|it| &it.look.seen).filter(|_| self.phase == phase);
        let same = same.filter(|seen| matches!(seen, Seen::Waiting(_))).cloned();
        Look::now(same.unwrap_or_else(|| Seen::Waiting(Arc::new(cause))))
    }

    fn add(&mut self, look: Look, pace: Pace) {
        let turn = match self.phase {
            Phase::OnThread(_) => Some(0),
            Phase::Polled(word) => Some(word.0),
            _ => None,
        };
        if self.moments.last().is_none_or(|last| last.look.at_ns < look.at_ns) {
            self.moments.push(Moment {
                look,
                turn,
                reach_ns: 2 * self.gap_ns(pace) + pace.tick_ns,
            });
        }
    }

    /// What there is to say so far, if it is time for that.
    pub(crate) fn interim(
        &mut self,
        host: &Host,
        with: &mut Instruments,
        pace: Pace,
    ) -> Option<Account> {
        let (first, last) = (&self.moments.first()?.look, &self.moments.last()?.look);
        let has_changed = match (&first.seen, &last.seen) {
            (Seen::Waiting(a), Seen::Waiting(b)) => {
                (a.kind, &a.what, &a.who) != (b.kind, &b.what, &b.who)
            }
            (a, b) => std::mem::discriminant(a) != std::mem::discriminant(b),
        };
        let due_ns = if has_changed { TELL_NS[0] } else { self.tell_after_ns };
        (last.at_ns - first.at_ns >= due_ns && self.age_ns() >= pace.slow_ns).then_some(())?;
        self.tell_after_ns = (2 * self.tell_after_ns).min(TELL_NS[1]);
        let account = self.account(host, with, pace);
        self.moments.drain(..self.moments.len() - 1);
        self.throttling = None;
        account
    }

    /// What is left to say, now that it has stopped or can be watched no further.
    pub(crate) fn finish(
        mut self,
        host: &mut Host,
        with: &mut Instruments,
        pace: Pace,
    ) -> Option<Account> {
        (!self.moments.is_empty()).then_some(())?;
        let mut last = None;
        if let Some((thread, target)) = self.phase.thread().and_then(|id| host.thread(id)) {
            with.clocks.close(thread.id);
            // A task's thread has gone on to other work, which its counters would include.
            last = matches!(self.phase, Phase::OnThread(_)).then(|| thread.last_look(target));
        }
        self.add(last.unwrap_or_else(|| Look::now(Seen::Unknown)), pace);
        (self.age_ns() >= pace.slow_ns).then(|| self.account(host, with, pace))?
    }

    fn account(&self, host: &Host, with: &mut Instruments, pace: Pace) -> Option<Account> {
        let mut pieces = timeline::pieces(&self.moments, pace.tick_ns);
        let all_ns: u64 = pieces.iter().map(|piece| piece.spent_ns).sum();
        let is_starved = |piece: &&mut Piece| {
            piece.cause.kind == StateKind::Runnable && piece.cause.what.is_empty()
        };
        let starved_ns: u64 =
            pieces.iter_mut().filter(is_starved).map(|piece| piece.spent_ns).sum();
        // Our own looks delay a thread a little, and that is nobody's fault.
        if starved_ns > all_ns / 8 {
            let earlier =
                self.throttling.clone().unwrap_or_else(|| with.machine.quotas.older.clone());
            let quota = with.machine.quotas.of(&host.target.process).culprit(&earlier, starved_ns);
            let rivals: Vec<_> =
                self.moments.iter().filter_map(|it| it.look.rival.as_ref()).collect();
            let rival =
                rivals.iter().max_by_key(|&rival| rivals.iter().filter(|it| *it == rival).count());
            let who = quota.or(rival.copied().cloned());
            pieces.iter_mut().filter(is_starved).for_each(|piece| piece.who = who.clone());
        }
        let longest =
            pieces.iter().filter(|it| it.cause.device.is_some()).max_by_key(|it| it.spent_ns);
        if let Some(device) = longest.and_then(|piece| piece.cause.device) {
            let who = with.machine.loader(device);
            let on_it = pieces.iter_mut().filter(|piece| piece.cause.device == Some(device));
            on_it.for_each(|piece| piece.who = who.clone());
        }
        let (run, number, is_task) = (self.run, self.opened.number, self.is_task);
        (all_ns > 0).then_some(Account { run, number, is_task, pieces })
    }
}

fn look_at(thread: u32, host: &mut Host, with: &mut Instruments) -> Option<Look> {
    let look = host.thread(thread).and_then(|(thread, target)| thread.look(target, with));
    if look.is_none() {
        // In a pid namespace, a later thread may get its id.
        host.threads.remove(&thread);
    }
    look
}
