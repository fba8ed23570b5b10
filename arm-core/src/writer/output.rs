//! Collects lines into batches, and sees each batch into the log.
//!
//! A batch that cannot be written is kept and tried again. The rings then fill, and starts are
//! refused and counted, so a stop never loses its start.

use std::io::{self, ErrorKind};
use std::time::Duration;

use arm_log::limits::LINE_BYTES;
use arm_log::packed::{Attrs, Body, Record, Word};
use arm_log::room::Room;
use arm_log::shorten::{NAME_BYTES, write_shortened};
use arm_log::write::write_record;

use super::file::LogFile;
use super::line_buffer::LineBuffer;
use super::lines::Lines;
use super::stretch::Stretch;
use crate::shared::registry::Definitions;
use crate::shared::run::Run;
use crate::shared::trouble::{Trouble, warn_once};

const BATCH_BYTES: usize = 128 << 10;

/// A log that fails is tried again after this long, and then less and less often.
const FIRST_RETRY: Duration = Duration::from_millis(10);
const LAST_RETRY: Duration = Duration::from_secs(1);

/// Whole lines, of which the first `sent` bytes are in the log.
#[derive(Default)]
struct Pending {
    text: LineBuffer,
    sent: usize,
}

impl Pending {
    /// Writes the last line again if it is too long for `file`. It is at `begin`, is of `record`,
    /// and is longer than `pipe_bytes`.
    #[cold]
    fn fit(&mut self, begin: usize, record: &Record<'_>, file: &mut LogFile, pipe_bytes: usize) {
        // Where the compiler sees this call, it makes the writer's inner loop 6% dearer.
        let is_fifo = std::hint::black_box(LogFile::is_fifo as fn(&mut LogFile) -> bool);
        let room = if is_fifo(file) { pipe_bytes } else { LINE_BYTES };
        if self.text.len() - begin <= room {
            return;
        }
        if record.body.is_definition() {
            let complaint = format_args!("cutting a name to {NAME_BYTES} bytes, to fit the pipe");
            warn_once(Trouble::Name, complaint);
        }
        self.text.truncate(begin);
        self.text.write(|text| write_shortened(record, room, text));
    }

    fn clear(&mut self) {
        self.text.clear(2 * BATCH_BYTES);
        self.sent = 0;
    }
}

pub(super) struct Output {
    run: &'static Run,
    file: LogFile,
    lines: Lines,
    batch: Pending,
    batch_bytes: usize,
    /// The longest line in a pipe, where other processes could split one that takes two writes.
    pipe_line_bytes: usize,
    /// The time of the batch's first record.
    time_ns: u64,
    /// The definitions in all batches so far, and in those before this one.
    defined: usize,
    defined_before: usize,
    /// Definitions repeated for a new file.
    preamble: Pending,
    /// The `process` line of each write.
    header: Vec<u8>,
    /// Its interval and attributes, once the settings have changed.
    declared: Option<(Option<u64>, Vec<Word>)>,
}

impl Output {
    pub(super) fn new(run: &'static Run) -> Self {
        // Small batches keep a small log close to its size.
        let eighth = run.setup.settings.log_max_bytes.map_or(u64::MAX, |bytes| bytes / 8);
        let mut header = Vec::new();
        // With the longest of times.
        write_record(&run.process_record(u64::MAX / 2), &mut header);
        Self {
            run,
            pipe_line_bytes: libc::PIPE_BUF.saturating_sub(header.len()),
            file: LogFile::new(run),
            lines: Lines::new(run.pid),
            batch: Pending::default(),
            batch_bytes: eighth.min(BATCH_BYTES as u64) as usize,
            time_ns: 0,
            defined: 0,
            defined_before: 0,
            preamble: Pending::default(),
            header,
            declared: None,
        }
    }

    /// Changes what later `process` lines say. The batch must have been delivered.
    pub(super) fn declare(&mut self, interval_ns: Option<u64>, attrs: Vec<Word>) {
        // A byte may take four in the log.
        self.header.room(4 * attrs.as_flattened().len() + 64);
        self.declared = Some((interval_ns, attrs));
    }

    /// Comes before each record is added.
    #[inline]
    fn date_batch(&mut self, time_ns: impl FnOnce() -> u64) {
        if self.batch.text.len() == 0 {
            self.time_ns = time_ns();
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, record: &Record<'_>) {
        self.defined += usize::from(record.body.is_definition());
        self.date_batch(|| record.time_ns);
        let begin = self.batch.text.len();
        self.lines.push(record, &mut self.batch.text);
        if self.batch.text.len() - begin > self.pipe_line_bytes {
            self.batch.fit(begin, record, &mut self.file, self.pipe_line_bytes);
        }
    }

    /// The same in one copy, for the many places where the thinner lets a record go.
    #[inline(never)]
    pub(super) fn push_kept(&mut self, record: &Record<'_>) {
        self.push(record);
    }

    /// Adds the first record of `stretch`, and some more if the batch has room.
    #[inline]
    pub(super) fn push_plain(&mut self, stretch: Stretch<'_>) {
        self.date_batch(|| stretch.first_ns());
        let room = self.batch_bytes.saturating_sub(self.batch.text.len());
        let lines = self.lines.write(stretch, room);
        self.batch.text.extend(lines);
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.batch.text.len() >= self.batch_bytes
    }

    /// Returns when the batch is in the log, however long that takes.
    pub(super) fn deliver(&mut self) {
        if self.batch.text.len() == 0 {
            return;
        }
        let doorbell = &self.run.doorbell;
        let (mut retry, mut surprises_left) = (FIRST_RETRY, 5);
        loop {
            let requests = doorbell.requests();
            match self.try_to_deliver() {
                Ok(()) => break,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.run.store.set_failing(false);
                    self.file.wait_for_room(LAST_RETRY);
                }
                // The host has just closed a descriptor that was in use.
                Err(error) if error.raw_os_error() == Some(libc::EBADF) && surprises_left > 0 => {
                    surprises_left -= 1;
                }
                Err(error) => {
                    self.file.path.report(&error);
                    doorbell.refuse(requests);
                    let lost = self.run.lost();
                    doorbell.wait_for_request(requests, retry);
                    // While transactions are being lost, it is worth trying often.
                    let most = if self.run.lost() == lost { LAST_RETRY } else { 5 * FIRST_RETRY };
                    retry = most.min(2 * retry);
                }
            }
        }
        self.run.store.set_failing(false);
        self.batch.clear();
        self.preamble.clear();
        self.defined_before = self.defined;
    }

    fn try_to_deliver(&mut self) -> io::Result<()> {
        let header = &mut self.header;
        header.clear();
        let mut process = self.run.process_record(self.time_ns);
        if let (Body::Process { interval_ns, attrs, .. }, Some(declared)) =
            (&mut process.body, &self.declared)
        {
            (*interval_ns, *attrs) = (declared.0, Attrs(&declared.1));
        }
        write_record(&process, header);
        if self.file.prepare(header.len() + self.batch.text.len() - self.batch.sent)? {
            self.preamble.clear();
            let missing = if self.batch.sent == 0 { self.defined_before } else { self.defined };
            for definition in Definitions::all().take(missing) {
                let record = self.run.record(self.time_ns, definition.body);
                let begin = self.preamble.text.len();
                self.preamble.text.write(|text| write_record(&record, text));
                if self.preamble.text.len() - begin > self.pipe_line_bytes {
                    self.preamble.fit(begin, &record, &mut self.file, self.pipe_line_bytes);
                }
            }
        }
        for pending in [&mut self.preamble, &mut self.batch] {
            while pending.sent < pending.text.len() {
                pending.sent +=
                    self.file.append(header, &pending.text.as_bytes()[pending.sent..])?;
                self.run.doorbell.report_progress();
            }
        }
        Ok(())
    }
}
