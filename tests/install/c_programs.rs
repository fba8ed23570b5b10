//! C programs, built against an installed prefix.

use std::fs;

use arm_tests::{Launch, Scratch, example, repository};

use crate::{PREFIX, assert_records, build, installed, make, variable};

/// A program's source, and the path of the transaction that it records.
const ARM2: (&str, &str) = ("examples/nested_read.c", "e2e_read;disk_read");
const ARM4: (&str, &str) = ("tests/install/arm4_read.c", "read");

/// Builds `./program` from a Makefile, whose shell undoes pkg-config's escapes.
fn compile(scratch: &Scratch, source: &str, flags: &str) {
    fs::copy(repository().join(source), scratch.path("program.c")).unwrap();
    let recipe = format!("all:\n\tcc -Wall -Wextra -Werror program.c -o program {flags}\n");
    fs::write(scratch.path("Makefile"), recipe).unwrap();
    let packages = scratch.path(PREFIX).join("lib/pkgconfig");
    scratch.command("make").env("PKG_CONFIG_PATH", packages).succeed();
}

#[test]
#[ignore = "needs pkg-config"]
fn pkg_config_links_the_shared_library_and_the_null_one_can_stand_in() {
    let scratch = installed();
    let prefix = scratch.path(PREFIX);
    for (package, (source, path)) in [("arm", ARM2), ("arm4", ARM4)] {
        compile(&scratch, source, &format!("$(shell pkg-config --cflags --libs {package})"));
        let mut program = scratch.command(scratch.path("program"));
        program.env("LD_LIBRARY_PATH", prefix.join("lib"));
        assert_records(&scratch, &mut program, &prefix.join("bin/arm-report"), path);

        program.env("LD_LIBRARY_PATH", prefix.join("lib/arm-null")).succeed();
        assert!(!scratch.path("arm.log").exists());
    }
}

#[test]
#[ignore = "needs pkg-config"]
fn pkg_config_links_statically() {
    let scratch = installed();
    let arm_report = scratch.path(PREFIX).join("bin/arm-report");
    for ((source, path), flags) in [
        (ARM2, "-static $(shell pkg-config --static --cflags --libs arm)"),
        (ARM4, "$(subst -larm,-l:libarm.a,$(shell pkg-config --static --cflags --libs arm4))"),
    ] {
        compile(&scratch, source, flags);
        assert_records(&scratch, &mut scratch.command(scratch.path("program")), &arm_report, path);
    }
}

#[test]
#[ignore = "needs pkg-config and cmake"]
fn the_manuals_ways_to_link_work() {
    let scratch = Scratch::default();
    let prefix = scratch.path("local");
    make(&scratch, "install").arg(variable("PREFIX", &prefix)).succeed();
    fs::copy(repository().join(ARM2.0), scratch.path("server.c")).unwrap();
    let run = |program| {
        let mut program = scratch.command(scratch.path(program));
        program.env("LD_LIBRARY_PATH", prefix.join("lib"));
        assert_records(&scratch, &mut program, &prefix.join("bin/arm-report"), ARM2.1);
    };
    for line in example("docs/install.md", "sh", "pkg-config --").lines() {
        let mut shell = scratch.command("sh");
        shell.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).args(["-c", line]).succeed();
        run("a.out");
    }

    let project =
        "cmake_minimum_required(VERSION 3.19)\nproject(user C)\nadd_executable(server server.c)\n";
    let project = project.to_owned() + &example("docs/install.md", "cmake", "find_package");
    fs::write(scratch.path("CMakeLists.txt"), project).unwrap();
    build(scratch.command("cmake").env("CMAKE_PREFIX_PATH", &prefix).arg("."));
    build(scratch.command("cmake").args(["--build", "."]));
    run("server");
}

const CMAKE_PROJECT: &str = r#"
cmake_minimum_required(VERSION 3.19)
project(user C)
foreach(unsuitable 999 0...<${VERSION})
  find_package(arm ${unsuitable} QUIET)
  if(arm_FOUND)
    message(FATAL_ERROR "${arm_VERSION} was taken for ${unsuitable}")
  endif()
endforeach()
find_package(arm REQUIRED)
find_package(arm ${VERSION} EXACT REQUIRED)
add_executable(shared program.c)
target_link_libraries(shared PRIVATE arm::arm)
add_executable(static program.c)
target_link_libraries(static PRIVATE arm::static)
"#;

#[test]
#[ignore = "needs cmake"]
fn cmake_links_both_libraries_in_place_or_staged() {
    for stage in [None, Some("stage")] {
        let scratch = Scratch::default();
        let mut prefix = scratch.path("my tools");
        let mut install = make(&scratch, "install");
        install.arg(variable("PREFIX", &prefix));
        if let Some(stage) = stage.map(|name| scratch.path(name)) {
            install.arg(variable("DESTDIR", &stage));
            prefix = stage.join(prefix.strip_prefix("/").unwrap());
        }
        install.succeed();

        fs::copy(repository().join(ARM2.0), scratch.path("program.c")).unwrap();
        fs::write(scratch.path("CMakeLists.txt"), CMAKE_PROJECT).unwrap();
        let mut configure = scratch.command("cmake");
        configure.args([".", concat!("-DVERSION=", env!("CARGO_PKG_VERSION"))]);
        build(configure.arg(variable("-DCMAKE_PREFIX_PATH", &prefix)));
        build(scratch.command("cmake").args(["--build", "."]));

        let arm_report = prefix.join("bin/arm-report");
        assert_records(&scratch, &mut scratch.command(scratch.path("shared")), &arm_report, ARM2.1);
        fs::remove_file(prefix.join("lib/libarm.so")).unwrap();
        assert_records(&scratch, &mut scratch.command(scratch.path("static")), &arm_report, ARM2.1);
    }
}
