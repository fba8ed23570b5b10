//! Which folder a row belongs in.

use std::fmt::Write;
use std::path::PathBuf;

use arm_read::catalog::{Catalog, HostId};
use arm_read::stream::Item;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

const DAY_SECONDS: i64 = 24 * 60 * 60;

/// Hive's name for a null.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// Leaves room for a digest within a file name's 255 bytes. Linux's 64 bytes fit, all escaped.
const HOST_BYTES: usize = 200;

/// One day of one host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Partition {
    /// Of the start, counted from 1970 in UTC.
    day: i64,
    host: HostId,
}

impl Partition {
    pub(super) fn of(item: &Item<'_>) -> Self {
        let day = item.start_unix_ns.div_euclid(DAY_SECONDS * 1_000_000_000);
        Self { day, host: item.origin.host }
    }

    /// `day=2026-12-25/host=fs1`
    pub(super) fn folder(self, catalog: &Catalog) -> anyhow::Result<PathBuf> {
        let day = Timestamp::from_second(self.day * DAY_SECONDS)?.strftime("%Y-%m-%d");
        Ok(format!("day={day}/host={}", escape(catalog.host(self.host))).into())
    }
}

/// Letters outside ASCII stay as they are, since Spark would decode their escapes as Latin-1.
fn escape(host: &str) -> String {
    if host.is_empty() {
        return NO_VALUE.into();
    }
    let reads_as_null = host.eq_ignore_ascii_case("null") || host == NO_VALUE;
    let mut escaped = String::new();
    for letter in host.chars() {
        let is_plain = !letter.is_ascii() || letter.is_alphanumeric() || "-._".contains(letter);
        match is_plain && !reads_as_null {
            true => escaped.push(letter),
            false => _ = write!(escaped, "%{:02X}", letter as u8),
        }
        if escaped.len() > HOST_BYTES {
            escaped.push('-');
            Sha256::digest(host)[..8].iter().for_each(|byte| _ = write!(escaped, "{byte:02x}"));
            break;
        }
    }
    escaped
}
