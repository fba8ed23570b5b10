//! What the kernel knows of a connection.

use std::ffi::c_int;
use std::os::fd::RawFd;

/// How what was sent last has fared.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sending {
    /// Since the last data went out, in steps of the kernel's tick.
    pub(crate) quiet_ns: u64,
    pub(crate) round_trip_ns: u64,
    /// For how long, in all, something has been unacknowledged.
    pub(crate) busy_ns: u64,
}

fn option<const N: usize>(socket: RawFd, level: c_int, name: c_int) -> Option<[u8; N]> {
    let (mut value, mut size) = ([0; N], N as libc::socklen_t);
    // SAFETY: the value is a live local of that size.
    let result =
        unsafe { libc::getsockopt(socket, level, name, value.as_mut_ptr().cast(), &mut size) };
    (result == 0).then_some(value)
}

pub(crate) fn sending(socket: RawFd) -> Option<Sending> {
    // Offsets in Linux's `tcp_info`, of which the C library declares only the oldest part.
    const LAST_DATA_SENT_MS: usize = 44;
    const RTT_US: usize = 68;
    const BUSY_TIME_US: usize = 168;
    let info = option::<{ BUSY_TIME_US + 8 }>(socket, libc::IPPROTO_TCP, libc::TCP_INFO)?;
    let short = |at: usize| Some(u64::from(u32::from_ne_bytes(*info[at..].first_chunk()?)));
    Some(Sending {
        quiet_ns: short(LAST_DATA_SENT_MS)? * 1_000_000,
        round_trip_ns: short(RTT_US)? * 1000,
        busy_ns: u64::from_ne_bytes(*info.last_chunk()?).saturating_mul(1000),
    })
}

pub(crate) fn is_quic(socket: RawFd) -> bool {
    // Linux's number for it, which the C library does not have yet.
    const IPPROTO_QUIC: c_int = 261;
    option(socket, libc::SOL_SOCKET, libc::SO_PROTOCOL) == Some(IPPROTO_QUIC.to_ne_bytes())
}
