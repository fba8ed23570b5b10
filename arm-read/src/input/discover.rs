//! From the command line's files, folders and `-` to the logs that they hold.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use arm_log::text::is_control;
use rustc_hash::FxHashSet;

use super::concatenated::{self, Piece, seems_out_of_order};
use super::copies;
use super::head::{self, Head, Verdict};
use super::order::{LogClues, Rotation};
use super::sink::Listener;
use super::text::{
    Ending, FileId, FileStamp, LogFile, LogText, NO_TEMPORARY_FILE, Packing, without_packing,
};

/// This many files stay open from the first look, so that no rotation can take them away.
const HELD_FILES: usize = 16;

/// A log that has been looked at, and waits to be read.
pub(super) struct FoundLog {
    /// For messages.
    pub(super) name: String,
    pub(super) head: Head,
    pub(super) stored: Stored,
    /// Where it begins, and when, if it is one of several files that were joined.
    pub(super) first_line: u64,
    recency: Option<i64>,
}

impl FoundLog {
    pub(super) fn clues(&self) -> LogClues<'_> {
        LogClues { name: &self.name, head: &self.head, recency: self.recency }
    }
}

pub(super) enum Stored {
    File(StoredFile),
    /// A pipe, which cannot be read a second time.
    Stream(LogText),
}

pub(super) struct StoredFile {
    pub(super) file: LogFile,
    pub(super) packing: Packing,
    pub(super) bytes: u64,
    /// A part of a file has none.
    pub(super) stamp: Option<FileStamp>,
}

impl StoredFile {
    /// From its beginning.
    pub(super) fn text(&self) -> io::Result<LogText> {
        LogText::of_file(self.file.clone(), self.packing)
    }

    /// The files that it is made of, if they were joined out of order.
    fn joined_pieces(&self) -> io::Result<Option<Vec<Piece>>> {
        if self.packing != Packing::Plain || !seems_out_of_order(&self.file, self.bytes)? {
            return Ok(None);
        }
        let (pieces, ..) = concatenated::split(self.text()?, io::sink())?;
        // Holes and lines past the limit come shortened, so the pieces would lie elsewhere.
        let is_exact = pieces.last().is_some_and(|last| last.text.end == self.bytes);
        Ok((pieces.len() > 1 && is_exact).then_some(pieces))
    }
}

#[derive(Default)]
pub(super) struct Found {
    logs: Vec<FoundLog>,
    /// Each file's name, the line from which it cannot be unpacked, and the warning.
    damage: Vec<(String, u64, String)>,
    seen: FxHashSet<FileId>,
    empty_files: usize,
    /// Each file's name, and why it is no log.
    passed_over: Vec<(String, String)>,
}

pub(super) fn find(paths: &[PathBuf]) -> anyhow::Result<Found> {
    let mut paths: Vec<_> = paths.iter().collect();
    paths.sort();
    paths.dedup();
    let mut found = Found::default();
    let mut folders = Vec::new();
    // Files go first, so that one that is named must be a log even if its folder is named too.
    for path in paths {
        if path.as_os_str() == "-" {
            check_stdin()?;
            found.add_stream("stdin".into(), io::stdin())?;
            continue;
        }
        let metadata = fs::metadata(path).with_context(|| name_of(path))?;
        if metadata.is_dir() {
            folders.push((path, metadata));
        } else if let Some(cause) = found.add_file(path, &metadata)? {
            bail!("{}: not an ARM log: {cause}", name_of(path));
        }
    }
    for (folder, metadata) in &folders {
        found.add_folder(folder, metadata)?;
    }
    if let (Some((folder, _)), 0) = (folders.first(), found.logs.len() + found.empty_files) {
        let first = found.passed_over.first().map(|(name, cause)| format!(" ({name}: {cause})"));
        bail!("{}: the folder holds no ARM log{}", name_of(folder), first.unwrap_or_default());
    }
    found.check_passed_over()?;
    Ok(found)
}

/// Whether `path` is one of the files that our commands keep beside logs.
pub(super) fn is_ours(path: &Path) -> bool {
    arm_cli::is_draft(path) || arm_log::control::is_control_file(path)
}

/// Fails where reading `-` would wait for the user to type a log.
pub(super) fn check_stdin() -> anyhow::Result<()> {
    ensure!(!io::stdin().is_terminal(), "stdin is a terminal: name a log, or pipe one in");
    Ok(())
}

/// Whether `path` is a file that holds an ARM log.
pub fn is_log(path: &Path) -> bool {
    let (mut found, metadata) = (Found::default(), fs::metadata(path));
    metadata.is_ok_and(|metadata| metadata.is_file() && found.add_file(path, &metadata).is_ok())
        && !found.logs.is_empty()
}

impl Found {
    /// The logs, sorted by name and without copies. `listener` hears what else was found.
    pub(super) fn into_logs(
        mut self,
        listener: &mut dyn Listener,
    ) -> anyhow::Result<Vec<FoundLog>> {
        for (name, line, cause) in self.damage.iter().filter(|it| !self.is_being_packed(&it.0)) {
            listener.skip(format!("{name}:{line}: {cause}"));
        }
        match &self.passed_over[..] {
            [] => {}
            [(only, _)] => listener.note(format!("{only}: passed over, as it is no ARM log")),
            [(first, _), others @ ..] => listener.note(format!(
                "{first} and {} more: passed over, as they are no ARM logs",
                others.len()
            )),
        }
        self.logs.sort_by(|a, b| a.name.cmp(&b.name));
        copies::drop_copies(self.logs)
    }

    pub(super) fn add_stream(
        &mut self,
        name: String,
        pipe: impl Read + Send + 'static,
    ) -> anyhow::Result<()> {
        let mut text = LogText::of_pipe(pipe).with_context(|| name.clone())?;
        let head = match self.examine(&name, &mut text)? {
            Ok(Some(head)) => head,
            Ok(None) => return Ok(()),
            Err(cause) => bail!("{name}: not an ARM log: {cause}"),
        };
        // Read as it comes, a pipe with files out of order is still noticed, and refused.
        let Some(copy) = (!head.is_first_file()).then(tempfile::tempfile).and_then(Result::ok)
        else {
            let stored = Stored::Stream(text);
            self.logs.push(FoundLog { name, head, stored, first_line: 1, recency: None });
            return Ok(());
        };
        let split = concatenated::split(text, &copy).context(NO_TEMPORARY_FILE);
        let (pieces, ending, line) = split.with_context(|| name.clone())?;
        if let Ending::Damage(error) = ending {
            self.damage.push((name.clone(), line, format!("the rest cannot be unpacked: {error}")));
        }
        self.add_pieces(&name, &LogFile::of(&Arc::new(copy)), pieces)
    }

    fn add_pieces(&mut self, name: &str, file: &LogFile, pieces: Vec<Piece>) -> anyhow::Result<()> {
        for Piece { text, first_line, unix_ns } in pieces {
            let (bytes, file) = (text.end - text.start, file.part(text));
            let file = StoredFile { file, packing: Packing::Plain, bytes, stamp: None };
            let head = self.examine(name, &mut file.text()?)?.unwrap_or(None).unwrap_or_default();
            let (name, recency) = (name.to_owned(), Some(unix_ns as i64));
            self.logs.push(FoundLog {
                name,
                head,
                stored: Stored::File(file),
                first_line,
                recency,
            });
        }
        Ok(())
    }

    /// Gives the reason if it is no log.
    fn add_file(&mut self, path: &Path, metadata: &Metadata) -> anyhow::Result<Option<String>> {
        let (name, id) = (name_of(path), FileId::of(metadata));
        if !self.seen.insert(id) {
            return Ok(None);
        }
        if !metadata.is_file() {
            let pipe = File::open(path).with_context(|| name.clone())?;
            return self.add_stream(name, pipe).map(|()| None);
        }
        let mut file = LogFile::new(path.into(), id);
        if self.logs.len() < HELD_FILES {
            file.hold().with_context(|| name.clone())?;
        }
        let (packing, _) = Packing::sniff(&mut file.clone()).with_context(|| name.clone())?;
        let stamp = Some(FileStamp::of(metadata));
        let file = StoredFile { file, packing, bytes: metadata.len(), stamp };
        let head = match self.examine(&name, &mut file.text()?)? {
            Ok(Some(head)) => head,
            other => return Ok(other.err()),
        };
        match file.joined_pieces().with_context(|| name.clone())? {
            Some(pieces) => self.add_pieces(&name, &file.file, pieces)?,
            None => {
                let stored = Stored::File(file);
                self.logs.push(FoundLog { name, head, stored, first_line: 1, recency: None });
            }
        }
        Ok(None)
    }

    /// Gives the head, `None` for an empty file, or the reason why it is no log.
    fn examine(
        &mut self,
        name: &str,
        text: &mut LogText,
    ) -> anyhow::Result<Result<Option<Head>, String>> {
        let verdict = head::examine(text).with_context(|| name.to_owned())?;
        let damage = text.damage.as_ref().map(|error| format!("it cannot be unpacked: {error}"));
        Ok(match verdict {
            Verdict::Log(head) => Ok(Some(head)),
            Verdict::Unreadable { line, error } => bail!("{name}:{line}: {error}"),
            Verdict::Disguised(cause) => bail!("{name}: not an ARM log: {cause}"),
            Verdict::Other(cause) => Err(damage.unwrap_or(cause)),
            Verdict::Empty => {
                self.empty_files += 1;
                self.damage.extend(damage.map(|cause| (name.to_owned(), 1, cause)));
                Ok(None)
            }
        })
    }

    fn add_folder(&mut self, folder: &Path, metadata: &Metadata) -> anyhow::Result<()> {
        if !self.seen.insert(FileId::of(metadata)) {
            return Ok(());
        }
        let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
        let listed: io::Result<Vec<_>> = list();
        let mut paths = listed.with_context(|| name_of(folder))?;
        paths.retain(|path| !is_ours(path));
        paths.sort();
        for path in paths {
            let cause = match fs::metadata(&path) {
                Ok(metadata) if metadata.is_dir() => {
                    self.add_folder(&path, &metadata).map(|()| None)?
                }
                Ok(metadata) if metadata.is_file() => self.add_file(&path, &metadata)?,
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return Err(error).context(name_of(&path));
                }
                // Pipes, sockets, devices and links that lead nowhere.
                _ => Some("it is no ordinary file".into()),
            };
            self.passed_over.extend(cause.map(|cause| (name_of(&path), cause)));
        }
        Ok(())
    }

    /// Whether the file's original is among the logs.
    fn is_being_packed(&self, name: &str) -> bool {
        let original = without_packing(name.as_bytes());
        original.len() < name.len() && self.logs.iter().any(|log| log.name.as_bytes() == original)
    }

    /// Fails for a packed file that is named as a part of a log, and so must not be left out.
    fn check_passed_over(&self) -> anyhow::Result<()> {
        let stem = |name| Rotation::of(name, None).stem;
        let stems: FxHashSet<_> = self.logs.iter().map(|log| stem(&log.name)).collect();
        for (name, cause) in &self.passed_over {
            let is_packed = without_packing(name.as_bytes()).len() < name.len();
            if is_packed && stems.contains(stem(name)) && !self.is_being_packed(name) {
                bail!("{name}: named like a rotated log, but not one that can be read: {cause}");
            }
        }
        Ok(())
    }
}

/// `path` in a form that is safe to show on a terminal.
pub(super) fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(is_control, "\u{fffd}")
}
