//! Where `make install` puts things, and what `make uninstall` takes away.

use std::fs;
use std::os::unix::fs::MetadataExt;

use arm_tests::{Launch, Scratch};

use crate::{PREFIX, installed, make, variable};

/// What `find` selects in the scratch folder, sorted.
fn find(scratch: &Scratch, tests: &[&str]) -> Vec<String> {
    let found = scratch.command("find").args(tests).args(["-printf", "%P\n"]).succeed().stdout;
    let mut paths: Vec<_> = found.lines().map(String::from).collect();
    paths.sort();
    paths
}

#[test]
fn a_staged_install_holds_everything_and_never_names_its_stage() {
    let scratch = Scratch::default();
    let (prefix, stage) = (scratch.path("usr"), scratch.path("the staging-area"));
    let places = [variable("PREFIX", &prefix), variable("DESTDIR", &stage), "LIBDIR=lib64".into()];
    make(&scratch, "install").args(&places).succeed();
    assert_eq!(scratch.list(""), ["the staging-area"]);

    let staged = stage.join(prefix.strip_prefix("/").unwrap());
    for file in [
        "bin/arm-report",
        "bin/arm-nfstrace",
        "bin/arm-watch",
        "share/man/man1/arm-watch.1",
        "share/arm/arm-watch.service",
        "share/arm/grafana-dashboard.json",
        "share/man/man1/arm-nfstrace-record.1",
        "share/bash-completion/completions/arm-nfstrace",
        "include/arm.h",
        "include/arm.hpp",
        "include/arm4.h",
        "include/arm_ext.h",
        "lib64/libarm.a",
        "lib64/pkgconfig/arm4.pc",
        "lib64/cmake/arm/arm-config.cmake",
        "share/man/man3/arm.3",
        "share/zsh/site-functions/_arm-report",
        "share/fish/vendor_completions.d/arm-report.fish",
    ] {
        assert!(staged.join(file).is_file(), "{file}");
    }
    for folder in ["lib64", "lib64/arm-null"].map(|folder| staged.join(folder)) {
        assert!(folder.join("libarm.so").is_file());
        for link in ["libarm4.so", "libarm4.so.0"] {
            assert_eq!(fs::read_link(folder.join(link)).unwrap().as_os_str(), "libarm.so");
        }
    }
    let package = fs::read_to_string(staged.join("lib64/pkgconfig/arm.pc")).unwrap();
    assert!(package.contains(&format!("libdir={}/lib64\n", prefix.display())), "{package}");

    for pattern in [["-rlF", "staging-area"], ["-rlIE", "@[A-Z_]+@"]] {
        let found = scratch.command("grep").args(pattern).launch().finish();
        assert_eq!((found.status.code(), &*found.stdout), (Some(1), ""), "{pattern:?}");
    }

    make(&scratch, "uninstall").args(&places).succeed();
    assert_eq!(find(&scratch, &["!", "-type", "d"]), [""; 0]);
}

#[test]
fn uninstall_removes_all_of_ours_and_nothing_else() {
    let scratch = installed();
    let others = ["include/arm_neon.h", "share/man/man1/arm-none-eabi-gcc.1"]
        .map(|file| format!("{PREFIX}/{file}"));
    for file in &others {
        fs::write(scratch.path(file), "").unwrap();
    }
    // The second time there is nothing to remove, which is no error.
    for _ in 0..2 {
        make(&scratch, "uninstall").arg(variable("PREFIX", &scratch.path(PREFIX))).succeed();
        assert_eq!(
            find(&scratch, &["-mindepth", "1", "(", "!", "-type", "d", "-o", "-name", "arm*", ")"]),
            others
        );
    }
}

#[test]
fn installing_again_leaves_a_library_in_use_untouched() {
    let scratch = installed();
    let library = scratch.path(PREFIX).join("lib/libarm.so");
    let in_use = fs::File::open(&library).unwrap();
    make(&scratch, "install").arg(variable("PREFIX", &scratch.path(PREFIX))).succeed();
    assert_ne!(in_use.metadata().unwrap().ino(), library.metadata().unwrap().ino());
}

#[test]
fn a_refused_install_names_the_cause_and_writes_nothing() {
    let scratch = Scratch::default();
    let unbuilt = variable("CARGO_TARGET_DIR", &scratch.path("unbuilt"));
    for (argument, cause) in [("PREFIX=here", "absolute path"), (&unbuilt, "run make first")] {
        let stage = variable("DESTDIR", &scratch.path("stage"));
        let output = make(&scratch, "install").args([argument, &stage]).launch().finish();
        assert!(!output.status.success() && output.stderr.contains(cause), "{output:?}");
        assert_eq!(scratch.list(""), [""; 0]);
    }
}
