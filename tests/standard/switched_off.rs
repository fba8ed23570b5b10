//! `ARM_DISABLE`, the do-nothing library and `ARM_LOG=off`.

use std::fs;

use arm_tests::{Launch, Link, Scratch, c_program, compiler};

use crate::headers::{STRICT, null_library};

const EVERY_CALL: &str = "tests/c/every_call.c";

fn check_disabled(driver: &str, language: &str, standard: &str) {
    let scratch = Scratch::default();
    let program = scratch.path("program");
    for options in [["-O0", "-DIGNORE_RESULTS"], ["-O2", "-DIGNORE_RESULTS"], ["-O0", "-g"]] {
        let mut compile = compiler(driver);
        compile.args(STRICT).args(["-DARM_DISABLE", standard, "-x", language, EVERY_CALL]);
        compile.args(options).arg("-o").arg(&program).succeed();
        scratch.command(&program).succeed();
        let symbols = scratch.command("nm").arg("program").succeed().stdout;
        assert!(symbols.contains(" main\n") && !symbols.contains("arm_"), "{symbols}");
    }
    assert_eq!(scratch.list(""), ["program"]);
}

#[test]
fn disabled_c_needs_no_library_and_sees_success() {
    check_disabled("cc", "c", "-std=c89");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn disabled_cpp_needs_no_library_and_sees_success() {
    check_disabled("c++", "c++", "-std=c++98");
}

#[test]
fn disabled_calls_compile_to_nothing() {
    let scratch = Scratch::default();
    let source = |name: &str, body: &str| {
        let text = format!("#include <arm_ext.h>\nint main(void) {{ {body} return 0; }}\n");
        fs::write(scratch.path(name), text).unwrap();
        scratch.path(name).display().to_string()
    };
    let empty = source("empty.c", "");
    let plain = source(
        "plain.c",
        r#"arm_init("a", 0, 0, 0, 0); arm_getid(1, "b", 0, 0, 0, 0); arm_start(1, 0, 0, 0);
           arm_update(1, 0, 0, 0); arm_stop(1, ARM_GOOD, 0, 0, 0); arm_end(1, 0, 0, 0);
           arm_start_root(1); arm_start_child(1, 1); arm_flush(); arm_key("f");
           arm_set_label(1, "c", "d"); arm_set_quantity(1, "e", 1);"#,
    );
    let instructions = |level: &str, source: &str| {
        let mut compile = compiler("cc");
        compile.args(["-DARM_DISABLE", "-g0", "-fno-stack-protector", "-S", "-o-", level, source]);
        let assembly = compile.succeed().stdout;
        let lines = assembly.lines().filter(|line| !line.trim_start().starts_with('.'));
        lines.collect::<Vec<_>>().join("\n")
    };
    assert_eq!(instructions("-O2", EVERY_CALL), instructions("-O2", &empty));
    assert_eq!(instructions("-O0", &plain), instructions("-O0", &empty));
}

#[test]
fn the_null_library_replaces_the_real_one_in_a_linked_program() {
    let scratch = Scratch::default();
    let library = null_library(&scratch);
    let dynamic = scratch.command("readelf").arg("--dynamic").arg(&library).succeed().stdout;
    assert!(dynamic.lines().any(|line| line.contains("SONAME") && line.ends_with("[libarm.so]")));

    let mut program = scratch.command(c_program(EVERY_CALL, Link::Shared));
    program.env("LD_LIBRARY_PATH", library.parent().unwrap()).succeed();
    assert!(!scratch.path("arm.log").exists());
}

#[test]
fn with_the_log_off_correlators_have_no_length() {
    let scratch = Scratch::default();
    scratch.host("correlated").arg("recording_off").env("ARM_LOG", "off").succeed();
    assert_eq!(scratch.list(""), [""; 0]);
}

#[test]
fn with_the_log_off_optimised_code_does_not_call_the_library_to_stop() {
    let scratch = Scratch::default();
    let run = |option: &str, log: &str| {
        let mut compile = compiler("cc");
        compile.args(STRICT).args([option, "tests/c/counted_stops.c", "-Wl,--wrap=arm_stop", "-o"]);
        compile.arg(scratch.path("program")).args(Link::Shared.arguments()).succeed();
        scratch.command(scratch.path("program")).env("ARM_LOG", log).succeed().numbers()
    };
    assert_eq!([run("-O2", "off"), run("-O0", "off"), run("-O2", "arm.log")], [[0], [2], [2]]);
    assert_eq!(run("-DARM_NO_INLINE", "off"), [2]);
}
