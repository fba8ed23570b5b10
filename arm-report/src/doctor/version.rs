//! Whether the library knows the server's version, and what it has said that it cannot see.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use arm_log::samba::{ALLOWED_VERSION, IN_THIS_VERSION, KNOWN_VERSIONS, series};

use super::process::{PRELOAD, Process, SMBD, leaders};
use super::{Setup, Verdict, problem};

/// Asks the program itself, but only one that nobody except root and ourselves can have written.
fn samba_version(smbd: &Process) -> Option<String> {
    let program = fs::File::open(format!("/proc/{}/exe", smbd.pid)).ok()?;
    let (file, own_user) = (program.metadata().ok()?, rustix::process::geteuid().as_raw());
    let users = |pid: &str| fs::read_link(format!("/proc/{pid}/ns/user")).ok();
    let is_trusted = [0, own_user].contains(&file.uid())
        && file.mode() & 0o022 == 0
        && smbd
            .numbers("status", "Uid:")
            .first()
            .is_some_and(|&it| it == 0 || it == u64::from(own_user))
        && users(&smbd.pid.to_string()) == users("self");
    is_trusted.then_some(())?;
    // Through the descriptor, since the process may have become another program meanwhile.
    let mut command = Command::new("/proc/self/fd/0");
    command.arg("--version").env_clear().stdin(program).stderr(Stdio::null());
    let said = String::from_utf8(command.output().ok()?.stdout).ok()?;
    Some(said.strip_prefix("Version ")?.trim().to_owned())
}

fn judge_version(smbd: &Process) -> Verdict {
    let version = samba_version(smbd).unwrap_or_default();
    let allowed = smbd.variable(ALLOWED_VERSION).and_then(|it| series(it.to_str()?));
    match series(&version) {
        None => Verdict::Note(format!("{} cannot be asked for its version.", smbd.title())),
        Some(found) if found < *KNOWN_VERSIONS.start() => {
            let (major, minor) = KNOWN_VERSIONS.start();
            let what = format!("Samba {version} is an unknown version, and too old.");
            problem(what, format!("install Samba {major}.{minor} or later"))
        }
        Some(found) if KNOWN_VERSIONS.contains(&found) || allowed == Some(found) => {
            Verdict::Good(format!("Samba {version} is known."))
        }
        Some((major, minor)) => problem(
            format!("Samba {version} is an unknown version, later than those that were tried."),
            format!(
                "install a later {PRELOAD}, or restart smbd with {ALLOWED_VERSION}={major}.{minor}"
            ),
        ),
    }
}

pub(super) fn known(setup: &Setup<'_>) -> Vec<Verdict> {
    let servers = leaders(setup.writers.iter().filter(|it| it.name == SMBD));
    let mut verdicts = Vec::from_iter(servers.into_iter().map(judge_version));
    let Ok(recent) = &setup.recent else { return verdicts };
    let pids = Vec::from_iter(setup.writers.iter().map(Process::own_pid));
    for (what, blind) in &recent.blind_spots {
        // What an earlier start could not see is no longer so.
        if pids.is_empty() || pids.iter().any(|pid| blind.contains(pid)) {
            let sentence = format!("The recording cannot see {what}.");
            verdicts.push(match what.ends_with(IN_THIS_VERSION) {
                true => problem(sentence, format!("install a {PRELOAD} that knows this Samba")),
                false => Verdict::Note(sentence),
            });
        }
    }
    if verdicts.is_empty() && recent.files > 0 {
        verdicts.push(Verdict::Good("The log's version is known.".into()));
    }
    verdicts
}
