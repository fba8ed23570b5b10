//! Runs each fuzz target once on each file in `seeds/TARGET/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What is in a folder of this package, sorted. A missing folder has nothing.
fn list(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let mut paths = Vec::from_iter(entries.into_iter().flatten().map(|it| it.unwrap().path()));
    paths.sort();
    paths
}

fn names(folder: &str) -> Vec<String> {
    list(folder).iter().map(|path| path.file_stem().unwrap().display().to_string()).collect()
}

#[test]
fn every_target_has_seeds_and_survives_them() {
    let targets = names("fuzz_targets");
    assert_eq!(targets, names("seeds"), "the targets, and the folders of seeds");
    for target in targets {
        let seeds = list(&format!("seeds/{target}"));
        // Given no file, or a folder, libFuzzer would fuzz for ever.
        assert!(!seeds.is_empty(), "{target} has no seeds");
        assert!(seeds.iter().all(|seed| seed.is_file()), "not all are files: {seeds:?}");

        let program = Path::new(env!("CARGO_BIN_EXE_log")).with_file_name(&target);
        let output = Command::new(program).arg("-timeout=60").args(&seeds).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {target}: {error}"));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{target}: {said}");
        assert_eq!(said.matches("\nExecuted ").count(), seeds.len(), "{target}: {said}");
    }
}
