use std::iter::once;
use std::net::Ipv4Addr;

use super::*;
use crate::protocol::smb::names::smb2;
use crate::protocol::smb::tests::frame;

#[test]
fn a_compound_goes_on_while_a_long_write_is_arriving() {
    const SOCKET: RawFd = 9;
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
    const SOCKET: RawFd = 9;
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
