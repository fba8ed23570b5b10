//! The filters that every view takes. They apply after pairing, so they change no parent, no
//! inherited label and no self time.

use std::str::FromStr;

use anyhow::Context;
use wildmatch::WildMatch;

use crate::catalog::Catalog;
use crate::dimension::Dimension;
use crate::intervals::Intervals;
use crate::label_rules::are_same_in_any_case;
use crate::stream::{Event, Item, Measure, View, Window};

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

impl Condition {
    /// Its key.
    pub fn key(&self) -> &str {
        self.key.name()
    }
}

/// Whether `name` matches `glob`, in which `*` and `?` are wildcards.
pub fn is_match(glob: &str, name: &str) -> bool {
    WildMatch::new(glob).matches(name)
}

/// Which transactions a view gets.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// When they start.
    pub window: Window,
    /// Values for one key are alternatives. Different keys, and exclusions, must all hold.
    pub conditions: Vec<Condition>,
    /// Their class matches one of these, if there is any.
    pub globs: Vec<String>,
}

impl Filter {
    /// Whether it selects everything.
    pub fn is_all(&self) -> bool {
        self.window.is_all() && self.conditions.is_empty() && self.globs.is_empty()
    }

    /// Whether a class called `name` passes.
    pub fn has_class(&self, name: &str) -> bool {
        self.globs.is_empty() || self.globs.iter().any(|glob| is_match(glob, name))
    }

    /// A view that passes the selected items on to `view`.
    pub fn apply<V: View>(mut self, view: V) -> Selected<V> {
        self.conditions.sort_by(|a, b| (a.key(), a.negated).cmp(&(b.key(), b.negated)));
        Selected {
            view,
            is_all: self.is_all(),
            wants_labels: self.conditions.iter().any(|condition| condition.key.is_label()),
            filter: self,
            classes: Vec::new(),
            value: String::new(),
            any: false,
            cut_totals: None,
        }
    }
}

/// A view behind a [`Filter`].
#[derive(Debug)]
pub struct Selected<V> {
    /// The view itself.
    pub view: V,
    filter: Filter,
    is_all: bool,
    wants_labels: bool,
    /// By class id: whether it passes the globs.
    classes: Vec<bool>,
    value: String,
    any: bool,
    cut_totals: Option<Intervals>,
}

impl<V> Selected<V> {
    /// What it selects.
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// Whether the filter has left nothing.
    pub fn is_starved(&self) -> bool {
        !self.is_all && !self.any
    }

    /// The intervals of the totals that an end of the window falls into.
    pub fn cut_totals(&self) -> Option<Intervals> {
        self.cut_totals
    }

    fn selects(&mut self, item: &Item<'_>, catalog: &Catalog) -> bool {
        let Self { filter, classes, value, .. } = self;
        if classes.len() <= item.class.0 as usize {
            let new = catalog.classes().skip(classes.len());
            classes.extend(new.map(|(_, class)| filter.has_class(&class.name)));
        }
        if let Measure::Thinned { span_ns, interval_ns, .. } = item.measure {
            let last_ns = item.start_unix_ns.saturating_add_unsigned(span_ns);
            let mut ends = [filter.window.since_ns, filter.window.until_ns].into_iter().flatten();
            if ends.any(|end_ns| item.start_unix_ns < end_ns && end_ns <= last_ns) {
                self.cut_totals = Intervals::with(self.cut_totals, interval_ns);
            }
        }
        let alike = |a: &Condition, b: &Condition| (a.key(), a.negated) == (b.key(), b.negated);
        filter.window.meets(item.start_unix_ns, item.start_unix_ns)
            && classes[item.class.0 as usize]
            && filter.conditions.chunk_by_mut(alike).all(|conditions| {
                value.clear();
                conditions[0].key.write_value(item, catalog, value);
                let is_caseless =
                    catalog.label_rules.is_caseless(item.origin.label_rules, conditions[0].key());
                let holds = |condition: &Condition| match is_caseless {
                    true => are_same_in_any_case(&condition.value, value),
                    false => condition.value == *value,
                };
                conditions.iter().any(holds) != conditions[0].negated
            })
    }
}

impl<V: View> View for Selected<V> {
    fn wants_stops(&self) -> bool {
        self.view.wants_stops()
    }

    #[inline]
    fn wants_labels(&self) -> bool {
        self.wants_labels || self.view.wants_labels()
    }

    fn wants_context(&self) -> bool {
        self.view.wants_context()
    }

    fn window(&self) -> Window {
        match self.view.wants_context() {
            true => Window::default(),
            false => self.filter.window.and(self.view.window()),
        }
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
