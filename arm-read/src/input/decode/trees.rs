//! Pairs the trees that lie whole in one chunk, on the thread that decodes it.
//!
//! Most requests are a few lines in a row, in which each transaction stops before its parent and
//! after its elder sibling. Their nesting and self times follow from those lines alone. Any other
//! line ends the attempt, and its tree is left to the general rules.

use std::ops::Range;

use arm_log::{Fields, Parent, Status};

use super::attributes::{Attributes, KeySet, LabelSetId};
use super::quick::{QuickLine, RootTotals};

/// A group takes in further trees until it has this many lines. It is taken or refused as a whole.
const GROUP_LINES: u32 = 32;

/// A transaction that stays open for longer holds up the pairing of all that follows it.
const TREE_LINES: u32 = 256;

/// Well below the depth at which paths are folded.
const DEPTH: usize = 64;

/// A transaction in a whole tree. Each comes before its children, and after its elder siblings'.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub(crate) number: u64,
    pub(crate) start_ns: u64,
    pub(crate) duration_ns: u64,
    pub(crate) self_ns: u64,
    pub(crate) thread: u32,
    pub(crate) class: u32,
    pub(crate) attributes: OwnedAttributes,
    pub(crate) depth: u8,
    pub(crate) status: Status,
    /// Its start names no parent.
    pub(crate) is_inferred: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OwnedAttributes {
    /// With those that it inherits.
    pub(crate) labels: LabelSetId,
    first_quantity: u32,
    quantities_end: u32,
}

impl OwnedAttributes {
    #[inline]
    pub(crate) fn quantities(self) -> Range<usize> {
        self.first_quantity as usize..self.quantities_end as usize
    }
}

/// Lines in a row from one pid that hold only whole trees, or only totals.
#[derive(Clone, Debug, Default)]
pub(crate) struct TreeGroup {
    pub(crate) pid: u32,
    /// Each is one line.
    pub(in crate::input) steps: Range<u32>,
    pub(in crate::input) members: Range<u32>,
    pub(in crate::input) totals: Range<u32>,
    pub(crate) keys: KeySet,
    pub(crate) earliest_ns: u64,
    pub(crate) latest_ns: u64,
    /// Whether the sink took it as a whole.
    pub(in crate::input) was_taken: bool,
}

#[derive(Clone, Copy, Debug)]
struct Open {
    member: usize,
    keys: KeySet,
    /// Where its own begin among the unowned quantities.
    first_quantity: usize,
    covered_ns: u64,
    /// Its start, or its latest child's stop.
    free_from_ns: u64,
    /// Whether a start inside it that names no parent is its next child.
    adopts: bool,
}

#[derive(Debug, Default)]
pub(super) struct TreeFinder {
    pub(super) groups: Vec<TreeGroup>,
    pub(super) members: Vec<Member>,
    pub(super) totals: Vec<(RootTotals, OwnedAttributes)>,
    /// The tree that is being read, from its root inwards.
    open: Vec<Open>,
    /// That tree's lines so far.
    tree: TreeGroup,
    /// No number in that tree or its group is higher.
    highest_number: u64,
    inherited: Vec<LabelSetId>,
}

impl TreeFinder {
    pub(super) fn clear(&mut self) {
        self.groups.clear();
        self.members.clear();
        self.totals.clear();
        self.open.clear();
    }

    /// Takes the line that is the chunk's `step`.
    #[inline(always)]
    pub(super) fn line(&mut self, line: &QuickLine, step: u32, attributes: &mut Attributes) {
        if self.pair(line, step, attributes).is_none() {
            self.give_up(attributes);
        }
    }

    /// Drops the tree that is being read.
    #[inline]
    pub(super) fn give_up(&mut self, attributes: &mut Attributes) {
        if let Some(root) = self.open.first() {
            self.members.truncate(root.member);
            self.open.clear();
        }
        attributes.unowned.clear();
    }

    #[inline(always)]
    fn pair(&mut self, line: &QuickLine, step: u32, attributes: &mut Attributes) -> Option<()> {
        let (record, own) = (&line.record, line.attributes);
        if self.open.is_empty() {
            self.begin_tree(record.pid, step);
        }
        let tree = &mut self.tree;
        (record.pid == tree.pid && step - tree.steps.start < TREE_LINES).then_some(())?;
        tree.keys |= own.keys;
        let number = match record.body {
            Fields::Start { number, class, parent, link: false, backdated, .. } => {
                let is_inferred = parent == Parent::Inferred;
                self.check_start(number, parent, record.thread, record.time_ns)?;
                let quantities = (own.keys & !attributes.label_keys()).count_ones() as usize;
                self.members.push(Member {
                    number,
                    start_ns: record.time_ns,
                    duration_ns: 0,
                    self_ns: 0,
                    thread: record.thread,
                    class,
                    attributes: OwnedAttributes { labels: own.labels, ..Default::default() },
                    depth: self.open.len() as u8,
                    status: Status::Unknown,
                    is_inferred,
                });
                self.open.push(Open {
                    member: self.members.len() - 1,
                    keys: own.keys,
                    first_quantity: attributes.unowned.len() - quantities,
                    covered_ns: 0,
                    free_from_ns: record.time_ns,
                    adopts: is_inferred && !backdated,
                });
                return Some(());
            }
            Fields::Update { number, link: false, .. } | Fields::Stop { number, .. } => number,
            _ => return None,
        };
        let open = self.open.last_mut()?;
        let member = &mut self.members[open.member];
        let is_next = member.number == number && member.thread == record.thread;
        (is_next && open.keys & own.keys == 0 && open.free_from_ns <= record.time_ns)
            .then_some(())?;
        open.keys |= own.keys;
        let labels = attributes.join(member.attributes.labels, own.labels);
        member.attributes.labels = labels;
        tree.latest_ns = tree.latest_ns.max(record.time_ns);
        let Fields::Stop { status, self_ns, .. } = record.body else { return Some(()) };

        let duration_ns = record.time_ns - member.start_ns;
        (member.status, member.duration_ns) = (status, duration_ns);
        member.self_ns = self_ns.map_or(duration_ns - open.covered_ns, |ns| ns.min(duration_ns));
        member.attributes = own_quantities(labels, open.first_quantity, attributes);
        tree.earliest_ns = member.start_ns;
        self.open.pop();
        match self.open.last_mut() {
            Some(parent) => {
                parent.covered_ns += duration_ns;
                parent.free_from_ns = record.time_ns;
            }
            None => {
                self.pass_labels_down(attributes);
                self.end_tree(step);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn check_start(&mut self, number: u64, parent: Parent, thread: u32, ns: u64) -> Option<()> {
        if number <= self.highest_number {
            let group = self.groups.last().filter(|group| group.goes_on_with(&self.tree));
            let earlier = &self.members[group.unwrap_or(&self.tree).members.start as usize..];
            earlier.iter().all(|member| member.number != number).then_some(())?;
        }
        self.highest_number = self.highest_number.max(number);
        let depth = self.open.len();
        let Some(open) = self.open.last_mut() else {
            return matches!(parent, Parent::Inferred | Parent::None).then_some(());
        };
        let outer = &self.members[open.member];
        let is_child = match parent {
            Parent::Inferred => open.adopts && outer.thread == thread,
            parent => parent == Parent::Local(outer.number),
        };
        // The general rules put named children after inferred ones.
        open.adopts &= parent == Parent::Inferred;
        (is_child && open.free_from_ns <= ns && depth < DEPTH).then_some(())
    }

    /// Takes the totals on the line that is the chunk's `step`.
    pub(super) fn totals(
        &mut self,
        (line, totals): (&QuickLine, RootTotals),
        step: u32,
        attributes: &mut Attributes,
    ) {
        if !self.open.is_empty() || totals.path.len() > DEPTH {
            return self.give_up(attributes);
        }
        self.begin_tree(line.record.pid, step);
        let tree = &mut self.tree;
        (tree.keys, tree.earliest_ns) = (line.attributes.keys, totals.first_start_ns);
        tree.latest_ns = totals.time_ns;
        if totals.first_start_ns > totals.last_stop_ns || totals.last_stop_ns > totals.time_ns {
            return self.give_up(attributes);
        }
        self.totals.push((totals, own_quantities(line.attributes.labels, 0, attributes)));
        self.end_tree(step);
    }

    #[inline(always)]
    fn begin_tree(&mut self, pid: u32, step: u32) {
        let (members, totals) = (self.members.len() as u32, self.totals.len() as u32);
        let (steps, members, totals) = (step..step, members..members, totals..totals);
        self.tree = TreeGroup { pid, steps, members, totals, ..TreeGroup::default() };
        if !self.groups.last().is_some_and(|group| group.goes_on_with(&self.tree)) {
            self.highest_number = 0;
        }
    }

    #[inline(always)]
    fn pass_labels_down(&mut self, attributes: &mut Attributes) {
        let members = &mut self.members[self.tree.members.start as usize..];
        if members.len() == 1 || self.tree.keys & attributes.label_keys() == 0 {
            return;
        }
        for member in members {
            self.inherited.truncate(member.depth.into());
            let outer = self.inherited.last().map_or(0, |&outer| outer);
            member.attributes.labels = attributes.join(outer, member.attributes.labels);
            self.inherited.push(member.attributes.labels);
        }
    }

    #[inline(always)]
    fn end_tree(&mut self, step: u32) {
        let tree = &mut self.tree;
        (tree.members.end, tree.totals.end) = (self.members.len() as u32, self.totals.len() as u32);
        tree.steps.end = step + 1;
        let is_alike = |group: &TreeGroup| group.totals.is_empty() == tree.totals.is_empty();
        match self.groups.last_mut().filter(|group| group.goes_on_with(tree) && is_alike(group)) {
            Some(group) => {
                (group.steps.end, group.members.end) = (tree.steps.end, tree.members.end);
                (group.totals.end, group.keys) = (tree.totals.end, group.keys | tree.keys);
                group.earliest_ns = group.earliest_ns.min(tree.earliest_ns);
                group.latest_ns = group.latest_ns.max(tree.latest_ns);
            }
            None => self.groups.push(tree.clone()),
        }
    }
}

impl TreeGroup {
    #[inline(always)]
    fn goes_on_with(&self, tree: &Self) -> bool {
        (self.steps.end, self.pid) == (tree.steps.start, tree.pid)
            && self.steps.end - self.steps.start < GROUP_LINES
    }
}

/// Moves the unowned quantities from `first` on to their place among the chunk's.
#[inline(always)]
fn own_quantities(
    labels: LabelSetId,
    first: usize,
    attributes: &mut Attributes,
) -> OwnedAttributes {
    let Attributes { quantities, unowned, .. } = attributes;
    let first_quantity = quantities.len() as u32;
    for &quantity in &unowned[first..] {
        quantities.push(quantity);
    }
    unowned.truncate(first);
    OwnedAttributes { labels, first_quantity, quantities_end: quantities.len() as u32 }
}
