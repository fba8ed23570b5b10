//! Users' text stays text.

use crate::log::Log;
use crate::{CLASSIC, command, json, rows, run, saved, text};

fn log_of(name: &str) -> String {
    let mut log = Log::new();
    log.leaf(name, 0..10, &format!(r#"user="{name}" count=3"#));
    log.start(name, 20, "");
    log.close()
}

#[test]
fn no_name_moves_the_cursor_or_breaks_a_line() {
    let log = saved(log_of(r"a\x1b[2J\x0a\xff\xe2\x80\xaeb"));
    for view in [&["--by", "user"][..], &["list"], &["unfinished"]] {
        let shown = run(command(view).arg(log.path()).env("CLICOLOR_FORCE", "1")).stdout;
        assert!(shown.contains(r"a\x1b[2J\x0a\xff\xe2\x80\xaeb"), "{shown}");
    }
}

#[test]
fn a_formula_is_no_formula_in_csv_and_is_exact_in_json() {
    let log = log_of("=1+1");
    for view in [&["summary", "--by", "user", "--format", "csv"][..], &["export", "--to", "csv"]] {
        let csv = text(view, &log);
        assert!(csv.contains(",'=1+1,") && !csv.contains(",="), "{csv}");
    }
    assert_eq!(rows(&json(&["summary"], &log), &["transaction"]), ["=1+1"]);
}

#[test]
fn a_name_cannot_forge_a_path_nor_a_key_a_column() {
    let log = log_of("a;b");
    assert_eq!(rows(&json(&["tree"], &log), &["path"]), [r"a\x3bb"]);
    assert_eq!(rows(&json(&["summary"], &log), &["count", "attr.count"]), ["1 3"]);
}

#[test]
fn wide_characters_keep_the_columns_aligned() {
    let mut log = Log::new();
    log.leaf("読み取り", 0..20, "");
    log.leaf("abcdefgh", 30..40, "");
    let tree = text(&["tree"], log.close()).replace("読み取り", "abcdefgh");
    let lengths: Vec<usize> = tree.lines().map(str::len).collect();
    assert_eq!(lengths, [lengths[0]; 3], "{tree}");
}

#[test]
fn colour_is_for_terminals_only() {
    let log = saved(CLASSIC);
    assert!(!run(command(&[]).arg(log.path())).stdout.contains('\x1b'));
    assert!(run(command(&[]).arg(log.path()).env("CLICOLOR_FORCE", "1")).stdout.contains('\x1b'));
}

#[test]
fn no_column_comes_twice_and_no_label_is_hidden_by_one() {
    let mut log = Log::new();
    log.leaf("read", 0..10, r#"depth="deep" verdict="odd""#);
    let log = log.close();
    assert_eq!(rows(&json(&["slowest"], &log), &["depth", "attr.depth"]), ["0 deep"]);
    let check = json(&["check", "--budget", "read:count>0", "--by", "verdict"], &log);
    assert_eq!(rows(&check, &["verdict", "attr.verdict"]), ["kept odd"]);
    assert_eq!(
        text(&["tree", "--by", "application,depth,depth", "--format", "csv"], &log),
        "path,application,depth,count,total_ns,self_ns,wait_ns\nread,app,deep,1,10,10,\n"
    );
}
