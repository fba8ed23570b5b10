//! The product as its users get it: installed, and used from outside the source tree.

mod c_programs;
mod crates;
mod files;
mod manuals;

use std::path::Path;
use std::process::Command;
use std::sync::Once;

use arm_tests::{Launch, Scratch, Table, release, repository};

/// With a space, and characters that mean something to a shell, sed or pkg-config.
const PREFIX: &str = "R&D's tools #1";

/// Runs a build, which may take longer than [`Launch`] allows.
#[track_caller]
fn build(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// `make TARGET` as it is under sudo: the product is built, and there is no Cargo.
fn make(scratch: &Scratch, target: &str) -> Command {
    static BUILT: Once = Once::new();
    BUILT.call_once(|| build(arm_tests::builder("make").current_dir(repository())));
    let mut make = scratch.command("make");
    make.arg("-C").arg(repository()).args([target, "CARGO=no-such-cargo"]);
    make.env("CARGO_TARGET_DIR", release("").parent().unwrap());
    make
}

/// `NAME=PATH`, for make's command line.
fn variable(name: &str, path: &Path) -> String {
    format!("{name}={}", path.display())
}

/// A scratch folder with the product installed in its [`PREFIX`].
fn installed() -> Scratch {
    let scratch = Scratch::default();
    make(&scratch, "install").arg(variable("PREFIX", &scratch.path(PREFIX))).succeed();
    scratch
}

/// Runs `program`, and requires that `arm_report` then finds one transaction at `path`.
#[track_caller]
fn assert_records(scratch: &Scratch, program: &mut Command, arm_report: &Path, path: &str) {
    assert_eq!(program.succeed().stderr, "");
    let arguments = ["tree", "--strict", "--format=json", "arm.log"];
    let tree = Table::parse(&scratch.command(arm_report).args(arguments).succeed().stdout);
    assert_eq!(tree.cell(path, "count"), 1);
    std::fs::remove_file(scratch.path("arm.log")).unwrap();
}
