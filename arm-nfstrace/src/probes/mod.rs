//! What is watched in the kernel, and what each watched thing is called in the log.
//!
//! A [`Probe`] is a call with an entry and an exit on one thread. A [`Tracepoint`] is a single
//! event that the pairing gives its own meaning.

mod client;
mod layer;
mod retired;
mod server;
mod tracepoints;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use layer::{Layer, Side};
pub(crate) use retired::RETIRED;
pub use tracepoints::{TRACEPOINTS, Tracepoint};

/// How the kernel reports a call's entry and exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hook {
    /// The tracepoints `syscalls:sys_enter_SYMBOL` and `sys_exit_SYMBOL`; the result is `ret`.
    Syscall,
    /// Our kprobes `SYMBOL_in` and `SYMBOL_out`; the result is `ret`.
    Function {
        /// The module that holds the function; empty for the kernel itself.
        module: &'static str,
    },
    /// The tracepoints `nfs:SYMBOL_enter` and `SYMBOL_exit`; the result is `error`.
    Tracepoints,
}

/// How to read a call's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// There is none, or it does not tell success from failure.
    Nothing,
    /// An `int`: a negative value is an errno.
    Errno,
    /// A `long` that is a byte count, or a negative errno.
    Bytes,
    /// A pointer or an offset: only -4095 to -1 are errors, and the rest is never logged.
    Pointer,
    /// An NFS status in network byte order: 0 is success.
    NfsStatus,
}

/// How often a probe fires, which decides whether it is on by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Volume {
    /// About once for each NFS operation.
    PerCall,
    /// For each page or directory entry, or only to prepare or finish an RPC.
    Detail,
    /// For other file systems as well.
    NotOnlyNfs,
}

/// Which end of a call an event marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edge {
    /// The call begins.
    Enter,
    /// The call returns.
    Exit,
}

/// A kernel call that becomes a transaction.
#[derive(Debug, PartialEq, Eq)]
pub struct Probe {
    /// The transaction's name. Probes for different NFS versions share one.
    pub(crate) name: &'static str,
    /// The function or system call, or the stem of the tracepoints' names.
    pub(crate) symbol: &'static str,
    /// How entry and exit are seen.
    pub(crate) hook: Hook,
    /// The layer, which also gives the side.
    pub(crate) layer: Layer,
    /// How to read the result.
    pub returns: Returns,
    /// How often it fires.
    pub(crate) volume: Volume,
    /// The SystemTap probes and former kernel functions that this one stands in for.
    pub(crate) old_names: &'static [&'static str],
}

impl Probe {
    const fn function(
        layer: Layer,
        module: &'static str,
        symbol: &'static str,
        name: &'static str,
        returns: Returns,
    ) -> Self {
        Self {
            name,
            symbol,
            hook: Hook::Function { module },
            layer,
            returns,
            volume: Volume::PerCall,
            old_names: &[],
        }
    }

    const fn was(self, old_names: &'static [&'static str]) -> Self {
        Self { old_names, ..self }
    }

    const fn detail(self) -> Self {
        Self { volume: Volume::Detail, ..self }
    }

    const fn not_only_nfs(self) -> Self {
        Self { volume: Volume::NotOnlyNfs, ..self }
    }

    /// The name of the event at one end of the call, without its group.
    pub(crate) fn event(&self, edge: Edge) -> String {
        let symbol = self.symbol;
        match (self.hook, edge) {
            (Hook::Syscall, Edge::Enter) => format!("sys_enter_{symbol}"),
            (Hook::Syscall, Edge::Exit) => format!("sys_exit_{symbol}"),
            (Hook::Function { .. }, Edge::Enter) => format!("{symbol}_in"),
            (Hook::Function { .. }, Edge::Exit) => format!("{symbol}_out"),
            (Hook::Tracepoints, Edge::Enter) => format!("{symbol}_enter"),
            (Hook::Tracepoints, Edge::Exit) => format!("{symbol}_exit"),
        }
    }
}

/// Every probe: the client's from the top layer down, then the server's.
pub(crate) fn all() -> impl Iterator<Item = &'static Probe> {
    [
        client::SYSCALLS,
        client::FILES,
        client::ADDRESS_SPACE,
        client::PROCEDURES,
        server::PROCEDURES,
        server::VFS,
    ]
    .into_iter()
    .flatten()
}

/// The probe behind an event such as `nfs_file_read_in`, `nfs_mkdir_exit` or `sys_enter_read`.
pub(crate) fn lookup(event: &[u8]) -> Option<(&'static Probe, Edge)> {
    static BY_EVENT: LazyLock<FxHashMap<Vec<u8>, (&Probe, Edge)>> = LazyLock::new(|| {
        all()
            .flat_map(|probe| [(probe, Edge::Enter), (probe, Edge::Exit)])
            .map(|(probe, edge)| (probe.event(edge).into_bytes(), (probe, edge)))
            .collect()
    });
    BY_EVENT.get(event).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_event_leads_back_to_its_own_probe() {
        for probe in all() {
            for edge in [Edge::Enter, Edge::Exit] {
                assert_eq!(lookup(probe.event(edge).as_bytes()), Some((probe, edge)));
            }
        }
        assert_eq!(lookup(b"nfs_file_read_in").unwrap().0.name, "nfs.fop.read");
        assert_eq!(lookup(b"nfs_file_read"), None);
    }
}
