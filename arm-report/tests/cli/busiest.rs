//! `busiest`.

use crate::log::Log;
use crate::{CLASSIC, command, json, report, rows, run};

fn office() -> String {
    let mut log = Log::new();
    log.span("read", 0..100, r#"user="ann" file="a/x" bytes=10"#, |log| {
        log.leaf("disk", 10..20, "bytes=10");
    });
    log.span("read", 200..210, r#"user="ann" file="a/y""#, |log| {
        log.span("cache", 201..209, "bytes=5", |log| {
            log.leaf("disk", 202..203, "bytes=4096");
        });
    });
    log.leaf("stat", 300..900, r#"user="bob" file="b/z""#);
    log.close()
}

#[test]
fn roots_count_once_and_so_do_their_bytes() {
    let busiest = |args: &[&str]| {
        let report = json(&[&["busiest", "--by"], args].concat(), office());
        rows(&report, &[args[0], "count", "total_ns", "bytes"])
    };
    assert_eq!(busiest(&["user"]), ["ann 2 110 15", "bob 1 600 null"]);
    assert_eq!(busiest(&["folder", "--sort=total", "-n1"]), ["b 1 600 null"]);
    assert_eq!(busiest(&["transaction", "--transaction=read"]), ["read 2 110 15"]);
    assert_eq!(busiest(&["user", "--transaction=disk"]), ["ann 2 11 4106"]);
    assert_eq!(busiest(&["user", "--where=duration<50ns"]), ["ann 1 10 5"]);
    assert!(report(&["busiest"], office()).stderr.contains("--by"));
}

/// Quick reads as totals: each `(count, file)` has 10 bytes, and so has its child.
pub fn thinned(files: &[(u64, &str)]) -> String {
    let mut log = Log::new();
    log.record("getid", 0, r#"1 1 "read" """#);
    log.record("getid", 0, r#"2 1 "disk" """#);
    for (count, file) in files {
        for path in ["1", "1;2"] {
            let figures = format!("{count} 0 0 {0} {0} 50 50 50:{count}", count * 50);
            let attrs = format!("bytes={} file=\"{file}\"", count * 10);
            log.record("totals", 1000, &format!("0 900 {path} {figures} {attrs}"));
        }
    }
    log.close().replace("\"test\"", "\"test\" thinned=1")
}

#[test]
fn folded_files_hide_no_hot_file_and_count_under_their_folder() {
    let log = thinned(&[(90, "many/other"), (200, "other"), (30, "hot/price"), (2, "many/f1")]);
    let busiest = |key| rows(&json(&["busiest", "--by", key], &log), &[key, "bytes"]);
    assert_eq!(busiest("file"), ["hot/price 300", "many/f1 20", "other 2000", "many/other 900"]);
    assert_eq!(busiest("folder"), ["many 920", "hot 300", "other 2000"]);
}

#[test]
fn a_newer_commands_name_alone_is_a_log_if_that_exists() {
    let folder = tempfile::tempdir().unwrap();
    let ran = |args: &[&str]| run(command(args).current_dir(folder.path()));
    assert_eq!(ran(&["busiest"]).code, 2);
    for name in ["busiest", "diagnose"] {
        std::fs::write(folder.path().join(name), CLASSIC).unwrap();
        assert!(ran(&[name]).stdout.contains("where the time went"));
        assert!(ran(&[name, "--format=csv"]).stdout.starts_with("application,"));
    }
    assert!(ran(&["busiest", "busiest", "--by=client"]).stdout.starts_with("client "));
}
