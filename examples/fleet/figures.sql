-- Gives single transactions and the totals of thinned logs the same columns, so that sums and
-- extremes are exact over both. Times are decimals, as a fleet's sums can pass 64 bits.
CREATE TEMPORARY VIEW figures AS
SELECT
    host, application, transaction, path, labels, quantities, start_unix_ns,
    count, failed, aborted,
    CASE WHEN status = 'unfinished' THEN 1 ELSE 0 END AS unfinished,
    CAST(coalesce(duration_ns, total_ns) AS DECIMAL(20, 0)) AS total_ns,
    CAST(self_ns AS DECIMAL(20, 0)) AS self_ns,
    coalesce(duration_ns, min_ns) AS min_ns,
    coalesce(duration_ns, max_ns) AS max_ns,
    CASE WHEN count > 0 THEN quantities['bytes'] END AS bytes
FROM transactions
