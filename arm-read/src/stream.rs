//! The one stream that every view reads: paired transactions, each with its place in its tree.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arm_log::state::StateKind;
use arm_log::{Attrs, Parent, RunId, Status, Tally, Text};
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, ClassId, HostId, KeyId, PathId};
pub use crate::label_rules::RulesId;

/// Names a transaction among all processes and hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TransactionId {
    /// The run that recorded it.
    pub run: RunId,
    /// Its number in that run.
    pub number: u64,
}

/// Where a transaction was started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The machine.
    pub host: HostId,
    /// The process.
    pub pid: u32,
    /// The kernel's thread id. Totals have none.
    pub thread: Option<u32>,
    /// What the process has said about its labels.
    pub label_rules: RulesId,
}

/// A key and its value.
pub type Label = (KeyId, Arc<str>);

/// A transaction's own labels and those that it inherits, sorted by key. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    id: u64,
    sorted: Option<Arc<[Label]>>,
}

impl Labels {
    /// Where a key is repeated, its first value holds.
    pub fn new(mut labels: Vec<Label>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        if labels.is_empty() {
            return Self::default();
        }
        labels.sort_by_key(|label| label.0);
        labels.dedup_by_key(|label| label.0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), sorted: Some(labels.into()) }
    }

    /// Labels with the same id are equal, and equal ones mostly have the same id. It is 0 for none.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The value of `key`.
    pub fn get(&self, key: KeyId) -> Option<&Arc<str>> {
        let labels = self.as_slice();
        labels.binary_search_by_key(&key, |label| label.0).ok().map(|at| &labels[at].1)
    }

    /// All of them.
    pub fn as_slice(&self) -> &[Label] {
        self.sorted.as_deref().unwrap_or_default()
    }
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id || self.sorted == other.sorted
    }
}

impl Eq for Labels {}

impl Hash for Labels {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sorted.hash(state);
    }
}

/// The figures of one stopped transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finished {
    /// From its start to its stop.
    pub duration_ns: u64,
    /// The part of that which no child covers.
    pub self_ns: u64,
    /// How it ended.
    pub status: Status,
    /// Whether another thread stopped it than had started it.
    pub has_moved: bool,
    /// Set for a request that was joined to its RPC in another log: what to add to its wall times,
    /// and to its descendants', to have them on the clock of that parent.
    pub joined_shift_ns: Option<i64>,
}

/// What is known of an [`Item`]'s time.
#[derive(Clone, Copy, Debug)]
pub enum Measure<'a> {
    /// It stopped.
    Finished(Finished),
    /// It never stopped.
    Unfinished {
        /// From its start to its run's exit or else its host's last record. This is no duration.
        open_ns: u64,
    },
    /// It stands for many transactions that `ARM_SLOW` left out.
    Thinned {
        /// Their figures.
        tally: &'a Tally,
        /// From the first start to the last stop.
        span_ns: u64,
        /// The length of the interval in which their trees began.
        interval_ns: i64,
    },
}

/// One transaction, or the totals of many.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// Totals have the number 0.
    pub id: TransactionId,
    /// Where it was started.
    pub origin: Origin,
    /// Its class.
    pub class: ClassId,
    /// The id that its own process gave that class. 0 in totals.
    pub class_in_run: u32,
    /// The classes from its root to itself.
    pub path: PathId,
    /// How many ancestors it has.
    pub depth: usize,
    /// Its parent. For totals, the nearest ancestor that has records of its own.
    pub parent: Option<TransactionId>,
    /// The root of its tree.
    pub root: TransactionId,
    /// The wall clock at its start.
    pub start_unix_ns: i64,
    /// Its time.
    pub measure: Measure<'a>,
    /// Empty unless [`View::wants_labels`].
    pub labels: &'a Labels,
    /// Its own quantities, each key once.
    pub quantities: &'a [(KeyId, i64)],
}

impl Item<'_> {
    /// How many transactions it stands for.
    pub fn count(&self) -> u64 {
        if let Measure::Thinned { tally, .. } = self.measure { tally.count } else { 1 }
    }

    /// The value of the quantity `key`.
    pub fn quantity(&self, key: KeyId) -> Option<i64> {
        self.quantities.iter().find(|quantity| quantity.0 == key).map(|quantity| quantity.1)
    }
}

/// What happened, in the order of the log and with the ids of the process that wrote it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Event<'a> {
    Thinned { interval_ns: i64 },
    Init { application: u32, name: Text<'a>, user: Text<'a> },
    GetId { run: RunId, class: u32, application: u32, name: Text<'a>, detail: Text<'a> },
    Stop { class: u32, name: Text<'a>, detail: Text<'a>, duration_ns: u64, status: Status },
    End { application: u32 },
    LeftOpen { id: TransactionId, parent: Parent },
    State { of: TransactionId, unix_ns: [i64; 2], spent_ns: u64, kind: StateKind, attrs: Attrs<'a> },
    Watch { host: HostId, unix_ns: [i64; 2], attrs: Attrs<'a> },
}

/// A stretch of Unix time. By default it is all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// Its first moment.
    pub since_ns: Option<i64>,
    /// The first moment after it.
    pub until_ns: Option<i64>,
}

impl Window {
    /// Whether it has neither end.
    pub fn is_all(self) -> bool {
        self == Self::default()
    }

    /// Whether it holds a moment from `first_ns` to `last_ns`.
    #[inline]
    pub fn meets(self, first_ns: i64, last_ns: i64) -> bool {
        self.since_ns.is_none_or(|since_ns| since_ns <= last_ns)
            && self.until_ns.is_none_or(|until_ns| first_ns < until_ns)
    }

    /// The time that is in both.
    pub(crate) fn and(self, other: Self) -> Self {
        let until_ns = [self.until_ns, other.until_ns].into_iter().flatten().min();
        Self { since_ns: self.since_ns.max(other.since_ns), until_ns }
    }

    /// The shortest window that holds both.
    fn or(self, other: Self) -> Self {
        let until_ns = self.until_ns.zip(other.until_ns).map(|(a, b)| a.max(b));
        Self { since_ns: self.since_ns.min(other.since_ns), until_ns }
    }
}

/// A consumer of the stream.
///
/// A tree comes as a whole, each parent before its children and in the order of their stops, once
/// nothing can adopt its root. Only a child that ends long after its parent, or in a file that is
/// read much later, comes apart from its tree: still after its parent, and with the same `root`.
pub trait View {
    /// Whether [`Self::event`] is to get the stops, too.
    fn wants_stops(&self) -> bool {
        false
    }

    /// Whether it reads [`Item::labels`], which take time to work out.
    fn wants_labels(&self) -> bool {
        false
    }

    /// Whether the labels are to include `arm.trace`, from the transaction that entered the trace.
    fn wants_traces(&self) -> bool {
        false
    }

    /// Whether it learns from trees in which the filters select nothing.
    fn wants_context(&self) -> bool {
        false
    }

    /// It can do without the trees that lie wholly outside this time.
    fn window(&self) -> Window {
        Window::default()
    }

    /// Whether it writes to standard output while logs are read, which rules out a progress bar.
    fn prints_as_it_goes(&self) -> bool {
        false
    }

    /// Takes the next item.
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()>;

    /// Takes an item that the filters left out, for a view that needs whole trees around the rest.
    fn unselected(&mut self, _item: &Item<'_>, _catalog: &Catalog) -> anyhow::Result<()> {
        Ok(())
    }

    /// Takes a record as soon as it is read, before any nesting.
    fn event(&mut self, _event: &Event<'_>) -> anyhow::Result<()> {
        Ok(())
    }
}

/// Two views over one pass.
impl<A: View, B: View> View for (A, B) {
    fn wants_stops(&self) -> bool {
        self.0.wants_stops() || self.1.wants_stops()
    }

    fn wants_context(&self) -> bool {
        self.0.wants_context() || self.1.wants_context()
    }

    fn window(&self) -> Window {
        self.0.window().or(self.1.window())
    }

    fn wants_labels(&self) -> bool {
        self.0.wants_labels() || self.1.wants_labels()
    }

    fn wants_traces(&self) -> bool {
        self.0.wants_traces() || self.1.wants_traces()
    }

    #[inline]
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.0.item(item, catalog)?;
        self.1.item(item, catalog)
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.0.unselected(item, catalog)?;
        self.1.unselected(item, catalog)
    }

    #[inline]
    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        self.0.event(event)?;
        self.1.event(event)
    }
}
