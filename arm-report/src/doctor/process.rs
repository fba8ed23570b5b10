//! A process that records, or a file server that could.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use arm_cli::processes::{WRITER, comm, goes_on, ids_in, is_among, seen_from_here, start_ticks};
use arm_core::raw::expand_log_path;
use arm_read::input::{is_log, is_rotated};
use rustix::time::{ClockId, clock_gettime};

pub(super) const SMBD: &str = "smbd";
pub(super) const GANESHA: &str = "ganesha.nfsd";
pub(super) const PRELOAD: &str = "libarm_preload.so";

/// It writes a log with no recorder in it.
const TRACER: &str = "arm-nfstrace";

pub(super) struct Process {
    pub(super) pid: i32,
    /// The name of its program.
    pub(super) name: String,
    /// We may not look into it.
    pub(super) is_hidden: bool,
    pub(super) has_preload: bool,
    pub(super) writer_thread: Option<i32>,
    /// It writes the log that is being checked, or tries to.
    pub(super) is_writer: bool,
    /// The log that it has open, or else the one that its environment names.
    pub(super) log: Option<PathBuf>,
    /// The link in `/proc` to the log that it has open.
    pub(super) open_log: Option<PathBuf>,
    environment: BTreeMap<OsString, OsString>,
}

impl Process {
    /// Oldest first, as far as their ids tell.
    pub(super) fn all(checked: &Path) -> Vec<Self> {
        let mut all = Vec::from_iter(ids_in("/proc").filter_map(|pid| Self::read(pid, checked)));
        all.sort_by_key(|it| it.pid);
        all
    }

    fn read(pid: i32, checked: &Path) -> Option<Self> {
        // smbd renames its processes, as `smbd[10.0.0.7]` or `cleanupd`.
        let program = fs::read_link(format!("/proc/{pid}/exe"));
        let is_hidden = program.as_ref().is_err_and(|it| it.kind() != std::io::ErrorKind::NotFound);
        let name = match program {
            Ok(program) => undeleted(&program).file_name()?.to_string_lossy().into_owned(),
            Err(_) => comm(pid).filter(|_| is_hidden)?,
        };
        let mut threads = ids_in(&format!("/proc/{pid}/task"));
        let writer_thread = threads.find(|&id| comm(id).as_deref() == Some(WRITER));
        (writer_thread.is_some() || [SMBD, GANESHA, TRACER].contains(&&*name)).then_some(())?;

        let read = |file| fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        let variable = |text: &[u8]| {
            let at = memchr::memchr(b'=', text)?;
            Some((OsStr::from_bytes(&text[..at]).into(), OsStr::from_bytes(&text[at + 1..]).into()))
        };
        let mut process = Self {
            pid,
            name,
            is_hidden,
            has_preload: memchr::memmem::find(&read("maps"), PRELOAD.as_bytes()).is_some(),
            writer_thread,
            is_writer: false,
            log: None,
            open_log: None,
            environment: read("environ").split(|&byte| byte == 0).filter_map(variable).collect(),
        };
        if writer_thread.is_some() || process.has_preload || process.name == TRACER {
            process.find_log(checked);
        }
        goes_on(pid).then_some(process)
    }

    fn find_log(&mut self, checked: &Path) {
        let is_checked =
            |path: &Path| path.starts_with(checked) || is_among(path, &[checked.to_owned()]);
        let named = self.named_log();
        // After a rotation, an idle process still has the old file open.
        let is_named = |path: &Path| named.as_deref().is_some_and(|it| is_copy_of(path, it));
        let files = self.written_files();
        let found = files.iter().find(|(_, path)| is_named(path)).map(|it| (&it.0, named.clone()));
        // The program may have chosen its log in code.
        let is_other_log = |(link, path): &&(PathBuf, PathBuf)| {
            let is_empty = || fs::metadata(link).is_ok_and(|it| it.is_file() && it.len() == 0);
            is_checked(path) && (is_log(link) || path == checked && is_empty())
        };
        let found =
            found.or_else(|| files.iter().find(is_other_log).map(|it| (&it.0, Some(it.1.clone()))));
        self.open_log = found.as_ref().map(|it| it.0.clone());
        self.log = found.map_or(named.clone(), |it| it.1);
        self.is_writer = self.log.as_deref().is_some_and(is_checked);
    }

    fn named_log(&self) -> Option<PathBuf> {
        let pattern = self.variable("ARM_LOG").unwrap_or("arm.log".as_ref());
        let is_off = pattern.as_bytes().trim_ascii().eq_ignore_ascii_case(b"off");
        (self.name != TRACER && !is_off).then_some(())?;
        let (pid, host) = (self.own_pid() as u32, rustix::system::uname());
        let log = expand_log_path(pattern.as_ref(), pid, host.nodename().to_bytes()).ok()?;
        let folder = fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()?;
        Some(self.here(&folder.join(OsStr::from_bytes(log.strip_suffix(b"\0")?))))
    }

    /// Its `path`, by our own name for it where that leads to the same place.
    fn here(&self, path: &Path) -> PathBuf {
        let seen = seen_from_here(self.pid, path.to_owned());
        let id = |path: &Path| fs::metadata(path.parent()?).ok().map(|it| (it.dev(), it.ino()));
        if seen.starts_with("/proc") && id(&seen) == id(path) { path.to_owned() } else { seen }
    }

    /// Each link in `/proc` to a file that it has open for writing, with that file's path.
    fn written_files(&self) -> Vec<(PathBuf, PathBuf)> {
        let folder = format!("/proc/{}/fd", self.pid);
        let file = |number: i32| {
            let link = Path::new(&folder).join(number.to_string());
            // The link's own mode is that in which the file was opened.
            fs::symlink_metadata(&link).ok().filter(|it| it.mode() & 0o200 != 0)?;
            let path = fs::read_link(&link).ok().filter(|it| it.is_absolute())?;
            Some((link, self.here(undeleted(&path))))
        };
        ids_in(&folder).filter_map(file).collect()
    }

    pub(super) fn is_server(&self) -> bool {
        [SMBD, GANESHA].contains(&&*self.name)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.get(OsStr::new(name)).map(|it| &**it).filter(|it| !it.is_empty())
    }

    /// One of its small files in `/proc`, or nothing.
    pub(super) fn text(&self, file: &str) -> String {
        let bytes = fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The numbers on the line of that file which begins with `key`.
    pub(super) fn numbers(&self, file: &str, key: &str) -> Vec<u64> {
        let text = self.text(file);
        let line = text.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
        line.split_whitespace().map_while(|word| word.parse().ok()).collect()
    }

    /// The id that it knows itself by, and writes into its log.
    pub(super) fn own_pid(&self) -> u64 {
        self.numbers("status", "NSpid:").pop().unwrap_or(self.pid as u64)
    }

    /// To within a tick of the clock.
    pub(super) fn started(&self) -> Option<SystemTime> {
        let since_boot = Duration::try_from(clock_gettime(ClockId::Boottime)).ok()?;
        let seconds =
            start_ticks(self.pid)? as f64 / rustix::param::clock_ticks_per_second() as f64;
        Some(SystemTime::now() - since_boot + Duration::from_secs_f64(seconds))
    }

    /// `smbd (812)`
    pub(super) fn title(&self) -> String {
        format!("{} ({})", self.name, self.pid)
    }
}

/// Those whose parent is not among them, and so stand for a server's many processes.
pub(super) fn leaders<'a>(processes: impl IntoIterator<Item = &'a Process>) -> Vec<&'a Process> {
    let all = BTreeMap::from_iter(processes.into_iter().map(|it| (it.pid as u64, it)));
    let is_leader = |it: &&Process| {
        it.numbers("status", "PPid:").first().is_some_and(|parent| !all.contains_key(parent))
    };
    all.values().copied().filter(is_leader).collect()
}

/// Whether `path` is `log`, or a name that rotation gives it.
pub(super) fn is_copy_of(path: &Path, log: &Path) -> bool {
    is_rotated(path.as_os_str().as_bytes(), log.as_os_str().as_bytes())
}

fn undeleted(path: &Path) -> &Path {
    let bytes = path.as_os_str().as_bytes();
    OsStr::from_bytes(bytes.strip_suffix(b" (deleted)").unwrap_or(bytes)).as_ref()
}
