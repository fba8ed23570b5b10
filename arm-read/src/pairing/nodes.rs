//! Transactions that are open or wait for their parent, linked into trees.

use std::num::NonZeroU32;

use arm_log::nest::Forest;
use arm_log::{RunId, Status};
use serde::{Deserialize, Serialize};

use super::spill::Segment;
use crate::catalog::ClassId;
use crate::stream::{Origin, TransactionId};

/// A slot keeps an attribute buffer up to this size for its next use.
const REUSED_BYTES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NodeId(NonZeroU32);

impl NodeId {
    #[inline]
    fn slot(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Siblings, in the order in which they finished: the first, the last, and a flag in the top bit.
// One word, because copies of three fields would stall the processor at every step.
#[derive(Debug, Default)]
pub(super) struct List(u64);

impl List {
    const FIRST: u64 = u32::MAX as u64;
    const EXPECTS_CHILDREN: u64 = 1 << 63;

    #[inline]
    pub(super) fn first(&self) -> Option<NodeId> {
        NonZeroU32::new(self.0 as u32).map(NodeId)
    }

    #[inline]
    fn last(&self) -> Option<NodeId> {
        NonZeroU32::new(((self.0 & !Self::EXPECTS_CHILDREN) >> 32) as u32).map(NodeId)
    }

    /// Whether a child may yet come for something in these trees.
    #[inline]
    pub(super) fn expects_children(&self) -> bool {
        self.0 & Self::EXPECTS_CHILDREN != 0
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) enum Kind {
    #[default]
    Unfinished,
    Finished {
        #[serde(with = "StatusCode")]
        status: Status,
        self_ns: u64,
        /// The log gave the self time, so children do not change it.
        self_is_given: bool,
        has_moved: bool,
        joined_shift_ns: Option<i64>,
    },
    /// The node's text is a totals record, with the catalog's class ids.
    Totals { interval_ns: i64 },
    /// Stands for trees that were moved to a temporary file.
    Spilled(Segment),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status")]
enum StatusCode {
    Good,
    Aborted,
    Failed,
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Facts {
    pub(super) run: u64,
    pub(super) number: u64,
    pub(super) origin: Origin,
    pub(super) class: ClassId,
    pub(super) class_in_run: u32,
    pub(super) start_ns: u64,
    pub(super) start_unix_ns: i64,
    /// To the stop or, where there is none, to the last record that it was open for.
    pub(super) length_ns: u64,
    pub(super) kind: Kind,
    /// Whether others name it as their parent, or may.
    pub(super) is_named: bool,
}

impl Facts {
    pub(super) fn id(&self) -> TransactionId {
        TransactionId { run: RunId(self.run), number: self.number }
    }
}

#[derive(Debug, Default)]
pub(super) struct Node {
    pub(super) facts: Facts,
    /// The attributes of all its records.
    pub(super) text: Vec<u8>,
    pub(super) children: List,
    pub(super) next: Option<NodeId>,
}

#[derive(Debug, Default)]
pub(super) struct Nodes {
    slots: Vec<Node>,
    free: Vec<NodeId>,
    text_bytes: usize,
    /// Trees whose roots are known to be roots.
    pub(super) roots: List,
}

impl Nodes {
    /// About how much memory the nodes in use take.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        (self.slots.len() - self.free.len()) * size_of::<Node>() + self.text_bytes
    }

    #[inline(always)]
    pub(super) fn add(&mut self, facts: Facts, text: &[u8]) -> NodeId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Node::default());
            NodeId(NonZeroU32::MIN.saturating_add(self.slots.len() as u32 - 1))
        });
        self[id].facts = facts;
        self.append_text(id, text);
        id
    }

    #[inline(always)]
    pub(super) fn append_text(&mut self, id: NodeId, text: &[u8]) {
        if !text.is_empty() {
            self.text_bytes += text.len();
            self[id].text.extend_from_slice(text);
        }
    }

    pub(super) fn replace_text(&mut self, id: NodeId, text: Vec<u8>) {
        self.text_bytes = self.text_bytes - self[id].text.len() + text.len();
        self[id].text = text;
    }

    /// Frees one node, and gives its children and its next sibling.
    #[inline(always)]
    pub(super) fn remove(&mut self, id: NodeId) -> (List, Option<NodeId>) {
        self.free.push(id);
        let node = &mut self.slots[id.slot()];
        self.text_bytes -= node.text.len();
        node.text.clear();
        if node.text.capacity() > REUSED_BYTES {
            node.text = Vec::new();
        }
        (std::mem::take(&mut node.children), node.next.take())
    }

    /// The list of just `id`, which has no next sibling.
    #[inline(always)]
    pub(super) fn only(&self, id: NodeId) -> List {
        let node = &self[id];
        let (id, expects) =
            (u64::from(id.0.get()), node.facts.is_named || node.children.expects_children());
        List(id | id << 32 | if expects { List::EXPECTS_CHILDREN } else { 0 })
    }

    /// Adds `later` to the children of `parent`.
    #[inline]
    pub(super) fn adopt(&mut self, parent: NodeId, later: List) {
        let mut children = std::mem::take(&mut self[parent].children);
        self.join(&mut children, later);
        self[parent].children = children;
    }
}

impl Forest for Nodes {
    type Trees = List;

    #[inline(always)]
    fn join(&mut self, earlier: &mut List, later: List) {
        match (earlier.last(), later.first()) {
            (Some(last), first @ Some(_)) => {
                self[last].next = first;
                earlier.0 =
                    earlier.0 & (List::FIRST | List::EXPECTS_CHILDREN) | later.0 & !List::FIRST;
            }
            _ => earlier.0 |= later.0,
        }
    }

    #[inline(always)]
    fn roots(&mut self, trees: List) {
        let mut roots = std::mem::take(&mut self.roots);
        self.join(&mut roots, trees);
        self.roots = roots;
    }
}

impl std::ops::Index<NodeId> for Nodes {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.slots[id.slot()]
    }
}

impl std::ops::IndexMut<NodeId> for Nodes {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.slots[id.slot()]
    }
}
