//! Makes an index's blocks from the chunks that have just been read.

use std::hash::BuildHasher;

use arm_log::state::WATCHER;
use arm_log::{Body, RunId};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Block;
use crate::input::decode::{Chunk, Content, KeySet, TreeGroup};
use crate::input::runs::Binding;
use crate::input::sink::RecordSink;

/// A `process` line is kept if its clocks have moved this far apart since the last that was kept.
const CLOCK_DRIFT_NS: u64 = 50_000;

/// Clocks of one host that differ by less are the same clock.
const SAME_CLOCK_NS: u64 = 500_000_000;

/// The trees of further clocks are kept.
const CLOCKS: usize = 64;

/// Each pid's `process` line is kept anew after this many others, well before a cursor forgets it.
const PIDS: usize = 10_000;

/// Past this many, runs and keys are taken for new again, which only keeps more.
const REMEMBERED: usize = 100_000;

#[derive(Default)]
pub(super) struct Builder {
    block_bytes: u64,
    block: Block,
    checksum: crc32fast::Hasher,
    rest: Vec<u8>,
    /// Those of the block's [`SkippedTrees::times`](crate::input::SkippedTrees).
    clocks: Vec<Binding>,
    runs: FxHashSet<RunId>,
    /// What the last `process` line that was kept said, and a hash of its further keys.
    pids: FxHashMap<u32, (Binding, u64)>,
    /// Hashes of the keys that the rest has. Each gives a report a column.
    keys: FxHashSet<u64>,
}

impl Builder {
    pub(super) fn new(block_bytes: u64) -> Self {
        Self { block_bytes, ..Self::default() }
    }

    pub(super) fn note_new_runs(&mut self, chunk: &Chunk, sink: &dyn RecordSink) {
        if self.runs.len() + self.keys.len() > REMEMBERED {
            (self.runs, self.keys) = Default::default();
        }
        for step in &chunk.steps {
            if let Content::Record(record) = &step.content
                && let arm_log::Fields::Process { run, .. } = record.body
                && self.runs.insert(run)
            {
                self.block.new_runs.push((run.0, sink.open_hash(run)));
            }
        }
    }

    /// Takes the chunk at `offset`, and gives the block that it completes. The blocks so far end at
    /// `index_end`. After a hole or a line without its end, it takes no more.
    pub(super) fn add(&mut self, chunk: &Chunk, offset: u64, index_end: u64) -> Option<Block> {
        let text = chunk.lines.text();
        if self.block.text.is_empty() {
            self.block.text = index_end..index_end;
        }
        let is_regular = chunk.lines.end_offset == offset + text.len() as u64
            && text.ends_with(b"\n")
            && !text.contains(&0);
        (is_regular && offset == self.block.text.end).then_some(())?;
        self.checksum.update(text);
        self.block.text.end = chunk.lines.end_offset;

        let keys = chunk.attributes.keys.iter();
        let keys: Vec<_> =
            keys.map(|key| FxBuildHasher.hash_one((key.name.of(text), key.is_label))).collect();
        let bit = |(id, key): (usize, &u64)| KeySet::from(self.keys.contains(key)) << id;
        let mut kept_keys: KeySet = keys.iter().enumerate().map(bit).sum();
        let mut step = 0;
        for group in chunk.groups().iter().filter(|group| group.was_taken) {
            let steps = group.steps.start as usize..group.steps.end as usize;
            (step..steps.start).for_each(|step| self.add_step(chunk, step));
            step = steps.end;
            if group.keys & !kept_keys == 0 && self.skip_group(chunk, group).is_some() {
                self.rest.extend(std::iter::repeat_n(b'\n', steps.len()));
            } else {
                kept_keys |= group.keys;
                self.rest.extend_from_slice(chunk.text_of(steps));
            }
        }
        (step..chunk.steps.len()).for_each(|step| self.add_step(chunk, step));
        let kept = keys.iter().enumerate().filter(|(id, _)| kept_keys >> id & 1 == 1);
        self.keys.extend(kept.map(|(_, key)| key));
        (self.block.text.end - index_end >= self.block_bytes).then(|| self.finish())?
    }

    fn add_step(&mut self, chunk: &Chunk, step: usize) {
        if let Content::Record(record) = chunk.steps[step].content
            && let record = chunk.record(record)
            && let (Some(binding), Body::Process { interval_ns, attrs, program, .. }) =
                (Binding::of(&record), record.body)
            // Its times are no part of those that are skipped.
            && program.escaped() != WATCHER
        {
            let rules = FxBuildHasher.hash_one((interval_ns, attrs.text()));
            let says_the_same = |(kept, kept_rules): &(Binding, u64)| {
                (kept.run, *kept_rules) == (binding.run, rules)
                    && kept.distance_ns(binding) < CLOCK_DRIFT_NS
            };
            // After a torn line, an empty one would give it an end.
            if self.rest.last().is_none_or(|&byte| byte == b'\n')
                && self.pids.get(&record.pid).is_some_and(says_the_same)
                && self.note_times(binding, [record.time_ns; 2]).is_some()
            {
                return self.rest.push(b'\n');
            }
            if self.pids.len() >= PIDS {
                self.pids.clear();
            }
            self.pids.insert(record.pid, (binding, rules));
        }
        self.rest.extend_from_slice(chunk.text_of(step..step + 1));
    }

    fn skip_group(&mut self, chunk: &Chunk, group: &TreeGroup) -> Option<()> {
        let binding = self.pids.get(&group.pid)?.0;
        self.note_times(binding, [group.earliest_ns, group.latest_ns])?;
        let [first_ns, last_ns] =
            [group.earliest_ns, group.latest_ns].map(|ns| binding.unix_ns(ns));
        let (first, last) = self.block.unix_ns.get_or_insert((first_ns, last_ns));
        (*first, *last) = (first_ns.min(last_ns).min(*first), first_ns.max(last_ns).max(*last));
        let thinned = &mut self.block.skipped.thinned_transactions;
        for (totals, _) in chunk.totals(group) {
            *thinned = thinned.saturating_add(totals.tally.count);
        }
        Some(())
    }

    fn note_times(&mut self, binding: Binding, times_ns: [u64; 2]) -> Option<()> {
        let [earliest, latest] = times_ns.map(|ns| (binding.run.0, ns));
        let is_same = |clock: &Binding| {
            clock.host == binding.host && clock.distance_ns(binding) < SAME_CLOCK_NS
        };
        let times = &mut self.block.skipped.times;
        match self.clocks.iter().position(is_same) {
            Some(clock) => {
                let [first, last] = &mut times[clock];
                *first = std::cmp::min_by_key(*first, earliest, |it| it.1);
                *last = std::cmp::max_by_key(*last, latest, |it| it.1);
            }
            None if self.clocks.len() == CLOCKS => return None,
            None => {
                self.clocks.push(binding);
                times.push([earliest, latest]);
            }
        }
        Some(())
    }

    /// Gives the block that has been begun.
    pub(super) fn finish(&mut self) -> Option<Block> {
        let mut block = std::mem::take(&mut self.block);
        block.checksum = std::mem::take(&mut self.checksum).finalize();
        if self.rest.len() as u64 <= (block.text.end - block.text.start) / 2 {
            block.rest = zstd::bulk::compress(&self.rest, 1).unwrap_or_default();
            block.rest.shrink_to_fit();
            block.rest_bytes = self.rest.len();
        }
        self.rest.clear();
        self.clocks.clear();
        (!block.text.is_empty()).then_some(block)
    }
}
