//! Keeps chosen transactions with their descendants, each tree in bounded memory.

use std::collections::BTreeMap;

use arm_log::Status;
use arm_read::catalog::{Catalog, KeyId, PathId};
use arm_read::stream::{Finished, Item, Labels, Measure, Origin, TransactionId};
use rustc_hash::FxHashMap;
use slab::Slab;

/// A tree's first so many transactions are kept one by one.
pub const SINGLE_SPANS: usize = 48;

/// Later ones are too, up to this many, if they take 1% of the tree's time. The rest are folded.
const NOTABLE_SPANS: usize = 256;

/// The most spans in a tree, folds included.
pub const SPANS: usize = 512;

/// The most quantities that a span keeps.
const QUANTITIES: usize = 16;

/// What a [`Span`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One transaction that stopped.
    Stopped(Status),
    /// One that never did. Its `duration_ns` is how long it was seen open.
    Unfinished,
    /// So many with one path and parent. Their times are sums.
    Folded(u64),
}

/// One transaction in a [`Capture`], or many.
#[derive(Clone, Debug)]
pub struct Span {
    /// For a fold, its latest member.
    pub id: TransactionId,
    /// The position of its parent, which comes before it.
    pub parent: Option<usize>,
    /// The classes from its root to itself.
    pub path: PathId,
    /// Where it was started.
    pub origin: Origin,
    /// One or many.
    pub kind: Kind,
    /// The wall clock at its (first) start.
    pub start_unix_ns: i64,
    /// The wall clock at its (last) stop.
    pub end_unix_ns: i64,
    /// From its start to its stop.
    pub duration_ns: u64,
    /// The part of that which no child in its process covers.
    pub self_ns: u64,
    /// How long it was queued before its start.
    pub wait_ns: Option<u64>,
    /// How much of its duration it was blocked.
    pub blocked_ns: Option<u64>,
    /// Whether another thread stopped it than had started it.
    pub has_moved: bool,
    /// Whether it is a request that was joined to its RPC in another log.
    pub is_joined: bool,
    /// What has been added to its wall times, to have them on the clock of its tree's top.
    pub shift_ns: i64,
    /// Its own and inherited labels. A fold has none.
    pub labels: Labels,
    /// Its quantities other than `wait_ns` and `blocked_ns`. A fold has their sums.
    pub quantities: Vec<(KeyId, i64)>,
}

/// The time that `item` was queued before its start.
pub fn wait_ns(item: &Item<'_>, catalog: &Catalog) -> Option<u64> {
    item.quantity(catalog.wait_key()?).map(|ns| ns.max(0) as u64)
}

impl Span {
    /// `item`, with no parent.
    pub fn of(item: &Item<'_>, catalog: &Catalog) -> Self {
        let (kind, duration_ns, self_ns, length_ns) = match item.measure {
            Measure::Finished(it) => {
                (Kind::Stopped(it.status), it.duration_ns, it.self_ns, it.duration_ns)
            }
            Measure::Unfinished { open_ns } => (Kind::Unfinished, open_ns, 0, open_ns),
            Measure::Thinned { tally, span_ns, .. } => {
                (Kind::Folded(tally.count), tally.total_ns, tally.self_ns, span_ns)
            }
        };
        let blocked = item.quantities.iter().find(|it| catalog.key(it.0).name == "blocked_ns");
        let apart = [catalog.wait_key(), blocked.map(|it| it.0)];
        let others = item.quantities.iter().filter(|it| !apart.contains(&Some(it.0)));
        Self {
            id: item.id,
            parent: None,
            path: item.path,
            origin: item.origin,
            kind,
            start_unix_ns: item.start_unix_ns,
            end_unix_ns: item.start_unix_ns.saturating_add_unsigned(length_ns),
            duration_ns,
            self_ns,
            wait_ns: wait_ns(item, catalog),
            blocked_ns: blocked.map(|it| it.1.max(0) as u64),
            has_moved: matches!(item.measure, Measure::Finished(it) if it.has_moved),
            is_joined: false,
            shift_ns: 0,
            labels: item.labels.clone(),
            quantities: others.take(QUANTITIES).copied().collect(),
        }
    }

    /// `item`, on the clock of `parent`.
    fn below(parent: &Self, item: &Item<'_>, catalog: &Catalog) -> Self {
        let span = Self::of(item, catalog);
        let joined_ns =
            if let Measure::Finished(it) = item.measure { it.joined_shift_ns } else { None };
        let shift_ns = match joined_ns {
            Some(ns) => parent.shift_ns.saturating_add(ns),
            None if item.origin.host == parent.origin.host => parent.shift_ns,
            None => 0,
        };
        let [start_unix_ns, end_unix_ns] =
            [span.start_unix_ns, span.end_unix_ns].map(|ns| ns.saturating_add(shift_ns));
        Self { start_unix_ns, end_unix_ns, is_joined: joined_ns.is_some(), shift_ns, ..span }
    }

    /// As an item, for its values of keys.
    pub fn as_item(&self, catalog: &Catalog) -> Item<'_> {
        let Self { id, origin, path, start_unix_ns, duration_ns, self_ns, has_moved, .. } = *self;
        let measure = match self.kind {
            Kind::Stopped(status) => Measure::Finished(Finished {
                duration_ns,
                self_ns,
                status,
                has_moved,
                joined_shift_ns: None,
            }),
            Kind::Unfinished | Kind::Folded(_) => Measure::Unfinished { open_ns: duration_ns },
        };
        let (class, labels, quantities) =
            (catalog.path(path).class, &self.labels, &self.quantities);
        let (class_in_run, depth, parent, root) = (0, 0, None, id);
        Item {
            id,
            origin,
            class,
            class_in_run,
            path,
            depth,
            parent,
            root,
            start_unix_ns,
            measure,
            labels,
            quantities,
        }
    }

    /// How many transactions it stands for.
    pub fn count(&self) -> u64 {
        if let Kind::Folded(count) = self.kind { count } else { 1 }
    }

    /// Whether it is a [`Kind::Folded`].
    pub fn is_fold(&self) -> bool {
        matches!(self.kind, Kind::Folded(_))
    }

    /// Its queue wait and its duration.
    pub fn latency_ns(&self) -> u64 {
        self.duration_ns.saturating_add(self.wait_ns.unwrap_or(0))
    }

    /// The wall clock when it joined the queue.
    pub fn arrival_unix_ns(&self) -> i64 {
        let wait_ns = self.wait_ns.unwrap_or(0) / self.count().max(1);
        self.start_unix_ns.saturating_sub_unsigned(wait_ns)
    }

    /// The stretches of the wall clock from its start to its end that are not `taken`.
    pub(super) fn outside(&self, mut taken: Vec<[i64; 2]>) -> Vec<[i64; 2]> {
        taken.sort_unstable();
        let (mut free, mut from) = (Vec::new(), self.start_unix_ns);
        for [first, last] in taken.into_iter().chain([[self.end_unix_ns; 2]]) {
            let until = first.min(self.end_unix_ns);
            free.extend((from < until).then_some([from, until]));
            from = from.max(last);
        }
        free
    }

    /// Adds `other` to this fold.
    pub(super) fn absorb(&mut self, other: &Self) {
        let sum =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.kind = Kind::Folded(self.count().saturating_add(other.count()));
        self.start_unix_ns = self.start_unix_ns.min(other.start_unix_ns);
        self.end_unix_ns = self.end_unix_ns.max(other.end_unix_ns);
        self.duration_ns = self.duration_ns.saturating_add(other.duration_ns);
        self.self_ns = self.self_ns.saturating_add(other.self_ns);
        self.wait_ns = sum(self.wait_ns, other.wait_ns);
        self.blocked_ns = sum(self.blocked_ns, other.blocked_ns);
        for &(key, value) in &other.quantities {
            match self.quantities.iter().position(|it| it.0 == key) {
                Some(at) => self.quantities[at].1 = self.quantities[at].1.saturating_add(value),
                None if self.quantities.len() < QUANTITIES => self.quantities.push((key, value)),
                None => {}
            }
        }
    }

    /// Roughly the memory that it holds, with its entry in the index.
    fn bytes(&self) -> usize {
        let labels = self.labels.as_slice().iter().map(|label| 32 + label.1.len());
        2 * size_of::<Self>() + labels.sum::<usize>() + size_of_val(self.quantities.as_slice())
    }
}

/// Adds `totals` to the sum for their path.
pub(super) fn add_totals(sums: &mut BTreeMap<PathId, Span>, totals: Span) {
    sums.entry(totals.path).and_modify(|sum| sum.absorb(&totals)).or_insert(totals);
}

/// A transaction and its descendants.
#[derive(Clone, Debug)]
pub struct Capture {
    /// The transaction itself comes first.
    pub spans: Vec<Span>,
    /// Descendants that are in no span, for the limit of [`SPANS`].
    pub left_out: u64,
}

impl Capture {
    /// The positions of each span's children.
    pub fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.spans.len()];
        for (at, span) in self.spans.iter().enumerate() {
            if let Some(parent) = span.parent {
                children[parent].push(at);
            }
        }
        children
    }
}

/// The trees that are kept. A child finds its tree by its parent, however late it comes.
#[derive(Clone, Debug, Default)]
pub(super) struct Captures {
    pub(super) trees: Slab<Capture>,
    /// The tree and the position of each span.
    places: FxHashMap<TransactionId, (u32, u32)>,
    pub(super) bytes: usize,
}

impl Captures {
    /// Begins a tree, and gives its slot.
    pub(super) fn open(&mut self, top: Span) -> usize {
        self.bytes += top.bytes();
        if !top.is_fold() {
            self.places.insert(top.id, (self.trees.vacant_key() as u32, 0));
        }
        self.trees.insert(Capture { spans: vec![top], left_out: 0 })
    }

    pub(super) fn remove(&mut self, slot: usize) {
        for span in self.trees.remove(slot).spans {
            self.bytes -= span.bytes();
            self.places.remove(&span.id);
        }
    }

    /// Adds `item` to its parent's tree. False if that is not kept.
    #[inline]
    pub(super) fn join(&mut self, item: &Item<'_>, catalog: &Catalog) -> bool {
        let place = item.parent.and_then(|parent| self.places.get(&parent).copied());
        place.map(|(slot, parent)| self.add(slot, parent as usize, item, catalog)).is_some()
    }

    fn add(&mut self, slot: u32, parent: usize, item: &Item<'_>, catalog: &Catalog) {
        let Some(Capture { spans, left_out }) = self.trees.get_mut(slot as usize) else { return };
        let mut span = Span { parent: Some(parent), ..Span::below(&spans[parent], item, catalog) };
        let is_notable = span.latency_ns() > spans[0].duration_ns / 100;
        let limit = if is_notable { NOTABLE_SPANS } else { SINGLE_SPANS };
        let (id, mut at) = (span.id, spans.len());
        if span.is_fold() || spans[parent].is_fold() || at >= limit {
            if span.kind == Kind::Unfinished {
                *left_out += 1;
                return;
            }
            (span.kind, span.labels) = (Kind::Folded(span.count()), Labels::default());
            let alike =
                |it: &Span| it.path == span.path && it.parent == span.parent && it.is_fold();
            at = spans.iter().rposition(alike).unwrap_or(at);
        }
        if let Some(fold) = spans.get_mut(at) {
            self.bytes -= fold.bytes();
            fold.absorb(&span);
            self.bytes += fold.bytes();
            self.places.remove(&std::mem::replace(&mut fold.id, id));
        } else if at < SPANS {
            self.bytes += span.bytes();
            spans.reserve_exact(usize::from(at < 8));
            spans.push(span);
        } else {
            *left_out = left_out.saturating_add(span.count());
            return;
        }
        // Totals have no number, and no children.
        if id.number != 0 {
            self.places.insert(id, (slot, at as u32));
        }
    }
}

/// The chain from one marked transaction down to the latest item, while the stream is below it.
#[derive(Clone, Debug, Default)]
pub(super) struct Descent(Vec<TransactionId>);

impl Descent {
    pub(super) fn mark(&mut self, item: &Item<'_>) {
        self.0.clear();
        self.0.push(item.id);
    }

    /// Whether `item`, the next in the stream, is below the marked one.
    #[inline]
    pub(super) fn follows(&mut self, item: &Item<'_>) -> bool {
        while self.0.pop_if(|id| Some(*id) != item.parent).is_some() {}
        let is_below = !self.0.is_empty();
        self.0.extend(is_below.then_some(item.id));
        is_below
    }
}
