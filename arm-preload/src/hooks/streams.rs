//! The calls that move a connection's bytes.

use std::ffi::{c_int, c_uint, c_void};
use std::io;
use std::os::fd::RawFd;

use arm_core::Status;
use libc::{iovec, msghdr, off64_t};

use super::control::{self, passed_descriptors};
use super::memory::Memory;
use super::{aside, connections};
use crate::metadata;
use crate::server::{self, Origin, Sent, Stamp};

#[unsafe(link_section = ".text.hot")]
fn received(
    socket: RawFd,
    memory: Memory,
    flags: c_int,
    stamp: Option<Stamp>,
    result: isize,
) -> isize {
    const NOT_THE_STREAM: c_int = libc::MSG_PEEK | libc::MSG_OOB | libc::MSG_ERRQUEUE;
    if let Some(server) = server::of(socket).filter(|_| result > 0 && flags & NOT_THE_STREAM == 0) {
        let memory = if flags & libc::MSG_TRUNC == 0 { memory } else { Memory::Unseen(0) };
        aside(|| memory.show(result as usize, |pieces| server.received(socket, pieces, stamp)));
    }
    result
}

#[unsafe(link_section = ".text.hot")]
fn sent(socket: RawFd, memory: Memory, result: isize) -> isize {
    let Some(server) = server::of(socket) else { return result };
    if result > 0 {
        let bytes = result as usize;
        let sent = Sent { bytes, is_short: bytes < memory.len() };
        aside(|| memory.show(bytes, |pieces| server.sent(socket, pieces, sent)));
    } else if result < 0 && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock {
        aside(|| server.sent(socket, &mut std::iter::empty(), Sent { bytes: 0, is_short: true }));
    }
    result
}

/// Receives on a client's connection with a control buffer of our own, for the arrival's stamp.
/// The caller, who asked for no stamp, gets none.
fn receive_stamped(
    socket: RawFd,
    message: &mut msghdr,
    flags: c_int,
    real: impl FnOnce(*mut msghdr) -> isize,
) -> isize {
    let mut room = [0u64; 8];
    let mut ours = msghdr {
        msg_control: room.as_mut_ptr().cast(),
        msg_controllen: size_of_val(&room),
        ..*message
    };
    let result = real(&mut ours);
    if result >= 0 {
        (message.msg_namelen, message.msg_flags, message.msg_controllen) =
            (ours.msg_namelen, ours.msg_flags, 0);
    }
    let stamp = (result > 0).then(|| control::stamp(&ours)).flatten();
    received(socket, Memory::Many(ours.msg_iov, ours.msg_iovlen), flags, stamp, result)
}

fn receive_message(
    socket: RawFd,
    message: *mut msghdr,
    flags: c_int,
    real: impl FnOnce(*mut msghdr) -> isize,
) -> isize {
    if server::is_client(socket) && !message.is_null() {
        // SAFETY: the caller of `recvmsg` lends its header.
        let message = unsafe { &mut *message };
        if message.msg_controllen == 0 {
            return receive_stamped(socket, message, flags, real);
        }
        // This caller wants control messages: it gets all its own, and none of ours.
        aside(|| connections::stamp_arrivals(socket, false));
    }
    let result = real(message);
    if result < 0 || !server::has_begun() {
        return result;
    }
    // SAFETY: the call has succeeded with this header.
    let message = unsafe { &*message };
    passed_descriptors(message)
        .for_each(|descriptor| _ = connections::adopt(descriptor, Origin::HandedOver));
    let memory = Memory::Many(message.msg_iov, message.msg_iovlen);
    if let Some(server) =
        server::active().filter(|_| message.msg_namelen > 0 && !server::is_client(socket))
    {
        aside(|| memory.show(result as usize, |pieces| server.received_datagram(pieces)));
    }
    received(socket, memory, flags, None, result)
}

/// `recv` has no place for a stamp, and does what a `recvmsg` with one buffer does.
fn receive_plain(
    socket: RawFd,
    buffer: *mut c_void,
    size: usize,
    flags: c_int,
    real: impl FnOnce() -> isize,
) -> isize {
    if server::of(socket).is_none() {
        return real();
    }
    let mut only = iovec { iov_base: buffer, iov_len: size };
    // SAFETY: zeros are a header with no name and no buffers.
    let mut message = msghdr { msg_iov: &mut only, msg_iovlen: 1, ..unsafe { std::mem::zeroed() } };
    // SAFETY: the header describes the buffer that the caller of `recv` lends.
    unsafe { recvmsg(socket, &mut message, flags) }
}

fn sent_message(socket: RawFd, message: *const msghdr, result: isize) -> isize {
    let Some(server) = server::active().filter(|_| result >= 0) else {
        return sent(socket, Memory::Unseen(0), result);
    };
    // SAFETY: the call has succeeded with this header.
    let message = unsafe { &*message };
    for descriptor in passed_descriptors(message).filter(|&it| server::is_client(it)) {
        // The other process answers what is open, and does not count it again.
        aside(|| server::forget(descriptor, Status::Good));
        // If that process has gone, this one serves the connection after all.
        connections::adopt(descriptor, Origin::HandedOver);
    }
    let memory = Memory::Many(message.msg_iov, message.msg_iovlen);
    if !server::is_client(socket) && metadata::is_timing() {
        aside(|| memory.show(result as usize, |pieces| server.sent_elsewhere(pieces)));
    }
    sent(socket, memory, result)
}

hooks! {
    #[unsafe(link_section = ".text.hot")]
    fn read(socket: RawFd, buffer: *mut c_void, size: usize) -> isize,
        real => received(socket, Memory::One(buffer, size), 0, None, real(socket, buffer, size));
    fn __read_chk(socket: RawFd, buffer: *mut c_void, size: usize, room: usize) -> isize,
        real => received(socket, Memory::One(buffer, size), 0, None, real(socket, buffer, size, room));
    fn readv(socket: RawFd, list: *const iovec, count: c_int) -> isize,
        real => received(socket, Memory::Many(list, count as usize), 0, None, real(socket, list, count));
    fn recv(socket: RawFd, buffer: *mut c_void, size: usize, flags: c_int) -> isize,
        real => receive_plain(socket, buffer, size, flags, || real(socket, buffer, size, flags));
    fn __recv_chk(socket: RawFd, buffer: *mut c_void, size: usize, room: usize, flags: c_int) -> isize,
        real => received(socket, Memory::One(buffer, size), flags, None, real(socket, buffer, size, room, flags));
    #[unsafe(link_section = ".text.hot")]
    fn recvmsg(socket: RawFd, message: *mut msghdr, flags: c_int) -> isize,
        real => receive_message(socket, message, flags, |message| real(socket, message, flags));

    #[unsafe(link_section = ".text.hot")]
    fn write(socket: RawFd, buffer: *const c_void, size: usize) -> isize,
        real => sent(socket, Memory::One(buffer, size), real(socket, buffer, size));
    fn writev(socket: RawFd, list: *const iovec, count: c_int) -> isize,
        real => sent(socket, Memory::Many(list, count as usize), real(socket, list, count));
    fn send(socket: RawFd, buffer: *const c_void, size: usize, flags: c_int) -> isize,
        real => sent(socket, Memory::One(buffer, size), real(socket, buffer, size, flags));
    #[unsafe(link_section = ".text.hot")]
    fn sendmsg(socket: RawFd, message: *const msghdr, flags: c_int) -> isize,
        real => sent_message(socket, message, real(socket, message, flags));
    fn sendfile(socket: RawFd, file: RawFd, offset: *mut c_void, size: usize) -> isize,
        real => sent(socket, Memory::Unseen(size), real(socket, file, offset, size));
    fn sendfile64(socket: RawFd, file: RawFd, offset: *mut c_void, size: usize) -> isize,
        real => sent(socket, Memory::Unseen(size), real(socket, file, offset, size));
    fn splice(from: RawFd, from_offset: *mut off64_t, to: RawFd, to_offset: *mut off64_t, size: usize, flags: c_uint) -> isize,
        real => {
            let result = real(from, from_offset, to, to_offset, size, flags);
            sent(to, Memory::Unseen(0), received(from, Memory::Unseen(size), 0, None, result))
        };
}
