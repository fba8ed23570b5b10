//! The control file, through which `arm-report set` reaches the processes that write a log.
//!
//! Each line is a change: from when and until when it holds, in Unix nanoseconds, and its flags.
//!
//! ```text
//! 1798195111000000000 - --slow 5ms
//! 1798195140000000000 1798195150000000000 --full --file-names 1 --where user=ann
//! ```
//!
//! An idle writer does not see a change until it wakes. So the preload finds the file's name for
//! the requests that wake it, and the writer drops the name unless it is wanted.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::attrs::is_plain_key;
use crate::thin::Thresholds;

/// The name of a folder's control file. That of a log has a dot and the log's name before it.
pub const SUFFIX: &str = ".arm-set";

/// A log's extended attribute of this prefix and a control file's name is a copy of that file, for
/// processes that have changed their root folder.
pub const COPY_PREFIX: &str = "user";

/// The most that a control file holds. Every write to the log repeats the changes in force.
pub const FILE_BYTES: usize = 2048;

/// The key on a `process` line for each change in force. Its value is the change's line.
pub const SET_KEY: &[u8] = b"set";

/// The parts of the name of a log's control file. With an empty `log`, it is the folder's.
pub fn file_name(log: &[u8]) -> [&[u8]; 3] {
    [if log.is_empty() { b"" } else { b"." }, log, SUFFIX.as_bytes()]
}

/// Whether `path` is named as a control file is.
pub fn is_control_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") && name.ends_with(SUFFIX.as_bytes())
}

/// Where the names of files are logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileNames {
    /// `0`.
    Nowhere,
    /// `slow`: thinning leaves the label `file` out of its totals, whoever has set it.
    OnKeptTrees,
    /// `1`.
    Everywhere,
}

impl FromStr for FileNames {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "0" | "no" | "off" | "false" => Ok(Self::Nowhere),
            "slow" => Ok(Self::OnKeptTrees),
            "1" | "yes" | "on" | "true" => Ok(Self::Everywhere),
            _ => Err("expected 0, 1 or slow"),
        }
    }
}

/// Which trees are written whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Every one.
    All,
    /// The slow and the failed. The rest become totals.
    Slow(Thresholds),
    /// None, and there are no totals either: a pause.
    Nothing,
}

/// `KEY=VALUE`: the transactions with that label, and those below them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Selector {
    pub key: String,
    pub value: String,
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_label = |(key, value): &(&str, &str)| {
            !key.is_empty() && is_plain_key(key.as_bytes()) && !value.is_empty()
        };
        let label = text.split_once('=').filter(is_label);
        let (key, value) = label.ok_or("expected a label and its exact value, such as user=ann")?;
        Ok(Self { key: key.into(), value: value.into() })
    }
}

/// What one `arm-report set` asked for. What it leaves open stays as it was.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Change {
    pub from_unix_ns: u64,
    pub until_unix_ns: Option<u64>,
    pub keep: Option<Keep>,
    pub file_names: Option<FileNames>,
    pub only: Option<Selector>,
}

impl Change {
    /// Whether it is in force then.
    pub fn holds_at(&self, unix_ns: u64) -> bool {
        self.from_unix_ns <= unix_ns && self.until_unix_ns.is_none_or(|until| unix_ns < until)
    }

    /// As on the command line.
    pub fn flags(&self) -> String {
        let keep = self.keep.as_ref().map(|keep| match keep {
            Keep::All => "--full".into(),
            Keep::Slow(thresholds) => format!("--slow {thresholds}"),
            Keep::Nothing => "--pause".into(),
        });
        let names = self.file_names.map(|names| match names {
            FileNames::Nowhere => "--file-names 0".into(),
            FileNames::OnKeptTrees => "--file-names slow".into(),
            FileNames::Everywhere => "--file-names 1".into(),
        });
        let only = self.only.as_ref().map(|only| format!("--where {}={}", only.key, only.value));
        Vec::from_iter([keep, names, only].into_iter().flatten()).join(" ")
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.until_unix_ns {
            Some(until) => write!(f, "{} {until} {}", self.from_unix_ns, self.flags()),
            None => write!(f, "{} - {}", self.from_unix_ns, self.flags()),
        }
    }
}

impl FromStr for Change {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        if line.contains(char::is_control) {
            return Err("a value holds a control character");
        }
        let time = |text: &str| {
            let ns = text.parse::<i64>().ok().and_then(|ns| ns.try_into().ok());
            ns.ok_or("a time is out of range, or no number")
        };
        // A label's value may hold anything, so it comes last.
        let (line, only) =
            line.split_once(" --where ").map_or((line, None), |it| (it.0, Some(it.1)));
        let mut parts = line.split(" --");
        let times = parts.next().and_then(|times| times.split_once(' '));
        let (from, until) = times.ok_or("a line does not begin with two times")?;
        let mut change = Self {
            from_unix_ns: time(from)?,
            until_unix_ns: (until != "-").then(|| time(until)).transpose()?,
            keep: None,
            file_names: None,
            only: only.map(str::parse).transpose()?,
        };
        for flag in parts {
            match flag.split_once(' ').unwrap_or((flag, "")) {
                ("full", "") => change.keep = Some(Keep::All),
                ("pause", "") => change.keep = Some(Keep::Nothing),
                ("slow", list) => {
                    change.keep = Some(Keep::Slow(list.parse().map_err(|_| "a threshold is bad")?));
                }
                ("file-names", names) => change.file_names = Some(names.parse()?),
                _ => return Err("a flag is unknown"),
            }
        }
        let is_empty = change.keep.is_none() && change.file_names.is_none();
        if is_empty { Err("a line changes nothing") } else { Ok(change) }
    }
}

/// The changes in a control file, or why none of it counts.
pub fn parse(file: &[u8]) -> Result<Vec<Change>, &'static str> {
    if file.len() > FILE_BYTES {
        return Err("it is too long");
    }
    let text = str::from_utf8(file).ok().and_then(|text| text.strip_suffix('\n'));
    text.ok_or("it is not whole lines of text")?.split('\n').map(str::parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_reads_back_as_it_was_written() {
        for line in ["1 - --slow a b=5ms,*=never", "1 2 --pause --file-names 0 --where a=b --full"]
        {
            assert_eq!(line.parse::<Change>().unwrap().to_string(), line);
        }
    }

    #[test]
    fn one_bad_line_spoils_the_file() {
        for bad in ["1 - --full", "1 -\n", "1 - --slow 5\n", "1 - --full --where pid=7\n", "\n"] {
            assert!(parse(format!("1 - --pause\n{bad}").as_bytes()).is_err(), "{bad}");
        }
    }
}
