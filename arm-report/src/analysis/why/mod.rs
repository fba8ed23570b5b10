//! What makes a class's tail slower than its median.

mod activity;
mod causes;
mod clusters;
mod draws;
mod evidence;
mod periods;
mod sample;
mod sizes;
mod tail;
mod unjoined;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use arm_read::catalog::{Catalog, ClassId, PathId};
use arm_read::intervals::DEFAULT_NS;
use arm_read::stream::{Event, Item, Measure, View};
use rustc_hash::FxHashMap;

use super::capture::{Captures, Descent, Span, add_totals};
use super::groups::{GroupId, Groups};
use super::states::States;
pub use activity::Neighbour;
use activity::{Activity, Timelines};
pub use causes::Cause;
pub use clusters::Cluster;
use draws::Draws;
pub use periods::Period;
use sample::Sample;
pub use sizes::Size;
pub use tail::{FEWEST, Tail};

/// The most root classes, and the most groups, that are studied at once.
const SUBJECTS: usize = 256;

/// Past this much memory in sampled trees, the samples shrink.
const SAMPLE_BYTES: usize = 16 << 20;

/// The answer for one class. Latency is queue wait plus duration.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The class's name.
    pub name: String,
    /// The class. Applications may each have one of that name.
    pub class: ClassId,
    /// Its application.
    pub application: String,
    /// The value of each key that its transactions were grouped by.
    pub group: Vec<Option<String>>,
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
    /// Where they are too few for that, the keys and values that they all have.
    pub shared: Vec<(String, String)>,
    /// When the slow one arrived, if there is only one.
    pub lone_unix_ns: Option<i64>,
    /// Quantities that are larger in the slow ones.
    pub sizes: Vec<Size>,
    /// Times that the slow ones crowd into.
    pub periods: Vec<Period>,
    /// Who else was unusually busy during the slow ones.
    pub neighbours: Vec<Neighbour>,
}

impl Findings {
    /// Whether something goes with being slow.
    pub fn has_pattern(&self) -> bool {
        self.clusters.len() + self.sizes.len() + self.periods.len() + self.neighbours.len() > 0
    }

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
    /// It ends in that class.
    Top(ClassId),
    Below(ClassId),
}

/// Samples the trees of one class, or of each root class, and everybody's activity.
#[derive(Clone, Debug)]
pub struct Why {
    name: Option<String>,
    subjects: FxHashMap<(ClassId, GroupId), Sample>,
    classes: Vec<ClassId>,
    /// What the transactions of a class are divided by.
    pub groups: Groups,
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

    /// Gives an answer for each combination of values of `keys`.
    pub fn by(self, keys: &[String]) -> Self {
        Self { groups: Groups::new(keys, SUBJECTS), ..self }
    }

    /// Studies each class of roots, but for those that stay open by design.
    pub fn of_roots() -> Self {
        let (subjects, roles, captures, descent, activity, states) = Default::default();
        Self {
            name: None,
            subjects,
            classes: Vec::new(),
            groups: Groups::new(&[], 1),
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

    /// How many answers there are.
    pub fn answers(&self) -> usize {
        self.subjects.values().filter(|it| it.count > 0).count()
    }

    /// At most `limit` answers, those for the most time first.
    pub fn findings(&self, catalog: &Catalog, limit: usize) -> Vec<Findings> {
        let is_wanted =
            |it: &&Sample| it.count > 0 && (self.name.is_some() || !catalog.is_lasting(it.class));
        let mut subjects: Vec<_> = self.subjects.values().filter(is_wanted).collect();
        subjects.sort_by_key(|it| {
            (Reverse(it.total_ns), catalog.class(it.class), self.groups.values(it.group))
        });
        let timelines = self.activity.timelines();
        subjects.into_iter().take(limit).map(|it| self.study(it, &timelines, catalog)).collect()
    }

    fn study(&self, sample: &Sample, timelines: &Timelines<'_>, catalog: &Catalog) -> Findings {
        let (&Sample { class, count, thinned, .. }, grain_ns) = (sample, self.grain_ns);
        let mut findings = Findings {
            name: catalog.class(class).name.clone(),
            class,
            application: catalog.class(class).application.clone(),
            group: self.groups.values(sample.group).to_vec(),
            count,
            thinned,
            grain_ns,
            watched_from_ns: self.states.slow_ns,
            ..Findings::default()
        };
        let tops = Vec::from_iter(sample.weighted(&self.captures).map(|it| (&it.0.spans[0], it.1)));
        let Some(tail) = Tail::of(&sample.latencies, count, &tops) else { return findings };
        if tail.is_slight() {
            return Findings { tail: Some(tail), ..findings };
        }
        let trees = sample.even_draws(&self.captures, &tail);
        let draws = Draws::new(&trees, tail.median_ns);
        if thinned > 0 {
            findings.untested_keys = clusters::kept_only_keys(&draws.slow, catalog);
        }
        findings.clusters = clusters::labels(&draws, thinned > 0, catalog);
        findings.sizes = sizes::sizes(&trees, sample, catalog);
        findings.periods = periods::periods(&draws, grain_ns);
        findings.neighbours = timelines.neighbours(&draws, grain_ns, catalog);
        (findings.causes, [findings.slow_with_trees, findings.slow_watched]) = causes::rank(
            sample,
            (&self.captures, &self.states),
            &self.requests,
            &tail,
            tail.is_distinct || findings.has_pattern(),
            catalog,
        );
        if findings.causes.iter().any(|it| it.stands_out) && draws.slow.len() as u64 == tail.count {
            findings.shared = clusters::shared(&draws.slow, catalog);
            if let [lone] = draws.slow[..] {
                findings.lone_unix_ns = Some(lone.arrival_unix_ns());
            }
        }
        Findings { tail: Some(tail), ..findings }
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
        if !self.classes.contains(&path.class) {
            if self.classes.len() >= SUBJECTS {
                return Role::Outside;
            }
            self.classes.push(path.class);
        }
        Role::Top(path.class)
    }

    fn take(&mut self, item: &Item<'_>, catalog: &Catalog, is_selected: bool) {
        if item.depth == 0 && !catalog.is_lasting(item.class) {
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
        let role = self.role(item.path, catalog);
        let Self { subjects, groups, captures, quota, .. } = self;
        let mut key = |class| (class, groups.of(item, catalog));
        match (role, item.measure) {
            (Role::Top(class), Measure::Finished(finished)) => {
                self.descent.mark(item);
                if is_selected {
                    let sample = subject(subjects, key(class));
                    sample.add_one(item, finished.duration_ns, catalog, captures, *quota);
                }
            }
            (Role::Top(class), Measure::Thinned { tally, .. }) if is_selected => {
                let (sample, totals) = (subject(subjects, key(class)), Span::of(item, catalog));
                sample.add_many(&totals, tally, captures, *quota);
                add_totals(&mut sample.totals, totals);
            }
            (Role::Below(class), measure) => {
                let is_alone = !captures.join(item, catalog) && !is_in_kept_tree;
                if is_alone && is_selected && matches!(measure, Measure::Thinned { .. }) {
                    add_totals(&mut subject(subjects, key(class)).totals, Span::of(item, catalog));
                }
            }
            _ => {}
        }
        // Only between trees, so that the one being filled is judged whole.
        while self.captures.bytes > SAMPLE_BYTES && self.quota > 1 && !is_in_kept_tree {
            self.quota = self.quota * 3 / 4;
            for sample in self.subjects.values_mut() {
                sample.shrink(&mut self.captures, self.quota);
            }
        }
    }
}

fn subject(
    all: &mut FxHashMap<(ClassId, GroupId), Sample>,
    key: (ClassId, GroupId),
) -> &mut Sample {
    all.entry(key).or_insert_with(|| Sample::new(key.0, key.1))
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
