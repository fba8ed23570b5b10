//! Trees that were paired as they were decoded. They go straight to the view, unless something in
//! the rest of the log bears on them.

use arm_log::{Attrs, RunId};

use super::run::Run;
use super::trees::Trees;
use crate::catalog::{Catalog, PathId};
use crate::input::WholeTrees;
use crate::input::decode::{LabelSet, LabelSetId, OwnedAttributes};
use crate::intervals::DEFAULT_NS;
use crate::stream::{Finished, Item, Labels, Measure, TransactionId, View};

impl WholeTrees<'_> {
    /// Whether the catalog has all their keys. A key's first use is left to the general rules.
    #[inline]
    fn find_keys(&mut self, catalog: &Catalog) -> bool {
        while let missing @ 1.. = self.group.keys & !self.ids.found_keys {
            let id = missing.trailing_zeros() as usize;
            let key = self.attributes.keys[id];
            let Some(found) = catalog.key_of_kind(key.name.of(self.text), key.is_label) else {
                return false;
            };
            (self.ids.keys[id], self.ids.found_keys) = (found, self.ids.found_keys | 1 << id);
        }
        true
    }
}

impl Trees {
    /// Gives the view what the lines of `trees` would, one by one. If there is any doubt of that,
    /// it does nothing and says false.
    pub(super) fn take_whole(
        &mut self,
        run: &mut Run,
        trees: &mut WholeTrees<'_>,
        view: &mut dyn View,
    ) -> anyhow::Result<bool> {
        if !trees.find_keys(&self.catalog)
            || (self.joins.is_on() && self.may_be_joined(run, trees))
            || !self.are_independent(run, trees)
        {
            return Ok(false);
        }
        let (earliest_ns, latest_ns) = (trees.group.earliest_ns, trees.group.latest_ns);
        run.latest_ns = run.latest_ns.max(latest_ns);
        self.health.widen_span(run.unix_ns(earliest_ns));
        self.health.widen_span(run.unix_ns(latest_ns));
        self.emit_members(run, trees, view)?;
        self.emit_totals(run, trees, view)?;
        Ok(true)
    }

    #[inline(never)]
    fn may_be_joined(&self, run: &mut Run, trees: &WholeTrees<'_>) -> bool {
        let mut classes = trees.members.iter().filter_map(|it| run.classes.class(it.class));
        classes.any(|(class, _)| self.joins.side(class).is_some())
    }

    #[inline(always)]
    fn are_independent(&self, run: &mut Run, trees: &WholeTrees<'_>) -> bool {
        let is_awaited = |run: RunId, number| self.parents.awaits(TransactionId { run, number });
        for member in trees.members {
            let Some((_, is_root)) = run.classes.class(member.class) else { return false };
            let has_other_parent = match (member.is_inferred, member.depth) {
                (false, _) => false,
                (true, 0) => run.nest.is_busy(member.thread),
                (true, _) => is_root,
            };
            if has_other_parent
                || !run.is_unused(member.number)
                || is_awaited(run.id, member.number)
            {
                return false;
            }
        }
        let mut classes = trees.totals.iter().flat_map(|(totals, _)| &totals.path);
        classes.all(|&class| run.classes.class(class).is_some())
    }

    #[inline(always)]
    fn emit_members(
        &mut self,
        run: &mut Run,
        trees: &mut WholeTrees<'_>,
        view: &mut dyn View,
    ) -> anyhow::Result<()> {
        let (run_id, wants_labels) = (run.id, view.wants_labels());
        let id = |number| TransactionId { run: run_id, number };
        for member in trees.members {
            let Some((class, _)) = run.classes.class(member.class) else { continue };
            let depth = usize::from(member.depth);
            self.lineage.truncate(depth);
            let parent = self.lineage.last().copied();
            let path = self.catalog.intern_path(parent.map(|it| it.1), depth, class);
            self.lineage.push((member.number, path));
            let (duration_ns, self_ns, status) =
                (member.duration_ns, member.self_ns, member.status);
            let labels = self.read_whole(member.attributes, trees, wants_labels);
            let item = Item {
                id: id(member.number),
                origin: run.origin(Some(member.thread)),
                class,
                class_in_run: member.class,
                path,
                depth,
                parent: parent.map(|it| id(it.0)),
                root: id(self.lineage[0].0),
                start_unix_ns: run.unix_ns(member.start_ns),
                measure: Measure::Finished(Finished {
                    duration_ns,
                    self_ns,
                    status,
                    has_moved: false,
                    joined_shift_ns: None,
                }),
                labels: labels.unwrap_or(&self.root_labels),
                quantities: &self.own.quantities,
            };
            view.item(&item, &self.catalog)?;
            run.ended.insert(member.number);
            run.note_time(member.thread, member.start_ns + duration_ns);
        }
        Ok(())
    }

    fn emit_totals(
        &mut self,
        run: &mut Run,
        trees: &mut WholeTrees<'_>,
        view: &mut dyn View,
    ) -> anyhow::Result<()> {
        for (totals, attributes) in trees.totals {
            let (tally, first_ns, last_ns) =
                (&totals.tally, totals.first_start_ns, totals.last_stop_ns);
            if !run.admit_totals([totals.time_ns, first_ns, last_ns], tally, &mut self.health) {
                continue;
            }
            let mut place: Option<(PathId, _, usize)> = None;
            for (depth, class) in
                totals.path.iter().flat_map(|&id| run.classes.class(id)).enumerate()
            {
                let path = self.catalog.intern_path(place.map(|it| it.0), depth, class.0);
                place = Some((path, class.0, depth));
            }
            let Some((path, class, depth)) = place else { continue };
            let labels = self.read_whole(*attributes, trees, view.wants_labels());
            let id = TransactionId { run: run.id, number: 0 };
            let interval_ns = run.interval_ns.unwrap_or(DEFAULT_NS);
            let item = Item {
                id,
                origin: run.origin(None),
                class,
                class_in_run: 0,
                path,
                depth,
                parent: None,
                root: id,
                start_unix_ns: run.unix_ns(first_ns),
                measure: Measure::Thinned { tally, span_ns: last_ns - first_ns, interval_ns },
                labels: labels.unwrap_or(&self.root_labels),
                quantities: &self.own.quantities,
            };
            view.item(&item, &self.catalog)?;
        }
        Ok(())
    }

    /// Puts the quantities in their buffer, and gives the labels if there are any.
    #[inline(always)]
    fn read_whole<'a>(
        &mut self,
        attributes: OwnedAttributes,
        trees: &'a mut WholeTrees<'_>,
        wants_labels: bool,
    ) -> Option<&'a Labels> {
        let quantities = trees.attributes.quantities[attributes.quantities()].iter();
        self.own.quantities.clear();
        self.own.quantities.extend(quantities.map(|&(key, value)| (trees.ids.key(key), value)));
        let set = attributes.labels as usize;
        (wants_labels && set != 0).then_some(())?;
        if !matches!(trees.ids.labels.get(set), Some(Some(_))) {
            self.find_labels(attributes.labels, trees);
        }
        trees.ids.labels[set].as_ref()
    }

    /// It goes no deeper than a tree's lines and a chunk's keys can join sets.
    fn find_labels(&mut self, set: LabelSetId, trees: &mut WholeTrees<'_>) -> Labels {
        trees.ids.labels.resize(trees.attributes.label_sets.len(), None);
        if let Some(known) = &trees.ids.labels[set as usize] {
            return known.clone();
        }
        let labels = match trees.attributes.label_sets[set as usize] {
            LabelSet::Empty => Labels::default(),
            LabelSet::Written(text) => self
                .own
                .label_sets
                .written(Attrs::from_text(text.of(trees.text)), &mut self.catalog),
            LabelSet::Joined(outer, inner) => {
                let (outer, inner) =
                    (self.find_labels(outer, trees), self.find_labels(inner, trees));
                self.own.label_sets.joined(&outer, inner)
            }
        };
        trees.ids.labels[set as usize].insert(labels).clone()
    }
}
