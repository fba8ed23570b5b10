//! The keys that figures are split by, and a small number for each of their values.

use arm_read::catalog::{Catalog, HostId, KeyId};
use arm_read::dimension::{Dimension, FOLDER};
use arm_read::stream::Item;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cube::{Amount, Cell};
use crate::analysis::knowledge::PEERS;

/// The most keys.
pub const KEYS: usize = 16;

/// The most values of a main key that are told apart.
pub const VALUES: usize = 20_000;

/// Any other key is dropped when it has more values than this.
pub const FEW_VALUES: usize = 50;

/// The number that stands for all values past the limit. 0 stands for no value.
pub const OTHERS: u16 = 1;

/// For so many sets of labels, the values are remembered.
const LABEL_SETS: usize = 16_384;

/// The number of a value for each key.
pub type Values = [u16; KEYS];

/// One key.
#[derive(Clone, Debug)]
pub struct Key {
    /// What it is.
    pub dimension: Dimension,
    /// Whether it is kept however many values it has.
    pub is_main: bool,
    /// Each value, by its number, with the figures of all its tops. Empty until it has one.
    pub values: Vec<(String, Cell)>,
    numbers: FxHashMap<String, u16>,
    is_dropped: bool,
}

impl Key {
    fn new(name: &str, is_main: bool) -> Self {
        let (values, numbers) = Default::default();
        Self { dimension: Dimension::new(name), is_main, values, numbers, is_dropped: false }
    }

    /// The number of `value`, if it has one of its own.
    pub fn number(&self, value: &str) -> Option<u16> {
        self.numbers.get(value).copied()
    }
}

/// The keys that were asked for, or else the usual ones and any label with few values.
#[derive(Clone, Debug)]
pub struct Keys {
    /// At most [`KEYS`].
    pub all: Vec<Key>,
    /// A bit for each that has values.
    pub used: u16,
    /// The labels that have too many values, or found no room.
    pub left_out: Vec<String>,
    /// The labels met so far, if it takes on new ones.
    met: Option<FxHashSet<KeyId>>,
    /// The figures of all tops.
    tops: Cell,
    /// The values of the latest sets of labels. Empty unless those and the host decide.
    remembered: Vec<Option<((u64, HostId), Values)>>,
    text: String,
}

impl Keys {
    pub(super) fn new(wanted: &[String]) -> Self {
        let all: Vec<_> = match wanted {
            [] => {
                let main = PEERS.iter().map(|peer| peer.0).chain([FOLDER, "host"]);
                main.map(|name| Key::new(name, true)).collect()
            }
            _ => wanted.iter().map(|name| Key::new(name, true)).collect(),
        };
        let is_steady = |it: &Key| it.dimension.follows_labels() || it.dimension.name() == "host";
        Self {
            remembered: vec![None; if all.iter().all(is_steady) { LABEL_SETS } else { 0 }],
            all,
            used: 0,
            left_out: Vec::new(),
            met: wanted.is_empty().then(Default::default),
            tops: Cell::default(),
            text: String::new(),
        }
    }

    /// The values of `item`. New ones get a number if `may_add`, and are [`OTHERS`] if not.
    pub fn of(&mut self, item: &Item<'_>, catalog: &Catalog, may_add: bool) -> Values {
        let (set, at) =
            ((item.labels.id(), item.origin.host), item.labels.id() as usize % LABEL_SETS);
        if let Some(Some((known, values))) = self.remembered.get(at)
            && *known == set
        {
            return *values;
        }
        if may_add {
            self.meet_labels(item, catalog);
        }
        let mut values = Values::default();
        for (at, value) in values.iter_mut().enumerate().take(self.all.len()) {
            let key = &mut self.all[at];
            self.text.clear();
            if !key.is_dropped && key.dimension.write_value(item, catalog, &mut self.text) {
                let known = key.number(&self.text);
                *value = known.unwrap_or_else(|| if may_add { self.add_value(at) } else { OTHERS });
            }
        }
        if let Some(slot) = self.remembered.get_mut(at).filter(|_| may_add) {
            *slot = Some((set, values));
        }
        values
    }

    fn meet_labels(&mut self, item: &Item<'_>, catalog: &Catalog) {
        let Some(met) = &mut self.met else { return };
        for label in item.labels.as_slice().iter().filter(|label| met.insert(label.0)) {
            let name = &catalog.key(label.0).name;
            match self.all.iter().any(|key| key.dimension.name() == name) {
                true => {}
                false if self.all.len() < KEYS => self.all.push(Key::new(name, false)),
                false => self.left_out.push(name.clone()),
            }
        }
    }

    fn add_value(&mut self, at: usize) -> u16 {
        let key = &mut self.all[at];
        if !key.is_main && key.numbers.len() >= FEW_VALUES {
            (key.is_dropped, key.values) = (true, Vec::new());
            self.used &= !(1 << at);
            self.left_out.push(key.dimension.name().to_owned());
            return 0;
        }
        if key.numbers.len() >= VALUES {
            return OTHERS;
        }
        if key.values.is_empty() {
            key.values = vec![(String::new(), self.tops.clone()), Default::default()];
            self.used |= 1 << at;
        }
        let number = key.values.len() as u16;
        key.numbers.insert(self.text.clone(), number);
        key.values.push((self.text.clone(), Cell::default()));
        number
    }

    pub(super) fn add_top(&mut self, values: Values, amount: Amount<'_>) {
        self.tops.add(amount, true, false);
        for (key, value) in self.all.iter_mut().zip(values) {
            if let Some((_, cell)) = key.values.get_mut(usize::from(value)) {
                cell.add(amount, true, false);
            }
        }
    }
}
