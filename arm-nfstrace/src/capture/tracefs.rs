//! The kernel's tracing folder, and this run's own corner of it.
//!
//! A run is named `arm_nfstrace_PID`. It owns the instance of that name, a second instance for
//! chosen processes, and the kprobes in the group of that name. It holds a lock on its instance's
//! folder for as long as it lives, which tells a live run from one that was killed.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};

use crate::probes::Edge;

const USUAL_PLACES: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];
const RUN_PREFIX: &str = "arm_nfstrace_";
const PROCESSES_SUFFIX: &str = "_processes";
/// Calls of one function that may be under way at once. The kernel's default is about ten.
const MAX_ACTIVE: u32 = 1024;

/// Writes one setting. It appends, since truncating some of these files deletes all they list.
pub(super) fn write_control(path: &Path, value: &str) -> anyhow::Result<()> {
    let written = OpenOptions::new()
        .append(true)
        .open(path)
        .and_then(|mut file| file.write_all(format!("{value}\n").as_bytes()));
    written.with_context(|| format!("cannot write '{value}' to {}", path.display()))
}

pub(super) fn read_control(path: &Path) -> anyhow::Result<String> {
    // Some files answer only their first read, so that one must be large.
    let read = File::open(path).and_then(|mut file| {
        let mut bytes = vec![0; 4096];
        let length = file.read(&mut bytes)?;
        bytes.truncate(length);
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    });
    read.with_context(|| format!("cannot read {}", path.display()))
}

fn refusal(folder: &Path, error: &io::Error) -> anyhow::Error {
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied if rustix::process::geteuid().is_root() => {
            "; kernel lockdown or a container forbids tracing, so run this on a host that allows it"
        }
        ErrorKind::PermissionDenied => "; tracing needs root, so run this with sudo",
        ErrorKind::ReadOnlyFilesystem => "; run this on the host, not in a container",
        _ => "",
    };
    anyhow!("cannot use {}: {error}{remedy}", folder.display())
}

/// A mounted tracefs.
#[derive(Clone, Debug)]
pub(crate) struct Tracefs(PathBuf);

impl Tracefs {
    /// Looks in `folder`, or else in the usual places.
    pub(crate) fn find(folder: Option<&Path>) -> anyhow::Result<Self> {
        let places = folder.map_or(USUAL_PLACES.map(Path::new).to_vec(), |folder| vec![folder]);
        for place in &places {
            match fs::read_dir(place.join("instances")) {
                Ok(_) => return Ok(Self(place.into())),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(refusal(place, &error)),
            }
        }
        let place = places[0].display();
        bail!("tracefs is not mounted at {place}; as root, run: mount -t tracefs tracefs {place}")
    }

    /// Whether the kernel has tracepoints of this system, and so has loaded its module.
    pub(super) fn has_system(&self, system: &str) -> bool {
        self.0.join("events").join(system).is_dir()
    }

    pub(super) fn has_kprobes(&self) -> bool {
        self.0.join("kprobe_events").exists()
    }

    fn instance(&self, name: &str) -> PathBuf {
        self.0.join("instances").join(name)
    }

    /// The `GROUP/EVENT` of every kprobe, whoever made it.
    fn kprobes(&self) -> Vec<String> {
        let definitions = fs::read(self.0.join("kprobe_events")).unwrap_or_default();
        let name = |line: &str| Some(line.split(' ').next()?.split_once(':')?.1.to_owned());
        String::from_utf8_lossy(&definitions).lines().filter_map(name).collect()
    }

    /// The runs that have left something and hold no lock.
    fn dead_runs(&self) -> io::Result<BTreeSet<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.instance(""))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            names.push(name.strip_suffix(PROCESSES_SUFFIX).unwrap_or(&name).to_owned());
        }
        names.extend(self.kprobes().iter().filter_map(|it| Some(it.split_once('/')?.0.into())));
        let mut runs = BTreeSet::from_iter(names);
        runs.retain(|name| {
            let locked = |folder: File| matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
            name.strip_prefix(RUN_PREFIX).is_some_and(|pid| pid.parse::<u32>().is_ok())
                && !File::open(self.instance(name)).is_ok_and(locked)
        });
        Ok(runs)
    }

    /// Removes as much of a run as it can, and returns the first failure.
    fn remove_run(&self, run: &str) -> anyhow::Result<()> {
        // Instances go first: a kprobe that one has switched on cannot be removed.
        let instances = [format!("{run}{PROCESSES_SUFFIX}"), run.to_owned()].map(|name| {
            let folder = self.instance(&name);
            match fs::remove_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed.with_context(|| format!("cannot remove {}", folder.display())),
            }
        });
        let ours = || {
            let group = format!("{run}/");
            self.kprobes().into_iter().filter(move |name| name.starts_with(&group))
        };
        let remove = |name| write_control(&self.0.join("kprobe_events"), &format!("-:{name}"));
        let failures: Vec<_> = ours().map(remove).filter_map(Result::err).collect();
        instances.into_iter().collect::<anyhow::Result<()>>()?;
        // A run that is starting may have removed some of them first.
        failures.into_iter().next().filter(|_| ours().next().is_some()).map_or(Ok(()), Err)
    }
}

/// This run's instances and kprobes, which go when it is dropped.
pub(super) struct Claim {
    tracefs: Tracefs,
    run: String,
    /// `None` once all is removed.
    lock: Option<File>,
}

impl Claim {
    /// Clears what killed runs left, and makes this run's instance.
    pub(super) fn new(tracefs: &Tracefs, note: &dyn Fn(String)) -> anyhow::Result<Self> {
        let instances = tracefs.instance("");
        let refused = |error| refusal(&instances, &error);
        // No other start may see our instance before it is locked.
        let turn = File::open(&instances).map_err(refused)?;
        turn.lock().map_err(refused)?;
        for run in tracefs.dead_runs().map_err(refused)? {
            note(match tracefs.remove_run(&run) {
                Ok(()) => format!("cleared what an earlier run left ({run})"),
                Err(error) => format!("an earlier run left something: {error:#}"),
            });
        }
        let run = format!("{RUN_PREFIX}{}", std::process::id());
        fs::create_dir(tracefs.instance(&run)).map_err(refused)?;
        let lock = File::open(tracefs.instance(&run)).map_err(refused)?;
        lock.lock().map_err(refused)?;
        Ok(Self { tracefs: tracefs.clone(), run, lock: Some(lock) })
    }

    /// The group of our kprobes.
    pub(super) fn group(&self) -> &str {
        &self.run
    }

    pub(super) fn instance(&self) -> PathBuf {
        self.tracefs.instance(&self.run)
    }

    /// Makes the second instance. The kernel's filter by process covers a whole instance, and
    /// must not hide RPCs, which end on other threads.
    pub(super) fn add_processes_instance(&self) -> anyhow::Result<PathBuf> {
        let folder = self.tracefs.instance(&format!("{}{PROCESSES_SUFFIX}", self.run));
        fs::create_dir(&folder).map_err(|error| refusal(&folder, &error))?;
        Ok(folder)
    }

    /// Defines a kprobe at one end of a function, switched off. A space precedes each argument.
    pub(super) fn define(
        &self,
        event: &str,
        (module, function): (&str, &str),
        edge: Edge,
        arguments: &str,
    ) -> anyhow::Result<()> {
        // The kernel accepts any name in a module that is not loaded, so such a module is not
        // named. That also finds the function where NFS is built in.
        let loaded = Path::new("/sys/module").join(module).join("initstate").exists();
        let module = if loaded { format!("{module}:") } else { String::new() };
        let target = format!("{}/{event} {module}{function}{arguments}", self.run);
        let definition = match edge {
            Edge::Enter => format!("p:{target}"),
            Edge::Exit => format!("r{MAX_ACTIVE}:{target}"),
        };
        write_control(&self.tracefs.0.join("kprobe_events"), &definition)
    }

    /// The file that counts every kprobe's hits and misses.
    pub(super) fn profile(&self) -> PathBuf {
        self.tracefs.0.join("kprobe_profile")
    }

    /// Removes everything. No file of an instance may still be open.
    pub(super) fn release(&mut self) -> anyhow::Result<()> {
        self.lock.take().map_or(Ok(()), |_lock| self.tracefs.remove_run(&self.run))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Another error is being reported, and the next start clears what stays.
        let _ = self.release();
    }
}
