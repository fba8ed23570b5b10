//! Folded stacks.

use insta::assert_snapshot;

use crate::log::Log;
use crate::thinned::thin;
use crate::{CLASSIC, report, text};

const FOLDED: &[&str] = &["export", "--to", "folded"];

/// Each of these means something to a reader of folded stacks, or is not text.
fn awkward_names() -> String {
    let names =
        ["a;b", "open file", "read 4096", " padded ", "# note", "io_[k]", "", r"x\x0ay\xff", "<&>"];
    let mut log = Log::new();
    for (at, name) in (0..).step_by(100).zip(names) {
        log.leaf(name, at..at + 10, "");
    }
    log.close()
}

#[test]
fn each_path_has_its_self_time_and_filters_change_none() {
    assert_eq!(text(FOLDED, CLASSIC), "e2e_read 6002842000\ne2e_read;disk_read 997259000\n");
    assert_eq!(text(FOLDED, CLASSIC), arm_tests::example("docs/exports.md", "text", "e2e_read"));
    let filtered = text(&[FOLDED, &["--transaction", "disk*"]].concat(), CLASSIC);
    assert_eq!(filtered, "e2e_read;disk_read 997259000\n");
}

#[test]
fn a_thinned_log_gives_the_same_stacks_and_the_unfinished_give_none() {
    let mut log = Log::new();
    for at in (0..100_000).step_by(100) {
        log.span("request", at..at + 50, "", |log| _ = log.leaf("disk", at + 1..at + 2, ""));
    }
    log.start("stuck", 200_000, "");
    let full = log.close();
    let thinned = thin(&full, "1ms", 0);
    assert!(thinned.contains("totals"));
    for log in [full, thinned] {
        let ran = report(FOLDED, log);
        assert_eq!(ran.stdout, "request 49000\nrequest;disk 1000\n");
        assert!(ran.stderr.contains("1 unfinished") && !ran.stderr.contains("thinned"), "{ran:?}");
    }
}

#[test]
fn names_stay_one_frame() {
    assert_snapshot!(text(FOLDED, awkward_names()), @r"
    (unnamed) 10
    \x20padded\x20 10
    \x23 note 10
    <&> 10
    a\x3bb 10
    io_[k\x5d 10
    open file 10
    read\x204096 10
    x\x0ay\xff 10
    ");
}

#[test]
fn very_many_stacks_get_a_warning() {
    let mut log = Log::new();
    for outer in 0..224 {
        log.span(&outer.to_string(), outer * 1000..outer * 1000 + 999, "", |log| {
            for inner in 0..224 {
                let at = outer * 1000 + inner;
                log.leaf(&inner.to_string(), at..at + 1, "");
            }
        });
    }
    assert!(report(FOLDED, log.close()).stderr.contains("50,400 stacks will be slow"));
}

#[test]
#[ignore = "needs inferno: make inferno"]
fn inferno_draws_every_frame_with_its_time() {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/../inferno/bin/inferno-flamegraph");
    let draw = |log: &str| {
        let stacks = crate::saved(text(FOLDED, log));
        let ran = crate::run(std::process::Command::new(program).arg(stacks.path()));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        let titles = ran.stdout.split("<title>").skip(1);
        let mut frames: Vec<_> =
            titles.map(|it| it.split_once(" samples").unwrap().0.to_owned()).collect();
        frames.sort();
        frames.join("\n")
    };
    assert_eq!(
        draw(CLASSIC),
        "all (7,000,101,000\ndisk_read (997,259,000\ne2e_read (7,000,101,000"
    );
    assert_snapshot!(draw(&awkward_names()), @r"
    &lt;&amp;&gt; (10
    (unnamed) (10
    \x20padded\x20 (10
    \x23 note (10
    a\x3bb (10
    all (90
    io_[k\x5d (10
    open file (10
    read\x204096 (10
    x\x0ay\xff (10
    ");
}
