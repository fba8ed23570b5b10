//! Whether `arm-watch` can see the processes, which it is asked itself.

use std::io;
use std::process::{Command, Output};

use arm_cli::processes::goes_on;

use super::process::leaders;
use super::{Setup, Verdict, problem};

fn list(setup: &Setup<'_>) -> io::Result<Output> {
    let watcher = std::env::current_exe()?.with_file_name("arm-watch");
    Command::new(watcher).args(["--list", "--output=/dev/null"]).arg(setup.log).output()
}

pub(super) fn sight(setup: &Setup<'_>) -> Vec<Verdict> {
    let recording =
        setup.writers.iter().filter(|it| it.writer_thread.is_some() && it.open_log.is_some());
    if recording.clone().next().is_none() {
        return Vec::new();
    }
    let Some(output) = list(setup).ok().filter(|output| output.status.success()) else {
        return vec![Verdict::Note("No arm-watch of this release is beside arm-report.".into())];
    };
    let seen = String::from_utf8_lossy(&output.stdout);
    let is_seen = |pid: i32| seen.lines().any(|line| line.parse() == Ok(pid));
    let unseen =
        leaders(recording.filter(|it| !is_seen(it.pid) && it.writer_thread.is_some_and(goes_on)));
    let Some(process) = unseen.first() else {
        return vec![Verdict::Good("arm-watch can see what records.".into())];
    };
    let title = process.title();
    vec![match std::fs::File::open(format!("/proc/{}/mem", process.pid)) {
        Ok(_) => problem(
            format!("arm-watch cannot see {title}."),
            format!("restart {} with the library of this release", process.name),
        ),
        Err(_) if rustix::process::geteuid().is_root() => problem(
            format!("arm-watch may not read the memory of {title}."),
            "give it CAP_SYS_PTRACE, and keep kernel.yama.ptrace_scope below 3",
        ),
        Err(_) => Verdict::Note(format!("arm-watch must run as root to see {title}.")),
    }]
}
