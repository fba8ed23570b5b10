//! `--sort` and `-n`: which rows of a table are shown, and in which order.

use std::cmp::Ordering;

use anyhow::Context;
use arm_read::size::BANDS;

use super::table::{Cell, Table};
use super::units::count;

/// The flags that order and cut a table.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Order {
    /// Sort the rows by this column, largest first, such as count, p99 or bytes
    #[arg(long, value_name = "COLUMN")]
    pub sort: Option<String>,
    /// Show only the first N rows
    #[arg(short = 'n', long = "count", value_name = "N", value_parser = rows)]
    pub limit: Option<usize>,
}

fn rows(text: &str) -> anyhow::Result<usize> {
    text.parse().ok().filter(|&rows| rows > 0).context("expected a number of rows above 0")
}

impl Order {
    /// The positions of all rows of `table`, in order. Equal rows stay as they were.
    pub fn sorted(&self, table: &mut Table) -> anyhow::Result<Vec<usize>> {
        let mut rows = Vec::from_iter(0..table.len());
        if let Some(column) = &self.sort {
            let cells = table.reveal(column)?;
            rows.sort_by(|&a, &b| compare(&cells[a], &cells[b]));
        }
        Ok(rows)
    }

    /// Cuts `rows` to the limit, and gives a note if any `things` are left out.
    pub fn cut<T>(&self, rows: &mut Vec<T>, things: &str) -> Option<String> {
        let (all, limit) = (rows.len(), self.limit.filter(|&limit| limit < rows.len())?);
        rows.truncate(limit);
        let [limit, all] = [limit, all].map(|number| count(number as u64));
        Some(format!("Showing {limit} of {all} {things}; -n gives more."))
    }

    /// Sorts and cuts `table`, and gives a note if rows are left out.
    pub fn apply(&self, table: &mut Table) -> anyhow::Result<Option<String>> {
        if self.sort.is_none() && self.limit.is_none() {
            return Ok(None);
        }
        let mut rows = self.sorted(table)?;
        let note = self.cut(&mut rows, "rows");
        table.keep_rows(&rows);
        Ok(note)
    }
}

/// Numbers from the largest, then text by the alphabet, then what is missing.
fn compare(a: &Cell, b: &Cell) -> Ordering {
    fn key(cell: &Cell) -> (u8, f64, i128, &str) {
        let whole = |number: i128| (0, number as f64, number, "");
        match *cell {
            Cell::Count(number) | Cell::Duration(number) | Cell::Bytes(number) => whole(number),
            Cell::Id(number) | Cell::Trouble(number) => whole(number.into()),
            Cell::WallTime(unix_ns) => whole(unix_ns.into()),
            Cell::Flag(flag) => whole(flag.into()),
            Cell::Rate(number) | Cell::ByteRate(number) | Cell::Share(number) => (0, number, 0, ""),
            Cell::Text(ref text) => match BANDS.iter().find(|band| band.1 == text) {
                Some(band) => whole(band.0.into()),
                None => (1, 0.0, 0, text),
            },
            Cell::Missing => (2, 0.0, 0, ""),
        }
    }
    let (a, b) = (key(a), key(b));
    a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(b.2.cmp(&a.2)).then(a.3.cmp(b.3))
}
