//! What is wrong, over all classes.
//!
//! ```text
//! sample ─ usual ─ delay ─ causes ─┬─ finding
//!   work              rivals, failures ┘
//! ```

mod causes;
mod delay;
mod failures;
mod finding;
mod open;
mod parties;
mod rivals;
mod sample;
mod times;
mod usual;
mod work;

use std::cmp::Reverse;

use arm_read::catalog::Catalog;
use arm_read::stream::{Event, Item, View};

use super::capture::{Kind, Span};
use super::states::States;
use causes::{Cause, MOST, share_in};
use delay::Delay;
pub use finding::{Finding, Name, Pattern};
use rivals::{Flood, Loads};
use sample::{SLIGHT_NS, Sample, Tree};
use times::Times;
use usual::Usual;
use work::Works;

/// The answer.
#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// Worst first.
    pub findings: Vec<Finding>,
    /// Whether anything was selected, and whether any of that is frequent enough to be judged.
    pub has_transactions: bool,
    /// See above.
    pub can_tell: bool,
    /// The classes whose long transactions are only the large ones, each with that quantity.
    pub large: Vec<Name>,
    /// The longest of those that are too rare to be judged, and whether each is still open.
    pub rare: Vec<(String, u64, bool)>,
    /// The transactions that were left out, for the limit on kinds of work.
    pub unjudged: u64,
}

/// What every step may look at.
struct Evidence<'a> {
    catalog: &'a Catalog,
    states: &'a States,
    works: &'a Works,
    /// In order of arrival.
    trees: Vec<Tree<'a>>,
    /// By the id of the work.
    usual: Vec<Option<Usual>>,
    span: [i64; 2],
}

impl<'a> Evidence<'a> {
    fn slow_findings(&self) -> Vec<Finding> {
        let delay = |tree: &Tree<'a>| {
            tree.facts.latencies.last().filter(|longest| longest.0 >= SLIGHT_NS)?;
            Delay::of(*tree, self).filter(|delay| delay.is_slow)
        };
        let delays = Vec::from_iter(self.trees.iter().map(delay));
        let loads =
            Loads::new(self, delays.iter().map(|it| it.as_ref().map_or(0.0, |it| it.extra_ns)));
        let selected = delays.into_iter().flatten().filter(|it| it.tree.facts.is_selected);
        let mut causes = causes::of(selected.collect(), self.catalog);
        let floods = loads.floods().into_iter().filter_map(|flood| self.flood(flood, &mut causes));
        let mut findings = Vec::from_iter(floods);
        findings.extend(causes.into_iter().filter_map(|cause| self.if_it_matters(cause, &loads)));
        findings
    }

    fn if_it_matters(&self, mut cause: Cause<'a>, loads: &Loads<'a, '_>) -> Option<Finding> {
        let (period, chief) = (cause.period(self)?, cause.chief());
        let may_have_rival = chief.may_be_crowded_out() || chief.advice.family.is_empty();
        let Some(rival) = may_have_rival.then(|| loads.rival(&cause)).flatten() else {
            return period.is_no_jitter.then(|| self.finding(&cause, period.unix_ns, &[]));
        };
        // The rival is no victim of its own.
        let is_its = |it: &mut Delay<'_>| rival[0].is_on(it.tree.top(), self.catalog);
        cause.effects.extend(cause.delays.extract_if(.., is_its));
        Some(self.finding(&cause, period.unix_ns, &rival))
    }

    /// Takes the `causes` that are the flood's doing.
    fn flood(&self, flood: Flood<'a>, causes: &mut Vec<Cause<'a>>) -> Option<Finding> {
        let mut parts = causes::of(flood.delays, self.catalog).into_iter();
        let mut cause = parts.next()?;
        parts.for_each(|part| cause.absorb(part));
        let [count, slow_ns, extra_ns] = delay::sums(cause.all());
        // The others' delays are in it already, and the party's own are nobody else's loss.
        causes.retain(|it| {
            let is_its_own = flood.names[0].is_on(it.chief().tree.top(), self.catalog);
            !(is_its_own || it.chief().may_be_crowded_out())
                || share_in(&it.delays, &flood.times) < MOST
        });
        let finding = self.finding(&cause, flood.times.hull(), &flood.names);
        Some(Finding {
            pattern: Pattern::Flood(flood.count),
            count,
            each_ns: [slow_ns / count, (slow_ns - extra_ns) / count],
            unix_ns: flood.times.hull(),
            ..finding
        })
    }

    fn rare(&self) -> Vec<(String, u64, bool)> {
        let rare = self
            .trees
            .iter()
            .filter(|it| it.facts.is_selected && self.usual[it.facts.work].is_none());
        let mut tops = Vec::from_iter(rare.map(Tree::top).filter(|it| !it.is_fold()));
        tops.sort_by_key(|top| Reverse(top.latency_ns()));
        let long = tops.into_iter().take(3).filter(|top| top.latency_ns() >= 1000 * SLIGHT_NS);
        let name = |top: &Span| self.catalog.class(self.catalog.path(top.path).class).name.clone();
        long.map(|top| (name(top), top.latency_ns(), top.kind == Kind::Unfinished)).collect()
    }

    /// The classes in which a large kind of work takes ten times as long as a small one.
    fn large(&self) -> Vec<Name> {
        let median_ns = |id: usize| Some(self.usual[id].as_ref()?.level.median_ns);
        let large = self.works.all.iter().enumerate().filter_map(|(id, work)| {
            let ns = median_ns(id).filter(|&ns| work.count > 0 && ns >= 10.0 * SLIGHT_NS as f64)?;
            let mut smaller =
                self.works.siblings(work).filter(|&it| self.works.all[it].band < work.band);
            smaller.find(|&it| median_ns(it).is_some_and(|small_ns| ns >= 10.0 * small_ns))?;
            let class = self.catalog.class(self.catalog.path(work.path).class);
            Some((class.name.clone(), self.catalog.key(work.quantity?).name.clone()))
        });
        let mut large = Vec::from_iter(large);
        large.sort();
        large.dedup_by(|a, b| a.0 == b.0);
        large
    }
}

/// Samples all trees, and keeps what the watcher saw.
#[derive(Clone, Debug, Default)]
pub struct Diagnose {
    sample: Sample,
    /// What the watcher saw.
    pub states: States,
}

impl Diagnose {
    /// Judges what has been read.
    pub fn diagnosis(&mut self, catalog: &Catalog) -> Diagnosis {
        self.sample.nest_open(catalog);
        let (trees, works) = (self.sample.trees(), &self.sample.works);
        let usual = usual::of(works, &trees, catalog);
        let span = Times::from_iter(trees.iter().map(Tree::stretch)).hull();
        let evidence = Evidence { catalog, states: &self.states, works, trees, usual, span };
        let mut findings = evidence.slow_findings();
        findings.extend(failures::of(&evidence).into_iter().map(|it| evidence.failures(it)));
        findings.sort_by(|a, b| b.extra_ns.total_cmp(&a.extra_ns));
        let rare = if findings.is_empty() { evidence.rare() } else { Vec::new() };
        let mut selected = evidence.trees.iter().filter(|it| it.facts.is_selected);
        Diagnosis {
            findings,
            has_transactions: selected.clone().next().is_some(),
            can_tell: selected.any(|it| works.all[it.facts.work].count >= work::FEWEST),
            large: evidence.large(),
            rare,
            unjudged: works.unjudged,
        }
    }
}

impl View for Diagnose {
    /// What is usual, and who else was busy, is judged by the whole log.
    fn wants_context(&self) -> bool {
        true
    }

    fn wants_labels(&self) -> bool {
        true
    }

    #[inline]
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.sample.take(item, catalog, true);
        Ok(())
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.sample.take(item, catalog, false);
        Ok(())
    }

    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        if let Event::LeftOpen { id, parent } = *event {
            self.sample.open.left_open(id, parent);
        }
        self.states.event(event)
    }
}
