//! The frames of the flame graph.

use arm_read::catalog::Catalog;
use serde_json::{Value, json};

use super::document::name;
use crate::analysis::tree::Tree;
use crate::render;
use crate::render::units::count;

/// The most paths that get a frame of their own.
const FRAMES: usize = 2000;

/// Each parent before its children. Says in `notes` if it folds the smallest paths.
pub(super) fn frames(tree: &Tree, catalog: &Catalog, notes: &mut Vec<String>) -> Vec<Value> {
    let (rows, others) = tree.rows(catalog, FRAMES);
    if others > 0 {
        notes.push(format!(
            "The flame graph shows the {} paths with the most time, and folds the other {}.",
            count(FRAMES as u64),
            count(others as u64)
        ));
    }
    let (mut frames, mut ancestors) = (Vec::new(), Vec::new());
    for row in rows {
        ancestors.truncate(row.siblings_follow.len());
        frames.push(json!({
            "name": name(&render::tree::name(&row, catalog)),
            "parent": ancestors.last(),
            "count": row.figures.map(|it| it.count),
            "totalNs": row.figures.map(|it| it.total_ns),
            "selfNs": row.figures.map(|it| it.self_ns),
        }));
        ancestors.push(frames.len() - 1);
    }
    frames
}
