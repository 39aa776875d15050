"""Bounds the size and lambda nesting of the SQL for DuckDB, which determine its planning time."""

import re
import zlib

import pytest

from warehouse.embedded import compiler


@pytest.fixture
def executed_sql(monkeypatch):
    """The DuckDB SQL of each statement that the test executes."""
    statements, execute_statement = [], compiler.execute_statement

    def record_statement(connection, compiled, get_value):
        statements.append(compiled.sql)
        return execute_statement(connection, compiled, get_value)

    monkeypatch.setattr(compiler, "execute_statement", record_statement)
    return statements


def measure_lambda_depth(sql):
    """Return the deepest nesting of lambda bodies in `sql`."""
    is_lambda_body, depth = [False], 0
    for token in re.findall(r"'[^']*'|lambda [\w, ]+:|[(\[{,}\])]", sql):
        if token in "([{":
            is_lambda_body.append(False)
        elif token in ")]}":
            is_lambda_body.pop()
        elif token[0] != "'":
            is_lambda_body[-1] = token != ","
        depth = max(depth, sum(is_lambda_body))
    return depth


def test_case_function_on_literals_compiles_to_its_results(engine, executed_sql):
    branches = " ".join(f"WHEN LOWER(s) LIKE '%k{index}-%' THEN {index}" for index in range(40))
    calls = ", ".join(f"classify('K{index}-')" for index in range(30))
    result = engine.query(f"CREATE TEMP FUNCTION classify(s STRING) AS (CASE {branches} END); SELECT {calls}")
    assert result.rows == [tuple(range(30))]
    assert len(executed_sql[-1]) < 1000


def test_constant_lookup_table_is_one_literal(engine, executed_sql):
    table = [zlib.crc32(bytes([index]), 0xFFFFFFFF) ^ 0xFFFFFFFF for index in range(256)]
    script = f"""CREATE TEMP FUNCTION crc1(crc INT64, s STRING) AS (
        (crc >> 8) ^ {table}[OFFSET((crc ^ ASCII(s)) & 0xFF)]);"""
    for size in (1, 2, 4, 8, 16):
        script += f"""CREATE TEMP FUNCTION crc{size * 2}(crc INT64, s STRING) AS (
            crc{size}(crc{size}(crc, SUBSTR(s, 1, {size})), SUBSTR(s, {size + 1})));"""
    text = "0123456789abcdefghijklmnopqrstuv"
    result = engine.query(f"{script} SELECT crc32(0xFFFFFFFF, s) ^ 0xFFFFFFFF FROM UNNEST(['{text}']) AS s")
    assert result.rows == [(zlib.crc32(text.encode()),)]
    assert executed_sql[-1].count("::BIGINT") < 2000  # 32 copies of 256 typed elements would be 8,192.


def test_nested_functions_nest_few_lambdas(engine, executed_sql):
    script = "CREATE TEMP FUNCTION f0(x INT64) AS (x + x);"
    script += "".join(f"CREATE TEMP FUNCTION f{n + 1}(x INT64) AS (f{n}(x + 1) + x);" for n in range(7))
    assert engine.query(f"{script} SELECT f7(n + 1) FROM UNNEST([0]) AS n").rows == [(44,)]
    assert 1 <= measure_lambda_depth(executed_sql[-1]) <= 3


def test_dot_star_compiles_its_operand_once(engine, executed_sql):
    columns = ", ".join(f"n + {index} AS c{index}" for index in range(200))
    result = engine.query(f"SELECT IF(c0 > 0, t, NULL).* FROM (SELECT {columns} FROM UNNEST([1]) AS n) AS t")
    assert result.rows == [tuple(range(1, 201))]
    assert len(executed_sql[-1]) < 40_000
