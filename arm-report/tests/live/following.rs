//! Whatever happens to the files, each record comes once and in its order.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use arm_log::{Body, Record, RunId};
use arm_read::input::follow::{Begin, Follower, Progress};
use arm_read::input::{RecordSink, Refusal};

use super::{append, header, reads};

#[derive(Default)]
struct Seen {
    stops: Vec<u64>,
    classes: usize,
}

impl RecordSink for Seen {
    fn record(&mut self, _: RunId, record: &Record<'_>) -> Result<(), Refusal> {
        match record.body {
            Body::Stop { number, .. } => self.stops.push(number),
            Body::GetId { .. } => self.classes += 1,
            _ => {}
        }
        Ok(())
    }
}

fn poll(follower: &mut Follower) -> Seen {
    let mut seen = Seen::default();
    while follower.poll(&mut seen).unwrap() == Progress::Behind {}
    seen
}

#[track_caller]
fn expect(follower: &mut Follower, stops: Range<u64>) {
    assert_eq!(poll(follower).stops, Vec::from_iter(stops));
    assert_eq!(follower.warnings().latest, [""; 0]);
}

fn log(numbers: Range<u64>) -> String {
    header(1) + &reads(numbers)
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn follow(&self, name: &str, begin: Begin) -> Follower {
        Follower::new(&[self.path(name)], begin, &Default::default()).unwrap()
    }

    fn append(&self, name: &str, text: impl AsRef<[u8]>) {
        append(self.path(name), text);
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn compress(&self, name: &str) {
        let file = File::create(self.path(&format!("{name}.gz"))).unwrap();
        let mut encoder = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
        encoder.write_all(&fs::read(self.path(name)).unwrap()).unwrap();
        encoder.finish().unwrap();
        fs::remove_file(self.path(name)).unwrap();
    }
}

#[test]
fn a_missing_file_and_half_a_line_are_waited_for() {
    let folder = Folder::new();
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    assert_eq!(follower.missing().len(), 1);
    let mut stops = Vec::new();
    for byte in log(1..4).bytes() {
        folder.append("arm.log", [byte]);
        stops.extend(poll(&mut follower).stops);
    }
    assert_eq!((stops, follower.warnings().count), (vec![1, 2, 3], 0));
}

#[test]
fn a_renamed_file_is_read_on_even_in_another_folder_or_deleted() {
    let folder = Folder::new();
    folder.append("arm.log", log(1..3));
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    expect(&mut follower, 1..3);
    fs::create_dir(folder.path("old")).unwrap();
    folder.rename("arm.log", "old/arm.log");
    expect(&mut follower, 0..0);
    folder.append("old/arm.log", reads(3..5));
    fs::remove_file(folder.path("old/arm.log")).unwrap();
    folder.append("arm.log", log(5..7));
    expect(&mut follower, 3..7);
}

#[test]
fn a_newer_file_may_begin_with_another_writers_older_records() {
    let folder = Folder::new();
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    folder.append("arm.log.1", log(1..3));
    folder.append("arm.log", header(2) + "start 2 2 5 1 1\n" + &log(3..5));
    expect(&mut follower, 1..5);
}

#[test]
fn from_the_end_only_definitions_and_new_lines_come() {
    let folder = Folder::new();
    folder.append("arm.log.2", log(1..2));
    folder.compress("arm.log.2");
    folder.append("arm.log.1", log(2..3));
    let text = log(3..6);
    let (before, after) = text.split_at(text.len() - 5);
    folder.append("arm.log", before);
    let mut follower = folder.follow("", Begin::AtEnd);
    expect(&mut follower, 0..0);
    folder.append("arm.log", after);
    let seen = poll(&mut follower);
    assert_eq!((seen.stops, seen.classes), (vec![5], 2));
    folder.compress("arm.log.1");
    expect(&mut follower, 0..0);
}

#[test]
fn earlier_rotations_are_read_for_a_folder_but_not_for_a_file() {
    let folder = Folder::new();
    folder.append("arm.log.1", log(1..3));
    folder.append("arm.log", log(3..5));
    folder.append("notes.txt", "no log\n");
    expect(&mut folder.follow("", Begin::AtStart), 1..5);
    expect(&mut folder.follow("arm.log", Begin::AtStart), 3..5);
    let refusal = Follower::new(&[folder.path("notes.txt")], Begin::AtStart, &Default::default())
        .err()
        .unwrap();
    assert!(refusal.to_string().contains("notes.txt: not an ARM log"), "{refusal}");
}

#[test]
fn a_writer_that_keeps_its_offset_after_a_truncation_leaves_a_hole() {
    let folder = Folder::new();
    folder.append("arm.log", log(1..3));
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    expect(&mut follower, 1..3);
    let file = File::create(folder.path("arm.log")).unwrap();
    file.write_all_at(log(3..5).as_bytes(), 5_000_001).unwrap();
    expect(&mut follower, 3..5);
}

#[test]
fn a_line_before_a_hole_is_read_unless_its_last_value_may_be_cut() {
    let folder = Folder::new();
    let text =
        log(1..2) + "start 1 1 5 2 1\nstop 1 1 6 2 0\0\0start 1 1 7 3 1\nstop 1 1 8 3 0 bytes=40\0";
    folder.append("arm.log", text);
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    assert_eq!(poll(&mut follower).stops, [1, 2]);
    let warnings = follower.warnings();
    assert_eq!((warnings.skipped_lines, warnings.count), (1, 2), "{warnings:?}");
}

#[test]
fn a_draft_in_a_folder_is_read_once_it_has_its_name() {
    let folder = Folder::new();
    folder.append(".arm-draft-x", log(1..3));
    let mut follower = folder.follow("", Begin::AtStart);
    expect(&mut follower, 0..0);
    folder.rename(".arm-draft-x", "nfs.log");
    expect(&mut follower, 1..3);
}

#[test]
fn bad_lines_are_collected_with_their_place() {
    let folder = Folder::new();
    let long = "x".repeat(5 << 20);
    folder.append("arm.log", format!("{}stop 1 1 x\n{long}\nstop 1{}", log(1..2), log(2..3)));
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    assert_eq!(poll(&mut follower).stops, [1, 2]);
    let warnings = follower.warnings();
    assert_eq!(warnings.skipped_lines, 3);
    let places = ["arm.log:7: ", "arm.log:8: the line is longer", "arm.log:9: the line is cut"];
    assert!(warnings.latest.iter().zip(places).all(|it| it.0.contains(it.1)), "{warnings:?}");
}

#[test]
fn many_files_take_few_descriptors_and_a_loss_among_them_is_counted() {
    let folder = Folder::new();
    (1..200).for_each(|n| folder.append(&format!("arm-{n}.log"), log(n..n + 1)));
    let mut follower = folder.follow("", Begin::AtStart);
    expect(&mut follower, 1..200);
    let open = fs::read_dir("/proc/self/fd").unwrap();
    let open = open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    assert_eq!(open.filter(|path| path.starts_with(folder.path(""))).count(), 64);

    folder.append("arm-1.log", "stop 1");
    expect(&mut follower, 0..0);
    folder.append("arm-1.log", " ");
    File::create(folder.path("arm-1.log")).unwrap();
    poll(&mut follower);
    assert!(follower.warnings().latest[0].ends_with("vanished with 6 bytes unread"));
    assert_eq!(follower.warnings().gaps.vanished, 1);
}

#[test]
fn a_large_compressed_log_is_taken_up_where_its_original_was_left() {
    let folder = Folder::new();
    folder.append("arm.log", log(1..40_000));
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    expect(&mut follower, 1..40_000);
    folder.append("arm.log", reads(40_000..80_000));
    fs::copy(folder.path("arm.log"), folder.path("arm.log.1")).unwrap();
    File::create(folder.path("arm.log")).unwrap();
    folder.compress("arm.log.1");
    expect(&mut follower, 40_000..80_000);
}

#[test]
fn any_mix_of_renames_copies_and_compression_between_polls_changes_nothing() {
    for seed in 0..30 {
        let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(seed));
        folder.append("arm.log", log(1..2));
        let mut follower = folder.follow(["arm.log", ""][seed as usize % 2], Begin::AtStart);
        let (mut polled, mut rotations) = (1, 0);
        for next in 2..40 {
            let step = random.u32(0..6);
            if step < 2 {
                for (age, end) in (1..=rotations).rev().flat_map(|age| [(age, ""), (age, ".gz")]) {
                    let name = |age| format!("arm.log.{age}{end}");
                    if folder.path(&name(age)).exists() {
                        folder.rename(&name(age), &name(age + 1));
                    }
                }
                match step {
                    0 => folder.rename("arm.log", "arm.log.1"),
                    _ => drop(fs::copy(folder.path("arm.log"), folder.path("arm.log.1")).unwrap()),
                }
                fs::write(folder.path("arm.log"), header(1)).unwrap();
                rotations += 1;
            } else if step == 2 && folder.path("arm.log.1").exists() {
                folder.compress("arm.log.1");
            }
            folder.append("arm.log", reads(next..next + 1));
            if random.u32(0..4) == 0 || next == 39 {
                expect(&mut follower, std::mem::replace(&mut polled, next + 1)..next + 1);
            }
        }
    }
}

#[test]
fn files_come_in_order_while_three_writers_rotate_without_a_pause() {
    const ROTATIONS: u64 = 150;
    for followed in ["arm.log", ""] {
        let folder = Folder::new();
        let mut follower = folder.follow(followed, Begin::AtStart);
        let name = |age| if age == 0 { "arm.log".to_owned() } else { format!("arm.log.{age}") };
        let mut seen = Seen::default();
        std::thread::scope(|threads| {
            let writing = threads.spawn(|| {
                for file in 0..ROTATIONS {
                    (0..file).rev().for_each(|age| folder.rename(&name(age), &name(age + 1)));
                    // Whoever was late for the rotation still writes to the old file.
                    let late = name(file.min(1));
                    folder.append(&late, log(2 * file + 1..2 * file + 2));
                    // The other writers' records make the files' first times fall.
                    let (pid, time) = (2 + file as u32 % 2, ROTATIONS - file);
                    let other = header(pid) + &format!("start {pid} {pid} {time} {time} 1\n");
                    folder.append("arm.log", other + &log(2 * file + 2..2 * file + 3));
                }
            });
            while !writing.is_finished() {
                follower.poll(&mut seen).unwrap();
            }
        });
        // One poll may only finish an earlier look.
        seen.stops.extend((0..2).flat_map(|_| poll(&mut follower).stops));
        assert_eq!(seen.stops, Vec::from_iter(1..=2 * ROTATIONS), "following {followed:?}");
        assert_eq!(follower.warnings().latest, [""; 0]);
    }
}

#[test]
fn rotation_that_leaves_no_known_file_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let [log, first, second] =
        ["arm.log", "arm.log.1", "arm.log.2"].map(|it| folder.path().join(it));
    let mut follower =
        Follower::new(std::slice::from_ref(&log), Begin::AtStart, &Default::default()).unwrap();
    let (mut seen, mut files) = (Seen::default(), 0);
    let mut warnings_after = |rotations: u64| {
        for _ in 0..rotations {
            let _ = (fs::rename(&first, &second), fs::rename(&log, &first));
            files += 1;
            append(&log, header(1) + &reads(files..files + 1));
        }
        while follower.poll(&mut seen).unwrap() == Progress::Behind {}
        Vec::from(follower.warnings().latest.clone())
    };
    assert_eq!([1, 1, 2, 2].map(&mut warnings_after).concat(), [""; 0]);
    let warnings = warnings_after(4);
    assert!(warnings.len() == 1 && warnings[0].contains("arm.log: rotation may"), "{warnings:?}");
}

/// The gaps so far after each batch of rotations that keep two old files. `text` is the nth file's.
fn gaps_after<const N: usize>(batches: [u64; N], text: impl Fn(u64) -> String) -> [u64; N] {
    let folder = Folder::new();
    let (mut follower, mut files) = (folder.follow("arm.log", Begin::AtStart), 0);
    batches.map(|rotations| {
        for _ in 0..rotations {
            let _ = fs::rename(folder.path("arm.log.1"), folder.path("arm.log.2"));
            let _ = fs::rename(folder.path("arm.log"), folder.path("arm.log.1"));
            files += 1;
            folder.append("arm.log", text(files));
        }
        poll(&mut follower);
        // Left from a time when more were kept, so rotation never deletes it.
        if !folder.path("arm.log.3").exists() {
            folder.append("arm.log.3", log(9000..9001));
            poll(&mut follower);
        }
        follower.warnings().gaps.rotation
    })
}

#[test]
fn every_gap_is_counted_though_an_old_file_stays() {
    assert_eq!(gaps_after([1, 2, 4, 1, 9], |n| log(n..n + 1)), [0, 0, 1, 1, 2]);
}

#[test]
fn a_log_that_is_first_seen_without_its_beginning_is_a_gap() {
    let as_recorded = |n| match n {
        1 => log(1..2),
        _ => header(1) + header(1).split_inclusive('\n').next().unwrap() + &reads(n..n + 1),
    };
    assert_eq!([gaps_after([3], as_recorded), gaps_after([4], as_recorded)], [[0], [1]]);
}

#[test]
fn notes_above_the_first_record_hide_no_log() {
    let folder = Folder::new();
    fs::write(folder.path("arm.log"), "# a note\n".repeat(90) + &log(1..4)).unwrap();
    let mut follower = folder.follow("arm.log", Begin::AtStart);
    assert_eq!((poll(&mut follower).stops, follower.warnings().skipped_lines), (vec![1, 2, 3], 90));
}
