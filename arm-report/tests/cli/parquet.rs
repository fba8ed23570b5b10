//! `export --to parquet`, read back row by row.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use tempfile::{TempDir, tempdir};

use crate::log::{EPOCH_NS, Log};
use crate::{CLASSIC, Ran, command, report, run, saved, text};

const HOUR_NS: u64 = 3_600_000_000_000;
const TOTALS: &str = "900 1 4 1 0 500 450 100 200 100:3,64:1";

fn arguments(folder: &Path) -> [&str; 6] {
    ["export", "--to", "parquet", "--partition", "-o", folder.to_str().unwrap()]
}

fn add(folder: &TempDir, log: &str) -> Ran {
    let ran = report(&arguments(folder.path()), log);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    ran
}

/// All but the locks, sorted.
fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.into()] };
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.iter().filter(|path| !path.ends_with(".lock")).flat_map(|path| files(path)).collect()
}

/// The `columns` of each row of a file or a folder, joined by commas.
fn rows(path: impl AsRef<Path>, columns: &[&str]) -> Vec<String> {
    let cell = |row: &Row, name: &str| match row.get_column_iter().find(|it| it.0 == name).unwrap()
    {
        (_, Field::Null) => String::new(),
        (_, Field::Str(text)) => text.clone(),
        (_, Field::Long(number)) => number.to_string(),
        (_, map @ Field::MapInternal(_)) => map.to_string(),
        other => panic!("{other:?} is neither text, a signed 64-bit integer nor a map"),
    };
    let line = |row: Row| columns.iter().map(|name| cell(&row, name)).collect::<Vec<_>>().join(",");
    let open = |path| SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    files(path.as_ref()).into_iter().flat_map(open).map(Result::unwrap).map(line).collect()
}

fn one_file(flags: &[&str], log: &str) -> (TempDir, Ran) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("out.parquet");
    let arguments = ["export", "--to", "parquet", "-o", path.to_str().unwrap()];
    let ran = report(&[&arguments, flags].concat(), log);
    (folder, ran)
}

#[test]
fn the_rows_are_those_of_the_csv_export_with_attributes_as_maps() {
    let log = CLASSIC.replace("end 4711", "start 4711 4711 8130000115000 3 1\nend 4711");
    let (folder, _) = one_file(&[], &log);
    let csv = text(&["export", "--to", "csv"], &log);
    let csv: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').take(14).collect()).collect();
    assert_eq!(rows(&folder, &csv[0]), csv[1..].iter().map(|it| it.join(",")).collect::<Vec<_>>());
    assert_eq!(
        rows(&folder, &["duration_ns", "count", "labels", "quantities"]),
        [
            r#"7000101000,1,{"client" -> "10.0.0.7"},{}"#,
            r#"997259000,1,{"client" -> "10.0.0.7"},{"bytes" -> 4096}"#,
            ",0,{},{}"
        ]
    );
}

#[test]
fn one_nanosecond_and_the_largest_numbers_survive() {
    let mut log = Log::new();
    log.leaf("=read", 1..2, "delta=-9223372036854775808");
    log.record("start", 3, "18446744073709551615 1");
    let (folder, _) = one_file(&[], &log.close());
    assert_eq!(
        rows(&folder, &["transaction", "id", "start_unix_ns", "duration_ns", "quantities"]),
        [
            format!("=read,1,{},1,{{\"delta\" -> {}}}", EPOCH_NS + 1, i64::MIN),
            format!("=read,-1,{},,{{}}", EPOCH_NS + 3)
        ]
    );
}

#[test]
fn filters_apply_and_may_leave_a_file_with_no_rows() {
    let (folder, _) = one_file(&["--transaction", "disk*"], CLASSIC);
    assert_eq!(rows(&folder, &["path"]), ["e2e_read;disk_read"]);
    let (folder, _) = one_file(&["--where", "client=nobody"], CLASSIC);
    assert_eq!((files(folder.path()).len(), rows(&folder, &["id"]).len()), (1, 0));
}

#[test]
fn totals_become_rows_and_losses_a_note() {
    let mut log = Log::new();
    log.leaf("read", 1..2, "");
    log.record("totals", 1000, &format!("10 {TOTALS} bytes=7"));
    log.record("lost", 1000, "3");
    let (folder, ran) = one_file(&[], &log.close());
    let columns =
        ["status", "id", "duration_ns", "count", "failed", "total_ns", "self_ns", "max_ns"];
    assert_eq!(rows(&folder, &columns), ["good,1,1,1,0,,1,", "thinned,,,4,1,500,450,200"]);
    assert_eq!(rows(&folder, &["histogram"]), ["{}", "{100 -> 3, 200 -> 1}"]);
    assert!(ran.stderr.contains("the totals of 4 transactions"), "{}", ran.stderr);
    assert!(ran.stderr.contains("3 transactions lost"), "{}", ran.stderr);
}

#[test]
fn any_host_name_stays_text_and_inside_the_folder() {
    let long = "/".repeat(300);
    let hosts = ["", "../../up", "a=b%41 c", "fs1", "NULL", "zürich", &long, &format!("{long}x")];
    let outer = tempdir().unwrap();
    let folder = TempDir::new_in(&outer).unwrap();
    for host in hosts {
        add(&folder, &CLASSIC.replace("fs1", host));
    }
    let day = folder.path().join("day=2026-12-25");
    let name = |path: PathBuf| path.parent().unwrap().strip_prefix(&day).unwrap().to_owned();
    let names: Vec<_> = files(outer.path()).into_iter().map(name).collect();
    assert_eq!(names.len(), hosts.len());
    assert!(names.iter().all(|name| name.components().count() == 1), "{names:?}");
    for name in ["host=fs1", "host=..%2F..%2Fup", "host=a%3Db%2541%20c", "host=zürich"] {
        assert!(names.contains(&name.into()), "{names:?}");
    }
    assert_eq!(BTreeSet::from_iter(rows(&folder, &["host"])), hosts.map(String::from).into());
}

#[test]
fn exporting_a_log_as_it_grows_and_again_gives_each_row_once() {
    let mut log = Log::new();
    let open = log.start("read", 1, "user=\"ann\" share=\"home\"");
    log.leaf("disk", 2..5, "bytes=1");
    log.record("totals", 1000, &format!("10 {TOTALS}"));
    let early = log.clone().unclosed();
    log.stop(open, 2000);
    log.record("totals", 3000, &format!("11 {TOTALS}"));
    log.leaf("read", 15 * HOUR_NS..15 * HOUR_NS + 1, "");
    let whole = log.close();
    let columns =
        ["start_unix_ns", "path", "status", "self_ns", "labels", "quantities", "histogram"];
    let sorted = |folder: &TempDir| {
        let mut rows = rows(folder, &columns);
        rows.sort();
        rows
    };
    let (at_once, in_steps) = (tempdir().unwrap(), tempdir().unwrap());
    add(&at_once, &whole);
    assert_eq!(sorted(&at_once).len(), 5);
    assert_eq!(rows(at_once.path().join("day=2026-12-26"), &["id"]), ["3"]);

    add(&in_steps, &early);
    assert!(add(&in_steps, &whole).stderr.contains("3 rows already in the folder"));
    assert_eq!(sorted(&in_steps), sorted(&at_once));
    assert!(add(&in_steps, &whole).stderr.contains("5 rows already in the folder"));
    assert_eq!(sorted(&in_steps), sorted(&at_once));

    add(&in_steps, &early);
    assert_eq!(rows(&in_steps, &["status"]).len(), 5);
    assert!(!rows(&in_steps, &["status"]).contains(&"unfinished".into()));
}

#[test]
fn totals_are_kept_once_though_each_file_reads_the_wall_clock_anew() {
    let mut log = Log::new();
    log.leaf("read", 1..2, "");
    log.record("totals", 1000, &format!("10 {TOTALS}"));
    let (log, folder) = (log.close(), tempdir().unwrap());
    let off_by =
        |ns| log.replace(&EPOCH_NS.to_string(), &EPOCH_NS.wrapping_add_signed(ns).to_string());
    for noise_ns in [0, 37, -900_000, 900_000] {
        add(&folder, &off_by(noise_ns));
        assert_eq!(rows(&folder, &["count"]), ["1", "4"]);
    }
    add(
        &folder,
        &log.replace("totals 7 7 1000 10 900", "totals 7 7 10000001000 10000000010 10000000900"),
    );
    assert_eq!(rows(&folder, &["count"]), ["4", "1", "4"], "those of another interval are others");
}

#[test]
fn rows_keep_their_ancestors_and_labels_after_rotation_removes_the_root_s_start() {
    let mut log = Log::new();
    log.span("session", 1..9, "user=\"ann\"", |log| {
        log.span("read", 2..8, "", |log| _ = log.leaf("disk", 3..4, ""));
    });
    let (whole, folder) = (log.close(), tempdir().unwrap());
    let later = whole.replace("start 7 7 1 1 1 user=\"ann\"\n", "");
    add(&folder, &later);
    assert_eq!(rows(&folder, &["path"]), ["read", "read;disk"]);
    let paths = ["session", "session;read", "session;read;disk"];
    let expected = paths.map(|path| format!(r#"{path},{{"user" -> "ann"}}"#));
    for log in [&whole, &later] {
        assert!(add(&folder, log).stderr.contains("2 rows already in the folder"));
        assert_eq!(rows(&folder, &["path", "labels"]), expected);
    }
}

#[test]
fn a_file_that_is_replaced_keeps_its_permissions() {
    let file = saved("");
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    let path = file.path().to_str().unwrap();
    assert_eq!(report(&["export", "--to", "parquet", "-o", path], CLASSIC).code, 0);
    assert_eq!((rows(path, &["id"]).len(), fs::metadata(path).unwrap().mode() & 0o777), (2, 0o600));
}

#[test]
fn exports_at_the_same_time_into_one_partition_all_arrive() {
    let folder = tempdir().unwrap();
    let logs = (1..=4).map(|run| {
        let mut log = Log::of_run(run);
        (0..2500).for_each(|at| _ = log.leaf("read", 2 * at..2 * at + 1, &format!("n={at}")));
        saved(log.close().replace(&format!("host{run}"), "fs1"))
    });
    let logs: Vec<_> = logs.collect();
    let start = |log: &_| command(&arguments(folder.path())).arg(log).spawn().unwrap();
    let exports: Vec<_> = logs.iter().map(|log| start(log.path())).collect();
    exports.into_iter().for_each(|mut export| assert!(export.wait().unwrap().success()));
    let mut found = rows(&folder, &["run", "id", "quantities"]);
    let row = |run: u64, at: u64| format!("{run:016x},{},{{\"n\" -> {at}}}", at + 1);
    let mut expected: Vec<_> = (0..10_000).map(|at| row(1 + at / 2500, at % 2500)).collect();
    found.sort();
    expected.sort();
    assert!(found == expected, "{} rows", found.len());
}

/// Runs `arm-report` from a shell that has first done `setup`, and turns a signal into a status.
fn limited(setup: &str, arguments: &[&str], log: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        &format!("{setup}; \"$0\" \"$@\"; exit $?"),
        env!("CARGO_BIN_EXE_arm-report"),
    ]);
    run(shell.args(arguments).arg(saved(log).path()))
}

#[test]
fn more_rows_than_memory_holds_and_more_partitions_than_descriptors() {
    let (mut log, label) = (Log::new(), format!("note=\"{}\"", "x".repeat(16_000)));
    log.span("job", 0..2400 * HOUR_NS, &label, |log| {
        (1..2400).for_each(|hour| _ = log.leaf("step", hour * HOUR_NS..hour * HOUR_NS + 1, ""));
    });
    let (log, folder) = (log.close(), tempdir().unwrap());
    let ran = limited("ulimit -n 32", &arguments(folder.path()), &log);
    assert_eq!((ran.code, files(folder.path()).len()), (0, 101), "{}", ran.stderr);
    let ids: Vec<_> = (1..=2400).map(|id| id.to_string()).collect();
    assert_eq!(rows(&folder, &["id"]), ids);

    let (folder, _) = one_file(&[], &log);
    assert_eq!(rows(&folder, &["id"]), ids);
    let file = File::open(&files(folder.path())[0]).unwrap();
    assert_eq!(SerializedFileReader::new(file).unwrap().num_row_groups(), 2);
}

#[test]
fn a_failed_write_leaves_what_was_there() {
    let folder = tempdir().unwrap();
    add(&folder, CLASSIC);
    let paths = files(folder.path());
    let before = fs::read(&paths[0]).unwrap();
    let over_the_file = ["export", "--to", "parquet", "-o", paths[0].to_str().unwrap()];
    for arguments in [&arguments(folder.path())[..], &over_the_file] {
        let ran = limited("trap '' XFSZ; ulimit -f 2", arguments, CLASSIC);
        assert_eq!(ran.code, 2);
        assert!(ran.stderr.contains("transactions.parquet: File too large"), "{}", ran.stderr);
        assert_eq!((&files(folder.path()), &fs::read(&paths[0]).unwrap()), (&paths, &before));
    }
}

#[test]
fn the_next_export_removes_the_draft_of_one_that_was_killed() {
    let folder = tempdir().unwrap();
    let killed = limited("ulimit -c 0; ulimit -f 2", &arguments(folder.path()), CLASSIC);
    assert!(killed.code > 128 && files(folder.path()).len() == 1, "{killed:?}");
    add(&folder, CLASSIC);
    let partition = folder.path().join("day=2026-12-25/host=fs1");
    assert_eq!(files(folder.path()), [partition.join("transactions.parquet")]);
}

#[test]
fn every_format_names_the_file_that_it_cannot_write() {
    for format in ["csv", "folded", "otlp", "parquet", "perfetto"] {
        let ran = report(&["export", "--to", format, "-o", "/dev/full"], CLASSIC);
        let cause = "arm-report: cannot write /dev/full: No space left on device (os error 28)\n";
        assert_eq!((ran.code, ran.stderr.as_str()), (2, cause), "{format}");
    }
}

#[test]
fn a_damaged_partition_is_named_and_not_replaced() {
    let folder = tempdir().unwrap();
    add(&folder, CLASSIC);
    let paths = files(folder.path());
    fs::write(&paths[0], "PAR1, cut short").unwrap();
    let ran = report(&arguments(folder.path()), CLASSIC);
    assert_eq!(ran.code, 2);
    let cause = "host=fs1 (after 0 of 1 partitions): cannot carry over the rows";
    assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    assert_eq!(fs::read_to_string(&paths[0]).unwrap(), "PAR1, cut short");
    assert_eq!(files(folder.path()), paths);
}

#[test]
fn a_report_on_the_folder_says_that_it_holds_no_log() {
    let folder = tempdir().unwrap();
    add(&folder, CLASSIC);
    let ran = run(command(&["summary"]).arg(folder.path()));
    assert!(ran.code == 2 && ran.stderr.contains("holds no ARM log"), "{ran:?}");
}

#[test]
fn wrong_usage_names_the_cause() {
    let (folder, file) = (tempdir().unwrap(), saved(""));
    let [folder, file] = [folder.path(), file.path()].map(|path| path.to_str().unwrap());
    for (flags, cause) in [
        (&["parquet", "--partition"][..], "needs a folder"),
        (&["parquet", "--partition", "-o", file], "is a file"),
        (&["parquet", "-o", folder], "add --partition"),
        (&["csv", "--partition"], "needs --to parquet"),
    ] {
        let ran = report(&[&["export", "--to"], flags].concat(), CLASSIC);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}
