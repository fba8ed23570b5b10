//! Which server this process is, and which of its descriptors are clients' connections.

use std::net::IpAddr;
use std::os::fd::RawFd;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arm_core::{Status, raw};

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

/// What the hooks tell a server's tracker. Each call comes after the server's own has returned,
/// except that `closed` comes before, while the descriptor cannot be anyone else's.
pub(crate) trait Server: Sync {
    fn connected(&self, socket: RawFd, client: IpAddr);

    fn received(&self, socket: RawFd, pieces: Pieces<'_, '_>, stamp: Option<Stamp>);

    fn sent(&self, socket: RawFd, pieces: Pieces<'_, '_>);

    /// The requests that are still open on `socket` end with `status`.
    fn closed(&self, socket: RawFd, status: Status);

    /// The descriptor that `closed` named has now been closed.
    fn parted(&self) {}

    /// The process is exiting: no open request will be answered.
    fn exiting(&self);
}

static SERVER: OnceLock<&'static dyn Server> = OnceLock::new();
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static IS_CLIENT: [AtomicBool; DESCRIPTORS] = [const { AtomicBool::new(false) }; DESCRIPTORS];

/// Begins to measure, if `program` is a server that we know.
pub(crate) fn activate(program: &str) {
    let tracker: fn() -> &'static dyn Server = match program {
        "smbd" => || samba::tracker(),
        "ganesha.nfsd" => || &ganesha::TRACKER,
        // smbd's own helpers inherit the library, and are no mistake of the user's.
        _ if program.starts_with("samba-") || program.starts_with("rpcd_") => return,
        _ => {
            return raw::warn(format_args!(
                "libarm_preload.so measures smbd and ganesha.nfsd, and does nothing in {program:?}"
            ));
        }
    };
    class::begin(program);
    if raw::is_recording() {
        SERVER.get_or_init(tracker);
    }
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
pub(crate) fn follow(socket: RawFd, client: IpAddr) -> bool {
    let (Some(server), Some(is_client)) =
        (active().filter(|_| raw::has_headroom()), IS_CLIENT.get(socket as usize))
    else {
        class::count_unreadable_stream(&client.to_string());
        return false;
    };
    server.connected(socket, client.to_canonical());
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
