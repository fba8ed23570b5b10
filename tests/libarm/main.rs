//! libarm inside real C programs, judged by the logs and reports that result.

mod abi;
mod capacity;
mod changes;
mod clocks;
mod doctor;
mod examples;
mod fifo;
mod following;
mod forks;
mod hosts;
mod idle;
#[cfg(target_arch = "x86_64")]
mod instructions;
mod links;
mod losses;
mod memory;
mod modules;
mod privileges;
mod rotation;
mod set;
mod settings;
mod spool;
mod thinning;

use arm_tests::{Launch, Log, Output, Scratch};

/// Runs one scenario of a program in `tests/c/` with the default settings, which must be silent.
#[track_caller]
fn scenario(program: &str, name: &str) -> (Scratch, Output) {
    let scratch = Scratch::default();
    let output = scratch.host(program).arg(name).succeed();
    assert_eq!(output.stderr, "");
    (scratch, output)
}

/// The log of a scenario, which must hold `runs` complete runs.
#[track_caller]
fn complete_log(program: &str, name: &str, runs: usize) -> Log {
    let log = scenario(program, name).0.log();
    log.assert_complete(runs);
    log
}

/// Requires exactly one line on standard error, which names `cause`.
#[track_caller]
fn assert_one_warning(output: &Output, cause: &str) {
    let stderr = &output.stderr;
    assert!(stderr.lines().count() == 1 && stderr.contains(cause), "{cause} in {stderr:?}");
}
