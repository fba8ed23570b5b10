//! The name by which a transaction is another's parent.

use std::fmt;
use std::str::FromStr;

/// Names a transaction, also after its stop and in other processes. To send one, turn it into text
/// and parse that. The child of a transaction that was not recorded is a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    run: u64,
    number: u64,
}

/// What a [`Link`] is made of. Internal: as a trait, it is out of reach unless it is imported.
#[doc(hidden)]
pub trait LinkParts: Copy {
    /// Names no transaction, so its children are roots.
    const NONE: Self;

    fn new(run: u64, number: u64) -> Self;
    fn run(self) -> u64;
    fn number(self) -> u64;
}

impl LinkParts for Link {
    const NONE: Self = Self { run: 0, number: 0 };

    #[inline]
    fn new(run: u64, number: u64) -> Self {
        Self { run, number }
    }

    #[inline]
    fn run(self) -> u64 {
        self.run
    }

    #[inline]
    fn number(self) -> u64 {
        self.number
    }
}

/// `RUN:NUMBER`, as in the log.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}:{}", self.run, self.number)
    }
}

impl FromStr for Link {
    type Err = ParseLinkError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (run, number) = text.split_once(':').filter(|(run, _)| run.len() == 16)?;
            Some(Self::new(u64::from_str_radix(run, 16).ok()?, number.parse().ok()?))
        };
        parse().ok_or(ParseLinkError(()))
    }
}

/// The text was not that of a [`Link`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseLinkError(());

impl fmt::Display for ParseLinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected 16 hex digits, a colon and a number")
    }
}

impl std::error::Error for ParseLinkError {}
