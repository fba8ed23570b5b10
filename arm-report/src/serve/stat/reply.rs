//! What a server answers: `_null_ 0 0.00 0.00 _getattr_ 98618 9.12 1130.40 …`, in milliseconds.

use anyhow::{Context, bail, ensure};
use arm_log::parse::Excerpt;

use super::request::Request;
use super::{Requests, Version};

const ERROR: &str = "error: ";

/// Which time comes first in a detailed reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// As the protocol is described, and as its client reads it.
    WaitFirst,
    /// As Ganesha 1.x wrote it.
    ProcessFirst,
}

/// The line that answers `request`.
pub fn write(request: Request, requests: &Requests, order: Order) -> String {
    let entries = requests.of(request.version).map(|(name, count)| {
        let (wait, process) = (milliseconds(count.wait_ns), milliseconds(count.process_ns));
        let times = match order {
            _ if !request.is_detailed => process,
            Order::WaitFirst => format!("{wait} {process}"),
            Order::ProcessFirst => format!("{process} {wait}"),
        };
        format!("_{name}_ {} {times}", count.requests)
    });
    Vec::from_iter(entries).join(" ") + "\n"
}

/// The line that says why there are no figures.
pub(super) fn error(cause: &str) -> String {
    format!("{ERROR}{cause}\n")
}

fn milliseconds(ns: u128) -> String {
    let hundredths = (ns + 5_000) / 10_000;
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

/// One procedure in a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Without its underscores.
    pub name: String,
    /// Its requests.
    pub count: u64,
    /// Their time in a queue, if the reply has it.
    pub wait_ns: Option<i128>,
    /// Their time from start to stop.
    pub process_ns: i128,
}

/// A reply as a client reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// There are none if an old server does not know the version.
    pub entries: Vec<Entry>,
    /// Whether it had NUL bytes, as only those of Ganesha 1.x do.
    pub is_old: bool,
}

impl Reply {
    /// Reads a reply about `version`. An old one is [`Order::ProcessFirst`], whatever `order` says.
    pub fn parse(received: &[u8], version: Version, order: Order) -> anyhow::Result<Self> {
        let is_old = received.contains(&0);
        let order = if is_old { Order::ProcessFirst } else { order };
        let text = String::from_utf8_lossy(received).replace('\0', "");
        if let Some(cause) = text.strip_prefix(ERROR) {
            bail!("the server says: {}", cause.lines().next().unwrap_or_default());
        }
        let words = Vec::from_iter(text.split_ascii_whitespace());
        let mut entries = Vec::<Entry>::new();
        for words in words.chunk_by(|_, next| !next.starts_with('_')) {
            let has_wait = |it: &Entry| it.wait_ns.is_some();
            let is_like_first =
                |it: &Entry| entries.first().is_none_or(|first| has_wait(first) == has_wait(it));
            let entry = parse_entry(words, order).filter(is_like_first).with_context(|| {
                let words = words.join(" ");
                let found = Excerpt::new(words.as_bytes());
                format!("expected `_name_ count milliseconds…` in the reply, found {found}")
            })?;
            entries.push(entry);
        }
        // With no end mark, only the last procedure and its two decimals show that all has come.
        let is_whole = received.ends_with(b"\n")
            || received.ends_with(b"\0")
            || entries.len() >= version.procedures().count()
                && matches!(received, [.., b'.', _, _]);
        ensure!(is_whole, "the reply is cut short");
        Ok(Self { entries, is_old })
    }
}

fn parse_entry(words: &[&str], order: Order) -> Option<Entry> {
    let [name, count, times @ ..] = words else { return None };
    let (wait_ns, process) = match (times, order) {
        ([process], _) => (None, process),
        ([wait, process], Order::WaitFirst) | ([process, wait], Order::ProcessFirst) => {
            (Some(parse_milliseconds(wait)?), process)
        }
        _ => return None,
    };
    let name = name.strip_prefix('_')?.strip_suffix('_')?.to_owned();
    Some(Entry {
        name,
        count: count.parse().ok()?,
        wait_ns,
        process_ns: parse_milliseconds(process)?,
    })
}

/// In nanoseconds, with no rounding by a float.
fn parse_milliseconds(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_number = fraction.bytes().all(|byte| byte.is_ascii_digit());
    let fraction: i128 = format!("{fraction:0<6.6}").parse().ok().filter(|_| is_number)?;
    Some(i128::from(whole.parse::<u64>().ok()?) * 1_000_000 + fraction)
}
