//! Figures that can be added up later, for any choice of class, labels and period.

mod cube;
mod cubes;
pub mod keys;

use arm_log::Tally;
use arm_read::catalog::{Catalog, ClassId, PathId};
use arm_read::filter::Filter;
use arm_read::stream::{Item, Measure, TransactionId, View};

use super::groups::Groups;
use super::history::{History, Interval};
use cube::Amount;
pub use cube::{Cell, Cube, Place, Shape};
pub use cubes::Cubes;
use keys::Keys;

const INTERVALS: usize = 240;

/// What is known of a path.
#[derive(Clone, Copy, Debug)]
struct Role {
    /// Whether `--transaction` takes its class, and whether it takes one above.
    is_wanted: bool,
    is_inside: bool,
    has_bytes: bool,
}

/// A transaction that the stream is below.
#[derive(Clone, Copy, Debug)]
struct Ancestor {
    id: TransactionId,
    path: PathId,
    /// Where it counts, if it does.
    place: Option<Place>,
    has_bytes: bool,
}

/// Collects the [`Cubes`]. Like `busiest` it needs the items of all classes, for their bytes.
#[derive(Clone, Debug)]
pub struct Slices {
    /// The finest intervals.
    pub timeline: History,
    /// The keys and their values.
    pub keys: Keys,
    /// The figures.
    pub cubes: Cubes,
    classes: Filter,
    /// By path id.
    roles: Vec<Role>,
    ancestors: Vec<Ancestor>,
}

impl Slices {
    /// For the classes that match `globs`, if there are any. With no `keys` it chooses its own.
    pub fn new(keys: &[String], globs: Vec<String>) -> Self {
        let timeline = History::new(Groups::new(&[], 1), Interval::AtMost(INTERVALS));
        let (cubes, classes) = (Cubes::new(&timeline), Filter { globs, ..Filter::default() });
        let (roles, ancestors) = Default::default();
        Self { timeline, keys: Keys::new(keys), cubes, classes, roles, ancestors }
    }

    fn role(&mut self, path: PathId, catalog: &Catalog) -> &mut Role {
        while self.roles.len() <= path.0 as usize {
            let next = catalog.path(PathId(self.roles.len() as u32));
            let parent = next.parent.map(|parent| self.roles[parent.0 as usize]);
            self.roles.push(Role {
                is_wanted: self.classes.has_class(&catalog.class(next.class).name),
                is_inside: parent.is_some_and(|it| it.is_wanted || it.is_inside),
                has_bytes: false,
            });
        }
        &mut self.roles[path.0 as usize]
    }

    /// Whether `path` is a root's, or with `--transaction` stands in for one.
    pub fn is_top(&mut self, path: PathId, catalog: &Catalog) -> bool {
        let role = self.role(path, catalog);
        role.is_wanted && !role.is_inside
    }

    /// Where `item` would count, if it had `path`.
    fn place(&mut self, item: &Item<'_>, path: PathId, catalog: &Catalog) -> Place {
        let values = self.keys.of(item, catalog, true);
        self.cubes.use_keys(self.keys.used, &self.timeline);
        Place {
            values,
            path,
            is_top: self.is_top(path, catalog),
            start_unix_ns: item.start_unix_ns,
        }
    }

    fn add(&mut self, place: Place, amount: Amount<'_>) {
        self.cubes.add(place, amount, &self.timeline);
        if place.is_top {
            self.keys.add_top(place.values, amount);
        }
    }

    fn take(&mut self, item: &Item<'_>, passes: bool, catalog: &Catalog) -> anyhow::Result<()> {
        let has_stopped = !matches!(item.measure, Measure::Unfinished { .. });
        let bytes = catalog.find_key("bytes").and_then(|key| item.quantity(key));
        let bytes = bytes.filter(|_| has_stopped);
        let role = self.role(item.path, catalog);
        role.has_bytes |= bytes.is_some();
        let mut place = None;
        if passes && role.is_wanted {
            let edges = self.timeline.edges();
            // One series is enough to choose the intervals.
            self.timeline.item(&Item { class: ClassId(0), quantities: &[], ..*item }, catalog)?;
            if edges != self.timeline.edges() {
                self.cubes.follow(&self.timeline);
            }
            let own = self.place(item, item.path, catalog);
            self.add(own, Amount { item: Some((item, &sums(item))), bytes });
            place = has_stopped.then_some(own);
        }
        while self.ancestors.pop_if(|it| Some(it.id) != item.parent).is_some() {}
        if bytes.is_some() {
            self.hand_up(item, Amount { item: None, bytes }, passes, catalog);
        }
        if !matches!(item.measure, Measure::Thinned { .. }) {
            let (id, path, has_bytes) = (item.id, item.path, bytes.is_some());
            self.ancestors.push(Ancestor { id, path, place, has_bytes });
        }
        Ok(())
    }

    /// Gives the bytes of `item` to its ancestors, up to the first that has its own. For totals and
    /// late children, only the paths tell which that is.
    fn hand_up(&mut self, item: &Item<'_>, bytes: Amount<'_>, passes: bool, catalog: &Catalog) {
        let is_totals = matches!(item.measure, Measure::Thinned { .. });
        for path in catalog.outwards(item.path).skip(1) {
            let role = self.roles[path.0 as usize];
            let place = match self.ancestors.iter().rfind(|it| it.path == path) {
                Some(it) if it.has_bytes || is_totals && role.has_bytes => return,
                Some(it) => it.place,
                None if role.has_bytes => return,
                None => (passes && role.is_wanted).then(|| self.place(item, path, catalog)),
            };
            place.into_iter().for_each(|place| self.add(place, bytes));
        }
    }
}

/// The tally of `item`, without the histogram that takes memory.
fn sums(item: &Item<'_>) -> Tally {
    let histogram = Default::default();
    match item.measure {
        Measure::Finished(it) => Tally {
            count: 1,
            failed: (it.status == arm_log::Status::Failed).into(),
            aborted: (it.status == arm_log::Status::Aborted).into(),
            total_ns: it.duration_ns,
            self_ns: it.self_ns,
            min_ns: it.duration_ns,
            max_ns: it.duration_ns,
            histogram,
        },
        Measure::Thinned { tally, .. } => Tally { histogram, ..*tally },
        Measure::Unfinished { .. } => Tally::default(),
    }
}

impl View for Slices {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.take(item, true, catalog)
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.take(item, false, catalog)
    }
}
