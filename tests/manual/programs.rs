//! The examples that build and run a program. Those in Rust under `docs/` are `arm-core`'s
//! documentation tests.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use arm_tests::{Launch, Output, Scratch, example, release, repository};

/// A folder that has what the examples name in a built source tree.
pub fn source_tree() -> Scratch {
    let scratch = Scratch::default();
    fs::create_dir(scratch.path("target")).unwrap();
    symlink(release(""), scratch.path("target/release")).unwrap();
    for folder in ["arm-sys", "examples"] {
        symlink(repository().join(folder), scratch.path(folder)).unwrap();
    }
    scratch
}

/// Requires every line to succeed, and nothing to complain.
#[track_caller]
fn shell(scratch: &Scratch, script: &str) -> Output {
    let mut shell = scratch.command("sh");
    let output = shell.env("LD_LIBRARY_PATH", release("")).args(["-ec", script]).succeed();
    assert_eq!(output.stderr, "", "{script}");
    output
}

/// Builds `./server`, with `block` as the body of `main` after `declarations`.
fn with_server(block: &str, declarations: &str) -> Scratch {
    let scratch = source_tree();
    let (includes, body): (Vec<_>, Vec<_>) = block.lines().partition(|line| line.starts_with('#'));
    let (includes, body) = (includes.join("\n"), body.join("\n"));
    let source = format!("{includes}\n{declarations}\nint main(void) {{\n{body}\n}}\n");
    fs::write(scratch.path("server.c"), source).unwrap();
    let flags = "-Wall -Wextra -Werror -Iarm-sys/include -Ltarget/release -larm";
    shell(&scratch, &format!("cc server.c -o server {flags}"));
    scratch
}

/// Its server records one `request` of 4,096 bytes.
fn with_the_c_pages_server() -> Scratch {
    with_server(&example("docs/c-api.md", "c", "arm_start"), "#include <stddef.h>")
}

#[test]
fn the_c_pages_registered_keys_record_their_request() {
    let scratch = with_server(&example("docs/c-api.md", "c", "arm_key"), "#include <stddef.h>");
    shell(&scratch, "./server");
    assert_eq!(scratch.summary().cell("request", "bytes"), 4096);
}

#[test]
fn the_readmes_c_program_nests_a_disk_read() {
    let declarations = "#include <arm.h>\narm_int32_t appl_id, e2e, disk, t1, t2;";
    let scratch = with_server(&example("README.md", "c", "arm_start"), declarations);
    shell(&scratch, "./server");
    assert_eq!(scratch.table(&["tree", "arm.log"]).cell("e2e_read;disk_read", "count"), 1);
}

#[test]
fn the_readmes_commands_build_the_whole_program_and_report_on_it() {
    let (scratch, script) = (source_tree(), example("README.md", "sh", "nested_read.c"));
    let report = scratch.command("sh").args(["-ec", &script]).succeed().stdout;
    assert!(report.contains("└─ disk_read"), "{report}");
}

/// Builds and runs the Rust block of `page` as the body of `main`.
fn run_rust(page: &str) -> Scratch {
    let scratch = Scratch::default();
    let source = format!("fn main() {{\n{}}}\n", example(page, "rust", "arm_core"));
    fs::write(scratch.path("server.rs"), source).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--deny=warnings", "--extern=arm_core", "--out-dir"]);
    rustc.arg(scratch.path("")).arg(scratch.path("server.rs"));
    rustc.arg(format!("-Lcrate={}", release("").display()));
    rustc.arg(format!("-Ldependency={}", release("deps").display())).succeed();
    shell(&scratch, "./server");
    scratch
}

#[test]
fn the_readmes_rust_program_records_its_bytes() {
    assert_eq!(run_rust("README.md").summary().cell("read", "bytes"), 4096);
}

#[test]
fn the_guides_rust_program_records_its_user() {
    let scratch = run_rust("docs/guide-programmer.md");
    let summary = scratch.table(&["summary", "--where", "user=backup", "arm.log"]);
    assert_eq!(summary.cell("lookup", "count"), 1);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_guides_cpp_function_compiles() {
    let scratch = source_tree();
    let source = example("docs/guide-programmer.md", "cpp", "arm::Transaction");
    fs::write(scratch.path("server.cpp"), source).unwrap();
    shell(&scratch, "c++ -std=c++17 -Wall -Wextra -fsyntax-only -Iarm-sys/include server.cpp");
}

#[test]
fn the_c_pages_program_records_its_attributes() {
    let scratch = with_the_c_pages_server();
    shell(&scratch, "./server");
    let summary = scratch.table(&["summary", "--where", "client=10.0.0.7", "arm.log"]);
    assert_eq!(summary.cell("request", "bytes"), 4096);
}

#[test]
fn the_man_pages_program_records_its_bytes() {
    let page = fs::read_to_string(repository().join("packaging/arm.3.in")).unwrap();
    let block = page.split_once(".EX\n").unwrap().1.split_once(".EE\n").unwrap().0;
    let scratch = with_server(&block.replace("\\&", ""), "#include <arm_ext.h>");
    shell(&scratch, "./server");
    assert_eq!(scratch.summary().cell("read", "bytes"), 4096);
}

#[test]
fn the_thinning_pages_settings_are_taken() {
    let (scratch, script) =
        (with_the_c_pages_server(), example("docs/thinning.md", "sh", "ARM_SLOW"));
    shell(&scratch, &script);
    let thinned = scratch.log().runs.values().filter(|run| run.thinned).count();
    assert_eq!(thinned, script.lines().count());
}

#[test]
fn the_modules_pages_commands_print_counters() {
    let script = example("docs/modules.md", "sh", "ARM_MODULE").replace("/run/arm", ".");
    let counters = shell(&with_the_c_pages_server(), &script).stdout;
    assert!(counters.contains("request count=1 "), "{counters}");
}
