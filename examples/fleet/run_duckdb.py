"""Queries a Parquet folder on one machine: python run_duckdb.py FOLDER QUERY.sql..."""

import sys

import duckdb

import queries

BUCKETS = """
CREATE TEMPORARY VIEW buckets AS
SELECT
    * EXCLUDE (duration_ns, count),
    unnest(map_keys(histogram)) AS duration_ns,
    unnest(map_values(histogram)) AS count
FROM transactions
"""


def connect(folder: str) -> queries.Engine:
    database = duckdb.connect()
    database.execute("SET VARIABLE files = ?", [f"{folder}/**/*.parquet"])
    # With guessed types, a host called 007 could become the number 7.
    database.execute(
        "CREATE TEMPORARY VIEW transactions AS "
        "FROM read_parquet(getvariable('files'), hive_types_autocast = false)"
    )
    database.execute(BUCKETS)

    def run(statement: str) -> queries.Result:
        result = database.execute(statement)
        return [column[0] for column in result.description], iter(result.fetchone, None)

    return run


if __name__ == "__main__":
    try:
        queries.main(connect)
    except duckdb.Error as error:
        sys.exit(str(error))
