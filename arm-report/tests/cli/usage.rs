//! Exit statuses and messages.

use std::fs;

use crate::log::Log;
use crate::{CLASSIC, command, report, run, saved};

#[test]
fn a_bad_line_gets_a_warning_and_strict_then_exits_2() {
    let log = saved(CLASSIC.replace("end 4711", "start 4711 4711 8130000120000 9 44\nend 4711"));
    for (flags, code) in [(&["summary"][..], 0), (&["summary", "--strict"], 2)] {
        let ran = run(command(flags).arg(log.path()));
        let warning = format!("{}:9: class 44 has no getid record", log.path().display());
        assert!(ran.stderr.contains(&warning), "{}", ran.stderr);
        assert!(ran.stdout.contains("disk_read"));
        assert_eq!(ran.code, code);
    }
}

#[test]
fn a_missing_file_or_another_kind_of_file_exits_2() {
    let missing = run(&mut command(&["no-such.log"]));
    assert!(missing.code == 2 && missing.stderr.contains("no-such.log"), "{missing:?}");
    let other = report(&[], "Dear diary,\n");
    assert!(other.code == 2 && other.stderr.contains("ARM log"), "{other:?}");
}

#[test]
fn an_unknown_name_lists_the_near_matches() {
    for (flags, advice) in [
        (["--by", "clients"], "near matches: client"),
        (["--by", "client,"], "only commas between them"),
        (["--by", "bytes"], "is a quantity"),
        (["--root", "disk"], "near matches: disk_read"),
    ] {
        let ran = report(&flags, CLASSIC);
        assert!(ran.code == 2 && ran.stderr.contains(advice), "{ran:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut log = Log::new();
    (0..3000).for_each(|at| _ = log.leaf(&format!("class{at}"), at..at + 1, ""));
    let log = saved(log.close());
    let formats = ["table", "csv", "json"].map(|format| vec!["summary", "--format", format]);
    for view in formats.into_iter().chain([vec!["list"], vec!["export", "--to", "csv"]]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = run(command(&view).arg(log.path()).stdout(writer));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{view:?}");
    }
}

#[test]
fn an_export_replaces_no_log_and_leaves_nothing_when_it_fails() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("arm.log"), CLASSIC).unwrap();
    let export =
        |args: &[&str]| run(command(&["export", "--to", "csv"]).args(args).current_dir(&folder));
    assert_eq!(export(&["arm.log", "-o", "./arm.log"]).code, 2);
    assert_eq!(export(&["missing.log", "-o", "out.csv"]).code, 2);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(export(&["arm.log", "-o", "out.csv"]).code, 0);
    assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap().lines().count(), 3);
    assert_eq!(fs::read_to_string(folder.path().join("arm.log")).unwrap(), CLASSIC);
}

#[test]
fn run_reports_on_a_fresh_log_and_passes_on_the_exit_status() {
    let log = saved(CLASSIC);
    let script = r#"cat "$0" >> "$ARM_LOG"; exit 7"#;
    let ran = run(command(&["run", "--", "sh", "-c", script]).arg(log.path()));
    assert!(ran.code == 7 && ran.stdout.contains("└─ disk_read"), "{ran:?}");

    let silent = run(&mut command(&["run", "--", "true"]));
    assert!(silent.code == 2 && silent.stderr.contains("recorded nothing"), "{silent:?}");
    let absent = run(&mut command(&["run", "--", "no-such-program"]));
    assert!(absent.code == 2 && absent.stderr.contains("cannot run no-such-program"), "{absent:?}");
}

#[test]
fn a_percent_sign_in_the_log_of_a_run_is_no_pattern() {
    let folder = tempfile::tempdir().unwrap();
    let ran = run(command(&["run", "-o", "50%p.log", "printenv", "ARM_LOG"]).current_dir(&folder));
    assert!(ran.stdout.ends_with("/50%%p.log\n"), "{ran:?}");
}

#[test]
fn no_output_replaces_a_log() {
    let folder = tempfile::tempdir().unwrap();
    let (log, page) = (folder.path().join("arm.log"), folder.path().join("report.html"));
    fs::write(&log, CLASSIC).unwrap();
    for flags in [&["html"][..], &["export", "--to", "csv"]] {
        for input in [folder.path(), &log] {
            let ran = run(command(flags).arg(input).arg("-o").arg(&log));
            assert!(ran.code == 2 && ran.stderr.contains("write to another file"), "{ran:?}");
        }
        // The second time, it replaces its own output.
        assert_eq!(run(command(flags).arg(folder.path()).arg("-o").arg(&page)).code, 0);
    }
    assert_eq!(fs::read_to_string(log).unwrap(), CLASSIC);
}

#[test]
fn an_output_is_no_log_in_the_folder_that_it_goes_to() {
    let folder = tempfile::tempdir().unwrap();
    for flags in [&["html"][..], &["export", "--to", "csv"]] {
        let ran = run(command(flags).args(["-o", "out", "."]).current_dir(&folder));
        assert!(ran.code == 2 && ran.stderr.contains("holds no ARM log"), "{ran:?}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn an_output_that_cannot_be_made_is_called_by_its_own_name() {
    assert_eq!(
        report(&["html", "-o", "/no/such/page.html"], CLASSIC).stderr,
        "arm-report: cannot write /no/such/page.html: No such file or directory (os error 2)\n"
    );
}

#[test]
fn an_output_that_cannot_be_made_is_refused_before_any_work() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |args: &[&str]| run(command(args).current_dir(&folder)).stderr;
    assert_eq!(
        refusal(&["export", "--to", "csv", "-o", "new/", "missing.log"]),
        "arm-report: cannot write new/: Is a directory (os error 21)\n"
    );
    for output in ["new/", "new/arm.log"] {
        let refusal = refusal(&["run", "-o", output, "--", "touch", "ran"]);
        assert!(refusal.starts_with("arm-report: cannot write /"), "{refusal}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_closed_pipe_hides_no_other_failure() {
    let log = saved(format!("{CLASSIC}junk\n"));
    let failing = ["run", "--", "sh", "-c", r#"cat "$0" >> "$ARM_LOG"; exit 7"#];
    for (args, code) in [(&["summary", "--strict"][..], 2), (&failing, 7)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(run(command(args).arg(log.path()).stdout(writer)).code, code, "{args:?}");
    }
}

#[test]
fn a_full_disk_is_an_error_in_every_format() {
    let log = saved(CLASSIC);
    for format in ["table", "csv", "json"] {
        let full = fs::File::create("/dev/full").unwrap();
        let ran = run(command(&["--format", format]).arg(log.path()).stdout(full));
        assert!(ran.code == 2 && ran.stderr.contains("cannot write stdout"), "{ran:?}");
    }
}

#[test]
fn a_mistyped_or_misplaced_command_is_named() {
    for args in [&["sumary"][..], &["--by", "client", "summary"]] {
        let ran = report(args, CLASSIC);
        assert!(ran.code == 2 && ran.stderr.contains("begin with `arm-report summary`"), "{ran:?}");
    }
}
