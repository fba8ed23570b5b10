//! The Python that has the packages of `tests/python/requirements.txt`.

use std::path::Path;
use std::process::Command;

use crate::repository;

/// That interpreter, running at the top of the source tree. `make python` sets it up.
#[track_caller]
pub fn python() -> Command {
    let target = option_env!("CARGO_TARGET_DIR").map_or(Path::new("target"), Path::new);
    let interpreter = repository().join(target).join("python/bin/python");
    assert!(interpreter.exists(), "{} is missing: run `make python`", interpreter.display());
    let mut command = Command::new(interpreter);
    command.current_dir(repository());
    command
}
