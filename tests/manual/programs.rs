//! The examples in C. Those in Rust are `arm-core`'s documentation tests.

use std::fs;

use arm_tests::{Launch, Scratch, blocks, release, repository};

/// Runs the first C block of `page` as the body of `main`, after `declarations`.
fn run(page: &str, declarations: &str) -> Scratch {
    let (scratch, text) =
        (Scratch::default(), fs::read_to_string(repository().join(page)).unwrap());
    let block = blocks(&text, "c").next().unwrap();
    let (includes, body): (Vec<_>, Vec<_>) = block.lines().partition(|line| line.starts_with('#'));
    let (includes, body) = (includes.join("\n"), body.join("\n"));
    let source = format!("{includes}\n{declarations}\nint main(void) {{\n{body}\n}}\n");
    fs::write(scratch.path("example.c"), source).unwrap();

    let library = release("libarm.so");
    let mut cc = scratch.command("cc");
    cc.args(["-Wall", "-Wextra", "-Werror", "example.c", "-o", "example", "-I"]);
    cc.arg(repository().join("arm-sys/include")).arg(&library).succeed();
    let mut example = scratch.command(scratch.path("example"));
    example.env("LD_LIBRARY_PATH", library.parent().unwrap()).succeed();
    scratch
}

#[test]
fn the_readmes_program_nests_a_disk_read() {
    let scratch = run("README.md", "#include <arm.h>\narm_int32_t appl_id, e2e, disk, t1, t2;");
    assert_eq!(scratch.table(&["tree", "arm.log"]).cell("e2e_read;disk_read", "count"), 1);
}

#[test]
fn the_c_pages_program_records_its_attributes() {
    let scratch = run("docs/c-api.md", "#include <stddef.h>");
    let summary = scratch.table(&["summary", "--where", "client=10.0.0.7", "arm.log"]);
    assert_eq!(summary.cell("request", "bytes"), 4096);
}
