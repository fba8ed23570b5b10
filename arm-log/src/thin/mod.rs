//! Thinning: keeps whole trees where something was slow or ended badly, and exact totals of the rest.
//!
//! Records pass through one queue, in order. When a start reaches the head, its tree is either
//! written as it stands or folded into totals. A start that cannot wait for its tree is written
//! early. Parents start first, so every written transaction's ancestors are written too, and the
//! nesting rule gives a reader the same parents as in the full log.

mod budget;
mod courses;
mod decide;
mod folding;
mod held;
mod intake;
mod interner;
mod intervals;
mod label_sets;
mod leaf;
mod output;
mod shapes;
mod sums;
mod thresholds;
mod written;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::nest::Nest;
use crate::packed::{Body, Record, Word};
use budget::Budget;
pub use courses::Course;
use courses::{ByClass, Paused};
use decide::Survey;
pub use folding::{FILE_KEY, is_folded};
use held::{Fate, HeldId, HeldSet, Siblings};
use intervals::Intervals;
use leaf::Leaf;
use sums::Lineage;
pub use thresholds::{BadThreshold, Thresholds};
use written::Written;

/// What is kept, and how the rest is added up.
#[derive(Clone, Debug)]
pub struct Rules {
    /// What counts as slow.
    pub thresholds: Thresholds,
    /// The time that totals cover.
    pub interval_ns: u64,
    /// The labels that only the trees which are kept have.
    pub kept_only: Vec<&'static [u8]>,
}

/// The most that waits in the queue. Past either, the head is written early.
const QUEUE_RECORDS: usize = 65_536;
const QUEUE_ATTR_WORDS: usize = (8 << 20) / 8;

/// How often a queue that is held up is searched for something slow.
const RECHECK_NS: u64 = 50_000_000;

#[derive(Clone, Copy, Debug)]
enum Step {
    Start { id: HeldId, link: bool },
    Update { id: HeldId, link: bool },
    Stop(HeldId),
    Discard(HeldId),
    End { application: u32 },
}

#[derive(Clone, Copy, Debug)]
struct Queued {
    step: Step,
    thread: u32,
    time_ns: u64,
    attr_words: usize,
}

/// Thins the records of one run.
#[derive(Debug)]
pub struct Thinner {
    rules: Rules,
    by_class: ByClass,
    /// In place of the thresholds and labels of `rules`, if there are any.
    courses: Vec<(Course, ByClass)>,
    has_changed: bool,
    paused: Paused,
    pid: u32,
    now_ns: u64,

    leaf: Leaf,
    queue: VecDeque<Queued>,
    queued_attr_words: usize,
    starts: u64,
    held: HeldSet,
    /// The transactions that a later record may name.
    by_number: FxHashMap<u64, HeldId>,
    nest: Nest<Siblings>,

    survey: Survey,
    /// Starts up to this one may wait no longer, because it is slow.
    urgent_order: u64,
    /// Apart, so that a storm of failures does not crowd out the slow trees.
    slow_budget: Budget,
    failure_budget: Budget,

    written: Written,
    intervals: Intervals,
    /// Room for the walk that folds a tree.
    folding: Vec<(HeldId, Lineage)>,
    /// Room for attributes without the labels that only kept trees have.
    unnamed: Vec<Word>,
}

impl Thinner {
    /// A thinner for the run `pid`.
    pub fn new(rules: Rules, pid: u32) -> Self {
        Self {
            intervals: Intervals::new(rules.interval_ns),
            rules,
            by_class: ByClass::default(),
            courses: Vec::new(),
            has_changed: false,
            paused: Paused::default(),
            pid,
            now_ns: 0,
            leaf: Leaf::default(),
            queue: VecDeque::new(),
            queued_attr_words: 0,
            starts: 0,
            held: HeldSet::default(),
            by_number: FxHashMap::default(),
            nest: Nest::default(),
            survey: Survey::default(),
            urgent_order: 0,
            slow_budget: Budget::default(),
            failure_budget: Budget::default(),
            written: Written::default(),
            folding: Vec::new(),
            unnamed: Vec::new(),
        }
    }

    /// Says that the wall clock, on which intervals begin, shows `unix_ns` at the log's `time_ns`.
    pub fn set_wall_clock(&mut self, time_ns: u64, unix_ns: u64) {
        self.intervals.set_wall_clock(time_ns, unix_ns);
    }

    /// Takes the run's next record, and gives `out` whatever can be written by now.
    ///
    /// `now_ns` is when the record was made. Its own time is the program's word, and may be any.
    #[inline(always)]
    pub fn push(&mut self, record: &Record<'_>, now_ns: u64, out: &mut impl FnMut(&Record<'_>)) {
        self.now_ns = self.now_ns.max(now_ns);
        if self.fold_leaf(record, out) {
            return;
        }
        self.release_leaf();
        if !self.hold_leaf(record) {
            self.push_to_queue(record, out);
        } else if !self.queue.is_empty() {
            self.drain(false, out);
        }
    }

    #[inline(never)]
    fn push_to_queue(&mut self, record: &Record<'_>, out: &mut impl FnMut(&Record<'_>)) {
        if matches!(record.body, Body::Exit) {
            self.flush(out);
        }
        if self.take_in(record) {
            self.drain(false, out);
        } else {
            if self.may_be_older(record) {
                self.drain(true, out);
            }
            out(record);
        }
    }

    /// Says that all records up to `now_ns` have been pushed. Writes what has become due.
    pub fn advance(&mut self, now_ns: u64, out: &mut impl FnMut(&Record<'_>)) {
        self.now_ns = self.now_ns.max(now_ns);
        self.release_leaf();
        if self.slow_budget.has_room(self.now_ns) {
            self.urgent_order = self.latest_slow_start().unwrap_or(self.urgent_order);
        }
        self.drain(false, out);
        self.intervals.write_until(self.now_ns, &mut totals_line(self.pid, self.now_ns, out));
        if self.paused.due_ns().is_some_and(|due_ns| due_ns <= self.now_ns) {
            self.paused.write(self.now_ns, &mut totals_line(self.pid, self.now_ns, out));
        }
        if self.queue.is_empty() && self.held.shrink() {
            (self.queue, self.by_number, self.survey) = Default::default();
        }
    }

    /// When [`Self::advance`] next has something to do. `None` while nothing is held.
    pub fn next_deadline_ns(&self) -> Option<u64> {
        match self.queue.is_empty() && self.leaf.is_empty() {
            true => self.intervals.first_end_ns().into_iter().chain(self.paused.due_ns()).min(),
            false => Some(self.now_ns.saturating_add(RECHECK_NS)),
        }
    }

    /// Writes everything: the starts of what is open, and the totals so far.
    pub fn flush(&mut self, out: &mut impl FnMut(&Record<'_>)) {
        self.release_leaf();
        self.drain(true, out);
        self.intervals.write_until(u64::MAX, &mut totals_line(self.pid, self.now_ns, out));
        self.paused.write(self.now_ns, &mut totals_line(self.pid, self.now_ns, out));
    }

    fn latest_slow_start(&self) -> Option<u64> {
        self.queue.iter().rev().find_map(|queued| {
            let Step::Start { id, .. } = queued.step else { return None };
            let held = self.held.get(id)?;
            (held.fate == Fate::Undecided && held.is_slow(self.now_ns)).then_some(id.order)
        })
    }

    fn drain(&mut self, flushing: bool, out: &mut impl FnMut(&Record<'_>)) {
        while let Some(&head) = self.queue.front() {
            let full =
                self.queue.len() > QUEUE_RECORDS || self.queued_attr_words > QUEUE_ATTR_WORDS;
            let is_ready = match head.step {
                Step::Start { id, .. } => self.decide(id, flushing || full),
                Step::Stop(id) => flushing || full || self.has_final_self_time(id),
                Step::Update { .. } | Step::Discard(_) | Step::End { .. } => true,
            };
            if !is_ready {
                return;
            }
            self.queue.pop_front();
            self.queued_attr_words -= head.attr_words;
            self.pass_on(head, out);
        }
    }
}

/// Totals belong to no thread.
fn totals_line(pid: u32, time_ns: u64, out: &mut impl FnMut(&Record<'_>)) -> impl FnMut(Body<'_>) {
    move |body| out(&Record { pid, thread: 0, time_ns, body })
}
