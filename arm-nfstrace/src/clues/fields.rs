//! The fields of a tap's event.

use super::taps::MOST_NAMES;
use crate::pages::{Field, Format};
use crate::pairing::Text;

/// The most numbers that a tap has.
pub(super) const MOST_NUMBERS: usize = 6;

/// Stands for the folders above those that are known.
const UNKNOWN_FOLDERS: &[u8] = b"...";

pub(super) struct Fields {
    numbers: Vec<Field>,
    bytes: Option<Field>,
    entries: Vec<Field>,
    names: Vec<Field>,
}

impl Fields {
    pub(super) fn find(format: Format<'_>) -> Self {
        let series = |stem: &str, most: usize| -> Vec<_> {
            (0..most).map_while(|index| format.field(&format!("{stem}{index}")).ok()).collect()
        };
        let mut numbers = series("n", MOST_NUMBERS);
        // The one tap that is a tracepoint has its own name for its number.
        numbers.extend(format.field("client_id").ok());
        Self {
            numbers,
            bytes: format.field("bytes").ok(),
            entries: series("entry", MOST_NAMES + 1),
            names: series("name", MOST_NAMES),
        }
    }

    /// They are in the order of the tap's paths, and zeros follow.
    pub(super) fn numbers(&self, record: &[u8]) -> Option<[u64; MOST_NUMBERS]> {
        let mut numbers = [0; MOST_NUMBERS];
        for (number, field) in numbers.iter_mut().zip(&self.numbers) {
            *number = field.integer(record)?.cast_unsigned();
        }
        Some(numbers)
    }

    pub(super) fn bytes<'a>(&self, record: &'a [u8]) -> Option<&'a [u8]> {
        self.bytes?.bytes(record)
    }

    pub(super) fn string<'a>(&self, record: &'a [u8]) -> Option<&'a [u8]> {
        self.bytes?.c_string(record)
    }

    /// The entry's path below the outermost folder for which `is_top` holds.
    pub(super) fn path(&self, record: &[u8], is_top: impl Fn(u64) -> bool) -> Option<Text> {
        let is_top = |entry: &Field| entry.integer(record).is_some_and(|it| is_top(it as u64));
        // The top of a file system is its own parent, and has no name. So has a file that the
        // server knows only by its handle.
        let is_name = |name: &&[u8]| !matches!(*name, b"" | b"/");
        let names = self.names.iter().map_while(|name| name.c_string(record).filter(is_name));
        let mut names: Vec<_> = names.collect();
        match self.entries.iter().take(names.len() + 1).rposition(is_top) {
            Some(0) => return Some(b"."[..].into()),
            Some(depth) => names.truncate(depth),
            None if names.is_empty() => return None,
            None => names.push(UNKNOWN_FOLDERS),
        }
        names.reverse();
        Some(names.join(&b'/').into())
    }
}
