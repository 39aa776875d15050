"""Detects the violations of `Restriction` that need no name resolution."""

from collections.abc import Iterator
from typing import NamedTuple

from data_ocean.catalog import Routine, Table, View
from data_ocean.errors import SqlError, WarehouseError
from data_ocean.googlesql import limits
from data_ocean.googlesql.ddl import Create
from data_ocean.googlesql.fragments import Fragment, get_body_fragment
from data_ocean.googlesql.parser.headers import read_header
from data_ocean.googlesql.restrictions import Restriction
from data_ocean.googlesql.schema import get_partition_column
from data_ocean.googlesql.script import DML
from data_ocean.googlesql.token_stream import TokenStream
from data_ocean.googlesql.types import Type


class Violation(NamedTuple):
    message: str
    offset: int  # In the text that contains the statement.


def describe_non_transactional_statement(sql: str) -> str | None:
    """Return the kind of the statement `sql`, such as "ALTER TABLE", if a transaction cannot contain it.

    `sql` may be only a prefix of the statement: the result is None if that does not determine it. The
    documentation lists CREATE TEMP TABLE and is silent on OR REPLACE, which is accepted here.
    """
    try:
        stream = TokenStream(sql)
        if keyword := stream.accept_any("EXPORT", "GRANT", "REVOKE", "UNDROP"):
            return keyword
        header = read_header(stream)
        if header is None or header.verb in DML:
            return None
        if header.verb == "LOAD DATA":
            return header.verb
        if header.verb == "ALTER" or header.object_kind not in ("TABLE", "FUNCTION"):
            return f"{header.verb} {header.object_kind}"
        is_temporary = header.temporary if header.verb == "CREATE" else _is_at_temporary_name(stream)
    except SqlError:
        return None
    return None if is_temporary else f"{header.verb} {header.object_kind} of a permanent object"


def _is_at_temporary_name(stream: TokenStream) -> bool:
    path = stream.parse_path()
    return path[0].upper() == "_SESSION" or (len(path) == 1 and not stream.matches("."))


def find_query_violations(fragment: Fragment, *, in_function: bool = False) -> list[Violation]:
    """Return the violations in a query, DML statement or expression, in source order.

    `fragment` is parsed only if it may contain a restricted construct. If it is invalid, the result is empty.
    """
    if "RECURSIVE" not in fragment.source.text.upper():
        return []
    from data_ocean.googlesql.recursive_ctes import find_recursive_cte_violations

    try:
        root = fragment.parse()
    except WarehouseError:
        return []
    violations = (
        Violation(restriction.format_message(), fragment.source.offset + offset)
        for restriction, offset in find_recursive_cte_violations(root, in_function)
    )
    return sorted(violations, key=lambda violation: violation.offset)


def find_create_violations(create: Create, offset: int) -> list[Violation]:
    """Return the violations in the CREATE statement that starts at `offset`, except in a procedure's body."""
    definition = create.definition
    violations = [
        Violation(Restriction.SIZE_LIMIT.format_message(subject=subject, actual=actual, limit=limit), offset)
        for subject, actual, limit in _iter_limited_sizes(create)
        if actual > limit
    ]
    if isinstance(definition, Table) and create.body:
        partition_column = get_partition_column(definition.partition_by) or ""
        if partition_column.upper() in ("_PARTITIONTIME", "_PARTITIONDATE"):
            violations.append(Violation(Restriction.INGESTION_TIME_WITH_QUERY.format_message(), offset))
    if fragment := get_body_fragment(create):
        violations += find_query_violations(fragment, in_function=isinstance(definition, Routine))
    return violations


def _iter_limited_sizes(create: Create) -> Iterator[tuple[str, int, int]]:
    """Yield the description, value and limit of each size that BigQuery limits."""
    definition = create.definition
    if isinstance(definition, Routine):
        if definition.kind != "PROCEDURE" and not create.temporary:
            yield "The number of arguments", len(definition.arguments), limits.MAX_FUNCTION_ARGUMENTS
            longest_name = max((len(argument.name) for argument in definition.arguments), default=0)
            yield "The length of an argument name", longest_name, limits.MAX_ARGUMENT_NAME_LENGTH
        return
    yield "The length of the description", len(definition.description), limits.MAX_DESCRIPTION_LENGTH
    if isinstance(definition, View):
        yield "The length of the view's query", len(definition.query), limits.MAX_VIEW_LENGTH
    descriptions = [
        *create.view_columns,
        *((column.name, column.description) for column in definition.columns),
    ]
    for name, description in descriptions:
        yield (
            f"The description length of column {name}",
            len(description),
            limits.MAX_COLUMN_DESCRIPTION_LENGTH,
        )
    for column in definition.columns:
        depth = _measure_struct_depth(column.type)
        yield f"The STRUCT depth of column {column.name}", depth, limits.MAX_COLUMN_STRUCT_DEPTH


def _measure_struct_depth(data_type: Type) -> int:
    fields = (data_type.element or data_type).fields
    return max((1 + _measure_struct_depth(field_type) for _, field_type in fields), default=0)
