//! The keys and values that the page tells apart.

use std::cmp::Reverse;

use arm_log::thin::is_folded;
use arm_read::catalog::Catalog;
use arm_read::dimension::source_of;
use arm_read::pairing::Health;
use serde_json::{Value, json};

use super::document::{Data, embedded, name, sentence};
use crate::analysis::capture::Span;
use crate::analysis::diagnose::Name;
use crate::analysis::slices::Cell;
use crate::analysis::slices::keys::{FEW_VALUES, KEYS, Key, Keys, OTHERS, Values};
use crate::render::notes;
use crate::render::units::count;

/// The most values of one key, and the room for those of all.
const VALUES: usize = 3000;
const BYTES: usize = 600_000;

/// A key and its value, by their positions on the page.
pub(super) type Label = (usize, u16);

/// The positions of keys and values in the page's lists.
pub(super) struct Labels {
    keys: Keys,
    /// For each key on the page: its position in `keys`, and the page's number for each value.
    listed: Vec<(usize, Vec<u16>)>,
}

impl Labels {
    /// Lists the keys that have values. `are_chosen` says that they were asked for.
    pub(super) fn write(
        keys: Keys,
        are_chosen: bool,
        catalog: &Catalog,
        health: &Health,
        data: &mut Data,
    ) -> Self {
        let is_one_host = |key: &Key| key.dimension.name() == "host" && key.values.len() <= 3;
        let is_shown = |key: &Key| !key.values.is_empty() && (are_chosen || !is_one_host(key));
        let shown = Vec::from_iter(keys.all.iter().enumerate().filter(|it| is_shown(it.1)));
        let large = shown.iter().filter(|it| it.1.values.len() > FEW_VALUES + 2).count();
        let small = shown.len() - large;
        let (mut listed, mut lists) = (Vec::new(), Vec::new());
        for (at, key) in shown {
            let bytes = match key.values.len() > FEW_VALUES + 2 {
                true => (BYTES - small * BYTES / (2 * KEYS)) / large,
                false => BYTES / (2 * KEYS),
            };
            let (numbers, values, folded) = values(key, bytes);
            let caveats = notes::on_keys(health, catalog, [&key.dimension].into_iter());
            lists.push(json!({
                "name": name(key.dimension.name()),
                "isMain": key.is_main,
                "caveats": Vec::from_iter(caveats.iter().map(|it| sentence(it))),
                "folded": folded,
                "values": values,
            }));
            listed.push((at, numbers));
        }
        data.set("keys", &lists);
        if !keys.left_out.is_empty() {
            data.notes.push(format!(
                "There are no figures by {}: the page takes {KEYS} keys, and most only with up to \
                 {FEW_VALUES} values. --by chooses the keys.",
                keys.left_out.join(", ")
            ));
        }
        Self { keys, listed }
    }

    /// A bit for each of the keys that are on the page.
    pub(super) fn used(&self) -> u16 {
        self.listed.iter().map(|key| 1 << key.0).sum()
    }

    /// For each key on the page, its position in [`Values`].
    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.listed.iter().map(|key| key.0)
    }

    /// The name of the key at that position.
    pub(super) fn name(&self, at: usize) -> &str {
        self.keys.all[at].dimension.name()
    }

    /// With the page's numbers.
    pub(super) fn renumbered(&self, values: Values) -> Values {
        let mut renumbered = Values::default();
        for (at, numbers) in &self.listed {
            renumbered[*at] = numbers[usize::from(values[*at])];
        }
        renumbered
    }

    /// The value of each key on the page.
    pub(super) fn of(&mut self, span: &Span, catalog: &Catalog) -> Vec<u16> {
        let values = self.keys.of(&span.as_item(catalog), catalog, false);
        let values = self.renumbered(values);
        self.positions().map(|at| values[at]).collect()
    }

    /// The label of that name, if the page has it and totals do too.
    pub(super) fn find(&self, (name, value): &Name, catalog: &Catalog) -> Option<Label> {
        let key = self.positions().position(|at| self.keys.all[at].dimension.name() == name)?;
        let (at, numbers) = &self.listed[key];
        let number = numbers[usize::from(self.keys.all[*at].number(value)?)];
        (number != OTHERS && !catalog.is_kept_only(source_of(name, catalog)))
            .then_some((key, number))
    }
}

/// The page's number for each value, the list of those that fit in `bytes`, and a note on the rest.
fn values(key: &Key, mut bytes: usize) -> (Vec<u16>, Vec<Value>, Option<String>) {
    let entry = |text: &str, cell: &Cell, is_unnamed: bool| {
        let tally = &cell.figures.tally;
        json!([text, tally.count, tally.percentile_ns(990), is_unnamed])
    };
    let (mut numbers, mut others) = (vec![OTHERS; key.values.len()], key.values[1].1.clone());
    numbers[0] = 0;
    let mut list = vec![entry("", &key.values[0].1, true), Value::Null];
    let mut is_cut = others.figures.tally.count > 0;
    for at in busiest_first(key) {
        let (text, cell) = &key.values[at];
        let is_unnamed = key.dimension.has_met_folded()
            && is_folded(key.dimension.name().as_bytes(), text.as_bytes());
        let fitting = (list.len() < VALUES + 2).then(|| {
            let entry =
                entry(&if text.is_empty() { "\"\"".into() } else { name(text) }, cell, is_unnamed);
            bytes = bytes.checked_sub(embedded(&entry).len() + 1)?;
            Some(entry)
        });
        if let Some(entry) = fitting.flatten() {
            numbers[at] = list.len() as u16;
            list.push(entry);
        } else {
            others.figures.merge(&cell.figures);
            is_cut = true;
        }
    }
    list[usize::from(OTHERS)] = entry("(others)", &others, true);
    let note = is_cut.then(|| {
        let kept = count(list.len() as u64 - 2);
        format!("The page has the {kept} busiest values, and folds the rest into (others).")
    });
    (numbers, list, note)
}

/// The values' numbers, in the order of their best rank by count, by time or by bytes.
fn busiest_first(key: &Key) -> Vec<usize> {
    let weights: [fn(&Cell) -> i128; 3] = [
        |it| it.figures.tally.count.into(),
        |it| it.figures.tally.total_ns.into(),
        |it| it.bytes.unwrap_or(0),
    ];
    let mut order = Vec::from_iter(2..key.values.len());
    let mut ranks = vec![usize::MAX; key.values.len()];
    for weight in weights {
        order.sort_by_key(|&at| Reverse(weight(&key.values[at].1)));
        order.iter().enumerate().for_each(|(rank, &at)| ranks[at] = ranks[at].min(rank));
    }
    order.sort_by_key(|&at| ranks[at]);
    order
}
