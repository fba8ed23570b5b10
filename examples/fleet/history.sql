-- Each class in each hour of UTC, by when it started, as `arm-report history --interval 1h`.
SELECT
    start_unix_ns - start_unix_ns % 3600000000000 AS start_unix_ns,
    application,
    transaction,
    sum(count) AS count,
    sum(failed) AS failed,
    sum(unfinished) AS unfinished,
    sum(total_ns) AS total_ns,
    sum(self_ns) AS self_ns,
    max(max_ns) AS max_ns
FROM figures
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3
