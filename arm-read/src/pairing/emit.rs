//! Gives finished trees to the view, parents first, with paths and inherited labels.

use arm_log::attrs::{push_escaped_label, push_label, push_quantity};
use arm_log::totals::TotalsText;
use arm_log::trace::{self, Membership};
use arm_log::{Attrs, Value};

use super::labels::LabelSets;
use super::nodes::{Kind, List, Node, NodeId};
use super::parents::Lineage;
use super::trees::Trees;
use crate::catalog::{Catalog, ClassId, KeyId};
use crate::stream::{Finished, Item, Labels, Measure, View};

/// One transaction's attributes, each key once. The buffers are reused from one to the next.
#[derive(Debug, Default)]
pub(super) struct OwnAttrs {
    pub(super) quantities: Vec<(KeyId, i64)>,
    pub(super) label_sets: LabelSets,
    /// Its labels without its quantities, which few transactions differ in.
    label_text: Vec<u8>,
    /// Apart from the labels, since nothing can be grouped by it.
    trace: Option<Membership>,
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
        self.overriding(outer, catalog).unwrap_or_else(|| outer.clone())
    }

    /// Gives how many were left out for the limit on keys.
    #[inline]
    fn read(&mut self, attrs: Attrs<'_>, wants_labels: bool, catalog: &mut Catalog) -> u64 {
        self.quantities.clear();
        self.label_text.clear();
        self.trace = None;
        self.nodes += 1;
        let mut dropped = 0;
        for (name, value) in attrs {
            if let (trace::KEY, Value::Label(label)) = (name, value) {
                self.trace = Membership::parse(label.escaped());
                continue;
            }
            let Some(key) = catalog.intern_key(name, matches!(value, Value::Label(_))) else {
                dropped += 1;
                continue;
            };
            let index = key.0 as usize;
            if index >= self.last_node.len() {
                self.last_node.resize(index + 1, 0);
            }
            let is_repeated =
                std::mem::replace(&mut self.last_node[index], self.nodes) == self.nodes;
            if is_repeated {
                self.quantities.retain(|quantity| quantity.0 != key);
            }
            match value {
                Value::Quantity(quantity) => {
                    self.quantities.push((key, quantity));
                    if is_repeated && catalog.key(key).is_label && wants_labels {
                        push_quantity(name, 0, &mut self.label_text);
                    }
                }
                Value::Label(label) if wants_labels => {
                    push_escaped_label(name, label, &mut self.label_text);
                }
                Value::Label(_) => {}
            }
        }
        dropped
    }

    /// Makes `own` a label, unless `outer` is in that trace: the tree then knows the nearer parent.
    #[cold]
    fn enter_trace(&mut self, own: Membership, outer: &Labels, catalog: &mut Catalog) {
        let outer = catalog.intern_key(trace::KEY, true).and_then(|key| outer.get(key));
        let outer = outer.and_then(|label| Membership::parse(label.as_bytes()));
        if outer.is_none_or(|outer| outer.trace != own.trace) {
            push_label(trace::KEY, &own.text(), &mut self.label_text);
        }
    }

    /// `outer`, overridden by the labels that were just read, if there were any.
    #[inline]
    fn overriding(&mut self, outer: &Labels, catalog: &mut Catalog) -> Option<Labels> {
        (!self.label_text.is_empty()).then(|| {
            let own = self.label_sets.written(Attrs::from_text(&self.label_text), catalog);
            self.label_sets.joined(outer, own)
        })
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
        view: &mut dyn View,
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
        view: &mut dyn View,
    ) -> anyhow::Result<()> {
        if self.nodes[id].facts.is_named {
            self.parents.seal(id, &mut self.nodes, &mut self.health);
        }
        let Node { facts, text, children, .. } = &self.nodes[id];
        let mut attrs = Attrs::from_text(text);
        let mut above = parent.map(|parent| parent.path);
        let mut depth = parent.map_or(0, |parent| parent.depth + 1);
        let totals;
        let measure = match facts.kind {
            Kind::Finished { status, self_ns, has_moved, joined_shift_ns, .. } => {
                Measure::Finished(Finished {
                    duration_ns: facts.length_ns,
                    self_ns,
                    status,
                    has_moved,
                    joined_shift_ns,
                })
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
        let mut inherited = parent.map_or(&self.root_labels, |parent| &parent.labels);
        let shared_with_totals;
        // Totals do not inherit the labels that their run leaves out of them.
        if matches!(facts.kind, Kind::Totals { .. })
            && self.catalog.label_rules.has_kept_only(facts.origin.label_rules)
        {
            let labels = inherited.as_slice().iter().cloned();
            let is_shared = |key| !self.catalog.is_kept_only(&self.catalog.key(key).name);
            shared_with_totals = Labels::new(labels.filter(|label| is_shared(label.0)).collect());
            inherited = &shared_with_totals;
        }
        let (mut quantities, mut overridden) = (&[][..], None);
        if !attrs.text().is_empty() {
            self.health.dropped_attributes +=
                self.own.read(attrs, view.wants_labels(), &mut self.catalog);
            if let Some(trace) = self.own.trace.filter(|_| view.wants_traces()) {
                self.own.enter_trace(trace, inherited, &mut self.catalog);
            }
            overridden = self.own.overriding(inherited, &mut self.catalog);
            quantities = &self.own.quantities;
        }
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
        if facts.is_named || children.first().is_some() {
            let Item { id, root, path, labels, .. } = item;
            let lineage =
                own_lineage.insert(Lineage { id, root, path, depth, labels: labels.clone() });
            if facts.is_named {
                self.parents.placed(lineage);
            }
        }
        Ok(())
    }
}
