//! The report as one offline page. `assets/page/report.d.ts` describes the data that it gets.

mod cubes;
mod document;
mod findings;
mod gather;
mod heading;
mod labels;
mod paths;
mod states;
mod timeline;
mod waterfalls;

use std::io::{self, Write};
use std::path::PathBuf;

use arm_read::catalog::Catalog;
use arm_read::pairing::Paired;
use serde_json::json;

use crate::analysis::history::History;
use crate::render::units::{count, intervals};
use crate::render::{self, notes};
use document::{Data, sentence};
pub use gather::Page;
use labels::Labels;
use paths::Paths;

/// The cubes get what the other parts leave of this. The notes and the script then keep the page
/// under 5 MB.
const DATA_BYTES: usize = 4_700_000;
const NOTE_BYTES: usize = 100_000;

/// Writes the page. `flags` are the filters and their values, as they were typed.
pub fn write(
    paired: Paired<Page>,
    logs: &[PathBuf],
    flags: &[[String; 2]],
    out: &mut impl Write,
) -> io::Result<()> {
    let Paired { view: page, catalog, health } = paired;
    let Page { sums: (summary, tree), verdicts: (mut diagnose, why), slowest, local, .. } = page;
    let (mut slices, catalog, health) = (page.slices.view, &catalog, &health);
    let mut data = Data::default();
    data.notes = notes::sentences(health, catalog);
    if let Some(length) = health.thinned.map(intervals) {
        data.notes.push(format!(
            "The log is thinned (ARM_SLOW): {} of the transactions are kept only as totals. They \
             are in the tables, the flame graph and, {length} at a time, the plots; not in waterfalls.",
            count(health.thinned_transactions)
        ));
    }
    data.notes.extend(slices.timeline.uneven_totals().map(notes::on_uneven_totals));
    data.notes.extend(render::states::notes(&diagnose.states));

    let rows = summary.rows(catalog);
    heading::write(&rows, (logs, flags), catalog, health, &mut data);
    data.set("timeline", &timeline::of(&slices.timeline, health.span_unix_ns));
    let paths = Paths::write(&rows, &tree, &mut slices, catalog, &mut data);
    let mut labels = Labels::write(slices.keys, page.has_keys, catalog, health, &mut data);
    let (timeline, mut all_cubes) = (&slices.timeline, slices.cubes);
    all_cubes.use_keys(labels.used(), timeline);

    let diagnosis = diagnose.diagnosis(catalog);
    let mut index = Index { paths: &paths, labels: &mut labels, timeline, catalog };
    findings::write(&diagnosis, logs, &index, &mut data);
    findings::write_why(&why, &index, &mut data);
    let watched = &diagnose.states;
    states::write(&slowest, watched, &mut index, &mut data);
    waterfalls::write([&slowest, &local], &diagnosis.findings, watched, &mut index, &mut data);
    let quantities = cubes::write_quantities(&rows, catalog, &mut data);
    cubes::write(all_cubes, &quantities, DATA_BYTES, &index, &mut data);

    let notes = std::mem::take(&mut data.notes);
    data.list("notes", NOTE_BYTES, notes.iter().map(|note| json!(sentence(note))));
    document::write(&data, out)
}

/// The numbers by which the page's parts refer to classes, paths, values and intervals.
struct Index<'a> {
    paths: &'a Paths,
    labels: &'a mut Labels,
    timeline: &'a History,
    catalog: &'a Catalog,
}
