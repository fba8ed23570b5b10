//! The classes and paths that the page tells apart.

use arm_read::catalog::{Catalog, ClassId, PathId};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::document::{Data, name};
use crate::analysis::slices::Slices;
use crate::analysis::summary::Row;
use crate::analysis::tree::Tree;
use crate::render::units::count;

const CLASSES: usize = 1000;
const CLASS_BYTES: usize = 300_000;

/// The most paths that get a frame of their own.
const FRAMES: usize = 2000;

/// A path on the page, or the sum of those that end in one class and have no frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    parent: Option<usize>,
    class: Option<usize>,
    is_top: bool,
    /// Whether its class is nowhere above it.
    is_outermost: bool,
    is_folded: bool,
}

/// The positions of classes and paths in the page's lists.
pub(super) struct Paths {
    classes: FxHashMap<ClassId, usize>,
    frames: FxHashMap<PathId, usize>,
    folds: FxHashMap<PathId, usize>,
}

impl Paths {
    /// Lists those with the most time.
    pub(super) fn write(
        rows: &[&Row],
        tree: &Tree,
        slices: &mut Slices,
        catalog: &Catalog,
        data: &mut Data,
    ) -> Self {
        let mut kept = tree.rows(catalog, FRAMES).0;
        kept.retain(|row| row.folded == 0);
        let kept = Vec::from_iter(kept.iter().map(|row| row.path));
        let classes = write_classes(rows, &kept, catalog, data);
        let mut paths = Vec::from_iter(slices.cubes.all[0].cells.keys().map(|place| place.path));
        paths.sort_unstable();
        paths.dedup();
        let mut node = |path, parent, is_folded| {
            let class = catalog.path(path).class;
            let mut above = catalog.outwards(path).skip(1);
            Node {
                parent,
                class: classes.get(&class).copied(),
                is_top: slices.is_top(path, catalog),
                is_outermost: !above.any(|it| catalog.path(it).class == class),
                is_folded,
            }
        };

        let (mut nodes, mut frames) = (Vec::new(), FxHashMap::default());
        for path in kept {
            let parent = catalog.path(path).parent.map(|parent| frames.get(&parent).copied());
            let node = node(path, parent.flatten(), false);
            if node.class.is_some() && parent != Some(None) {
                frames.insert(path, nodes.len());
                nodes.push(node);
            }
        }
        let (mut folds, mut positions) = (FxHashMap::default(), FxHashMap::default());
        for path in paths.into_iter().filter(|path| !frames.contains_key(path)) {
            let position = positions.entry(node(path, None, true)).or_insert_with_key(|&node| {
                nodes.push(node);
                nodes.len() - 1
            });
            folds.insert(path, *position);
        }
        let folded = tree.paths().filter(|it| !frames.contains_key(&it.0)).count();
        if folded > 0 {
            data.notes.push(format!(
                "The flame graph shows the {} paths with the most time, and folds the other {}.",
                count(frames.len() as u64),
                count(folded as u64)
            ));
        }
        data.set("paths", &nodes);
        data.set("foldsPaths", &(folded > 0));
        Self { classes, frames, folds }
    }

    pub(super) fn class(&self, class: ClassId) -> Option<usize> {
        self.classes.get(&class).copied()
    }

    /// The position of `path`, if it has a frame.
    pub(super) fn frame(&self, path: PathId) -> Option<usize> {
        self.frames.get(&path).copied()
    }

    /// The same, or that of the fold that it is in.
    pub(super) fn node(&self, path: PathId) -> Option<usize> {
        self.frame(path).or_else(|| self.folds.get(&path).copied())
    }
}

/// Those of `rows`, and then those that the filters left out but that lie on `paths`.
fn write_classes(
    rows: &[&Row],
    paths: &[PathId],
    catalog: &Catalog,
    data: &mut Data,
) -> FxHashMap<ClassId, usize> {
    let on_paths = paths.iter().map(|&path| catalog.path(path).class);
    let mut seen = FxHashSet::default();
    let all = rows.iter().map(|row| row.class).chain(on_paths).filter(|&class| seen.insert(class));
    let all = Vec::from_iter(all.take(CLASSES));
    let classes = all.iter().enumerate().map(|(at, &class)| {
        let class = catalog.class(class);
        json!({"name": name(&class.name), "application": name(&class.application), "isSelected": at < rows.len()})
    });
    let listed = data.list("classes", CLASS_BYTES, classes);
    if listed < rows.len() {
        data.notes.push(format!(
            "Of {} classes, the page has the {} with the most time. --transaction selects others.",
            count(rows.len() as u64),
            count(listed as u64),
        ));
    }
    all.into_iter().zip(0..listed).collect()
}
