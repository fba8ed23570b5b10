//! NFS work that a recording cannot see, which must not pass for a quiet machine.

use std::fs;
use std::path::PathBuf;

use crate::probes::Side;

const LOOK_NS: u64 = 1_000_000_000;

const REFUSALS: &str = "calls that the NFS server refuses";
const LATE_CLIENT: &str = "the NFS client, whose module was loaded after the recording began";
const LATE_SERVER: &str = "the NFS server, whose module was loaded after the recording began";
const LOCAL_IO: &str = "reads and writes that reach this machine's own NFS server by LOCALIO";

/// Gives each blind spot once, when it has come about.
pub(super) struct BlindSpots {
    /// `/sys/module`
    modules: PathBuf,
    untold: Vec<&'static str>,
    due_ns: u64,
}

impl BlindSpots {
    /// `absent` are the sides that were wanted, and had no module.
    pub(super) fn new(modules: PathBuf, absent: &[Side], misses_refusals: bool) -> Self {
        let late = absent.iter().map(|side| match side {
            Side::Client => LATE_CLIENT,
            Side::Server => LATE_SERVER,
        });
        let untold = late.chain([LOCAL_IO]).chain(misses_refusals.then_some(REFUSALS)).collect();
        Self { modules, untold, due_ns: 0 }
    }

    /// The same as [`Self::look`], but at most once a second.
    pub(super) fn look_if_due(&mut self, now_ns: u64) -> Vec<&'static str> {
        if now_ns < self.due_ns {
            return Vec::new();
        }
        self.due_ns = now_ns + LOOK_NS;
        self.look()
    }

    pub(super) fn look(&mut self) -> Vec<&'static str> {
        let is_loaded = |module| self.modules.join(module).exists();
        let holds = |spot: &mut &str| match *spot {
            LATE_CLIENT => is_loaded("nfs"),
            LATE_SERVER => is_loaded("nfsd"),
            LOCAL_IO => {
                let setting = fs::read(self.modules.join("nfs/parameters/localio_enabled"));
                is_loaded("nfsd") && setting.is_ok_and(|setting| setting.starts_with(b"Y"))
            }
            _ => true,
        };
        self.untold.extract_if(.., holds).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_told_once_and_only_when_it_holds() {
        let folder = tempfile::tempdir().unwrap();
        let setting = folder.path().join("nfs/parameters/localio_enabled");
        fs::create_dir_all(setting.parent().unwrap()).unwrap();
        fs::write(&setting, "N\n").unwrap();
        let mut spots = BlindSpots::new(folder.path().into(), &[Side::Server], true);
        assert_eq!(spots.look(), [REFUSALS]);
        fs::create_dir(folder.path().join("nfsd")).unwrap();
        assert_eq!(spots.look(), [LATE_SERVER]);
        fs::write(&setting, "Y\n").unwrap();
        assert_eq!(spots.look(), [LOCAL_IO]);
        assert_eq!(spots.look(), [""; 0]);
    }
}
