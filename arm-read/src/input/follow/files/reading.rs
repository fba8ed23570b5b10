//! Reads the queued files, each from where its log had got to.

use std::io;

use super::{Files, examine};
use crate::input::cursor::Output;
use crate::input::follow::POLL_BYTES;
use crate::input::head::Fingerprint;
use crate::input::text::{Cutter, Ending, FileId, LogFile, LogText, Packing};
use crate::input::workers::{Chunks, Decoded};

/// What is left of a file after one read.
enum Remainder {
    More,
    Nothing,
    /// It was renamed or truncated since the look.
    Unknown,
    Unreadable(io::Error),
}

impl Files {
    /// Reads about [`POLL_BYTES`]. True if there is more.
    pub(in crate::input::follow) fn read(&mut self, out: &mut Output<'_>) -> anyhow::Result<bool> {
        let mut bytes = 0;
        while bytes < POLL_BYTES
            && let Some(&id) = self.queue.front()
        {
            let remainder = match self.tracked[&id].content {
                Some(content) if self.begun.is_some() || self.has_news(id, content) => {
                    self.read_file(id, content, &mut bytes, out)?
                }
                _ => Remainder::Nothing,
            };
            let file = self.tracked.get_mut(&id).expect("only a look forgets files");
            match remainder {
                Remainder::More => continue,
                Remainder::Nothing => file.is_unread = false,
                Remainder::Unreadable(error) => file.fail(&error, out.listener),
                Remainder::Unknown => {
                    // The newer logs must wait until the rest of this one has been found.
                    (file.examined, self.begun) = (None, None);
                    self.queue.clear();
                    return Ok(true);
                }
            }
            self.begun = None;
            self.queue.pop_front();
        }
        Ok(!self.queue.is_empty())
    }

    /// Whether the file may hold text of its log that is still wanted.
    fn has_news(&self, id: FileId, (fingerprint, packing): (Fingerprint, Packing)) -> bool {
        let log = &self.logs[&fingerprint];
        if packing == Packing::Plain {
            return self.tracked[&id].stamp.bytes > log.offset.max(log.history_bytes);
        }
        let has_original = self.tracked.values().any(|file| {
            file.content == Some((fingerprint, Packing::Plain))
                && file.stamp.bytes >= log.bytes
                && !file.has_failed
        });
        !has_original && log.history_bytes != u64::MAX
    }

    fn read_file(
        &mut self,
        id: FileId,
        content: (Fingerprint, Packing),
        bytes: &mut usize,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Remainder> {
        let chunks = match self.next_chunks(id, content) {
            Ok(Some(chunks)) => chunks,
            Ok(None) => return Ok(Remainder::Unknown),
            Err(error) => return Ok(Remainder::Unreadable(error)),
        };
        let log = self.logs.get_mut(&content.0).expect("a log is kept while a file holds it");
        let mut ending = Ending::More;
        for mut decoded in chunks {
            let chunk = &mut decoded.chunk;
            let mut position = log.cursor.read_history(chunk, log.history_bytes, out)?;
            log.cursor.read(chunk, &mut position, out)?;
            (log.offset, *bytes) = (chunk.lines.end_offset, *bytes + chunk.lines.text().len());
            ending = std::mem::take(&mut chunk.lines.ending);
            self.workers.recycle(decoded);
        }
        if !matches!(ending, Ending::More) && self.queue.len() > 1 {
            log.cursor.bequeath(out.runs);
        }
        Ok(match ending {
            Ending::More => Remainder::More,
            Ending::End => Remainder::Nothing,
            Ending::Damage(error) => Remainder::Unreadable(io::Error::other(format!(
                "the rest cannot be unpacked yet: {error}"
            ))),
        })
    }

    /// One poll's worth. `None` if the file is gone, or holds another log by now.
    fn next_chunks(
        &mut self,
        id: FileId,
        content @ (fingerprint, packing): (Fingerprint, Packing),
    ) -> io::Result<Option<Vec<Decoded>>> {
        let (file, offset) = (&self.tracked[&id], self.logs[&fingerprint].offset);
        let (open, chunks) = match &mut self.begun {
            Some(begun) => begun,
            none => {
                let Some(open) = file.open(id)? else { return Ok(None) };
                let text = LogText::of_file(LogFile::of(&open).part(0..file.stamp.bytes), packing)?;
                let mut cutter = Cutter::growing(text);
                cutter.skip_to(offset);
                none.insert((open, Chunks::new(cutter)))
            }
        };
        let is_short =
            packing == Packing::Plain && file.stamp.bytes < offset + self.chunk_bytes as u64;
        let lead = if is_short { 0 } else { self.workers.useful_lead() };
        let (mut read, mut has_more) = (Vec::new(), true);
        while has_more && read.len() * self.chunk_bytes < POLL_BYTES {
            let decoded = chunks.next(self.chunk_bytes, lead, &mut self.workers)?;
            has_more = matches!(decoded.chunk.lines.ending, Ending::More);
            read.push(decoded);
        }
        // Afterwards, so that a truncation cannot pass off another log's text as this one's.
        Ok((examine(open)?.map(|found| found.0) == Some(content)).then_some(read))
    }
}
