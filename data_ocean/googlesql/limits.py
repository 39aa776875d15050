"""Numeric limits on SQL. BigQuery's are from its page "Quotas and limits" and the GoogleSQL reference."""

from data_ocean.errors import UnsupportedError

# BigQuery's limits. Lengths are in characters.
MAX_SCRIPT_LENGTH = 1024 * 1024
MAX_BLOCK_DEPTH = 50
MAX_GROUPING_SETS = 4096
MAX_COLUMNS = 10_000
MAX_COLUMN_NAME_LENGTH = 300
MAX_CLUSTERING_COLUMNS = 4
MAX_COLUMN_STRUCT_DEPTH = 15
MAX_COLUMN_DESCRIPTION_LENGTH = 1024
MAX_DESCRIPTION_LENGTH = 16_384  # Of a table or view.
MAX_VIEW_LENGTH = 256 * 1024
MAX_VIEW_DEPTH = 16  # A view at this depth can be created, but not queried.
MAX_FUNCTION_ARGUMENTS = 256
MAX_ARGUMENT_NAME_LENGTH = 128

# The parser's own limits, which bound its recursion.
MAX_DEPTH = 200
MAX_JOINS = 100
MAX_TYPE_DEPTH = 30


def make_nesting_error() -> UnsupportedError:
    """Return the error for an AST that is deeper than MAX_DEPTH."""
    return UnsupportedError.for_feature(
        f"operators, calls or subqueries that are nested more than {MAX_DEPTH} deep"
    )
