//! An NFS client that sends exactly the bytes that a test asks for.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

/// The user in every call that names no other.
pub const UID: u32 = 4242;

/// One connection.
pub struct Client(pub TcpStream);

impl Client {
    /// To the server that this thread started last.
    pub fn connect(_inside_its_network: &crate::Ganesha) -> Self {
        let socket = TcpStream::connect("127.0.0.1:12049").unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
        Self(socket)
    }

    /// Sends a call in two fragments, and gives its size.
    pub fn send(&mut self, xid: u32, version: u32, procedure: u32, arguments: &[u8]) -> usize {
        self.send_as(UID, [xid, version, procedure], arguments)
    }

    /// The same, as another user.
    pub fn send_as(&mut self, uid: u32, call: [u32; 3], arguments: &[u8]) -> usize {
        let [xid, version, procedure] = call;
        let header = [xid, 0, 2, 100_003, version, procedure, 1, 20, 0, 0, uid, uid, 0, 0, 0];
        let call = [&words(&header), arguments].concat();
        let (first, last) = call.split_at(call.len() / 8 * 4);
        let marks = [first.len() as u32, 1 << 31 | last.len() as u32].map(u32::to_be_bytes);
        self.0.write_all(&[&marks[0], first, &marks[1], last].concat()).unwrap();
        call.len()
    }

    /// The next reply, without its record marks.
    pub fn receive(&mut self) -> Vec<u8> {
        let (mut reply, mut mark) = (Vec::new(), [0; 4]);
        while mark[0] < 0x80 {
            self.0.read_exact(&mut mark).unwrap();
            let at = reply.len();
            reply.resize(at + (u32::from_be_bytes(mark) & !(1 << 31)) as usize, 0);
            self.0.read_exact(&mut reply[at..]).unwrap();
        }
        reply
    }
}

/// Numbers in XDR.
pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// Bytes in XDR.
pub fn opaque(bytes: &[u8]) -> Vec<u8> {
    [&words(&[bytes.len() as u32]), bytes, &[0; 3][..bytes.len().wrapping_neg() % 4]].concat()
}

/// A compound that looks up an exported file, and then does `operations`.
pub fn compound(file: &str, operations: &[Vec<u8>]) -> Vec<u8> {
    let beginning = words(&[0, 0, 3 + operations.len() as u32, 24]);
    [beginning, lookup("export"), lookup(file), operations.concat()].concat()
}

/// A step into a folder, as one of a compound's operations.
pub fn lookup(name: &str) -> Vec<u8> {
    [words(&[15]), opaque(name.as_bytes())].concat()
}

/// A read, as one of a compound's operations.
pub fn read(offset: u32, size: u32) -> Vec<u8> {
    words(&[25, 0, 0, 0, 0, 0, offset, size])
}

/// A write that must reach the disk before its reply.
pub fn write(offset: u32, bytes: &[u8]) -> Vec<u8> {
    [words(&[38, 0, 0, 0, 0, 0, offset, 2]), opaque(bytes)].concat()
}
