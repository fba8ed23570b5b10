//! The check that each process has its log open, or can open it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use arm_cli::processes::goes_on;
use rustix::fs::Access;

use super::process::{Process, leaders};
use super::storage::with_copies;
use super::{Setup, Verdict, problem, word};
use crate::render::units::bytes;

/// Whether `path` is `writer`'s own, on a mount that is not read-only to it.
fn may_write(writer: &Process, path: &Path) -> bool {
    // A file server's thread takes on its client's ids, and keeps its own as the saved ones.
    let users = writer.numbers("status", "Uid:");
    let is_own = |it: fs::Metadata| {
        users.contains(&0) || users.contains(&it.uid().into()) && it.mode() & 0o200 != 0
    };
    let root = PathBuf::from(format!("/proc/{}/root", writer.pid));
    let inside = path.strip_prefix(&root).or_else(|_| path.strip_prefix("/"));
    let seen = root.join(inside.unwrap_or(path));
    fs::metadata(&seen).is_ok_and(is_own) && rustix::fs::access(&seen, Access::WRITE_OK).is_ok()
}

/// An idle writer lets go of a log that was rotated away, and opens the new one at its next record.
/// Writes since its start show that nothing else, such as a security module, is in the way.
pub(super) fn can_reopen(writer: &Process) -> bool {
    let Some((log, started)) = writer.log.as_deref().zip(writer.started()) else { return false };
    let is_free = match log.exists() {
        true => log.is_file() && may_write(writer, log),
        false => log.parent().is_some_and(|folder| may_write(writer, folder)),
    };
    is_free && with_copies(log).any(|(_, modified)| modified > started)
}

/// What keeps a process from writing.
pub(super) struct Obstacle {
    what: String,
    pub(super) mend: String,
}

/// That of each of `writers` that has one, by its id.
pub(super) fn obstacles(writers: &[Process]) -> BTreeMap<i32, Obstacle> {
    writers.iter().filter_map(|it| Some((it.pid, obstacle(it, writers)?))).collect()
}

fn obstacle(writer: &Process, writers: &[Process]) -> Option<Obstacle> {
    let has_name = |link: &&Path| fs::metadata(link).is_ok_and(|file| file.nlink() > 0);
    let (cause, mend) = match writer.open_log.as_deref().filter(has_name) {
        Some(link) => {
            let limit = *writer.numbers("limits", "Max file size").first()?;
            (fs::metadata(link).ok()?.len() >= limit).then_some(())?;
            let mend = format!("sudo prlimit --pid {} --fsize=unlimited", writer.pid);
            (format!("its files are limited to {}", bytes(limit as f64)), mend)
        }
        None if can_reopen(writer) => return None,
        None => why_closed(writer, writers).map(|(cause, mend)| (cause.into(), mend))?,
    };
    let log = word(writer.log.as_deref()?);
    let what = format!("{} cannot write {log}: {cause}.", writer.title());
    goes_on(writer.pid).then_some(Obstacle { what, mend })
}

/// The cause and the mend. No mend gives away a folder, or a log that others write.
fn why_closed(writer: &Process, writers: &[Process]) -> Option<(&'static str, String)> {
    let path = writer.log.as_deref()?;
    let (log, folder) = (word(path), path.parent()?);
    let user = *writer.numbers("status", "Uid:").get(1)?;
    let is_public = fs::metadata(folder).is_ok_and(|it| it.mode() & 0o001 != 0);
    let is_within_reach = is_public || may_write(writer, folder);
    let is_shared = writers.iter().any(|it| it.log == writer.log && it.open_log.is_some());
    Some(if !folder.exists() {
        ("its folder does not exist", format!("sudo mkdir -p {}", word(folder)))
    } else if path.is_dir() {
        ("it is a folder", format!("restart it with ARM_LOG={log}/arm.log"))
    } else if !path.exists() && is_within_reach {
        let cause =
            if writer.open_log.is_some() { "it was deleted" } else { "it has not created it" };
        (cause, format!("sudo install -m 640 -o {user} /dev/null {log}"))
    } else if may_write(writer, path) {
        let mend =
            "see the check `security`, and the program's own warning: sudo journalctl -g '^arm: '";
        ("its user may, but it has not opened it", mend.into())
    } else if is_within_reach && !is_shared {
        ("it cannot open it", format!("sudo chown {user} {log} && sudo chmod u+rw {log}"))
    } else {
        let own = format!("/var/log/arm-{user}");
        let mend = format!(
            "run `sudo install -d -m 750 -o {user} {own}`, and restart it with ARM_LOG={own}/arm.log"
        );
        ("it is another user's", mend)
    })
}

pub(super) fn writing(setup: &Setup<'_>) -> Vec<Verdict> {
    let hindered = leaders(setup.writers.iter().filter(|it| setup.obstacles.contains_key(&it.pid)));
    let obstacles = hindered.iter().map(|it| &setup.obstacles[&it.pid]);
    let mut verdicts = Vec::from_iter(obstacles.map(|it| problem(&it.what, &it.mend)));
    if verdicts.is_empty() && !setup.writers.is_empty() {
        verdicts.push(Verdict::Good("It can be written.".into()));
    }
    verdicts
}
