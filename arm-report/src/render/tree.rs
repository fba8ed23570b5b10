//! The tree's columns.

use arm_read::catalog::Catalog;

use super::columns::group_columns;
use super::order::Order;
use super::table::{Cell, Column, Table};
use super::units::{count, counted};
use crate::analysis::tree::{PathFigures, Row, Tree, Weight};

/// The most paths that people get a line for.
const LINES: usize = 1000;

/// The columns that siblings can be sorted by, each with its name and its heading.
const WEIGHTS: [([&str; 2], Weight); 5] = [
    (["total_ns", "total"], |it| it.total_ns.into()),
    (["count", "count"], |it| it.count.into()),
    (["self_ns", "self"], |it| it.self_ns.into()),
    (["mean_ns", "mean"], |it| it.total_ns.checked_div(it.count).unwrap_or(0).into()),
    (["wait_ns", "queued"], |it| it.wait_ns.unwrap_or(0)),
];

/// The table of `tree`, and a note if it leaves out paths. People get siblings in `order`, under
/// their parents. Programs get a plain list of the paths that have figures.
pub fn table(
    tree: &Tree,
    catalog: &Catalog,
    for_people: bool,
    order: &Order,
) -> anyhow::Result<(Table, Option<String>)> {
    if !for_people {
        let mut table = columns(tree, tree.rows(catalog, usize::MAX).0, catalog, false);
        let note = order.apply(&mut table)?;
        return Ok((table, note));
    }
    let wanted =
        order.sort.as_deref().map_or("total", |it| if it == "wait" { "queued" } else { it });
    let Some(&([_, heading], weight)) = WEIGHTS.iter().find(|it| it.0.contains(&wanted)) else {
        let names = WEIGHTS.map(|it| it.0[1]).join(", ");
        anyhow::bail!("the tree cannot be sorted by \"{wanted}\"; --sort takes {names}");
    };
    let limit = order.limit.unwrap_or(LINES);
    let (rows, others) = tree.rows_by(weight, catalog, limit);
    let note = (others > 0).then(|| {
        format!(
            "The tree shows the {} with the {}, and folds or leaves out the other {}. \
             `tree --format csv` gives them all.",
            counted(limit as u64, "path"),
            if heading == "total" { "most time".into() } else { format!("largest {heading}") },
            count(others as u64)
        )
    });
    Ok((columns(tree, rows, catalog, true), note))
}

fn columns(tree: &Tree, mut rows: Vec<Row>, catalog: &Catalog, for_people: bool) -> Table {
    rows.retain(|row| for_people || row.figures.is_some());
    let class = |row: &Row| catalog.class(catalog.path(row.path).class);
    let figure = |cell: fn(&PathFigures) -> Cell| {
        move |row: &Row| row.figures.as_ref().map_or(Cell::Missing, cell)
    };

    let mut table = Table::default();
    if !for_people {
        table.column(Column::for_programs("path"), &rows, |row| {
            Cell::text(catalog.path_text(row.path))
        });
    }
    group_columns(&mut table, &rows, tree.groups.keys(), |row| tree.groups.values(row.group));
    if for_people {
        let line = |row: &Row| Cell::text(branches(&row.siblings_follow) + &name(row, catalog));
        table.column(Column::for_people("where the time went"), &rows, line);
    }
    table.column(Column::new("count", "count"), &rows, figure(|it| Cell::Count(it.count.into())));
    table.column(
        Column::new("total_ns", "total"),
        &rows,
        figure(|it| Cell::duration(Some(it.total_ns))),
    );
    if for_people {
        table.column(Column::for_people("of parent").where_used(), &rows, |row| {
            match (row.figures, row.parent_total_ns) {
                (Some(it), Some(parent @ 1..)) => Cell::Share(it.total_ns as f64 / parent as f64),
                _ => Cell::Missing,
            }
        });
    }
    table.column(
        Column::new("self_ns", "self"),
        &rows,
        figure(|it| Cell::duration(Some(it.self_ns))),
    );
    if for_people {
        let mean = figure(|it| Cell::duration(it.total_ns.checked_div(it.count)));
        table.column(Column::for_people("mean"), &rows, mean);
    }
    table.column(
        Column::new("wait_ns", "queued").where_used(),
        &rows,
        figure(|it| Cell::duration(it.wait_ns)),
    );
    let applications =
        || rows.iter().map(|row| &class(row).application).filter(|name| !name.is_empty());
    let several = applications().min() != applications().max();
    let column = Column::new("application", "application").shown_if(several);
    table.column(column, &rows, |row| match row.folded {
        0 => Cell::text(&class(row).application),
        _ => Cell::Missing,
    });
    table
}

/// Its class's name, or what it folds.
pub fn name(row: &Row, catalog: &Catalog) -> String {
    match row.folded {
        0 => catalog.class(catalog.path(row.path).class).name.clone(),
        paths => format!("({})", counted(paths.into(), "other path")),
    }
}

/// The lines that lead to a row, given for itself and each ancestor whether a sibling follows.
pub fn branches(siblings_follow: &[bool]) -> String {
    let Some((&own, above)) = siblings_follow.split_last() else { return String::new() };
    let trunks = above.iter().map(|&follows| if follows { "│  " } else { "   " });
    trunks.chain([if own { "├─ " } else { "└─ " }]).collect()
}
