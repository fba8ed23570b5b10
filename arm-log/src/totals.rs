//! The `totals` record: what thinning left out, for one interval, path and set of labels.
//!
//! ```text
//! totals PID THREAD TIME first_start last_stop 1;2 count failed aborted total self min max 700:3,2:1 [place] [key=value…]
//! ```

use std::io::Write;

use crate::histogram::{BUCKETS, Histogram};
use crate::parse::{Cursor, Fault, ParseError, decimal};
use crate::write::{Spell, push_number};
use crate::{Attrs, Tally};

/// Where a totals record's path hangs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// The path begins at a root.
    Root,
    /// `parent=17`: under that transaction.
    Parent(u64),
    /// `within=17`: directly inside that open transaction, to be adopted by inference.
    Within(u64),
    /// `parent=unknown`: the parent was in another process, or was no longer remembered.
    Orphan,
}

/// A decoded totals record.
pub type Totals<'a> = TotalsFields<Attrs<'a>>;

/// A totals record's fields, with either form of attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TotalsFields<A> {
    /// The earliest start, on the log's clock.
    pub first_start_ns: u64,
    /// The latest stop.
    pub last_stop_ns: u64,
    /// Class ids from the outermost to the class that is counted. Never empty.
    pub path: Vec<u32>,
    /// The figures.
    pub tally: Tally,
    /// Where the path hangs.
    pub place: Place,
    /// The labels that all of them had, and the sums of their quantities.
    pub attrs: A,
}

/// A totals record's fields as they stand in the log, each with its leading space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TotalsText<'a>(&'a [u8]);

impl<'a> TotalsText<'a> {
    /// Wraps all that follows a totals line's `TIME`. [`Self::decode`] checks it.
    pub const fn from_text(text: &'a [u8]) -> Self {
        Self(text)
    }

    /// The bytes as they stand in the log.
    pub fn text(self) -> &'a [u8] {
        self.0
    }

    /// The fields, or `None` where they are malformed or contradict each other.
    pub fn decode(self) -> Option<Totals<'a>> {
        let (mut path, mut histogram) = (Vec::new(), Histogram::default());
        let on_bucket = |bucket, count| histogram.add(bucket, count);
        let totals = self.scan(|class| path.push(class), on_bucket).ok()?;
        Some(Totals { path, tally: Tally { histogram, ..totals.tally }, ..totals })
    }

    /// Says why [`Self::decode`] would fail, without allocating.
    pub(crate) fn check(self) -> Result<(), ParseError> {
        self.scan(|_| {}, |_, _| {}).map(drop)
    }

    /// The fields but for the path and the histogram, whose entries go to the callbacks.
    fn scan(
        self,
        mut on_class: impl FnMut(u32),
        on_bucket: impl FnMut(u16, u64),
    ) -> Result<Totals<'a>, ParseError> {
        let mut cursor = Cursor::new(self.0);
        let first_start_ns = cursor.number("first start")?;
        let last_stop_ns = cursor.number("last stop")?;
        cursor.field("path", "class ids joined by `;`", |word| {
            let mut ids = word.split(|&byte| byte == b';');
            ids.try_for_each(|id| decimal(id)?.try_into().ok().map(&mut on_class))
        })?;
        let tally = Tally {
            count: cursor.number("count")?,
            failed: cursor.number("failed count")?,
            aborted: cursor.number("aborted count")?,
            total_ns: cursor.number("total time")?,
            self_ns: cursor.number("self time")?,
            min_ns: cursor.number("minimum")?,
            max_ns: cursor.number("maximum")?,
            histogram: Histogram::default(),
        };
        let counted =
            cursor.field("histogram", "STEP:COUNT,…", |word| scan_histogram(word, on_bucket))?;
        let mut place = Place::Root;
        let attrs = cursor.attributes(|key, value| {
            let named = match (key, value) {
                (b"parent", b"unknown") => Some(Place::Orphan),
                (b"parent", _) => decimal(value).map(Place::Parent),
                (b"within", _) => decimal(value).map(Place::Within),
                _ => return Ok(false),
            };
            let fault = Fault::Bad { field: "place", wanted: "a transaction number" };
            place = named.ok_or_else(|| ParseError::new(fault, value))?;
            Ok(true)
        })?;
        match contradiction(&tally, counted) {
            Some(how) => Err(ParseError::new(Fault::Contradiction(how), b"")),
            None => Ok(Totals { first_start_ns, last_stop_ns, path: vec![], tally, place, attrs }),
        }
    }
}

impl Totals<'_> {
    /// Writes the fields into `buffer`, in place of what it held.
    pub fn encode<'b>(&self, buffer: &'b mut Vec<u8>) -> TotalsText<'b> {
        buffer.clear();
        self.spell(buffer);
        TotalsText(buffer)
    }
}

impl<A: Spell> Spell for &TotalsFields<A> {
    fn most_bytes(self) -> usize {
        let numbers = 10 + self.path.len() + 2 * self.tally.histogram.buckets().count();
        numbers * " 18446744073709551615".len() + self.attrs.most_bytes()
    }

    fn spell(self, buffer: &mut Vec<u8>) {
        push_number(self.first_start_ns, buffer);
        push_number(self.last_stop_ns, buffer);
        // Writing to a `Vec` cannot fail.
        for (at, class) in self.path.iter().enumerate() {
            let _ = write!(buffer, "{}{class}", if at == 0 { ' ' } else { ';' });
        }
        let Tally { count, failed, aborted, total_ns, self_ns, min_ns, max_ns, .. } = self.tally;
        for figure in [count, failed, aborted, total_ns, self_ns, min_ns, max_ns] {
            push_number(figure, buffer);
        }
        let (mut separator, mut previous) = (' ', 0);
        for (bucket, count) in self.tally.histogram.buckets() {
            let _ = write!(buffer, "{separator}{}:{count}", bucket - previous);
            (separator, previous) = (',', bucket);
        }
        let _ = match self.place {
            Place::Root => Ok(()),
            Place::Parent(number) => write!(buffer, " parent={number}"),
            Place::Within(number) => write!(buffer, " within={number}"),
            Place::Orphan => write!(buffer, " parent=unknown"),
        };
        self.attrs.spell(buffer);
    }
}

/// Reads `STEP:COUNT,…`, where each step is the distance from the previous bucket, or from 0.
/// Gives the sum of the counts.
fn scan_histogram(word: &[u8], mut on_bucket: impl FnMut(u16, u64)) -> Option<u64> {
    let (mut bucket, mut sum) = (0u16, 0u64);
    for entry in word.split(|&byte| byte == b',') {
        let colon = entry.iter().position(|&byte| byte == b':')?;
        let (step, count) = (decimal(&entry[..colon])?, decimal(&entry[colon + 1..])?);
        bucket = bucket.checked_add(step.try_into().ok()?).filter(|&next| next < BUCKETS)?;
        sum = sum.checked_add(count)?;
        on_bucket(bucket, count);
    }
    Some(sum)
}

/// Why no transactions can have these figures, where their histogram counts `in_histogram`.
pub fn contradiction(tally: &Tally, in_histogram: u64) -> Option<&'static str> {
    let not_good = u128::from(tally.failed) + u128::from(tally.aborted);
    let checks = [
        (tally.count == 0, "the count is 0"),
        (in_histogram != tally.count, "the histogram does not add up to the count"),
        (not_good > u128::from(tally.count), "more failed or were aborted than were counted"),
        (tally.min_ns > tally.max_ns, "the minimum is above the maximum"),
        (tally.self_ns > tally.total_ns, "the self time is above the total"),
    ];
    checks.into_iter().find_map(|(broken, how)| broken.then_some(how))
}
