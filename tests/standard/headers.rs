//! The headers: their layouts, and their agreement with both libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use arm_tests::{Launch, Scratch, compiler, release, repository};

const HEADERS: [&str; 3] = ["arm.h", "arm4.h", "arm_ext.h"];

pub(crate) const STRICT: [&str; 4] = ["-pedantic-errors", "-Wconversion", "-Wshadow", "-Wundef"];

/// Builds the do-nothing library by the Makefile's rule.
pub(crate) fn null_library(scratch: &Scratch) -> PathBuf {
    let library = scratch.path("release/arm-null/libarm.so");
    let mut make = scratch.command("make");
    make.current_dir(repository()).env("CARGO_TARGET_DIR", scratch.path(""));
    make.arg(scratch.path("release").join("arm-null/libarm.so")).succeed();
    library
}

fn check_syntax(driver: &str, language: &str, standards: [&str; 2]) {
    let reversed = [HEADERS[2], HEADERS[1], HEADERS[0]];
    for headers in HEADERS.chunks(1).chain([&HEADERS[..], &reversed]) {
        for standard in standards {
            for switch in ["-DARM_DISABLE", "-UARM_DISABLE"] {
                let mut check = compiler(driver);
                check.args(STRICT).args([standard, switch, "-fsyntax-only", "-x", language]);
                check.args(headers.iter().flat_map(|header| ["-include", header]));
                check.arg("/dev/null").succeed();
            }
        }
    }
}

#[test]
fn they_are_clean_c_together_and_apart() {
    check_syntax("cc", "c", ["-std=c89", "-std=c11"]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn they_are_clean_cpp_together_and_apart() {
    check_syntax("c++", "c++", ["-std=c++98", "-std=c++20"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_function_for_another_processor_can_stop_a_transaction() {
    let mut compile = compiler("cc");
    let mut compile = compile.args(["-include", "arm.h", "-S", "-o-", "-xc", "-"]).launch();
    compile.tell(r#"__attribute__((target("arch=core2")))"#);
    compile.tell("int stop(int handle) { return arm_stop(handle, 0, 0, 0, 0); }");
    assert!(compile.succeed().stdout.contains("arm_stop"));
}

#[test]
fn sizes_and_offsets_are_the_standards() {
    compiler("cc").args(["-fsyntax-only", "tests/c/layout.c"]).succeed();
}

/// For each function, how each parameter is passed: `pointer`, `i32`, `u8`, ...
type Signatures = BTreeMap<String, Vec<String>>;

/// The name and parameters of `name(a, b)`.
fn name_and_parameters(declaration: &str) -> (&str, impl Iterator<Item = &str>) {
    let (name, rest) = declaration.split_once('(').unwrap();
    let parameters = rest.split_once(')').unwrap().0.split(',').map(str::trim);
    (name, parameters.filter(|parameter| !["", "void"].contains(parameter)))
}

fn declared() -> Signatures {
    let mut preprocess = compiler("cc");
    preprocess.args(HEADERS.iter().flat_map(|header| ["-include", header]));
    let text =
        preprocess.args(["-DARM_NO_INLINE", "-E", "-P", "-xc", "/dev/null"]).succeed().stdout;
    let mut integers: BTreeMap<_, _> = [8, 16, 32, 64]
        .into_iter()
        .flat_map(|bits| [("int", "i"), ("uint", "u")].map(|kind| (kind, bits)))
        .map(|((c, rust), bits)| (format!("{c}{bits}_t"), format!("{rust}{bits}")))
        .collect();
    let mut signatures = Signatures::new();
    for statement in text.split(';') {
        match statement.split_whitespace().collect::<Vec<_>>()[..] {
            ["typedef", old, new] if integers.contains_key(old) => {
                integers.insert(new.to_owned(), integers[old].clone());
            }
            ["extern", result, ref rest @ ..] => {
                assert_eq!(integers[result], "i32", "{statement}");
                let declaration = rest.join(" ");
                let (name, parameters) = name_and_parameters(&declaration);
                let passed_as = |parameter: &str| match parameter.contains('*') {
                    true => "pointer".to_owned(),
                    false => integers[parameter.split(' ').next().unwrap()].clone(),
                };
                signatures.insert(name.to_owned(), parameters.map(passed_as).collect());
            }
            _ => {}
        }
    }
    signatures
}

fn sources(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

fn defined() -> Signatures {
    const POINTERS: [&str; 5] = ["*", "In<", "Out<", "Str", "AnyCorrelator"];
    let passed_as = |parameter: &str| match parameter.split_once(": ").unwrap().1 {
        wrapper if POINTERS.iter().any(|start| wrapper.starts_with(start)) => "pointer".to_owned(),
        integer => integer.to_owned(),
    };
    let text = sources(&repository().join("arm-sys/src"));
    let functions = text.split("#[unsafe(no_mangle)]").skip(1).map(|item| {
        let (name, parameters) = name_and_parameters(item.split_once(" fn ").unwrap().1);
        (name.to_owned(), parameters.map(passed_as).collect())
    });
    functions.collect()
}

#[test]
fn their_signatures_are_the_librarys() {
    let (declared, defined) = (declared(), defined());
    assert_eq!(declared.len(), 6 + 21 + 9);
    for name in declared.keys().chain(defined.keys()) {
        assert_eq!(declared.get(name), defined.get(name), "{name}");
    }
}

#[test]
fn both_libraries_export_just_what_they_declare() {
    let scratch = Scratch::default();
    let declared: Vec<_> = declared().into_keys().collect();
    for library in [release("libarm.so"), null_library(&scratch)] {
        let listing = scratch.command("nm").args(["-DP", "--defined-only"]).arg(library).succeed();
        let names = listing.stdout.lines().map(|line| line.split(' ').next().unwrap());
        assert_eq!(Vec::from_iter(names.collect::<BTreeSet<_>>()), declared);
    }
}

#[test]
fn each_arm4_function_fits_its_pointer_type() {
    let mut check = compiler("cc");
    let mut check = check.args(["-include", "arm4.h", "-fsyntax-only", "-xc", "-"]).launch();
    let header = sources(&repository().join("arm-sys/include/arm4.h"));
    let names = declared().into_keys().filter(|name| header.contains(&format!(" {name}(")));
    let checked = names.inspect(|name| check.tell(&format!("{name}_t to_{name} = {name};")));
    assert_eq!(checked.count(), 21);
    check.succeed();
}

#[test]
fn the_library_explains_just_the_errors_that_they_name() {
    let header = sources(&repository().join("arm-sys/include/arm_ext.h"));
    let named = header.lines().filter_map(|line| line.strip_prefix("#define ARM_ERROR_"));
    let named: Vec<i32> =
        named.map(|line| line.split(['(', ')']).nth(1).unwrap().parse().unwrap()).collect();

    let output = Scratch::default().host("arm4_bad_input").arg("messages").succeed().stdout;
    let unknown = output.lines().last().unwrap();
    let explained = (1..).zip(output.lines()).filter(|entry| entry.1 != unknown);
    let explained: BTreeMap<_, _> = explained.map(|(line, message)| (message, -line)).collect();
    assert_eq!(explained.into_values().collect::<BTreeSet<_>>(), BTreeSet::from_iter(named));
}
