//! The checks of the processes: that they run with the library, and can write.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::process::{PRELOAD, Process, SMBD, leaders};
use super::{Setup, Verdict, installed, problem, word};
use crate::render::units::bytes;

/// Whether the file behind a link in `/proc` has not been deleted.
pub(super) fn has_name(link: &Path) -> bool {
    fs::metadata(link).is_ok_and(|file| file.nlink() > 0)
}

/// The command that has a server write the log.
pub(super) fn how_to_begin(setup: &Setup<'_>) -> String {
    match setup.writers.iter().find_map(obstacle) {
        Some(Verdict::Problem { mend, .. }) => mend,
        _ => how_to_measure(setup, setup.other_servers.first().map(|it| &*it.name)),
    }
}

fn how_to_measure(setup: &Setup<'_>, server: Option<&str>) -> String {
    if setup.folder() == Path::new("/var/log/arm") && server.is_none_or(|name| name == SMBD) {
        let drop_in = word(&installed("smbd-arm.conf", &["share/arm"]));
        return format!(
            "sudo install -D -m 644 {drop_in} /etc/systemd/system/smbd.service.d/arm.conf \
             && sudo systemctl daemon-reload && sudo systemctl restart smbd"
        );
    }
    let is_folder = setup.folder() == setup.log;
    let log = word(&if is_folder { setup.log.join("arm.log") } else { setup.log.to_owned() });
    let debian = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let library = word(&installed(PRELOAD, &["lib", "lib64", &debian, "release"]));
    match server {
        Some(name) => format!("restart it as: ARM_LOG={log} LD_PRELOAD={library} {name}"),
        None => format!(
            "start the program with ARM_LOG={log}, and smbd or Ganesha also with LD_PRELOAD={library}"
        ),
    }
}

pub(super) fn running(setup: &Setup<'_>) -> Vec<Verdict> {
    let others = leaders(&setup.other_servers).into_iter();
    if let Some(first) = setup.writers.first() {
        let count = setup.writers.len() as u64;
        let processes = if count == 1 { "1 process".into() } else { format!("{count} processes") };
        let good = format!("{} runs with the library, in {processes}.", first.title());
        let unmeasured = others.filter(|it| !it.has_preload && !it.is_hidden);
        let notes = unmeasured.map(|it| Verdict::Note(format!("{} is not measured.", it.title())));
        return [Verdict::Good(good)].into_iter().chain(notes).collect();
    }
    let judge = |server: &Process| {
        let (title, preload) = (server.title(), server.variable("LD_PRELOAD").unwrap_or_default());
        let what = match &server.log {
            _ if server.is_hidden => {
                let mend = format!("sudo arm-report doctor {}", word(setup.log));
                return problem(format!("You may not look into {title}."), mend);
            }
            Some(log) => format!("{title} has another log: {}.", word(log)),
            None if server.has_preload => format!("{title} has ARM_LOG=off."),
            None if was_to_load(server) => {
                format!("{title} could not load the library from {}.", word(preload.as_ref()))
            }
            None => format!("{title} runs without the library."),
        };
        problem(what, how_to_measure(setup, Some(&server.name)))
    };
    let none = format!("No running process writes {}.", word(setup.log));
    let mut verdicts = Vec::from_iter(others.map(judge));
    if verdicts.is_empty() {
        verdicts.push(problem(none, how_to_measure(setup, None)));
    }
    verdicts
}

pub(super) fn was_to_load(server: &Process) -> bool {
    server.variable("LD_PRELOAD").is_some_and(|it| it.to_string_lossy().contains(PRELOAD))
}

/// Whether `log` is a file of `writer`'s own, on a mount of its own that is not read-only.
fn may_write(writer: &Process, log: &Path) -> bool {
    // A file server's thread takes on its client's ids, and keeps its own as the saved ones.
    let users = writer.numbers("status", "Uid:");
    let is_own = |it: fs::Metadata| {
        let is_owner = users.contains(&it.uid().into()) && it.mode() & 0o200 != 0;
        it.is_file() && (is_owner || users.contains(&0))
    };
    let root = PathBuf::from(format!("/proc/{}/root", writer.pid));
    let inside = log.strip_prefix(&root).or_else(|_| log.strip_prefix("/"));
    let seen = root.join(inside.unwrap_or(log));
    fs::metadata(&seen).is_ok_and(is_own) && rustix::fs::access(&seen, Access::WRITE_OK).is_ok()
}

/// What keeps `writer` from writing.
fn obstacle(writer: &Process) -> Option<Verdict> {
    let (title, path) = (writer.title(), writer.log.as_deref()?);
    let (log, folder) = (word(path), path.parent()?);
    let user = *writer.numbers("status", "Uid:").get(1)?;
    let Some(link) = writer.open_log.as_deref().filter(|link| has_name(link)) else {
        let create = format!("sudo install -m 640 -o {user} /dev/null {log}");
        // Such a folder may be everyone's, as /var/log is, and must not be given away.
        let is_public = fs::metadata(folder).is_ok_and(|it| it.mode() & 0o001 != 0);
        let (cause, mend) = match (folder.exists(), writer.open_log.is_some()) {
            (false, _) => ("its folder does not exist", format!("sudo mkdir -p {}", word(folder))),
            // It has been idle since the log was replaced, and will move to the new one.
            (true, is_open) if is_open && path.exists() || may_write(writer, path) => return None,
            (true, true) => ("it was deleted", create),
            (true, false) if is_public && !path.exists() => ("it has not created it", create),
            (true, false) if path.is_dir() => {
                ("it is a folder", format!("restart it with ARM_LOG={log}/arm.log"))
            }
            (true, false) => {
                let closed = if path.exists() { path } else { folder };
                (
                    "it cannot open it",
                    format!("sudo chown {user} {0} && sudo chmod u+rwX {0}", word(closed)),
                )
            }
        };
        return Some(problem(format!("{title} cannot write {log}: {cause}."), mend));
    };
    let limit = *writer.numbers("limits", "Max file size").first()?;
    (fs::metadata(link).ok()?.len() >= limit).then(|| {
        problem(
            format!(
                "{title} cannot write {log}: its files are limited to {}.",
                bytes(limit as f64)
            ),
            format!("sudo prlimit --pid {} --fsize=unlimited", writer.pid),
        )
    })
}

pub(super) fn writing(setup: &Setup<'_>) -> Vec<Verdict> {
    let hindered = leaders(setup.writers.iter().filter(|it| obstacle(it).is_some()));
    let mut verdicts = Vec::from_iter(hindered.into_iter().filter_map(obstacle));
    if verdicts.is_empty() && !setup.writers.is_empty() {
        verdicts.push(Verdict::Good("It can be written.".into()));
    }
    verdicts
}
