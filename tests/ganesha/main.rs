//! `libarm_preload.so` in a real ganesha.nfsd, which runs in namespaces of its own.

mod copies;
mod exporter;
mod hosts;
mod loading;
mod waits;
mod wire;

use arm_tests::Scratch;

/// The values of `columns` in each row of the summary by `labels`, for the classes that match.
fn rows(scratch: &Scratch, classes: &str, labels: &str, columns: &[&str]) -> Vec<String> {
    let table = scratch.table(&["summary", "arm.log", "--transaction", classes, "--by", labels]);
    let cells = |row: &serde_json::Value| {
        let each = labels.split(',').chain(columns.iter().copied());
        let texts = each.map(|column| row[column].to_string().replace('"', ""));
        texts.map(|text| if matches!(&*text, "" | "null") { "-".into() } else { text }).collect()
    };
    let mut rows: Vec<_> = table.rows().iter().map(cells).map(|it: Vec<_>| it.join(" ")).collect();
    rows.sort();
    rows
}
