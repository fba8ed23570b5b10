//! How a log begins, which tells it from all others whatever file it is in.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use arm_log::parse::Fault;
use arm_log::{Body, parse_line};
use rustix::fs::{SeekFrom, seek};

use crate::input::lines::{Lines, Next};
use crate::input::runs::Binding;
use crate::input::unpack::Packing;

const READ_BYTES: usize = 4 << 10;

/// A file that has more lines than this before any record is no log.
const STRAY_LINES: usize = 64;

/// It covers the first record that is no definition: two files of one run may agree up to there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Opening {
    /// The time of that record. First, so that older logs sort before newer ones.
    unix_ns: i64,
    hash: u64,
    /// It is known to go on from an earlier file. A recorder begins such a file with a write of
    /// nothing but definitions, which bear the time of its next write.
    pub(super) is_sequel: bool,
}

/// A position in a file that others read too.
pub(super) struct Reader {
    file: Rc<File>,
    pub(super) offset: u64,
}

impl Reader {
    /// At `offset`, or past the sparse hole there: copytruncate can leave one.
    pub(super) fn new(file: &Rc<File>, offset: u64) -> Self {
        let offset = seek(&**file, SeekFrom::Data(offset)).unwrap_or(offset);
        Self { file: Rc::clone(file), offset }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

/// `None` for a file that is no log, or has only definitions so far.
pub(super) fn examine(file: &Rc<File>) -> io::Result<Option<(Opening, Packing)>> {
    let (packing, _) = Packing::sniff(&mut Reader::new(file, 0))?;
    let mut lines = Lines::new(packing.unpack(Reader::new(file, 0))?);
    let (mut hasher, mut binding, mut strays) = (DefaultHasher::new(), None, 0);
    let (mut first_init, mut is_sequel) = (None, false);
    while binding.is_some() || strays < STRAY_LINES {
        let length = match lines.peek(READ_BYTES)? {
            Next::Whole(length) => length,
            Next::Unended(length) if !lines.ended() || length < lines.unread().len() => {
                lines.consume(length + 1);
                strays += 1;
                continue;
            }
            Next::Unended(_) | Next::TooLong | Next::End => break,
        };
        let line = &lines.unread()[..length];
        line.hash(&mut hasher);
        match parse_line(line) {
            Ok(Some(record)) => match record.body {
                Body::Process { .. } => {
                    binding = Binding::of(&record);
                    is_sequel |= first_init == Some((record.pid, record.time_ns));
                }
                Body::Init { .. } => first_init = first_init.or(Some((record.pid, record.time_ns))),
                Body::GetId { .. } => {}
                // Where the `process` line was cut off, the next write brings one.
                _ => {
                    if let Some(binding) = binding {
                        let unix_ns = binding.unix_ns(record.time_ns);
                        let opening = Opening { unix_ns, hash: hasher.finish(), is_sequel };
                        return Ok(Some((opening, packing)));
                    }
                }
            },
            Err(error) if matches!(error.fault, Fault::LaterVersion(_)) => {
                return Err(io::Error::other(error.to_string()));
            }
            _ => strays += 1,
        }
        lines.consume(length + 1);
    }
    Ok(None)
}
