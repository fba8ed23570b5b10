"""Each class's count and total time, by DuckDB. No nesting, no percentiles."""

import sys

import duckdb

# One scan: a start and its stop meet in a group, and so do a class's transactions and its name.
QUERY = """
WITH log AS (
    FROM read_csv(
        ?, delim = ' ', header = false, auto_detect = false, null_padding = true,
        strict_mode = false, quote = '', escape = '',
        columns = {
            kind: 'VARCHAR', pid: 'INTEGER', thread: 'INTEGER', time: 'BIGINT',
            id: 'INTEGER', class: 'VARCHAR', name: 'VARCHAR'
        }
    )
), pairs AS (
    SELECT
        max(CASE kind WHEN 'start' THEN class::INTEGER WHEN 'getid' THEN id END) AS class,
        sum(CASE kind WHEN 'start' THEN -time WHEN 'stop' THEN time END) AS duration,
        any_value(CASE kind WHEN 'getid' THEN name END) AS name
    FROM log
    WHERE kind IN ('start', 'stop', 'getid')
    GROUP BY pid, CASE kind WHEN 'getid' THEN -id ELSE id END
)
SELECT trim(any_value(name), '"'), count(duration), sum(duration) FROM pairs GROUP BY class
"""

connection = duckdb.connect()
connection.execute("SET enable_progress_bar = false")
for row in connection.execute(QUERY, [sys.argv[1:]]).fetchall():
    print(*row)
