//! Keeps up with the control files that `arm-report set` puts beside the log.

use std::ffi::{CStr, OsStr};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use arm_log::control::{self, COPY_PREFIX, Change, FILE_BYTES, FileNames};
use arm_log::room::Room;
use arrayvec::ArrayVec;

use super::path::LogPath;
use crate::os::control_file::{self, Reading, Stamp};
use crate::os::place::PathBytes;
use crate::os::process;
use crate::shared::file_names;
use crate::shared::run::Run;
use crate::shared::trouble::{Trouble, warn_once};

/// How often a file is read whose stamp cannot be had: in a hidden folder, or outside our root.
const BLIND_LOOK: Duration = Duration::from_millis(500);

/// Waits for more memory than a change takes, since its small allocations cannot wait themselves.
pub(super) fn wait_for_memory() {
    std::hint::black_box(Vec::<u8>::new().room(64 * FILE_BYTES));
}

#[derive(Default)]
struct Source {
    stamp: Option<Stamp>,
    text: ArrayVec<u8, FILE_BYTES>,
    changes: Vec<Change>,
}

impl Source {
    /// What is bad, or cannot be read, changes nothing.
    fn read(&mut self, name: &CStr, read: impl FnOnce(&mut [u8]) -> Reading) -> bool {
        let mut room = [0; FILE_BYTES + 1];
        let outcome = match read(&mut room) {
            Ok(length) => length.and_then(|length| self.take(&room[..length])),
            Err(error) if is_absent(&error) => {
                *self = Self::default();
                Ok(())
            }
            Err(_) => return false,
        };
        if let Err(cause) = outcome {
            warn_once(Trouble::Control, format_args!("ignoring {name:?}: {cause}"));
        }
        true
    }

    fn take(&mut self, text: &[u8]) -> Result<(), &'static str> {
        if *self.text != *text || text.is_empty() {
            wait_for_memory();
            self.changes = control::parse(text)?;
            self.text = text.try_into().unwrap_or_default();
        }
        Ok(())
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENODATA | libc::ENAMETOOLONG))
}

pub(super) struct Control {
    run: &'static Run,
    log: LogPath,
    /// For the folder, for the log's name with its `%p` and `%h`, and for this process's own.
    sources: [Source; 3],
    looked_blindly_at: Option<Instant>,
}

impl Control {
    pub(super) fn new(run: &'static Run) -> Self {
        Self { run, log: LogPath::new(run), sources: Default::default(), looked_blindly_at: None }
    }

    /// Those of the past and the future too.
    pub(super) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.sources.iter().flat_map(|source| &source.changes)
    }

    /// The oldest first.
    pub(super) fn in_force_at(&self, unix_ns: u64) -> Vec<&Change> {
        let mut changes = Vec::new();
        self.changes().filter(|it| it.holds_at(unix_ns)).for_each(|it| changes.room(1).push(it));
        changes.sort_unstable_by_key(|change| change.from_unix_ns);
        changes
    }

    /// Reads what has changed, and tells the calling threads whether names are wanted.
    pub(super) fn look(&mut self) {
        // A pipe has no room for longer `process` lines.
        if self.log.can_be_rotated() {
            self.read_files();
        }
        let mut wanted = self.run.setup.settings.file_names != FileNames::Nowhere;
        for change in self.in_force_at(process::unix_ns()) {
            if let Some(names) = change.file_names {
                wanted = names != FileNames::Nowhere || wanted && change.only.is_some();
            }
        }
        file_names::want(wanted);
    }

    fn read_files(&mut self) {
        let setup = self.run.setup;
        let log = setup.linked_log.as_deref().unwrap_or(self.log.get());
        let folder = log.parent().unwrap_or(log).as_os_str().as_bytes();
        let pattern = setup.settings.log.as_deref().and_then(|it| it.file_name());
        let pattern = pattern.filter(|&it| Some(it) != self.log.get().file_name());
        let names = [Some(OsStr::new("")), pattern, log.file_name()];
        let is_jailed = !setup.root.is_current();
        let may_look_blindly = self.looked_blindly_at.is_none_or(|at| at.elapsed() >= BLIND_LOOK);
        for (source, name) in self.sources.iter_mut().zip(names) {
            let Some(name) = name.map(OsStr::as_bytes) else { continue };
            let prefix = if is_jailed { [COPY_PREFIX.as_bytes(), b""] } else { [folder, b"/"] };
            let mut room = PathBytes::new();
            let mut parts = prefix.into_iter().chain(control::file_name(name)).chain([&b"\0"[..]]);
            let _ = parts.try_for_each(|part| room.write_all(part));
            let Ok(path) = CStr::from_bytes_with_nul(&room) else { continue };
            let read_file = |room: &mut [u8]| control_file::read(setup.root, path, room);
            match (!is_jailed).then(|| Stamp::at(path)) {
                Some(Ok(stamp)) if source.stamp == Some(stamp) => {}
                Some(Err(error)) if error.kind() != ErrorKind::PermissionDenied => {
                    if is_absent(&error) {
                        *source = Source::default();
                    }
                }
                _ if !may_look_blindly => {}
                Some(Ok(stamp)) if source.read(path, read_file) => source.stamp = Some(stamp),
                stamp => {
                    self.looked_blindly_at = Some(Instant::now());
                    source.stamp = None;
                    match (stamp, setup.log.get()) {
                        (Some(Err(_)), _) => source.read(path, read_file),
                        (None, Some(log)) => {
                            source.read(path, |room| control_file::read_copy(&log, path, room))
                        }
                        _ => false,
                    };
                }
            }
        }
    }
}
