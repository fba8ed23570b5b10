//! What a client asks: `type=all_detail,version=3`.

use std::fmt;
use std::time::Duration;

use super::Version;

const DETAILED: &str = "type=all_detail";

/// A request needs no line end, so only a silence shows that no `type` follows its `version`.
/// This one outlasts a delayed acknowledgement, behind which a second segment may be held.
const SHORT_SILENCE: Duration = Duration::from_millis(300);

/// For a request that lacks its `version`, or stops in the middle of its `type`.
const LONG_SILENCE: Duration = Duration::from_secs(3);

/// A request that can be answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Whose procedures are wanted.
    pub version: Version,
    /// Whether the waiting times are.
    pub is_detailed: bool,
}

impl Request {
    /// Unknown keys and values are ignored, and of the rest the last counts.
    pub fn parse(received: &[u8]) -> Result<Self, &'static str> {
        let line = String::from_utf8_lossy(first_line(received).unwrap_or(received));
        let (mut version, mut kind) = (None, "all");
        for (key, value) in line.split(',').filter_map(|field| field.split_once('=')) {
            match (key.trim(), value.trim()) {
                ("version", value) => version = parse_version(value).or(version),
                ("type", value @ ("all" | "all_detail" | "share" | "share_detail")) => kind = value,
                _ => {}
            }
        }
        if kind.starts_with("share") {
            return Err("figures for one share are not supported; ask for type=all or all_detail");
        }
        let version = version.ok_or("expected version=2, version=3 or version=4")?;
        Ok(Self { version, is_detailed: kind == "all_detail" })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The old server would not know a `type` that has the line end behind it.
        let kind = if self.is_detailed { DETAILED } else { "type=all" };
        write!(out, "{kind},version={}\r\n", self.version)
    }
}

/// Only the leading digits count, so `4.1` is 4.
fn parse_version(value: &str) -> Option<Version> {
    let number: u8 = value.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?;
    Version::ALL.into_iter().find(|&version| version as u8 == number)
}

/// The first line that is not empty, once it has ended. A C client may end it with a NUL.
fn first_line(received: &[u8]) -> Option<&[u8]> {
    let text = received.trim_ascii_start();
    memchr::memchr3(b'\n', b'\r', 0, text).map(|end| &text[..end])
}

/// How long a silence after `received` ends the request. `None` if nothing has come.
pub fn final_silence(received: &[u8]) -> Option<Duration> {
    if received.is_empty() {
        return None;
    }
    let last = received.rsplit(|&byte| byte == b',').next().unwrap_or_default().trim_ascii();
    let is_midway = DETAILED.as_bytes().starts_with(last) && last != b"type=all";
    Some(match Request::parse(received) {
        _ if first_line(received).is_some() => Duration::ZERO,
        Ok(request) if request.is_detailed => Duration::ZERO,
        Ok(_) if !is_midway => SHORT_SILENCE,
        _ => LONG_SILENCE,
    })
}
