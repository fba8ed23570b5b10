//! `arm-watch`, on programs with planted stalls.

// By this name, the Makefile keeps these tests apart from the rest.
mod watched {
    mod causes;
    mod safety;
    mod scoreboard;
    mod tasks;
}

#[path = "../scoreboard/board/mod.rs"]
mod board;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arm_tests::{Launch, Scratch, release, stop_watcher as stop, watcher};
use serde_json::Value;

/// Stalls that run side by side would make each other wait for processors.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    release("arm-watch");
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `/tmp` may be in memory, where `fsync` takes no time.
fn on_disk() -> Scratch {
    Scratch::inside(Path::new(env!("CARGO_TARGET_TMPDIR")))
}

fn rows(scratch: &Scratch, arguments: &[&str]) -> Vec<Value> {
    scratch.table(&[arguments, &["--strict", "arm.log", "watch.log"]].concat()).rows().to_vec()
}

/// `KIND | WHERE | WHO`
fn words(row: &Value) -> String {
    ["kind", "where", "who"].map(|column| row[column].as_str().unwrap_or_default()).join(" | ")
}

#[track_caller]
fn assert_matches(row: &Value, pattern: &str, context: impl std::fmt::Debug) {
    let text = words(row);
    assert!(
        arm_read::filter::is_match(pattern, &text),
        "{text:?} is not {pattern:?}: {context:#?}"
    );
}
