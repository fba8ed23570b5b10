//! Reads the control messages of `recvmsg` and `sendmsg`. Nothing here can panic or set `errno`.

use std::ffi::c_int;
use std::os::fd::RawFd;

use libc::msghdr;

use crate::server::Stamp;

/// The level, type and data of each control message in `message`, which the kernel has accepted.
fn control_messages(message: &msghdr) -> impl Iterator<Item = (c_int, c_int, &[u8])> {
    // SAFETY: the header describes its own control buffer.
    let first = unsafe { libc::CMSG_FIRSTHDR(message).as_ref() };
    // SAFETY: as above.
    let all =
        std::iter::successors(first, |&last| unsafe { libc::CMSG_NXTHDR(message, last).as_ref() });
    all.map(|it| {
        let length = it.cmsg_len.saturating_sub(size_of::<libc::cmsghdr>());
        // SAFETY: a control message's data follows its header, up to its length.
        (it.cmsg_level, it.cmsg_type, unsafe {
            std::slice::from_raw_parts(libc::CMSG_DATA(it), length)
        })
    })
}

/// With multichannel, one smbd process hands a client's connection to another.
pub(super) fn passed_descriptors(message: &msghdr) -> impl Iterator<Item = RawFd> {
    let passes =
        control_messages(message).filter(|it| (it.0, it.1) == (libc::SOL_SOCKET, libc::SCM_RIGHTS));
    passes.flat_map(|it| it.2.as_chunks().0).map(|&bytes| RawFd::from_ne_bytes(bytes))
}

/// When the kernel received the bytes, if the socket notes that.
pub(super) fn stamp(message: &msghdr) -> Option<Stamp> {
    let stamp = control_messages(message)
        .find(|it| (it.0, it.1) == (libc::SOL_SOCKET, libc::SCM_TIMESTAMPNS))?;
    let &[seconds, nanos] = stamp.2.as_chunks().0 else { return None };
    let [seconds, nanos] = [seconds, nanos].map(|part| usize::from_ne_bytes(part) as u64);
    Some(Stamp { unix_ns: seconds.checked_mul(1_000_000_000)?.checked_add(nanos)? })
}
