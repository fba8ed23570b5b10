//! Where clients' connections begin and end.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::net::TcpStream;
use std::os::fd::{FromRawFd, RawFd};

use arm_core::{Status, raw};
use libc::{epoll_event, sockaddr, socklen_t};

use super::{aside, metadata};
use crate::metadata::Kind;
use crate::os::tcp;
use crate::server::{self, Origin};

/// Follows `descriptor`, which is new to this process, if it is a TCP connection.
pub(super) fn adopt(descriptor: RawFd, origin: Origin) -> RawFd {
    if descriptor < 0 || !server::has_begun() {
        return descriptor;
    }
    aside(|| {
        server::forget(descriptor, Status::Aborted);
        // SAFETY: the descriptor is open, and is not closed here.
        let socket = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(descriptor) });
        if tcp::is_quic(descriptor) {
            return raw::blind_spot("connections over QUIC");
        }
        // Only TCP has this option.
        if let (Ok(client), Ok(_)) = (socket.peer_addr(), socket.nodelay()) {
            // One that is not followed must not keep the stamps that it has inherited.
            stamp_arrivals(descriptor, server::follow(descriptor, client.ip(), origin));
        }
    });
    descriptor
}

/// Asks the kernel to note when bytes arrive. `streams` keeps those notes from the server.
pub(super) fn stamp_arrivals(socket: RawFd, on: bool) {
    let (on, size): (c_int, _) = (on.into(), size_of::<c_int>() as socklen_t);
    // SAFETY: the value is a live local of that size.
    unsafe {
        libc::setsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_TIMESTAMPNS,
            (&raw const on).cast(),
            size,
        )
    };
}

/// A connection inherits the option, so that bytes which come before its `accept` are stamped too.
fn listening(listener: RawFd, result: c_int) -> c_int {
    if result == 0 && server::active().is_some() {
        // SAFETY: the descriptor is open, and is not closed here.
        let socket = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(listener) });
        let is_tcp = || socket.nodelay().is_ok() && !tcp::is_quic(listener);
        aside(|| is_tcp().then(|| stamp_arrivals(listener, true)));
    }
    result
}

#[inline(always)]
fn closing(descriptor: RawFd) {
    if server::is_client(descriptor) {
        aside(|| server::forget(descriptor, Status::Aborted));
    }
}

/// `dup2` and `dup3` close their target, if they succeed and it is not their source.
fn replaced(source: RawFd, result: RawFd) -> RawFd {
    if result != source {
        closing(result);
    }
    result
}

hooks! {
    fn listen(listener: RawFd, backlog: c_int) -> c_int,
        real => listening(listener, real(listener, backlog));
    fn accept(listener: RawFd, peer: *mut sockaddr, size: *mut socklen_t) -> RawFd,
        real => adopt(real(listener, peer, size), Origin::Accepted);
    fn accept4(listener: RawFd, peer: *mut sockaddr, size: *mut socklen_t, flags: c_int) -> RawFd,
        real => adopt(real(listener, peer, size, flags), Origin::Accepted);
    #[unsafe(link_section = ".text.hot")]
    fn close(descriptor: RawFd) -> c_int, real => {
        if !server::is_client(descriptor) {
            metadata::if_timing(|| crate::metadata::leaving(descriptor));
            return metadata::timed(Kind::Close, |_| None, || real(descriptor));
        }
        closing(descriptor);
        let result = real(descriptor);
        server::active().and_then(|server| aside(|| server.parted()));
        result
    };
    #[unsafe(link_section = ".text.hot")]
    fn epoll_wait(set: RawFd, events: *mut epoll_event, room: c_int, timeout_ms: c_int) -> c_int, real => {
        metadata::if_timing(|| server::active().map(|server| server.idle()));
        real(set, events, room, timeout_ms)
    };
    fn dup2(source: RawFd, target: RawFd) -> RawFd, real => replaced(source, real(source, target));
    fn dup3(source: RawFd, target: RawFd, flags: c_int) -> RawFd,
        real => replaced(source, real(source, target, flags));
}
