//! The checks of the log's files: that they are there, have room, and are rotated.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::process::{Process, is_copy_of};
use super::{Setup, Verdict, installed, logrotate, problem, server, word};
use crate::render::units::bytes;

/// With less room than this, a disk counts as full.
const LEAST_FREE_BYTES: f64 = 4e6;

/// The disk must hold this many days of the log, which is about what the shipped rule for
/// logrotate keeps: two days as they are, and the rest packed.
const DAYS: f64 = 4.0;

pub(super) fn log(setup: &Setup<'_>) -> Vec<Verdict> {
    let (log, folder) = (word(setup.log), word(setup.folder()));
    let kind = setup.recent.as_ref().err().and_then(|it| it.downcast_ref().map(io::Error::kind));
    let can_write = |it: &Process| !setup.obstacles.contains_key(&it.pid);
    vec![match (&setup.recent, kind) {
        (_, Some(ErrorKind::PermissionDenied)) => {
            problem(format!("You may not read {log}."), format!("sudo arm-report doctor {log}"))
        }
        _ if !setup.folder().exists() => problem(
            format!("The folder {folder} does not exist."),
            format!("sudo mkdir -p {folder}"),
        ),
        (Ok(recent), _) if recent.files > 0 => Verdict::Good("It can be read.".into()),
        (Ok(_), _) | (_, Some(ErrorKind::NotFound)) if setup.writers.iter().any(can_write) => {
            Verdict::Note("It has no file to read now, as after a rotation.".into())
        }
        (Ok(_), _) => problem(format!("{log} holds no ARM log."), server::how_to_begin(setup)),
        (_, Some(ErrorKind::NotFound)) => {
            problem(format!("{log} does not exist."), server::how_to_begin(setup))
        }
        (Err(error), _) => problem(
            format!("It cannot be read: {error:#}."),
            "if it is of a later version, install the arm-report of the server's release; \
             or else name the file that the server's ARM_LOG names",
        ),
    }]
}

/// The space that `writer`'s own rotation allows its log.
fn own_limit(writer: &Process) -> Option<u64> {
    arm_core::raw::rotation_bytes(|name| writer.variable(name))
}

/// Each file that is being written, with a process that writes it.
fn written<'a>(setup: &'a Setup<'_>) -> BTreeMap<&'a Path, &'a Process> {
    let files = setup.writers.iter().rev().filter_map(|it| Some((it.log.as_deref()?, it)));
    files.filter(|it| it.0.is_file() || !it.0.exists()).collect()
}

pub(super) fn disk(setup: &Setup<'_>) -> Vec<Verdict> {
    let Ok(disk) = rustix::fs::statvfs(setup.folder()) else { return Vec::new() };
    let (folder, free) = (word(setup.folder()), disk.f_bavail as f64 * disk.f_frsize as f64);
    let a_day = setup.recent.as_ref().map_or(0.0, |it| it.bytes_a_day());
    let limits = written(setup).into_values().map(|it| own_limit(it).map(|bytes| bytes as f64));
    let limit = limits.sum::<Option<f64>>().filter(|&sum| sum > 0.0).unwrap_or(f64::INFINITY);
    let figures = format!("{} is free, and the log grows by {} a day.", bytes(free), bytes(a_day));
    let make_room = format!("make room; `sudo du -sh {folder}/*` shows what the logs take");
    vec![if disk.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY) {
        let mend = format!("sudo mount -o remount,rw \"$(findmnt -no TARGET -T {folder})\"");
        problem(format!("The disk of {folder} is read-only."), mend)
    } else if disk.f_blocks == 0 {
        Verdict::Note("The file system does not say how much room it has.".into())
    } else if free < LEAST_FREE_BYTES {
        problem(format!("The disk of {folder} is full: {} is free.", bytes(free)), make_room)
    } else if disk.f_files > 0 && disk.f_favail == 0 {
        problem(format!("The disk of {folder} is full: it can hold no more files."), make_room)
    } else if free < limit.min(DAYS * a_day) {
        let megabytes = (free / 12e6).max(1.0);
        problem(
            format!("The disk will fill within {DAYS} days: {figures}"),
            format!("restart the program with ARM_SLOW=20ms, or with ARM_LOG_MAX={megabytes:.0}M"),
        )
    } else {
        Verdict::Good(figures)
    }]
}

/// `log` and its rotated copies, as far as they exist, and when each was last written.
pub(super) fn with_copies(log: &Path) -> impl Iterator<Item = (PathBuf, SystemTime)> {
    let files = log.parent().and_then(|it| fs::read_dir(it).ok()).into_iter().flatten().flatten();
    let copies = files.map(|it| it.path()).filter(|it| is_copy_of(it, log));
    copies.filter_map(|it| Some(it.clone()).zip(it.metadata().ok()?.modified().ok()))
}

/// Whether something, such as a setting in the program's code, has rotated `log` in the last week.
fn was_rotated(log: &Path) -> bool {
    let mut ages = with_copies(log).filter(|it| it.0 != log).filter_map(|it| it.1.elapsed().ok());
    ages.any(|age| age.as_secs() < 7 * 24 * 3600)
}

pub(super) fn rotation(setup: &Setup<'_>) -> Vec<Verdict> {
    let judge = |(path, writer): (&Path, &Process)| {
        let log = word(path);
        if let Some(limit) = own_limit(writer) {
            return Verdict::Good(format!("ARM_LOG_MAX keeps {log} to {}.", bytes(limit as f64)));
        }
        match logrotate::rule_for(path).map(|rule| word(&rule)) {
            Some(rule) if logrotate::is_installed() => {
                Verdict::Good(format!("{rule} rotates {log}."))
            }
            Some(rule) => problem(
                format!("{rule} would rotate {log}, but logrotate is not installed."),
                "sudo apt-get install logrotate",
            ),
            None if was_rotated(path) => Verdict::Good(format!("{log} has lately been rotated.")),
            None => {
                let rule = installed("arm.logrotate", &["share/arm"]);
                let mend = match path.parent() == Some("/var/log/arm".as_ref()) && rule.exists() {
                    true => format!("sudo install -m 644 {} /etc/logrotate.d/arm", word(&rule)),
                    false => format!("restart {} with ARM_LOG_MAX=100M", writer.name),
                };
                problem(format!("Nothing rotates {log}, so it grows without end."), mend)
            }
        }
    };
    written(setup).into_iter().map(judge).collect()
}
