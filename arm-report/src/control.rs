//! The logs that a path stands for, and their control files.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use arm_core::raw::{distrust, unix_ns};
use arm_log::control::{self, COPY_PREFIX, Change, FILE_BYTES, SUFFIX, is_control_file};
use arm_read::input::{is_log, is_rotated};
use rustix::fs::{Mode, OFlags, XattrFlags};

use crate::render::units::wall_time;

pub(crate) struct Target {
    folder: PathBuf,
    /// That of its own control file.
    pub(crate) name: OsString,
    /// The logs that there are so far, rotated ones too, and their owners.
    logs: Vec<(PathBuf, u32)>,
}

pub(crate) struct InForce {
    /// The path that `set` was given.
    pub(crate) scope: PathBuf,
    pub(crate) change: Change,
}

impl fmt::Display for InForce {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let until = self.change.until_unix_ns.map_or("--reset".into(), |ns| wall_time(ns as i64));
        write!(out, "{}: {}, until {until}", self.scope.display(), self.change.flags())
    }
}

/// The log's name within that of its control file. Empty for a folder's.
fn log_name(control: &OsStr) -> &[u8] {
    let name = control.as_bytes().strip_suffix(SUFFIX.as_bytes()).unwrap_or_default();
    name.strip_prefix(b".").unwrap_or(name)
}

/// Whether `name` could come from `pattern`, by what stands before and after its `%p` and `%h`.
fn fits(pattern: &[u8], name: &[u8]) -> bool {
    let parts = Vec::from_iter(pattern.split(|&byte| byte == b'%'));
    match parts[..] {
        [first, .., last] => {
            name.starts_with(first) && name.ends_with(last.get(1..).unwrap_or(last))
        }
        _ => pattern.is_empty() || pattern == name,
    }
}

fn names_in(folder: &Path) -> anyhow::Result<Vec<OsString>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect();
    let names: io::Result<_> = list();
    names.with_context(|| folder.display().to_string())
}

fn own_user() -> u32 {
    rustix::process::geteuid().as_raw()
}

impl Target {
    pub(crate) fn find(given: &Path) -> anyhow::Result<Self> {
        let shown = || given.display().to_string();
        let path =
            fs::canonicalize(given).or_else(|_| path::absolute(given)).with_context(shown)?;
        let (folder, log) = match (path.parent(), path.file_name()) {
            (Some(folder), Some(log)) if !path.is_dir() => (folder, log.as_bytes()),
            _ => (&*path, &[][..]),
        };
        let (mut logs, mut current) = (Vec::new(), None);
        for name in names_in(folder)? {
            let (path, name) = (folder.join(&name), name.as_bytes());
            let is_own = fits(log, name) || is_rotated(name, log);
            if (is_own || is_rotated(log, name))
                && let Ok(found) = fs::symlink_metadata(&path)
                && found.is_file()
                && (found.len() == 0 || is_log(&path))
            {
                match is_own {
                    true => logs.push((path, found.uid())),
                    false => current = Some(path),
                }
            }
        }
        match fs::metadata(&path) {
            // A log that was rotated away comes back with the next record.
            Err(_) if log.contains(&b'%') || !logs.is_empty() => {}
            Err(error) => return Err(error).with_context(shown),
            Ok(found) if found.is_dir() => {}
            Ok(found) => {
                ensure!(
                    found.is_file(),
                    "{}: only a log that is an ordinary file can be set",
                    shown()
                );
                File::open(&path).with_context(shown)?;
                ensure!(found.len() == 0 || is_log(&path), "{}: not an ARM log", shown());
                if let Some(current) = current {
                    bail!("{}: a rotated log; name {}", shown(), current.display());
                }
            }
        }
        let name = OsStr::from_bytes(&control::file_name(log).concat()).into();
        Ok(Self { folder: folder.into(), name, logs })
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.name == SUFFIX
    }

    /// The changes that bear on any of its logs now, oldest first, and why any file is ignored.
    pub(crate) fn in_force(&self) -> anyhow::Result<(Vec<InForce>, Vec<anyhow::Error>)> {
        let (now_ns, mut in_force, mut ignored) = (unix_ns(), Vec::new(), Vec::new());
        for name in self.control_files()? {
            let scope = self.folder.join(OsStr::from_bytes(log_name(&name)));
            let changes = self.read(&name).map_err(|error| ignored.push(error)).unwrap_or_default();
            let changes = changes.into_iter().filter(|change| change.holds_at(now_ns));
            in_force.extend(changes.map(|change| InForce { scope: scope.clone(), change }));
        }
        in_force.sort_by_key(|it| it.change.from_unix_ns);
        Ok((in_force, ignored))
    }

    /// The names of those that bear on any of its logs.
    pub(crate) fn control_files(&self) -> anyhow::Result<Vec<OsString>> {
        let (own, mut names) = (log_name(&self.name), names_in(&self.folder)?);
        names.retain(|name| {
            is_control_file(name.as_ref())
                && (fits(own, log_name(name)) || fits(log_name(name), own))
        });
        Ok(names)
    }

    /// Refuses a user whom the writers would ignore, and keeps other commands away.
    pub(crate) fn lock(&self) -> anyhow::Result<File> {
        let user = own_user();
        if let Some((log, _)) = self.logs.first()
            && user != 0
            && self.logs.iter().all(|log| log.1 != user)
        {
            bail!("{}: only its owner or root can change its settings", log.display());
        }
        let folder = File::open(&self.folder).with_context(|| self.folder.display().to_string())?;
        // Anyone who can read the folder can lock it, so the wait has an end.
        for _ in (0..200).take_while(|_| folder.try_lock().is_err()) {
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(folder)
    }

    pub(crate) fn read(&self, name: &OsStr) -> anyhow::Result<Vec<Change>> {
        let path = self.folder.join(name);
        let read = || {
            let check = |found: fs::Metadata| {
                let owners = self.logs.iter().map(|log| log.1).chain([0, own_user()]);
                distrust(&found, { owners }.any(|owner| owner == found.uid()))
                    .map_or(Ok(()), |cause| Err(anyhow!(cause)))
            };
            check(fs::symlink_metadata(&path)?)?;
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK;
            let (file, mut text) =
                (File::from(rustix::fs::open(&path, flags, Mode::empty())?), Vec::new());
            check(file.metadata()?)?;
            file.take(FILE_BYTES as u64 + 1).read_to_end(&mut text)?;
            control::parse(&text).map_err(|cause| anyhow!(cause))
        };
        read().with_context(|| path.display().to_string())
    }

    /// Replaces a control file in one step, or removes it. Its copies on the logs follow.
    pub(crate) fn write(&self, name: &OsStr, text: Option<&str>) -> anyhow::Result<()> {
        let path = self.folder.join(name);
        let replace = |text: &str| {
            // Named so that readers pass it over.
            let mut draft =
                tempfile::Builder::new().prefix(".").suffix(SUFFIX).tempfile_in(&self.folder)?;
            draft.write_all(text.as_bytes())?;
            // The server may not be root, though the command is.
            draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
            draft.persist(&path).map(drop).map_err(|error| error.error)
        };
        let written = text.map_or_else(|| fs::remove_file(&path), replace);
        written.with_context(|| format!("cannot write {}", path.display()))?;
        let copy = [COPY_PREFIX.as_bytes(), name.as_bytes()].concat();
        let mut failure = None;
        for (log, _) in &self.logs {
            // A copy that cannot be replaced must not stay.
            let set = |text: &str| {
                rustix::fs::lsetxattr(log, &copy[..], text.as_bytes(), XattrFlags::empty())
            };
            let outcome = text.map(set);
            if outcome != Some(Ok(())) {
                let _ = rustix::fs::lremovexattr(log, &copy[..]);
                failure = failure.or(outcome.and_then(Result::err));
            }
        }
        if let Some(error) = failure {
            let _ = writeln!(
                io::stderr(),
                "arm-report: a process under chroot may miss this, as a log takes no extended attribute: {error}"
            );
        }
        Ok(())
    }
}
