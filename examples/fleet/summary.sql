-- Each class over all hosts, as `arm-report summary` gives it.
SELECT
    application,
    transaction,
    sum(count) AS count,
    sum(failed) AS failed,
    sum(aborted) AS aborted,
    sum(unfinished) AS unfinished,
    sum(total_ns) AS total_ns,
    sum(self_ns) AS self_ns,
    min(min_ns) AS min_ns,
    max(max_ns) AS max_ns,
    sum(bytes) AS bytes
FROM figures
GROUP BY application, transaction
ORDER BY total_ns DESC NULLS LAST, application, transaction
