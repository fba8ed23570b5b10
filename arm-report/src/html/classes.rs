//! What the page shows of a class once it is chosen.

use arm_read::catalog::{Catalog, ClassId};
use arm_read::pairing::Paired;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::document::{fitting_text, name, sentence};
use super::{Views, plots};
use crate::analysis::summary;
use crate::analysis::tree::Tree;
use crate::analysis::why::{Cause, Findings};
use crate::render::table::Cell;
use crate::render::units::duration;
use crate::render::why;

const BYTES: usize = 2_200_000;

/// The most classes that get findings, and the most causes shown for each.
const STUDIED: usize = 40;
const CAUSES: usize = 4;

/// The first of `rows`, as many as fit.
pub(super) fn classes(
    paired: &Paired<Views>,
    rows: &[&summary::Row],
    names_applications: bool,
) -> Vec<String> {
    let Paired { view: ((_, tree), (history, (why, waterfalls))), catalog, health } = paired;
    let (series, findings) = (history.series(catalog), why.findings(catalog, STUDIED));
    let roots = usual_roots(tree, catalog);
    let class = |row: &&summary::Row| {
        let class = catalog.class(row.class);
        let plots = series.iter().find(|it| it.class == row.class).map(|series| {
            plots::history(history, series, &row.figures.tally, catalog, health.span_unix_ns)
        });
        let root = roots.get(&row.class).filter(|&&root| root != row.class);
        json!({
            "label": match names_applications {
                true => format!("{} ({})", name(&class.name), name(&class.application)),
                false => name(&class.name),
            },
            "root": root.and_then(|&root| rows.iter().position(|row| row.class == root)),
            "history": plots,
            "why": findings.iter().find(|it| it.class == row.class).map(explanation),
            "slowest": waterfalls.of(row.class, catalog),
        })
    };
    fitting_text(BYTES, rows.iter().map(class))
}

/// For each class, the root of the path on which it has the most time.
fn usual_roots(tree: &Tree, catalog: &Catalog) -> FxHashMap<ClassId, ClassId> {
    let mut heaviest = FxHashMap::default();
    for (path, figures) in tree.paths() {
        let candidate = (figures.total_ns, catalog.root(path));
        let known = heaviest.entry(catalog.path(path).class).or_insert(candidate);
        *known = candidate.max(*known);
    }
    heaviest.into_iter().map(|(class, (_, root))| (class, root)).collect()
}

fn explanation(findings: &Findings) -> Value {
    let sentences = |all: Vec<String>| all.iter().map(|it| sentence(it)).collect::<Vec<_>>();
    let table = why::causes(std::slice::from_ref(findings), &[]);
    let names = table.shown().next().map(|column| column.1).unwrap_or_default();
    let cause = |(cause, cell): (&Cause, &Cell)| {
        let (slow, usual) = (duration(cause.slow_ns), duration(cause.usual_ns));
        json!({
            "cause": name(&cell.for_people()),
            "detail": format!("{slow} in a slow one, {usual} in a usual one"),
            "share": cause.share as f32,
            "standsOut": cause.stands_out,
        })
    };
    json!({
        "verdict": sentences(why::verdict(findings)),
        "causes": findings.causes.iter().zip(names).take(CAUSES).map(cause).collect::<Vec<_>>(),
        "patterns": sentences(why::patterns(findings)),
        "caveats": sentences(why::caveats(findings)),
    })
}
