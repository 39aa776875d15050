"""Runs queries whose results were recorded on real BigQuery, and requires the same result for every one."""

import base64
import json
import math
from datetime import date, time
from decimal import Decimal

import pytest

from data_ocean.errors import UnsupportedError, WarehouseError
from tests.support.recorded import read_recorded_cases
from tests.warehouse.embedded.support import open_engine

LEGACY_TYPE_NAMES = {"INT64": "INTEGER", "FLOAT64": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}


def is_same_value(actual, expected, data_type):
    """Compare an engine value with its recorded JSON form. Floats must agree to 11 digits."""
    if actual is None or expected is None:
        return actual == expected or (data_type.name == "JSON" and expected == "null")
    if data_type.element:
        element_types = [data_type.element] * len(actual)
        return len(actual) == len(expected) and all(map(is_same_value, actual, expected, element_types))
    if data_type.name == "STRUCT":
        field_types = [field_type for _, field_type in data_type.fields]
        return list(actual) == list(expected) and all(
            map(is_same_value, actual.values(), expected.values(), field_types)
        )
    if data_type.name == "JSON":
        if isinstance(actual, str):
            return expected in (actual, json.dumps(actual))
        return actual == json.loads(expected)
    if isinstance(actual, float):
        are_both_nan = math.isnan(actual) and math.isnan(float(expected))
        return are_both_nan or math.isclose(actual, float(expected), rel_tol=1e-11)
    if isinstance(actual, bytes):
        return actual == base64.b64decode(expected)
    if isinstance(actual, date | time):
        return actual.isoformat() == expected
    return actual == (Decimal(expected) if isinstance(actual, Decimal) else expected)


def find_result_mismatch(result, case):
    """Describe how `result` differs from the recorded one, ignoring row order, or return None."""
    type_names = [(data_type.element or data_type).name for data_type in result.types]
    columns = [
        [name, LEGACY_TYPE_NAMES.get(type_name, type_name)]
        for name, type_name in zip(result.columns, type_names, strict=True)
    ]
    if columns != case["columns"]:
        return f"columns {columns}"
    unmatched_rows = list(case["rows"])
    for row in result.rows:
        matches = (
            expected for expected in unmatched_rows if all(map(is_same_value, row, expected, result.types))
        )
        if (match := next(matches, None)) is None:
            return f"rows {result.rows}"
        unmatched_rows.remove(match)
    return f"rows {result.rows}" if unmatched_rows else None


def run_recorded_case(engine, case, dataset):
    """Run `case` in the new `dataset`, and describe its mismatch with the recording, or return None."""
    engine.query(f"CREATE SCHEMA `{dataset}`")
    setup, query = ((case.get(key) or "").replace("${DATASET}", dataset) for key in ("setup", "query"))
    try:
        if setup:
            engine.query(setup)
        result = engine.query(query)
    except WarehouseError as error:
        return None if case.get("error") and not isinstance(error, UnsupportedError) else str(error)
    return "no error" if case.get("error") else find_result_mismatch(result, case)


@pytest.mark.recorded
def test_every_recorded_query_matches_bigquery(tmp_path):
    with open_engine(tmp_path) as engine:
        mismatches = [
            (case["name"], mismatch)
            for index, case in enumerate(read_recorded_cases())
            if (mismatch := run_recorded_case(engine, case, f"p.case_{index}"))
        ]
    assert mismatches == []
