//! One table, as aligned text, CSV or JSON.

use std::io::{self, Write};
use std::iter::repeat_n;

use anstyle::{AnsiColor, Style};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use unicode_width::UnicodeWidthStr;

use super::text::{printable, spreadsheet_safe};
use super::units;

/// Longer text pushes its own row to the right, and leaves the others alone.
const ALIGNED_WIDTH: usize = 80;

/// A value, with what it measures. Programs get it exact, people get it rounded.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Not measured: `-`, an empty field or `null`.
    Missing,
    /// Users' text, or ours.
    Text(String),
    /// A number that names something, so it gets no separators.
    Id(u64),
    /// Yes or no.
    Flag(bool),
    /// A plain number.
    Count(i128),
    /// A count of things that went wrong.
    Trouble(u64),
    /// Nanoseconds.
    Duration(i128),
    /// A size.
    Bytes(i128),
    /// Events in a second.
    Rate(f64),
    /// Bytes in a second.
    ByteRate(f64),
    /// A fraction of 1.
    Share(f64),
    /// Nanoseconds since 1970.
    WallTime(i64),
}

impl Cell {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// Text, unless it is empty.
    pub fn text_if_any(text: &str) -> Self {
        if text.is_empty() { Self::Missing } else { Self::text(text) }
    }

    /// A duration, where it was measured.
    pub fn duration(ns: Option<impl Into<i128>>) -> Self {
        ns.map_or(Self::Missing, |ns| Self::Duration(ns.into()))
    }

    /// The sum of the quantity `key`, in the unit that the key suggests.
    pub fn quantity(key: &str, sum: Option<i128>) -> Self {
        match sum {
            None => Self::Missing,
            Some(ns) if key.ends_with("_ns") => Self::Duration(ns),
            Some(bytes) if key.starts_with("bytes") || key.ends_with("_bytes") => {
                Self::Bytes(bytes)
            }
            Some(sum) => Self::Count(sum),
        }
    }

    /// As a person reads it.
    pub fn for_people(&self) -> String {
        match *self {
            Self::Missing => "-".to_owned(),
            Self::Text(ref text) => printable(text).into_owned(),
            Self::Id(id) => id.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Count(count) => units::count(count),
            Self::Trouble(count) => units::count(count),
            Self::Duration(ns) => units::duration(ns as f64),
            Self::Bytes(bytes) => units::bytes(bytes as f64),
            Self::Rate(rate) => units::rate(rate),
            Self::ByteRate(rate) => units::bytes(rate) + "/s",
            Self::Share(fraction) => units::share(fraction),
            Self::WallTime(unix_ns) => units::wall_time(unix_ns),
        }
    }

    /// As a program reads it.
    pub fn for_json(&self) -> Value {
        match *self {
            Self::Missing => Value::Null,
            Self::Text(ref text) => text.as_str().into(),
            Self::Flag(flag) => flag.into(),
            Self::Id(number) | Self::Trouble(number) => number.into(),
            Self::Count(number) | Self::Duration(number) | Self::Bytes(number) => {
                serde_json::Number::from_i128(number).map_or(Value::Null, Value::Number)
            }
            Self::Rate(number) | Self::ByteRate(number) | Self::Share(number) => number.into(),
            Self::WallTime(unix_ns) => unix_ns.into(),
        }
    }

    fn for_csv(&self) -> String {
        match self {
            Self::Missing => String::new(),
            Self::Text(text) => spreadsheet_safe(text).into_owned(),
            number => number.for_json().to_string(),
        }
    }

    fn style(&self) -> Style {
        match self {
            Self::Trouble(1..) => AnsiColor::Red.on_default(),
            _ if self.says_nothing() => Style::new().dimmed(),
            _ => Style::new(),
        }
    }

    fn says_nothing(&self) -> bool {
        matches!(self, Self::Missing | Self::Trouble(0))
    }
}

/// What a column is called, and who sees it.
#[derive(Clone, Debug)]
pub struct Column {
    name: Option<String>,
    heading: Option<String>,
    always: bool,
    is_label: bool,
}

impl Column {
    /// Called `name` in CSV and JSON, and `heading` for people.
    pub fn new(name: &str, heading: &str) -> Self {
        let (name, heading) = (Some(name.to_owned()), Some(heading.to_owned()));
        Self { name, heading, always: true, is_label: false }
    }

    /// Called by a key that the user chose, and so may clash with one of ours.
    pub fn of_label(key: &str) -> Self {
        Self { is_label: true, ..Self::new(key, key) }
    }

    /// Only for people.
    pub fn for_people(heading: &str) -> Self {
        Self { name: None, ..Self::new("", heading) }
    }

    /// Only in CSV and JSON.
    pub fn for_programs(name: &str) -> Self {
        Self::new(name, "").shown_if(false)
    }

    /// People see it only if `wanted`.
    pub fn shown_if(self, wanted: bool) -> Self {
        Self { heading: self.heading.filter(|_| wanted), ..self }
    }

    /// People see it only where some row has something to say in it.
    pub fn where_used(self) -> Self {
        Self { always: false, ..self }
    }

    fn give_way(&mut self) {
        self.name = self.name.take().map(|name| format!("attr.{name}"));
    }
}

/// Columns, and rows with a cell for each.
#[derive(Clone, Debug, Default)]
pub struct Table {
    columns: Vec<Column>,
    /// Each column's cells.
    cells: Vec<Vec<Cell>>,
}

impl Table {
    /// Adds a column, with a cell for each of `rows`.
    ///
    /// No name comes twice. A label that clashes with a column of ours gains the prefix `attr.`, as
    /// in the log, and any other repeat holds the same values and is left out.
    pub fn column<'a, R>(
        &mut self,
        mut column: Column,
        rows: &'a [R],
        cell: impl Fn(&'a R) -> Cell,
    ) {
        match self.columns.iter_mut().find(|it| it.name.is_some() && it.name == column.name) {
            None => {}
            Some(earlier) if earlier.is_label == column.is_label => {
                earlier.heading = earlier.heading.take().or(column.heading);
                return;
            }
            Some(earlier) if earlier.is_label => earlier.give_way(),
            Some(_) => column.give_way(),
        }
        self.columns.push(column);
        self.cells.push(rows.iter().map(cell).collect());
    }

    /// Whether programs already get a column called `name`.
    pub fn has_column(&self, name: &str) -> bool {
        self.named().any(|column| column.0 == name)
    }

    /// The cells of the column that has `wanted` as its name or heading. People see it from now on.
    pub fn reveal(&mut self, wanted: &str) -> anyhow::Result<&[Cell]> {
        let short = |name: &str| name.strip_suffix("_ns").unwrap_or(name).to_owned();
        let find = |is_it: &dyn Fn(&Column) -> bool| self.columns.iter().position(is_it);
        let at = find(&|it| it.name.as_deref() == Some(wanted))
            .or_else(|| find(&|it| it.name.as_deref().is_some_and(|name| short(name) == wanted)))
            .or_else(|| find(&|it| it.heading.as_deref() == Some(wanted)));
        let Some(at) = at else {
            let names = Vec::from_iter(self.named().map(|column| column.0));
            anyhow::bail!("no column is called \"{wanted}\"; --sort takes {}", names.join(", "));
        };
        let is_shown = |it: (&str, &[Cell])| it.0 == short(wanted);
        if !self.shown().any(is_shown) {
            self.columns[at].heading.get_or_insert_with(|| short(wanted));
        }
        Ok(&self.cells[at])
    }

    /// Keeps the rows at these positions, in this order.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        for cells in &mut self.cells {
            *cells = rows.iter().map(|&row| cells[row].clone()).collect();
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.cells.first().map_or(0, Vec::len)
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn named(&self) -> impl Iterator<Item = (&str, &[Cell])> {
        let columns = self.columns.iter().zip(&self.cells);
        columns.filter_map(|(column, cells)| Some((column.name.as_deref()?, cells.as_slice())))
    }

    /// A header and a line for each row.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        let header = self.named().map(|column| spreadsheet_safe(column.0).into_owned()).collect();
        let row = |row: usize| self.named().map(|(_, cells)| cells[row].for_csv()).collect();
        for line in std::iter::once::<Vec<_>>(header).chain((0..self.len()).map(row)) {
            // The crate's own conversion would hide that a pipe was closed.
            csv.write_record(line).map_err(|error| match error.kind() {
                csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
                _ => error.into(),
            })?;
        }
        csv.flush()
    }

    /// The heading and the cells of each column that people see.
    fn shown(&self) -> impl Iterator<Item = (&str, &[Cell])> {
        self.columns.iter().zip(&self.cells).filter_map(|(column, cells)| {
            let used = column.always || !cells.iter().all(Cell::says_nothing);
            Some((column.heading.as_deref().filter(|_| used)?, cells.as_slice()))
        })
    }

    /// Aligned text, with styles for `out` to pass on or strip.
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let columns: Vec<_> = self.shown().map(|it| TextColumn::of(it.0, it.1)).collect();
        let mut line = String::new();
        (0..=self.len()).try_for_each(|row| {
            line.clear();
            columns.iter().for_each(|column| column.push_padded(row, &mut line));
            writeln!(out, "{}", line.trim_end())
        })
    }
}

/// An object for each row, made only as it is written.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.len()).map(|row| -> Map<_, _> {
            self.named().map(|(name, cells)| (name.to_owned(), cells[row].for_json())).collect()
        }))
    }
}

/// A column's heading and cells, padded to one width: text to the left, numbers to the right.
struct TextColumn {
    /// Each with its width.
    texts: Vec<(String, usize, Style)>,
    width: usize,
    is_text: bool,
}

impl TextColumn {
    fn of(heading: &str, cells: &[Cell]) -> Self {
        let heading = (printable(heading).into_owned(), Style::new().bold());
        let texts =
            [heading].into_iter().chain(cells.iter().map(|it| (it.for_people(), it.style())));
        let measured = |(text, style): (String, Style)| {
            let width = text.width();
            (text, width, style)
        };
        let texts: Vec<_> = texts.map(measured).collect();
        let width = texts.iter().map(|it| it.1).filter(|&width| width <= ALIGNED_WIDTH).max();
        let is_text = cells.iter().any(|cell| matches!(cell, Cell::Text(_) | Cell::WallTime(_)));
        Self { texts, width: width.unwrap_or(0), is_text }
    }

    /// Row 0 is the heading.
    fn push_padded(&self, row: usize, line: &mut String) {
        let (text, width, style) = &self.texts[row];
        let padding = self.width.saturating_sub(*width);
        let (before, after) = if self.is_text { (0, padding) } else { (padding, 0) };
        line.extend(repeat_n(' ', before));
        match style.is_plain() {
            true => line.push_str(text),
            false => line.push_str(&format!("{style}{text}{style:#}")),
        }
        line.extend(repeat_n(' ', after + 2));
    }
}
