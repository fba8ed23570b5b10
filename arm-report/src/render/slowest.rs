//! The slowest trees, as waterfalls and as rows.

use arm_log::Status;
use arm_read::catalog::{Catalog, KeyId};

use super::columns::{group_columns, label_columns};
use super::states::describe;
use super::table::{Cell, Column, Table};
use super::text::printable;
use super::tree::branches;
use super::units::{count, counted, duration, wall_time};
use crate::analysis::capture::{Capture, Kind, SINGLE_SPANS, SPANS, Span};
use crate::analysis::groups::{GroupId, Groups};
use crate::analysis::states::{State, States};

const BAR_WIDTH: usize = 32;

/// A state gets a line from this fraction of its tree's time on.
const NOTABLE_STATE: f64 = 0.02;

/// One line of a waterfall.
#[derive(Clone, Debug)]
pub struct Line<'a> {
    /// What it shows.
    pub span: &'a Span,
    /// The position of that in its tree.
    at: usize,
    /// Set where it shows only this part of that span's time.
    pub state: Option<State>,
    /// The span above it in the tree.
    pub parent: Option<&'a Span>,
    /// For itself and each ancestor but the top, outermost first: whether a sibling follows.
    pub siblings_follow: Vec<bool>,
}

/// The spans of `capture`: each parent before its children, and those in order of their starts.
fn lines(capture: &Capture) -> Vec<Line<'_>> {
    let (spans, mut children) = (&capture.spans, capture.children());
    let (mut lines, mut pending) = (Vec::new(), vec![(0, Vec::new())]);
    while let Some((at, siblings_follow)) = pending.pop() {
        children[at].sort_by_key(|&child| spans[child].start_unix_ns);
        pending.extend(children[at].iter().rev().enumerate().map(|(from_end, &child)| {
            (child, [siblings_follow.as_slice(), &[from_end > 0]].concat())
        }));
        let parent = spans[at].parent.map(|parent| &spans[parent]);
        lines.push(Line { span: &spans[at], at, state: None, parent, siblings_follow });
    }
    lines
}

/// The same, with each span's states as its first children.
pub fn lines_with_states<'a>(capture: &'a Capture, states: &States) -> Vec<Line<'a>> {
    let (mut states, children) = (states.of_tree(capture), capture.children());
    let least_ns = (capture.spans[0].latency_ns() as f64 * NOTABLE_STATE) as u64;
    let mut all = Vec::new();
    for line in lines(capture) {
        let mut own: Vec<_> =
            std::mem::take(&mut states[line.at]).into_iter().flat_map(joined).collect();
        own.retain(|state| state.spent_ns >= least_ns);
        own.sort_by_key(|state| state.unix_ns);
        all.push(line.clone());
        let following = (0..own.len() + children[line.at].len()).rev();
        all.extend(own.into_iter().zip(following).map(|(state, following)| {
            let siblings_follow = [line.siblings_follow.as_slice(), &[following > 0]].concat();
            Line { state: Some(state), parent: Some(line.span), siblings_follow, ..line }
        }));
    }
    all
}

/// One for each kind, place and holder, with the line and the stack that had most of its time.
fn joined(mut states: Vec<State>) -> Vec<State> {
    states.sort_by_key(|state| std::cmp::Reverse(state.spent_ns));
    let mut joined: Vec<State> = Vec::new();
    for state in states {
        let new = &state.doing;
        let is_alike = |it: &&mut State| {
            (it.doing.kind, &it.doing.place, &it.doing.who) == (new.kind, &new.place, &new.who)
        };
        match joined.iter_mut().find(is_alike) {
            Some(State { unix_ns: [from, until], spent_ns, .. }) => {
                (*from, *until) = (state.unix_ns[0].min(*from), state.unix_ns[1].max(*until));
                *spent_ns = spent_ns.saturating_add(state.spent_ns);
            }
            None => joined.push(state),
        }
    }
    joined
}

impl Line<'_> {
    fn start_unix_ns(&self) -> i64 {
        self.state.as_ref().map_or(self.span.start_unix_ns, |state| state.unix_ns[0])
    }

    /// Of a line that is no state's.
    fn of_span(&self, ns: impl Fn(&Span) -> Option<u64>) -> Cell {
        Cell::duration(ns(self.span).filter(|_| self.state.is_none()))
    }
}

/// `52.1 ms at 2026-12-25 09:00:01.250 UTC, on fs1, pid 4711: client=10.0.0.7`
pub fn heading(capture: &Capture, catalog: &Catalog) -> String {
    let top = &capture.spans[0];
    let mut heading = format!(
        "{} at {}, on {}, pid {}",
        duration(top.latency_ns() as f64),
        wall_time(top.start_unix_ns),
        catalog.host(top.origin.host),
        top.origin.pid,
    );
    if catalog.path(top.path).parent.is_some() {
        heading += &format!(", as {}", catalog.path_text(top.path));
    }
    let labels = new_labels(top, None, catalog);
    if !labels.is_empty() {
        heading += &format!(": {}", labels.join(" "));
    }
    printable(&heading).into_owned()
}

fn new_labels(span: &Span, parent: Option<&Span>, catalog: &Catalog) -> Vec<String> {
    let labels = span.labels.as_slice().iter();
    let own =
        labels.filter(|it| parent.is_none_or(|parent| parent.labels.get(it.0) != Some(&it.1)));
    let mut own: Vec<_> = own.map(|it| format!("{}={}", catalog.key(it.0).name, it.1)).collect();
    own.sort();
    own
}

/// `backlog=1.20 ms`, `bytes=4.10 kB`, `entries=50,000`
fn quantities(span: &Span, catalog: &Catalog) -> Vec<String> {
    let shown = |&(key, value): &(KeyId, i64)| {
        let key = &catalog.key(key).name;
        let value = Cell::quantity(key, Some(value.into())).for_people();
        format!("{}={value}", key.strip_suffix("_ns").unwrap_or(key))
    };
    let mut all = Vec::from_iter(span.quantities.iter().map(shown));
    all.sort();
    all
}

/// What sets a line apart: its status, a process or labels that its parent does not have, and its
/// quantities.
pub fn remarks(line: &Line<'_>, catalog: &Catalog) -> String {
    let mut remarks = match line.span.kind {
        Kind::Stopped(Status::Good) => Vec::new(),
        _ => vec![status(line.span).to_owned()],
    };
    if let Some(parent) = line.parent {
        let origin = line.span.origin;
        if parent.id.run != line.span.id.run {
            remarks.push(format!("host={} pid={}", catalog.host(origin.host), origin.pid));
        }
        remarks.extend(new_labels(line.span, Some(parent), catalog));
    }
    remarks.extend(quantities(line.span, catalog));
    remarks.join(" ")
}

fn status(span: &Span) -> &'static str {
    match span.kind {
        Kind::Stopped(status) => status.name(),
        Kind::Unfinished => "unfinished",
        Kind::Folded(_) => "folded",
    }
}

/// The waterfall of one tree, for people.
pub fn waterfall(capture: &Capture, states: &States, catalog: &Catalog) -> Table {
    let (rows, top) = (&lines_with_states(capture, states), &capture.spans[0]);
    let mut table = Table::default();
    table.column(Column::for_people("transaction"), rows, |line| {
        if let Some(state) = &line.state {
            let branches = branches(&line.siblings_follow);
            return Cell::text(format!("{branches}[{}]", state.doing.kind.name()));
        }
        let name = &catalog.class(catalog.path(line.span.path).class).name;
        let times = line.span.is_fold().then(|| format!(" ×{}", count(line.span.count())));
        Cell::text(branches(&line.siblings_follow) + name + &times.unwrap_or_default())
    });
    table.column(Column::for_people("start"), rows, |line| offset(line, top));
    time_columns(&mut table, rows, |line| line);
    let stopped = capture.spans.iter().filter(|span| span.kind != Kind::Unfinished);
    let end = stopped.map(|span| span.end_unix_ns).max().unwrap_or(top.end_unix_ns);
    table.column(Column::for_people("timeline"), rows, |line| {
        let bar = bar(line, top.arrival_unix_ns(), end);
        let remarks =
            line.state.as_ref().map_or_else(|| remarks(line, catalog), |it| describe(&it.doing));
        Cell::text(format!("{bar:BAR_WIDTH$}  {remarks}").trim_end())
    });
    table
}

fn offset(line: &Line<'_>, top: &Span) -> Cell {
    Cell::Duration(i128::from(line.start_unix_ns()) - i128::from(top.start_unix_ns))
}

fn time_columns<'a, R>(table: &mut Table, rows: &'a [R], line: impl Fn(&'a R) -> &'a Line<'a>) {
    let measured = |span: &Span, ns| (span.kind != Kind::Unfinished).then_some(ns);
    table.column(Column::new("duration_ns", "duration"), rows, |row| match &line(row).state {
        Some(state) => Cell::duration(Some(state.spent_ns)),
        None => line(row).of_span(|span| measured(span, span.duration_ns)),
    });
    let column = Column::new("self_ns", "self");
    table.column(column, rows, |row| line(row).of_span(|span| measured(span, span.self_ns)));
    let column = Column::new("wait_ns", "queued").where_used();
    table.column(column, rows, |row| line(row).of_span(|span| span.wait_ns));
    let column = Column::new("blocked_ns", "blocked").where_used();
    table.column(column, rows, |row| line(row).of_span(|span| span.blocked_ns));
}

/// Dots while it is queued, then a block while it runs; shaded for a fold, an unfinished one or a
/// state.
fn bar(line: &Line<'_>, from: i64, until: i64) -> String {
    let Line { span, state, .. } = line;
    let cell = |ns: i64| {
        let fraction =
            ns.clamp(from, until).abs_diff(from) as f64 / until.abs_diff(from).max(1) as f64;
        (fraction * BAR_WIDTH as f64).round() as usize
    };
    let [arrival, end] =
        state.as_ref().map_or([span.arrival_unix_ns(), span.end_unix_ns], |state| state.unix_ns);
    let start = cell(line.start_unix_ns()).min(BAR_WIDTH - 1);
    let (arrival, end) = (cell(arrival).min(start), cell(end));
    let body = match span.kind {
        _ if end <= start => "▏".to_owned(),
        _ if state.is_some() => "▒".repeat(end - start),
        Kind::Stopped(_) => "█".repeat(end - start),
        Kind::Folded(_) | Kind::Unfinished => "░".repeat(end - start),
    };
    " ".repeat(arrival) + &"·".repeat(start - arrival) + &body
}

/// A row for each line of each tree, for programs.
pub fn table(
    captures: &[(GroupId, &Capture)],
    groups: &Groups,
    states: &States,
    catalog: &Catalog,
) -> Table {
    let rows = captures.iter().zip(1u64..).flat_map(|(&(group, capture), rank)| {
        lines_with_states(capture, states)
            .into_iter()
            .map(move |line| (rank, &capture.spans[0], line, group))
    });
    let rows: &[_] = &rows.collect::<Vec<_>>();
    let class = |span: &Span| catalog.class(catalog.path(span.path).class);
    let column = Column::for_programs;
    let mut table = Table::default();
    table.column(column("rank"), rows, |row| Cell::Id(row.0));
    table.column(column("depth"), rows, |row| Cell::Id(row.2.siblings_follow.len() as u64));
    table.column(column("application"), rows, |row| Cell::text(&class(row.2.span).application));
    table.column(column("transaction"), rows, |row| Cell::text(&class(row.2.span).name));
    table.column(column("path"), rows, |row| Cell::text(catalog.path_text(row.2.span.path)));
    table.column(column("count"), rows, |row| Cell::Id(row.2.span.count()));
    table.column(column("start_unix_ns"), rows, |row| Cell::WallTime(row.2.start_unix_ns()));
    table.column(column("offset_ns"), rows, |row| offset(&row.2, row.1));
    time_columns(&mut table, rows, |row| &row.2);
    table.column(column("status"), rows, |row| {
        Cell::text(if row.2.state.is_some() { "state" } else { status(row.2.span) })
    });
    table.column(column("host"), rows, |row| Cell::text(catalog.host(row.2.span.origin.host)));
    table.column(column("run"), rows, |row| Cell::text(row.2.span.id.run.to_string()));
    table.column(column("pid"), rows, |row| Cell::Id(row.2.span.origin.pid.into()));
    let single = |span: &Span, id: Option<u64>| {
        id.filter(|_| !span.is_fold()).map_or(Cell::Missing, Cell::Id)
    };
    table.column(column("thread"), rows, |row| {
        single(row.2.span, row.2.span.origin.thread.map(u64::from))
    });
    table.column(column("id"), rows, |row| single(row.2.span, Some(row.2.span.id.number)));
    // Without states they are left out, so that a label of such a name keeps its column.
    if !states.is_empty() {
        let mut words = |name, text: fn(&State) -> String| {
            table.column(column(name), rows, |row| {
                Cell::text_if_any(&row.2.state.as_ref().map(text).unwrap_or_default())
            });
        };
        words("kind", |state| state.doing.kind.name().into());
        words("where", |state| state.doing.place_and_source());
        words("who", |state| state.doing.who.clone());
    }
    group_columns(&mut table, rows, groups.keys(), |row| groups.values(row.3));
    label_columns(&mut table, rows, catalog, |row| &row.2.span.labels);
    table
}

/// Says what was folded or left out.
pub fn notes(captures: &[&Capture]) -> Vec<String> {
    let folds = captures.iter().flat_map(|capture| &capture.spans).filter(|span| span.is_fold());
    let folded = folds.map(Span::count).fold(0, u64::saturating_add);
    let left_out = captures.iter().map(|capture| capture.left_out).fold(0, u64::saturating_add);
    let notes = [
        (
            folded,
            format!(
                "folded into lines of sums: totals, and the quick ones past a tree's first {SINGLE_SPANS}."
            ),
        ),
        (left_out, format!("not shown, with all below them: a tree has at most {SPANS} lines.")),
    ];
    let notes = notes.into_iter().filter(|note| note.0 > 0);
    notes.map(|(number, rest)| format!("{} {rest}", counted(number, "transaction"))).collect()
}
