//! The runners of `examples/fleet`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use arm_tests::{Scratch, python, repository};
use serde_json::Value;

/// A row's cells, by the names of their columns. A null is empty.
pub type Row = BTreeMap<String, String>;

/// The result of each query over `folder`: from DuckDB, or from Spark under `make test-spark`.
pub fn query<const N: usize>(folder: &Path, queries: [PathBuf; N]) -> [Vec<Row>; N] {
    let printed = match env::var_os("SPARK_VENV") {
        None => output(python().arg("examples/fleet/run_duckdb.py").arg(folder).args(queries)),
        Some(venv) => spark(venv.as_ref(), folder, &queries),
    };
    let tables: Vec<_> = printed.split("\n\n").map(parse).collect();
    tables.try_into().unwrap_or_else(|_| panic!("not {N} tables: {printed}"))
}

pub fn parse(table: &str) -> Vec<Row> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// With no timeout, since starting a cluster can outlast the usual one.
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stderr}{stdout}");
    stdout.into_owned()
}

fn spark(venv: &Path, folder: &Path, queries: &[PathBuf]) -> String {
    let scratch = Scratch::default();
    let mut submit = Command::new(venv.join("bin/spark-submit"));
    submit.current_dir(scratch.path("")).env("PYSPARK_PYTHON", venv.join("bin/python"));
    submit.env("SPARK_LOCAL_IP", "127.0.0.1").env("LC_ALL", "C.UTF-8");
    submit.args(["--master", "local-cluster[2,1,1024]"]);
    for setting in [
        "spark.ui.enabled=false",
        "spark.scheduler.minRegisteredResourcesRatio=1",
        "spark.sql.shuffle.partitions=4",
        "spark.eventLog.enabled=true",
        "spark.eventLog.compress=false",
        "spark.eventLog.rolling.enabled=false",
        &format!("spark.eventLog.dir={}", scratch.path("").display()),
    ] {
        submit.args(["--conf", setting]);
    }
    submit.arg(repository().join("examples/fleet/run_spark.py"));
    let printed = output(submit.arg(folder).args(queries));

    let events = scratch.list("").into_iter().find(|name| name.starts_with("app-")).unwrap();
    let events = fs::read_to_string(scratch.path(&events)).unwrap();
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let reads =
        events.filter(|it| it["Task Metrics"]["Input Metrics"]["Records Read"].as_u64() > Some(0));
    let readers: BTreeSet<_> = reads.map(|it| it["Task Info"]["Executor ID"].to_string()).collect();
    assert_eq!(readers.len(), 2, "the executors that read rows: {readers:?}");
    printed
}
