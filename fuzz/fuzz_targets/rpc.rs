//! Any bytes, as either direction of an NFS connection: they read the same however they are split.
//! Also as the entries of a folder that Ganesha lists.

#![no_main]

#[allow(dead_code)]
#[path = "../../arm-preload/src/protocol/mod.rs"]
mod protocol;

use protocol::rpc::call::Call;
use protocol::rpc::names::{self, PROCEDURES};
use protocol::rpc::reply::Reply;
use protocol::rpc::stream::{Reader, Stream};
use protocol::{Piece, Unreadable};

/// Reads calls, or else the replies to `answered`.
#[derive(Default)]
struct Notes {
    answered: Option<Call>,
    reply: Option<Reply>,
    notes: Vec<String>,
}

impl Reader for Notes {
    fn begins(&mut self) {
        self.reply = None;
    }

    fn look(&mut self, window: &[u8]) -> Result<usize, Unreadable> {
        assert!(window.len() <= 2048);
        if self.answered.is_some() {
            return Reply::look(&mut self.reply, window, |_| self.answered);
        }
        self.notes.extend(Call::parse(window)?.map(|call| {
            let name = PROCEDURES[names::procedure_index(call.procedure)];
            format!("{call:?} {name} {:?}", call.operation.map(names::operation))
        }));
        Ok(0)
    }

    fn ends(&mut self, bytes: u64) {
        let end = self.reply.zip(self.answered).map(|(reply, call)| {
            (reply, reply.outcome.judge(call), reply.outcome.error(call.procedure))
        });
        self.notes.push(format!("{bytes} {end:?}"));
    }
}

fn read(answered: Option<Call>, bytes: &[u8], size: usize) -> (bool, Vec<String>) {
    let (mut stream, mut notes) = (Stream::default(), Notes { answered, ..Notes::default() });
    let read = bytes.chunks(size).try_for_each(|it| stream.feed(Piece::Seen(it), &mut notes));
    (read.is_ok(), notes.notes)
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, &[u8])| {
    let (size, kind, bytes) = (usize::from(input.0) + 1, u32::from(input.1), input.2);
    assert!(protocol::folder::count_entries(bytes) <= bytes.len() as u64 / 19);
    let (version, procedure, service) = (3 + kind % 2, kind / 2 % 8, kind / 16 % 4);
    let call = bytes_of(&[7, 0, 2, 100_003, version, procedure, 6, 16, 1, 0, 0, service, 0, 0]);
    let reply = bytes_of(&[7, 1, 0, 0, 0, 0]);
    // Small words after a good header reach the operations, which chance alone seldom does.
    let words = bytes_of(&Vec::from_iter(bytes.iter().map(|&byte| u32::from(byte))));
    for (answered, header) in [(None, &call), (Call::parse(&call).unwrap(), &reply)] {
        let mark = (1 << 31 | (header.len() + words.len()) as u32).to_be_bytes();
        for stream in [bytes, &[&mark[..], header, &words].concat()] {
            assert_eq!(read(answered, stream, size), read(answered, stream, usize::MAX));
        }
    }
});
