//! The check that a server runs with the library.

use std::path::Path;

use super::process::{PRELOAD, Process, SMBD, leaders};
use super::{Setup, Verdict, installed, problem, word};

/// The command that has a server write the log.
pub(super) fn how_to_begin(setup: &Setup<'_>) -> String {
    match setup.obstacles.values().next() {
        Some(obstacle) => obstacle.mend.clone(),
        None => how_to_measure(setup, setup.other_servers.first().map(|it| &*it.name)),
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
