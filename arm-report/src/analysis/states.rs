//! What `arm-watch` saw. Its records may come before or after their transactions, and from another
//! file, so they are kept until the trees that a view has chosen are known.

use std::sync::Arc;

use arm_log::state::{StateKind, keys};
use arm_log::{Attrs, Value};
use arm_read::catalog::{Catalog, HostId, decode};
use arm_read::stream::{Event, Item, TransactionId, View};
use rustc_hash::{FxHashMap, FxHashSet};

use super::capture::{Capture, Span};
use super::knowledge::{Advice, HOLDERS};

/// Past this much memory, the states of the half of the transactions with less time are dropped.
const BYTES: usize = 32 << 20;

/// Later descriptions of the machine are dropped.
const MACHINES: usize = 50_000;

/// What a thread was doing. A text is empty where nothing is known.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Doing {
    /// Which of the eight.
    pub kind: StateKind,
    /// The function, system call, file or peer.
    pub place: String,
    /// The file and line of that function.
    pub source: String,
    /// The holder or the competitor.
    pub who: String,
    /// Functions, outermost first, joined by `;`.
    pub stack: String,
    /// The transaction is async, so this is of whichever thread was polling it.
    is_task: bool,
}

impl Doing {
    /// A wait for somebody else, which is known without the watcher.
    pub(super) fn remote(kind: StateKind, place: &str, who: String) -> Self {
        let (source, stack) = Default::default();
        Self { kind, place: place.to_owned(), source, who, stack, is_task: false }
    }

    /// The same, if that is what the class of `span` stands for.
    pub(super) fn waiting(span: &Span, catalog: &Catalog) -> Option<Self> {
        let kind = Advice::on_wait(&catalog.class(catalog.path(span.path).class).name)?;
        let label = |key| Some(&**span.labels.get(catalog.find_key(key)?)?);
        let place = label(if kind == StateKind::Network { "client" } else { "file" });
        let holder =
            HOLDERS.iter().filter_map(|(key, name)| Some(format!("{name}={}", label(key)?)));
        Some(Self::remote(kind, place.unwrap_or_default(), Vec::from_iter(holder).join(", ")))
    }

    /// `a mutex in find_entry (store.c:42)`
    pub fn place_and_source(&self) -> String {
        match self.source.as_str() {
            "" => self.place.clone(),
            source => format!("{} ({source})", self.place),
        }
    }

    fn bytes(&self) -> usize {
        let texts = [&self.place, &self.source, &self.who, &self.stack];
        size_of::<Self>() + texts.iter().map(|text| text.len()).sum::<usize>()
    }
}

/// Time that one transaction spent in one way.
#[derive(Clone, Debug)]
pub struct State {
    /// The wall clock before and after.
    pub unix_ns: [i64; 2],
    /// How much of that time.
    pub spent_ns: u64,
    /// How.
    pub doing: Arc<Doing>,
}

/// What the watcher saw of a machine. A text is empty where nothing stood out.
#[derive(Clone, Debug)]
pub struct Machine {
    host: HostId,
    /// The wall clock before and after.
    pub unix_ns: [i64; 2],
    /// For how long some task waited for a processor, for storage and for memory.
    pub stalled_ns: [Option<u64>; 3],
    /// The cgroups that were throttled, the busy devices, and the top users of processors and disks.
    pub lists: [String; 4],
}

/// Collects the watcher's records.
#[derive(Clone, Debug, Default)]
pub struct States {
    by_transaction: FxHashMap<TransactionId, Vec<State>>,
    doings: FxHashSet<Arc<Doing>>,
    bytes: usize,
    machines: Vec<Machine>,
    watched_unix_ns: FxHashMap<HostId, Vec<[i64; 2]>>,
    /// The watcher's `--slow`, if it ran.
    pub slow_ns: Option<u64>,
    /// The slow transactions that it left unexplained, in whole or in part.
    pub left_out: u64,
    /// The transactions whose states found no room here.
    pub dropped: u64,
}

/// A stretch of one host's wall clock on another's.
pub(super) fn shifted(unix_ns: [i64; 2], shift_ns: i64) -> [i64; 2] {
    unix_ns.map(|ns| ns.saturating_add(shift_ns))
}

fn value<'a>(attrs: Attrs<'a>, key: &str) -> Option<Value<'a>> {
    attrs.filter(|it| it.0 == key.as_bytes()).last().map(|it| it.1)
}

fn label(attrs: Attrs<'_>, key: &str) -> String {
    if let Some(Value::Label(text)) = value(attrs, key) { decode(text) } else { String::new() }
}

fn quantity(attrs: Attrs<'_>, key: &str) -> Option<u64> {
    if let Value::Quantity(amount) = value(attrs, key)? { amount.try_into().ok() } else { None }
}

impl States {
    /// Whether no transaction has a state.
    pub fn is_empty(&self) -> bool {
        self.by_transaction.is_empty()
    }

    /// Whether the watcher was running during `span`.
    pub(crate) fn were_watching(&self, span: &Span) -> bool {
        let holds = |&watched: &[i64; 2]| {
            let [from, until] = shifted(watched, span.shift_ns);
            from <= span.start_unix_ns && span.end_unix_ns <= until
        };
        let watched = self.watched_unix_ns.get(&span.origin.host);
        self.by_transaction.contains_key(&span.id) || watched.is_some_and(|it| it.iter().any(holds))
    }

    /// The states of one of `spans`, cut to `stretches` of the wall clock, and to `most_ns` in all.
    pub(crate) fn within(
        &self,
        spans: &[Span],
        at: usize,
        stretches: &[[i64; 2]],
        most_ns: f64,
    ) -> Vec<State> {
        // The watcher never sees a child that is reported after its end, but does see its thread.
        let outer = |inner: &&Span| {
            let outer = &spans[inner.parent?];
            let thread = |it: &Span| (it.id.run, it.origin.thread);
            (thread(outer) == thread(inner) && !inner.has_moved).then_some(outer)
        };
        let mut outwards =
            std::iter::successors(Some(&spans[at]).filter(|it| !it.is_fold()), outer);
        let Some((span, states)) =
            outwards.find_map(|it| Some((it, self.by_transaction.get(&it.id)?)))
        else {
            return Vec::new();
        };
        // Once it has been handed over, the thread that started it does other work.
        let is_own = |state: &&State| {
            !span.has_moved
                || state.doing.is_task
                || shifted(state.unix_ns, span.shift_ns)[0] < span.start_unix_ns
        };
        let cut = |state: &State| {
            let [from, until] = shifted(state.unix_ns, span.shift_ns);
            let parts = stretches.iter().map(|it| [it[0].max(from), it[1].min(until)]);
            let parts: Vec<_> = parts.filter(|part| part[0] < part[1]).collect();
            let unix_ns =
                [parts.iter().map(|it| it[0]).min()?, parts.iter().map(|it| it[1]).max()?];
            let inside: f64 = parts.iter().map(|part| part[1].abs_diff(part[0]) as f64).sum();
            let spent_ns = (state.spent_ns as f64 * inside / until.abs_diff(from) as f64) as u64;
            Some(State { unix_ns, spent_ns, doing: Arc::clone(&state.doing) })
        };
        let mut cut: Vec<_> = states.iter().filter(is_own).filter_map(cut).collect();
        // Two watchers may have seen the same.
        let scale = most_ns / cut.iter().map(|it| it.spent_ns as f64).sum::<f64>();
        for state in cut.iter_mut().filter(|_| scale < 1.0) {
            state.spent_ns = (state.spent_ns as f64 * scale) as u64;
        }
        cut
    }

    /// For each span of `capture`: the states in its queue wait, and those in its own time.
    pub(crate) fn of_tree(&self, capture: &Capture) -> Vec<[Vec<State>; 2]> {
        let of_span = |(at, children): (usize, Vec<usize>)| {
            let span = &capture.spans[at];
            let children = children.iter().map(|&at| &capture.spans[at]).filter(|it| !it.is_fold());
            let own = span.outside(children.map(|it| [it.start_unix_ns, it.end_unix_ns]).collect());
            let queued = [[span.arrival_unix_ns(), span.start_unix_ns]];
            let wait_ns = span.wait_ns.unwrap_or(0);
            [
                self.within(&capture.spans, at, &queued, wait_ns as f64),
                self.within(&capture.spans, at, &own, span.self_ns as f64),
            ]
        };
        capture.children().into_iter().enumerate().map(of_span).collect()
    }

    /// What the machine did while `span` ended.
    pub(crate) fn machine(&self, span: &Span) -> Option<&Machine> {
        self.machines.iter().rfind(|it| {
            it.host == span.origin.host
                && it.unix_ns[0] < span.end_unix_ns
                && span.start_unix_ns < it.unix_ns[1]
        })
    }

    /// What took most of the time in which a transaction was last seen.
    pub(crate) fn latest(&self, id: TransactionId) -> Option<&Doing> {
        let states = self.by_transaction.get(&id)?.iter();
        states.max_by_key(|it| (it.unix_ns[1], it.spent_ns)).map(|it| &*it.doing)
    }

    /// Forgets the transactions that are not `wanted`.
    pub(crate) fn retain(&mut self, wanted: impl Fn(TransactionId, &[State]) -> bool) {
        self.by_transaction.retain(|&id, states| wanted(id, states));
        self.doings.retain(|doing| Arc::strong_count(doing) > 1);
        let states: usize = self.by_transaction.values().map(Vec::len).sum();
        self.bytes = states * STATE_BYTES + self.doings.iter().map(|it| it.bytes()).sum::<usize>();
    }

    fn add(&mut self, of: TransactionId, unix_ns: [i64; 2], spent_ns: u64, doing: Doing) {
        let doing = self.doings.get(&doing).cloned().unwrap_or_else(|| {
            self.bytes += doing.bytes();
            Arc::new(doing)
        });
        self.doings.insert(Arc::clone(&doing));
        self.by_transaction.entry(of).or_default().push(State { unix_ns, spent_ns, doing });
        self.bytes += STATE_BYTES;
        if self.bytes > BYTES {
            let weight = |id, states: &[State]| {
                (states.iter().fold(0, |sum: u64, it| sum.saturating_add(it.spent_ns)), id)
            };
            let mut weights: Vec<_> =
                self.by_transaction.iter().map(|it| weight(*it.0, it.1)).collect();
            let half = weights.len() / 2;
            let middle = *weights.select_nth_unstable(half).1;
            self.dropped += half as u64 + 1;
            self.retain(|id, states| weight(id, states) > middle);
        }
    }

    fn add_watch(&mut self, host: HostId, unix_ns: [i64; 2], attrs: Attrs<'_>) {
        self.slow_ns = self.slow_ns.max(quantity(attrs, keys::SLOW_NS));
        self.left_out = self.left_out.saturating_add(quantity(attrs, keys::LEFT_OUT).unwrap_or(0));
        let began_ns =
            unix_ns[1].saturating_sub_unsigned(quantity(attrs, keys::WATCHED_NS).unwrap_or(0));
        let watched = self.watched_unix_ns.entry(host).or_default();
        let is_full = watched.len() >= MACHINES;
        match watched.last_mut() {
            Some(last) if began_ns <= last[1] && last[0] <= unix_ns[1] || is_full => {
                *last = [last[0].min(began_ns), last[1].max(unix_ns[1])];
            }
            _ => watched.push([began_ns, unix_ns[1]]),
        }
        if unix_ns[0] < unix_ns[1] && self.machines.len() < MACHINES {
            let lists = keys::LISTS.map(|it| label(attrs, it));
            let stalled_ns = keys::STALLS_NS.map(|key| quantity(attrs, key));
            self.machines.push(Machine { host, unix_ns, stalled_ns, lists });
        }
    }
}

/// With its part of the map.
const STATE_BYTES: usize = 3 * size_of::<State>();

impl View for States {
    fn item(&mut self, _: &Item<'_>, _: &Catalog) -> anyhow::Result<()> {
        Ok(())
    }

    fn event(&mut self, event: &Event<'_>) -> anyhow::Result<()> {
        match *event {
            Event::State { of, unix_ns, spent_ns, kind, attrs } => {
                let [place, source, who, stack] = keys::STATE_TEXTS.map(|key| label(attrs, key));
                let is_task = quantity(attrs, keys::TASK) == Some(1);
                self.add(of, unix_ns, spent_ns, Doing { kind, place, source, who, stack, is_task });
            }
            Event::Watch { host, unix_ns, attrs } => self.add_watch(host, unix_ns, attrs),
            _ => {}
        }
        Ok(())
    }
}
