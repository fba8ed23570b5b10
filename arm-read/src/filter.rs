//! The filters that every view takes. They apply after pairing, so they change no parent, no
//! inherited label and no self time.

use std::collections::BTreeMap;

use wildmatch::WildMatch;

use crate::catalog::{Catalog, ClassId};
pub use crate::condition::Condition;
use crate::intervals::Intervals;
use crate::stream::{Event, Item, Measure, View, Window};

/// Whether `name` matches `glob`, in which `*` and `?` are wildcards.
pub fn is_match(glob: &str, name: &str) -> bool {
    WildMatch::new(glob).matches(name)
}

/// Which transactions a view gets.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// When they start.
    pub window: Window,
    /// Values for one key are alternatives. Different keys, exclusions and comparisons must all hold.
    pub conditions: Vec<Condition>,
    /// Their class matches one of these, if there is any.
    pub globs: Vec<String>,
    /// Classes that are open by design are only counted, unless it [names](Self::names) them.
    pub sets_lasting_apart: bool,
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

    /// Whether it asks for the class `name` by exactly that.
    pub fn names(&self, name: &str) -> bool {
        let mut conditions = self.conditions.iter().filter(|it| !it.negated);
        self.globs.iter().any(|glob| glob == name)
            || conditions.any(|it| it.key() == "transaction" && it.value() == Some(name))
    }

    /// A view that passes the selected items on to `view`.
    pub fn apply<V: View>(mut self, view: V) -> Selected<V> {
        self.conditions.sort_by(|a, b| family(a).cmp(&family(b)));
        Selected {
            view,
            is_all: self.is_all(),
            wants_labels: self
                .conditions
                .iter()
                .any(|condition| condition.key.is_label() && !condition.is_comparison()),
            filter: self,
            classes: Vec::new(),
            value: String::new(),
            any: false,
            cut_totals: None,
            undecided: 0,
            lasting: BTreeMap::new(),
        }
    }
}

/// Conditions of one family look at the same value in the same way.
fn family(condition: &Condition) -> (bool, &str, bool) {
    (condition.is_comparison(), condition.key(), condition.negated)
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
    undecided: u64,
    lasting: BTreeMap<ClassId, u64>,
}

impl<V> Selected<V> {
    /// What it selects.
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// Whether the filter itself reads labels.
    pub fn selects_by_labels(&self) -> bool {
        self.wants_labels
    }

    /// Whether the filter has left nothing.
    pub fn is_starved(&self) -> bool {
        !self.is_all && !self.any && self.lasting.is_empty()
    }

    /// The intervals of the totals that an end of the window falls into.
    pub fn cut_totals(&self) -> Option<Intervals> {
        self.cut_totals
    }

    /// How many transactions were left out because their totals cannot answer a comparison.
    pub fn undecided(&self) -> u64 {
        self.undecided
    }

    /// How many transactions of each class were set apart as open by design.
    pub fn lasting(&self) -> &BTreeMap<ClassId, u64> {
        &self.lasting
    }

    /// Whether the view got anything.
    pub fn has_any(&self) -> bool {
        self.any
    }

    #[cold]
    fn sets_apart(&mut self, item: &Item<'_>, catalog: &Catalog) -> bool {
        if !self.filter.sets_lasting_apart || self.filter.names(&catalog.class(item.class).name) {
            return false;
        }
        let count = self.lasting.entry(item.class).or_default();
        *count = count.saturating_add(item.count());
        true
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
        let mut is_decided = true;
        let may_pass = filter.window.meets(item.start_unix_ns, item.start_unix_ns)
            && classes[item.class.0 as usize]
            && filter.conditions.chunk_by_mut(|a, b| family(a) == family(b)).all(|conditions| {
                if conditions[0].is_comparison() {
                    let answers = conditions.iter().map(|it| it.compare(item, catalog));
                    return answers.inspect(|it| is_decided &= it.is_some()).flatten().all(|it| it);
                }
                value.clear();
                let has_value = conditions[0].key.write_value(item, catalog, value);
                let is_caseless =
                    catalog.label_rules.is_caseless(item.origin.label_rules, conditions[0].key());
                let holds =
                    |it: &Condition| it.matches(has_value.then_some(value.as_str()), is_caseless);
                conditions.iter().any(holds) != conditions[0].negated
            });
        if may_pass && !is_decided {
            self.undecided = self.undecided.saturating_add(item.count());
        }
        may_pass && is_decided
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

    fn wants_traces(&self) -> bool {
        self.view.wants_traces()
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
        if !self.is_all && !self.selects(item, catalog)
            || catalog.is_lasting(item.class) && self.sets_apart(item, catalog)
        {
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
