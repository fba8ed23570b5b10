//! What `/proc` says of the processes that may be recording.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The name of the thread that each run starts.
pub const WRITER: &str = "arm-writer";

/// The name of a process, or of any thread.
pub fn comm(id: i32) -> Option<String> {
    Some(
        String::from_utf8_lossy(fs::read(format!("/proc/{id}/comm")).ok()?.trim_ascii_end()).into(),
    )
}

/// The number at `position` in a thread's `stat`, counted from 1 as in proc(5).
fn stat_number(stat: &str, position: usize) -> Option<u64> {
    stat.rsplit_once(") ")?.1.split(' ').nth(position - 3)?.parse().ok()
}

fn stat(id: i32) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{id}/task/{id}/stat")).unwrap_or_default())
        .into()
}

/// When a process started, in ticks of the clock since the boot.
pub fn start_ticks(pid: i32) -> Option<u64> {
    stat_number(&stat(pid), 22)
}

/// Whether a thread is neither gone nor going. One that is ending loses its memory and its files
/// first, which is no fault to tell of.
pub fn goes_on(id: i32) -> bool {
    const EXITING_OR_SIGNALLED: u64 = 0x4 | 0x400;
    const PENDING_SIGKILL: u64 = 1 << 8;
    let stat = stat(id);
    let lacks = |position, bits| stat_number(&stat, position).is_some_and(|it| it & bits == 0);
    lacks(9, EXITING_OR_SIGNALLED) && lacks(31, PENDING_SIGKILL)
}

/// The processes in `/proc`, or the threads in a `task` folder.
pub fn ids_in(folder: &str) -> impl Iterator<Item = i32> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok())
}

/// A path that the process had before any `chroot`.
pub fn seen_from_here(pid: i32, path: PathBuf) -> PathBuf {
    match fs::read_link(format!("/proc/{pid}/ns/mnt")).ok()
        == fs::read_link("/proc/self/ns/mnt").ok()
    {
        true => path.canonicalize().unwrap_or(path),
        false => {
            Path::new(&format!("/proc/{pid}/root")).join(path.strip_prefix("/").unwrap_or(&path))
        }
    }
}

/// Whether `path` is one of `logs` or lies in one. Rotation may have taken the file itself away.
pub fn is_among(path: &Path, logs: &[PathBuf]) -> bool {
    let id = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let place = |path: &Path| Some((id(path.parent()?)?, path.file_name()?.to_owned()));
    let (outwards, own_place) = (Vec::from_iter(path.ancestors().filter_map(id)), place(path));
    logs.iter().any(|log| {
        id(log).is_some_and(|log| outwards.contains(&log))
            || own_place.is_some() && place(log) == own_place
    })
}
