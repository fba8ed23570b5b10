//! Moves waiting trees to a temporary file and back.
//!
//! One transaction that stays open, or whose stop was forgotten, may still adopt everything that
//! follows on its thread. Keeping those trees on disk leaves every view exact in bounded memory.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Context;
use arm_log::nest::Forest;
use serde::{Deserialize, Serialize};

use super::nodes::{Facts, Kind, List, NodeId, Nodes};

/// Where some trees lie in the file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    offset: u64,
    stored_bytes: usize,
    bytes: usize,
}

/// One node in the file, after its parent and its earlier siblings' trees.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    depth: usize,
    facts: Facts,
    text: &'a [u8],
}

pub(super) struct Spill {
    file: File,
    end: u64,
    segments: usize,
    compressor: zstd::bulk::Compressor<'static>,
    decompressor: zstd::bulk::Decompressor<'static>,
}

fn trouble() -> String {
    format!(
        "cannot keep waiting transactions in a temporary file in {} (set TMPDIR to another folder)",
        std::env::temp_dir().display()
    )
}

impl Spill {
    pub(super) fn new() -> anyhow::Result<Self> {
        Ok(Self {
            file: tempfile::tempfile().with_context(trouble)?,
            end: 0,
            segments: 0,
            compressor: zstd::bulk::Compressor::new(1)?,
            decompressor: zstd::bulk::Decompressor::new()?,
        })
    }

    /// Replaces the trees of `list` by one node. `seal` sees each node that may be named as a parent before it goes.
    pub(super) fn store(
        &mut self,
        list: &mut List,
        nodes: &mut Nodes,
        mut seal: impl FnMut(NodeId, &mut Nodes),
    ) -> anyhow::Result<()> {
        let mut next = std::mem::take(list).first();
        // Segments stay side by side. Nested, they would all be in memory at once when read.
        while let Some(id) = next.filter(|&id| matches!(nodes[id].facts.kind, Kind::Spilled(_))) {
            next = nodes[id].next.take();
            nodes.join(list, nodes.only(id));
        }
        // The stand-in keeps these, so that a live view can tell since when and where it waits.
        let first = next.map(|id| nodes[id].facts).unwrap_or_default();
        let mut bytes = Vec::new();
        let mut pending: Vec<(NodeId, usize)> = next.map(|id| (id, 0)).into_iter().collect();
        while let Some((id, depth)) = pending.pop() {
            if nodes[id].facts.is_named {
                seal(id, nodes);
            }
            let stored = Stored { depth, facts: nodes[id].facts, text: &nodes[id].text };
            bytes = postcard::to_extend(&stored, bytes)?;
            let (children, sibling) = nodes.remove(id);
            pending.extend(sibling.map(|id| (id, depth)));
            pending.extend(children.first().map(|id| (id, depth + 1)));
        }
        if !bytes.is_empty() {
            let kind = Kind::Spilled(self.write(&bytes).with_context(trouble)?);
            let stand_in = nodes.add(Facts { kind, is_named: false, ..first }, &[]);
            nodes.join(list, nodes.only(stand_in));
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> std::io::Result<Segment> {
        let stored = self.compressor.compress(bytes)?;
        self.file.write_all_at(&stored, self.end)?;
        let segment = Segment { offset: self.end, stored_bytes: stored.len(), bytes: bytes.len() };
        self.end += stored.len() as u64;
        self.segments += 1;
        Ok(segment)
    }

    /// Brings back the trees of `segment`, once.
    pub(super) fn load(&mut self, segment: Segment, nodes: &mut Nodes) -> anyhow::Result<List> {
        let mut stored = vec![0; segment.stored_bytes];
        self.file.read_exact_at(&mut stored, segment.offset).with_context(trouble)?;
        let bytes = self.decompressor.decompress(&stored, segment.bytes)?;
        self.segments -= 1;
        if self.segments == 0 {
            self.end = 0;
        }
        let (mut list, mut ancestors, mut rest) = (List::default(), Vec::new(), bytes.as_slice());
        while !rest.is_empty() {
            let (stored, after): (Stored<'_>, _) = postcard::take_from_bytes(rest)?;
            rest = after;
            let id = nodes.add(stored.facts, stored.text);
            ancestors.truncate(stored.depth);
            match ancestors.last() {
                Some(&parent) => nodes.adopt(parent, nodes.only(id)),
                None => nodes.join(&mut list, nodes.only(id)),
            }
            ancestors.push(id);
        }
        Ok(list)
    }
}
