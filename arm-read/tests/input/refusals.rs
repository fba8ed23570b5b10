use tempfile::tempdir;

use super::*;

const LZ4: &[u8] = b"\x04\x22\x4d\x18\x64\x40";

fn refusal(path: impl Into<PathBuf>) -> String {
    format!("{:#}", read_into(&[path.into()], &mut Seen::default()).unwrap_err())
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
        (LZ4.into(), ": not an ARM log: it is packed with lz4"),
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
    let packed = save(&folder, "arm.log.lz4", LZ4);
    let cause = format!("holds no ARM log ({}: it is packed with lz4;", packed.display());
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
    let error = read_into(&[save(&folder, "arm.log", CLEAN)], &mut Full).unwrap_err();
    assert_eq!(error.to_string(), "the disk is full");
}

#[test]
fn a_folder_is_refused_where_passing_over_a_file_would_leave_out_a_part_of_the_log() {
    let header = [&b"arm.log.1"[..], &[0; 248], b"ustar  ", &[0; 248]].concat();
    let tar = [&header, CLEAN.as_bytes(), &[0; 1024]].concat();
    let prefixed =
        |prefix: &str| CLEAN.lines().map(|it| format!("{prefix}{it}\n")).collect::<String>();
    let cases: [(&str, Vec<u8>, &str); 9] = [
        ("logs.tar", tar.clone(), "it is a tar archive"),
        ("logs.tar.zst", zstd::encode_all(&tar[..], 1).unwrap(), "it is a tar archive"),
        ("messages", prefixed("Dec 25 09:00:01 fs1 smbd[4711]: ").into(), "have a prefix"),
        ("pod.log", prefixed("2026-12-25T09:00:01.5Z stdout F ").into(), "have a prefix"),
        ("found", prefixed("arm.log:").into(), "have a prefix"),
        ("saved", CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect(), "it is UTF-16"),
        ("arm.log.1.lz4", LZ4.into(), "named like a rotated log, but not one that can be read"),
        ("arm.log-20261225.br", b"\x1b\x97\x02".into(), "named like a rotated log"),
        ("joined", [CLEAN.as_bytes(), &gzip(CLEAN)].concat(), "packed data follows plain text"),
    ];
    for (name, content, cause) in cases {
        let folder = tempdir().unwrap();
        save(&folder, "arm.log", process(7, 1, 0, 0) + &pairs(7, 1..3, 10));
        let (path, message) = (save(&folder, name, content), refusal(folder.path()));
        assert!(
            message.starts_with(path.to_str().unwrap()) && message.contains(cause),
            "{message}"
        );
    }
}
