"""HLL_COUNT and KLL_QUANTILES. DuckDB collects the inputs, and `python_functions.sketches` does the rest."""

from data_ocean.googlesql.types import BYTES, FLOAT64, INT64, STRING, Type, make_array_type, make_struct_type
from warehouse.embedded.compiler.errors import InvalidQueryError
from warehouse.embedded.compiler.functions.signatures import FunctionTable, Overloads, require_constant
from warehouse.embedded.compiler.python_calls import build_python_call
from warehouse.embedded.compiler.typed_sql import Value, fill_template

_SKETCH_ARRAY = make_array_type(BYTES)
_SINGLE_SKETCH = "[$1]"
_AGGREGATED_SKETCHES = "coalesce({list($1)}, [])"
_KLL_TYPES = (INT64, FLOAT64)


def _validate_precision(precision: Value, function_name: str, low: int, high: int) -> None:
    require_constant(precision, f"the precision of {function_name}")
    if not precision.is_between(low, high):
        raise InvalidQueryError(f"The precision of {function_name} must be between {low} and {high}")


def _compile_hll_init(value: Value, precision: Value) -> str:
    _validate_precision(precision, "HLL_COUNT.INIT", 10, 24)
    call = build_python_call("sketches.create_hll_sketch", BYTES, make_array_type(STRING), STRING)
    hashes = "list_distinct({list(left(md5($1::VARCHAR), 16)) WHERE $1 IS NOT NULL})"
    return fill_template(call, hashes, f"'{value.type}'")


def _compile_kll_init(value: Value, precision: Value, _: Value) -> str:
    _validate_precision(precision, f"KLL_QUANTILES.INIT_{value.type}", 1, 100_000)
    rows_type = make_array_type(make_struct_type(value=value.type, weight=INT64))
    call = build_python_call("sketches.create_kll_sketch", BYTES, rows_type, STRING)
    return fill_template(
        call, "{list(struct_pack(f0 := $1, f1 := $3)) WHERE $1 IS NOT NULL}", f"'{value.type}'"
    )


def _make_reduction_overloads(function: str, result_type: Type, sketches: str) -> Overloads:
    """Return overloads that pass the array that the SQL `sketches` builds to the Python `function`."""
    call = build_python_call(f"sketches.{function}", result_type, _SKETCH_ARRAY)
    return {f"BYTES -> {result_type}": fill_template(call, sketches)}


def _make_quantile_entries(verb: str, sketches: str) -> FunctionTable:
    """Return the KLL_QUANTILES functions that start with `verb`, which is EXTRACT or MERGE."""
    table: FunctionTable = {}
    for input_type in _KLL_TYPES:
        for infix, function, parameter_type, result_type in (
            ("", "extract_quantiles", INT64, make_array_type(input_type)),
            ("_POINT", "extract_quantile", FLOAT64, input_type),
        ):
            call = build_python_call(
                f"sketches.{function}", result_type, _SKETCH_ARRAY, parameter_type, STRING
            )
            table[f"KLL_QUANTILES.{verb}{infix}_{input_type}"] = {
                f"BYTES, {parameter_type} -> {result_type}": fill_template(
                    call, sketches, "$2", f"'{input_type}'"
                )
            }
    return table


FUNCTIONS: FunctionTable = {
    "HLL_COUNT.EXTRACT": _make_reduction_overloads("count_distinct_values", INT64, _SINGLE_SKETCH),
    **_make_quantile_entries("EXTRACT", _SINGLE_SKETCH),
}

AGGREGATES: FunctionTable = {
    "HLL_COUNT.INIT": {"INT64|NUMERIC|BIGNUMERIC|STRING|BYTES, INT64=15 -> BYTES": _compile_hll_init},
    "HLL_COUNT.MERGE": _make_reduction_overloads("count_distinct_values", INT64, _AGGREGATED_SKETCHES),
    "HLL_COUNT.MERGE_PARTIAL": _make_reduction_overloads("merge_hll_sketches", BYTES, _AGGREGATED_SKETCHES),
    **{
        f"KLL_QUANTILES.INIT_{input_type}": {
            f"{input_type}, INT64=1000, weight => INT64=1 -> BYTES": _compile_kll_init
        }
        for input_type in _KLL_TYPES
    },
    **_make_quantile_entries("MERGE", _AGGREGATED_SKETCHES),
    "KLL_QUANTILES.MERGE_PARTIAL": _make_reduction_overloads(
        "merge_kll_sketches", BYTES, _AGGREGATED_SKETCHES
    ),
}
