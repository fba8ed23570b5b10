//! The cgroups whose quotas may hold the watched processes back.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use procfs::process::{MountInfo, Process};

use super::survey::list;
use crate::kernel;

/// For how long each of some cgroups had been throttled at one moment.
#[derive(Clone, Default)]
pub(crate) struct Throttling(BTreeMap<String, u64>);

impl Throttling {
    /// The quota that explains most of a wait of `waited_ns` since `earlier`.
    pub(crate) fn culprit(&self, earlier: &Self, waited_ns: u64) -> Option<String> {
        let (_, name) = self.since(earlier).max().filter(|it| it.0 > waited_ns / 2)?;
        Some(format!("quota of the cgroup {name}"))
    }

    fn since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = (u64, String)> + 'a {
        self.0
            .iter()
            .filter_map(|(name, ns)| Some((ns.checked_sub(*earlier.0.get(name)?)?, name.clone())))
    }
}

pub(crate) struct Quotas {
    /// Where the controller of processor time is mounted, and whether that is version 1.
    mount: Option<(MountInfo, bool)>,
    /// Those that have been met, at the last two surveys.
    pub(crate) older: Throttling,
    newer: Throttling,
}

impl Default for Quotas {
    fn default() -> Self {
        let mounts =
            Process::myself().and_then(|it| it.mountinfo()).map(|it| it.0).unwrap_or_default();
        let first =
            mounts.iter().find(|it| it.fs_type == "cgroup" && it.super_options.contains_key("cpu"));
        let mount = first.or_else(|| mounts.iter().find(|it| it.fs_type == "cgroup2"));
        let (older, newer) = Default::default();
        Self { mount: mount.map(|mount| (mount.clone(), first.is_some())), older, newer }
    }
}

impl Quotas {
    fn throttled_ns(&self, name: &str) -> Option<(String, u64)> {
        let (mount, _) = self.mount.as_ref()?;
        let folder: PathBuf =
            mount.mount_point.join(Path::new(name).strip_prefix(&mount.root).ok()?);
        Some((
            name.into(),
            kernel::throttled_ns(&fs::read_to_string(folder.join("cpu.stat")).ok()?)?,
        ))
    }

    /// Those that `process` is in, which are surveyed from now on.
    pub(crate) fn of(&mut self, process: &Process) -> Throttling {
        let is_first_version = self.mount.as_ref().is_some_and(|mount| mount.1);
        let own = process.cgroups().into_iter().flatten().find(|it| match is_first_version {
            true => it.controllers.iter().any(|name| name == "cpu"),
            false => it.hierarchy == 0,
        });
        let outwards = own.iter().flat_map(|own| Path::new(&own.pathname).ancestors());
        let now =
            Throttling(outwards.filter_map(|path| self.throttled_ns(path.to_str()?)).collect());
        for (name, &ns) in &now.0 {
            self.older.0.entry(name.clone()).or_insert(ns);
            self.newer.0.entry(name.clone()).or_insert(ns);
        }
        now
    }

    pub(super) fn survey(&mut self) {
        let latest =
            Throttling(self.newer.0.keys().filter_map(|name| self.throttled_ns(name)).collect());
        self.older = std::mem::replace(&mut self.newer, latest);
    }

    pub(super) fn summary(&self) -> String {
        list(self.newer.since(&self.older).map(|(ns, name)| (ns / 1_000_000, name)), " ms")
    }
}
