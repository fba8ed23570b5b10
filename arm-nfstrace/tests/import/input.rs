//! Dialects, odd names and bad input.

use std::fs;

use arm_tests::{Launch, Scratch};

use crate::{import, importer, rows, sample, trace};

#[test]
fn any_name_is_read_in_any_dialect() {
    for name in ["Web Content", "a-1 [000] b", "kworker/u2:0-9", "x (12) [1]: \"y", "#1"] {
        let dialects = [
            (format!("{name:>16}-7       [001] ...1. "), "000", "-"),
            (format!("{name:>16}-7       (      5) [001] ..... "), "000", "5"),
            (format!("{name:>16}-7       (-------) [001] d... "), "000", "-"),
            (format!("nfs: {name:>16}-7     [001] "), "000000", "-"),
        ];
        for (head, zeros, process) in dialects {
            let text = format!(
                "{head} 9.001{zeros}: nfs_mkdir_enter: name=0:1/ error=-5\n\
                 {head} 9.003{zeros}: nfs_mkdir_exit:   error=-17 (EEXIST) name=0:1/ error=-5\n"
            );
            let by = if process == "-" { "command,error" } else { "command,process,error" };
            let view = ["summary", "--by", by];
            assert_eq!(
                rows(&import(&text, &[]), &view, "command process error total_ns"),
                [format!("{name} {process} EEXIST 2000000")]
            );
        }
    }
}

#[test]
fn a_pipe_with_a_bom_and_crlf_gives_the_same_log() {
    let (text, piped) = (sample("stall.txt"), Scratch::default());
    fs::write(piped.path("saved"), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let script = "cat saved | \"$0\" import --strict - -o - >arm.log";
    piped.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_arm-nfstrace")]).succeed();
    let tree = |log| rows(log, &["tree"], "path total_ns self_ns");
    assert_eq!(tree(&piped), tree(&import(&text, &[])));
}

#[test]
fn a_reader_that_leaves_early_is_no_failure() {
    let scratch = Scratch::default();
    let closed = std::io::pipe().unwrap().1;
    fs::write(scratch.path("trace.txt"), sample("stall.txt")).unwrap();
    let mut import = scratch.command(env!("CARGO_BIN_EXE_arm-nfstrace"));
    let output = import.args(["import", "trace.txt", "-o", "-"]).stdout(closed).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn bad_lines_are_named_and_the_rest_is_read() {
    let script = "My trace
        0 cp-7 0 rpc_task_end: task:1@3 status=
        1 cp-7 0 nfs_file_read_in: (0)
        2 cp-7 0 nfs_file_read_out: (0) ret=2";
    let scratch = Scratch::default();
    let said = importer(&scratch, trace(script)).succeed().stderr;
    assert!(said.contains("trace.txt:1: not a trace event"), "{said}");
    assert!(said.contains("trace.txt:2: the event has no readable status="), "{said}");
    assert_eq!((scratch.summary().sum("count"), scratch.summary().lost()), (1, 1));
}

#[test]
fn a_failed_import_gives_the_cause_and_leaves_the_log_alone() {
    let cases = [
        (String::new(), "trace.txt: it is empty"),
        ("a,b\n1,2\n".into(), "trace.txt: not a trace"),
        ("\0".repeat(3 << 20), "trace.txt: not a trace"),
        ("# tracer: function_graph\n".into(), "function_graph tracer"),
        (sample("stall.txt") + "stray\n", "--strict"),
    ];
    for (text, cause) in cases {
        let scratch = Scratch::default();
        fs::write(scratch.path("arm.log"), "earlier").unwrap();
        let output = importer(&scratch, text).arg("--strict").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(cause), "{said}");
        assert_eq!(fs::read_to_string(scratch.path("arm.log")).unwrap(), "earlier");
        assert_eq!(scratch.list(""), ["arm.log", "trace.txt"]);
    }
}
