//! What else a file may be that is given as a log, and what to do about it.

use arm_log::parse_line;
use memchr::memmem;

pub(super) const PREFIXED: &str = "its lines have a prefix, such as syslog's; cut that off, or \
    use `journalctl -o cat`";

pub(super) struct Foreign {
    pub(super) cause: &'static str,
    /// Whether there are records in it.
    pub(super) holds_log: bool,
}

/// The format that `text` begins in, if it is one of those that users mistake for a log.
pub(super) fn format_of(text: &[u8]) -> Option<Foreign> {
    let has = |part: &[u8]| memmem::find(text, part).is_some();
    let (cause, holds_log) = match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'p', 0, b'r', 0, ..] | [0, b'p', 0, b'r', ..] => {
            let cause = "it is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`";
            (cause, has(b"p\0r\0o\0c\0e\0s\0s\0 ") && has(b"g\0e\0t\0i\0d\0 "))
        }
        [0x04, 0x22, 0x4d, 0x18, ..] => ("it is packed with lz4; pipe it through `lz4cat`", false),
        [b'P', b'K', 3, 4, ..] => ("it is a zip archive; unpack it, and name its folder", false),
        // It holds its run's definitions as text.
        _ if text.starts_with(b"ARMSPOO") => {
            ("it is a spool; make a log of it with `arm-report recover`", false)
        }
        // The mark is 257 bytes into the header, or nearer once the runs of NULs are closed up.
        _ if memmem::find(&text[..text.len().min(263)], b"\0ustar").is_some() => {
            ("it is a tar archive; unpack it, and name its folder", has(b"\ngetid "))
        }
        _ if text.starts_with(b"process ")
            && !text.contains(&b'\n')
            && text.trim_ascii_end().contains(&b'\r') =>
        {
            ("its lines end in CR alone; convert it with `tr '\\r' '\\n'`", true)
        }
        _ => return None,
    };
    Some(Foreign { cause, holds_log })
}

/// Whether a `line` that is no record becomes one without its first words.
pub(super) fn has_prefixed_record(line: &[u8]) -> bool {
    const PREFIX_BYTES: usize = 256;
    let ends = (0..line.len().min(PREFIX_BYTES)).filter(|&at| b" :\t>]|".contains(&line[at]));
    ends.map(|end| &line[end + 1..]).any(|rest| matches!(parse_line(rest), Ok(Some(_))))
}
