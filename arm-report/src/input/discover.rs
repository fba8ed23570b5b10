//! From the command line's files, folders and `-` to the logs that they hold.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use arm_log::text::is_control;
use rustc_hash::FxHashSet;

use super::file::{FileId, LogFile};
use super::head::{self, Head, Verdict};
use super::lines::Lines;
use super::unpack::Packing;

/// This many files stay open from the first look, so that no rotation can take them away.
const HELD_FILES: usize = 16;

/// A log that has been looked at, and waits to be read.
pub(super) struct Log {
    /// For messages.
    pub(super) name: String,
    pub(super) head: Head,
    pub(super) content: Content,
}

pub(super) enum Content {
    File {
        file: LogFile,
        packing: Packing,
        bytes: u64,
    },
    /// A pipe, which cannot be read a second time.
    Stream(Lines),
}

#[derive(Default)]
pub(super) struct Found {
    /// Sorted by name.
    pub(super) logs: Vec<Log>,
    /// Each says whether something was left out.
    pub(super) warnings: Vec<(bool, String)>,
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
            found.add_stream("stdin".into(), Box::new(io::stdin()))?;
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
    found.note_passed_over();
    found.logs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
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
    pub(super) fn add_stream(
        &mut self,
        name: String,
        mut input: Box<dyn Read>,
    ) -> anyhow::Result<()> {
        let (packing, magic) = Packing::sniff(&mut input).with_context(|| name.clone())?;
        let lines = Lines::new(packing.unpack(io::Cursor::new(magic).chain(input))?);
        match self.add(&name, lines, Content::Stream)? {
            Some(cause) => bail!("{name}: not an ARM log: {cause}"),
            None => Ok(()),
        }
    }

    /// Gives the reason if it is no log.
    fn add_file(&mut self, path: &Path, metadata: &Metadata) -> anyhow::Result<Option<String>> {
        let (name, id) = (name_of(path), FileId::of(metadata));
        if !self.seen.insert(id) {
            return Ok(None);
        }
        if !metadata.is_file() {
            let pipe = File::open(path).with_context(|| name.clone())?;
            return self.add_stream(name, Box::new(pipe)).map(|()| None);
        }
        let mut file = LogFile::new(path.into(), id);
        if self.logs.len() < HELD_FILES {
            file.hold().with_context(|| name.clone())?;
        }
        let (packing, _) = Packing::sniff(&mut file.clone()).with_context(|| name.clone())?;
        if packing == Packing::Plain {
            file = file.skipping_holes();
        }
        let lines = Lines::new(packing.unpack(file.clone())?);
        self.add(&name, lines, |_| Content::File { file, packing, bytes: metadata.len() })
    }

    fn add(
        &mut self,
        name: &str,
        mut lines: Lines,
        content: impl FnOnce(Lines) -> Content,
    ) -> anyhow::Result<Option<String>> {
        match head::examine(&mut lines).with_context(|| name.to_owned())? {
            Verdict::Log(head) => {
                self.logs.push(Log { name: name.into(), head, content: content(lines) });
            }
            Verdict::Unreadable { line, error } => bail!("{name}:{line}: {error}"),
            Verdict::Other(cause) => {
                let damage = lines.damage.map(|error| format!("it cannot be unpacked: {error}"));
                return Ok(Some(damage.unwrap_or(cause)));
            }
            Verdict::Empty => {
                self.empty_files += 1;
                let warning = |error| (true, format!("{name}:1: it cannot be unpacked: {error}"));
                self.warnings.extend(lines.damage.map(warning));
            }
        }
        Ok(None)
    }

    fn add_folder(&mut self, folder: &Path, metadata: &Metadata) -> anyhow::Result<()> {
        if !self.seen.insert(FileId::of(metadata)) {
            return Ok(());
        }
        let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
        let listed: io::Result<Vec<_>> = list();
        let mut paths = listed.with_context(|| name_of(folder))?;
        paths.retain(|path| !arm_cli::is_draft(path));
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

    fn note_passed_over(&mut self) {
        let note = match &self.passed_over[..] {
            [] => return,
            [(only, _)] => format!("{only}: passed over, as it is no ARM log"),
            [(first, _), others @ ..] => {
                format!("{first} and {} more: passed over, as they are no ARM logs", others.len())
            }
        };
        self.warnings.push((false, note));
    }
}

/// `path` in a form that is safe to show on a terminal.
pub(super) fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(is_control, "\u{fffd}")
}
