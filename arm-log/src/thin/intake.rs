//! The tail of the queue: records are paired and nested as they arrive.

use super::held::{Fate, Held, HeldId, Siblings};
use super::{Queued, Step, Thinner};
use crate::nest::{Bundle, Coverage, Forest};
use crate::packed::{Attrs, Body, Record};
use crate::room::Room;
use crate::{Parent, Status};

impl Thinner {
    /// Queues `record`. False for one that is written at once.
    pub(super) fn take_in(&mut self, record: &Record<'_>) -> bool {
        let Some((step, attrs)) = self.step_for(record) else { return false };
        if let Step::Start { id, .. } | Step::Update { id, .. } | Step::Stop(id) = step
            && let Some(held) = self.held.get_mut(id)
        {
            held.attrs.room(attrs.0.len()).extend_from_slice(attrs.0);
            held.wait_ns = attrs.wait_ns().unwrap_or(held.wait_ns);
            if let Some(course) = self.selected_by(attrs) {
                self.set_course(id, course);
            }
        }
        let attr_words = attrs.0.len();
        self.queued_attr_words += attr_words;
        let Record { thread, time_ns, .. } = *record;
        self.queue.room(1).push_back(Queued { step, thread, time_ns, attr_words });
        true
    }

    fn step_for<'a>(&mut self, record: &Record<'a>) -> Option<(Step, Attrs<'a>)> {
        match record.body {
            Body::Start { number, class, parent, link, backdated, attrs } => {
                let id = self.start(record, number, class, parent, backdated);
                self.held.get_mut(id)?.linked = link;
                Some((Step::Start { id, link }, attrs))
            }
            Body::Update { number, link, attrs } => {
                let id = *self.by_number.get(&number)?;
                self.held.get_mut(id).filter(|held| held.frame.is_some())?.linked |= link;
                Some((Step::Update { id, link }, attrs))
            }
            Body::Stop { number, status, attrs, .. } => {
                Some((Step::Stop(self.finish(record, number, Some(status))?), attrs))
            }
            Body::Discard { number } => {
                Some((Step::Discard(self.finish(record, number, None)?), Attrs::default()))
            }
            Body::End { application } => Some((Step::End { application }, Attrs::default())),
            Body::GetId { .. } => {
                self.define(&record.body);
                None
            }
            Body::Process { .. }
            | Body::Init { .. }
            | Body::Blind { .. }
            | Body::Lost { .. }
            | Body::Paused { .. }
            | Body::Totals(_)
            | Body::State { .. }
            | Body::Watch { .. }
            | Body::Exit => None,
        }
    }

    fn start(
        &mut self,
        record: &Record<'_>,
        number: u64,
        class: u32,
        parent: Parent,
        backdated: bool,
    ) -> HeldId {
        let held_parent = match parent {
            Parent::Local(parent) => self.by_number.get(&parent).copied(),
            _ => None,
        };
        self.starts += 1;
        let slow_ns = self.slow_ns_on(0, class);
        let id = self.held.insert(|attrs, coverage| Held {
            order: self.starts,
            number,
            class,
            thread: record.thread,
            start_ns: record.time_ns,
            start_queued_ns: self.now_ns,
            stop_queued_ns: 0,
            wait_ns: 0,
            stop: None,
            slow_ns,
            course: 0,
            opening: Vec::new(),
            parent,
            held_parent,
            backdated,
            linked: false,
            handed_over: false,
            discarded: false,
            dequeued: false,
            fate: Fate::Undecided,
            frame: Some(self.nest.start(record.thread, !backdated)),
            attrs,
            attrs_written: 0,
            coverage,
            adopted: Siblings::default(),
            explicit_children: Siblings::default(),
            older_sibling: None,
            written_outer: None,
            written_inner: None,
        });
        self.by_number.room(1).insert(number, id);
        if let Some(parent_id) = held_parent
            && let Some(parent) = self.held.get_mut(parent_id)
        {
            parent.coverage.open(number, record.time_ns);
            let mut children = parent.explicit_children;
            self.held.join(&mut children, Siblings::of(id));
            if let Some(parent) = self.held.get_mut(parent_id) {
                parent.explicit_children = children;
            }
        }
        id
    }

    /// Stops a transaction or, with no status, discards it.
    fn finish(
        &mut self,
        record: &Record<'_>,
        number: u64,
        status: Option<Status>,
    ) -> Option<HeldId> {
        let id = *self.by_number.get(&number)?;
        let frame = self.held.get_mut(id)?.frame.take()?;
        let at_home = status.is_some() && self.nest.is_on(frame, record.thread);
        let children =
            if at_home { self.nest.claim(frame, &mut self.held) } else { Bundle::default() };

        let held = self.held.get_mut(id)?;
        held.stop = status.map(|status| (record.time_ns, status));
        held.stop_queued_ns = self.now_ns;
        held.discarded = status.is_none();
        held.handed_over = !at_home;
        held.adopted = children.trees;
        held.coverage.merge(children.coverage);
        if !held.linked {
            self.by_number.remove(&number);
        }
        let interval = held.start_ns..record.time_ns;
        let adoptable = (at_home && held.parent == Parent::Inferred).then(|| {
            let mut bundle = Bundle { trees: Siblings::of(id), coverage: Coverage::default() };
            bundle.coverage.add(interval.clone());
            bundle
        });
        if let Some(parent) = held.held_parent.and_then(|parent| self.held.get_mut(parent)) {
            parent.coverage.close(number, interval.start);
            if status.is_some() {
                parent.coverage.add(interval);
            }
        }
        self.nest.leave(frame, adoptable, &mut self.held);
        Some(id)
    }
}
