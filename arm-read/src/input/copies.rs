//! Drops a log that another holds whole, such as one that is just being packed or copied.

use std::io::{self, BufRead, BufReader};

use anyhow::Context;
use rustc_hash::FxHashMap;

use super::discover::{FoundLog, Stored, StoredFile};
use super::text::Packing;

/// A log is compared with at most this many that begin alike and then differ.
const RIVALS: usize = 8;

/// Gives the logs that are left, in their order.
pub(super) fn drop_copies(logs: Vec<FoundLog>) -> anyhow::Result<Vec<FoundLog>> {
    let mut is_kept = vec![true; logs.len()];
    let mut alike = FxHashMap::<_, Vec<(usize, &StoredFile)>>::default();
    'logs: for (index, log) in logs.iter().enumerate() {
        let (Some(fingerprint), Stored::File(file)) = (log.head.fingerprint, &log.stored) else {
            continue;
        };
        let rivals = alike.entry(fingerprint).or_default();
        for rival in rivals.iter_mut().take(RIVALS) {
            match compare(rival.1, file).with_context(|| log.name.clone())? {
                Relation::FirstHoldsSecond => is_kept[index] = false,
                Relation::SecondHoldsFirst => {
                    is_kept[std::mem::replace(rival, (index, file)).0] = false;
                }
                Relation::Different => continue,
            }
            continue 'logs;
        }
        rivals.push((index, file));
    }
    Ok(logs.into_iter().zip(is_kept).filter_map(|(log, is_kept)| is_kept.then_some(log)).collect())
}

enum Relation {
    FirstHoldsSecond,
    SecondHoldsFirst,
    Different,
}

fn compare(first: &StoredFile, second: &StoredFile) -> io::Result<Relation> {
    let open = |file: &StoredFile| file.text().map(|text| BufReader::with_capacity(64 << 10, text));
    let (mut first_text, mut second_text) = (open(first)?, open(second)?);
    loop {
        let (a, b) = (first_text.fill_buf()?, second_text.fill_buf()?);
        let length = a.len().min(b.len());
        match (a.is_empty(), b.is_empty()) {
            // Of two equal ones, a plain one cannot be damaged. Of two plain ones, the first by
            // name is the one that `copytruncate` is about to empty.
            (true, true) if first.packing == Packing::Plain && second.packing != Packing::Plain => {
                return Ok(Relation::FirstHoldsSecond);
            }
            (true, _) => return Ok(Relation::SecondHoldsFirst),
            (_, true) => return Ok(Relation::FirstHoldsSecond),
            _ if a[..length] != b[..length] => return Ok(Relation::Different),
            _ => {}
        }
        first_text.consume(length);
        second_text.consume(length);
    }
}
