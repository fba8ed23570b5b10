//! The path of an export, of which the kernel's own structure holds only the folder.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags};

use super::listings::exported_paths;
use crate::pairing::Text;

const CACHE: &str = "/proc/net/rpc/nfsd.export/content";
/// A folder may have been renamed since it was listed.
const TRUST_NS: u64 = 10_000_000_000;
/// How soon a folder that the list did not have is looked for again.
const RETRY_NS: u64 = 1_000_000_000;
/// Past so many folders, those that are no longer listed are forgotten. Snapshots come and go.
const MOST_FOLDERS: usize = 16_384;

/// An exported folder. Subvolumes of one Btrfs mount share their inode number, hence the name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Folder {
    pub(super) mount: u32,
    pub(super) inode: u64,
    /// Empty for the top of a mount.
    pub(super) name: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Exports {
    /// `None` where two paths cannot be told apart. Events are read late and `exportfs` empties the
    /// list, so a path stays here until the list has another for its folder.
    paths: FxHashMap<Folder, Option<Text>>,
    missed: FxHashSet<Folder>,
    read_ns: u64,
}

impl Exports {
    /// Reads the list at most once for each `now_ns`.
    pub(super) fn path(&mut self, folder: Folder, now_ns: u64) -> Option<Text> {
        if self.missed.len() >= MOST_FOLDERS {
            self.missed.clear();
        }
        let pause_ns = match self.paths.contains_key(&folder) {
            true => TRUST_NS,
            false if self.missed.insert(folder.clone()) => 0,
            false => RETRY_NS,
        };
        if now_ns.saturating_sub(self.read_ns) > pause_ns {
            self.read(now_ns);
        }
        self.paths.get(&folder)?.clone()
    }

    pub(super) fn read(&mut self, now_ns: u64) {
        self.read_ns = now_ns;
        self.learn(&fs::read(CACHE).unwrap_or_default());
    }

    fn learn(&mut self, cache: &[u8]) {
        let mut listed = FxHashMap::<_, Option<Text>>::default();
        for path in BTreeSet::from_iter(exported_paths(cache)) {
            let Some(folder) = identify(Path::new(OsStr::from_bytes(&path))) else { continue };
            listed.entry(folder).and_modify(|twice| *twice = None).or_insert(Some(path.into()));
        }
        if self.paths.len() >= MOST_FOLDERS {
            self.paths.clear();
        }
        self.paths.extend(listed);
    }
}

/// Uses only what the kernel has in memory, so that a stalled disk does not stall the recording.
fn identify(path: &Path) -> Option<Folder> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let folder = rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::CACHED).ok()?;
    let (how, wanted) =
        (AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC, StatxFlags::INO | StatxFlags::MNT_ID);
    let facts = rustix::fs::statx(&folder, "", how, wanted).ok()?;
    let name = match facts.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) {
        true => Vec::new(),
        false => path.file_name()?.as_bytes().to_vec(),
    };
    Some(Folder { mount: facts.stx_mnt_id.try_into().ok()?, inode: facts.stx_ino, name })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_outlasts_an_emptied_list() {
        let mut exports = Exports::default();
        exports.learn(b"/\t*(rw)\n/\thost(ro)\n");
        exports.learn(b"");
        let top = identify(Path::new("/")).unwrap();
        assert_eq!(exports.path(top, 0).as_deref(), Some(&b"/"[..]));
    }

    #[test]
    fn folders_that_come_and_go_do_not_pile_up() {
        let mut exports = Exports::default();
        for inode in 0..=MOST_FOLDERS as u64 {
            let folder = Folder { mount: 0, inode, name: Vec::new() };
            assert_eq!(exports.path(folder.clone(), 0), None);
            exports.paths.insert(folder, None);
        }
        exports.learn(b"/\t*(rw)\n");
        assert_eq!((exports.paths.len(), exports.missed.len()), (1, 1));
    }
}
