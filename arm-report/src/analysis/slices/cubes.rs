//! The cubes of one log, which give up detail as it grows.
//!
//! A small log has one cube, of all keys together. When that is full it is joined by one with no
//! key, and by two for each key: one with paths, and one of the tops alone, which can afford finer
//! time. From then on each grows coarser by itself.

use super::cube::{Amount, Cube, Place, Shape};
use super::keys::KEYS;
use crate::analysis::history::History;

/// The most cells of the only cube, and of a cube with no key.
const MAIN_CELLS: usize = 20_000;

/// The most cells of any other, with and without histograms.
const RICH_CELLS: usize = 8_000;
const PLAIN_CELLS: usize = 50_000;

/// See the module.
#[derive(Clone, Debug)]
pub struct Cubes {
    /// The one with no key, if there is one, comes first.
    pub all: Vec<Cube>,
    keys: u16,
}

impl Cubes {
    pub(super) fn new(timeline: &History) -> Self {
        let length_ns = Some(timeline.interval_ns());
        let shape =
            Shape { keys: 0, is_joint: true, has_paths: true, has_histograms: true, length_ns };
        Self { all: vec![Cube { shape, cells: Default::default() }], keys: 0 }
    }

    fn is_split(&self) -> bool {
        self.all[0].shape.is_whole()
    }

    pub(super) fn add(&mut self, place: Place, amount: Amount<'_>, timeline: &History) {
        self.all.iter_mut().for_each(|cube| cube.add(place, amount, timeline));
        while let Some(full) = self.all.iter().position(|cube| self.is_full(cube)) {
            self.shrink(full, timeline);
        }
    }

    fn is_full(&self, Cube { shape, cells }: &Cube) -> bool {
        match () {
            // The reader's limit on paths bounds it.
            _ if shape.is_whole() && shape.length_ns.is_none() => false,
            _ if shape.is_whole() || !self.is_split() => cells.len() > MAIN_CELLS,
            _ if shape.has_histograms => cells.len() > RICH_CELLS,
            _ => cells.len() > PLAIN_CELLS,
        }
    }

    /// Whether [`Self::shrink`] takes that cube. The classes and each key always keep one.
    pub fn can_shrink(&self, at: usize, timeline: &History) -> bool {
        let shape = self.all[at].shape;
        shape.coarser(timeline).is_some() || shape.has_paths && !shape.is_whole()
    }

    /// Takes one step towards making that cube smaller. Positions may change.
    #[cold]
    pub fn shrink(&mut self, at: usize, timeline: &History) {
        if !self.is_split() {
            let whole = Shape { keys: 0, is_joint: false, ..self.all[0].shape };
            self.add_cubes_of(self.keys, timeline);
            return self.all.insert(0, self.all[0].reshaped(whole, timeline));
        }
        match self.all[at].shape.coarser(timeline) {
            Some(shape) => self.all[at] = self.all[at].reshaped(shape, timeline),
            None => _ = self.all.remove(at),
        }
    }

    /// Draws on the first cube. Where that lacks the keys, nothing has had a value for them yet.
    fn add_cubes_of(&mut self, keys: u16, timeline: &History) {
        for keys in (0..KEYS).map(|key| 1 << key).filter(|bit| keys & bit != 0) {
            let paths = Shape { keys, is_joint: false, ..self.all[0].shape };
            let tops = Shape { has_paths: false, has_histograms: false, ..paths };
            let cubes = [paths, tops].map(|shape| self.all[0].reshaped(shape, timeline));
            self.all.extend(cubes);
        }
    }

    /// From now on it tells just these keys apart.
    pub fn use_keys(&mut self, keys: u16, timeline: &History) {
        let before = std::mem::replace(&mut self.keys, keys);
        if keys == before {
            return;
        }
        self.all.retain(|cube| cube.shape.is_joint || cube.shape.keys & !keys == 0);
        if let Some(joint) = self.all.iter_mut().find(|cube| cube.shape.is_joint) {
            joint.shape.keys = keys;
            if before & !keys != 0 {
                *joint = joint.reshaped(joint.shape, timeline);
            }
        }
        if self.is_split() {
            self.add_cubes_of(keys & !before, timeline);
        }
    }

    /// Follows a timeline whose intervals have been merged.
    #[cold]
    pub(super) fn follow(&mut self, timeline: &History) {
        for cube in self.all.iter_mut().filter(|cube| cube.shape.length_ns.is_some()) {
            *cube = cube.reshaped(cube.shape.along(timeline), timeline);
        }
    }
}
