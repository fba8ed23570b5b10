//! Builds the recording contenders.

use std::fs;
use std::path::PathBuf;

use arm_tests::{Launch, Link, builder, compiler, release, repository};

/// Compiles `contenders/NAME.c` with the timing loops.
pub fn c(name: &str, link: Link, options: &[&str]) -> PathBuf {
    let folder = release(&format!("contenders/{link:?}{}", options.concat()));
    fs::create_dir_all(&folder).unwrap();
    let mut command = compiler("cc");
    command.args(["-Ibenches/contenders", "benches/contenders/drive.c"]);
    command.arg(format!("benches/contenders/{name}.c")).arg("-o").arg(folder.join(name));
    command.args(link.arguments()).args(options).succeed();
    folder.join(name)
}

/// Builds `benches/rust`, in the folder where `make bench` has linted it.
pub fn rust() -> PathBuf {
    let target = release("").with_file_name("rust-contenders");
    let mut cargo = builder(env!("CARGO"));
    cargo.args(["build", "--quiet", "--release", "--locked", "--target-dir"]).arg(&target);
    let status = cargo.current_dir(repository().join("benches/rust")).status().unwrap();
    assert!(status.success(), "cannot build benches/rust");
    target.join("release/pair_rust")
}
