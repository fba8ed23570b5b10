//! All that the page needs from the logs, over one pass.

use arm_read::catalog::{Catalog, ClassId};
use arm_read::filter::{Filter, Selected};
use arm_read::stream::{Event, Item, View};
use rustc_hash::FxHashMap;

use crate::analysis::diagnose::Diagnose;
use crate::analysis::groups::{GroupId, Groups};
use crate::analysis::history::History;
use crate::analysis::slices::Slices;
use crate::analysis::slowest::Slowest;
use crate::analysis::summary::Summary;
use crate::analysis::tree::Tree;
use crate::analysis::why::Why;
use crate::selection::Selection;

/// The trees that are kept for each class in each interval, and the memory that they may take.
const TREES: usize = 3;
const TREE_BYTES: usize = 16 << 20;

/// Later classes share their places for trees.
const CLASSES: usize = 128;

/// The views.
#[derive(Debug)]
pub struct Page {
    pub(super) sums: (Summary, Tree),
    pub(super) verdicts: (Diagnose, Why),
    /// Behind a filter of its own, which lets all classes through.
    pub(super) slices: Selected<Slices>,
    /// The slowest of the whole log, as many as fit.
    pub(super) slowest: Slowest,
    /// The slowest of each class in each interval, so that a quiet time has its trees too.
    pub(super) local: Slowest,
    rounds: Rounds,
    /// Whether the keys were asked for.
    pub(super) has_keys: bool,
}

/// Which trees compete with each other.
#[derive(Debug, Default)]
struct Rounds {
    classes: FxHashMap<ClassId, usize>,
    groups: FxHashMap<(usize, i64), GroupId>,
    /// How often the intervals were doubled, for lack of memory.
    doublings: u32,
}

impl Rounds {
    fn of(&mut self, class: ClassId, unix_ns: i64, timeline: &History) -> GroupId {
        let next = self.classes.len().min(CLASSES);
        let class = *self.classes.entry(class).or_insert(next);
        let length_ns = timeline.interval_ns().saturating_mul(1 << self.doublings);
        let next = GroupId(self.groups.len() as u32);
        *self.groups.entry((class, timeline.start_of(unix_ns, length_ns))).or_insert(next)
    }
}

impl Page {
    /// Where `selection` names one class, that is studied in place of the roots.
    pub fn new(selection: &Selection, keys: &[String]) -> Self {
        let whole = || Groups::new(&[], 1);
        let why = match selection.globs.as_slice() {
            [name] if !name.contains(['*', '?']) => Why::of_class(name),
            _ => Why::of_roots(),
        };
        let subtrees = !selection.globs.is_empty();
        let mut filter = Filter { sets_lasting_apart: true, ..selection.filter() };
        filter.globs.extend(subtrees.then(|| "*".to_owned()));
        Self {
            sums: (Summary::new(whole()), Tree::new(whole())),
            verdicts: (Diagnose::default(), why),
            slices: filter.apply(Slices::new(keys, selection.globs.clone())),
            slowest: Slowest::for_states(subtrees),
            local: Slowest::new(TREES, subtrees),
            rounds: Rounds::default(),
            has_keys: !keys.is_empty(),
        }
    }

    #[cold]
    fn regroup(&mut self, catalog: &Catalog) {
        let Self { local, rounds, slices, .. } = self;
        rounds.groups.clear();
        local.regroup(|top| {
            rounds.of(catalog.path(top.path).class, top.start_unix_ns, &slices.view.timeline)
        });
    }
}

impl View for Page {
    fn wants_labels(&self) -> bool {
        true
    }

    fn wants_context(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let edges = self.slices.view.timeline.edges();
        self.slices.item(item, catalog)?;
        // After eight doublings the whole log is one interval.
        let is_full = self.local.bytes() > TREE_BYTES && self.rounds.doublings < 8;
        self.rounds.doublings += u32::from(is_full);
        if is_full || edges != self.slices.view.timeline.edges() {
            self.regroup(catalog);
        }
        let Self { local, rounds, slices, .. } = self;
        let timeline = &slices.view.timeline;
        local.take(item, catalog, |_| rounds.of(item.class, item.start_unix_ns, timeline));
        self.slowest.item(item, catalog)?;
        self.sums.item(item, catalog)?;
        self.verdicts.item(item, catalog)
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.slices.item(item, catalog)?;
        self.local.unselected(item, catalog)?;
        self.slowest.unselected(item, catalog)?;
        self.verdicts.unselected(item, catalog)
    }

    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        self.verdicts.event(event)
    }
}
