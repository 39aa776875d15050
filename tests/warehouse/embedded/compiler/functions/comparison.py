"""Evaluates a generated case in both engines, on constants and on columns, and records the mismatches."""

import re
from collections import Counter

from data_ocean.googlesql.types import STRING, parse_type
from tests.warehouse.embedded.compiler.functions.engines import (
    Result,
    are_equal,
    evaluate_embedded,
    evaluate_embedded_on_columns,
    evaluate_zetasql,
)
from tests.warehouse.embedded.compiler.functions.known_differences import get_tolerance, is_known_difference


def inline_literals(case, row):
    """Return the SQL of `case` with each parameter replaced by its literal in `row`."""
    return re.sub(r"@p(\d+)", lambda match: f"({row[int(match[1]) - 1]})", case.sql)


def classify_results(sql, actual, expected):
    """Return "match", "mismatch", "known difference", "unsupported" or "no oracle"."""
    if "DuckDB says" in str(actual.value):  # Reported as unsupported, but caused by an invalid template.
        return "mismatch"
    if actual.status == "unsupported":
        return "unsupported"
    if expected.status == "unsupported":
        return "no oracle"
    if actual.status == expected.status == "error":
        return "match"
    has_same_type = (actual.status, actual.type) == (expected.status, expected.type)
    if has_same_type and are_equal(actual.value, expected.value, get_tolerance(sql)):
        return "match"
    return "known difference" if is_known_difference(sql, actual, expected) else "mismatch"


class Comparison:
    """Compares the embedded engine (actual) with ZetaSQL (expected) on up to `row_count` rows per case."""

    def __init__(self, evaluator, rng, row_count):
        self.evaluator, self.rng, self.row_count = evaluator, rng, row_count
        self.values_by_literal = {}
        self.outcome_counts = Counter()
        self.mismatches = []

    def evaluate_literal(self, literal):
        if literal not in self.values_by_literal:
            self.values_by_literal[literal] = self.evaluator.evaluate(literal)
        return self.values_by_literal[literal]

    def sample_rows(self, columns):
        """Return distinct tuples of literals for `columns`. A single column gets all of its literals."""
        pools = [[*column.literals, f"CAST(NULL AS {column.type})"] for column in columns]
        samples = [self.rng.sample(pool * self.row_count, self.row_count) for pool in pools]
        rows = list(dict.fromkeys(zip(*(pools if len(pools) == 1 else samples), strict=True))) or [()]
        self.rng.shuffle(rows)
        return rows

    def compare_case(self, case):
        rows = self.sample_rows(case.columns)
        sql = inline_literals(case, rows[0])
        self.record_results(sql, evaluate_embedded(sql), evaluate_zetasql(self.evaluator, sql))
        if case.columns:
            self.compare_on_columns(case, rows)

    def compare_on_columns(self, case, rows):
        """Evaluate the rows that succeed in one query, and a few of those that fail in one query each."""
        types = tuple(parse_type(column.type) for column in case.columns)
        values = {row: tuple(map(self.evaluate_literal, row)) for row in rows}
        # CONCAT stops a STRING parameter from coercing like a literal, which a column does not.
        oracle_sql = re.sub(
            r"@p(\d+)",
            lambda match: f"CONCAT({match[0]})" if types[int(match[1]) - 1] == STRING else match[0],
            case.sql,
        )
        expected = {row: evaluate_zetasql(self.evaluator, oracle_sql, types, values[row]) for row in rows}
        valid_rows = [row for row in rows if expected[row].status == "value"]
        failing_rows = [row for row in rows if expected[row].status == "error"]
        failing_rows = failing_rows[: max(self.row_count // 8, 1) if valid_rows else 1]
        batches = [valid_rows] * bool(valid_rows) + [[row] for row in failing_rows]
        while batches:
            batch = batches.pop()
            result = evaluate_embedded_on_columns(
                case.sql.replace("@p", "p"), types, [values[row] for row in batch]
            )
            if result.status != "value" and len(batch) > 1:
                batches += [[row] for row in batch]
                continue
            for index, row in enumerate(batch):
                actual = result._replace(value=result.value[index]) if result.status == "value" else result
                self.record_results(f"{inline_literals(case, row)} -- columns", actual, expected[row])

    def record_results(self, sql, actual: Result, expected: Result):
        outcome = classify_results(sql, actual, expected)
        self.outcome_counts[outcome] += 1
        if outcome == "mismatch":
            self.mismatches.append(
                f"{sql}: {actual[:2]} {actual.type}, but ZetaSQL: {expected[:2]} {expected.type}"
            )
