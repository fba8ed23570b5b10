//! Gathers delays into causes, and tells which of those matter.
//!
//! Metadata, reads and writes on one share are one cause, and so is one call that is slow on
//! several shares at once. A starved or stopped process is one cause in whatever place, and so is
//! one lock. A transaction that only queued behind another of its process belongs to that one's
//! cause. So does unexplained time that comes and goes with a larger cause.
//!
//! Any busy machine has delays under 10 ms, so those count only if they hit half of the victims'
//! transactions, go with a rival, or lie in one of the program's own places and double their time.

use std::collections::BTreeMap;

use arm_log::state::StateKind;
use arm_read::catalog::{Catalog, HostId};
use rustc_hash::FxHashSet;

use super::Evidence;
use super::delay::{Delay, sums, typical_ns};
use super::parties;
use super::sample::ENOUGH;
use super::times::{Times, best_run, length_ns};
use crate::analysis::knowledge::{Topic, VOLUMES};
use crate::analysis::mark::Mark;

/// Only the largest are looked at.
const CAUSES: usize = 100;

/// A cause matters if it holds somebody up for this long, or for less but again and again.
const HELD_UP_NS: f64 = 200e6;
const REPEATEDLY_NS: f64 = 80e6;
const REPEATS: usize = 5;

/// A longer log has longer hiccups. Past this length those times grow with it, up to five times.
const SHORT_LOG_NS: f64 = 1800e9;

/// Meanwhile it must take this fraction of its victims' time, and that of the wall clock.
const OF_THEIR_TIME: f64 = 0.2;
const OF_THE_CLOCK: f64 = 0.001;

/// Shorter delays are what a scheduler gives any busy program.
const TIME_SLICE_NS: f64 = 10e6;

/// Delays that are this close may have one cause.
const NEAR_NS: i64 = 250_000_000;

/// Most of a cause's extra time.
pub(super) const MOST: f64 = 0.6;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    /// What holds up a whole process or machine, in whatever place.
    Machine(HostId, StateKind),
    /// A call of ours, on one share or export where that matters.
    Family(HostId, &'a str, Option<Mark>),
    Lock {
        application: &'a str,
        place: String,
    },
    Place {
        application: &'a str,
        name: &'a str,
        state: Option<StateKind>,
    },
}

impl<'a> Key<'a> {
    fn of(delay: &Delay<'_>, catalog: &'a Catalog) -> Self {
        let class = catalog.class(catalog.path(delay.path).class);
        let (application, advice) = (&*class.application, delay.advice);
        match (delay.state, advice.topic) {
            (Some(kind @ (StateKind::Runnable | StateKind::Stopped)), _) => {
                Self::Machine(delay.span().origin.host, kind)
            }
            (_, Topic::Calls(_)) => {
                let top = delay.tree.top();
                let is_volume =
                    |it: &Mark| VOLUMES.contains(&it.key(catalog)) && advice.about == VOLUMES[0];
                Self::Family(
                    top.origin.host,
                    advice.family,
                    parties::of(top, catalog).find(is_volume),
                )
            }
            (Some(StateKind::Lock), _) => {
                let lock = delay.split.explanations().find(|it| it.kind == StateKind::Lock);
                Self::Lock { application, place: lock.map(|it| it.place).unwrap_or_default() }
            }
            (state, Topic::OwnTime) => Self::Place { application, name: ";own", state },
            (state, Topic::Queue) => Self::Place { application, name: ";queue", state },
            (state, _) => Self::Place { application, name: &class.name, state },
        }
    }
}

/// Delays with one cause, in order of arrival.
#[derive(Clone, Debug, Default)]
pub(super) struct Cause<'a> {
    pub(super) delays: Vec<Delay<'a>>,
    /// Those that it brought about elsewhere. They add to its cost, and say nothing about it.
    pub(super) effects: Vec<Delay<'a>>,
}

/// When a cause costs enough to matter.
pub(super) struct Period {
    pub(super) unix_ns: [i64; 2],
    /// Its delays are more than any busy machine has. If not, it counts only with a rival.
    pub(super) is_no_jitter: bool,
}

pub(super) fn extra_ns(delays: &[Delay<'_>]) -> f64 {
    delays.iter().map(|it| it.extra_ns).sum()
}

/// The fraction of their extra time that lies in `times`.
pub(super) fn share_in(delays: &[Delay<'_>], times: &Times) -> f64 {
    let inside = delays.iter().map(|it| it.extra_ns * times.share_of(it.tree.stretch()));
    inside.sum::<f64>() / extra_ns(delays)
}

impl Delay<'_> {
    /// It says that time was lost, and not how.
    pub(super) fn is_vague(&self) -> bool {
        let topics = [Topic::OwnTime, Topic::Queue, Topic::Blocked];
        self.state.is_none() && topics.contains(&self.advice.topic)
    }

    /// A shortage of processors looks like this.
    pub(super) fn may_be_starved(&self) -> bool {
        self.is_vague() || self.state == Some(StateKind::Runnable)
    }

    /// Somebody else's load looks like this.
    pub(super) fn may_be_crowded_out(&self) -> bool {
        let is_shared = self.advice.about == VOLUMES[0]
            || matches!(self.state, Some(StateKind::Disk | StateKind::Lock));
        self.advice.waits_as.is_none() && (!self.is_slow || is_shared || self.may_be_starved())
    }

    /// Whether it only waited for its process to finish `other`.
    fn is_behind(&self, other: &Self) -> bool {
        let (own, theirs) = (self.tree.top(), other.span());
        let is_waiting = match self.advice.topic {
            Topic::Queue => self.state.is_none(),
            // In an event loop, it has the states of the one that runs.
            Topic::OwnTime => own.origin.thread == theirs.origin.thread,
            _ => false,
        };
        let [from, until] = self.tree.stretch();
        let shared = [from.max(theirs.start_unix_ns), until.min(theirs.end_unix_ns)];
        is_waiting && own.id.run == theirs.id.run && length_ns(shared) >= self.each_ns() / 2.0
    }
}

impl<'a> Cause<'a> {
    /// Its delay with the most extra time.
    pub(super) fn chief(&self) -> &Delay<'a> {
        let chief = self.delays.iter().max_by(|a, b| a.extra_ns.total_cmp(&b.extra_ns));
        chief.expect("a cause has a delay")
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Delay<'a>> + Clone {
        self.delays.iter().chain(&self.effects)
    }

    pub(super) fn times(&self) -> Times {
        self.delays.iter().map(|it| it.tree.stretch()).collect()
    }

    pub(super) fn victims(&self, catalog: &Catalog) -> Vec<Mark> {
        parties::common(self.delays.iter().map(|it| (it.tree.top(), it.extra_ns)), catalog)
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.effects.extend(other.delays.into_iter().chain(other.effects));
    }

    /// Whether both are the same call of ours, on two shares.
    fn is_like(&self, other: &Self, catalog: &Catalog) -> bool {
        let call = |it: &Delay<'_>| (catalog.path(it.path).class, it.tree.top().origin.host);
        let (own, theirs) = (self.chief(), other.chief());
        [own, theirs].iter().all(|it| matches!(Key::of(it, catalog), Key::Family(..)))
            && self.delays.iter().any(|it| call(it) == call(theirs))
    }

    /// Whether this could be what lies behind `other`, if they happen together.
    fn may_explain(&self, other: &Self, catalog: &Catalog) -> bool {
        let (own, theirs) = (self.chief(), other.chief());
        let class = |it: &Delay<'_>| catalog.class(catalog.path(it.path).class);
        let is_same_place = self.delays.iter().any(|it| it.path == theirs.path);
        let is_short_of_time = own.advice.topic == Topic::Queue
            || matches!(own.state, Some(StateKind::Runnable | StateKind::Stopped));
        // The watcher misses the short ones, and may not have run all along.
        let least = if own.state.is_some() && is_same_place { 0.25 } else { 1.0 };
        theirs.state.is_none()
            && class(own).application == class(theirs).application
            && (theirs.is_vague() || is_same_place || is_short_of_time)
            && extra_ns(&self.delays) >= least * extra_ns(&other.delays)
    }

    /// The period in which it costs enough to matter, if there is one.
    pub(super) fn period(&self, evidence: &Evidence<'_>) -> Option<Period> {
        let (catalog, victims) = (evidence.catalog, self.victims(evidence.catalog));
        let works = FxHashSet::from_iter(self.delays.iter().map(|it| it.tree.facts.work));
        let fellows = Vec::from_iter(evidence.trees.iter().filter(|tree| {
            works.contains(&tree.facts.work)
                && victims.iter().all(|it| it.is_on(tree.top(), catalog))
        }));
        let costs = fellows.iter().map(|it| (it.stretch()[0], -OF_THEIR_TIME * it.latency_ns()));
        let gains = self.all().map(|it| (it.tree.stretch()[0], it.extra_ns));
        let mut scores = Vec::from_iter(costs.chain(gains));
        scores.sort_by_key(|it| it.0);
        let merged =
            scores.chunk_by(|a, b| a.0 == b.0).map(|it| (it[0].0, it.iter().map(|it| it.1).sum()));
        let [from, until] = best_run(merged, OF_THE_CLOCK)?;

        let inside =
            Vec::from_iter(self.all().filter(|it| (from..=until).contains(&it.tree.stretch()[0])));
        let times = Times::from_iter(inside.iter().map(|it| it.tree.stretch()));
        let [count, _, extra_ns] = sums(inside.iter().copied());
        let weight = inside.iter().map(|it| it.tree.weight).sum::<f64>() / inside.len() as f64;
        // One hiccup with many victims holds them up only once.
        let scale = (length_ns(evidence.span) / SHORT_LOG_NS).clamp(1.0, 5.0);
        let held_up_ns = extra_ns.min(weight * times.length_ns()) / scale;
        let is_vague = self.chief().may_be_starved();
        let is_enough = held_up_ns >= HELD_UP_NS
            || (held_up_ns >= REPEATEDLY_NS && times.count() >= REPEATS && !is_vague);
        let is_known =
            inside.len() as f64 >= ENOUGH || !inside.iter().all(|it| it.tree.is_estimate());

        let [all, all_ns] = fellows.iter().fold([0.0; 2], |sum, it| {
            let share = f64::from((from..=until).contains(&it.stretch()[0]));
            [sum[0] + share * it.count(), sum[1] + share * it.latency_ns()]
        });
        // A call of ours may well take a little longer now and then, as when it misses a cache.
        let advice = self.chief().advice;
        let fair = advice.fair.filter(|_| !advice.family.is_empty());
        let jitter_ns = fair.map_or(0.0, |fair| 2.0 * fair.ns(0.0)).max(TIME_SLICE_NS);
        let is_no_jitter = typical_ns(inside.into_iter()) >= jitter_ns
            || count >= all / 2.0
            || (!is_vague && fair.is_none() && extra_ns >= all_ns / 2.0);
        (is_enough && is_known).then_some(Period { unix_ns: times.hull(), is_no_jitter })
    }
}

/// The causes of `delays`, which are in order of arrival. The largest comes first.
pub(super) fn of<'a>(delays: Vec<Delay<'a>>, catalog: &Catalog) -> Vec<Cause<'a>> {
    let blocks = |it: &&Delay<'_>| {
        !it.may_be_starved() && it.advice.waits_as.is_none() && !it.tree.top().is_fold()
    };
    let blockers = Vec::from_iter(delays.iter().filter(blocks));
    let mut causes: BTreeMap<Key<'_>, Cause<'_>> = BTreeMap::new();
    for delay in &delays {
        let earlier =
            &blockers[..blockers.partition_point(|it| it.tree.stretch() < delay.tree.stretch())];
        let blocker = earlier.iter().rev().take(64).find(|it| delay.is_behind(it));
        let cause = causes.entry(Key::of(blocker.unwrap_or(&delay), catalog)).or_default();
        if blocker.is_some() { &mut cause.effects } else { &mut cause.delays }.push(delay.clone());
    }
    let mut causes = Vec::from_iter(causes.into_values().map(|mut cause| {
        if cause.delays.is_empty() {
            std::mem::swap(&mut cause.delays, &mut cause.effects);
        }
        cause
    }));
    causes.sort_by(|a, b| extra_ns(&b.delays).total_cmp(&extra_ns(&a.delays)));
    causes.truncate(CAUSES);

    let mut times = Vec::from_iter(causes.iter().map(|it| it.times().widened(NEAR_NS)));
    for at in (0..causes.len()).rev() {
        let explains = |&other: &usize| {
            other != at
                && (causes[other].may_explain(&causes[at], catalog)
                    || (other < at && causes[other].is_like(&causes[at], catalog)))
                && share_in(&causes[at].delays, &times[other]) >= MOST
        };
        if let Some(other) = (0..causes.len()).find(explains) {
            let (mut effect, _) = (causes.remove(at), times.remove(at));
            let cause = &mut causes[other - usize::from(other > at)];
            if cause.is_like(&effect, catalog) {
                cause.delays.append(&mut effect.delays);
                cause.delays.sort_by_key(|it| it.tree.stretch());
            }
            cause.absorb(effect);
        }
    }
    causes
}
