//! A run's `start`, `update`, `stop`, `discard` and `totals` records, made into trees.

use arm_log::attrs::Tidier;
use arm_log::nest::{Bundle, Coverage, Forest};
use arm_log::nfs::Side;
use arm_log::totals::{Place, TotalsText};
use arm_log::{Attrs, Parent, Record, Status, Text};

use super::nodes::{Facts, Kind, List};
use super::parents::set_self_time;
use super::run::{Open, Run};
use super::trees::Trees;
use crate::catalog::ClassId;
use crate::input::Refusal;
use crate::intervals::DEFAULT_NS;
use crate::stream::{Event, TransactionId, View};

/// The fields of a `start` record.
pub(super) struct Start<'a> {
    pub(super) number: u64,
    pub(super) class: u32,
    pub(super) parent: Parent,
    pub(super) link: bool,
    pub(super) backdated: bool,
    pub(super) attrs: Attrs<'a>,
}

/// One run, with all that its records act on.
pub(super) struct Pairer<'a> {
    pub(super) run: &'a mut Run,
    pub(super) trees: &'a mut Trees,
    pub(super) view: &'a mut dyn View,
}

#[cold]
fn undefined_class(class: u32) -> Refusal {
    Refusal::BadLine(format!("class {class} has no getid record before it"))
}

impl Pairer<'_> {
    fn id(&self, number: u64) -> TransactionId {
        TransactionId { run: self.run.id, number }
    }

    fn named_parent(&self, parent: Parent) -> Option<TransactionId> {
        match parent {
            Parent::Inferred | Parent::None => None,
            Parent::Local(number) => Some(self.id(number)),
            Parent::Remote(run, number) => Some(TransactionId { run, number }),
        }
    }

    /// Starts a transaction. Gives its parent where that is in another run, for the caller to see to.
    #[inline]
    pub(super) fn start(
        &mut self,
        record: &Record<'_>,
        start: Start<'_>,
    ) -> Result<Option<TransactionId>, Refusal> {
        let Start { number, class, link, attrs, .. } = start;
        let (class_id, is_root) =
            self.run.classes.class(class).ok_or_else(|| undefined_class(class))?;
        let parent = match start.parent {
            Parent::Inferred if is_root => Parent::None,
            Parent::Inferred
                if self.trees.joins.side(class_id) == Some(Side::Server)
                    && !self.run.nest.is_busy(record.thread) =>
            {
                Parent::None
            }
            Parent::Remote(run, parent) if run == self.run.id => Parent::Local(parent),
            parent => parent,
        };
        let is_used = !self.run.is_unused(number);
        let (id, of_closed_runs) = (self.id(number), &mut self.trees.early_stops);
        let follows_its_stop = is_used && self.run.take_early_stop(number)
            || !of_closed_runs.is_empty() && of_closed_runs.remove(&id);
        self.trees.health.starts_after_stop += u64::from(follows_its_stop);
        if is_used && !follows_its_stop {
            let open = self.run.open.get(&number).map(|open| &self.trees.nodes[open.node].facts);
            if open.is_some_and(|open| open.start_ns != record.time_ns) {
                return Err(Refusal::BadLine(format!("transaction {number} is already open")));
            }
            self.trees.health.repeated_records += 1;
            return Ok(None);
        }
        let facts = Facts {
            is_named: self.trees.parents.started(self.id(number)) || link,
            ..self.run.facts(record.thread, number, (class, class_id), record.time_ns)
        };
        let node = self.trees.nodes.add(facts, attrs.text());
        if let Some(side) = self.side(class_id, parent) {
            self.trees.end_started(node, side);
        }
        self.run.pass_times_on();
        let frame = self.run.nest.start(record.thread, !start.backdated);
        // Not every writer says `backdated=yes`. Thinning does, and also writes starts late.
        if self.run.nest.time_falls(frame, record.time_ns)
            && start.parent != Parent::Inferred
            && self.run.interval_ns.is_none()
        {
            self.run.nest.adopt_nothing(frame);
        }
        let open =
            Open { node, frame, parent, linked: link, follows_its_stop, tidier: Tidier::NEW };
        self.run.open.insert(number, open);
        self.run.highest_opened = self.run.highest_opened.max(number);
        match parent {
            Parent::Local(parent) => {
                self.trees.name_parent(
                    self.id(parent),
                    Some(self.run),
                    Some((number, record.time_ns)),
                );
                Ok(None)
            }
            parent => Ok(self.named_parent(parent)),
        }
    }

    pub(super) fn update(&mut self, number: u64, link: bool, attrs: Attrs<'_>) {
        let Some(open) = self.run.open.get_mut(&number) else { return };
        let nodes = &mut self.trees.nodes;
        open.linked |= link;
        nodes[open.node].facts.is_named |= link;
        nodes.append_text(open.node, attrs.text());
        if let Some(text) = open.tidier.tidied(&nodes[open.node].text) {
            nodes.replace_text(open.node, text);
        }
    }

    #[inline]
    pub(super) fn stop(
        &mut self,
        record: &Record<'_>,
        number: u64,
        status: Status,
        given_self_ns: Option<u64>,
        attrs: Attrs<'_>,
    ) -> anyhow::Result<()> {
        let Trees { nodes, health, .. } = self.trees;
        let Some(open) = self.run.open.remove(&number) else {
            match self.run.ended.contains(number) {
                true => health.repeated_records += 1,
                false => {
                    health.stops_without_start += 1;
                    self.run.note_stop_without_start(number);
                }
            }
            return Ok(());
        };
        if open.follows_its_stop {
            // The stop has come again, as it does from `recover`.
            health.starts_after_stop -= 1;
            health.stops_without_start -= 1;
            health.repeated_records += 1;
        }
        self.run.ended.insert(number);
        let nest = &mut self.run.nest;
        let at_home = nest.is_on(open.frame, record.thread);
        if at_home {
            nest.time_falls(open.frame, record.time_ns);
        }
        let adoptable = at_home && open.parent == Parent::Inferred;
        let children = if at_home { nest.claim(open.frame, nodes) } else { Bundle::default() };

        nodes.append_text(open.node, attrs.text());
        let node = &mut nodes[open.node];
        node.children = children.trees;
        let facts = &mut node.facts;
        let class = facts.class_in_run;
        let duration_ns = record.time_ns.saturating_sub(facts.start_ns);
        let time = facts.start_ns..facts.start_ns + duration_ns;
        health.stops_before_start += u64::from(record.time_ns < facts.start_ns);
        if adoptable && nest.was_crossed(open.frame) {
            health.crossings += 1;
            health.crossing_class.get_or_insert(facts.class);
        }
        let self_ns = given_self_ns.unwrap_or(0).min(duration_ns);
        facts.length_ns = duration_ns;
        facts.kind = Kind::Finished {
            status,
            self_ns,
            self_is_given: given_self_ns.is_some(),
            has_moved: !at_home,
            joined_shift_ns: None,
        };
        let class_id = facts.class;
        let side = self.side(class_id, open.parent);
        let awaits_its_rpc = side.is_some_and(|side| self.trees.end_stopped(open.node, side));

        let (Trees { nodes, health, parents, .. }, nest) = (&mut *self.trees, &mut self.run.nest);
        let mut covered = children.coverage;
        if nodes[open.node].facts.is_named {
            parents.stopped(open.node, covered, open.linked, nodes, health);
        } else {
            set_self_time(open.node, &mut covered, nodes, health);
            nest.recycle(covered);
        }

        let tree = nodes.only(open.node);
        if adoptable {
            let mut coverage = Coverage::default();
            coverage.add(time);
            nest.leave(open.frame, Some(Bundle { trees: tree, coverage }), nodes);
        } else {
            nest.leave(open.frame, None, nodes);
            if let Parent::Local(parent) = open.parent {
                parents.child_covered(
                    TransactionId { run: self.run.id, number: parent },
                    number,
                    time,
                );
            }
            if !awaits_its_rpc {
                self.place(tree, self.named_parent(open.parent))?;
            }
        }
        if side.is_some() {
            self.trees.join_due(self.run.unix_ns(record.time_ns), self.view)?;
        }
        if self.view.wants_stops()
            && let Some(definition) = self.run.classes.get(class)
        {
            let (name, detail) =
                (Text::from_escaped(&definition.name), Text::from_escaped(&definition.detail));
            self.view.event(&Event::Stop { class, name, detail, duration_ns, status })?;
        }
        Ok(())
    }

    pub(super) fn discard(&mut self, number: u64) -> anyhow::Result<()> {
        let Some(open) = self.abandon(number) else { return Ok(()) };
        self.trees.joins.discarded(self.id(number));
        let start_ns = self.trees.nodes[open.node].facts.start_ns;
        self.trees.nodes.remove(open.node);
        if let Parent::Local(parent) = open.parent {
            self.trees.parents.child_covered(self.id(parent), number, start_ns..start_ns);
        }
        self.place(List::default(), self.named_parent(open.parent))
    }

    /// Ends the run: all that is still open is unfinished, and was open until `until_ns`.
    pub(super) fn close(&mut self, until_ns: u64) -> anyhow::Result<()> {
        let mut numbers: Vec<u64> = self.run.open.keys().copied().collect();
        numbers.sort_unstable();
        for number in numbers {
            let Some(open) = self.abandon(number) else { continue };
            self.trees.joins.unfinished(self.id(number));
            let facts = &mut self.trees.nodes[open.node].facts;
            facts.length_ns = until_ns.saturating_sub(facts.start_ns);
            facts.is_named = false;
            self.trees.health.unfinished += u64::from(!self.trees.catalog.is_lasting(facts.class));
            self.view.event(&Event::LeftOpen { id: self.id(number), parent: open.parent })?;
            self.place(self.trees.nodes.only(open.node), self.named_parent(open.parent))?;
            self.trees.release_roots(self.view)?;
        }
        if !self.run.exited && !self.run.is_watcher {
            let health = &mut self.trees.health;
            health.runs_without_exit += 1;
            health.unwritten_totals_ns = health.unwritten_totals_ns.max(self.run.interval_ns);
        }
        Ok(())
    }

    /// Closes a transaction that will have no stop, and so is nobody's parent.
    fn abandon(&mut self, number: u64) -> Option<Open> {
        let (id, open) = (self.id(number), self.run.open.remove(&number)?);
        let Trees { nodes, health, parents, .. } = self.trees;
        self.run.ended.insert(number);
        self.run.nest.leave(open.frame, None, nodes);
        if nodes[open.node].facts.is_named {
            parents.voided(id, open.linked, nodes, health);
        }
        Some(open)
    }

    fn place(&mut self, tree: List, parent: Option<TransactionId>) -> anyhow::Result<()> {
        self.trees.place(tree, parent, self.view)
    }

    /// Which end of a call it is, if another log may have the other.
    #[inline(always)]
    fn side(&self, class: ClassId, parent: Parent) -> Option<Side> {
        self.trees.joins.side(class).filter(|&side| side == Side::Client || parent == Parent::None)
    }

    pub(super) fn totals(&mut self, time_ns: u64, text: TotalsText<'_>) -> Result<(), Refusal> {
        let mut totals =
            text.decode().ok_or_else(|| Refusal::BadLine("malformed totals".into()))?;
        let mut class = Default::default();
        for id in &mut totals.path {
            class = self.run.classes.get(*id).ok_or_else(|| undefined_class(*id))?.class;
            *id = class.0;
        }
        let times = [time_ns, totals.first_start_ns, totals.last_stop_ns];
        if !self.run.admit_totals(times, &totals.tally, &mut self.trees.health) {
            return Ok(());
        }
        let facts = Facts {
            run: self.run.id.0,
            origin: self.run.origin(None),
            class,
            start_unix_ns: self.run.unix_ns(totals.first_start_ns),
            length_ns: totals.last_stop_ns.saturating_sub(totals.first_start_ns),
            kind: Kind::Totals { interval_ns: self.run.interval_ns.unwrap_or(DEFAULT_NS) },
            ..Facts::default()
        };
        let Trees { nodes, health, .. } = self.trees;
        health.widen_span(facts.start_unix_ns);
        let node = nodes.add(facts, totals.encode(&mut Vec::new()).text());
        let trees = nodes.only(node);
        match totals.place {
            Place::Within(number) if let Some(open) = self.run.open.get(&number) => {
                let bundle = Bundle { trees, coverage: Coverage::default() };
                self.run.nest.deposit(open.frame, bundle, nodes);
            }
            Place::Parent(number) => {
                self.trees.name_parent(self.id(number), Some(self.run), None);
                self.place(trees, Some(self.id(number))).map_err(Refusal::Fatal)?;
            }
            Place::Orphan if totals.path.len() == 1 => {
                health.parents_not_found =
                    health.parents_not_found.saturating_add(totals.tally.count);
                nodes.roots(trees);
            }
            Place::Root | Place::Within(_) | Place::Orphan => nodes.roots(trees),
        }
        Ok(())
    }
}

impl Trees {
    /// Notes that a child has started under `parent`, whose run is `run` if that has been seen.
    pub(super) fn name_parent(
        &mut self,
        parent: TransactionId,
        run: Option<&Run>,
        same_run: Option<(u64, u64)>,
    ) {
        let open = run.and_then(|run| run.open.get(&parent.number));
        if let Some(open) = open {
            self.nodes[open.node].facts.is_named = true;
        }
        self.parents.child_started(parent, open.is_some(), same_run, &mut self.health);
    }
}
