//! The file, device or peer behind the descriptors that a thread waits on.

use std::fs;
use std::net::SocketAddr;

use arm_log::state::StateKind::{Disk, Network, Sleep};
use procfs::process::{FDInfo, FDTarget, Process};
use rustix::fs::{AtFlags, FileType, OFlags, StatxFlags, major, makedev, minor, statx};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType, netlink};

use super::Cause;
use crate::host::{Target, ids_in, name_process};
use crate::kernel;

/// With more than this, a wait for any of them is an event loop's.
const WAITED_ON: usize = 8;

/// The other end of a pipe is looked for among so many descriptors, in processes of near pids.
const SEARCHED: usize = 1000;

const PEERS: usize = 256;

pub(super) enum Descriptor {
    /// The path is given only where the host logs names.
    File {
        path: Option<String>,
        device: u64,
        inode: u64,
    },
    /// A socket or a pipe, in words.
    Channel(String),
    Other,
}

pub(super) fn describe(target: &mut Target, descriptor: i32) -> Option<Descriptor> {
    let info = target.process.fd_from_fd(descriptor).ok()?;
    let (inode, nameless) = match info.target {
        FDTarget::Socket(inode) => (inode, "a socket"),
        FDTarget::Pipe(inode) => (inode, "a pipe"),
        FDTarget::Path(path) => {
            let (kind, device, inode) = stat(&target.process, descriptor)?;
            return Some(match kind {
                FileType::Fifo => Descriptor::Channel("a named pipe".into()),
                FileType::CharacterDevice => Descriptor::Other,
                _ => Descriptor::File {
                    path: target.names_files.then(|| path.display().to_string()),
                    device,
                    inode,
                },
            });
        }
        _ => return Some(Descriptor::Other),
    };
    if target.peers.len() >= PEERS {
        target.peers.clear();
    }
    let peer = target.peers.entry(inode).or_insert_with(|| match info.target {
        FDTarget::Pipe(_) => {
            let is_other_end = |it: &FDInfo| it.target == info.target && it.mode != info.mode;
            Some(format!("a pipe to the {}", owner(&target.process, is_other_end)?))
        }
        _ => Some(format!("the connection to {}", socket_peer(&target.process, inode)?)),
    });
    Some(Descriptor::Channel(peer.clone().unwrap_or_else(|| nameless.into())))
}

/// The kind, the device and the inode. It asks no file server, which may be the one that hangs.
pub(crate) fn stat(process: &Process, descriptor: i32) -> Option<(FileType, u64, u64)> {
    let file = process
        .open_relative_flags(format!("fd/{descriptor}"), OFlags::PATH | OFlags::CLOEXEC)
        .ok()?;
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
    let found = statx(file, "", flags, StatxFlags::TYPE | StatxFlags::INO).ok()?;
    let kind = FileType::from_raw_mode(found.stx_mode.into());
    let device = match kind {
        FileType::BlockDevice => makedev(found.stx_rdev_major, found.stx_rdev_minor),
        _ => makedev(found.stx_dev_major, found.stx_dev_minor),
    };
    Some((kind, device, found.stx_ino))
}

/// `vda1`, or what is mounted where there is no block device: `nfs4 filer:/home`.
pub(super) fn device_name(target: &Target, device: u64) -> String {
    let numbers = format!("{}:{}", major(device), minor(device));
    let block = fs::read_link(format!("/sys/dev/block/{numbers}")).ok();
    let mounted = || {
        let mount = target.process.mountinfo().ok()?.into_iter().find(|it| it.majmin == numbers)?;
        let source = mount.mount_source.filter(|source| *source != mount.fs_type);
        Some([Some(mount.fs_type), source].into_iter().flatten().collect::<Vec<_>>().join(" "))
    };
    let block = block.and_then(|path| Some(path.file_name()?.display().to_string()));
    block.or_else(mounted).unwrap_or_else(|| format!("device {numbers}"))
}

fn socket_peer(process: &Process, inode: u64) -> Option<String> {
    let unix = process.unix().unwrap_or_default();
    if unix.iter().any(|socket| socket.inode == inode) {
        let peer = unix_peer(inode)?;
        let path =
            unix.into_iter().find(|socket| socket.inode == peer).and_then(|socket| socket.path);
        let by_owner =
            || Some(format!("the {}", owner(process, |it| it.target == FDTarget::Socket(peer))?));
        return path.map(|path| path.display().to_string()).or_else(by_owner);
    }
    let tcp = [Process::tcp, Process::tcp6]
        .into_iter()
        .flat_map(|list| list(process).unwrap_or_default());
    let udp = [Process::udp, Process::udp6]
        .into_iter()
        .flat_map(|list| list(process).unwrap_or_default());
    let mut all = tcp
        .map(|it| (it.inode, it.remote_address))
        .chain(udp.map(|it| (it.inode, it.remote_address)));
    let (_, peer) = all.find(|socket| socket.0 == inode).filter(|socket| socket.1.port() != 0)?;
    Some(SocketAddr::new(peer.ip().to_canonical(), peer.port()).to_string())
}

fn unix_peer(inode: u64) -> Option<u64> {
    let socket =
        net::socket(AddressFamily::NETLINK, SocketType::RAW, Some(netlink::SOCK_DIAG)).ok()?;
    net::send(&socket, &kernel::unix_peer_request(inode.try_into().ok()?), SendFlags::empty())
        .ok()?;
    let mut reply = [0; 256];
    let (length, _) = net::recv(&socket, &mut reply, RecvFlags::DONTWAIT).ok()?;
    kernel::unix_peer(&reply[..length]).map(u64::from)
}

/// Another process that has such a descriptor.
fn owner(process: &Process, is_it: impl Fn(&FDInfo) -> bool) -> Option<String> {
    let mut pids: Vec<_> = ids_in("/proc").filter(|&pid| pid != process.pid).collect();
    pids.sort_by_key(|pid| pid.abs_diff(process.pid));
    let of = |pid| {
        Process::new(pid)
            .and_then(|it| it.fd())
            .into_iter()
            .flatten()
            .flatten()
            .map(move |it| (pid, it))
    };
    name_process(
        pids.into_iter().take(SEARCHED / 16).flat_map(of).take(SEARCHED).find(|it| is_it(&it.1))?.0,
    )
}

/// A wait in the call `name` on one descriptor.
pub(super) fn one(target: &mut Target, name: &str, descriptor: i32) -> Option<Cause> {
    Some(match describe(target, descriptor)? {
        Descriptor::File { path, device, .. } => {
            let of = path.map(|path| format!(" of {path}")).unwrap_or_default();
            let what = format!("{name}{of} on {}", device_name(target, device));
            Cause { device: Some(device), ..Cause::new(Disk, what) }
        }
        Descriptor::Channel(channel) => Cause::new(Network, format!("{name} on {channel}")),
        Descriptor::Other => Cause::new(Sleep, name),
    })
}

/// A wait for any of several. It is for a peer if it is for room to write, or for nothing but peers.
pub(super) fn any(target: &mut Target, name: &str, arguments: [u64; 6]) -> Cause {
    let mut waited_on = members(target, name, arguments);
    if waited_on.iter().any(|it| it.1) {
        waited_on.retain(|it| it.1);
    }
    let is_channel = |process: &Process, descriptor| {
        matches!(stat(process, descriptor), Some((FileType::Socket | FileType::Fifo, ..)))
    };
    match waited_on[..] {
        [(only, _)]
            if let Some(cause) = one(target, name, only).filter(|it| it.kind == Network) =>
        {
            cause
        }
        [_, _, ..]
            if waited_on.len() <= WAITED_ON
                && waited_on.iter().all(|it| is_channel(&target.process, it.0)) =>
        {
            Cause::new(Network, format!("{name} on {} sockets or pipes", waited_on.len()))
        }
        _ => Cause::new(Sleep, name),
    }
}

/// Each descriptor, and whether the wait is for room to write to it.
fn members(target: &Target, name: &str, [first, second, third, ..]: [u64; 6]) -> Vec<(i32, bool)> {
    if name.starts_with("epoll") {
        // One that is edge-triggered asks for everything, all the time.
        let is_output =
            |events: u32| events as i32 & (libc::EPOLLOUT | libc::EPOLLET) == libc::EPOLLOUT;
        let info = target.text(&format!("fdinfo/{}", first as i32));
        return kernel::epoll_members(&info)
            .map(|(member, events)| (member, is_output(events)))
            .collect();
    }
    if name.ends_with("poll") {
        let entries = target.bytes(first, 8 * second.min(1024) as usize);
        let entry = |&[a, b, c, d, low, high, ..]: &[u8; 8]| {
            (i32::from_ne_bytes([a, b, c, d]), i16::from_ne_bytes([low, high]) & libc::POLLOUT != 0)
        };
        return entries.as_chunks().0.iter().map(entry).filter(|entry| entry.0 >= 0).collect();
    }
    let count = (first as usize).min(1024);
    let set = |(address, is_output)| {
        let bits = target.bytes(address, count.div_ceil(8));
        let members =
            (0..count.min(8 * bits.len())).filter(move |at| bits[at / 8] >> (at % 8) & 1 == 1);
        members.map(move |at| (at as i32, is_output))
    };
    [(second, false), (third, true)].into_iter().flat_map(set).collect()
}
