//! Which server this process is, and which of its descriptors are clients' connections.

use std::net::IpAddr;
use std::os::fd::RawFd;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::Status;
use arm_core::raw::{self, LabelRules};

use crate::disk::{self, Operation, Owner};
use crate::protocol::Piece;
use crate::{class, ganesha, samba};

/// Linux's usual limit on descriptors.
pub(crate) const DESCRIPTORS: usize = 1 << 20;

/// What one call moved, in order.
pub(crate) type Pieces<'a, 'b> = &'a mut dyn Iterator<Item = Piece<'b>>;

/// When bytes reached the kernel.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    pub(crate) unix_ns: u64,
}

impl Stamp {
    /// How long they have waited by now. It reads the clock, so only a message's first bytes ask.
    pub(crate) fn wait_ns(self) -> Option<u64> {
        raw::unix_ns().checked_sub(self.unix_ns)
    }
}

/// How much of what a call was given it has sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sent {
    pub(crate) bytes: usize,
    /// The socket had no room for the rest.
    pub(crate) is_short: bool,
}

/// How a connection came to this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Accepted,
    HandedOver,
}

/// What the hooks tell a server's tracker. Each call comes after the server's own has returned,
/// except that `closed` comes before, while the descriptor cannot be anyone else's.
pub(crate) trait Server: Sync {
    fn connected(&self, socket: RawFd, client: IpAddr, origin: Origin);

    fn received(&self, socket: RawFd, pieces: Pieces<'_, '_>, stamp: Option<Stamp>);

    fn sent(&self, socket: RawFd, pieces: Pieces<'_, '_>, sent: Sent);

    /// A message has come from the network, outside any connection.
    fn received_datagram(&self, _: Pieces<'_, '_>) {}

    /// A thread that serves requests has sent a message, and not to a client.
    fn sent_elsewhere(&self, _: Pieces<'_, '_>) {}

    /// A thread that serves requests is about to wait for its next event.
    fn idle(&self);

    /// Such a thread is about to look up a name.
    fn looking_up(&self) {}

    /// Whose read, write or sync this thread is about to make.
    fn owner_of(&self, operation: Operation, end_offset: Option<u64>) -> Option<Owner> {
        disk::owner().filter(|owner| owner.makes(operation, end_offset))
    }

    /// The name of an open file, within the share or export that this thread is working in.
    fn name(&self, file: RawFd) -> Option<String>;

    /// The requests that are still open on `socket` end with `status`.
    fn closed(&self, socket: RawFd, status: Status);

    /// The descriptor that `closed` named has now been closed.
    fn parted(&self) {}

    /// The process is exiting: no open request will be answered.
    fn exiting(&self);
}

#[unsafe(link_section = ".data.hot")]
static SERVER: OnceLock<&'static dyn Server> = OnceLock::new();
#[unsafe(link_section = ".data.hot")]
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static IS_CLIENT: [AtomicBool; DESCRIPTORS] = [const { AtomicBool::new(false) }; DESCRIPTORS];

/// Begins to measure, if `program` is a server that we know.
pub(crate) fn activate(program: &str) {
    let (tracker, rules): (fn() -> &'static dyn Server, _) = match program {
        "smbd" => (|| samba::begin(), LabelRules { kept_only: &[], caseless: &["share"] }),
        "ganesha.nfsd" => (|| ganesha::begin(), LabelRules { kept_only: &["xid"], caseless: &[] }),
        _ if is_helper(program) => return,
        _ => {
            return raw::warn(format_args!(
                "libarm_preload.so measures smbd and ganesha.nfsd, and does nothing in {program:?}"
            ));
        }
    };
    raw::label_rules(rules);
    raw::supply_file_names();
    class::begin(program);
    if raw::is_recording() {
        SERVER.get_or_init(tracker);
    }
}

/// A server's helpers, and its unit's other commands, inherit the library by no mistake of the user's.
fn is_helper(program: &str) -> bool {
    const UNITS: [&str; 3] = ["/smbd.service\n", "/smb.service\n", "/nfs-ganesha.service\n"];
    let is_in_unit = |groups: String| UNITS.iter().any(|unit| groups.contains(unit));
    program.starts_with("samba-")
        || program.starts_with("rpcd_")
        || std::fs::read_to_string("/proc/self/cgroup").is_ok_and(is_in_unit)
}

/// Whether this process is being measured, or once was.
#[inline]
pub(crate) fn has_begun() -> bool {
    SERVER.get().is_some()
}

/// The tracker, while this process is being measured.
#[inline]
pub(crate) fn active() -> Option<&'static dyn Server> {
    SERVER.get().copied().filter(|_| !HAS_FAILED.load(Relaxed))
}

/// Ends all measuring, after a fault of our own.
pub(crate) fn give_up() {
    if !HAS_FAILED.swap(true, Relaxed) {
        raw::refuse();
        raw::warn(format_args!("libarm_preload.so met a fault of its own, and measures no more"));
    }
}

/// Whether `descriptor` is a client's connection, also after measuring has ended.
#[inline]
pub(crate) fn is_client(descriptor: RawFd) -> bool {
    IS_CLIENT.get(descriptor as usize).is_some_and(|is_client| is_client.load(Relaxed))
}

/// The tracker, if `descriptor` is a client's connection. It takes no lock.
#[inline]
pub(crate) fn of(descriptor: RawFd) -> Option<&'static dyn Server> {
    is_client(descriptor).then(active)?
}

/// Begins to follow `socket`. False if it cannot be.
pub(crate) fn follow(socket: RawFd, client: IpAddr, origin: Origin) -> bool {
    let (Some(server), Some(is_client)) =
        (active().filter(|_| raw::has_headroom()), IS_CLIENT.get(socket as usize))
    else {
        class::count_unreadable_stream(&client.to_string());
        return false;
    };
    server.connected(socket, client.to_canonical(), origin);
    is_client.store(true, Relaxed);
    true
}

/// Stops following `descriptor`, if it was followed.
#[cold]
pub(crate) fn forget(descriptor: RawFd, status: Status) {
    if is_client(descriptor) {
        IS_CLIENT[descriptor as usize].store(false, Relaxed);
        active().inspect(|server| server.closed(descriptor, status));
    }
}
