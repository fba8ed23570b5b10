use tempfile::tempdir;

use super::*;

#[test]
fn a_title_and_stray_text_get_warnings_with_their_lines() {
    let stray = CLEAN.replacen("\nstop", "\nsmbd: \x1b[31mpanic\nstop", 1);
    let (seen, outcome) = read_bytes(format!("Log of fs1\n{stray}"));
    assert_eq!(seen.text(), CLEAN);
    let expected =
        ["log:1: not a record: `Log of fs1`", r"log:8: not a record: `smbd: \x1b[31mpanic`"];
    assert_eq!((outcome.warnings, outcome.skipped_lines), (expected.map(String::from).into(), 2));
}

#[test]
fn warnings_are_capped_and_counted() {
    let (_, outcome) = read_bytes(CLEAN.to_owned() + &"junk\n".repeat(500));
    assert_eq!((outcome.warnings.len(), outcome.skipped_lines), (20, 500));
    assert_eq!(outcome.further_warnings, 480);
}

#[test]
fn a_line_that_the_sink_refuses_is_named() {
    struct NoSeventh;
    impl RecordSink for NoSeventh {
        fn record(&mut self, _: RunId, record: &Record<'_>) -> Result<(), Refusal> {
            match record.body {
                arm_log::Body::Stop { number: 7_000, .. } => Err(Refusal::BadLine("no".into())),
                _ => Ok(()),
            }
        }
    }
    let log = process(7, 1, 0, 0) + "\n" + &pairs(7, 1..9_000, 10);
    let outcome = input::read_bytes(log.as_bytes(), &mut NoSeventh).unwrap();
    assert_eq!((outcome.warnings, outcome.skipped_lines), (vec!["log:14002: no".into()], 1));
}

#[test]
fn a_log_cut_anywhere_gives_no_wrong_value_and_loses_nothing_in_silence() {
    for cut in CLEAN.find('\n').unwrap()..CLEAN.len() {
        let front = &CLEAN.as_bytes()[..cut];
        let (seen, outcome) = read_bytes(front);
        for ((_, line), clean) in seen.0.iter().zip(CLEAN.lines()) {
            let missing = clean.strip_prefix(line.trim_end()).expect(line);
            assert!(missing.is_empty() || missing.starts_with(' '), "{line}");
            let excused = line.starts_with("process") || !outcome.warnings.is_empty();
            assert!(missing.is_empty() || excused, "{line}");
        }
        assert_eq!(
            seen.0.len() + outcome.skipped_lines as usize,
            String::from_utf8_lossy(front).lines().count()
        );
    }
}

#[test]
fn a_last_line_with_no_line_end_is_kept_where_it_cannot_be_cut() {
    let front =
        process(7, 1, 1000, 0) + "init 7 7 1001 1 \"a\" \"\"\ngetid 7 7 1002 12 1 \"b\" \"\"\n";
    for (line, kept) in [
        ("stop 7 7 1003 1 0", true),
        ("stop 7 7 1003 1 0 user=\"a\"", true),
        ("stop 7 7 1003 1 0 bytes=40", false),
        ("start 7 7 1003 1 12", true),
        ("start 7 7 1003 1 1", false),
        ("start 7 7 1003 1 12 parent=1", false),
        ("lost 7 7 1003 1", false),
        ("end 7 7 1003 1", true),
        ("exit 7 7 1003", true),
        ("exit 7 7 100", false),
    ] {
        let (seen, outcome) = read_bytes(front.clone() + line);
        assert_eq!(seen.0.len() == 4, kept, "{line}");
        assert_eq!(outcome.skipped_lines, u64::from(!kept), "{line}");
    }
}

#[test]
fn the_next_write_after_a_torn_line_is_whole() {
    let (front, back) = (process(7, 1, 0, 0), process(8, 2, 0, 0) + &pairs(8, 1..3, 10));
    for torn in CLEAN.lines().flat_map(|line| (1..=line.len()).map(|cut| &line.as_bytes()[..cut])) {
        let (seen, outcome) = read_bytes([front.as_bytes(), torn, back.as_bytes()].concat());
        assert_eq!(seen.text(), front.clone() + &back, "{}", torn.escape_ascii());
        assert_eq!(outcome.skipped_lines, 1);
    }
}

#[test]
fn a_hole_costs_only_the_lines_that_it_cuts() {
    let (front, back) = (process(7, 1, 0, 0) + &pairs(7, 1..3, 10), pairs(7, 5..7, 10));
    let hole = "\0".repeat(2 << 20);
    let (seen, outcome) =
        read_bytes(format!("{front}stop 7 7 1 3 0 bytes=4{hole}op 7 7 1 4 0\n{back}"));
    assert_eq!((seen.text(), outcome.skipped_lines), (front + &back, 2));
}

#[test]
fn records_before_the_first_process_line_join_its_run() {
    let log = pairs(7, 1..3, 10) + &process(7, 1, 30, 0) + &pairs(7, 3..5, 10);
    let (seen, outcome) = read_bytes(log);
    assert!(seen.text().starts_with("process"));
    assert_eq!((seen.of_run(1), outcome.skipped_lines), (pairs(7, 1..5, 10), 0));
}

#[test]
fn a_file_with_no_process_line_continues_the_one_before() {
    let folder = tempdir().unwrap();
    save(&folder, "b", process(7, 1, 0, 0) + &pairs(7, 1..3, 10));
    save(&folder, "a", pairs(7, 3..5, 10) + "stop 8 8 50 1 0\n");
    let (seen, outcome) = read(&[folder.path().into()]);
    assert_eq!((seen.of_run(1), outcome.skipped_lines), (pairs(7, 1..5, 10), 1));
    assert!(outcome.warnings[0].ends_with("a:5: no `process` line says which run pid 8 is"));
}

#[test]
fn cut_compressed_data_keeps_what_came_before() {
    let log = process(7, 1, 0, 0) + &pairs(7, 1..20_000, 977);
    for packed in [gzip(&log), zstd(&log)] {
        let (seen, outcome) = read_bytes(&packed[..packed.len() * 3 / 4]);
        assert!(seen.0.len() > 20_000 && log.starts_with(&seen.text()));
        assert!(outcome.warnings.last().unwrap().contains("the rest cannot be unpacked"));
    }
}

#[test]
fn an_overlong_line_is_skipped() {
    let long = format!("\nupdate 4711 4711 1 1 note=\"{}\"\nstop", "x".repeat(5 << 20));
    let (seen, outcome) = read_bytes(CLEAN.replacen("\nstop", &long, 1) + "junk\n");
    assert_eq!(seen.text(), CLEAN);
    let expected = ["log:7: the line is longer than 1 MiB", "log:32: not a record: `junk`"];
    assert_eq!(outcome.warnings, expected);
}
