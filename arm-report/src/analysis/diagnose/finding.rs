//! A cause, a flood or a rise in failures, with all that there is to say about it.

use std::collections::BTreeMap;

use arm_log::state::StateKind;
use arm_read::catalog::{Catalog, Class, PathId, name_in_path};

use super::Evidence;
use super::causes::Cause;
use super::delay::{Delay, quantity, sums, typical_ns};
use super::failures::{Failures, failed};
use super::parties;
use super::sample::Tree;
use super::times::length_ns;
use crate::analysis::capture::{Kind, Span};
use crate::analysis::knowledge::{Advice, Topic};
use crate::analysis::mark::Mark;
use crate::analysis::profile::Part;
use crate::analysis::split::{Explanation, Split, largest_first};

/// A shorter stall is no hang.
const HANG_NS: f64 = 200e6;

/// A key and its value.
pub type Name = (String, String);

/// How the trouble shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    /// Some are slow, now and then.
    Tail,
    /// Only for a part of the log.
    Period,
    /// One party's are slower than its peers'.
    Peer,
    /// All are far too slow.
    Always,
    /// One or two long stalls.
    Hang,
    /// One that has not ended.
    Open,
    /// One party's load, of so many transactions, slows the others.
    Flood(f64),
    /// This fraction fails, against that one at other times.
    Failures(f64, Option<f64>),
}

/// One thing that is wrong.
#[derive(Clone, Debug)]
pub struct Finding {
    /// How it shows.
    pub pattern: Pattern,
    /// The row for its place.
    pub advice: &'static Advice,
    /// The names from the slow transaction down to the place, joined by `;`.
    pub path: String,
    /// Which of that place's times.
    pub part: Part,
    /// What the thread was doing there, or whom the call waited for.
    pub state: Option<Explanation>,
    /// The file, the folder or the error.
    pub place: String,
    /// The size of that folder.
    pub entries: Option<f64>,
    /// Whose load goes with it.
    pub rival: Vec<Name>,
    /// The labels that the slow ones have in common.
    pub victims: Vec<Name>,
    /// The one of them that best tells them from the rest.
    pub mark: Option<Name>,
    /// The classes of the slow ones, with the most extra time first.
    pub classes: Vec<Class>,
    /// The slow ones.
    pub count: f64,
    /// The latency of one, and what that would usually be.
    pub each_ns: [f64; 2],
    /// All the time that it costs.
    pub extra_ns: f64,
    /// The first arrival and the last stop.
    pub unix_ns: [i64; 2],
    /// False if most of it is known only from totals.
    pub has_trees: bool,
    /// Whether the log names files.
    pub has_files: bool,
    /// Whether the watcher ran meanwhile.
    pub was_watched: bool,
}

/// The keys, with the largest sum first.
fn by_weight<K: Ord>(weights: impl Iterator<Item = (K, f64)>) -> Vec<K> {
    largest_first(weights).into_iter().map(|it| it.0).collect()
}

fn classes<'a>(tops: impl Iterator<Item = (&'a Span, f64)>, catalog: &Catalog) -> Vec<Class> {
    by_weight(tops.map(|(top, it)| (catalog.class(catalog.path(top.path).class).clone(), it)))
}

fn names(marks: &[Mark], catalog: &Catalog) -> Vec<Name> {
    marks.iter().map(|mark| mark.named(catalog)).collect()
}

/// The main files of these, or else the folder that they are in.
fn files(delays: &[&Delay<'_>], catalog: &Catalog) -> String {
    let Some(key) = catalog.find_key("file") else { return String::new() };
    let named = delays.iter().filter_map(|it| Some((&**it.span().labels.get(key)?, it.extra_ns)));
    // Names may have been switched on midway.
    let all_ns: f64 = named.clone().map(|it| it.1).sum();
    let mut sums = BTreeMap::<_, f64>::new();
    for (file, ns) in named {
        let folders = file.match_indices('/').map(|it| &file[..it.0]);
        folders.chain([file]).for_each(|name| *sums.entry(name).or_default() += ns);
    }
    let is_main = |it: &(&str, f64)| {
        it.1 > all_ns / 2.0 && !arm_log::thin::is_folded(b"file", it.0.as_bytes())
    };
    sums.into_iter().filter(is_main).max_by_key(|it| it.0.len()).map_or("", |it| it.0).to_owned()
}

/// The time of these, in order of arrival, without the stragglers that have 1% of their extra time.
fn bulk<'a>(delays: impl Iterator<Item = &'a Delay<'a>> + Clone) -> Option<[i64; 2]> {
    let (all_ns, mut sum_ns) = (sums(delays.clone())[2], 0.0);
    let inner = delays.filter(|it| {
        sum_ns += it.extra_ns;
        sum_ns > 0.01 * all_ns && sum_ns - it.extra_ns < 0.99 * all_ns
    });
    inner.map(|it| it.tree.stretch()).reduce(|a, b| [a[0], a[1].max(b[1])])
}

/// The path from the slow transaction on. That need not be a root, nor an open child have its path.
fn path_of(delay: &Delay<'_>, catalog: &Catalog) -> String {
    let (top, spans) = (delay.tree.top().path, &delay.tree.capture.spans);
    let parent = |&path: &PathId| {
        let in_tree = || spans.iter().find(|it| it.path == path)?.parent.map(|at| spans[at].path);
        catalog.path(path).parent.or_else(in_tree).filter(|_| path != top)
    };
    let outwards = std::iter::successors(Some(delay.path), parent).take(arm_log::limits::DEPTH);
    let name = |path| name_in_path(&catalog.class(catalog.path(path).class).name);
    Vec::from_iter(Vec::from_iter(outwards).into_iter().rev().map(name)).join(";")
}

impl Evidence<'_> {
    /// The labels among `common`, and the one that most of the other transactions lack.
    fn victims(&self, common: Vec<Mark>, about: &str) -> (Vec<Name>, Option<Name>) {
        let all: f64 = self.trees.iter().map(Tree::count).sum();
        let tells = |mark: &&Mark| {
            let own = self.trees.iter().filter(|it| mark.is_on(it.top(), self.catalog));
            let has_key = |it: &&Tree<'_>| match mark {
                Mark::Label(key, _) => it.top().labels.get(*key).is_some(),
                _ => true,
            };
            let with_key: f64 = self.trees.iter().filter(has_key).map(Tree::count).sum();
            with_key - own.map(Tree::count).sum::<f64>() >= 0.02 * all
        };
        let common = Vec::from_iter(common.into_iter().filter(|it| !matches!(it, Mark::Root(_))));
        let telling = Vec::from_iter(common.iter().filter(tells));
        let best = telling.iter().find(|it| it.key(self.catalog) == about).or(telling.first());
        let listed =
            common.iter().filter(|it| matches!(it, Mark::Label(..)) || telling.contains(it));
        let named = |mark: &Mark| mark.named(self.catalog);
        (listed.map(named).collect(), best.map(|it| named(it)))
    }

    /// Adds the user whom a process that the watcher named is serving, if it serves only one.
    fn with_users(&self, who: &str, delay: &Delay<'_>) -> String {
        let with_user = |who: &str| {
            let pid = who.strip_prefix("process ")?.strip_suffix(')')?.rsplit_once('(')?.1;
            let origin = (delay.tree.top().origin.host, pid.parse().ok()?);
            let tops = self.trees.iter().map(|it| (it.top(), it.count()));
            let its = tops.filter(|it| (it.0.origin.host, it.0.origin.pid) == origin);
            let (key, value) = parties::common(its, self.catalog).first()?.named(self.catalog);
            (key == "user").then(|| format!("{who} of {key}={value}"))
        };
        Vec::from_iter(who.split("; ").map(|it| with_user(it).unwrap_or(it.to_owned()))).join("; ")
    }

    pub(super) fn finding(&self, cause: &Cause<'_>, period: [i64; 2], rival: &[Mark]) -> Finding {
        let (catalog, delays) = (self.catalog, &cause.delays);
        let place_of = |it: &Delay<'_>| (it.path, it.part, it.advice.doing);
        let place = by_weight(delays.iter().map(|it| (place_of(it), it.extra_ns)))[0];
        let there = Vec::from_iter(delays.iter().filter(|it| place_of(it) == place));
        let chief =
            there.iter().max_by(|a, b| a.extra_ns.total_cmp(&b.extra_ns)).expect("it has one");
        let extra_ns = |is_counted: &dyn Fn(&Delay<'_>) -> bool| -> f64 {
            cause.all().filter(|it| is_counted(it)).map(|it| it.extra_ns).sum()
        };
        let all_ns = extra_ns(&|_| true);

        let states = delays.iter().filter_map(|it| Some((it.state?, it.extra_ns)));
        let kind = by_weight(states).first().copied();
        let mut split = Split::default();
        cause.all().for_each(|it| split.merge(&it.split, it.tree.weight));
        let own_ns = super::causes::extra_ns(delays);
        let is_main = |kind: StateKind| extra_ns(&|it| it.state == Some(kind)) >= own_ns / 4.0;
        let state = split.explanations().find(|it| Some(it.kind) == kind && is_main(it.kind));
        let state = state.map(|it| {
            let competitors = split.competitors().filter(|_| it.kind == StateKind::Runnable);
            Explanation { who: self.with_users(&competitors.unwrap_or(it.who), chief), ..it }
        });

        let (victims, mark) = self.victims(cause.victims(catalog), chief.advice.about);
        let is_in_period = |it: &Delay<'_>| (period[0]..=period[1]).contains(&it.tree.stretch()[0]);
        let is_all_then = extra_ns(&is_in_period) >= 0.8 * all_ns;
        let unix_ns = bulk(delays.iter().filter(|it| !is_all_then || is_in_period(it)));
        let unix_ns = unix_ns.unwrap_or(period);
        // Slight delays add little time, and would blur the picture.
        let typical_ns = typical_ns(delays.iter());
        let main = delays.iter().filter(|it| it.each_ns() >= typical_ns / 8.0);
        let [count, slow_ns, main_ns] = sums(main.clone());
        let is_one_stall = typical_ns >= HANG_NS.max(0.4 * cause.times().length_ns());
        let pattern = match () {
            _ if extra_ns(&|it| it.tree.top().kind == Kind::Unfinished) >= all_ns / 2.0 => {
                Pattern::Open
            }
            _ if is_one_stall => Pattern::Hang,
            _ if extra_ns(&|it| it.is_always) >= all_ns / 2.0 => Pattern::Always,
            _ if length_ns(unix_ns) <= 0.6 * length_ns(self.span) => Pattern::Period,
            _ if mark.is_some() => Pattern::Peer,
            _ => Pattern::Tail,
        };
        Finding {
            pattern,
            advice: chief.advice,
            path: path_of(chief, catalog),
            part: chief.part,
            state,
            place: files(&Vec::from_iter(delays), catalog),
            entries: quantity(&chief.tree, chief.path, "entries", catalog),
            rival: names(rival, catalog),
            victims,
            mark,
            classes: classes(main.map(|it| (it.tree.top(), it.extra_ns)), catalog),
            count,
            each_ns: [slow_ns / count, (slow_ns - main_ns) / count],
            extra_ns: all_ns,
            unix_ns,
            has_trees: extra_ns(&|it| !it.tree.top().is_fold()) >= all_ns / 2.0,
            has_files: catalog.find_key("file").is_some(),
            was_watched: self.states.were_watching(chief.tree.top()),
        }
    }

    pub(super) fn failures(&self, failures: Failures<'_>) -> Finding {
        let Failures { error, trees, victims, period, share, usual_share } = failures;
        let (victims, mark) = self.victims(victims, "user");
        let classes = classes(trees.iter().map(|it| (it.top(), failed(it))), self.catalog);
        let count: f64 = trees.iter().map(failed).sum();
        let slow_ns: f64 = trees.iter().map(|it| it.latency_ns() * failed(it) / it.count()).sum();
        Finding {
            pattern: Pattern::Failures(share, usual_share),
            advice: Advice::on(Topic::Failures),
            path: name_in_path(&classes[0].name),
            part: Part::Own,
            state: None,
            place: error.to_owned(),
            entries: None,
            rival: Vec::new(),
            victims,
            mark,
            classes,
            count,
            each_ns: [slow_ns / count; 2],
            extra_ns: slow_ns,
            unix_ns: period,
            has_trees: true,
            has_files: false,
            was_watched: false,
        }
    }
}
