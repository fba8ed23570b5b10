use std::iter::once;
use std::net::Ipv4Addr;

use super::*;
use crate::protocol::smb::tests::frame;

/// Windows opens, queries and closes a file in one compound, whose close cannot give the file's id.
#[test]
fn a_files_name_is_forgotten_when_the_compound_that_opened_it_closes_it() {
    /// What `frame` fills bodies with.
    const FILE: (u64, [u8; 16]) = (0, [0xfe; 16]);
    const BODY: usize = 4 + 64;
    const SOCKET: RawFd = 9;
    let tracker = Tracker::default();
    tracker.connected(SOCKET, Ipv4Addr::LOCALHOST.into(), Origin::HandedOver);
    let send = |bytes: &[u8]| {
        let sent = Sent { bytes: bytes.len(), is_short: false };
        tracker.sent(SOCKET, &mut once(Piece::Seen(bytes)), sent);
    };
    arm_core::raw::supply_file_names();
    let name = || Some(tracker.state().process.sessions.files.as_ref()?.get(FILE)?.to_vec());
    let mut compound = frame(&[(smb2::CREATE, 1, 64), (smb2::CLOSE, 2, 24)]);
    // The name's offset and length, the name, and the close's flag for a related request.
    compound[BODY + 44..][..4].copy_from_slice(&[120, 0, 2, 0]);
    compound[BODY + 56..][..2].copy_from_slice(b"a\0");
    compound[BODY + 64 + 16] = 4;

    tracker.received(SOCKET, &mut once(Piece::Seen(&compound)), None);
    send(&frame(&[(smb2::CREATE, 1, 88)]));
    assert_eq!(name(), Some(b"a".into()));
    send(&frame(&[(smb2::CLOSE, 2, 60)]));
    assert_eq!(name(), None);
}
