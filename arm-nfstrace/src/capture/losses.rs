//! The kernel's counts of events that it could not keep.

use std::path::PathBuf;

use super::tracefs::read_control;
use crate::probes;

/// Tells how much the counts have risen since they were last asked about.
pub(super) struct Losses {
    /// Each buffer's `stats` file, and its `overrun` so far.
    buffers: Vec<(PathBuf, u64)>,
    dropped: u64,
    /// `kprobe_profile`, if we have kprobes.
    profile: Option<PathBuf>,
    missed: u64,
}

impl Losses {
    pub(super) fn new(stats: Vec<PathBuf>, profile: Option<PathBuf>) -> anyhow::Result<Self> {
        let buffers = stats.into_iter().map(|path| (path, 0)).collect();
        let mut losses = Self { buffers, dropped: 0, profile, missed: 0 };
        losses.unmarked()?;
        Ok(losses)
    }

    /// Events overwritten in one buffer. Its pages mark the place, but a full one has no count.
    pub(super) fn overwritten(&mut self, buffer: usize) -> Option<u64> {
        let (path, before) = &mut self.buffers[buffer];
        Some(rise(before, stat(&read_control(path).ok()?, "overrun")))
    }

    /// Events lost with no mark in any page: refused by a buffer, or missed by a kprobe.
    pub(super) fn unmarked(&mut self) -> anyhow::Result<u64> {
        let mut dropped = 0;
        for (path, _) in &self.buffers {
            let stats = read_control(path)?;
            dropped += stat(&stats, "dropped events") + stat(&stats, "commit overrun");
        }
        let profile = self.profile.as_deref().map(read_control).transpose()?;
        let missed = profile.as_deref().map_or(0, misses);
        Ok(rise(&mut self.dropped, dropped) + rise(&mut self.missed, missed))
    }
}

fn rise(before: &mut u64, now: u64) -> u64 {
    now.saturating_sub(std::mem::replace(before, now))
}

fn stat(stats: &str, name: &str) -> u64 {
    let value = |line: &str| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok();
    stats.lines().find_map(value).unwrap_or(0)
}

/// The profile shows no groups, so another run's misses count too. It probes the same calls with
/// the same limit, and misses when we do.
fn misses(profile: &str) -> u64 {
    let missed = |line: &str| {
        let mut columns = line.split_whitespace();
        probes::lookup(columns.next()?.as_bytes())?;
        columns.nth(1)?.parse::<u64>().ok()
    };
    profile.lines().filter_map(missed).sum()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_loss_is_reported_once() {
        let folder = tempfile::tempdir().unwrap();
        let [stats, profile] = ["stats", "profile"].map(|name| folder.path().join(name));
        let write = |overrun: u32, commit: u32, dropped: u32, ours: u32, foreign: u32| {
            let counts = format!(
                "overrun: {overrun}\ncommit overrun: {commit}\ndropped events: {dropped}\n"
            );
            fs::write(&stats, counts).unwrap();
            let rows = format!("  nfs_file_read_out   17   {ours}\n  theirs   5   {foreign}\n");
            fs::write(&profile, rows).unwrap();
        };
        write(0, 0, 0, 3, 0);
        let mut losses = Losses::new(vec![stats.clone()], Some(profile.clone())).unwrap();
        write(1251, 20, 700, 8, 9000);
        assert_eq!((losses.unmarked().unwrap(), losses.overwritten(0)), (725, Some(1251)));
        assert_eq!((losses.unmarked().unwrap(), losses.overwritten(0)), (0, Some(0)));
    }
}
