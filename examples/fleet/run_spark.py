"""Queries a Parquet folder on a cluster: spark-submit run_spark.py FOLDER QUERY.sql..."""

from pyspark.sql import SparkSession

import queries

BUCKETS = """
CREATE TEMPORARY VIEW buckets AS
SELECT * EXCEPT (duration_ns, count), explode(histogram) AS (duration_ns, count)
FROM transactions
"""


def connect(folder: str) -> queries.Engine:
    spark = SparkSession.builder.appName("arm fleet").getOrCreate()
    # With guessed types, a host called 007 could become the number 7.
    spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
    spark.read.parquet(folder).createTempView("transactions")
    spark.sql(BUCKETS)

    def run(statement: str) -> queries.Result:
        result = spark.sql(statement)
        return result.columns, result.collect()

    return run


if __name__ == "__main__":
    queries.main(connect)
