//! The figures of the latest minute or interval, kept so that they can be grouped in any way later.

use std::collections::BTreeMap;
use std::ops::Range;

use arm_log::{RunId, Status, Tally};
use arm_read::catalog::{Catalog, ClassId, HostId, KeyId, PathId};
use arm_read::dimension::{SIZE, source_of};
use arm_read::intervals::{DEFAULT_NS, round_down, round_up};
use arm_read::size::band;
use arm_read::stream::{Event, Finished, Item, Labels, Measure, Origin, TransactionId, View};
use rustc_hash::FxHashMap;

use super::groups::{GroupId, Groups};

/// The shortest slot.
pub const SECOND_NS: i64 = 1_000_000_000;

/// The length of a window, unless the intervals of totals need more.
pub const WINDOW_NS: i64 = 60 * SECOND_NS;

/// Past this many combinations in one slot, only what is grouped by now is told apart. Past
/// twice as many, only the class.
pub const COMBINATIONS: usize = 1000;

/// A long step has longer slots rather than more, so that memory does not grow with it.
const SLOTS_IN_STEP: i64 = 60;

/// A thinned log's window ends with its latest totals, and so lags by a step and up to this.
const SPARE_SLOTS: i64 = 14;

/// The most stated intervals that get a timeline.
const STATED_INTERVALS: usize = 8;

/// All that rows can be told apart by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Combination {
    class: ClassId,
    host: HostId,
    process: (RunId, u32),
    thread: Option<u32>,
    status: Option<Status>,
    labels: Labels,
    /// The quantity `bytes`, as the least of its band.
    size: Option<(KeyId, i64)>,
}

#[derive(Clone, Debug, Default)]
struct Slot {
    sums: FxHashMap<Combination, (Tally, Option<i128>)>,
    is_coarse: bool,
    /// Its histograms have been made small, and have had no value since.
    is_shrunk: bool,
}

impl Slot {
    fn shrink(&mut self) {
        if !std::mem::replace(&mut self.is_shrunk, true) {
            self.sums.values_mut().for_each(|sum| sum.0.histogram.shrink());
        }
    }

    fn add(&mut self, item: &Item<'_>, keys: &[String], catalog: &Catalog) {
        self.is_shrunk = false;
        let quantity = item.quantities.iter().find(|it| catalog.key(it.0).name == "bytes");
        let mut combination = Combination {
            class: item.class,
            host: item.origin.host,
            process: (item.id.run, item.origin.pid),
            thread: item.origin.thread.filter(|_| keys.iter().any(|key| key == "thread")),
            status: if let Measure::Finished(it) = item.measure { Some(it.status) } else { None },
            labels: item.labels.clone(),
            size: quantity
                .filter(|_| keys.iter().any(|key| key == SIZE))
                .map(|it| (it.0, band(it.1).0)),
        };
        for (limit, keys) in [(COMBINATIONS, keys), (2 * COMBINATIONS, &[])] {
            if self.sums.len() >= limit && !self.sums.contains_key(&combination) {
                combination.keep_only(keys, catalog);
                self.is_coarse = true;
            }
        }
        let (tally, bytes) = self.sums.entry(combination).or_default();
        match item.measure {
            Measure::Finished(it) => tally.record(it.duration_ns, it.self_ns, it.status),
            Measure::Thinned { tally: totals, .. } => tally.merge(totals),
            Measure::Unfinished { .. } => {}
        }
        add_bytes(bytes, quantity.map(|it| it.1.into()));
    }
}

/// One class in one group, over a window.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The transactions that stopped in it.
    pub tally: Tally,
    /// The sum of their `bytes`, if any had that.
    pub bytes: Option<i128>,
    /// How many stopped in each of its bars.
    pub counts: Vec<u64>,
}

/// The transactions of the latest slots of time in which any stopped.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// A whole number of slots, and of the intervals that it is for.
    step_ns: i64,
    /// By the wall clock at their beginning.
    slots: BTreeMap<i64, Slot>,
    forgotten_until_ns: i64,
}

/// Keeps the latest transactions in steps of a second, and in those of each stated interval.
#[derive(Debug)]
pub struct Recent {
    /// The keys that are grouped by now.
    pub keys: Vec<String>,
    /// For full logs, and those with the default interval.
    pub seconds: Timeline,
    stated: Vec<Timeline>,
}

impl Default for Recent {
    fn default() -> Self {
        let seconds =
            Timeline { step_ns: SECOND_NS, slots: BTreeMap::new(), forgotten_until_ns: i64::MIN };
        Self { keys: Vec::new(), seconds, stated: Vec::new() }
    }
}

impl Recent {
    /// The timeline for totals of `interval_ns`. `None` for the default, and past a limit.
    pub fn stated(&self, interval_ns: i64) -> Option<&Timeline> {
        self.stated.iter().find(|it| it.step_ns == round_up(SECOND_NS, interval_ns))
    }
}

impl Timeline {
    /// The shortest time that its figures can be told for.
    pub fn step_ns(&self) -> i64 {
        self.step_ns
    }

    /// The length of a slot.
    pub fn slot_ns(&self) -> i64 {
        round_up(self.step_ns, self.slots_in_step()) / self.slots_in_step()
    }

    /// The steps in one bar of a sparkline.
    pub fn bar_ns(&self) -> i64 {
        round_up(5 * SECOND_NS, self.step_ns)
    }

    /// The bars in a window.
    pub fn window_ns(&self) -> i64 {
        round_up(WINDOW_NS, self.bar_ns())
    }

    /// Transactions before this may have been let go.
    pub fn forgotten_until_ns(&self) -> i64 {
        self.forgotten_until_ns
    }

    /// The end of the latest slot in which something stopped, of those that begin before `ns`.
    pub fn latest_end_ns(&self, ns: i64) -> Option<i64> {
        self.slots.range(..ns).next_back().map(|entry| self.slot_around(*entry.0).end)
    }

    /// Whether [`COMBINATIONS`] was passed in these slots.
    pub fn is_coarse(&self, slots_ns: Range<i64>) -> bool {
        self.slots.range(slots_ns).any(|entry| entry.1.is_coarse)
    }

    /// The figures of these slots, with a count for each `bar_ns` of them.
    pub fn rows(
        &self,
        slots_ns: Range<i64>,
        bar_ns: Option<i64>,
        groups: &mut Groups,
        catalog: &Catalog,
    ) -> FxHashMap<(ClassId, GroupId), Row> {
        let mut rows: FxHashMap<_, Row> = FxHashMap::default();
        for (&begin_ns, Slot { sums, .. }) in self.slots.range(slots_ns.clone()) {
            for (combination, (tally, bytes)) in sums {
                let group = groups.of(&combination.as_item(tally), catalog);
                let row = rows.entry((combination.class, group)).or_default();
                row.tally.merge(tally);
                add_bytes(&mut row.bytes, *bytes);
                if let Some(bar_ns) = bar_ns {
                    let bar = |ns: i64| ((ns - slots_ns.start) / bar_ns) as usize;
                    row.counts.resize(bar(slots_ns.end - 1) + 1, 0);
                    let count = &mut row.counts[bar(begin_ns)];
                    *count = count.saturating_add(tally.count);
                }
            }
        }
        rows
    }

    fn slots_in_step(&self) -> i64 {
        (self.step_ns / SECOND_NS).min(SLOTS_IN_STEP)
    }

    fn slot_around(&self, ns: i64) -> Range<i64> {
        let step_begin_ns = round_down(ns, self.step_ns);
        let length_ns = self.slot_ns();
        let offset_ns = round_down(ns - step_begin_ns, length_ns);
        let end_offset_ns = (offset_ns + length_ns).min(self.step_ns);
        step_begin_ns + offset_ns..step_begin_ns.saturating_add(end_offset_ns)
    }

    fn add(&mut self, at_ns: i64, item: &Item<'_>, keys: &[String], catalog: &Catalog) {
        let begin_ns = self.slot_around(at_ns).start;
        if !self.slots.contains_key(&begin_ns) {
            // All but the latest get few more values, so their histograms need no room to grow.
            self.slots.range_mut(..begin_ns).rev().skip(1).for_each(|entry| entry.1.shrink());
        }
        self.slots.entry(begin_ns).or_default().add(item, keys, catalog);
        let kept = (self.window_ns() / self.step_ns + 1) * self.slots_in_step() + SPARE_SLOTS;
        while self.slots.len() > kept as usize
            && let Some((begin_ns, _)) = self.slots.pop_first()
        {
            self.forgotten_until_ns = self.forgotten_until_ns.max(self.slot_around(begin_ns).end);
        }
    }
}

fn add_bytes(sum: &mut Option<i128>, bytes: Option<i128>) {
    if let Some(bytes) = bytes {
        *sum.get_or_insert(0) += bytes;
    }
}

impl Combination {
    fn as_item<'a>(&'a self, tally: &'a Tally) -> Item<'a> {
        let id = TransactionId { run: self.process.0, number: 0 };
        let finished = |status| {
            Measure::Finished(Finished {
                duration_ns: 0,
                self_ns: 0,
                status,
                has_moved: false,
                joined_shift_ns: None,
            })
        };
        let totals = Measure::Thinned { tally, span_ns: 0, interval_ns: DEFAULT_NS };
        Item {
            id,
            origin: Origin {
                host: self.host,
                pid: self.process.1,
                thread: self.thread,
                ..Origin::default()
            },
            class: self.class,
            class_in_run: 0,
            path: PathId(0),
            depth: 0,
            parent: None,
            root: id,
            start_unix_ns: 0,
            measure: self.status.map_or(totals, finished),
            labels: &self.labels,
            quantities: self.size.as_slice(),
        }
    }

    fn keep_only(&mut self, keys: &[String], catalog: &Catalog) {
        let has = |name: &str| keys.iter().any(|key| source_of(key, catalog) == name);
        let labels = self.labels.as_slice().iter().filter(|it| has(&catalog.key(it.0).name));
        self.labels = Labels::new(labels.cloned().collect());
        self.thread = self.thread.filter(|_| has("thread"));
        if !has("pid") && !has("run") {
            self.process = (RunId(0), 0);
        }
    }
}

impl View for Recent {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let after_start = |ns| item.start_unix_ns.saturating_add_unsigned(ns);
        // Both ends of totals may lie just outside their interval, but not the middle of the starts.
        let (stop_ns, among_starts_ns) = match item.measure {
            Measure::Finished(finished) => (after_start(finished.duration_ns), None),
            Measure::Thinned { tally, span_ns, .. } => {
                (after_start(span_ns), Some(after_start(span_ns.saturating_sub(tally.max_ns) / 2)))
            }
            Measure::Unfinished { .. } => return Ok(()),
        };
        self.seconds.add(stop_ns, item, &self.keys, catalog);
        for timeline in &mut self.stated {
            let last_of_step =
                |ns| round_down(ns, timeline.step_ns).saturating_add(timeline.step_ns - 1);
            let at_ns = among_starts_ns.map_or(stop_ns, |ns| stop_ns.min(last_of_step(ns)));
            timeline.add(at_ns, item, &self.keys, catalog);
        }
        Ok(())
    }

    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        if let Event::Thinned { interval_ns } = *event
            && interval_ns != DEFAULT_NS
            && self.stated(interval_ns).is_none()
            && self.stated.len() < STATED_INTERVALS
        {
            let step_ns = round_up(SECOND_NS, interval_ns);
            self.stated.push(Timeline { step_ns, ..self.seconds.clone() });
        }
        Ok(())
    }
}
