//! What leaves the queue: a record as it came, or a tree added to the totals.

use super::held::{Fate, Held, HeldId};
use super::sums::{Finished, Lineage, Spot};
use super::{Queued, Step, Thinner, totals_line};
use crate::Parent;
use crate::control::Keep;
use crate::packed::{Attrs, Body, Record};
use crate::room::{Room, copy_of};

impl Thinner {
    pub(super) fn pass_on(&mut self, queued: Queued, out: &mut impl FnMut(&Record<'_>)) {
        let Queued { step, thread, time_ns, .. } = queued;
        let (id, is_last) = match step {
            Step::Start { id, .. } | Step::Update { id, .. } => (id, false),
            Step::Stop(id) | Step::Discard(id) => (id, true),
            Step::End { application } => {
                return out(&Record {
                    pid: self.pid,
                    thread,
                    time_ns,
                    body: Body::End { application },
                });
            }
        };
        let Some(held) = self.held.get_mut(id) else { return };
        held.dequeued = is_last;
        match held.fate {
            Fate::Whole | Fate::Early { .. } => self.write(id, queued, out),
            Fate::FoldedTop if is_last => return self.fold(id, out),
            Fate::Spent => {}
            Fate::FoldedTop | Fate::Folded | Fate::Undecided => return,
        }
        if is_last && let Some(held) = self.held.get(id) {
            if held.linked {
                self.by_number.remove(&held.number);
            }
            self.held.remove(id);
        }
    }

    fn write(&mut self, id: HeldId, queued: Queued, out: &mut impl FnMut(&Record<'_>)) {
        match queued.step {
            Step::Start { .. } => self.written.open(id, &mut self.held),
            Step::Stop(_) | Step::Discard(_) => {
                self.link_for_late_totals(id, queued, out);
                self.note_written_end(id, out);
            }
            Step::Update { .. } | Step::End { .. } => {}
        }
        let Some(held) = self.held.get_mut(id) else { return };
        let may_lack_children = held.fate != Fate::Whole && matches!(queued.step, Step::Stop(_));
        let self_ns = may_lack_children.then(|| held.take_self_ns());
        let Held { number, class, parent, backdated, .. } = *held;
        let attrs = Attrs(&held.attrs[held.attrs_written..][..queued.attr_words]);
        if matches!(queued.step, Step::Start { .. }) && held.stop.is_none() {
            held.opening = copy_of(attrs.0);
        }
        let unwritten = self.courses.get(held.course).map_or(&[][..], |it| it.0.unwritten);
        let attrs = attrs.without(unwritten, &mut self.unnamed);
        let body = match (queued.step, held.stop) {
            (Step::Start { link, .. }, _) => {
                Body::Start { number, class, parent, link, backdated, attrs }
            }
            (Step::Update { link, .. }, _) => Body::Update { number, link, attrs },
            (_, Some((_, status))) => Body::Stop { number, status, self_ns, attrs },
            (_, None) => Body::Discard { number },
        };
        out(&Record { pid: self.pid, thread: queued.thread, time_ns: queued.time_ns, body });
        held.attrs_written += queued.attr_words;
        if held.attrs_written > held.attrs.len() / 2 {
            held.attrs.drain(..std::mem::take(&mut held.attrs_written));
        }
    }

    /// An explicit child that outlives a written parent may be folded, and its totals then name
    /// that parent after its stop.
    fn link_for_late_totals(&mut self, id: HeldId, end: Queued, out: &mut impl FnMut(&Record<'_>)) {
        if let Some(held) = self.held.get_mut(id)
            && held.fate != Fate::Whole
            && !held.explicit_children.is_empty()
            && !std::mem::replace(&mut held.linked, true)
        {
            let body = Body::Update { number: held.number, link: true, attrs: Attrs::default() };
            out(&Record { pid: self.pid, thread: end.thread, time_ns: end.time_ns, body });
        }
    }

    /// Writes the totals that this transaction could claim, while a reader still sees it open.
    fn note_written_end(&mut self, id: HeldId, out: &mut impl FnMut(&Record<'_>)) {
        let Some(held) = self.held.get_mut(id) else { return };
        let Held { thread, order, number, .. } = *held;
        let allowance = held.allowance(self.now_ns).map_or(0, |left| *left);
        self.written.close(id, allowance, &mut self.held);
        let mut out = totals_line(self.pid, self.now_ns, out);
        let within = |order, number| Spot::Within { thread, order, number };
        for sums in self.intervals.all() {
            sums.write_hanging(Spot::Parent(number)..=Spot::Parent(number), &mut out);
            sums.write_hanging(within(order, 0)..=within(u64::MAX, u64::MAX), &mut out);
        }
    }

    fn spot_of(&self, top: &Held) -> Spot {
        let around = self.written_around(top).and_then(|id| self.held.get(id));
        match (top.parent, around) {
            (Parent::Inferred, Some(&Held { thread, order, number, .. })) => {
                Spot::Within { thread, order, number }
            }
            (Parent::Inferred | Parent::None, _) => Spot::Root,
            (Parent::Local(number), _) if self.written.has_link(number) => Spot::Parent(number),
            (Parent::Local(number), Some(parent)) if !parent.discarded => Spot::Parent(number),
            (Parent::Local(_), _) if top.held_parent.is_some() => Spot::Root,
            (Parent::Local(_) | Parent::Remote(..), _) => Spot::Orphan,
        }
    }

    fn fold(&mut self, top: HeldId, out: &mut impl FnMut(&Record<'_>)) {
        let Some(held) = self.held.get(top) else { return };
        let (spot, is_paused) = (self.spot_of(held), self.keeps(top, &Keep::Nothing));
        let mut out = totals_line(self.pid, self.now_ns, out);
        let sums = self.intervals.at(held.start_ns.min(self.now_ns), &mut out);
        self.folding.room(1).push((top, Lineage::default()));
        while let Some((id, parent)) = self.folding.pop() {
            let Some(held) = self.held.get_mut(id) else { continue };
            held.fate = Fate::Spent;
            let (dequeued, self_ns) = (held.dequeued, held.take_self_ns());
            if let Some(held) = self.held.get(id)
                && let Some((stop_ns, status)) = held.stop
            {
                let (time_ns, attrs) = (held.start_ns..stop_ns, Attrs(&held.attrs));
                let course = self.courses.get(held.course);
                let kept_only = course.map_or(&self.rules.kept_only, |it| &it.0.kept_only);
                let attrs = attrs.without(kept_only, &mut self.unnamed);
                let finished = Finished { class: held.class, time_ns, self_ns, status, attrs };
                self.paused.count += u64::from(is_paused);
                let lineage =
                    if is_paused { parent } else { sums.add((spot, parent), finished, &mut out) };
                self.held.children(held).for_each(|id| self.folding.room(1).push((id, lineage)));
            }
            if dequeued {
                self.held.remove(id);
            }
        }
        sums.keep_to_limits(&mut out);
    }
}
