//! One log gives one answer, however it is cut into files, packed, ordered, copied, followed or
//! spread over threads, and a window gives the same with and without its index.

mod figures;
mod server;
mod windows;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use arm_read::input::follow::{Begin, Follower, Progress};
use arm_read::input::{Options, for_each_record, read_bytes};
use arm_read::stream::Window;
use fastrand::Rng;
use figures::{Figures, Items, pairing};
use server::Server;
use tempfile::tempdir;

const SEEDS: std::ops::Range<u64> = 0..12;

/// The log as one text, one record at a time, on one thread.
fn expected(log: &str, window: Window) -> Figures {
    let folder = tempdir().unwrap();
    let options = Options { threads: 1, ..Options::default() };
    let mut items = Items::default();
    items.one_by_one = true;
    figures::read(&[save(folder.path(), "log", log)], &options, pairing(window, items)).0
}

fn whole(server: &Server) -> Figures {
    let figures = expected(&server.files.concat(), Window::default());
    assert!(figures.items.len() > 100);
    figures
}

fn any_options(random: &mut Rng) -> Options {
    let chunk_bytes = random.choice([1, 100, 700, 5000, 128 << 10]).unwrap();
    Options { threads: random.usize(1..5), chunk_bytes, cache: None }
}

fn read(logs: &[PathBuf], random: &mut Rng) -> Figures {
    figures::read(logs, &any_options(random), pairing(Window::default(), Items::default())).0
}

fn save(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    fs::write(folder.join(name), content).unwrap();
    folder.join(name)
}

/// `text` in some packing, and the ending of that packing's names.
fn packed(text: &str, random: &mut Rng) -> (Vec<u8>, &'static str) {
    fn fill<W: Write>(mut encoder: W, text: &str) -> W {
        encoder.write_all(text.as_bytes()).unwrap();
        encoder
    }
    match random.u8(..5) {
        0 => {
            let encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
            (fill(encoder, text).finish().unwrap(), ".gz")
        }
        1 => (zstd::encode_all(text.as_bytes(), 1).unwrap(), ".zst"),
        2 => {
            let encoder = bzip2::write::BzEncoder::new(vec![], bzip2::Compression::fast());
            (fill(encoder, text).finish().unwrap(), ".bz2")
        }
        3 => {
            let encoder = lzma_rust2::XzWriter::new(vec![], lzma_rust2::XzOptions::with_preset(0));
            (fill(encoder.unwrap(), text).finish().unwrap(), ".xz")
        }
        _ => (text.into(), ""),
    }
}

fn rotated_name(age: usize) -> String {
    if age == 0 { "arm.log".to_owned() } else { format!("arm.log.{age}") }
}

fn save_rotated(folder: &Path, files: &[String]) -> Vec<PathBuf> {
    let newest_first = files.iter().rev().enumerate();
    newest_first.map(|(age, text)| save(folder, &rotated_name(age), text)).collect()
}

fn followed(follower: &mut Follower, sink: &mut impl arm_read::input::RecordSink) {
    while follower.poll(sink).unwrap() == Progress::Behind {}
    assert_eq!(follower.warnings().latest, [""; 0]);
}

#[test]
fn both_parsers_give_the_same_records() {
    for seed in SEEDS {
        let (log, mut records) = (Server::run(seed, 1, 100).files.concat(), 0);
        for log in [log.clone(), log.replace('\n', "\r\n")] {
            for_each_record(log.as_bytes(), |line, record| {
                assert_eq!(Ok(Some(record)), arm_log::parse_line(line));
                records += 1;
            });
        }
        assert_eq!(records, 2 * log.lines().count());
    }
}

#[test]
fn threads_and_chunks_change_nothing() {
    for seed in 0..30 {
        let (server, folder) = (Server::run(seed, 1, 150), tempdir().unwrap());
        let logs = save_rotated(folder.path(), &server.files);
        read(&logs, &mut Rng::with_seed(seed)).assert_equal(&whole(&server), seed);
    }
}

#[test]
fn rotation_packing_copies_and_the_order_of_arguments_change_nothing() {
    for seed in SEEDS {
        let (server, folder) = (Server::run(seed, 4, 30), tempdir().unwrap());
        let (random, mut logs) = (&mut Rng::with_seed(seed), Vec::new());
        for (age, text) in server.files.iter().rev().enumerate() {
            let (content, ending) = packed(text, random);
            logs.push(save(folder.path(), &(rotated_name(age) + ending), content));
            // A copy that is whole, or is still being made.
            let length = if random.bool() { text.len() } else { random.usize(1500..text.len()) };
            let (content, ending) = packed(&text[..text.floor_char_boundary(length)], random);
            if random.bool() && !folder.path().join(rotated_name(age) + ending).exists() {
                logs.push(save(folder.path(), &(rotated_name(age) + ending), content));
            }
        }
        random.shuffle(&mut logs);
        let expected = whole(&server);
        read(&logs, random).assert_equal(&expected, seed);
        read(&[folder.path().into()], random).assert_equal(&expected, seed);
    }
}

#[test]
fn a_log_may_be_cut_after_any_line() {
    for seed in SEEDS {
        let (server, folder) = (Server::run(seed, 1, 120), tempdir().unwrap());
        let random = &mut Rng::with_seed(seed);
        let lines: Vec<&str> = server.files[0].split_inclusive('\n').collect();
        let files: Vec<_> = lines.chunks(random.usize(200..600)).map(<[_]>::concat).collect();
        let (logs, expected) = (save_rotated(folder.path(), &files), whole(&server));
        read(&logs, random).assert_equal(&expected, seed);

        let mut follower = Follower::new(&logs, Begin::AtStart, &any_options(random)).unwrap();
        let mut pairing = pairing(Window::default(), Items::default());
        followed(&mut follower, &mut pairing);
        Figures::of(pairing).assert_equal(&expected, seed);
    }
}

#[test]
fn files_may_be_joined_in_the_order_of_their_names() {
    for seed in SEEDS {
        let server = Server::run(seed, 2 + seed as usize % 12, 40);
        let mut files: Vec<_> = server.files.iter().rev().enumerate().collect();
        files.sort_by_key(|file| rotated_name(file.0));
        let by_name: String = files.into_iter().map(|file| file.1.as_str()).collect();
        let expected = whole(&server);
        for log in [by_name, server.files.concat()] {
            let mut pairing = pairing(Window::default(), Items::default());
            assert_eq!(read_bytes(log.as_bytes(), &mut pairing).unwrap().warnings, [""; 0]);
            Figures::of(pairing).assert_equal(&expected, seed);
            let folder = tempdir().unwrap();
            let joined = save(folder.path(), "all.log", log);
            read(&[joined], &mut Rng::with_seed(seed)).assert_equal(&expected, seed);
        }
    }
}

#[test]
fn following_a_log_as_it_grows_and_rotates_changes_nothing() {
    for seed in SEEDS {
        let (server, folder) = (Server::run(seed, 3, 40), tempdir().unwrap());
        let (random, log) = (&mut Rng::with_seed(seed), folder.path().join("arm.log"));
        let options = any_options(random);
        let mut follower =
            Follower::new(std::slice::from_ref(&log), Begin::AtStart, &options).unwrap();
        let mut pairing = pairing(Window::default(), Items::default());
        for (at, text) in server.files.iter().enumerate() {
            for age in (0..at).rev() {
                let [from, to] = [age, age + 1].map(|age| folder.path().join(rotated_name(age)));
                fs::rename(from, to).unwrap();
            }
            let (mut file, mut rest) = (File::create(&log).unwrap(), text.as_bytes());
            while let Some(part) = rest.split_off(..random.usize(1..9000).min(rest.len()))
                && !part.is_empty()
            {
                file.write_all(part).unwrap();
                if !rest.is_empty() || random.bool() {
                    followed(&mut follower, &mut pairing);
                }
            }
        }
        followed(&mut follower, &mut pairing);
        Figures::of(pairing).assert_equal(&whole(&server), seed);
    }
}
