//! Lines of a bounded length.

use std::io::{self, BufRead};

use memchr::memchr;

use super::line::{self, Line};

/// An event fills at most a page of the kernel's.
const LINE_BYTES: usize = 64 << 10;

pub(super) struct Lines<R> {
    text: R,
    /// The current line with its end, or the current piece of one that is too long.
    pub(super) raw: Vec<u8>,
    pub(super) number: u64,
    continues: bool,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(text: R) -> Self {
        Self { text, raw: Vec::new(), number: 0, continues: false }
    }

    /// False at the end of the text.
    pub(super) fn advance(&mut self) -> io::Result<bool> {
        self.continues = self.is_cut();
        self.number += u64::from(!self.continues);
        self.raw.clear();
        // `read_until` would do, but its search is several times slower.
        loop {
            let ahead = self.text.fill_buf()?;
            let ahead = &ahead[..ahead.len().min(LINE_BYTES - self.raw.len())];
            let end = memchr(b'\n', ahead);
            let length = end.map_or(ahead.len(), |end| end + 1);
            self.raw.extend_from_slice(&ahead[..length]);
            self.text.consume(length);
            if end.is_some() || length == 0 {
                return Ok(!self.raw.is_empty());
            }
        }
    }

    fn is_cut(&self) -> bool {
        self.raw.len() == LINE_BYTES && !self.raw.ends_with(b"\n")
    }

    pub(super) fn classify(&self) -> Line<'_> {
        match (self.continues, self.is_cut()) {
            (true, _) => Line::Remark,
            (false, true) => Line::Stray("the line is longer than 64 KiB"),
            (false, false) => {
                let line = self.raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.raw);
                line::classify(line.trim_ascii_end())
            }
        }
    }
}
