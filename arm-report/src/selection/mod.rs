//! The filters that every view takes. They apply after pairing, so they change no parent, no
//! inherited label and no self time.

pub(crate) mod names;

use std::str::FromStr;

use anyhow::{Context, ensure};

use crate::analysis::groups::Dimension;
use crate::catalog::Catalog;
use crate::intervals::Intervals;
use crate::pairing::{Health, Paired};
use crate::render::notes;
use crate::render::text::printable;
use crate::render::units::{intervals, wall_time};
use crate::stream::{Event, Item, Measure, View};
pub use arm_cli::Moment;

/// `KEY=VALUE` or `KEY!=VALUE`.
#[derive(Clone, Debug)]
pub struct Condition {
    key: Dimension,
    value: String,
    negated: bool,
}

impl FromStr for Condition {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (key, value) = text.split_once('=').context("expected KEY=VALUE, such as user=ann")?;
        let (key, negated) = key.strip_suffix('!').map_or((key, false), |key| (key, true));
        Ok(Self { key: Dimension::new(key.trim()), value: value.to_owned(), negated })
    }
}

/// Which transactions a view shows.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Selection {
    /// Only what started at or after this: 2026-12-25T09:00:00Z, "2026-12-25 09:00+01:00", 09:00, 2h
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub since: Option<Moment>,
    /// Only what started before this
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub until: Option<Moment>,
    /// Only where a label (or host, pid, thread, run, status, application, transaction) has this
    /// value; KEY!=VALUE for the rest (repeatable)
    #[arg(long = "where", value_name = "KEY=VALUE")]
    pub conditions: Vec<Condition>,
    /// Only the classes with this name; * and ? are wildcards (repeatable)
    #[arg(long = "transaction", value_name = "GLOB")]
    pub globs: Vec<String>,
}

impl Selection {
    /// Whether it selects everything.
    pub fn is_all(&self) -> bool {
        self.since.is_none()
            && self.until.is_none()
            && self.conditions.is_empty()
            && self.globs.is_empty()
    }

    /// The keys of `--where`.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.conditions.iter().map(|condition| condition.key.name())
    }

    /// Whether `name` passes `--transaction`.
    pub fn has_class(&self, name: &str) -> bool {
        self.globs.is_empty() || self.globs.iter().any(|glob| names::is_match(glob, name))
    }

    /// A view that passes the selected items on to `view`.
    pub fn apply<V: View>(&self, view: V) -> anyhow::Result<Selected<V>> {
        if let (Some(since), Some(until)) = (self.since, self.until) {
            let (from, to) = (wall_time(since.0), wall_time(until.0));
            ensure!(since < until, "--since ({from}) must be before --until ({to})");
        }
        let mut selection = self.clone();
        selection
            .conditions
            .sort_by(|a, b| (a.key.name(), a.negated).cmp(&(b.key.name(), b.negated)));
        let wants_labels = self.conditions.iter().any(|condition| condition.key.is_label());
        let (is_all, classes, value) = (self.is_all(), Vec::new(), String::new());
        Ok(Selected {
            view,
            selection,
            is_all,
            wants_labels,
            classes,
            value,
            any: false,
            cut_totals: None,
        })
    }

    fn has_time(&self, unix_ns: i64) -> bool {
        self.since.is_none_or(|since| since.0 <= unix_ns)
            && self.until.is_none_or(|until| unix_ns < until.0)
    }

    /// `from 2026-12-25 09:00:00.000 UTC`, and so on. `None` with no time filter.
    fn window_text(&self) -> Option<String> {
        let ends = [("from", self.since), ("until", self.until)];
        let ends = ends.map(|(word, end)| end.map(|end| format!("{word} {}", wall_time(end.0))));
        ends.into_iter().flatten().reduce(|from, until| format!("{from} {until}"))
    }
}

/// A view behind a [`Selection`].
#[derive(Debug)]
pub struct Selected<V> {
    /// The view itself.
    pub view: V,
    selection: Selection,
    is_all: bool,
    wants_labels: bool,
    /// By class id: whether it passes `--transaction`.
    classes: Vec<bool>,
    value: String,
    any: bool,
    /// The intervals of the totals that `--since` or `--until` falls into.
    cut_totals: Option<Intervals>,
}

impl<V> Selected<V> {
    fn selects(&mut self, item: &Item<'_>, catalog: &Catalog) -> bool {
        let Self { selection, classes, value, .. } = self;
        if classes.len() <= item.class.0 as usize {
            let new = catalog.classes().skip(classes.len());
            classes.extend(new.map(|(_, class)| selection.has_class(&class.name)));
        }
        let in_window = selection.has_time(item.start_unix_ns);
        if let Measure::Thinned { span_ns, interval_ns, .. } = item.measure {
            let last_ns = item.start_unix_ns.saturating_add_unsigned(span_ns);
            let mut ends = [selection.since, selection.until].into_iter().flatten();
            if ends.any(|end| item.start_unix_ns < end.0 && end.0 <= last_ns) {
                self.cut_totals = Intervals::with(self.cut_totals, interval_ns);
            }
        }
        // Values for one key are alternatives. Different keys, and exclusions, must all hold.
        let alike =
            |a: &Condition, b: &Condition| (a.key.name(), a.negated) == (b.key.name(), b.negated);
        in_window
            && classes[item.class.0 as usize]
            && selection.conditions.chunk_by_mut(alike).all(|conditions| {
                value.clear();
                conditions[0].key.write_value(item, catalog, value);
                conditions.iter().any(|condition| condition.value == *value)
                    != conditions[0].negated
            })
    }

    /// After the pass: refuses unknown names, narrows the span to the window, and adds remarks.
    pub fn conclude(self, catalog: &Catalog, health: &mut Health) -> anyhow::Result<V> {
        let Selection { since, until, conditions, globs } = &self.selection;
        conditions.iter().try_for_each(|it| names::check_label(it.key.name(), catalog))?;
        globs.iter().try_for_each(|glob| names::check_glob(glob, catalog))?;
        let window = self.selection.window_text();
        health.nothing_selected = !self.is_all && !self.any;
        if health.nothing_selected {
            let mut remark = "No transaction matches the filters".to_owned();
            if let (Some(window), Some((first, last))) = (&window, health.span_unix_ns) {
                let (first, last) = (wall_time(first), wall_time(last));
                remark += &format!(" {window}. The logs run from {first} to {last}");
            }
            health.remarks.push(printable(&remark).into_owned() + ".");
        } else {
            health.remarks.extend(window.map(|window| format!("Only what started {window}.")));
        }
        if let Some(length) = self.cut_totals.map(intervals) {
            health.remarks.push(format!(
                "The log is thinned (ARM_SLOW): its totals are selected {length} at a time."
            ));
        }
        health.remarks.extend(notes::on_thinned_keys(health, catalog, self.selection.keys()));
        health.span_unix_ns = health.span_unix_ns.and_then(|(first, last)| {
            let first = since.map_or(first, |since| first.max(since.0));
            let last = until.map_or(last, |until| last.min(until.0));
            (first <= last).then_some((first, last))
        });
        Ok(self.view)
    }
}

impl<V> Paired<Selected<V>> {
    /// See [`Selected::conclude`].
    pub fn conclude(self) -> anyhow::Result<Paired<V>> {
        let Self { view, catalog, mut health } = self;
        Ok(Paired { view: view.conclude(&catalog, &mut health)?, catalog, health })
    }
}

impl<V: View> View for Selected<V> {
    const WANTS_STOPS: bool = V::WANTS_STOPS;

    #[inline]
    fn wants_labels(&self) -> bool {
        self.wants_labels || self.view.wants_labels()
    }

    fn prints_as_it_goes(&self) -> bool {
        self.view.prints_as_it_goes()
    }

    #[inline]
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        if !self.is_all && !self.selects(item, catalog) {
            return self.view.unselected(item, catalog);
        }
        self.any = true;
        self.view.item(item, catalog)
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.view.unselected(item, catalog)
    }

    #[inline]
    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        self.view.event(event)
    }
}
