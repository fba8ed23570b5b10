//! Gives finished trees to the view, parents first, with paths and inherited labels.

use std::sync::Arc;

use arm_log::totals::TotalsText;
use arm_log::{Attrs, Text, Value};

use super::anchors::Lineage;
use super::nodes::{Kind, List, Node, NodeId};
use super::trees::Trees;
use crate::catalog::{Catalog, ClassId, KeyId, decode};
use crate::stream::{Finished, Item, Label, Labels, Measure, View};

/// One node's attributes, each key once. The buffers are reused from node to node.
#[derive(Debug, Default)]
pub(super) struct OwnAttrs {
    quantities: Vec<(KeyId, i64)>,
    labels: Vec<Label>,
    /// For each key, the last node that had it.
    last_node: Vec<u64>,
    nodes: u64,
}

impl OwnAttrs {
    /// `outer`, overridden by the labels among `attrs`.
    pub(super) fn labels(
        &mut self,
        attrs: Attrs<'_>,
        outer: &Labels,
        catalog: &mut Catalog,
    ) -> Labels {
        self.read(attrs, true, catalog);
        outer.with(&mut self.labels)
    }

    /// Gives how many were left out for the limit on keys.
    #[inline]
    fn read(&mut self, attrs: Attrs<'_>, wants_labels: bool, catalog: &mut Catalog) -> u64 {
        self.quantities.clear();
        self.nodes += 1;
        let mut dropped = 0;
        for (key, value) in attrs {
            match catalog.intern_key(key, matches!(value, Value::Label(_))) {
                Some(key) => self.set(key, value, wants_labels),
                None => dropped += 1,
            }
        }
        dropped
    }

    #[inline]
    fn set(&mut self, key: KeyId, value: Value<'_>, wants_labels: bool) {
        let index = key.0 as usize;
        if index >= self.last_node.len() {
            self.last_node.resize(index + 1, 0);
        }
        if std::mem::replace(&mut self.last_node[index], self.nodes) == self.nodes {
            self.quantities.retain(|quantity| quantity.0 != key);
            self.labels.retain(|label| label.0 != key);
        }
        match value {
            Value::Quantity(quantity) => self.quantities.push((key, quantity)),
            Value::Label(label) if wants_labels => self.labels.push((key, shared_text(label))),
            Value::Label(_) => {}
        }
    }
}

fn shared_text(label: Text<'_>) -> Arc<str> {
    match str::from_utf8(label.escaped()) {
        Ok(plain) if !plain.contains('\\') => plain.into(),
        _ => decode(label).into(),
    }
}

/// A node among whose descendants a walk is.
pub(super) struct Ancestor {
    /// What its children descend from.
    lineage: Option<Lineage>,
    next_sibling: Option<NodeId>,
}

impl Trees {
    /// Gives out and frees `trees`, the children of `parent`.
    #[inline]
    pub(super) fn emit(
        &mut self,
        trees: List,
        parent: Option<Lineage>,
        view: &mut impl View,
    ) -> anyhow::Result<()> {
        let mut ancestors = std::mem::take(&mut self.ancestors);
        let mut next = trees.first();
        loop {
            let Some(id) = next else {
                let Some(left) = ancestors.pop() else { break };
                next = left.next_sibling;
                continue;
            };
            let outer = ancestors.last().map_or(&parent, |it| &it.lineage).as_ref();
            let mut lineage = None;
            match self.nodes[id].facts.kind {
                Kind::Spilled(segment) => {
                    if let Some(spill) = &mut self.spill {
                        self.nodes[id].children = spill.load(segment, &mut self.nodes)?;
                    }
                    lineage = outer.cloned();
                }
                _ => self.emit_node(id, outer, &mut lineage, view)?,
            };
            let (children, next_sibling) = self.nodes.remove(id);
            next = children.first().or(next_sibling);
            if children.first().is_some() {
                match ancestors.last_mut().filter(|_| next_sibling.is_none()) {
                    // So that a long chain takes no room.
                    Some(finished) => finished.lineage = lineage,
                    None => ancestors.push(Ancestor { lineage, next_sibling }),
                }
            }
        }
        self.ancestors = ancestors;
        Ok(())
    }

    /// Fills `own_lineage` if anything may descend from the node.
    #[inline(always)]
    fn emit_node(
        &mut self,
        id: NodeId,
        parent: Option<&Lineage>,
        own_lineage: &mut Option<Lineage>,
        view: &mut impl View,
    ) -> anyhow::Result<()> {
        if self.nodes[id].facts.anchored {
            self.anchors.seal(id, &mut self.nodes, &mut self.health);
        }
        let Node { facts, text, children, .. } = &self.nodes[id];
        let mut attrs = Attrs::from_text(text);
        let mut above = parent.map(|parent| parent.path);
        let mut depth = parent.map_or(0, |parent| parent.depth + 1);
        let totals;
        let measure = match facts.kind {
            Kind::Finished { status, self_ns, .. } => {
                Measure::Finished(Finished { duration_ns: facts.length_ns, self_ns, status })
            }
            Kind::Totals { interval_ns } => {
                totals = TotalsText::from_text(text).decode();
                let Some(totals) = &totals else { anyhow::bail!("a totals record was damaged") };
                for &class in &totals.path[..totals.path.len() - 1] {
                    above = Some(self.catalog.intern_path(above, depth, ClassId(class)));
                    depth += 1;
                }
                attrs = totals.attrs;
                Measure::Thinned { tally: &totals.tally, span_ns: facts.length_ns, interval_ns }
            }
            Kind::Unfinished | Kind::Spilled(_) => Measure::Unfinished { open_ns: facts.length_ns },
        };
        let mut quantities = &[][..];
        if !attrs.text().is_empty() {
            self.health.dropped_attributes +=
                self.own.read(attrs, view.wants_labels(), &mut self.catalog);
            quantities = &self.own.quantities;
        }
        let inherited = parent.map_or(&self.root_labels, |parent| &parent.labels);
        let overridden =
            (!self.own.labels.is_empty()).then(|| inherited.with(&mut self.own.labels));
        let item = Item {
            id: facts.id(),
            origin: facts.origin,
            class: facts.class,
            class_in_run: facts.class_in_run,
            path: self.catalog.intern_path(above, depth, facts.class),
            depth,
            parent: parent.map(|parent| parent.id),
            root: parent.map_or(facts.id(), |parent| parent.root),
            start_unix_ns: facts.start_unix_ns,
            measure,
            labels: overridden.as_ref().unwrap_or(inherited),
            quantities,
        };
        view.item(&item, &self.catalog)?;
        if facts.anchored || children.first().is_some() {
            let Item { id, root, path, labels, .. } = item;
            let lineage =
                own_lineage.insert(Lineage { id, root, path, depth, labels: labels.clone() });
            if facts.anchored {
                self.anchors.placed(lineage);
            }
        }
        Ok(())
    }
}
