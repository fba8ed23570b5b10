//! What can be saved of a line that a crash, a full disk or copytruncate cut short.

use arm_log::{Body, Record, parse_line};
use memchr::memmem;

/// The `process` line with which the next write began, right after a torn line.
pub(super) fn appended_process(line: &[u8]) -> Option<(usize, Record<'_>)> {
    memmem::find_iter(line, b"process ")
        .filter(|&at| at > 0)
        .find_map(|at| Some((at, parse_line(&line[at..]).ok()??)))
}

/// Whether `line` looks like a record that has lost the first letters of its kind.
pub(super) fn lost_its_beginning(line: &[u8]) -> bool {
    const KINDS: &str =
        "process init getid blind start update stop discard lost paused totals end exit ";
    let word = memchr::memchr(b' ', line).map(|space| &line[..=space]);
    word.is_some_and(|word| word.len() > 1 && memmem::find(KINDS.as_bytes(), word).is_some())
}

/// Whether more could have followed the last value of `record`, and would have mattered.
pub(super) fn takes_attributes(record: &Record<'_>) -> bool {
    matches!(record.body, Body::Start { .. } | Body::Update { .. } | Body::Stop { .. })
}

/// What a log has shown so far of how long its numbers get.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LargestNumbers {
    application: u32,
    class: u32,
    /// Of the latest record.
    pub(super) time_ns: u64,
}

impl LargestNumbers {
    #[inline(always)]
    pub(super) fn note(&mut self, record: &Record<'_>) {
        self.time_ns = record.time_ns;
        match record.body {
            Body::Init { application, .. } => self.application = self.application.max(application),
            Body::GetId { class, .. } => self.class = self.class.max(class),
            _ => {}
        }
    }

    /// Whether the last value on `line`, which has no line end, is sure to be all there.
    pub(super) fn vouch_for(&self, line: &[u8], record: &Record<'_>) -> bool {
        let last_word = line.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
        let no_longer_id = |id: u32, highest: u32| highest > 0 && id > highest / 10;
        match record.body {
            // Without its place or its last labels it would count in the wrong row.
            Body::Totals(_) => false,
            _ if line.last().is_some_and(|byte| b"\" \t\r".contains(byte)) => true,
            Body::Process { .. } => true,
            _ if last_word.contains(&b'=') => {
                matches!(last_word, b"parent=none" | b"link=1" | b"backdated=yes")
            }
            // A status has one digit.
            Body::Stop { .. } => true,
            Body::Start { class, .. } => no_longer_id(class, self.class),
            Body::End { application } => no_longer_id(application, self.application),
            // A time that lost a digit would lie far in the past.
            Body::Exit => self.time_ns > 0 && record.time_ns > self.time_ns / 2,
            _ => false,
        }
    }
}
