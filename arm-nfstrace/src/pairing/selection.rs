//! Which transactions are written. One that is left out passes its children on to its parent.

use crate::event::{COMMAND_BYTES, Event};
use crate::probes::{Layer, Side};

/// Which transactions are written. An empty list means all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Their layers.
    pub layers: Vec<Layer>,
    /// Their side.
    pub side: Option<Side>,
    /// On the client, the ids of the processes or threads that caused them.
    pub pids: Vec<u32>,
    /// On the client, the names of those processes. It is enough to be in either list.
    pub commands: Vec<Vec<u8>>,
}

impl Selection {
    /// Whether to write the transaction of `layer` that `event` begins.
    pub(super) fn keeps(&self, layer: Layer, event: &Event<'_>) -> bool {
        (self.layers.is_empty() || self.layers.contains(&layer))
            && self.side.is_none_or(|side| side == layer.side())
            && (layer.side() == Side::Server || self.keeps_process(event))
    }

    fn keeps_process(&self, event: &Event<'_>) -> bool {
        let has_pid = |&pid: &u32| pid == event.thread || Some(pid) == event.process;
        let has_name = |name: &Vec<u8>| name[..name.len().min(COMMAND_BYTES)] == *event.command;
        self.pids.is_empty() && self.commands.is_empty()
            || self.pids.iter().any(has_pid)
            || self.commands.iter().any(has_name)
    }
}
