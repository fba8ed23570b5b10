//! A bounded sample of all trees, from which any sum over the log can be estimated.
//!
//! Each tree draws a priority that grows with its weight, and the highest are kept. Trees that may
//! be slow compete only with each other, so that a day of quick ones does not crowd them out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use arm_log::histogram::{Histogram, bucket_of, middle};
use arm_log::{RunId, Status};
use arm_read::catalog::{Catalog, PathId};
use arm_read::stream::{Item, Labels, Measure, TransactionId};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::open::Open;
use super::work::{WorkId, Works};
use crate::analysis::capture::{Capture, Captures, SINGLE_SPANS, Span, add_totals, wait_ns};

/// For each of the two strata.
const TREES: usize = 6000;
const BYTES: usize = 24 << 20;

/// Fewer trees that stand for others may be the luck of the draw.
pub(super) const ENOUGH: f64 = 6.0;

/// Nothing shorter is called slow.
pub(super) const SLIGHT_NS: u64 = 1_000_000;

/// A root that is this long, as is usual for it, and has many children, only holds them together.
const CONTAINER_NS: u64 = 1_000_000_000;

/// What goes with a sampled tree, or with a row of totals.
#[derive(Clone, Debug)]
pub(super) struct Facts {
    pub(super) work: WorkId,
    /// With those that were aborted.
    pub(super) failed: u64,
    /// The sum of their sizes.
    pub(super) size: u64,
    /// Latencies and their counts, in rising order.
    pub(super) latencies: Vec<(u64, u64)>,
    /// For a row of totals: it, and the rows below it.
    pub(super) totals: BTreeMap<PathId, Span>,
    pub(super) is_selected: bool,
    /// It only holds others together, or has become a part of another.
    is_hidden: bool,
    weight: f64,
    stratum: usize,
}

/// One of the sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tree<'a> {
    pub(super) capture: &'a Capture,
    pub(super) facts: &'a Facts,
    /// How many like it there were.
    pub(super) weight: f64,
}

impl<'a> Tree<'a> {
    pub(super) fn top(&self) -> &'a Span {
        &self.capture.spans[0]
    }

    /// Whether it stands for others too.
    pub(super) fn is_estimate(&self) -> bool {
        self.weight >= 2.0
    }

    /// The transactions that it stands for, and their time.
    pub(super) fn count(&self) -> f64 {
        self.weight * self.top().count() as f64
    }

    pub(super) fn latency_ns(&self) -> f64 {
        self.weight * self.top().latency_ns() as f64
    }

    pub(super) fn stretch(&self) -> [i64; 2] {
        [self.top().arrival_unix_ns(), self.top().end_unix_ns]
    }
}

#[derive(Clone, Debug, Default)]
struct Stratum {
    /// The bits of positive numbers sort as the numbers do.
    kept: BinaryHeap<Reverse<(u64, usize)>>,
    /// The highest priority that was turned away.
    refused: f64,
}

/// The latest root, if it may be a container.
#[derive(Clone, Copy, Debug)]
struct Holder {
    id: TransactionId,
    slot: Option<usize>,
    children: usize,
}

/// The same log gives the same sample.
#[derive(Clone, Debug)]
struct Seeded(Rng);

impl Default for Seeded {
    fn default() -> Self {
        Self(Rng::with_seed(1))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    pub(super) works: Works,
    captures: Captures,
    /// By slot.
    facts: Vec<Option<Facts>>,
    strata: [Stratum; 2],
    facts_bytes: usize,
    /// The slot of the latest tree, if that is kept.
    latest: Option<(TransactionId, usize)>,
    holder: Option<Holder>,
    /// The kept rows of the totals that are being read, by their path and labels.
    rows: FxHashMap<(PathId, Labels), usize>,
    rows_run: Option<RunId>,
    pub(super) open: Open,
    random: Seeded,
}

impl Facts {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.latencies)
            + 4 * size_of::<Span>() * self.totals.len()
    }
}

/// Four to a doubling.
fn coarse(histogram: &Histogram, wait_ns: u64) -> Vec<(u64, u64)> {
    let buckets = Vec::from_iter(histogram.buckets());
    let merge = |band: &[(u16, u64)]| {
        let count = band.iter().fold(0, |sum: u64, it| sum.saturating_add(it.1));
        let total_ns: f64 = band.iter().map(|it| middle(it.0) as f64 * it.1 as f64).sum();
        (((total_ns / count as f64) as u64).saturating_add(wait_ns), count)
    };
    buckets.chunk_by(|a, b| a.0 >> 4 == b.0 >> 4).map(merge).collect()
}

impl Sample {
    pub(super) fn trees(&self) -> Vec<Tree<'_>> {
        let tree = |(slot, capture)| {
            let facts: &Facts = Option::as_ref(&self.facts[slot])?;
            let weight = (self.strata[facts.stratum].refused / facts.weight).max(1.0);
            (!facts.is_hidden).then_some(Tree { capture, facts, weight })
        };
        let mut trees = Vec::from_iter(self.captures.trees.iter().filter_map(tree));
        trees.sort_by_key(|tree| (tree.stretch(), tree.top().id, tree.top().path));
        trees
    }

    /// Puts each open child back into the tree of its open parent.
    pub(super) fn nest_open(&mut self, catalog: &Catalog) {
        let tops = self.captures.trees.iter().map(|(slot, it)| (slot, &it.spans[0]));
        for (home, slot, span) in self.open.children(tops, catalog) {
            self.captures.trees[home].spans.push(span);
            self.facts[slot].iter_mut().for_each(|facts| facts.is_hidden = true);
        }
    }

    #[inline]
    pub(super) fn take(&mut self, item: &Item<'_>, catalog: &Catalog, is_selected: bool) {
        if item.depth == 0 || self.is_contained(item) {
            return self.take_top(item, catalog, is_selected);
        }
        self.open.has_parent(item.class);
        let slot = match (item.parent, self.latest) {
            (None, _) => self.add_to_row(item, catalog),
            (_, latest) => {
                let is_joined = self.captures.join(item, catalog);
                latest.filter(|it| is_joined && it.0 == item.root).map(|it| it.1)
            }
        };
        if let Some(facts) = slot.and_then(|slot| self.facts[slot].as_mut()) {
            facts.is_selected |= is_selected;
        }
    }

    #[inline]
    fn is_contained(&mut self, item: &Item<'_>) -> bool {
        let Some(holder) = self.holder.as_mut().filter(|it| item.parent == Some(it.id)) else {
            return false;
        };
        holder.children = holder.children.saturating_add(item.count() as usize);
        let is_contained = holder.children > SINGLE_SPANS && item.depth == 1;
        if is_contained
            && let Some(facts) = holder.slot.take().and_then(|it| self.facts[it].as_mut())
        {
            facts.is_hidden = true;
        }
        is_contained
    }

    fn add_to_row(&mut self, item: &Item<'_>, catalog: &Catalog) -> Option<usize> {
        let root =
            catalog.outwards(item.path).last().filter(|_| self.rows_run == Some(item.id.run));
        let slot = *self.rows.get(&(root?, item.labels.clone()))?;
        let (facts, span) = (self.facts[slot].as_mut()?, Span::of(item, catalog));
        self.facts_bytes -= facts.bytes();
        add_totals(&mut facts.totals, span);
        self.facts_bytes += facts.bytes();
        Some(slot)
    }

    #[inline]
    fn take_top(&mut self, item: &Item<'_>, catalog: &Catalog, is_selected: bool) {
        let wait_ns = wait_ns(item, catalog).unwrap_or(0);
        let (count, failed, duration_ns) = match item.measure {
            Measure::Finished(it) => {
                (1, matches!(it.status, Status::Failed | Status::Aborted).into(), it.duration_ns)
            }
            Measure::Unfinished { open_ns } => (1, 0, open_ns),
            Measure::Thinned { tally, .. } => {
                (tally.count.max(1), tally.failed.saturating_add(tally.aborted), tally.total_ns)
            }
        };
        let (latency_ns, is_lasting) =
            (duration_ns.saturating_add(wait_ns), catalog.is_lasting(item.class));
        let (work, size) = self.works.of(item, count, catalog).filter(|_| !is_lasting).unzip();
        let usual_ns = work.and_then(|work| self.works.median_so_far_ns(work));
        let row = match item.measure {
            Measure::Thinned { tally, .. } => Some(coarse(&tally.histogram, wait_ns / count)),
            _ => None,
        };
        if item.depth == 0 {
            let is_long =
                duration_ns >= CONTAINER_NS && usual_ns.is_none_or(|it| it >= CONTAINER_NS);
            let children = if is_lasting { SINGLE_SPANS } else { 0 };
            self.holder = (row.is_none() && (is_long || is_lasting)).then_some(Holder {
                id: item.id,
                slot: None,
                children,
            });
        }
        let Some((work, size)) = work.zip(size) else { return };
        let single = [(latency_ns, 1)];
        let latencies = row.as_deref().unwrap_or(&single);
        // What fails is often quick, and what is open has no latency yet.
        if failed == 0 && !matches!(item.measure, Measure::Unfinished { .. }) {
            latencies
                .iter()
                .for_each(|&(ns, count)| self.works.count_in(work, bucket_of(ns), count));
        }

        let least_ns = usual_ns.unwrap_or(0).saturating_mul(3).max(SLIGHT_NS);
        let unusual = latencies.iter().filter(|it| it.0 >= least_ns);
        let unusual_ns: f64 = unusual.map(|it| it.0 as f64 * it.1 as f64).sum();
        let is_long = row.is_none() && latency_ns >= 10 * SLIGHT_NS;
        let is_suspect = is_long || (unusual_ns > 0.0 && unusual_ns >= latency_ns as f64 / 2.0);
        let weight = match is_suspect {
            true => latency_ns as f64 + 20.0 * unusual_ns,
            false => count as f64 + 20.0 * failed as f64 + latency_ns as f64 / 1e5,
        };
        let (stratum, priority) = (usize::from(is_suspect), weight / (1.0 - self.random.0.f64()));
        let slot = (priority > self.strata[stratum].refused).then(|| {
            let (latencies, totals) = (latencies.to_vec(), BTreeMap::new());
            let is_hidden = false;
            let facts = Facts {
                work,
                failed,
                size,
                latencies,
                totals,
                is_selected,
                is_hidden,
                weight,
                stratum,
            };
            self.keep(Span::of(item, catalog), facts, priority)
        });
        self.latest = slot.map(|slot| (item.root, slot));
        self.holder.iter_mut().filter(|it| it.id == item.id).for_each(|it| it.slot = slot);
        if row.is_some() {
            if self.rows_run.replace(item.id.run) != Some(item.id.run) {
                self.rows.clear();
            }
            let key = (item.path, item.labels.clone());
            _ = if let Some(slot) = slot {
                self.rows.insert(key, slot)
            } else {
                self.rows.remove(&key)
            };
        }
    }

    /// Makes room first, so that the new tree's children find it.
    #[inline(never)]
    fn keep(&mut self, top: Span, mut facts: Facts, priority: f64) -> usize {
        while let Some(at) = self.overfull_stratum()
            && let Some(Reverse((bits, slot))) = self.strata[at].kept.pop()
        {
            self.strata[at].refused = self.strata[at].refused.max(f64::from_bits(bits));
            self.forget(slot);
        }
        facts.totals.extend(top.is_fold().then(|| (top.path, top.clone())));
        let slot = self.captures.open(top);
        self.strata[facts.stratum].kept.push(Reverse((priority.to_bits(), slot)));
        self.facts_bytes += facts.bytes();
        self.facts.resize(self.facts.len().max(slot + 1), None);
        self.facts[slot] = Some(facts);
        slot
    }

    fn overfull_stratum(&self) -> Option<usize> {
        let larger = usize::from(self.strata[1].kept.len() > self.strata[0].kept.len());
        let is_full = self.captures.bytes + self.facts_bytes > BYTES;
        (is_full || self.strata[larger].kept.len() > TREES).then_some(larger)
    }

    fn forget(&mut self, slot: usize) {
        let top = &self.captures.trees[slot].spans[0];
        if top.is_fold() {
            let key = (top.path, top.labels.clone());
            if self.rows.get(&key) == Some(&slot) {
                self.rows.remove(&key);
            }
        }
        self.holder.iter_mut().for_each(|holder| _ = holder.slot.take_if(|it| *it == slot));
        self.facts_bytes -= self.facts[slot].take().map_or(0, |facts| facts.bytes());
        self.captures.remove(slot);
    }
}
