//! The exports with a span for each transaction.

mod endpoint;
mod official;
mod otlp;
mod perfetto;
mod receiver;
mod variables;

use std::fs;

use crate::log::Log;
use crate::thinned::thin;
use crate::{CLASSIC, command, report, run, saved};

const FORMATS: [&str; 2] = ["perfetto", "otlp"];

fn exported(format: &str, args: &[&str], log: &str) -> Vec<u8> {
    let mut command = command(&["export", "--to", format]);
    let output = command.args(args).arg(saved(log).path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// `count` roots, one after another.
fn requests(count: u64) -> String {
    let mut log = Log::new();
    (0..count).for_each(|at| _ = log.leaf("request", at * 10..at * 10 + 5, ""));
    log.close()
}

/// A call on one host, which a server with the same pid on another host answers.
fn client_and_server() -> String {
    let mut client = Log::of_run(1);
    client.leaf("call", 0..100, r#"link=1 user="ann""#);
    let mut server = Log::of_run(2);
    server.span("serve", 10..90, "parent=0000000000000001:1", |log| {
        log.leaf("disk", 20..21, "bytes=0");
    });
    client.close() + &server.close()
}

/// Threads that start and stop at random, on so coarse a clock that many times are equal. Parents
/// are inferred or named, children outlive them, stops are handed over, and a few never come.
fn tangle(seed: u64) -> String {
    let (mut random, mut log) = (fastrand::Rng::with_seed(seed), Log::of_run(seed));
    let (mut open, mut now) = (Vec::<(u64, u32)>::new(), 0);
    for _ in 0..3000 {
        now += random.u64(0..3) / 2;
        log.thread = random.u32(7..9);
        if random.usize(0..8) >= open.len() {
            let parent = match random.choice(&open).filter(|_| random.bool()) {
                Some((parent, _)) => format!("parent={parent}"),
                None => String::new(),
            };
            let name = ["read", "write", "lock"][random.usize(0..3)];
            open.push((log.start(name, now, &parent), log.thread));
        } else {
            let (number, thread) = open.swap_remove(random.usize(0..open.len()));
            log.thread = if random.u8(0..5) == 0 { 9 } else { thread };
            log.record("stop", now, &format!("{number} {}", random.u8(0..4)));
        }
    }
    log.start("stuck", now, "");
    log.close()
}

#[test]
fn a_failed_export_leaves_the_old_file_and_no_other() {
    for format in FORMATS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        let args = ["export", "--to", format, "-o", path.to_str().unwrap()];
        // An unknown key is found out only after all has been written.
        let ran = report(&[&args[..], &["--where", "nonesuch!=1"]].concat(), requests(10_000));
        assert_eq!(ran.code, 2, "{ran:?}");
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert_eq!(report(&args, CLASSIC).code, 0);
        assert_eq!(fs::read(&path).unwrap(), exported(format, &[], CLASSIC));
    }
}

#[test]
fn what_was_thinned_or_lost_is_named() {
    let log = thin(&requests(50), "1ms", 0) + "lost 7 7 600 3\n";
    for format in FORMATS {
        let ran = report(&["export", "--to", format], &log);
        assert_eq!((ran.code, ran.stdout.as_str()), (0, ""));
        assert!(ran.stderr.contains("50 transactions kept only as totals"), "{ran:?}");
        assert!(ran.stderr.contains("3 transactions lost"), "{ran:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let log = saved(requests(10_000));
    for format in FORMATS {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = run(command(&["export", "--to", format]).arg(log.path()).stdout(writer));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    }
}
