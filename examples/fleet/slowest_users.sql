-- The 20 users whose requests take longest on average. Only roots count, since a child's time is
-- part of its parent's.
SELECT
    labels['user'] AS user,
    sum(count) AS count,
    sum(failed) AS failed,
    sum(total_ns) AS total_ns,
    CAST(floor(sum(total_ns) / sum(count)) AS BIGINT) AS mean_ns,
    max(max_ns) AS max_ns,
    count(DISTINCT host) AS hosts
FROM figures
WHERE path NOT LIKE '%;%' AND count > 0 AND labels['user'] IS NOT NULL
GROUP BY 1
ORDER BY mean_ns DESC, 1
LIMIT 20
