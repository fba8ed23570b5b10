//! Programs written with the classic type names, and with `arm.hpp`.

use arm_tests::{Launch, Link, Scratch, compiler};

use crate::headers::STRICT;
use crate::{attributes, tree};

fn built_and_run(driver: &str, arguments: &[&str]) -> Scratch {
    let scratch = Scratch::default();
    let mut compile = compiler(driver);
    compile.args(STRICT).args(arguments).arg("-o").arg(scratch.path("program"));
    compile.args(Link::Shared.arguments()).succeed();
    scratch.command(scratch.path("program")).succeed();
    scratch
}

fn check_classic(driver: &str, language: &str, standard: &str) {
    let scratch = built_and_run(driver, &[standard, "-x", language, "tests/c/classic.c"]);
    assert_eq!(scratch.summary().cell("work", "failed"), 1);
    assert_eq!(attributes(&scratch), [r#"note="halfway""#]);
}

#[test]
fn the_classic_type_names_work_in_c() {
    check_classic("cc", "c", "-std=c89");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_classic_type_names_work_in_cpp() {
    check_classic("c++", "c++", "-std=c++98");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_guard_fails_only_for_an_exception_that_leaves_its_own_scope() {
    let scratch = built_and_run("c++", &["-std=c++17", "tests/c/scopes.cpp"]);
    scratch.log().assert_complete(1);
    let summary = scratch.summary();
    let ends = |name| ["count", "failed", "aborted"].map(|column| summary.cell(name, column));
    assert_eq!(["good", "failed", "aborted"].map(ends), [[4, 0, 0], [2, 2, 0], [1, 0, 1]]);
    assert!(tree(&scratch, &["arm.log"]).contains(&"aborted;good 1".into()));
    assert_eq!(attributes(&scratch)[5..], ["bytes=5", r#"user="ann""#]);

    let disabled = built_and_run("c++", &["-std=c++20", "-DARM_DISABLE", "tests/c/scopes.cpp"]);
    assert_eq!(disabled.list(""), ["program"]);
}
