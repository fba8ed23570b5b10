//! Any bytes as an SMB connection: every field can be read, and how they are split changes nothing.
//! Also as a message between smbd's processes.

#![no_main]

#[allow(dead_code)]
#[path = "../../arm-preload/src/protocol/mod.rs"]
mod protocol;

use protocol::smb::internal;
use protocol::smb::message::{Kind, Message, kind};
use protocol::smb::names::{smb1, smb2};
use protocol::smb::status::{self, Question};
use protocol::smb::stream::{Event, Stream};
use protocol::{Piece, Unreadable, beginning};

fn outcome(code: u32) -> String {
    let questions = [Question::DfsReferral, Question::Search, Question::Other];
    format!("{} {:?}", status::name(code), questions.map(|it| status::judge(code, it)))
}

fn fields(Message { head, length }: Message<'_>) -> String {
    assert!(head.len() <= length.min(2048));
    match kind(head) {
        Some(Kind::Smb2(it)) => format!(
            "{:?} {:?} {:?}",
            (length, it.command(), it.id(), it.session(), it.tree(), outcome(it.status())),
            (
                it.is_interim(),
                it.is_related(),
                it.end_offset(),
                it.file(),
                it.ioctl(),
                it.purpose()
            ),
            (
                it.information().map(smb2::information),
                it.path(),
                it.bytes_moved(),
                it.created_file(),
                it.asks_for_caching()
            ),
        ),
        Some(Kind::Smb1(it)) => format!(
            "{:?} {:?} {:?}",
            (length, smb1::command(it.command()), it.id(), outcome(it.status())),
            (it.has_session(), it.is_reply(), it.gets_reply(), it.ioctl(), it.bytes_moved()),
            it.sub_command().map(|code| smb1::sub_command(it.command(), code)),
        ),
        other => format!("{other:?}"),
    }
}

fn read<'a>(mut pieces: impl Iterator<Item = Piece<'a>>) -> (Vec<String>, Result<(), Unreadable>) {
    let (mut stream, mut events) = (Stream::default(), Vec::new());
    let mut note = |event: Event<'_>| {
        events.push(match event {
            Event::Message(message) => fields(message),
            edge => format!("{edge:?}"),
        });
    };
    let result = pieces.try_for_each(|piece| stream.feed(piece, &mut note));
    (events, result)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[size, unseen], bytes)) = input.split_first_chunk() else { return };
    let header = beginning::<{ internal::HEADER_BYTES }>([Piece::Seen(bytes)].into_iter());
    assert_eq!(
        internal::break_target(&header, size.into()),
        internal::break_target(bytes, size.into())
    );
    // The same bytes also go into a good frame of each kind, which chance alone seldom makes.
    let prefix = (bytes.len() as u32 + 4).to_be_bytes();
    let framed = [0xfd, 0xfe, 0xff].map(|kind| [&prefix, &[kind][..], b"SMB", bytes].concat());
    for bytes in framed.iter().map(Vec::as_slice).chain([bytes]) {
        let parts = bytes.chunks(usize::from(size) + 1);
        assert_eq!(read(parts.clone().map(Piece::Seen)), read([Piece::Seen(bytes)].into_iter()));
        let _ = read(parts.enumerate().map(|(at, part)| {
            if at == usize::from(unseen) { Piece::Unseen(part.len()) } else { Piece::Seen(part) }
        }));
    }
});
