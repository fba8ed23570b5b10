//! From records to the stream of paired transactions, in one pass and bounded memory.
//!
//! `arm_log::nest` holds the rule for one thread. This module adds explicit parents across threads
//! and processes, and keeps each finished tree until its root is known. `docs/nesting.md` states
//! the limits.

mod classes;
mod clocks;
mod emit;
mod ended;
mod health;
mod join;
mod labels;
pub mod live;
mod nodes;
mod parents;
mod repeats;
mod run;
mod spill;
mod transactions;
mod trees;
mod whole_trees;

use std::collections::VecDeque;
use std::hash::BuildHasher;

use arm_log::nfs::Side;
use arm_log::state::WATCHER;
use arm_log::{Body, Record, RunId, Text};
use rustc_hash::{FxBuildHasher, FxHashMap};
use slab::Slab;

use crate::catalog::Catalog;
use crate::input::{RecordSink, Refusal, SkippedTrees, WholeTrees};
use crate::intervals::Intervals;
use crate::stream::{Event, TransactionId, View, Window};
use classes::{Classes, Definitions};
use clocks::HostClocks;
pub use health::{BlindSpot, Health};
pub use join::{JOINED_CLOCKS_NS, JoinCounts};
pub use parents::REMEMBERED_PARENTS;
use run::Run;
use transactions::{Pairer, Start};
use trees::Trees;

/// A destructor may record after its run's `exit`, so this many exited runs stay open.
const EXITED_RUNS: usize = 4096;

/// A process that is killed or leaves by `_exit` never says that it has ended. So only this many
/// runs are sure to stay open: those last heard of.
pub const REMEMBERED_RUNS: usize = 50_000;

/// So many stops without a start are remembered after their runs.
const EARLY_STOPS: usize = 65_536;

/// A run is shrunk once this many later ones have begun.
const YOUNG_RUNS: usize = 256;

/// How pairing is done.
#[derive(Clone, Debug)]
pub struct Options {
    /// The names of classes that get no parent by inference.
    pub roots: Vec<String>,
    /// Waiting trees beyond this much memory move to a temporary file.
    pub memory_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { roots: Vec::new(), memory_bytes: 12 << 20 }
    }
}

/// What a whole pass gives.
#[derive(Debug)]
pub struct Paired<V> {
    /// The view, which has seen every item.
    pub view: V,
    /// The names behind its ids.
    pub catalog: Catalog,
    /// What else was found.
    pub health: Health,
}

/// Pairs the records that it is given, and feeds `V`.
pub struct Pairing<V: ?Sized> {
    options: Options,
    trees: Trees,
    runs: Slab<Run>,
    run_slots: FxHashMap<RunId, usize>,
    /// The run of the previous record, which is nearly always that of the next.
    latest_run: Option<(RunId, usize)>,
    exited: VecDeque<RunId>,
    young: VecDeque<RunId>,
    definitions: Definitions,
    usual_classes: VecDeque<Classes>,
    clocks: HostClocks,
    switches: u64,
    relieve_at_bytes: usize,
    swept: live::Swept,
    view: V,
}

impl<V: View> Pairing<V> {
    /// Begins a pass.
    pub fn new(options: Options, view: V) -> Self {
        Self {
            relieve_at_bytes: options.memory_bytes,
            options,
            view,
            trees: Trees::default(),
            runs: Slab::new(),
            run_slots: FxHashMap::default(),
            latest_run: None,
            exited: VecDeque::new(),
            young: VecDeque::new(),
            definitions: Definitions::default(),
            usual_classes: VecDeque::new(),
            clocks: HostClocks::default(),
            switches: 0,
            swept: live::Swept::default(),
        }
    }

    /// Ends the input: what is open is unfinished, and what has no parent by now is a root.
    pub fn finish(mut self) -> anyhow::Result<Paired<V>> {
        let mut runs: Vec<RunId> = self.run_slots.keys().copied().collect();
        runs.sort_unstable();
        for run in &runs {
            self.clocks.note(&self.runs[self.run_slots[run]]);
        }
        for run in runs {
            self.erased().close_run(run)?;
        }
        self.trees.finish(&mut self.view)?;
        Ok(Paired { view: self.view, catalog: self.trees.catalog, health: self.trees.health })
    }

    /// So that the work is compiled once, and not for each view.
    fn erased(&mut self) -> &mut Pairing<dyn View + '_> {
        self
    }
}

impl Pairing<dyn View + '_> {
    fn close_run(&mut self, run: RunId) -> anyhow::Result<()> {
        let Some(slot) = self.run_slots.remove(&run) else { return Ok(()) };
        self.latest_run = None;
        let run = &mut self.runs.remove(slot);
        let early_stops =
            run.early_stops.keys().map(|&number| TransactionId { run: run.id, number });
        self.trees.early_stops.extend(early_stops.take(EARLY_STOPS - self.trees.early_stops.len()));
        let host_ns = self.clocks.note(run);
        let until_ns = if run.exited { run.latest_ns } else { host_ns };
        Pairer { run, trees: &mut self.trees, view: &mut self.view }.close(until_ns)
    }

    #[cold]
    fn close_quietest_runs(&mut self) -> anyhow::Result<()> {
        let mut runs: Vec<_> = self.runs.iter().map(|(_, run)| (run.last_heard, run.id)).collect();
        runs.sort_unstable();
        runs.truncate(runs.len().saturating_sub(REMEMBERED_RUNS));
        self.trees.health.forgot_runs = true;
        runs.into_iter().try_for_each(|(_, run)| self.close_run(run))
    }

    fn switch_run(&mut self, run: RunId, record: &Record<'_>) -> anyhow::Result<usize> {
        if self.runs.len() > REMEMBERED_RUNS + REMEMBERED_RUNS / 8 {
            self.close_quietest_runs()?;
        }
        if self.young.len() > YOUNG_RUNS
            && let Some(&slot) = self.young.pop_front().and_then(|run| self.run_slots.get(&run))
        {
            self.runs[slot].shrink(&mut self.usual_classes);
        }
        let slot = *self.run_slots.entry(run).or_insert_with(|| {
            let (host, program) = match record.body {
                Body::Process { host, program, .. } => (host, program),
                _ => Default::default(),
            };
            let is_watcher = program.escaped() == WATCHER;
            self.trees.health.runs += u64::from(!is_watcher);
            self.young.push_back(run);
            let catalog = &mut self.trees.catalog;
            let (host, program) = (catalog.intern_host(host), catalog.programs.intern(program));
            let mut run = Run::new(run, host, record.pid, program);
            run.is_watcher = is_watcher;
            self.runs.insert(run)
        });
        self.switches += 1;
        self.runs[slot].last_heard = self.switches;
        self.latest_run = Some((run, slot));
        Ok(slot)
    }

    fn take(&mut self, run: RunId, record: &Record<'_>) -> Result<(), Refusal> {
        let slot = match self.latest_run {
            Some((latest, slot)) if latest == run => slot,
            _ => self.switch_run(run, record).map_err(Refusal::Fatal)?,
        };
        let mut pairer =
            Pairer { run: &mut self.runs[slot], trees: &mut self.trees, view: &mut self.view };
        match record.body {
            Body::Start { number, class, parent, link, backdated, attrs } => {
                let start = Start { number, class, parent, link, backdated, attrs };
                if let Some(parent) = pairer.start(record, start)? {
                    let run = self.run_slots.get(&parent.run).map(|&slot| &self.runs[slot]);
                    self.trees.name_parent(parent, run, None);
                }
            }
            Body::Stop { number, status, self_ns, attrs } => {
                pairer.stop(record, number, status, self_ns, attrs).map_err(Refusal::Fatal)?;
            }
            Body::Update { number, link, attrs } => pairer.update(number, link, attrs),
            Body::Discard { number } => pairer.discard(number).map_err(Refusal::Fatal)?,
            Body::Totals(text) => pairer.totals(record.time_ns, text)?,
            // A definition that a new file repeats may carry a time from long before that file.
            body if body.is_definition() => return self.take_other(slot, record),
            _ => self.take_other(slot, record)?,
        }
        let run = &mut self.runs[slot];
        run.latest_ns = run.latest_ns.max(record.time_ns);
        if !run.is_watcher {
            self.trees.health.widen_span(run.unix_ns(record.time_ns));
        }
        self.settle().map_err(Refusal::Fatal)
    }

    /// The records that are not about a transaction.
    fn take_other(&mut self, slot: usize, record: &Record<'_>) -> Result<(), Refusal> {
        let (run, health) = (&mut self.runs[slot], &mut self.trees.health);
        let event = match record.body {
            Body::Process { unix_ns, interval_ns, attrs, .. } => {
                if let Some(old_lead_ns) = run.set_clock(record.time_ns, unix_ns) {
                    self.clocks.note_step(run, old_lead_ns);
                }
                let rules = self.trees.catalog.label_rules.intern(attrs);
                if std::mem::replace(&mut run.label_rules, rules) != rules {
                    health.add_changes(attrs);
                }
                let interval_ns = interval_ns.map(|ns| ns as i64);
                let known_ns = std::mem::replace(&mut run.interval_ns, interval_ns);
                interval_ns.filter(|_| interval_ns != known_ns).map(|interval_ns| {
                    health.thinned = Intervals::with(health.thinned, interval_ns);
                    Event::Thinned { interval_ns }
                })
            }
            Body::Init { application, name, user } => {
                let known = run.applications.insert(application, name.escaped().into());
                if known.is_some() {
                    run.begin_file();
                }
                known.is_none().then_some(Event::Init { application, name, user })
            }
            Body::GetId { class, application, name, detail, lasting } => {
                let Some(application_name) = run.applications.get(&application) else {
                    let cause = format!("application {application} has no init record before it");
                    return Err(Refusal::BadLine(cause));
                };
                let texts = [Text::from_escaped(application_name), name, detail];
                let definition =
                    self.definitions.find(texts, &self.options.roots, &mut self.trees.catalog);
                self.trees.catalog.lasting[definition.class.0 as usize] |= lasting;
                self.trees.note_class(run.id, definition.class);
                let is_new = run.classes.define(class, definition);
                is_new.then_some(Event::GetId { run: run.id, class, application, name, detail })
            }
            Body::Blind { what } => {
                health.add_blind_spot(self.trees.catalog.programs.get(run.program), what);
                None
            }
            Body::Lost { count } => {
                match run.losses_read.add(record.thread, record.time_ns, count) {
                    true => health.lost = health.lost.saturating_add(count),
                    false => health.repeated_records += 1,
                }
                None
            }
            Body::Paused { count } => {
                match run.losses_read.add(record.thread, record.time_ns, count) {
                    true => health.paused = health.paused.saturating_add(count),
                    false => health.repeated_records += 1,
                }
                None
            }
            Body::State { run: of, number, from_ns, spent_ns, kind, attrs } => {
                let unix_ns = [from_ns, record.time_ns].map(|ns| run.unix_ns(ns));
                let of = TransactionId { run: of, number };
                Some(Event::State { of, unix_ns, spent_ns, kind, attrs })
            }
            Body::Watch { from_ns, attrs } => {
                let unix_ns = [from_ns, record.time_ns].map(|ns| run.unix_ns(ns));
                Some(Event::Watch { host: run.host, unix_ns, attrs })
            }
            Body::End { application } => Some(Event::End { application }),
            Body::Exit if !std::mem::replace(&mut run.exited, true) => {
                self.exited.push_back(run.id);
                None
            }
            _ => None,
        };
        event.map_or(Ok(()), |event| self.view.event(&event)).map_err(Refusal::Fatal)
    }

    #[cold]
    fn relieve_memory(&mut self) -> anyhow::Result<()> {
        let half = self.options.memory_bytes / 2;
        self.trees.emit_held_while(|trees| trees.nodes.bytes() > half, &mut self.view)?;
        if self.trees.nodes.bytes() > half {
            for (_, run) in &mut self.runs {
                run.nest.waiting().try_for_each(|list| self.trees.spill(list))?;
            }
            self.trees.spill_explicit_children()?;
        }
        // What is left belongs to open transactions, and cannot be moved.
        self.relieve_at_bytes = self.options.memory_bytes.max(self.trees.nodes.bytes() * 2);
        Ok(())
    }

    /// Comes after each record.
    #[inline(always)]
    fn settle(&mut self) -> anyhow::Result<()> {
        self.trees.release_roots(&mut self.view)?;
        if self.trees.nodes.bytes() > self.relieve_at_bytes {
            self.relieve_memory()?;
        }
        if self.exited.len() > EXITED_RUNS
            && let Some(oldest) = self.exited.pop_front()
        {
            self.close_run(oldest)?;
        }
        Ok(())
    }
}

impl<V: View> RecordSink for Pairing<V> {
    fn whole_trees(&mut self, run: RunId, trees: &mut WholeTrees<'_>) -> anyhow::Result<bool> {
        let known = self.latest_run.filter(|latest| latest.0 == run).map(|latest| latest.1);
        match known.or_else(|| self.run_slots.get(&run).copied()) {
            Some(slot) if !self.view.wants_stops() => {
                self.runs[slot].last_heard = self.switches;
                self.trees.take_whole(&mut self.runs[slot], trees, &mut self.view)
            }
            _ => Ok(false),
        }
    }

    fn window(&self) -> Window {
        // A request may begin any time after its RPC, so no window is sure to hold both.
        match self.view.wants_stops() || self.trees.joins.is_on() {
            true => Window::default(),
            false => self.view.window(),
        }
    }

    fn expect_sides(&mut self, sides: &[(RunId, Side)]) {
        self.trees.expect_sides(sides);
    }

    fn skipped_trees(&mut self, skipped: &SkippedTrees) {
        let health = &mut self.trees.health;
        health.thinned_transactions =
            health.thinned_transactions.saturating_add(skipped.thinned_transactions);
        for &(run, time_ns) in skipped.times.as_flattened() {
            if let Some(run) = self.run_slots.get(&RunId(run)).map(|&slot| &mut self.runs[slot]) {
                run.latest_ns = run.latest_ns.max(time_ns);
                health.widen_span(run.unix_ns(time_ns));
            }
        }
    }

    fn open_hash(&self, run: RunId) -> u64 {
        let open =
            self.run_slots.get(&run).into_iter().flat_map(|&slot| self.runs[slot].open.keys());
        open.fold(0, |sum, number| sum.wrapping_add(FxBuildHasher.hash_one(number)))
    }

    fn repeated_records(&self) -> u64 {
        self.trees.health.repeated_records
    }

    fn record(&mut self, run: RunId, record: &Record<'_>) -> Result<(), Refusal> {
        self.erased().take(run, record)
    }
}
