//! The findings of `why`, as tables.

use crate::analysis::profile::Part;
use crate::analysis::split::Explanation;
use crate::analysis::why::{Cause, Findings, Tail};
use crate::render::columns::group_columns;
use crate::render::table::{Cell, Column, Table};

/// The rows of all `answers`, each with its group and its application.
fn table_of<R: Clone>(
    answers: &[Findings],
    keys: &[String],
    rows_of: fn(&Findings) -> &[R],
    columns: impl Fn(&mut Table, &[R]),
) -> Table {
    let owners = Vec::from_iter(answers.iter().flat_map(|it| rows_of(it).iter().map(move |_| it)));
    let mut table = Table::default();
    group_columns(&mut table, &owners, keys.iter().map(String::as_str), |it| &it.group);
    columns(&mut table, &Vec::from_iter(answers.iter().flat_map(rows_of).cloned()));
    table.column(Column::for_programs("application"), &owners, |it| Cell::text(&it.application));
    table
}

/// A row for each cause.
pub fn causes(answers: &[Findings], keys: &[String]) -> Table {
    table_of(answers, keys, |it| &it.causes, cause_columns)
}

fn cause_columns(table: &mut Table, rows: &[Cause]) {
    table.column(Column::new("cause", "cause"), rows, |cause| {
        Cell::text(cause.part.cause(&cause.path))
    });
    let is_split = rows.iter().any(|cause| cause.state.is_some());
    table.column(Column::new("kind", "kind").shown_if(is_split), rows, |cause| {
        Cell::text(match (cause.part, cause.is_child()) {
            _ if let Some(state) = &cause.state => state.kind.name(),
            (Part::Own, false) => "self",
            (Part::Own, true) if cause.is_more_calls() => "more_calls",
            (Part::Own, true) => "slower_calls",
            (Part::Network, _) => "network",
            (Part::Wait, _) => "wait",
            (Part::Blocked, _) => "blocked",
        })
    });
    let time = |ns: f64| Cell::Duration(ns.round() as i128);
    table.column(Column::new("extra_ns", "extra"), rows, |cause| time(cause.extra_ns()));
    table.column(Column::new("share", "share"), rows, |cause| Cell::Share(cause.share));
    table.column(Column::new("slow_ns", "slow"), rows, |cause| time(cause.slow_ns));
    table.column(Column::new("usual_ns", "usual"), rows, |cause| time(cause.usual_ns));
    let calls =
        |cause: &Cause, calls| if cause.is_child() { Cell::Rate(calls) } else { Cell::Missing };
    let column = Column::new("slow_calls", "slow calls").where_used();
    table.column(column, rows, |cause| calls(cause, cause.slow_calls));
    let column = Column::new("usual_calls", "usual calls").where_used();
    table.column(column, rows, |cause| calls(cause, cause.usual_calls));
    table.column(Column::for_programs("stands_out"), rows, |it| Cell::Flag(it.stands_out));
    let mut words = |name, text: fn(&Explanation) -> &String| {
        table.column(Column::new(name, name).where_used(), rows, |cause| {
            cause.state.as_ref().map_or(Cell::Missing, |state| Cell::text_if_any(text(state)))
        });
    };
    words("where", |state| &state.place);
    words("who", |state| &state.who);
}

/// A figure of the slow ones.
type Figure = (&'static str, fn(&Tail) -> u64);

/// What JSON says of an answer's slow ones.
pub const TAIL_FIGURES: [Figure; 4] = [
    ("median_ns", |it| it.median_ns),
    ("slow_count", |it| it.count),
    ("slow_from_ns", |it| it.from_ns),
    ("slow_mean_ns", |it| it.mean_ns),
];

/// The answers and their patterns for programs, each table with its key in JSON.
pub fn pattern_tables(answers: &[Findings], keys: &[String]) -> [(&'static str, Table); 6] {
    let column = Column::for_programs;
    let labels = table_of(
        answers,
        keys,
        |it| &it.clusters,
        |table, rows| {
            table.column(column("key"), rows, |it| Cell::text(&it.key));
            table.column(column("value"), rows, |it| Cell::text(&it.value));
            table.column(column("slow_share"), rows, |it| Cell::Share(it.slow_share));
            table.column(column("rest_share"), rows, |it| Cell::Share(it.rest_share));
            table.column(column("time_share"), rows, |it| Cell::Share(it.time_share));
            table.column(column("rank"), rows, |it| Cell::Id(it.rank as u64));
        },
    );
    let shared = table_of(
        answers,
        keys,
        |it| &it.shared,
        |table, rows| {
            table.column(column("key"), rows, |it| Cell::text(&it.0));
            table.column(column("value"), rows, |it| Cell::text(&it.1));
        },
    );
    let quantities = table_of(
        answers,
        keys,
        |it| &it.sizes,
        |table, rows| {
            table.column(column("key"), rows, |it| Cell::text(&it.key));
            table.column(column("child"), rows, |it| {
                it.child.as_ref().map_or(Cell::Missing, Cell::text)
            });
            table.column(column("slow_median"), rows, |it| Cell::Rate(it.slow));
            table.column(column("rest_mean"), rows, |it| Cell::Rate(it.rest));
        },
    );
    let periods = table_of(
        answers,
        keys,
        |it| &it.periods,
        |table, rows| {
            table.column(column("from_unix_ns"), rows, |it| Cell::WallTime(it.from_unix_ns));
            table.column(column("until_unix_ns"), rows, |it| Cell::WallTime(it.until_unix_ns));
            table.column(column("slow_share"), rows, |it| Cell::Share(it.slow_share));
            table.column(column("rest_share"), rows, |it| Cell::Share(it.rest_share));
            table.column(column("time_share"), rows, |it| Cell::Share(it.time_share));
        },
    );
    let neighbours = table_of(
        answers,
        keys,
        |it| &it.neighbours,
        |table, rows| {
            table.column(column("key"), rows, |it| Cell::text(&it.key));
            table.column(column("value"), rows, |it| Cell::text(&it.value));
            table.column(column("slow_share"), rows, |it| Cell::Share(it.slow_share));
            table.column(column("rest_share"), rows, |it| Cell::Share(it.rest_share));
            table.column(column("slow_per_second"), rows, |it| Cell::Rate(it.slow_per_second));
            table.column(column("rest_per_second"), rows, |it| Cell::Rate(it.rest_per_second));
        },
    );
    let figures = table_of(answers, keys, std::slice::from_ref, |table, rows| {
        table.column(column("count"), rows, |it| Cell::Count(it.count.into()));
        for (name, of) in TAIL_FIGURES {
            table.column(column(name), rows, |it| {
                it.tail.map_or(Cell::Missing, |it| Cell::Count(of(&it).into()))
            });
        }
        table.column(column("verdict"), rows, |it| Cell::text(super::verdict(it).join(" ")));
    });
    [
        ("labels", labels),
        ("shared_labels", shared),
        ("quantities", quantities),
        ("periods", periods),
        ("neighbours", neighbours),
        ("answers", figures),
    ]
}
