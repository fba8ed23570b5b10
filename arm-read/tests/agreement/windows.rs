//! An index only saves time.

use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;
use crate::server::EPOCH_NS;

struct Folders {
    logs: TempDir,
    cache: TempDir,
}

impl Folders {
    fn new() -> Self {
        Self { logs: tempdir().unwrap(), cache: tempdir().unwrap() }
    }

    /// Checks a window of the logs, which hold `log`. Gives how many bytes were read for it.
    #[track_caller]
    fn check(&self, log: &str, window: Window, seed: u64) -> u64 {
        let (figures, bytes) = self.read(window, seed);
        figures.assert_equal(&expected(log, window), seed);
        bytes
    }

    fn read(&self, window: Window, seed: u64) -> (Figures, u64) {
        let cache = Some(self.cache.path().join("indexes"));
        let options = Options { threads: 1 + seed as usize % 3, chunk_bytes: 1500, cache };
        figures::read(&[self.logs.path().into()], &options, pairing(window, Items::default()))
    }

    fn indexes(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.cache.path().join("indexes")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

fn any_window(server: &Server, random: &mut Rng) -> Window {
    let since_ns = EPOCH_NS + random.i64(1_000_000_000..server.now_ns as i64);
    let (since_ns, until_ns) = (Some(since_ns), Some(since_ns + random.i64(1..200_000_000)));
    match random.u8(..6) {
        0 => Window { since_ns, until_ns: None },
        1 => Window { since_ns: None, until_ns },
        _ => Window { since_ns, until_ns },
    }
}

#[test]
fn a_window_is_the_same_with_and_without_skipping() {
    let (mut first_bytes, mut later_bytes) = (0, 0);
    for seed in SEEDS {
        let (server, folders) = (Server::run(seed, 2, 100), Folders::new());
        let (random, log) = (&mut Rng::with_seed(seed), server.files.concat());
        save_rotated(folders.logs.path(), &server.files);
        first_bytes += 2 * folders.check(&log, any_window(&server, random), seed);
        for _ in 0..2 {
            later_bytes += folders.check(&log, any_window(&server, random), seed);
        }
    }
    // These logs have far more unusual trees than a real one.
    assert!(later_bytes < first_bytes * 3 / 4, "{later_bytes} of {first_bytes} bytes");
}

#[test]
fn an_index_may_be_stale_in_any_way() {
    for seed in 0..6 {
        let (server, folders) = (Server::run(seed, 2, 130), Folders::new());
        let (random, folder) = (&mut Rng::with_seed(seed), folders.logs.path());
        let check =
            |log: &str, random: &mut Rng| folders.check(log, any_window(&server, random), seed);
        let [older, newer] = [&server.files[0], &server.files[1]];
        // The newer file is first indexed alone, without what the older one left open.
        let part = &newer[..=newer[..newer.len() * 3 / 4 + 1].rfind('\n').unwrap()];
        for text in [part, newer] {
            save(folder, "arm.log", text);
            check(text, random);
        }
        save(folder, "arm.log.1", older);
        for _ in 0..2 {
            check(&server.files.concat(), random);
        }

        let (first, second) = older.split_at(older.floor_char_boundary(older.len() / 2));
        let edited = first.to_owned() + &second.replace("bytes=1", "other=2");
        let (content, ending) = packed(&edited, random);
        fs::remove_file(folder.join("arm.log.1")).unwrap();
        save(folder, &format!("arm.log.1{ending}"), content);
        for _ in 0..2 {
            check(&(edited.clone() + newer), random);
        }
    }
}

#[test]
fn a_transaction_from_an_older_file_gets_the_children_that_seemed_roots() {
    let server = Server::run(0, 1, 1);
    let head: String = server.files[0].split_inclusive('\n').take(8).collect();
    let pair = |number: u64| {
        let time_ns = 2_000_000_000 + number * 1_000_000;
        format!("start 100 100 {time_ns} {number} 2\nstop 100 100 {} {number} 0\n", time_ns + 9)
    };
    let older = head.clone() + "start 100 100 1500000000 1 1\n";
    let newer = head + &(2..1999).map(pair).collect::<String>() + "stop 100 100 5000000000 1 0\n";
    let (folders, window) =
        (Folders::new(), Window { since_ns: None, until_ns: Some(EPOCH_NS + 1_600_000_000) });
    save(folders.logs.path(), "arm.log", &newer);
    folders.check(&newer, window, 0);
    assert!(folders.check(&newer, window, 0) < 2000);
    save(folders.logs.path(), "arm.log.1", &older);
    folders.check(&(older + &newer), window, 0);
}

#[test]
fn a_damaged_or_unwritable_cache_changes_nothing_and_an_index_is_private() {
    let (server, folders) = (Server::run(3, 1, 150), Folders::new());
    let (random, log) = (&mut Rng::with_seed(3), &server.files[0]);
    save(folders.logs.path(), "arm.log", log);
    folders.check(log, any_window(&server, random), 3);
    let [index] = &folders.indexes()[..] else { panic!("one file has one index") };
    assert_eq!(fs::metadata(index).unwrap().permissions().mode() & 0o077, 0);
    for round in 0..6 {
        let mut bytes = fs::read(index).unwrap();
        let at = random.usize(..bytes.len());
        if round % 2 == 0 {
            bytes[at] ^= 1
        } else {
            bytes.truncate(at)
        }
        fs::write(index, bytes).unwrap();
        folders.check(log, any_window(&server, random), 3);
    }
    fs::remove_dir_all(index.parent().unwrap()).unwrap();
    save(folders.cache.path(), "indexes", "a file in the folder's place");
    folders.check(log, any_window(&server, random), 3);
}

/// The definitions of a server's first process, and the line that begins each of its writes.
fn head_and_process_line() -> (String, String) {
    let log = Server::run(0, 1, 1).files.remove(0);
    let mut lines = log.split_inclusive('\n');
    (lines.clone().take(8).collect(), lines.next().unwrap().to_owned())
}

#[test]
fn a_torn_line_stays_torn_in_the_index() {
    let (mut log, process) = head_and_process_line();
    log += "start 100 100 1500000000 1 1 parent=none backdated=yes\n";
    for number in 2..2000u64 {
        let ns = 2_000_000_000 + number * 1_000_000;
        log += &format!("start 100 101 {ns} {number} 2\nstop 100 101 {} {number} 0\n", ns + 9);
        if number == 1000 {
            log += &format!("stop 100 100 {ns} 1 0{process}");
        }
    }
    let (folders, until_ns) = (Folders::new(), Some(EPOCH_NS + 1_600_000_000));
    save(folders.logs.path(), "arm.log", &log);
    let [first, second] = [(); 2].map(|()| folders.read(Window { since_ns: None, until_ns }, 0).0);
    assert_eq!(first.health.unfinished, 1);
    second.assert_equal(&first, "with the index");
}

#[test]
fn totals_in_an_edited_copy_count_once_with_an_index_too() {
    let mut log = head_and_process_line().0;
    for step in 0..2000u64 {
        let ns = 2_000_000_000 + step * 1_000_000;
        log += &format!("totals 100 0 {} {ns} {} 1 1 0 0 9 9 9 9 9:1\n", ns + 20, ns + 9);
    }
    let since_ns = EPOCH_NS + 3_000_500_000;
    let window = Window { since_ns: Some(since_ns), until_ns: Some(since_ns + 5_000_000) };
    let folders = Folders::new();
    for (name, title) in [("arm.log", ""), ("saved.log", "\n")] {
        save(folders.logs.path(), name, title.to_owned() + &log);
        assert_eq!([(); 2].map(|()| folders.read(window, 0).0.items.len()), [5, 5], "{name}");
    }
}
