//! `arm-watch`, which writes `watch.log`.

use crate::{Child, Launch, Scratch, release};

/// Returns once it watches `arm.log`.
pub fn watcher(scratch: &Scratch, flags: &[&str]) -> Child {
    let mut command = scratch.command(release("arm-watch"));
    let mut watcher = command.args(["arm.log", "-o", "watch.log"]).args(flags).launch();
    let line = watcher.read_error_line();
    assert!(line.contains("watching"), "{line}");
    watcher
}

/// Gives what it said.
pub fn stop_watcher(watcher: Child) -> String {
    watcher.signal(libc::SIGTERM);
    watcher.succeed().stderr
}
