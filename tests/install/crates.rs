//! The crates, as Cargo gets them from a git URL or packs them for a registry.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use arm_tests::{Launch, Scratch, builder, repository};

use crate::{assert_records, build};

/// Begins as a copy of the workspace's own, so that other people's crates are not compiled again.
fn shared_target() -> &'static Path {
    static TARGET: LazyLock<PathBuf> = LazyLock::new(|| {
        let temporary = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let debug = temporary.join("install/debug");
        if !debug.exists() {
            fs::create_dir_all(&debug).unwrap();
            // Compiled crates are replaced and never rewritten, so links will do for them.
            for (part, flags) in [(".fingerprint", "-a"), ("build", "-a"), ("deps", "-al")] {
                let part = temporary.join("../debug").join(part);
                Command::new("cp").arg(flags).arg(part).arg(&debug).succeed();
            }
        }
        // Cargo takes a git checkout to be unchanged, and would reuse an earlier snapshot's crates.
        for unit in fs::read_dir(debug.join(".fingerprint")).unwrap().map(Result::unwrap) {
            if unit.file_name().as_encoded_bytes().starts_with(b"arm-") {
                fs::remove_dir_all(unit.path()).unwrap();
            }
        }
        temporary.join("install")
    });
    &TARGET
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = builder(env!("CARGO"));
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", shared_target());
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    cargo
}

/// The URL of a new repository that holds the source tree as it is now, committed or not.
fn publish(scratch: &Scratch) -> String {
    let remote = scratch.path("arm.git");
    scratch.command("git").args(["init", "--bare"]).arg(&remote).succeed();
    for step in [["add", "--all"], ["commit", "--message=Snapshot"]] {
        let mut git = scratch.command("git");
        git.env("GIT_DIR", &remote).env("GIT_WORK_TREE", repository()).current_dir(repository());
        git.args(["-c", "user.name=test", "-c", "user.email="]).args(step).succeed();
    }
    format!("file://{}", remote.display())
}

const PROGRAM: &str = r#"
fn main() {
    let read = arm_core::Application::new("file server").class("read", "");
    read.start().quantity("bytes", 4096);
}
"#;

#[test]
#[ignore = "needs git, the crate registry and minutes of building"]
fn a_git_url_gives_the_library_and_the_report() {
    let scratch = Scratch::default();
    let url = publish(&scratch);
    let manifest = format!(
        r#"package = {{ name = "user", edition = "2024" }}
           bin = [{{ name = "user", path = "main.rs" }}]
           dependencies.arm-core.git = "{url}""#
    );
    fs::write(scratch.path("Cargo.toml"), manifest).unwrap();
    fs::write(scratch.path("main.rs"), PROGRAM).unwrap();
    // The versions that are already downloaded.
    fs::copy(repository().join("Cargo.lock"), scratch.path("Cargo.lock")).unwrap();

    let here = scratch.path("");
    build(cargo(&here).arg("build"));
    build(cargo(&here).args([
        "install",
        "--debug",
        "--locked",
        "--root=.",
        "--git",
        &url,
        "arm-report",
    ]));
    let mut program = scratch.command(shared_target().join("debug/user"));
    assert_records(&scratch, &mut program, &scratch.path("bin/arm-report"), "read");
}

#[test]
#[ignore = "needs the crate registry and minutes of building"]
fn every_crate_builds_from_its_package() {
    // Cargo takes what it once unpacked from a target folder's registry to be unchanged. So that
    // folder is new each time, and only the compiled crates are shared.
    let scratch = Scratch::default();
    symlink(shared_target().join("debug"), scratch.path("debug")).unwrap();
    let mut package = cargo(repository());
    package.env("CARGO_TARGET_DIR", scratch.path(""));
    package.args(["package", "--workspace", "--locked", "--allow-dirty"]);
    let unpublished = ["benches", "examples", "fuzz", "manuals", "tests"];
    build(package.args(unpublished.map(|name| format!("--exclude=arm-{name}"))));

    let licence = fs::read(repository().join("LICENSE")).unwrap();
    for name in ["log", "core", "sys", "preload", "cli", "read", "report", "nfstrace", "watch"] {
        let unpacked = scratch.path(&format!("package/arm-{name}-{}", env!("CARGO_PKG_VERSION")));
        assert_eq!(fs::read(unpacked.join("LICENSE")).unwrap(), licence, "{name}");
        assert!(unpacked.join("README.md").is_file(), "{name}");
    }
}
