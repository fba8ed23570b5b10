//! Logs from several hosts. Here, the queries of `examples/fleet`, over Parquet from 50 hosts,
//! against `arm-report`'s own views.

mod engines;
mod hosts;
mod two_hosts;

use std::cmp::Reverse;
use std::fs;

use arm_tests::{Launch, Scratch, example, repository};

use engines::Row;

const BY_HOST: &str = "SELECT host, application, transaction, sum(count) AS count, \
    sum(total_ns) AS total_ns, sum(self_ns) AS self_ns FROM figures GROUP BY 1, 2, 3";

const ACROSS_HOSTS: &str = "SELECT count(*) AS children FROM transactions child \
    JOIN transactions parent ON child.parent_run = parent.run AND child.parent_id = parent.id \
    WHERE child.host <> parent.host AND child.labels['user'] = parent.labels['user']";

fn view(scratch: &Scratch, arguments: &[&str]) -> Vec<Row> {
    let mut command = scratch.arm_report(arguments);
    command.args(["logs", "--strict", "--format", "csv"]).env("TZ", "UTC");
    engines::parse(&command.succeed().stdout)
}

fn number(row: &Row, column: &str) -> u64 {
    row[column].parse().unwrap_or_else(|_| panic!("no {column} in {row:?}"))
}

/// The same rows, in any order, in each column that the query has.
#[track_caller]
fn assert_same(mut queried: Vec<Row>, mut reported: Vec<Row>) {
    reported.iter_mut().for_each(|row| row.retain(|column, _| queried[0].contains_key(column)));
    queried.sort();
    reported.sort();
    queried.iter().zip(&reported).for_each(|(queried, reported)| assert_eq!(queried, reported));
    assert_eq!(queried.len(), reported.len());
}

#[test]
#[ignore = "needs DuckDB, from `make python`"]
fn the_queries_agree_with_the_reports_over_fifty_hosts() {
    let scratch = Scratch::default();
    hosts::write_logs(&scratch.path("logs"));
    // Some hosts have exported their own logs before all are exported together.
    for logs in ["logs/0.log", "logs/9.log", "logs"] {
        scratch
            .arm_report(&["export", "--to", "parquet", "--partition", "-o", "fleet", logs])
            .succeed();
    }
    assert_eq!(scratch.list("fleet"), ["day=2026-12-25", "day=2026-12-26"]);
    assert_eq!(scratch.list("fleet/day=2026-12-26").len() as u64, hosts::HOSTS);

    let shipped = |name| repository().join(format!("examples/fleet/{name}.sql"));
    let own = |name, sql| fs::write(scratch.path(name), sql).map(|()| scratch.path(name)).unwrap();
    let from_the_manual = example("docs/fleets.md", "sql", "day =").replace("smb2.read", "read");
    let [summary, history, users, percentiles, by_host, across_hosts, shares] = engines::query(
        &scratch.path("fleet"),
        [
            shipped("summary"),
            shipped("history"),
            shipped("slowest_users"),
            shipped("percentiles"),
            own("by_host.sql", BY_HOST),
            own("across_hosts.sql", ACROSS_HOSTS),
            own("shares.sql", &from_the_manual),
        ],
    );

    let reported = view(&scratch, &["summary"]);
    let read = reported.iter().find(|row| row["transaction"] == "read").unwrap();
    assert!(["failed", "aborted", "unfinished"].iter().all(|column| number(read, column) > 0));
    assert_close(&percentiles, &reported);
    assert_same(summary, reported);
    assert_same(by_host, view(&scratch, &["summary", "--by", "host"]));

    let first_day =
        ["summary", "--by=host,share", "--transaction=read", "--until=2026-12-26 00:00"];
    assert_same(shares, view(&scratch, &first_day));

    let mut intervals = view(&scratch, &["history", "--interval", "1h"]);
    intervals.retain(|row| number(row, "count") + number(row, "unfinished") > 0);
    assert_same(history, intervals);

    let paths = view(&scratch, &["tree", "--by", "user"]);
    let figures = |row: &Row| (row["user"].clone(), number(row, "count"), number(row, "total_ns"));
    assert_eq!(users.iter().map(figures).collect::<Vec<_>>(), slowest_users(&paths));

    let adopted = paths.iter().filter(|row| row["path"].ends_with(";replicate"));
    let adopted: u64 = adopted.map(|row| number(row, "count")).sum();
    assert!(adopted > 1000);
    assert_eq!(number(&across_hosts[0], "children"), adopted);
}

#[track_caller]
fn assert_close(percentiles: &[Row], summary: &[Row]) {
    for reported in summary.iter().filter(|row| number(row, "count") > 0) {
        let is_same =
            |row: &&Row| ["application", "transaction"].iter().all(|&it| row[it] == reported[it]);
        let queried = percentiles.iter().find(is_same).unwrap();
        for column in ["p50_ns", "p99_ns"] {
            let (queried, reported) = (number(queried, column), number(reported, column));
            assert!(
                queried.abs_diff(reported) * 100 <= reported,
                "{column}: {queried}, {reported}"
            );
        }
    }
}

/// The user, count and total of the 20 whose roots have the highest mean.
fn slowest_users(paths: &[Row]) -> Vec<(String, u64, u64)> {
    let roots: Vec<_> = paths.iter().filter(|row| !row["path"].contains(';')).collect();
    let roots = || roots.iter().filter(|row| !row["user"].is_empty() && number(row, "count") > 0);
    let sum = |user: &str, column| {
        roots().filter(|row| row["user"] == user).map(|row| number(row, column)).sum::<u64>()
    };
    let users = roots().map(|row| &row["user"]);
    let mut users: Vec<_> =
        users.map(|it| (it.clone(), sum(it, "count"), sum(it, "total_ns"))).collect();
    users.sort_by_key(|(user, count, total_ns)| (Reverse(total_ns / count), user.clone()));
    users.dedup();
    users[..20].into()
}
