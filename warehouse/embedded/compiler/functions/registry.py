"""The tables of built-in functions and operators, by name."""

from fnmatch import fnmatchcase

from warehouse.embedded.compiler.functions import (
    aggregates,
    arrays,
    compression,
    conditions,
    encodings,
    encryption,
    formatting,
    intervals,
    json_functions,
    mathematics,
    networks,
    numbers,
    operators,
    patterns,
    ranges,
    sketches,
    strings,
    time_formats,
    times,
)
from warehouse.embedded.compiler.functions.signatures import FunctionTable, PythonCall

FUNCTIONS_BY_CATEGORY: dict[str, FunctionTable] = {
    "Conditional": conditions.FUNCTIONS,
    "String, bytes and hash": strings.FUNCTIONS
    | encodings.FUNCTIONS
    | patterns.FUNCTIONS
    | formatting.FUNCTIONS,
    "Mathematical": numbers.FUNCTIONS | mathematics.FUNCTIONS,
    "Date and time": times.FUNCTIONS | time_formats.FUNCTIONS,
    "Interval": intervals.FUNCTIONS,
    "Array": arrays.FUNCTIONS,
    "JSON": json_functions.FUNCTIONS,
    "Network": networks.FUNCTIONS,
    "Range": ranges.FUNCTIONS,
    "Sketch": sketches.FUNCTIONS,
    "Encryption": encryption.FUNCTIONS,
    "Compression": compression.FUNCTIONS,
    "Security": {"SESSION_USER": {"-> STRING": "'user@localhost'"}},
}
FUNCTIONS: FunctionTable = {}
for _table in FUNCTIONS_BY_CATEGORY.values():
    for _name, _overloads in _table.items():  # STRING and EXTRACT are each in two categories.
        FUNCTIONS[_name] = FUNCTIONS.get(_name, {}) | _overloads
OPERATORS = operators.OPERATORS
AGGREGATES = aggregates.AGGREGATES | sketches.AGGREGATES
WINDOW_FUNCTIONS = aggregates.WINDOW_FUNCTIONS

VOLATILE_FUNCTIONS = {"RAND", "GENERATE_UUID"} | {
    name
    for name, overloads in FUNCTIONS.items()
    if any(isinstance(overload, PythonCall) and overload.is_volatile for overload in overloads.values())
}


UNSUPPORTED_FUNCTIONS = """
    AGG AI.* APPENDS BAG_OF_WORDS BQ.* BQUTIL.* CHANGES DESTINATION_NODE_ID DLP_* EDGES ELEMENT_ID EXTERNAL_*
    FPE_* GRAPH_* IS_ACYCLIC IS_SIMPLE IS_TRAIL KEYS.KEYSET_CHAIN KEYS.*WRAP* LABELS ML.* NODES OBJ.*
    PATH_FIRST PATH_LAST PATH_LENGTH S2_* SEARCH SECURE_CONTEXT SOURCE_NODE_ID ST_*
    TEXT_ANALYZE TF_IDF VECTOR_*
""".split()  # noqa: SIM905


def is_unsupported_function(name: str) -> bool:
    """Return whether the uppercase `name` is a BigQuery function that the tables do not implement."""
    return any(fnmatchcase(name, pattern) for pattern in UNSUPPORTED_FUNCTIONS)
