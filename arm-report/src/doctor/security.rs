//! Whether AppArmor or SELinux stands in the way.

use std::fs;
use std::path::Path;

use super::opening::can_reopen;
use super::process::{Process, SMBD, leaders};
use super::server::was_to_load;
use super::{Setup, Verdict, problem, word};
use crate::render::text::quoted;

/// The module and the profile or domain that it enforces on `process`, and the mend if it hinders.
fn confiner(process: &Process, folder: &Path) -> Option<(String, String)> {
    let labels = ["attr/apparmor/current", "attr/current"].map(|file| process.text(file));
    let label =
        labels.iter().map(|it| it.trim_end_matches(['\0', '\n'])).find(|it| !it.is_empty())?;
    if let Some(profile) = label.strip_suffix(" (enforce)") {
        let program = fs::read_link(format!("/proc/{}/exe", process.pid)).ok()?;
        let file = program.to_string_lossy().trim_start_matches('/').replace('/', ".");
        let rules = format!("\"{0}/\" r, \"{0}/**\" rwk, /usr/**/libarm*.so mr,", folder.display());
        let [local, whole] =
            ["local/", ""].map(|it| quoted(&format!("/etc/apparmor.d/{it}{file}")));
        let mend = format!(
            "echo {} | sudo tee -a {local} && sudo apparmor_parser -r {whole}",
            quoted(&rules)
        );
        return Some((format!("AppArmor's profile {profile}"), mend));
    }
    let domain = label.split(':').nth(2).filter(|it| !it.starts_with("unconfined"))?;
    fs::read("/sys/fs/selinux/enforce").ok().filter(|it| it.starts_with(b"1"))?;
    let mend = match &*process.name {
        SMBD => format!(
            "sudo semanage fcontext -a -t samba_log_t {} && sudo restorecon -R {}",
            quoted(&format!("{}(/.*)?", folder.display())),
            word(folder)
        ),
        name => format!("sudo ausearch -m avc -c {} | audit2allow", quoted(name)),
    };
    Some((format!("SELinux's domain {domain}"), mend))
}

/// A policy cannot be read from outside, so it is blamed only for a process that is in trouble.
pub(super) fn confinement(setup: &Setup<'_>) -> Vec<Verdict> {
    let unloaded = setup.other_servers.iter().filter(|it| !it.has_preload && was_to_load(it));
    let processes =
        leaders(setup.writers.iter().chain(unloaded.filter(|_| setup.writers.is_empty())));
    let judge = |process: &&Process| {
        let ((policy, mend), title) = (confiner(process, setup.folder())?, process.title());
        Some(match process.open_log.is_some() || can_reopen(process) {
            true => Verdict::Good(format!("{policy} confines {title}, and lets it record.")),
            false => problem(format!("{policy} confines {title}, and may be in its way."), mend),
        })
    };
    let mut verdicts = Vec::from_iter(processes.iter().filter_map(judge));
    if verdicts.is_empty() && !processes.is_empty() {
        verdicts.push(Verdict::Good("Neither AppArmor nor SELinux confines it.".into()));
    }
    verdicts
}
