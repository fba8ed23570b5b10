//! Which events a recording asks the kernel for.

use anyhow::{bail, ensure};

use super::threads::threads_of;
use super::tracefs::Tracefs;
use crate::clues::{Reading, TAPS, Tap};
use crate::event::COMMAND_BYTES;
use crate::pairing::Selection;
use crate::probes::{self, Hook, Layer, Probe, Side, TRACEPOINTS, Tracepoint, Volume};

/// What the user asked for.
#[derive(Debug)]
pub(crate) struct Wishes {
    /// Layers, side and processes.
    pub(crate) selection: Selection,
    /// A command will be run, whose system calls are wanted.
    pub(crate) has_command: bool,
    /// Also the probes that fire for each page, or for other file systems.
    pub(crate) detail: bool,
    /// Nothing is read from the kernel's structures.
    pub(crate) plain: bool,
    /// The names of files are read too.
    pub(crate) with_names: bool,
    /// The size of each CPU's buffer.
    pub(crate) buffer_kib: Option<u32>,
    /// The probes stay off until something is slow, and then stay on this long.
    pub(crate) deepen_ns: Option<u64>,
}

/// Whose calls are traced by the probes that are not only NFS's.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Scope {
    /// The command's, and its descendants'.
    Command,
    /// These threads', and their descendants'.
    Threads(Vec<u32>),
    /// Those that pass this event filter.
    Filter(String),
    /// All but our own.
    Everyone,
}

/// The wishes, as far as this kernel's modules allow.
pub(crate) struct Plan {
    pub(super) sides: Vec<Side>,
    /// The sides that were wanted, and have no module.
    pub(super) absent: Vec<Side>,
    pub(super) tracepoints: Vec<&'static Tracepoint>,
    pub(super) probes: Vec<&'static Probe>,
    pub(super) taps: Vec<Tap>,
    pub(super) with_names: bool,
    pub(super) scope: Scope,
}

impl Plan {
    /// Changes nothing in the kernel yet.
    pub(crate) fn new(
        wishes: &Wishes,
        tracefs: &Tracefs,
        note: &dyn Fn(String),
    ) -> anyhow::Result<Self> {
        let [sides, absent] = loaded_sides(&wishes.selection, tracefs, note)?;
        let layers = &wishes.selection.layers;
        let has_top = |layer: &Layer| matches!(layer, Layer::Rpc | Layer::Request);
        ensure!(
            wishes.deepen_ns.is_none() || layers.is_empty() || layers.iter().any(has_top),
            "--deepen waits for a slow RPC or request, so --layers must include rpc or request"
        );
        let scope = scope(wishes)?;
        let wanted = |probe: &&Probe| {
            let named = layers.contains(&probe.layer);
            let affordable = match probe.volume {
                _ if probe.layer == Layer::Syscall => named || scope != Scope::Everyone,
                Volume::PerCall => true,
                Volume::Detail | Volume::NotOnlyNfs => wishes.detail,
            };
            sides.contains(&probe.layer.side()) && (named || layers.is_empty()) && affordable
        };
        let probes: Vec<_> = probes::all().filter(wanted).collect();
        Ok(Self {
            // They are cheap, and give the other layers their parents, bytes and outcomes.
            tracepoints: TRACEPOINTS.iter().filter(|it| sides.contains(&it.layer.side())).collect(),
            taps: if wishes.plain { Vec::new() } else { taps(&sides, &probes, wishes.with_names) },
            probes,
            with_names: wishes.with_names,
            scope,
            sides,
            absent,
        })
    }
}

fn taps(sides: &[Side], probes: &[&'static Probe], with_names: bool) -> Vec<Tap> {
    // A name operation's tracepoints have no folder, so the function around them is tapped.
    let on_names = probes.iter().filter(|probe| probe.hook == Hook::Tracepoints).map(|&probe| {
        Tap { module: "nfs", function: probe.symbol, reading: Reading::Entry(probe) }
    });
    let is_wanted = |tap: &Tap| {
        sides.contains(&tap.reading.side()) && (with_names || !tap.reading.is_for_names())
    };
    TAPS.iter().copied().chain(on_names).filter(is_wanted).collect()
}

/// Of the sides that are wanted, those that have their module, and those that do not.
fn loaded_sides(
    selection: &Selection,
    tracefs: &Tracefs,
    note: &dyn Fn(String),
) -> anyhow::Result<[Vec<Side>; 2]> {
    let wanted = |side| {
        selection.side.is_none_or(|chosen| chosen == side)
            && (selection.layers.is_empty() || selection.layers.iter().any(|it| it.side() == side))
    };
    let (loaded, absent): (Vec<_>, Vec<_>) = [(Side::Client, "nfs"), (Side::Server, "nfsd")]
        .into_iter()
        .filter(|&(side, _)| wanted(side))
        .partition(|(_, module)| tracefs.has_system(module));
    let modules = Vec::from_iter(absent.iter().map(|side| side.1)).join(" ");
    if loaded.is_empty() {
        ensure!(!absent.is_empty(), "--side leaves none of the layers that --layers names");
        bail!(
            "no NFS module to trace is loaded; mount a share or start the server first, \
             or run: modprobe -a {modules}"
        );
    }
    if !absent.is_empty() {
        note(format!("the {modules} module is not loaded, so its side is not traced"));
    }
    Ok([loaded, absent].map(|sides| sides.into_iter().map(|side| side.0).collect()))
}

fn scope(wishes: &Wishes) -> anyhow::Result<Scope> {
    let mut threads = Vec::new();
    for &pid in &wishes.selection.pids {
        let found = threads_of(pid);
        ensure!(!found.is_empty(), "--pid {pid}: there is no such process");
        threads.extend(found);
    }
    let names = &wishes.selection.commands;
    Ok(match (names.is_empty(), threads.is_empty()) {
        (true, true) if wishes.has_command => Scope::Command,
        (true, true) => Scope::Everyone,
        (true, false) => Scope::Threads(threads),
        (false, _) => {
            let names = names.iter().map(|name| format!("comm ~ \"{}\"", pattern(name)));
            let threads = threads.iter().map(|id| format!("common_pid == {id}"));
            Scope::Filter(Vec::from_iter(names.chain(threads)).join(" || "))
        }
    })
}

/// The kernel's filters have no escapes, so `?` stands for each odd byte. The pairing chooses
/// exactly.
fn pattern(name: &[u8]) -> String {
    let plain = |&byte: &u8| if byte.is_ascii_alphabetic() { char::from(byte) } else { '?' };
    name.iter().take(COMMAND_BYTES).map(plain).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn plan(selection: Selection, has_command: bool, detail: bool) -> Vec<&'static str> {
        let folder = tempfile::tempdir().unwrap();
        for part in ["instances", "events/nfs", "events/nfsd"] {
            fs::create_dir_all(folder.path().join(part)).unwrap();
        }
        let tracefs = Tracefs::find(Some(folder.path())).unwrap();
        let wishes = Wishes {
            selection,
            has_command,
            detail,
            plain: false,
            with_names: false,
            buffer_kib: None,
            deepen_ns: None,
        };
        let plan = Plan::new(&wishes, &tracefs, &|note| panic!("{note}")).unwrap();
        plan.probes.iter().map(|probe| probe.symbol).collect()
    }

    #[test]
    fn probes_that_would_flood_a_busy_machine_must_be_asked_for() {
        let flooding = |symbols: Vec<_>| {
            ["read", "nfs_write_begin", "filemap_dirty_folio"].map(|it| symbols.contains(&it))
        };
        let all = Selection::default;
        assert_eq!(flooding(plan(all(), false, false)), [false, false, false]);
        assert_eq!(flooding(plan(all(), true, false)), [true, false, false]);
        assert_eq!(flooding(plan(all(), false, true)), [false, true, true]);
        let syscalls = Selection { layers: vec![Layer::Syscall], ..all() };
        assert_eq!(flooding(plan(syscalls, false, true)), [true, false, false]);
    }

    #[test]
    fn a_name_cannot_break_the_filter() {
        assert_eq!(pattern(b"a\" || [b]* and then more"), "a??????b???and?");
    }
}
