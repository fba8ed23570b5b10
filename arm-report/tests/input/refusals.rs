use tempfile::tempdir;

use super::*;

fn refusal(path: impl Into<PathBuf>) -> String {
    format!("{:#}", input::read(&[path.into()], &mut Seen::default()).unwrap_err())
}

#[test]
fn what_cannot_be_read_is_refused_by_file_and_cause() {
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let later = "process 1 1 1 2 new fields\n";
    let long = process(7, 1, 0, 0) + &pairs(7, 1..2_000, 10);
    let cases: [(Vec<u8>, &str); 11] = [
        ("name,time\nread,5\n".into(), ": not an ARM log: line 1: not a record: `name,time`"),
        ("prose\n".repeat(1 << 19).into(), ": not an ARM log: line 1: not a record: `prose`"),
        (utf16, ": not an ARM log: it is UTF-16"),
        (b"\xfd7zXZ\0".into(), ": not an ARM log: it is packed with xz"),
        (CLEAN.replace('\n', "\r").into(), ": not an ARM log: its lines end in CR alone"),
        (format!("ARMSPOO1\0\0{CLEAN}").into(), ": not an ARM log: it is a spool"),
        (gzip("hello\n"), ": not an ARM log: line 1"),
        (vec![0; 9000], ": not an ARM log: it holds only NUL bytes"),
        (pairs(7, 1..3, 10).into(), ": not a whole ARM log: it has records, but no `process` line"),
        (later.into(), ":1: the log is in format version 2"),
        ((long + later).into(), ":4000: the log is in format version 2"),
    ];
    let folder = tempdir().unwrap();
    for (content, cause) in cases {
        let path = save(&folder, "arm.log", content);
        let message = refusal(&path);
        assert!(message.starts_with(&format!("{}{cause}", path.display())), "{message}");
    }
}

#[test]
fn a_missing_file_and_a_folder_without_logs_are_refused() {
    let folder = tempdir().unwrap();
    assert!(refusal(folder.path().join("absent")).contains("absent: No such file"));
    assert!(refusal(folder.path()).ends_with(": the folder holds no ARM log"));
    let packed = save(&folder, "arm.log.xz", b"\xfd7zXZ\0");
    let cause = format!("holds no ARM log ({}: it is packed with xz;", packed.display());
    assert!(refusal(folder.path()).contains(&cause));
}

#[test]
fn endless_input_is_refused() {
    for device in ["/dev/zero", "/dev/urandom"] {
        assert!(refusal(device).starts_with(&format!("{device}: not an ARM log")));
    }
}

#[test]
fn a_failing_sink_ends_the_reading() {
    struct Full;
    impl RecordSink for Full {
        fn record(&mut self, _: RunId, _: &Record<'_>) -> Result<(), Refusal> {
            Err(Refusal::Fatal(anyhow::anyhow!("the disk is full")))
        }
    }
    let folder = tempdir().unwrap();
    let error = input::read(&[save(&folder, "arm.log", CLEAN)], &mut Full).unwrap_err();
    assert_eq!(error.to_string(), "the disk is full");
}
