//! Which mount point a file or an RPC client belongs to.
//!
//! No file ties an RPC client to its file system. But to list an NFS mount in `mountinfo` the kernel
//! calls a function that has both, so reading that file makes a tap tell them.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;

use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::listings::nfs_mounts;
use crate::capture::now_ns;
use crate::pairing::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Mount(u32),
    Device(u32),
}

/// The mounts at one time. A file system with several mount points has `None`.
struct Snapshot {
    read_ns: Range<u64>,
    points: FxHashMap<Key, Option<Text>>,
}

#[derive(Default)]
pub(super) struct Mounts {
    mountinfo: Option<File>,
    /// Events are read late, so these are all that may have held for those now being read.
    snapshots: VecDeque<Snapshot>,
    /// By RPC client.
    devices: FxHashMap<u32, u32>,
    /// The address of each mount's top folder, and when it was last listed.
    tops: FxHashMap<u64, u64>,
}

impl Mounts {
    /// Reads the mounts if they have changed. All events up to `reached_ns` are done with.
    pub(super) fn follow(&mut self, reached_ns: u64) -> io::Result<()> {
        self.pass(reached_ns);
        let file = match &mut self.mountinfo {
            Some(file) => {
                let mut change = [PollFd::new(file, PollFlags::PRI)];
                if poll(&mut change, Some(&Timespec::default())) != Ok(1) {
                    return Ok(());
                }
                file
            }
            unopened => unopened.insert(File::open("/proc/self/mountinfo")?),
        };
        let (mut text, start_ns) = (Vec::new(), now_ns());
        file.rewind()?;
        file.read_to_end(&mut text)?;
        self.learn(&text, start_ns..now_ns());
        Ok(())
    }

    fn learn(&mut self, mountinfo: &[u8], read_ns: Range<u64>) {
        let mut points = FxHashMap::default();
        for mount in nfs_mounts(mountinfo) {
            let point = Text::from(mount.point);
            let only = points.entry(Key::Device(mount.device)).or_insert(Some(point.clone()));
            only.take_if(|only| *only != point);
            points.insert(Key::Mount(mount.id), Some(point));
        }
        self.snapshots.push_back(Snapshot { read_ns, points });
    }

    fn pass(&mut self, reached_ns: u64) {
        while let Some(next) = self.snapshots.get(1).filter(|next| next.read_ns.end <= reached_ns) {
            // One that is still there was listed again by that reading.
            self.tops.retain(|_, listed_ns| *listed_ns >= next.read_ns.start);
            self.snapshots.pop_front();
        }
    }

    /// Numbers are used again, so all snapshots that have this one must agree.
    pub(super) fn point(&self, key: Key) -> Option<Text> {
        let mut points = self.snapshots.iter().filter_map(|snapshot| snapshot.points.get(&key));
        let first = points.next()?;
        points.all(|point| point == first).then(|| first.clone())?
    }

    pub(super) fn point_of_client(&self, client: u32) -> Option<Text> {
        self.point(Key::Device(*self.devices.get(&client)?))
    }

    pub(super) fn listed(
        &mut self,
        top: u64,
        device: u32,
        clients: impl Iterator<Item = u32>,
        time_ns: u64,
    ) {
        self.tops.insert(top, time_ns);
        self.devices.extend(clients.map(|client| (client, device)));
    }

    pub(super) fn is_top(&self, entry: u64) -> bool {
        self.tops.contains_key(&entry)
    }

    pub(super) fn freed(&mut self, client: u32) {
        self.devices.remove(&client);
    }

    /// Lost events may have freed any client, so all are listed afresh.
    pub(super) fn forget(&mut self) {
        self.mountinfo = None;
        self.devices.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn point(mounts: &Mounts, key: Key) -> Option<String> {
        mounts.point(key).map(|point| String::from_utf8(point.to_vec()).unwrap())
    }

    #[test]
    fn a_file_system_with_two_mount_points_has_neither() {
        let mut mounts = Mounts::default();
        mounts.learn(b"30 1 0:45 / /a rw - nfs h:/ rw\n31 1 0:45 / /b rw - nfs h:/ rw\n", 0..1);
        assert_eq!(point(&mounts, Key::Device(45)), None);
        assert_eq!(point(&mounts, Key::Mount(31)).unwrap(), "/b");
    }

    #[test]
    fn a_number_that_was_used_again_names_nothing_until_the_events_have_caught_up() {
        let mut mounts = Mounts::default();
        mounts.learn(b"30 1 0:45 / /old rw - nfs h:/ rw\n", 99..100);
        mounts
            .learn(b"30 1 0:45 / /new rw - nfs h:/ rw\n31 1 0:46 / /b rw - nfs h:/ rw\n", 199..200);
        mounts.pass(199);
        assert_eq!(point(&mounts, Key::Mount(30)), None);
        assert_eq!(point(&mounts, Key::Mount(31)).unwrap(), "/b");
        mounts.pass(200);
        assert_eq!(point(&mounts, Key::Mount(30)).unwrap(), "/new");
    }
}
