//! Records runs with a planted fault, and scores what `diagnose` makes of them.
//!
//! A saved run is a folder with `arm.log`, perhaps `watch.log`, and `answer.json`.

mod clients;
mod dice;
mod office;
mod plan;
mod program;
mod scenarios;
mod score;
mod servers;

use std::path::{Path, PathBuf};
use std::{fs, thread};

use arm_tests::{Child, Scratch, stop_watcher, watcher};
use serde_json::json;

use plan::Plan;
pub use scenarios::SCENARIOS;
use scenarios::{Host, Scenario};
pub use score::{Verdict, score};

/// With this variable set, the scoreboard's own binary is the Rust program.
pub const SERVE: &str = "SCOREBOARD_SERVE";

/// Gives the run's folder, which is in `parent`.
pub fn record(scenario: &'static Scenario, seed: u64, repeat: u64, parent: &Path) -> PathBuf {
    let plan = Plan::draw(scenario, seed, repeat);
    let folder = parent.join(format!("{}-{repeat}", scenario.name));
    let recording = Recording { plan: &plan, folder: &folder };
    let run = || match scenario.host {
        Host::C | Host::Rust => program::run(recording),
        Host::Smbd => servers::smbd(recording),
        Host::Ganesha => servers::ganesha(recording),
    };
    // A thread of its own, since a server's run moves to another network.
    thread::scope(|scope| scope.spawn(run).join()).expect(scenario.name);
    folder
}

/// A run to make, and where to save it.
#[derive(Clone, Copy)]
struct Recording<'a> {
    plan: &'a Plan,
    folder: &'a Path,
}

impl Recording<'_> {
    fn watch(self, scratch: &Scratch) -> Option<Child> {
        self.plan.scenario.is_watched.then(|| watcher(scratch, &[]))
    }

    /// Saves the logs as they are now, so a request that hangs stays open in them.
    fn save(self, scratch: &Scratch, watcher: Option<Child>) {
        let Self { plan, folder } = self;
        watcher.map(stop_watcher);
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder).unwrap();
        for log in &["arm.log", "watch.log"][..=usize::from(plan.scenario.is_watched)] {
            fs::copy(scratch.path(log), folder.join(log)).unwrap();
        }
        let answer = json!({
            "scenario": plan.scenario.name,
            "planted": plan.to_string(),
            "expected": plan.expected(),
        });
        fs::write(folder.join("answer.json"), format!("{answer:#}\n")).unwrap();
    }
}
