"""The statements and query features that docs/supported-sql.md lists as supported or unsupported."""

STATEMENTS = {
    "Queries and DML": "`SELECT`, `INSERT`, `UPDATE` (also `FROM`), `DELETE`, `MERGE`, `TRUNCATE TABLE`",
    "Variables": "`DECLARE`, `SET` (also of a tuple), query parameters",
    "Control flow": "`IF`, `CASE`, `LOOP`, `WHILE`, `REPEAT`, `FOR`, labels, `BREAK`, `CONTINUE`, `RETURN`",
    "Errors": "`BEGIN ... EXCEPTION`, `RAISE`, `ASSERT`",
    "Calls": "`CALL` with `IN`, `OUT` and `INOUT`; `EXECUTE IMMEDIATE` with `INTO` and `USING`",
    "Transactions": "`BEGIN`, `COMMIT`, `ROLLBACK`, also across calls",
    "`CREATE`, `DROP`": "`SCHEMA`, `[TEMP] TABLE` (also `AS`, `LIKE`, `COPY`, `CLONE`), `VIEW`, `PROCEDURE`, "
    "SQL `[TEMP] FUNCTION` and `TABLE FUNCTION` (also with `ANY TYPE` and `TABLE` arguments)",
    "User-defined functions": "SQL and [JavaScript](engine.md#javascript-functions), scalar and aggregate",
    "`ALTER`": "`ADD`, `DROP` and `RENAME COLUMN`, `RENAME TO`, `SET DATA TYPE`, `DROP NOT NULL`, "
    "`SET` and `DROP DEFAULT`, `SET OPTIONS`",
    "Loading, exporting": "`LOAD DATA` of CSV; `EXPORT DATA` as CSV or JSON, to one file in a local bucket",
    "External tables": "over CSV or JSON files in a local bucket, with a column list",
    "Materialized views": "`CREATE`, `ALTER`, `DROP`; evaluated at each query, like a view",
    "Access": "`GRANT` and `REVOKE` on a dataset, `ROW ACCESS POLICY`: stored, and not enforced",
    "System variables": "`@@row_count`, `@@error.*`, `@@project_id`, `@@script.*`, job ids; "
    "settable: `@@dataset_id`, `@@dataset_project_id`, `@@query_label`",
    "`INFORMATION_SCHEMA`": "`SCHEMATA`, `TABLES`, `TABLE_OPTIONS`, `COLUMNS`, `COLUMN_FIELD_PATHS`, "
    "`VIEWS`, `PARTITIONS`, `TABLE_CONSTRAINTS`, `KEY_COLUMN_USAGE`, `CONSTRAINT_COLUMN_USAGE`, `ROUTINES`, "
    "`ROUTINE_OPTIONS`, `PARAMETERS`; also `__TABLES__` and `__TABLES_SUMMARY__`",
}

CONSTRUCTS = {
    "`SELECT`": "`DISTINCT`, `AS STRUCT`, `AS VALUE`, `*` and `expression.*` with `EXCEPT` and `REPLACE`",
    "`FROM`": "every join, `USING`, `UNNEST` with `OFFSET`, table functions, wildcard tables, "
    "`_PARTITIONTIME`, `_PARTITIONDATE`, `PIVOT`, `UNPIVOT`, `GAP_FILL`, `RANGE_SESSIONIZE`",
    "Grouping": "`GROUP BY` with `ALL`, `ROLLUP`, `CUBE` and `GROUPING SETS`; `HAVING`; "
    "`WHERE` and `GROUP BY` inside an aggregate call",
    "Windows": "`OVER`, `WINDOW`, `ROWS` and `RANGE` frames, `QUALIFY`",
    "Order": "`ORDER BY` with `NULLS FIRST` and `LAST`, `LIMIT`, `OFFSET`",
    "Set operations": "`UNION`, `INTERSECT`, `EXCEPT`, also `BY NAME` and `CORRESPONDING`",
    "Subqueries": "scalar, `ARRAY`, `IN` and `EXISTS`, also correlated; `WITH`, `WITH RECURSIVE`",
    "Expressions": "`WITH(...)`, `LIKE ANY` and `ALL`, a STRUCT's fields by position, named arguments, "
    "chained calls",
    "Pipe operators": "`SELECT`, `EXTEND`, `SET`, `DROP`, `RENAME`, `AS`, `WHERE`, `AGGREGATE`, `DISTINCT`, "
    "`JOIN`, `ORDER BY`, `LIMIT`, `PIVOT`, `UNPIVOT`, `WITH`, set operations",
}

UNSUPPORTED_FEATURES = (
    "The type GEOGRAPHY.",
    "`HLL_COUNT` and `KLL_QUANTILES` sketches that BigQuery created, and AES-CBC and FPE keys.",
    "`COLLATE`, except in a comparison or `ORDER BY` of Western European or Russian text.",
    "Grouping or ordering by an INTERVAL.",
    "`JSON_VALUE` of a column value that is malformed JSON and contains the key.",
    "Snapshots, models and indexes.",
    "External tables in other formats, or with Hive partitioning or a connection.",
    "Python and remote user-defined functions, Spark and system procedures.",
    "`FOR SYSTEM_TIME AS OF`, `TABLESAMPLE`, `MATCH_RECOGNIZE`.",
    "`EXPORT DATA` as Avro or Parquet, or to another service.",
    "`GRANT` on anything but a dataset, altering keys, collated columns.",
    "A `@@time_zone` other than UTC.",
)
