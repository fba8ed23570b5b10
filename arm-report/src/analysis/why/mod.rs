//! What makes a class's tail slower than its median. `docs/why.md` gives the method.

mod activity;
mod causes;
mod clusters;
mod evidence;
mod sample;
mod tail;
mod unjoined;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arm_read::catalog::{Catalog, PathId};
use arm_read::intervals::DEFAULT_NS;
use arm_read::stream::{Event, Item, Measure, View};

use super::capture::{Captures, Descent, Span};
use super::states::States;
use activity::Activity;
pub use activity::Neighbour;
pub use causes::Cause;
pub use clusters::{Cluster, Period};
use sample::{Sample, add_totals};
pub use tail::{FEWEST, Tail};

/// The most root classes that are studied at once.
const SUBJECTS: usize = 256;

/// Past this much memory in sampled trees, the samples shrink.
const SAMPLE_BYTES: usize = 16 << 20;

/// The answer for one class. Latency is queue wait plus duration.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The class's name.
    pub name: String,
    /// Its stopped transactions.
    pub count: u64,
    /// Those of them that are known only from totals.
    pub thinned: u64,
    /// The longest interval of the totals, within which times are unknown. 0 with no totals.
    pub grain_ns: i64,
    /// The labels of the slow ones that those totals lack.
    pub untested_keys: BTreeSet<String>,
    /// Which are slow. `None` with too few to tell.
    pub tail: Option<Tail>,
    /// The fraction of the slow ones whose trees are in the log.
    pub slow_with_trees: f64,
    /// The fraction of those that ran while the watcher did.
    pub slow_watched: f64,
    /// The watcher's `--slow`, if it ran.
    pub watched_from_ns: Option<u64>,
    /// Where the slow ones' extra time goes, largest first.
    pub causes: Vec<Cause>,
    /// Labels that the slow ones have more often than the rest.
    pub clusters: Vec<Cluster>,
    /// Times that the slow ones crowd into.
    pub periods: Vec<Period>,
    /// Who else was unusually busy during the slow ones.
    pub neighbours: Vec<Neighbour>,
}

impl Findings {
    /// Whether the watcher explains some of the time in the place of `cause`.
    pub fn is_split(&self, cause: &Cause) -> bool {
        let mut explained = self.causes.iter().filter(|it| it.state.is_some() && it.stands_out);
        explained.any(|it| (&it.path, it.part) == (&cause.path, cause.part))
    }
}

/// What a path has to do with the classes that are studied.
#[derive(Clone, Copy, Debug)]
enum Role {
    Outside,
    /// It ends in that subject.
    Top(usize),
    Below(usize),
}

/// Samples the trees of one class, or of each root class, and everybody's activity.
#[derive(Clone, Debug)]
pub struct Why {
    name: Option<String>,
    subjects: Vec<Sample>,
    /// By path id.
    roles: Vec<Role>,
    captures: Captures,
    descent: Descent,
    /// How many trees each band of latency keeps.
    quota: usize,
    activity: Activity,
    grain_ns: i64,
    /// The totals of the requests that could not be joined to their RPCs, and of all below them.
    requests: BTreeMap<PathId, Span>,
    /// What the watcher saw.
    pub states: States,
}

impl Why {
    /// Studies the classes called `name`, wherever they are in their trees.
    pub fn of_class(name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::of_roots() }
    }

    /// Studies each class of roots.
    pub fn of_roots() -> Self {
        let (subjects, roles, captures, descent, activity, states) = Default::default();
        Self {
            name: None,
            subjects,
            roles,
            captures,
            descent,
            quota: 2048,
            activity,
            grain_ns: 0,
            requests: BTreeMap::new(),
            states,
        }
    }

    /// The findings for at most `limit` classes, those with the most time first.
    pub fn findings(&self, catalog: &Catalog, limit: usize) -> Vec<Findings> {
        let mut subjects: Vec<_> = self.subjects.iter().filter(|it| it.count > 0).collect();
        subjects.sort_by_key(|it| (Reverse(it.total_ns), &it.name));
        let timelines = self.activity.timelines();
        let study = |sample: &Sample| {
            let (count, thinned, grain_ns) = (sample.count, sample.thinned, self.grain_ns);
            let mut findings = Findings {
                name: sample.name.clone(),
                count,
                thinned,
                grain_ns,
                watched_from_ns: self.states.slow_ns,
                ..Findings::default()
            };
            let Some(tail) = Tail::of(&sample.latencies, count) else { return findings };
            let [slow, rest] = sample.even_draws(&self.captures, &tail);
            if thinned > 0 {
                findings.untested_keys = clusters::kept_only_keys(&slow, catalog);
            }
            findings.clusters = clusters::labels(&slow, &rest, thinned > 0, catalog);
            findings.periods = clusters::periods(&slow, &rest, grain_ns);
            findings.neighbours = timelines.neighbours(&slow, &rest, grain_ns, catalog);
            let has_pattern =
                findings.clusters.len() + findings.periods.len() + findings.neighbours.len() > 0;
            let is_real = tail.is_distinct || has_pattern;
            (findings.causes, [findings.slow_with_trees, findings.slow_watched]) = causes::rank(
                sample,
                (&self.captures, &self.states),
                &self.requests,
                &tail,
                is_real,
                catalog,
            );
            Findings { tail: Some(tail), ..findings }
        };
        subjects.into_iter().take(limit).map(study).collect()
    }

    #[inline]
    fn role(&mut self, path: PathId, catalog: &Catalog) -> Role {
        while self.roles.len() <= path.0 as usize {
            let role = self.new_role(PathId(self.roles.len() as u32), catalog);
            self.roles.push(role);
        }
        self.roles[path.0 as usize]
    }

    #[cold]
    fn new_role(&mut self, path: PathId, catalog: &Catalog) -> Role {
        let path = catalog.path(path);
        if let Some(Role::Top(subject) | Role::Below(subject)) =
            path.parent.map(|parent| self.roles[parent.0 as usize])
        {
            return Role::Below(subject);
        }
        let name = &catalog.class(path.class).name;
        if !self.name.as_ref().map_or(path.parent.is_none(), |wanted| wanted == name) {
            return Role::Outside;
        }
        match self.subjects.iter().position(|it| it.name == *name) {
            Some(subject) => Role::Top(subject),
            None if self.subjects.len() >= SUBJECTS => Role::Outside,
            None => {
                self.subjects.push(Sample::new(name));
                Role::Top(self.subjects.len() - 1)
            }
        }
    }

    fn take(&mut self, item: &Item<'_>, catalog: &Catalog, is_selected: bool) {
        if item.depth == 0 {
            self.activity.add(item);
        }
        if let Measure::Thinned { interval_ns, .. } = item.measure
            && (item.depth == 0 || interval_ns != DEFAULT_NS)
        {
            self.grain_ns = self.grain_ns.max(interval_ns);
        }
        if let (Measure::Thinned { .. }, None) = (item.measure, item.parent)
            && catalog.has_joinable_root(item.path)
        {
            add_totals(&mut self.requests, Span::of(item, catalog));
        }
        let is_in_kept_tree = self.descent.follows(item);
        match (self.role(item.path, catalog), item.measure) {
            (Role::Top(subject), Measure::Finished(finished)) => {
                self.descent.mark(item);
                if is_selected {
                    let (captures, sample) = (&mut self.captures, &mut self.subjects[subject]);
                    sample.add_one(item, finished.duration_ns, catalog, captures, self.quota);
                }
            }
            (Role::Top(subject), Measure::Thinned { tally, .. }) if is_selected => {
                let totals = Span::of(item, catalog);
                self.subjects[subject].add_many(&totals, tally, &mut self.captures, self.quota);
                add_totals(&mut self.subjects[subject].totals, totals);
            }
            (Role::Below(subject), measure) => {
                let is_alone = !self.captures.join(item, catalog) && !is_in_kept_tree;
                if is_alone && is_selected && matches!(measure, Measure::Thinned { .. }) {
                    add_totals(&mut self.subjects[subject].totals, Span::of(item, catalog));
                }
            }
            _ => {}
        }
        // Only between trees, so that the one being filled is judged whole.
        while self.captures.bytes > SAMPLE_BYTES && self.quota > 1 && !is_in_kept_tree {
            self.quota = self.quota * 3 / 4;
            for sample in &mut self.subjects {
                sample.shrink(&mut self.captures, self.quota);
            }
        }
    }
}

impl View for Why {
    /// What else was running is evidence, and what is usual is judged by the whole log.
    fn wants_context(&self) -> bool {
        true
    }

    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.take(item, catalog, true);
        Ok(())
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.take(item, catalog, false);
        Ok(())
    }

    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        self.states.event(event)
    }
}
