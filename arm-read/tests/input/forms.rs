use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::process::Command;

use tempfile::tempdir;

use super::*;

#[test]
fn each_form_gives_the_clean_records_and_no_warning() {
    let (front, back) = CLEAN.split_at(700);
    let mut long_window = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long_window.window_log(30).unwrap();
    long_window.write_all(CLEAN.as_bytes()).unwrap();
    let forms: [(&str, Vec<u8>); 13] = [
        ("plain", CLEAN.into()),
        ("crlf", CLEAN.replace('\n', "\r\n").into()),
        ("bom", format!("\u{feff}{CLEAN}").into()),
        ("blank lines", format!("\n{}", CLEAN.replace('\n', "\n\n")).into()),
        ("trailing blanks", CLEAN.replace('\n', " \t\n").into()),
        ("no final newline", CLEAN.trim_end().into()),
        ("unknown kinds", CLEAN.replace("\nstop", "\ngauge 1 1 1 depth=4\nstop").into()),
        ("leading hole", format!("{}{CLEAN}", "\0".repeat(3 << 20)).into()),
        ("gzip", gzip(CLEAN)),
        ("gzip members", [gzip(front), gzip(back)].concat()),
        ("zstd", zstd(CLEAN)),
        ("zstd --long=30", long_window.finish().unwrap()),
        ("zstd frames", [zstd(front), zstd(back)].concat()),
    ];
    let folder = tempdir().unwrap();
    for (name, content) in forms {
        for (seen, outcome) in [read(&[save(&folder, name, &content)]), read_bytes(&content)] {
            assert_eq!(seen.text(), CLEAN, "{name}");
            assert_eq!(outcome.warnings, [""; 0], "{name}");
        }
    }
}

#[test]
fn a_log_of_many_chunks_comes_whole() {
    let long_label = format!("update 7 7 1 1 note=\"{}\"\n", "x".repeat(900_000));
    let log = process(7, 1, 0, 0) + &pairs(7, 1..20_000, 10) + &long_label + &pairs(7, 1..9, 10);
    let folder = tempdir().unwrap();
    assert!(read(&[save(&folder, "arm.log", &log)]).0.text() == log);
}

#[test]
fn a_pipe_is_read() {
    let folder = tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let paths = [pipe.clone()];
    let writer = std::thread::spawn(move || fs::write(pipe, gzip(CLEAN)).unwrap());
    assert_eq!(read(&paths).0.text(), CLEAN);
    writer.join().unwrap();
}

#[test]
fn a_sparse_hole_may_have_any_length() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("arm.log");
    File::create(&path).unwrap().write_all_at(CLEAN.as_bytes(), 50 << 30).unwrap();
    assert_eq!(read(&[path]).0.text(), CLEAN);
}

#[test]
fn a_folder_gives_its_logs_and_one_note_on_the_rest() {
    let folder = tempdir().unwrap();
    save(&folder, "fs1/deep/arm.log.1.gz", gzip(CLEAN));
    save(&folder, "fs1/arm.log", "");
    save(&folder, "notes.txt", "start here\n");
    save(&folder, "picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    symlink(folder.path(), folder.path().join("loop")).unwrap();
    let (seen, outcome) = read(&[folder.path().into()]);
    assert_eq!(seen.text(), CLEAN);
    let note = "notes.txt and 1 more: passed over, as they are no ARM logs";
    assert_eq!(outcome.warnings, [format!("{}/{note}", folder.path().display())]);
    assert_eq!(outcome.skipped_lines, 0);
}

#[test]
fn a_file_named_twice_is_read_once() {
    let folder = tempdir().unwrap();
    let (path, link) = (save(&folder, "arm.log", CLEAN), folder.path().join("link"));
    fs::hard_link(&path, &link).unwrap();
    assert_eq!(read(&[path.clone(), link, folder.path().into(), path]).0.text(), CLEAN);
}

#[test]
fn containers_may_share_a_pid() {
    let [a, b, c] = [1..3, 11..13, 3..5].map(|numbers| pairs(1, numbers, 10));
    let (first, second) = (process(1, 0xa, 0, 0), process(1, 0xb, 0, 0));
    let (seen, _) = read_bytes(format!("{first}{a}{second}{b}{first}{c}"));
    assert_eq!((seen.of_run(0xa), seen.of_run(0xb)), (a + &c, b));
}

#[test]
fn a_pid_in_use_is_remembered_through_any_number_of_others() {
    let mut log = process(1, 1, 0, 0);
    for round in 1..8 {
        log.extend((0..10_000).map(|n| process(round * 10_000 + n, round * 10_000 + n, 0, 0)));
        log += &pairs(1, round..round + 1, 10);
    }
    assert_eq!(read_bytes(log).0.of_run(1), pairs(1, 1..8, 10));
}
