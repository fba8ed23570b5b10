//! Figures by labels, path and time, at one level of detail.

use arm_log::Tally;
use arm_read::catalog::PathId;
use arm_read::intervals::common_multiple;
use arm_read::stream::{Item, Measure};
use rustc_hash::FxHashMap;

use super::keys::Values;
use crate::analysis::history::{History, widening};
use crate::analysis::summary::Figures;

/// Where a transaction counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// Its value of each key.
    pub values: Values,
    /// Its path.
    pub path: PathId,
    /// Whether it is a root, or with `--transaction` stands in for one.
    pub is_top: bool,
    /// Its start, or that of its stretch of time.
    pub start_unix_ns: i64,
}

/// The figures of one place.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// Those of the summary.
    pub figures: Figures,
    /// The outermost `bytes` in its trees, as in `busiest`.
    pub bytes: Option<i128>,
}

/// What is to be added to a place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Amount<'a> {
    /// The item, and its tally without a histogram.
    pub(super) item: Option<(&'a Item<'a>, &'a Tally)>,
    pub(super) bytes: Option<i64>,
}

impl Cell {
    pub(super) fn add(&mut self, amount: Amount<'_>, has_histogram: bool, has_quantities: bool) {
        self.add_bytes(amount.bytes.map(i128::from));
        let Some((item, tally)) = amount.item else { return };
        let measure = match item.measure {
            _ if has_histogram => item.measure,
            Measure::Unfinished { .. } => item.measure,
            _ => Measure::Thinned { tally, span_ns: 0, interval_ns: 0 },
        };
        let quantities = if has_quantities { item.quantities } else { &[] };
        self.figures.add(&Item { measure, quantities, ..*item });
    }

    fn add_bytes(&mut self, bytes: Option<i128>) {
        self.bytes = self.bytes.into_iter().chain(bytes).reduce(|a, b| a + b);
    }
}

/// What a cube tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// A bit for each key.
    pub keys: u16,
    /// Whether it takes on each new key.
    pub is_joint: bool,
    /// Without paths it has only the tops, added up, and none of their quantities.
    pub has_paths: bool,
    /// Whether it knows percentiles.
    pub has_histograms: bool,
    /// The length of its stretches of time. With none, all time is one.
    pub length_ns: Option<i64>,
}

impl Shape {
    /// Whether it knows all that `other` does.
    pub fn covers(self, other: Self) -> bool {
        let is_as_fine = |theirs: i64| self.length_ns.is_some_and(|ours| theirs % ours == 0);
        self.keys & other.keys == other.keys
            && self.has_paths >= other.has_paths
            && self.has_histograms >= other.has_histograms
            && other.length_ns.is_none_or(is_as_fine)
    }

    /// Whether it has the classes' own figures.
    pub fn is_whole(self) -> bool {
        self.keys == 0 && !self.is_joint
    }

    /// The next step down: longer stretches, then all time as one, then no histograms.
    pub(super) fn coarser(self, timeline: &History) -> Option<Self> {
        let Some(ns) = self.length_ns else {
            return self.has_histograms.then_some(Self { has_histograms: false, ..self });
        };
        let span_ns = timeline.interval_ns().saturating_mul(timeline.intervals() as i64);
        Some(Self { length_ns: ns.checked_mul(widening(ns)).filter(|_| ns < span_ns), ..self })
    }

    /// With stretches that hold whole intervals of `timeline`.
    pub(super) fn along(self, timeline: &History) -> Self {
        let length_ns = self.length_ns.and_then(|ns| common_multiple(ns, timeline.interval_ns()));
        Self { length_ns, ..self }
    }

    fn place(self, mut place: Place, timeline: &History) -> Option<Place> {
        if !self.has_paths {
            place.path = place.is_top.then_some(PathId(0))?;
        }
        place.values = std::array::from_fn(|key| place.values[key] * (self.keys >> key & 1));
        place.start_unix_ns =
            self.length_ns.map_or(0, |ns| timeline.start_of(place.start_unix_ns, ns));
        Some(place)
    }
}

/// A cell for each place that has something. Every cube is exact in what it tells apart.
#[derive(Clone, Debug)]
pub struct Cube {
    /// What it tells apart.
    pub shape: Shape,
    /// The figures.
    pub cells: FxHashMap<Place, Cell>,
}

impl Cube {
    pub(super) fn add(&mut self, place: Place, amount: Amount<'_>, timeline: &History) {
        if let Some(place) = self.shape.place(place, timeline) {
            let cell = self.cells.entry(place).or_default();
            cell.add(amount, self.shape.has_histograms, self.shape.has_paths);
        }
    }

    /// The same figures in a `shape` that is no finer.
    pub(super) fn reshaped(&self, shape: Shape, timeline: &History) -> Self {
        self.moved(shape, |place| shape.place(place, timeline))
    }

    /// The same figures, each cell added to the place that `to` gives for it.
    pub fn moved(&self, shape: Shape, mut to: impl FnMut(Place) -> Option<Place>) -> Self {
        let mut cells = FxHashMap::<_, Cell>::default();
        for (place, cell) in self.cells.iter().filter_map(|it| Some((to(*it.0)?, it.1))) {
            let sum = cells.entry(place).or_default();
            sum.add_bytes(cell.bytes);
            match shape.has_paths {
                true => sum.figures.merge(&cell.figures),
                false => sum.figures.tally.merge(&cell.figures.tally),
            }
            if !shape.has_histograms {
                sum.figures.tally.histogram = Default::default();
            }
        }
        Self { shape, cells }
    }
}
