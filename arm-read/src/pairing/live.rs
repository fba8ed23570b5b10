//! What a view needs of a log that has no end yet: what is open, and no waiting without limit.

use arm_log::{Attrs, Parent, RunId};
use rustc_hash::FxHashMap;

use super::nodes::{Facts, List};
use super::run::{Open, Run};
use super::transactions::Pairer;
use super::{Health, Pairing};
use crate::catalog::Catalog;
use crate::stream::{Item, Labels, Measure, TransactionId, View};

/// How long a finished transaction waits for its parent before it becomes a provisional root.
pub const PATIENCE_NS: i64 = 2_000_000_000;

/// What a run has open counts as unfinished once the logs have gone on without it for this long.
pub const SILENCE_NS: i64 = 24 * 3600 * 1_000_000_000;

/// A run that is recorded under `ARM_SLOW`.
#[derive(Clone, Copy, Debug)]
pub struct ThinnedRun {
    /// The time that its totals cover.
    pub interval_ns: i64,
    /// The wall clock at its latest record.
    pub latest_unix_ns: i64,
    /// Whether it has written all that it ever will.
    pub has_exited: bool,
}

/// What was waiting at the previous sweep.
#[derive(Debug, Default)]
pub(super) struct Swept {
    held: usize,
    awaited: usize,
}

type RunAndThread = (u64, Option<u32>);

/// The labels that open transactions have so far, with those of what encloses them.
#[derive(Default)]
struct OpenLabels {
    by_id: FxHashMap<TransactionId, Labels>,
    /// Each after its start, and in that order.
    by_thread: FxHashMap<RunAndThread, Vec<(u64, Labels)>>,
}

impl OpenLabels {
    /// Those of the innermost open transaction that started before `facts` on its thread.
    fn around(&self, facts: &Facts) -> Option<&Labels> {
        let open = self.by_thread.get(&(facts.run, facts.origin.thread))?;
        let before = open.partition_point(|entry| entry.0 <= facts.start_ns);
        open[..before].last().map(|entry| &entry.1)
    }
}

impl<V: View> Pairing<V> {
    /// The view, and what has been found so far.
    pub fn so_far(&mut self) -> (&mut V, &Catalog, &Health) {
        (&mut self.view, &self.trees.catalog, &self.trees.health)
    }

    /// The thinned runs that are remembered.
    pub fn thinned_runs(&self) -> impl Iterator<Item = ThinnedRun> {
        self.runs.iter().filter_map(|(_, run)| {
            let (interval_ns, latest_unix_ns) = (run.interval_ns?, run.unix_ns(run.latest_ns));
            Some(ThinnedRun { interval_ns, latest_unix_ns, has_exited: run.exited })
        })
    }

    /// The time that the totals of `run` cover, if it is thinned.
    pub fn interval_ns(&self, run: RunId) -> Option<i64> {
        self.runs[*self.run_slots.get(&run)?].interval_ns
    }

    /// Gives the view all that has waited for [`PATIENCE_NS`] by the wall clock `now_unix_ns`.
    ///
    /// Call it about once a second. Such a tree comes once, as a root, with the labels that its
    /// likely parent has so far. It still lowers that parent's self time.
    pub fn sweep(&mut self, now_unix_ns: i64) -> anyhow::Result<()> {
        self.sweep_with(now_unix_ns, true)
    }

    /// Gives the view all that has finished, however briefly it has waited.
    pub fn stop_waiting(&mut self, now_unix_ns: i64) -> anyhow::Result<()> {
        self.swept = Swept { held: usize::MAX, awaited: self.trees.parents.awaited_count() };
        self.sweep_with(now_unix_ns, false)?;
        self.swept.held = 0;
        self.trees.emit_held_while(|_| true, &mut self.view)
    }

    /// Frees the intervals that pile up behind each forgotten stop. Only for a view that shows no
    /// self time, as that of what is open now will be too high.
    ///
    /// Summing them would not keep it exact either, since a later child may overlap some of them.
    pub fn give_up_self_times(&mut self) {
        self.runs.iter_mut().for_each(|(_, run)| run.nest.forget_coverage());
    }

    fn sweep_with(&mut self, now_unix_ns: i64, is_patient: bool) -> anyhow::Result<()> {
        let Some((_, latest_ns)) = self.trees.health.span_unix_ns else { return Ok(()) };
        let due_ns = now_unix_ns.max(latest_ns).saturating_sub(PATIENCE_NS);
        let due_ns = if is_patient { due_ns } else { i64::MAX };
        self.end_silent_runs(due_ns, latest_ns.min(now_unix_ns))?;

        let Self { trees, swept, view, .. } = self;
        trees.parents.give_up_first(swept.awaited, &mut trees.nodes, &mut trees.health);
        let young = trees.held_count().saturating_sub(swept.held);
        trees.emit_held_while(|trees| trees.held_count() > young, view)?;

        let overdue = self.take_overdue(due_ns);
        let wants_labels = !overdue.is_empty() && self.view.wants_labels();
        let open = if wants_labels { self.open_labels() } else { OpenLabels::default() };
        for (list, parent) in overdue {
            let labels = match parent {
                Some(parent) => open.by_id.get(&parent),
                None => list.first().and_then(|id| open.around(&self.trees.nodes[id].facts)),
            };
            self.trees.root_labels = labels.cloned().unwrap_or_default();
            let emitted = self.trees.emit(list, None, &mut self.view);
            self.trees.root_labels = Labels::default();
            emitted?;
        }
        self.trees.release_roots(&mut self.view)?;
        let (held, awaited) = (self.trees.held_count(), self.trees.parents.awaited_count());
        self.swept = Swept { held, awaited };
        Ok(())
    }

    /// The runs keep their definitions, in case they go on after all.
    fn end_silent_runs(&mut self, due_ns: i64, latest_ns: i64) -> anyhow::Result<()> {
        let Health { runs_without_exit, unwritten_totals_ns, .. } = self.trees.health;
        for (_, run) in self.runs.iter_mut().filter(|(_, run)| !run.open.is_empty()) {
            // A busy run may write nothing for a whole interval.
            let silence_ns = SILENCE_NS.max(2 * run.interval_ns.unwrap_or(0));
            let limit_ns = if run.exited { due_ns } else { latest_ns.saturating_sub(silence_ns) };
            if run.unix_ns(run.latest_ns) <= limit_ns {
                let until_ns = run.latest_ns;
                Pairer { run, trees: &mut self.trees, view: &mut self.view }.close(until_ns)?;
                run.shrink(&mut self.usual_classes);
            }
        }
        self.trees.health.runs_without_exit = runs_without_exit;
        self.trees.health.unwritten_totals_ns = unwritten_totals_ns;
        Ok(())
    }

    /// The lists that have waited since `due_ns`, each with the parent that it names.
    fn take_overdue(&mut self, due_ns: i64) -> Vec<(List, Option<TransactionId>)> {
        let (nodes, parents) = (&self.trees.nodes, &mut self.trees.parents);
        let is_overdue = |list: &&mut List| {
            list.first().map(|id| &nodes[id].facts).is_some_and(|facts| {
                facts.start_unix_ns.saturating_add_unsigned(facts.length_ns) <= due_ns
            })
        };
        let mut overdue = Vec::new();
        for (_, run) in self.runs.iter_mut().filter(|(_, run)| !run.open.is_empty()) {
            let lists = run.nest.waiting().filter(is_overdue);
            overdue.extend(lists.map(|list| (std::mem::take(list), None)));
        }
        // The children of a parent that has stopped, or has not been seen, go when that does.
        for parent in parents.with_waiting_children() {
            let run = self.run_slots.get(&parent.run).map(|&slot| &self.runs[slot]);
            if run.is_some_and(|run| run.open.contains_key(&parent.number))
                && let Some(list) = parents.waiting(parent).filter(is_overdue)
            {
                overdue.push((std::mem::take(list), Some(parent)));
            }
        }
        overdue
    }

    /// Gives `view` each transaction that is open in a run that has not exited, as an unfinished
    /// root. Its `open_ns` reaches to the last record of its run, and so tells when that was.
    pub fn list_open(&mut self, view: &mut impl View) -> anyhow::Result<()> {
        let labels = if view.wants_labels() { self.open_labels() } else { OpenLabels::default() };
        let none = Labels::default();
        for (_, run) in self.runs.iter().filter(|(_, run)| !run.exited) {
            for open in run.open.values() {
                let facts = &self.trees.nodes[open.node].facts;
                let open_ns = run.latest_ns.saturating_sub(facts.start_ns);
                let item = Item {
                    id: facts.id(),
                    origin: facts.origin,
                    class: facts.class,
                    class_in_run: facts.class_in_run,
                    path: self.trees.catalog.intern_path(None, 0, facts.class),
                    depth: 0,
                    parent: None,
                    root: facts.id(),
                    start_unix_ns: facts.start_unix_ns,
                    measure: Measure::Unfinished { open_ns },
                    labels: labels.by_id.get(&facts.id()).unwrap_or(&none),
                    quantities: &[],
                };
                view.item(&item, &self.trees.catalog)?;
            }
        }
        Ok(())
    }

    fn open_labels(&mut self) -> OpenLabels {
        let trees = &mut self.trees;
        let all = self.runs.iter().flat_map(|(_, run)| run.open.values().map(move |it| (run, it)));
        let mut all: Vec<(&Run, &Open)> = all.collect();
        all.sort_by_key(|(_, open)| {
            let facts = &trees.nodes[open.node].facts;
            (facts.start_unix_ns, facts.number)
        });
        let mut known = OpenLabels::default();
        for (run, open) in all {
            let node = &trees.nodes[open.node];
            let named = |id| known.by_id.get(&id).or_else(|| trees.parents.labels(id));
            let outer = match open.parent {
                Parent::None => None,
                Parent::Inferred => known.around(&node.facts),
                Parent::Local(number) => named(TransactionId { run: run.id, number }),
                Parent::Remote(run, number) => named(TransactionId { run, number }),
            };
            let outer = outer.cloned().unwrap_or_default();
            let labels = trees.own.labels(Attrs::from_text(&node.text), &outer, &mut trees.catalog);
            let thread = known.by_thread.entry((node.facts.run, node.facts.origin.thread));
            thread.or_default().push((node.facts.start_ns, labels.clone()));
            known.by_id.insert(node.facts.id(), labels);
        }
        known
    }
}
