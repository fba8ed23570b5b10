//! The slowest trees of each class of roots.

use std::cmp::Reverse;

use arm_read::catalog::{Catalog, ClassId, PathId};
use arm_read::stream::{Item, View};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::document::{fitting, name, sentence};
use crate::analysis::capture::{Capture, Kind};
use crate::analysis::slowest::Slowest;
use crate::render::slowest::{Line, heading, lines, remarks};
use crate::render::units::count;

const TREES: usize = 5;
const TREE_BYTES: usize = 40_000;

/// The most classes of roots whose trees are kept.
const ROOT_CLASSES: usize = 128;

/// A [`Slowest`] for each class of roots, so that one slow class does not crowd out the rest.
#[derive(Debug, Default)]
pub struct Waterfalls {
    subtrees: bool,
    slowest: Vec<Slowest>,
    by_root: FxHashMap<ClassId, usize>,
    /// By path id: the position in `slowest`.
    by_path: Vec<Option<usize>>,
}

impl Waterfalls {
    /// See [`Slowest::new`] for `subtrees`.
    pub(super) fn new(subtrees: bool) -> Self {
        Self { subtrees, ..Self::default() }
    }

    fn view_of(&mut self, item: &Item<'_>, catalog: &Catalog) -> Option<&mut Slowest> {
        while self.by_path.len() <= item.path.0 as usize {
            let path = catalog.path(PathId(self.by_path.len() as u32));
            let position = match path.parent {
                Some(parent) => self.by_path[parent.0 as usize],
                None if self.slowest.len() >= ROOT_CLASSES => None,
                None => Some(*self.by_root.entry(path.class).or_insert_with(|| {
                    self.slowest.push(Slowest::new(TREES, self.subtrees));
                    self.slowest.len() - 1
                })),
            };
            self.by_path.push(position);
        }
        Some(&mut self.slowest[self.by_path[item.path.0 as usize]?])
    }

    /// The trees with `class` at their top, slowest first.
    pub(super) fn of(&self, class: ClassId, catalog: &Catalog) -> Vec<Value> {
        let mut captures: Vec<_> = self.slowest.iter().flat_map(Slowest::captures).collect();
        captures.retain(|capture| catalog.path(capture.spans[0].path).class == class);
        captures.sort_by_key(|capture| Reverse(capture.spans[0].latency_ns()));
        captures.iter().take(TREES).map(|capture| waterfall(capture, catalog)).collect()
    }
}

impl View for Waterfalls {
    fn wants_labels(&self) -> bool {
        true
    }

    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.view_of(item, catalog).map_or(Ok(()), |view| view.item(item, catalog))
    }

    fn unselected(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        self.view_of(item, catalog).map_or(Ok(()), |view| view.unselected(item, catalog))
    }
}

fn waterfall(capture: &Capture, catalog: &Catalog) -> Value {
    let (lines, origin_ns) = (lines(capture), capture.spans[0].start_unix_ns);
    let span = |line: &Line<'_>| {
        let span = line.span;
        let measured = |ns| (span.kind != Kind::Unfinished).then_some(ns);
        json!({
            "name": name(&catalog.class(catalog.path(span.path).class).name),
            "times": span.is_fold().then(|| count(span.count())),
            "remarks": name(&remarks(line, catalog)),
            "depth": line.siblings_follow.len(),
            "arrivalNs": span.arrival_unix_ns().saturating_sub(origin_ns),
            "startNs": span.start_unix_ns.saturating_sub(origin_ns),
            "endNs": span.end_unix_ns.saturating_sub(origin_ns),
            "durationNs": measured(span.duration_ns),
            "selfNs": measured(span.self_ns),
            "waitNs": span.wait_ns,
        })
    };
    let spans = fitting(TREE_BYTES, lines.iter().map(span));
    let cut = lines[spans.len()..].iter().map(|line| line.span.count());
    json!({
        "heading": sentence(&heading(capture, catalog)),
        "spans": spans,
        "leftOut": cut.fold(capture.left_out, u64::saturating_add),
    })
}
