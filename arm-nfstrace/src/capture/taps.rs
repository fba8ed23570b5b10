//! Defines the kprobes that read the kernel's structures. A recording can do without any of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Context;

use super::plan::Plan;
use super::tracefs::{Claim, read_control, write_control};
use crate::clues::{Clues, Reading, Structures, Tap};
use crate::probes::{Edge, Hook, Layer, Probe, Volume};

pub(super) struct Taps {
    structures: Option<Structures>,
    clues: Clues,
    /// By label: the functions that could not give it.
    missing: BTreeMap<&'static str, BTreeSet<&'static str>>,
}

impl Taps {
    pub(super) fn new(plan: &Plan, note: &dyn Fn(String)) -> Self {
        let read = || Structures::read(plan.with_names);
        let structures = (!plan.taps.is_empty()).then(read).transpose().unwrap_or_else(|error| {
            note(format!("{error:#}; so there is no user, export, mount, action or file"));
            None
        });
        Self { structures, clues: Clues::default(), missing: BTreeMap::new() }
    }

    /// Defines a tap and switches it on.
    pub(super) fn add(&mut self, claim: &Claim, tap: Tap) {
        // A module that is not loaded does no work, and its probes are named as skipped.
        if self.structures.is_some()
            && Path::new("/sys/module").join(tap.module).exists()
            && self.try_to_add(claim, tap).is_err()
        {
            self.miss(tap);
        }
    }

    fn try_to_add(&mut self, claim: &Claim, tap: Tap) -> anyhow::Result<()> {
        let events = claim.instance().join("events");
        if tap.reading == Reading::Listed {
            // Without it, a new client that gets an old one's number would get its mount too.
            self.switch_on(Reading::Freed, &events.join("sunrpc/rpc_clnt_free"))?;
        }
        let arguments = self.arguments(tap).context("the structures differ")?;
        claim.define(&tap.event(), (tap.module, tap.function), tap.edge(), &arguments)?;
        self.switch_on(tap.reading, &events.join(claim.group()).join(tap.event()))
    }

    /// Defines the entry of a function's probe, which also reads the open file that it is given.
    pub(super) fn define_entry(&mut self, claim: &Claim, probe: &Probe) -> anyhow::Result<()> {
        let Hook::Function { module } = probe.hook else { return Ok(()) };
        let event = probe.event(Edge::Enter);
        let define =
            |arguments| claim.define(&event, (module, probe.symbol), Edge::Enter, arguments);
        let tap = Tap { module, function: probe.symbol, reading: Reading::OpenFile };
        let is_on_file = probe.layer == Layer::File && probe.volume == Volume::PerCall;
        // Some of these calls are given no file.
        let Some(arguments) = is_on_file.then(|| self.arguments(tap)).flatten() else {
            return define("");
        };
        if define(&arguments).is_err() {
            self.miss(tap);
            return define("");
        }
        let format =
            claim.instance().join("events").join(claim.group()).join(&event).join("format");
        self.clues.learn(tap.reading, &read_control(&format)?)
    }

    fn arguments(&mut self, tap: Tap) -> Option<String> {
        self.structures.as_mut()?.arguments(tap)
    }

    fn switch_on(&mut self, reading: Reading, event: &Path) -> anyhow::Result<()> {
        // In this order, so that no tap which stayed off is counted on.
        write_control(&event.join("enable"), "1")?;
        self.clues.learn(reading, &read_control(&event.join("format"))?)
    }

    fn miss(&mut self, tap: Tap) {
        self.missing.entry(tap.reading.purpose()).or_default().insert(tap.function);
    }

    /// Tells what is missing.
    pub(super) fn finish(self, note: &dyn Fn(String)) -> Clues {
        for (label, functions) in self.missing {
            let functions = Vec::from_iter(functions).join(", ");
            note(format!("{label} may be absent, as this kernel cannot be read in {functions}"));
        }
        self.clues
    }
}
