"""The compiler must reject the invalid statements that ZetaSQL rejects, because it usually runs alone."""

INVALID_STATEMENTS = """
SELECT id FROM DM.orders LIMIT p_day
SELECT id FROM DM.orders WHERE COUNT(*) > 1
SELECT id FROM DM.orders ORDER BY 3
SELECT id FROM DM.orders o, DM.V_orders v
SELECT 1 FROM DM.orders o, DM.V_orders o
SELECT id FROM DM.orders UNION ALL SELECT note FROM DM.orders
SELECT id FROM DM.orders UNION ALL SELECT 1, 2
SELECT (SELECT id, note FROM DM.orders)
SELECT CAST(day AS INT64) FROM DM.orders
SELECT DATE_ADD(day, INTERVAL 1 HOUR) FROM DM.orders
SELECT DATE '2024-13-01'
SELECT SUM(SUM(id)) FROM DM.orders
SELECT ROW_NUMBER() FROM DM.orders
SELECT RANK() OVER () FROM DM.orders
SELECT 1 FROM DM.orders WHERE ROW_NUMBER() OVER () = 1
SELECT [tags] FROM DM.orders
SELECT id FROM DM.orders ORDER BY tags
SELECT * FROM UNNEST(1)
SELECT * EXCEPT (nope) FROM DM.orders
SELECT 1 FROM DM.orders JOIN DM.V_orders USING (note)
SELECT id FROM DM.orders HAVING id > 1
SELECT DISTINCT id FROM DM.orders ORDER BY note
SELECT IF(id, 1, 2) FROM DM.orders
SELECT CASE WHEN TRUE THEN 1 ELSE 'a' END
SELECT id IN ('a') FROM DM.orders
SELECT EXTRACT(HOUR FROM day) FROM DM.orders
SELECT note LIKE 1 FROM DM.orders
WITH a AS (SELECT 1), a AS (SELECT 2) SELECT 1
WITH a AS (SELECT nope) SELECT 1
SELECT 1 WHERE TRUE
UPDATE DM.orders SET id = 1, id = 2 WHERE TRUE
UPDATE DM.orders SET id = 'a' WHERE TRUE
INSERT DM.orders (id, id) VALUES (1, 2)
INSERT DM.orders VALUES (1)
INSERT DM.orders (id) VALUES (1.5)
DELETE DM.orders WHERE id
MERGE DM.orders o USING DM.V_orders v ON o.id = v.id WHEN MATCHED THEN UPDATE SET note = total
MERGE DM.orders o USING DM.V_orders v ON o.id = v.id WHEN NOT MATCHED THEN INSERT (id) VALUES (o.id)
CREATE TEMP TABLE t AS SELECT 1
CREATE TEMP TABLE t AS SELECT 1 a, 2 a
SELECT IF(TRUE, 1, nope)
SELECT COALESCE(1, 'a')
SELECT STRING_AGG(id) FROM DM.orders
SELECT ARRAY_AGG(DISTINCT id ORDER BY note) FROM DM.orders
SELECT SUM(id) OVER (ORDER BY note RANGE 1 PRECEDING) FROM DM.orders
SELECT SUM(id) OVER w FROM DM.orders
SELECT tags[OFFSET('a')] FROM DM.orders
SELECT TIMESTAMP_DIFF(day, CURRENT_TIMESTAMP(), DAY) FROM DM.orders
SELECT id FROM DM.orders QUALIFY id = 1
SELECT FORMAT_DATE(day, '%Y') FROM DM.orders
SELECT STRUCT<a INT64>('x')
TRUNCATE TABLE DM.V_orders
SELECT * FROM DM.orders GROUP BY id
""".strip().splitlines()


def test_each_invalid_statement_has_an_error_on_its_own_line(project):
    project.write_procedure("p", "".join(f"{statement};\n" for statement in INVALID_STATEMENTS))
    errors, _ = project.run_check()
    [procedure_errors] = errors.values()
    first_line = 3
    rejected = [INVALID_STATEMENTS[error.position[0] - first_line] for error in procedure_errors]
    assert rejected == INVALID_STATEMENTS
