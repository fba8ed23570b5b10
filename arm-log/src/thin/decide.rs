//! The head of the queue: is this tree written, or folded into totals?

use std::iter::successors;

use super::Thinner;
use super::held::{Fate, Held, HeldId};
use crate::Parent;
use crate::control::Keep;
use crate::room::Room;

/// The longest that a start waits for its tree to finish.
const HOLD_NS: u64 = 2_000_000_000;

/// How long after its stop a transaction with `link=1` waits for children.
const LATE_CHILD_NS: u64 = 1_000_000_000;

/// How many ordinary descendants are written under a slow transaction that is still open. Without
/// a limit, one forgotten stop would end all thinning on its thread.
const ALLOWANCE: usize = 256;

/// A walk over the head's tree, parents first. It waits at each unfinished member and goes on
/// from there, so a tree is walked once however long it takes.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Each member, with its parent's position in this list.
    members: Vec<(HeldId, Option<usize>)>,
    finished: usize,
    slow: bool,
    ended_badly: bool,
}

fn may_get_children(stopped: &Held, now_ns: u64) -> bool {
    now_ns - stopped.stop_queued_ns < LATE_CHILD_NS
}

impl Thinner {
    /// Whether the stop of `id` can leave the queue. One that states its self time waits for the
    /// children that could still change that.
    #[inline]
    pub(super) fn has_final_self_time(&self, id: HeldId) -> bool {
        self.held.get(id).is_none_or(|held| {
            !matches!(held.fate, Fate::Early { .. })
                || !(held.linked || held.coverage.has_open())
                || !may_get_children(held, self.now_ns)
        })
    }

    /// Gives `top` its fate. False if it has to wait.
    pub(super) fn decide(&mut self, top: HeldId, must: bool) -> bool {
        let keeps_all = self.keeps_all();
        let Some(held) = self.held.get_mut(top).filter(|held| held.fate == Fate::Undecided) else {
            return true;
        };
        if held.discarded {
            held.fate = Fate::Spent;
            return true;
        }
        if keeps_all {
            held.fate = Fate::Whole;
            return true;
        }
        let waited_ns = self.now_ns - held.start_queued_ns;
        if self.survey.members.first() != Some(&(top, None)) {
            let mut members = std::mem::take(&mut self.survey.members);
            members.clear();
            members.room(1).push((top, None));
            self.survey = Survey { members, ..Survey::default() };
        }
        let urgent = top.order <= self.urgent_order;
        let Some(unfinished) = self.resume_survey(must) else {
            self.decide_whole_tree(top);
            return true;
        };
        let Some(unfinished) = self.held.get(unfinished).filter(|held| held.stop.is_none()) else {
            // It only waits for late children. That is no reason to write it, unless they go on.
            let overdue = waited_ns >= HOLD_NS + LATE_CHILD_NS;
            if overdue {
                self.write_early(false);
            }
            return overdue;
        };
        // A back-dated transaction looks slow until its stop, which may be the very next record.
        let is_slow = !unfinished.backdated && unfinished.is_slow(self.now_ns);
        let witness =
            urgent || (is_slow || self.survey.slow) && self.slow_budget.has_room(self.now_ns);
        let overdue = must || waited_ns >= HOLD_NS;
        if witness || overdue {
            self.write_early(witness);
        }
        witness || overdue
    }

    /// The member that the survey has to wait for, if any.
    fn resume_survey(&mut self, must: bool) -> Option<HeldId> {
        while let Some(&(id, parent)) = self.survey.members.get(self.survey.finished) {
            if self.courses.len() > 1 {
                self.inherit_course(id, parent.map(|at| self.survey.members[at].0));
            }
            let survey = &mut self.survey;
            if let Some(held) = self.held.get(id).filter(|held| !held.discarded) {
                if held.stop.is_none()
                    || held.linked && !must && may_get_children(held, self.now_ns)
                {
                    return Some(id);
                }
                survey.slow |= held.is_slow(self.now_ns);
                survey.ended_badly |= held.ended_badly();
                let position = Some(survey.finished);
                self.held
                    .children(held)
                    .for_each(|child| survey.members.room(1).push((child, position)));
            }
            survey.finished += 1;
        }
        None
    }

    /// Marks the member that the survey waits for, and its ancestors, to be written.
    fn write_early(&mut self, witness: bool) {
        let mut position = Some(self.survey.finished);
        while let Some(&(id, parent)) = position.and_then(|at| self.survey.members.get(at)) {
            if let Some(held) = self.held.get_mut(id) {
                held.fate = Fate::Early { witness, allowance: ALLOWANCE };
            }
            self.slow_budget.spend(usize::from(witness));
            position = parent;
        }
    }

    fn decide_whole_tree(&mut self, top: HeldId) {
        let (size, now_ns) = (self.survey.members.len(), self.now_ns);
        let is_paused = self.keeps(top, &Keep::Nothing);
        // What was asked for is bound by no budget.
        let on_request = self.courses.len() > 1
            && !is_paused
            && self.survey.members.iter().any(|&(id, _)| self.keeps(id, &Keep::All));
        let is_open = !is_paused && !on_request;
        let for_slowness = is_open
            && (self.survey.slow || self.draw_on_allowance(top, size))
            && self.slow_budget.has_room(now_ns);
        let for_failure = is_open
            && !for_slowness
            && self.survey.ended_badly
            && self.failure_budget.has_room(now_ns);
        self.slow_budget.spend(if for_slowness { size } else { 0 });
        self.failure_budget.spend(if for_failure { size } else { 0 });

        for &(id, _) in &self.survey.members {
            let Some(held) = self.held.get_mut(id) else { continue };
            held.fate = match on_request || for_slowness || for_failure {
                true if held.discarded => Fate::Spent,
                true => Fate::Whole,
                false if id == top => Fate::FoldedTop,
                false => Fate::Folded,
            };
            if held.linked {
                self.by_number.remove(&held.number);
            }
        }
    }

    /// Whether `size` transactions under `top` may be written as part of a slow tree around them.
    fn draw_on_allowance(&mut self, top: HeldId, size: usize) -> bool {
        let Some(held) = self.held.get(top) else { return false };
        // One that was written whole has all its children already, so it has only crossed `top`.
        let outwards =
            successors(self.written_around(held), |&id| self.held.get(id)?.written_outer);
        let mut early =
            outwards.filter(|&id| self.held.get(id).is_some_and(|it| it.fate != Fate::Whole));
        let (parent, around) = (held.parent, early.next());
        let allowance = match (around.and_then(|id| self.held.get_mut(id)), parent) {
            (Some(around), _) => around.allowance(self.now_ns),
            (None, Parent::Local(number)) => self.written.link(number),
            (None, _) => None,
        };
        allowance.filter(|left| **left >= size).map(|left| *left -= size).is_some()
    }

    /// The written transaction that `held` names as its parent, or that is open around it.
    pub(super) fn written_around(&self, held: &Held) -> Option<HeldId> {
        match held.parent {
            Parent::Inferred if !held.handed_over => self.written.around(held, &self.held),
            _ => held.held_parent,
        }
    }
}
