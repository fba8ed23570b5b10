//! The figures of each path.

use std::cmp::Reverse;

use arm_read::catalog::{Catalog, PathId};
use arm_read::stream::{Item, Measure, View};

use super::groups::{GroupId, Groups};
use super::positions::Positions;

/// The sums over the stopped transactions of one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathFigures {
    /// How many there were.
    pub count: u64,
    /// Their durations.
    pub total_ns: u64,
    /// Their self times.
    pub self_ns: u64,
    /// The time that they were queued before they started, where that was recorded.
    pub wait_ns: Option<i128>,
}

impl PathFigures {
    fn plus(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            total_ns: self.total_ns.saturating_add(other.total_ns),
            self_ns: self.self_ns.saturating_add(other.self_ns),
            wait_ns: self.wait_ns.into_iter().chain(other.wait_ns).reduce(|a, b| a + b),
        }
    }
}

/// The figure by which paths are ordered.
pub type Weight = fn(&PathFigures) -> i128;

/// One path in one group, or a fold of siblings.
#[derive(Clone, Debug)]
pub struct Row {
    /// The values of the `--by` keys.
    pub group: GroupId,
    /// The path. For a fold, one of them.
    pub path: PathId,
    /// How many siblings it is the sum of. 0 if it is no fold.
    pub folded: u32,
    /// `None` for an ancestor whose transactions are all in other groups, or filtered out.
    pub figures: Option<PathFigures>,
    /// The total time of its parent, in the same group.
    pub parent_total_ns: Option<u64>,
    /// For itself and each ancestor but the root, outermost first: whether a sibling follows.
    pub siblings_follow: Vec<bool>,
}

/// Collects the figures of each path and group.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The groups that the rows name.
    pub groups: Groups,
    figures: Vec<((GroupId, PathId), PathFigures)>,
    positions: Positions,
}

/// A path with figures, or an ancestor of one.
#[derive(Clone, Copy)]
struct Node<'a> {
    group: GroupId,
    path: PathId,
    figures: Option<&'a PathFigures>,
    /// The largest figure of itself and of any path below, so heavy paths come with their ancestors.
    weight: i128,
    is_kept: bool,
}

impl Node<'_> {
    fn total_ns(&self) -> Option<u64> {
        self.figures.map(|it| it.total_ns)
    }
}

impl Tree {
    /// An empty tree.
    pub fn new(groups: Groups) -> Self {
        Self { groups, figures: Vec::new(), positions: Positions::default() }
    }

    /// Each path that has figures, in no order.
    pub fn paths(&self) -> impl Iterator<Item = (PathId, &PathFigures)> {
        self.figures.iter().map(|((_, path), figures)| (*path, figures))
    }

    /// The rows of the `limit` paths with the most time, and the number of other paths. Those are
    /// folded under their parents, unless their whole group is left out.
    ///
    /// Each parent is before its children. Groups and siblings with more time come first.
    pub fn rows(&self, catalog: &Catalog, limit: usize) -> (Vec<Row>, usize) {
        self.rows_by(|it| it.total_ns.into(), catalog, limit)
    }

    /// The same, with `weight` in place of the time.
    pub fn rows_by(&self, weight: Weight, catalog: &Catalog, limit: usize) -> (Vec<Row>, usize) {
        let mut nodes = self.nodes(weight, catalog);
        nodes.sort_unstable_by_key(|node| (Reverse(node.weight), node.path, node.group));
        nodes.iter_mut().take(limit).for_each(|node| node.is_kept = true);
        let family = |node: &Node<'_>| (node.group, catalog.path(node.path).parent);
        nodes.sort_unstable_by_key(|node| {
            let class = catalog.class(catalog.path(node.path).class);
            (family(node), !node.is_kept, Reverse(node.figures.map(weight)), class)
        });
        let children = |group, parent| {
            let later = &nodes[nodes.partition_point(|node| family(node) < (group, parent))..];
            &later[..later.partition_point(|node| family(node) == (group, parent))]
        };
        let mut groups: Vec<_> =
            nodes.chunk_by(|a, b| a.group == b.group).map(|it| it[0]).collect();
        groups.retain(|first| first.is_kept);
        groups.sort_by_key(|first| {
            (Reverse(first.figures.map(weight)), self.groups.values(first.group))
        });

        let mut rows = Vec::with_capacity(nodes.len().min(limit));
        for Node { group, .. } in groups {
            // For each generation: the siblings that are still to come, and their parent's time.
            let mut pending = vec![(children(group, None), None)];
            while let Some((siblings, parent_total_ns)) = pending.pop() {
                let Some(node) = siblings.first() else { continue };
                let (members, later) =
                    siblings.split_at(if node.is_kept { 1 } else { siblings.len() });
                pending.push((later, parent_total_ns));
                let figures = members.iter().filter_map(|it| it.figures.copied());
                rows.push(Row {
                    group,
                    path: node.path,
                    folded: if node.is_kept { 0 } else { members.len() as u32 },
                    figures: figures.reduce(PathFigures::plus),
                    parent_total_ns,
                    siblings_follow: pending[1..].iter().map(|it| !it.0.is_empty()).collect(),
                });
                if node.is_kept {
                    pending.push((children(group, Some(node.path)), node.total_ns()));
                }
            }
        }
        (rows, nodes.len().saturating_sub(limit))
    }

    fn nodes(&self, weight: Weight, catalog: &Catalog) -> Vec<Node<'_>> {
        let (mut nodes, mut positions) = (Vec::new(), Positions::default());
        for &((group, own), ref figures) in &self.figures {
            for path in catalog.outwards(own) {
                let new = || Node { group, path, figures: None, weight: 0, is_kept: false };
                let node = positions.row(&mut nodes, group, path.0, new);
                node.weight = node.weight.max(weight(figures));
                node.figures = node.figures.or((path == own).then_some(figures));
            }
        }
        nodes
    }
}

impl View for Tree {
    fn wants_labels(&self) -> bool {
        self.groups.wants_labels()
    }

    #[inline(always)]
    fn item(&mut self, item: &Item<'_>, catalog: &Catalog) -> anyhow::Result<()> {
        let (count, total_ns, self_ns) = match item.measure {
            Measure::Finished(finished) => (1, finished.duration_ns, finished.self_ns),
            Measure::Thinned { tally, .. } => (tally.count, tally.total_ns, tally.self_ns),
            Measure::Unfinished { .. } => return Ok(()),
        };
        let group = self.groups.of(item, catalog);
        let new = || ((group, item.path), PathFigures::default());
        let (_, figures) = self.positions.row(&mut self.figures, group, item.path.0, new);
        figures.count = figures.count.saturating_add(count);
        figures.total_ns = figures.total_ns.saturating_add(total_ns);
        figures.self_ns = figures.self_ns.saturating_add(self_ns);
        if let Some(wait_ns) = catalog.wait_key().and_then(|key| item.quantity(key)) {
            *figures.wait_ns.get_or_insert(0) += i128::from(wait_ns);
        }
        Ok(())
    }
}
