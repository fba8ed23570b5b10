use std::iter::once;
use std::net::Ipv4Addr;

use super::*;
use crate::protocol::smb::names::smb2;
use crate::protocol::smb::tests::frame;

const SOCKET: RawFd = 9;

#[test]
fn a_compound_goes_on_while_a_long_write_is_arriving() {
    const COMPOUND: usize = 0x1000;
    let tracker = Tracker::default();
    let receive = |bytes| tracker.received(SOCKET, &mut once(Piece::Seen(bytes)), None);
    let dispatch = |address| tracker.dispatching(address).map(|owner| owner.operations);
    let compound = frame(&[(smb2::CREATE, 1, 64), (smb2::READ, 2, 49)]);
    let write = frame(&[(smb2::WRITE, 3, 5000)]);

    tracker.connected(SOCKET, Ipv4Addr::LOCALHOST.into());
    receive(&compound);
    assert_eq!(dispatch(COMPOUND), None);
    receive(&write[..1000]);
    assert_eq!(dispatch(COMPOUND), Some([true, false, false]));
    receive(&write[1000..]);
    assert_eq!(dispatch(0x2000), Some([false, true, true]));
}

#[test]
fn only_a_lone_request_of_a_named_user_without_file_calls_is_routine() {
    let tracker = Tracker::default();
    let is_routine = |messages: &[_]| {
        let mut bytes = frame(messages);
        // The first message's session.
        bytes[4 + 40] = 7;
        tracker.received(SOCKET, &mut once(Piece::Seen(&bytes)), None);
        tracker.is_routine()
    };
    tracker.connected(SOCKET, Ipv4Addr::LOCALHOST.into());
    assert!(!is_routine(&[(smb2::CLOSE, 1, 24)]));
    tracker.dispatching(0x1000);
    tracker.user_is(b"alice");
    assert!(is_routine(&[(smb2::CLOSE, 2, 24)]));
    assert!(!is_routine(&[(smb2::READ, 3, 49)]));
    assert!(!is_routine(&[(smb2::SESSION_SETUP, 4, 24)]));
    assert!(!is_routine(&[(smb2::CLOSE, 5, 24), (smb2::CLOSE, 6, 24)]));
}

/// Windows opens, queries and closes a file in one compound, whose close cannot give the file's id.
#[test]
fn a_files_name_is_forgotten_when_the_compound_that_opened_it_closes_it() {
    /// What `frame` fills bodies with.
    const FILE: (u64, [u8; 16]) = (0, [0xfe; 16]);
    const BODY: usize = 4 + 64;
    let tracker = Tracker::default();
    tracker.state().sessions.files = Some(Default::default());
    let name = || Some(tracker.state().sessions.files.as_ref()?.get(FILE)?.to_vec());
    let mut compound = frame(&[(smb2::CREATE, 1, 64), (smb2::CLOSE, 2, 24)]);
    // The name's offset and length, the name, and the close's flag for a related request.
    compound[BODY + 44..][..4].copy_from_slice(&[120, 0, 2, 0]);
    compound[BODY + 56..][..2].copy_from_slice(b"a\0");
    compound[BODY + 64 + 16] = 4;

    tracker.connected(SOCKET, Ipv4Addr::LOCALHOST.into());
    tracker.received(SOCKET, &mut once(Piece::Seen(&compound)), None);
    tracker.sent(SOCKET, &mut once(Piece::Seen(&frame(&[(smb2::CREATE, 1, 88)]))));
    assert_eq!(name(), Some(b"a".into()));
    tracker.sent(SOCKET, &mut once(Piece::Seen(&frame(&[(smb2::CLOSE, 2, 60)]))));
    assert_eq!(name(), None);
}
