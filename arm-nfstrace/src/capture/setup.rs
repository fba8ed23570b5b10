//! Makes the instances and probes of a plan, with tracing still off.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use rustix::fs::OFlags;

use super::plan::{Plan, Scope};
use super::taps::Taps;
use super::tracefs::{Claim, Tracefs, read_control, write_control};
use crate::clues::Clues;
use crate::event::Task;
use crate::pages::{Decoder, THREAD_EVENTS};
use crate::probes::{Edge, Hook, Probe, Returns, Volume};

/// By default an instance's buffers share this much, within the bounds below.
const INSTANCE_KIB: u32 = 128 << 10;
const LEAST_BUFFER_KIB: u32 = 1 << 10;
const MOST_BUFFER_KIB: u32 = 8 << 10;

/// Without any one of these, what the others say would be wrong.
const ESSENTIAL: [&str; 6] = [
    "rpc_task_begin",
    "rpc_request",
    "rpc_task_end",
    "rpc_stats_latency",
    "svc_process",
    "svc_stats_latency",
];

/// One CPU's buffer in one instance.
pub(super) struct Buffer {
    pub(super) cpu: u32,
    pub(super) folder: PathBuf,
}

impl Buffer {
    pub(super) fn open(&self) -> anyhow::Result<File> {
        let path = self.folder.join("trace_pipe_raw");
        let flags = OFlags::NONBLOCK.bits().cast_signed();
        let file = OpenOptions::new().read(true).custom_flags(flags).open(&path);
        file.with_context(|| format!("cannot open {}", path.display()))
    }
}

#[derive(Default)]
pub(super) struct Setup {
    pub(super) decoder: Decoder,
    pub(super) clues: Clues,
    pub(super) buffers: Vec<Buffer>,
    /// The instance for the probes that are not only NFS's, if there are any.
    pub(super) processes: Option<PathBuf>,
    /// The `enable` file of each end of each probe. They are still off.
    pub(super) switches: Vec<PathBuf>,
    pub(super) has_kprobes: bool,
}

impl Setup {
    pub(super) fn new(
        tracefs: &Tracefs,
        claim: &Claim,
        plan: &Plan,
        buffer_kib: Option<u32>,
        note: &dyn Fn(String),
    ) -> anyhow::Result<Self> {
        let mut setup = Self::default();
        setup.prepare(&claim.instance(), buffer_kib)?;
        if plan.probes.iter().any(|probe| probe.volume == Volume::NotOnlyNfs) {
            let instance = claim.add_processes_instance()?;
            setup.prepare(&instance, buffer_kib)?;
            narrow(&instance, &plan.scope)?;
            setup.processes = Some(instance);
        }

        let tracepoints = plan.tracepoints.iter().map(|point| (point.system, point.name));
        for (system, name) in tracepoints.chain(THREAD_EVENTS) {
            let folder = claim.instance().join("events").join(system).join(name);
            match setup.learn(&folder) {
                Ok(()) => write_control(&folder.join("enable"), "1")?,
                Err(error) => {
                    let problem = format!("cannot use {system}:{name}: {error:#}");
                    ensure!(!ESSENTIAL.contains(&name), "{problem}; Linux 6.1 or later has it");
                    note(format!("{problem}; skipped"));
                }
            }
        }

        if plan.tracepoints.iter().all(|point| point.name != "rpc_task_begin") {
            setup.watch_callbacks(claim)?;
        }

        let mut taps = Taps::new(plan, note);
        plan.taps.iter().for_each(|&tap| taps.add(claim, tap));
        let mut missing = BTreeMap::<String, Vec<_>>::new();
        for probe in &plan.probes {
            if setup.add_probe(claim, probe, &plan.scope, &mut taps).is_err() {
                missing.entry(why_missing(probe, tracefs)).or_default().push(probe.symbol);
            }
        }
        for (reason, symbols) in missing {
            note(format!("skipped, {reason}: {}", symbols.join(", ")));
        }
        setup.clues = taps.finish(note);
        Ok(setup)
    }

    /// Of the client's events, the server's side needs only the one that ends a callback.
    fn watch_callbacks(&mut self, claim: &Claim) -> anyhow::Result<()> {
        let event = claim.instance().join("events/sunrpc/rpc_task_begin");
        self.learn(&event)?;
        write_control(&event.join("filter"), &format!("client_id == {}", Task::NO_CLIENT))?;
        write_control(&event.join("enable"), "1")
    }

    fn prepare(&mut self, instance: &Path, buffer_kib: Option<u32>) -> anyhow::Result<()> {
        let mut cpus = 0;
        for entry in fs::read_dir(instance.join("per_cpu")).context("cannot list the CPUs")? {
            let entry = entry?;
            let cpu =
                entry.file_name().to_str().and_then(|it| it.strip_prefix("cpu")?.parse().ok());
            self.buffers.extend(cpu.map(|cpu| Buffer { cpu, folder: entry.path() }));
            cpus += 1;
        }
        let share = (INSTANCE_KIB / cpus.max(1)).clamp(LEAST_BUFFER_KIB, MOST_BUFFER_KIB);
        let set = |file, value| write_control(&instance.join(file), value);
        set("tracing_on", "0")?;
        set("trace_clock", "mono")?;
        // Only when the oldest events give way do the pages mark where the loss is.
        set("options/overwrite", "1")?;
        set("buffer_size_kb", &buffer_kib.unwrap_or(share).to_string())
            .context("the kernel has no room for its buffers; try a smaller --buffer-kib")
    }

    fn learn(&mut self, event: &Path) -> anyhow::Result<()> {
        self.decoder.learn(&read_control(&event.join("format"))?)
    }

    /// Adds both ends of a probe, or neither.
    fn add_probe(
        &mut self,
        claim: &Claim,
        probe: &Probe,
        scope: &Scope,
        taps: &mut Taps,
    ) -> anyhow::Result<()> {
        let processes = self.processes.clone().filter(|_| probe.volume == Volume::NotOnlyNfs);
        let events = processes.clone().unwrap_or_else(|| claim.instance()).join("events");
        let mut switches = Vec::new();
        for edge in [Edge::Exit, Edge::Enter] {
            let system = match probe.hook {
                Hook::Syscall => "syscalls",
                Hook::Tracepoints => "nfs",
                Hook::Function { module } => {
                    let (event, function) = (probe.event(edge), (module, probe.symbol));
                    match edge {
                        Edge::Enter => taps.define_entry(claim, probe)?,
                        Edge::Exit => claim.define(&event, function, edge, result(probe))?,
                    }
                    self.has_kprobes = true;
                    claim.group()
                }
            };
            let event = events.join(system).join(probe.event(edge));
            self.learn(&event)?;
            if let (Some(_), Scope::Filter(filter)) = (&processes, scope) {
                write_control(&event.join("filter"), filter)?;
            }
            switches.push(event.join("enable"));
        }
        self.switches.extend(switches);
        Ok(())
    }
}

fn result(probe: &Probe) -> &'static str {
    match probe.returns {
        Returns::Nothing => "",
        Returns::Errno => " ret=$retval:s32",
        Returns::Bytes | Returns::Pointer => " ret=$retval:s64",
        Returns::NfsStatus => " ret=$retval:x32",
    }
}

/// Limits an instance to the threads of `scope`. A command's are added when it starts.
fn narrow(instance: &Path, scope: &Scope) -> anyhow::Result<()> {
    let set = |file, value: &str| write_control(&instance.join(file), value);
    let follows_children = matches!(scope, Scope::Command | Scope::Threads(_));
    set("options/event-fork", if follows_children { "1" } else { "0" })?;
    match scope {
        Scope::Command => Ok(()),
        Scope::Threads(ids) => {
            set("set_event_pid", &Vec::from_iter(ids.iter().map(u32::to_string)).join(" "))
        }
        // Reading the trace would otherwise add to it.
        Scope::Filter(_) | Scope::Everyone => {
            set("set_event_notrace_pid", &std::process::id().to_string())
        }
    }
}

fn why_missing(probe: &Probe, tracefs: &Tracefs) -> String {
    match probe.hook {
        Hook::Function { .. } if !tracefs.has_kprobes() => "as this kernel has no kprobes".into(),
        Hook::Function { module } if !Path::new("/sys/module").join(module).exists() => {
            format!("as the {module} module is not loaded")
        }
        _ => "as this kernel lacks or refuses them".into(),
    }
}
