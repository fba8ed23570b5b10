-- Nearest-rank percentiles of each class: exact from full logs, and within 1% from thinned ones.
WITH durations AS (
    SELECT application, transaction, duration_ns, count
    FROM transactions
    WHERE duration_ns IS NOT NULL
    UNION ALL
    SELECT application, transaction, duration_ns, count FROM buckets
),
ranks AS (
    SELECT
        application,
        transaction,
        duration_ns,
        sum(sum(count)) OVER (PARTITION BY application, transaction ORDER BY duration_ns) AS so_far,
        sum(sum(count)) OVER (PARTITION BY application, transaction) AS in_all
    FROM durations
    GROUP BY application, transaction, duration_ns
)
SELECT
    application,
    transaction,
    min(duration_ns) FILTER (WHERE 100 * so_far >= 50 * in_all) AS p50_ns,
    min(duration_ns) FILTER (WHERE 100 * so_far >= 99 * in_all) AS p99_ns
FROM ranks
GROUP BY application, transaction
ORDER BY application, transaction
