//! For the commands that run another.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

/// The status with which a shell would report that end.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}

/// The watcher's `--slow`.
pub fn slow_ns(text: &str) -> Result<u64, &'static str> {
    let length_ns = arm_log::duration::parse_ns(text);
    let length_ns = length_ns.filter(|ns| (1_000_000..=3_600_000_000_000).contains(ns));
    length_ns.ok_or("expected a length of time from 1ms to 1h, such as 10ms")
}
